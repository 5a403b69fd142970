"""glTF, COLLADA and URDF files as other programs write them, and what is told to the user about them."""

import io
import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pybullet_data
import pytest
import trimesh
from mesh_files import BLUE, RED, bowl, box, centimetres, loaded, saved, scene_with, two_tone, y_up
from PIL import Image
from trimesh.visual.material import PBRMaterial

from tablehand.envs.scene.colors import MESH_COLORS, everyday_name
from tablehand.envs.scene.importing import reading
from tablehand.errors import InputError

PYBULLET = Path(pybullet_data.getDataPath())
BOX = '<geometry><box size=".06 .04 .03"/></geometry>'
CONTAINER = {"shape": "container", "color": "red", "at": [50, 75]}


def written(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def urdf(visual=BOX, mass=None, more=""):
    inertial = "" if mass is None else f'<inertial><mass value="{mass}"/></inertial>'
    return f'<robot name="r"><link name="a">{inertial}<visual>{visual}</visual></link>{more}</robot>'


def naming(file, attributes=""):
    return f'<geometry><mesh filename="{file}" {attributes}/></geometry>'


def collada(mesh, up="Z_UP", unit=1, shading="<diffuse><color>0 0 1 1</color></diffuse>", image="", nodes=""):
    """The mesh in the given unit. Its every corner has the middle of the image."""
    points = " ".join(map(str, (mesh.vertices / unit).ravel()))
    corners = " ".join(f"{corner} 0" for corner in mesh.faces.ravel())
    return f"""<?xml version="1.0"?><COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit name="u" meter="{unit}"/>{up and f"<up_axis>{up}</up_axis>"}</asset>
<library_images><image id="image">{image and f"<init_from>{image}</init_from>"}</image></library_images>
<library_effects><effect id="effect"><profile_COMMON><technique sid="t"><phong>{shading}</phong></technique>
</profile_COMMON></effect></library_effects>
<library_materials><material id="paint"><instance_effect url="#{"effect" if shading else "lost"}"/></material>
</library_materials><library_geometries><geometry id="shape"><mesh>
<source id="p"><float_array id="pa" count="{mesh.vertices.size}">{points}</float_array><technique_common>
<accessor source="#pa" count="{len(mesh.vertices)}" stride="3"><param name="X"/><param name="Y"/><param name="Z"/>
</accessor></technique_common></source>
<source id="uv"><float_array id="ua" count="2">.5 .5</float_array><technique_common>
<accessor source="#ua" count="1" stride="2"><param name="S"/><param name="T"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<polylist material="m" count="{len(mesh.faces)}"><input semantic="VERTEX" source="#v" offset="0"/>
<input semantic="TEXCOORD" source="#uv" offset="1"/><vcount>{"3 " * len(mesh.faces)}</vcount><p>{corners}</p></polylist>
</mesh></geometry></library_geometries>{nodes}<library_visual_scenes><visual_scene id="s"><node id="top">
{'<instance_node url="#n40"/>' if nodes else ""}<instance_geometry url="#shape"><bind_material><technique_common>
<instance_material symbol="m" target="#paint"/></technique_common></bind_material></instance_geometry></node>
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def with_material(**material):
    mesh = two_tone(box())
    mesh.visual.material = PBRMaterial(**material)
    return y_up(mesh)


def gltf(mesh, folder="."):
    """Writes a.gltf, with its buffers and its images as files beside it. The images' names have a space."""
    files = trimesh.exchange.gltf.export_gltf(trimesh.Scene(mesh))
    document = json.loads(files.pop("model.gltf"))
    for number, image in enumerate(document.get("images", [])):
        view = document["bufferViews"][image.pop("bufferView")]
        start, buffer = view.get("byteOffset", 0), files[document["buffers"][view["buffer"]]["uri"]]
        files[f"map {number}.png"], image["uri"] = buffer[start : start + view["byteLength"]], f"map%20{number}.png"
    for name, data in files.items():
        written(f"{folder}/{name}", data)
    return written(f"{folder}/a.gltf", json.dumps(document))


def plain(color):
    return Image.new("RGB", (4, 4), color)


def bottle(depth=1.0):
    outline = [(0, 0), (0.03, 0), (0.03, 0.1), (0.012, 0.13), (0.012, 0.16), (0, 0.16)]
    return trimesh.creation.revolve(outline, sections=16).apply_scale([1, depth, 1])


@pytest.mark.parametrize(
    ("material", "shade"),
    [
        ({"baseColorFactor": [0, 0, 0, 255], "emissiveFactor": [1, 1, 1], "emissiveTexture": plain(RED)}, RED),
        ({"baseColorFactor": [0, 0, 0, 255], "emissiveFactor": [0, 0, 1]}, (0, 0, 255)),
        ({"baseColorTexture": plain(BLUE), "emissiveFactor": [1, 1, 1], "emissiveTexture": plain("black")}, BLUE),
        ({"baseColorTexture": plain(BLUE), "emissiveTexture": plain(RED)}, BLUE),
        ({"baseColorTexture": plain("white"), "baseColorFactor": [255, 0, 0, 255]}, (255, 0, 0)),
    ],
    ids=["emitted image", "emitted colour", "both", "no factor", "tint"],
)
def test_gltf_shows_what_it_reflects_and_what_it_emits(material, shade):
    for file in saved(with_material(**material), "a.glb"), gltf(with_material(**material)):
        assert (loaded(file).shade, centimetres(loaded(file))) == (shade, [6, 4, 3])


def test_gltf_with_specular_and_glossiness_shows_its_diffuse_image():
    document = json.loads(Path(gltf(with_material(baseColorTexture=plain(RED)))).read_text())
    older = {"diffuseTexture": {"index": 0}, "specularFactor": [0, 0, 0]}
    document["materials"] = [{"extensions": {"KHR_materials_pbrSpecularGlossiness": older}}]
    assert loaded(written("a.gltf", json.dumps(document))).shade == pytest.approx(RED, abs=8)


def test_obj_and_collada_show_an_emitted_image():
    plain(RED).save("glow.png")
    saved(two_tone(box()), "a.obj")
    written("material.mtl", "newmtl material_0\nKd 0 0 0\nmap_Ke glow.png\n")
    shading = '<emission><texture texture="image" texcoord="uv"/></emission><diffuse><color>0 0 0 1</color></diffuse>'
    written("a.dae", collada(box(), shading=shading, image="glow.png"))
    assert loaded("a.obj").shade == loaded("a.dae").shade == RED


def test_gltf_needs_its_buffers_and_only_the_images_that_give_its_colour():
    file = gltf(with_material(baseColorTexture=plain(RED), normalTexture=plain(BLUE)))
    Path("map 1.png").unlink()
    assert loaded(file).shade == RED
    Path("map 0.png").unlink()
    with pytest.raises(InputError, match=r"needs map%200\.png.*give the object a color"):
        loaded(file)
    next(Path().glob("*.bin")).unlink()
    with pytest.raises(InputError, match=r"needs \w+\.bin, which is not there"):
        loaded(file, color="red")


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (collada(box()), {}),
        (collada(box(), up=""), {}),
        (collada(y_up(box()), "Y_UP", unit=0.0254), {}),
        (collada(box(), unit=0.01), {"units": "cm"}),
        (collada(box().apply_scale(2000)), {"scale": 0.5}),
    ],
    ids=["z", "no axis", "y in inches", "unit given twice", "millimetres called metres"],
)
def test_collada_has_its_unit_up_axis_and_colour(text, keys):
    item = loaded(written("a.dae", text), **keys)
    assert (centimetres(item), item.shade) == ([6, 4, 3], (0, 0, 255))


def test_a_gazebo_model_finds_its_texture_and_outlives_a_broken_material(capsys):
    shading = '<diffuse><texture texture="image" texcoord="uv"/></diffuse>'
    file = written("can/meshes/a.dae", collada(box(), shading=shading, image="label.png"))
    Path("can/materials/textures").mkdir(parents=True)
    plain(RED).save("can/materials/textures/label.png")
    assert loaded(file).shade == RED
    assert centimetres(loaded(written("b.dae", collada(box(), shading="")))) == [6, 4, 3]
    assert "b.dae has materials that cannot be read" in capsys.readouterr().err


def test_ply_is_read_with_its_colours():
    mesh = box()
    mesh.visual.vertex_colors = RED
    assert loaded(saved(mesh, "a.ply")).shade == RED


def test_a_urdf_places_collada_and_gltf_as_ros_does(monkeypatch):
    written("src/things/meshes/a.dae", collada(box(), "Y_UP", unit=0.001))
    gltf(y_up(box()), "src/toys/assets")
    gltf(y_up(box()), "opt/share/installed/assets")
    # Of the same name, but not the one that is meant.
    written("src/toys/models/toy/a.dae", collada(box(2, 2, 2)))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(Path("opt").absolute()))
    Path("opt/share/installed/assets/a.gltf").rename("opt/share/installed/assets/b.gltf")
    for name in "things/meshes/a.dae", "other_name/assets/a.gltf", "installed/assets/b.gltf":
        file = written(f"src/toys/models/toy/{Path(name).name}.urdf", urdf(naming(f"package://{name}")))
        assert centimetres(loaded(file)) == [6, 4, 3]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("0 0 1 1", "0, 0, 1 1").replace(".06 .04 .03", ".06,.04,.03"),
        lambda text: text.replace("<visual>", '<visual><origin xyz="" rpy="0 0 0 0"/>'),
        lambda text: "<!-- Größe -- 1 -->\n<?xml version='1.0'?>\n" + text + "\n</robot>",
        lambda text: text.replace("</link>", "<drake:rigid/></link>"),
        lambda text: text.replace("<robot", '<robot xmlns="http://www.ros.org"'),
        lambda text: text.replace(BOX, naming(saved(box(12, 8, 6), "a.stl"), 'scale=".5"')),
        lambda text: text.replace(BOX, naming(written("a.obj", f"mtllib no.mtl\nf 1 2\n{box().export(None, 'obj')}"))),
    ],
    ids=["commas", "spare number", "comments", "prefix", "namespace", "one scale", "no mtl"],
)
def test_a_urdf_is_read_as_leniently_as_pybullet_reads_it(change, capsys):
    item = loaded(written("a.urdf", change(urdf(BOX + '<material name="m"><color rgba="0 0 1 1"/></material>'))))
    assert (centimetres(item), item.shade, capsys.readouterr().err) == ([6, 4, 3], (0, 0, 255), "")


def test_a_urdf_may_have_a_capsule():
    capsule = '<origin rpy="0 1.5708 0"/><geometry><capsule radius=".02" length=".05"/></geometry>'
    assert centimetres(loaded(written("a.urdf", urdf(capsule)))) == pytest.approx([9, 4, 4], abs=0.11)


@pytest.mark.parametrize(
    ("name", "size", "color", "mass"),
    [("cube_small.urdf", [5, 5, 5], "white", 0.1), ("jenga/jenga.urdf", [15, 5, 3], "orange", 0.05)],
)
def test_pybullets_objects_load(name, size, color, mass):
    item = loaded(PYBULLET / name)
    assert (centimetres(item), item.color, item.mesh.mass) == (size, color, mass)


def test_a_frozen_joint_and_a_lacking_texture_are_mentioned_once(capsys):
    saved(two_tone(box()), "a.obj")
    next(Path().glob("*.png")).unlink()
    joint = '<link name="{0}"/><joint name="{0}" type="{1}"><parent link="a"/><child link="{0}"/></joint>'.format
    file = written("a.urdf", urdf(naming("a.obj"), more=joint("hinge", "revolute") + joint("weld", "fixed")))
    assert loaded(file) == loaded(file)
    assert capsys.readouterr().err.splitlines() == [
        "a.urdf is drawn without material_0.png: missing, damaged or too large.",
        "a.urdf is one rigid body here. These joints are frozen at zero: hinge.",
    ]


@pytest.mark.parametrize(
    ("given", "keys", "mass"),
    [(None, {}, None), (0, {}, None), (1e-9, {}, 0.005), (0.4, {"scale": 0.5}, 0.4), (0.4, {"mass": 1}, 1)],
)
def test_a_urdf_gives_its_mass(given, keys, mass):
    assert loaded(written("a.urdf", urdf(mass=given)), **keys).mesh.mass == mass


def test_links_add_up_and_another_mass_is_another_mesh():
    link = '<link name="b"><inertial><mass value="0.2"/></inertial></link>'
    light, heavy = (loaded(written(f"{n}.urdf", urdf(mass=0.1, more=link * n))).mesh for n in (0, 1))
    assert (light.mass, heavy.mass) == (0.1, 0.3) and light.key != heavy.key


def test_what_is_too_heavy_is_mentioned_and_no_goal_may_move_it(capsys):
    anvil = {"mesh": written("a.urdf", urdf(mass=20)), "at": [50, 30]}
    assert scene_with(anvil).objects[0].mesh.mass == 20
    assert "a.urdf weighs 20 kg, which is too heavy to lift" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"too heavy to lift: it weighs 20 kg.*lower mass"):
        scene_with(anvil, CONTAINER, goals=[(0, 1)])
    assert scene_with(anvil | {"mass": 3}, CONTAINER, goals=[(0, 1)]).objects[0].mesh.mass == 3


def test_a_copy_from_before_masses_opens_and_its_mesh_keeps_its_name():
    mesh = loaded(saved(box(), "a.stl")).mesh
    assert mesh.key == "ea965e2907cb508d"
    with np.load(io.BytesIO(mesh.data)) as stored:
        np.savez("old.npz", **{name: stored[name] for name in stored if name != "mass"})
    assert loaded("old.npz").mesh == mesh and loaded("old.npz").mesh.mass is None


@pytest.mark.parametrize(
    ("name", "mesh", "height", "undo"),
    [
        ("a.obj", y_up(bottle(depth=0.6)), 16, "z"),
        ("a.stl", y_up(trimesh.creation.cone(0.03, 0.05)), 5, "z"),
        ("a.stl", y_up(trimesh.creation.cylinder(0.04, 0.03, sections=12)), 3, "z"),
        ("a.stl", y_up(box(6, 4, 15).apply_translation([0, 0, 0.075])), 15, "z"),
        ("a.glb", bottle(), 16, "y"),
    ],
    ids=["flask", "cone", "tin", "carton on its origin", "bottle"],
)
def test_a_thing_with_the_other_axis_up_is_stood_up(name, mesh, height, undo, capsys):
    assert centimetres(loaded(saved(mesh, name)))[2] == height
    assert f"set up: {undo}" in capsys.readouterr().err
    assert centimetres(loaded(name, up=undo))[2] != height and not capsys.readouterr().err


def test_a_bowl_with_the_other_axis_up_is_a_container():
    dish = {"mesh": saved(bowl(), "a.glb"), "at": [50, 60]}
    item = scene_with({"shape": "cube", "color": "red", "at": [50, 25]}, dish, goals=[(0, 1)]).objects[1]
    assert (centimetres(item)[2], item.geometry.kind) == (5, "container")


def test_collada_that_says_y_and_means_z_is_stood_up():
    assert centimetres(loaded(written("a.dae", collada(trimesh.creation.cylinder(0.03, 0.12), "Y_UP"))))[2] == 12


@pytest.mark.parametrize(
    ("name", "mesh", "height", "note"),
    [
        ("a.obj", bottle(), 16, ""),
        ("a.glb", y_up(bottle()), 16, ""),
        ("a.obj", box(16, 3, 21), 21, ""),
        ("a.glb", y_up(box(10, 15, 3)), 3, ""),
        ("a.obj", box(10, 15, 3), 3, "a.obj has its Z axis up. If it lies on its side, set up: y\n"),
        (
            "a.glb",
            trimesh.creation.cylinder(0.03, 0.1),
            6,
            "a.glb has its Y axis up. If it lies on its side, set up: z\n",
        ),
    ],
    ids=["bottle", "y-up bottle", "thin carton", "book", "book or carton", "lying can"],
)
def test_a_thing_that_may_be_meant_so_is_left_as_it_is(name, mesh, height, note, capsys):
    assert (centimetres(loaded(saved(mesh, name)))[2], capsys.readouterr().err) == (height, note)


@pytest.mark.parametrize(
    ("rgb", "name"),
    [
        ((199, 168, 15), "yellow"),
        ((225, 190, 70), "yellow"),
        ((26, 128, 189), "blue"),
        ((135, 206, 235), "blue"),
        ((255, 87, 89), "red"),
        ((89, 169, 79), "green"),
        ((242, 142, 43), "orange"),
        ((156, 117, 95), "brown"),
        ((255, 192, 203), "pink"),
        ((176, 122, 200), "purple"),
        ((60, 62, 70), "gray"),
        ((190, 178, 160), "silver"),
        *((rgb, name) for name, rgb in MESH_COLORS.items()),
    ],
)
def test_a_colour_has_its_everyday_name(rgb, name):
    assert everyday_name(rgb) == name


def test_a_mesh_is_called_by_the_colour_that_covers_it():
    paint = '<material name="m"><color rgba="0.78 0.66 0.06 1"/></material>'
    assert loaded(written("a.urdf", urdf(BOX + paint))).color == "yellow"
    mesh = two_tone(box())
    mesh.visual.material.image.paste("white", (0, 8, 16, 16))
    assert loaded(saved(mesh, "a.obj")).color == "red"
    assert loaded(saved(box(), "a.stl"), color="Brown").shade == MESH_COLORS["brown"]


def zipped(text):
    with ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.dae", text)
    return file.getvalue()


_DOUBLINGS = "".join(f'<node id="n{n + 1}">' + f'<instance_node url="#n{n}"/>' * 2 + "</node>" for n in range(40))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dae", collada(box())[:-200], "is damaged"),
        ("a.dae", collada(box()).replace("polylist", "spline"), "one of its meshes cannot be read"),
        ("a.dae", collada(box(100, 50, 50), unit=0.01), "is 100 cm long"),
        ("a.dae", zipped(collada(box())), "is a ZIP archive"),
        ("a.dae", collada(box(), nodes=f'<library_nodes><node id="n0"/>{_DOUBLINGS}</library_nodes>'), "100,000 nodes"),
        ("a.dae", collada(box()).replace('"top">', '"top"><translate>0,1 0 0</translate>'), "cannot be read or placed"),
        ("a.gltf", '{"asset": ', "is damaged"),
        ("a.gltf", '{"extensionsRequired": ["KHR_texture_basisu"]}', "without compression"),
        ("a.sdf", "<sdf/>", "Give the mesh that it names"),
        ("a.urdf", urdf()[:-8], "not valid XML"),
        ("a.urdf", urdf(mass=-1), "mass below 0"),
        ("a.urdf", urdf(mass="0,5"), "must be a number"),
        ("a.urdf", urdf().replace(".06 .04 .03", "0,06 0,04 0,03"), "must be 3 numbers"),
        ("a.urdf", urdf(more="<xacro:wheel/>"), "has xacro macros"),
        ("a.urdf", urdf(naming("x" * 5000)), "which is not there"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_bad_file_is_refused_with_its_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        loaded(written(name, content))


def test_all_of_an_objects_files_have_one_limit(monkeypatch):
    file = gltf(y_up(box()))
    monkeypatch.setattr(reading, "MAX_TOTAL_BYTES", Path(file).stat().st_size)
    with pytest.raises(InputError, match="over the limit"):
        loaded(file)
