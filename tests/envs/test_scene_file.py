import copy
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from mesh_files import box, saved
from tables import scene, thing

from tablehand.envs.scene.placement import starting_poses
from tablehand.envs.scene_file import load_scene, scene_from_dict
from tablehand.errors import InputError

DOCUMENT = {
    "task": "pick",
    "instruction": "Put the café's star away.",
    "objects": [
        {"shape": "star", "color": "gray", "at": [40, 30], "yaw": 10, "scale": 1.25},
        {"shape": "sorter", "color": "red", "at": [50, 70]},
    ],
    "goals": [{"move": 0, "to": 1}],
}
EXPECTED = scene(
    thing("star", 40, 30, color="gray", yaw=10, scale=1.25),
    thing("sorter", 50, 70),
    instruction=DOCUMENT["instruction"],
)
JSON, YAML = json.dumps(DOCUMENT, indent="\t", ensure_ascii=False), yaml.safe_dump(DOCUMENT, allow_unicode=True)


def load(data):
    Path("scene.txt").write_bytes(data if isinstance(data, bytes) else data.encode())
    return load_scene("scene.txt")


@pytest.mark.parametrize("text", [JSON, YAML], ids=["json", "yaml"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n\n" + text.replace("\n", "  \n\n"),
        lambda text: "# My scene\n" + text,
        lambda text: text.replace("\n", "\n  // a note: here\n", 1),
        lambda text: text.replace(": ", ":\xa0"),
        lambda text: text.replace("shape", "Shape").replace("pick", "PICK").replace("sorter", "Shape_Sorter"),
        lambda text: text.replace("color", "colour").replace("gray", "Grey"),
        lambda text: text.replace("40", "040").replace("70", "70.0"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text, save):
    assert load(save(text)) == EXPECTED


@pytest.mark.parametrize(
    ("word", "original"), [("true", True), ("True", True), ("yes", True), ("false", False), ("NO", False), ("", False)]
)
def test_yaml_has_true_and_false(word, original):
    assert load(YAML.replace("yaw:", f"original: {word}\n  yaw:")).objects[0].original is original


@pytest.mark.parametrize("style", [False, True], ids=["block", "flow"])
def test_a_recorded_scene_reads_the_same_in_yaml(style):
    objects = [{"shape": "star", "color": "red", "at": [40.5, 30], "yaw": 1e-7, "original": True, "rgb": [200, 0, 9]}]
    objects.append({"mesh": saved(box(), "a.stl"), "name": "no", "color": "brown", "at": [50, 70], "mass": 0.2})
    changes = {
        "camera": {"fov": 45},
        "light": {"ambient": 0.5},
        "room": {"planks": 3},
        "start": [30, 50, 60, 0, 60, 60],
    }
    played = scene_from_dict(DOCUMENT | changes | {"objects": objects, "instruction": "null"})
    Path(played.objects[1].mesh.file_name).write_bytes(played.objects[1].mesh.data)
    read = load(yaml.safe_dump(played.to_dict(), default_flow_style=style))
    assert read == played and json.dumps(read.to_dict()) == json.dumps(played.to_dict())
    assert (read.objects[0].original, read.objects[1].mesh.mass) == (True, 0.2)


def test_the_first_of_several_merged_mappings_wins():
    objects = "- &a {shape: cube, color: red, at: [40, 30]}\n- {<<: [{color: blue}, *a], at: [60, 30]}"
    assert load(f"task: pick\ninstruction: Go.\nobjects:\n{objects}").objects[1] == thing("cube", 60, 30, color="blue")


def test_yaml_anchors_and_merges_are_read():
    objects = "- &a {shape: cube, color: red, at: [40, 30]}\n- {<<: *a, at: [60, 30]}"
    assert load(f"task: pick\ninstruction: no\nobjects:\n{objects}") == scene(
        thing("cube", 40, 30), thing("cube", 60, 30), goals=(), instruction="no"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": "starr"}, r"shape in objects\[0\].*Did you mean 'star'"),
        ({"color": "beige"}, "Unknown color.*Choose from: red"),
        ({"original": "perhaps"}, "must be true or false"),
        ({"size": 2}, r"Unknown key in objects\[0\]"),
        ({"Shape": "cube"}, "given twice"),
        ({"at": None}, "missing at"),
        ({"at": [40]}, "list of 2 to 3"),
        ({"at": [40, True]}, "must be a number"),
        ({"yaw": float("nan")}, "must be a number"),
        ({"scale": 0}, "between 0.25 and 4"),
        ({"at": [40, 99]}, "off the table"),
        ({"at": [140, 30]}, "off the table"),
        ({"at": [-6, 20]}, "off the table"),
        ({"at": [5, 50]}, "robot's base"),
        ({"at": [45, 60]}, r"objects\[0\].* overlaps objects\[1\]"),
        ({"at": [40, 30, 25]}, "would float. It rests at Z 17"),
        ({"at": [40, 30, 10]}, "inside the table"),
        ({"shape": "sponge"}, "no rule"),
    ],
)
def test_a_wrong_object_is_named(change, message):
    document = copy.deepcopy(DOCUMENT)
    document["objects"][0].update(change)
    with pytest.raises(InputError, match=f"^scene.txt: .*{message}"):
        load(json.dumps(document))


_BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "to be a mapping"),
        (JSON[:-20], r"line \d+: not valid JSON or YAML"),
        (JSON.replace('"to": 1', '"to": 2'), "from 0 to 1"),
        (JSON.replace('"to": 1', '"to": -1'), "from 0 to 1"),
        (JSON.replace('"to": 1', '"to": 1, "to": 0'), "given twice"),
        (YAML + "task: sort\n", "given twice"),
        (YAML + "format_version: 2\n", "newer tablehand"),
        ("[" * 100_000, "nested more than 16"),
        ("a: " + "[" * 100_000, "nested more than 16"),
        ("&a [*a]", "nested more than 16"),
        (_BOMB, "more than 20000 values"),
        (" " * 300_000, "larger than the limit"),
        (b"\x89PNG\0\0", "not text"),
    ],
    ids=range(13),
)
def test_a_wrong_file_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_objects_stand_on_each_other_and_areas_lie_under_anything():
    objects = [thing("star", 50, 50, 25), thing("cube", 50, 50), thing("round area", 50, 50), thing("cube", 50, 50, 21)]
    assert starting_poses(objects)[:, 2] == pytest.approx([0.852, 0.772, 0.7525, 0.812])


def test_a_given_table_level_z_does_not_change_what_stands_on_what():
    assert starting_poses([thing("star", 50, 50, 21), thing("cube", 50, 50, 17)])[:, 2] == pytest.approx([0.812, 0.772])
    with pytest.raises(InputError, match="overlaps"):
        starting_poses([thing("star", 50, 50, 17), thing("cube", 51, 50, 17)])


_ANY = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5), st.lists, max_leaves=4
)


@pytest.mark.slow
@given(st.sampled_from(["shape", "color", "at", "yaw", "scale", "move", "to", *DOCUMENT]), _ANY)
def test_any_value_is_read_back_or_refused_plainly(key, value):
    document = copy.deepcopy(DOCUMENT)
    next(part for part in (document, document["objects"][0], document["goals"][0]) if key in part)[key] = value
    try:
        read = scene_from_dict(document)
    except InputError as error:
        assert len(str(error)) < 500
    else:
        assert scene_from_dict(read.to_dict()) == read
