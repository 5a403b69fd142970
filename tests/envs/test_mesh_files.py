"""Reading users' meshes."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import trimesh
from mesh_files import BLUE, RED, box, centimetres, loaded, saved, scene_with, two_tone, y_up

from tablehand.envs.render import renderer
from tablehand.envs.scene.importing import preparing, reading
from tablehand.envs.scene_file import load_scene
from tablehand.envs.suites.suite import Suite
from tablehand.errors import InputError

URDF = """<robot name="toy"><material name="paint"><color rgba="0 0 1 1"/></material>
<link name="a"><visual><geometry><mesh filename="package://toy/meshes/Part.STL" scale=".001 .001 .001"/></geometry>
<material name="paint"/></visual></link>
<link name="b"><visual><origin xyz="0 0 .01"/><geometry><box size=".06 .04 .03"/></geometry>
<material name="paint"/></visual></link>
<joint name="j" type="fixed"><parent link="a"/><child link="b"/><origin xyz="0 0 -.005"/></joint></robot>"""


@pytest.mark.parametrize(
    ("name", "mesh", "keys"),
    [
        ("a.obj", box(), {}),
        ("a.STL", box().apply_translation([5, 1, -3]), {}),
        ("a.glb", y_up(box()), {}),
        ("a.obj", y_up(box()), {"up": "Y"}),
        ("a.stl", box(12, 8, 6).apply_scale(1000), {"scale": 0.5}),
        ("a.stl", box().apply_scale(100), {"units": "cm"}),
        ("a.stl", box().apply_scale(17), {"size": 6}),
        ("a.stl", box().apply_transform(trimesh.transformations.rotation_matrix(0.1, [0, 1, 0])), {}),
    ],
)
def test_a_mesh_comes_to_rest_at_its_size(name, mesh, keys):
    item = loaded(saved(mesh, name), **keys)
    assert (centimetres(item), item.description) == ([6, 4, 3], "silver a")
    assert item.footprint.centroid.coords[0] == pytest.approx(item.xy, abs=1e-4)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(" ", "\t").replace("\n", " # mtllib x\r  ").encode("utf-16"),
        lambda text: ("# Größe\n" + text).encode("latin-1"),
    ],
)
def test_text_reads_the_same_however_it_is_saved(resave):
    Path("b.obj").write_bytes(resave(Path(saved(box(), "a.obj")).read_text()))
    assert loaded("b.obj").mesh == loaded("a.obj").mesh


def test_a_urdf_is_one_body_with_its_materials():
    saved(box().apply_scale(1000), "meshes/part.stl")
    Path("urdf").mkdir()
    Path("urdf/toy.urdf").write_text(URDF)
    item = loaded("urdf/toy.urdf")
    assert (centimetres(item), item.shade, item.color) == ([6, 4, 3.5], (0, 0, 255), "blue")


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        ("a.obj", None, {}, "Cannot read the file a.obj"),
        ("a.obj", b"", {}, "is empty"),
        ("a.fbx", b"x", {}, "not an OBJ, STL, PLY, GLB, glTF, COLLADA or URDF"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\n", {}, "no triangles"),
        ("a.obj", b"v 0 0 0\nv 0,1 0 0\nv 0 1 0\nf 1 2 3", {}, "line 2 is no whole point"),
        ("a.obj", b"v 0 0 0\nv .1 0 0\nv 0 .1 0\nf 1 2 9", {}, "is damaged"),
        ("a.obj", b"v 0 0 0\nv .1 0 0\nv 0 .1 0\nf 1 2 3", {}, "is flat"),
        ("a.stl", box().export(file_type="stl")[:-60], {}, "damaged"),
        ("a.glb", box().export(file_type="glb")[:-60], {}, "is damaged"),
        ("a.stl", b"version https://git-lfs.github.com/spec/v1", {}, "git lfs pull"),
        ("a.npz", b"PK", {}, "is damaged"),
        ("a.urdf", b"<robot><link>", {}, "not valid XML"),
        ("a.urdf", URDF.encode(), {}, "Part.STL, which is not there"),
        ("a.stl", box().apply_scale(100), {}, r"units: cm \(for 6 cm\), or units: in"),
        ("a.stl", box().apply_scale(1e6), {}, "must be 1 to 60 cm. Set size"),
        ("a.stl", box(), {"up": "w"}, "Unknown up"),
        ("a.stl", box(), {"kind": "container"}, "no hollow that opens upward"),
        ("a.stl", box(), {"shape": "cube"}, "both a shape and a mesh"),
        ("a.stl", box(), {"units": "m", "size": 5}, "both units and a size"),
        ("a.stl", box(), {"name": "x" * 41}, "name must be text of 1 to 40"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_mesh_is_refused_with_its_cause(name, content, keys, message):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.export(file_type="stl"))
    with pytest.raises(InputError, match=rf"(?=.*objects\[0\]).*{message}"):
        loaded(name, **keys)


def test_huge_meshes_are_refused(monkeypatch):
    with Path("huge.stl").open("wb") as file:
        file.truncate(reading.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 64 MB"):
        loaded("huge.stl")
    monkeypatch.setattr(reading, "MAX_TRIANGLES", 11)
    with pytest.raises(InputError, match="limit of 11 triangles"):
        loaded(saved(box(), "a.stl"))


def test_only_a_mesh_that_must_move_has_to_fit_the_fingers():
    wide, cube = {"mesh": saved(box(12, 10, 5), "a.stl"), "at": [50, 30]}, {"shape": "cube", "color": "red"}
    with pytest.raises(InputError, match=r"too wide to grip.* 10\.0 cm wide.*scale"):
        scene_with(wide, cube | {"at": [50, 60]}, goals=[(0, 1)])
    assert scene_with(wide | {"scale": 0.6}, cube | {"at": [50, 60]}, goals=[(0, 1)]).objects[0].geometry.movable
    assert scene_with(wide, cube | {"at": [50, 60]}, goals=[(1, 0)]).objects[0].geometry.kind == "piece"


def test_a_lacking_texture_is_named_and_a_colour_replaces_it():
    saved(two_tone(box()), "a.obj")
    assert loaded("a.obj").mesh.look.texture is not None
    (texture,) = Path().glob("*.png")
    texture.unlink()
    with pytest.raises(InputError, match=f"needs {texture.name}.*give the object a color"):
        loaded("a.obj")
    assert loaded("a.obj", color="green").mesh.look.texture is None


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.obj", "a.glb", "dense.glb"])
def test_a_texture_is_drawn_the_right_way_up(name):
    mesh = box(10, 10, 11)
    for _ in range(6 * (name == "dense.glb")):
        mesh = mesh.subdivide()
    mesh = two_tone(mesh)
    scene = scene_with({"mesh": saved(y_up(mesh) if ".glb" in name else mesh, name), "at": [60, 50]})
    snapshot = renderer.at_rest(scene.objects)
    front = snapshot.poses[0, :3] + [(0.05, 0, 0.04), (0.05, 0, -0.04)]
    for image in renderer.render(scene, snapshot), renderer.rgbd(scene.objects, snapshot, scene.camera)[0]:
        seen = [image.getpixel(tuple(pixel)) for pixel in scene.camera.project(front).astype(int).tolist()]
        assert np.array(seen) / np.max(seen, axis=1, keepdims=True) == pytest.approx(
            np.array([RED, BLUE]) / 220, abs=0.1
        )


def test_a_mesh_is_prepared_once_by_its_content(monkeypatch):
    first = loaded(saved(box(7, 4, 3), "a.stl"))
    assert centimetres(loaded(saved(box(5, 4, 3), "a.stl"))) == [5, 4, 3]
    monkeypatch.delattr(preparing, "convex_parts_of")
    assert loaded(saved(box(7, 4, 3), "other/a.stl")) == first == pickle.loads(pickle.dumps(first))


def test_paths_start_at_the_scene_file_or_the_task_file():
    saved(box(), "own/a.stl")
    document = {"task": "pick", "instruction": "Go.", "objects": [{"Mesh": ".\\a.stl", "name": "a(b", "at": [50, 50]}]}
    Path("own/s.yaml").write_text(str(document).replace("\\\\", "\\"))
    Path("own/t.py").write_text(f"def scene(random): return {document}\ndef is_won(objects): return False")
    assert load_scene("own/s.yaml") == Suite("own/t.py").episode(0).scene
    Path("own/a.stl").unlink()
    with pytest.raises(InputError, match=r"^own/t\.py: objects\[0\]\.mesh: Cannot read"):
        Suite("own/t.py").episode(0)
