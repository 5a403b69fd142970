"""Each answer is worked out again from the saved files alone, with complex numbers for the view from above."""

import cmath
import json
import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from data_sets import read_lines, room, write_scenes
from PIL import Image

from tablehand.cli.main import run_command
from tablehand.envs.scene.colors import COLORS
from tablehand.perception.marks import Box, draw_boxes
from tablehand.recipe.data.clutter import random_clutter
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.data.filter_counts import FilterCounts
from tablehand.recipe.data.sampler import QuestionSampler
from tablehand.recipe.data.simulated_scenes import SimulatedScenes
from tablehand.recipe.questions import KINDS

ASKED = [name for name, kind in KINDS.items() if not kind.is_auxiliary]
TOP_VIEWS = {"cube": "square", "cylinder": "circle", "triangular prism": "triangle", "star": "star", "moon": "crescent"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    out = tmp_path_factory.mktemp("data")
    assert run_command(["data", "samples=360", "split=dev", "workers=1", f"out={out}"]) == 0
    scenes = {scene["id"]: scene for scene in read_lines(out / "scenes.jsonl")}
    return [Case(out, entry, scenes[entry["scene"]]) for entry in read_lines(out / "data.jsonl")]


def flat(point):
    return complex(point[0], point[1])


def side(direction, forward):
    return "left" if (direction / forward).imag > 0 else "right"


def nearest(direction, forward, names):
    """`names` go anticlockwise from straight ahead."""
    return names[round(cmath.phase(direction / forward) / (2 * math.pi) * len(names)) % len(names)]


class Case:
    def __init__(self, root, entry, scene):
        self.root, self.entry, self.objects = root, entry, scene["objects"]
        views = {view["image"]: view for view in scene["views"]}
        self.views = [views[re.sub(r"-boxes[-\d]+", "", name)] for name in entry["image"]]
        self.poses = [np.array(view["pose"]) for view in self.views]
        self.seen = [{each["object"]: each["box"] for each in view["visible"]} for view in self.views]
        self.text = entry["conversations"][0]["value"].partition("\nA. ")[0].rpartition("\n")[2]
        self.options = entry.get("options", [])
        self.answer = self.options["ABCD".index(entry["answer"])] if self.options else entry["answer"]

    def name(self, index):
        return f"{self.objects[index].get('color', '')} {self.objects[index]['label']}".strip()

    def index(self, name):
        (index,) = {index for seen in self.seen for index in seen if self.name(index) == name}
        return index

    def thing(self, name):
        return self.objects[self.index(name)]

    @property
    def mentioned(self):
        names = {self.name(index) for index in range(len(self.objects))}
        found = {name: match.start() for name in names if (match := re.search(rf"\b{name}\b", self.text))}
        return [self.thing(name) for name in sorted(found, key=found.get)]

    def marks(self, place):
        """The objects in the numbered boxes. The file's name is believed only if the picture is what it says."""
        name = self.entry["image"][place]
        marks = [int(each) for each in name.removesuffix(".jpg").partition("-boxes-")[2].split("-")]
        expected = Image.open(self.root / self.views[place]["image"])
        draw_boxes(expected, [Box(*map(int, np.add(self.seen[place][each], [-2, -2, 2, 2]))) for each in marks])
        assert np.abs(np.asarray(expected, int) - np.asarray(Image.open(self.root / name))).max() < 90
        return marks

    def expected(self):
        things, camera, ahead = self.mentioned, self.poses[0][:3, 3], flat(self.poses[0][:3, 2])
        at = [flat(thing["center"]) for thing in things]
        front = cmath.rect(1, math.radians(things[0].get("yaw", 0))) if things else None
        match self.entry["kind"]:
            case "object_size":
                return 100 * max(things[0]["size"])
            case "object_distance":
                return 100 * math.dist(things[0]["center"], things[1]["center"])
            case "camera_distance":
                return 100 * math.dist(things[0]["center"], camera)
            case "larger_object":
                return max(self.options, key=lambda name: math.prod(self.thing(name)["size"]))
            case "left_or_right":
                boxes = [self.seen[0][self.objects.index(thing)] for thing in things]
                return "left" if sum(boxes[0][::2]) < sum(boxes[1][::2]) else "right"
            case "nearer_to_camera":
                return min(self.options, key=lambda name: math.dist(self.thing(name)["center"], camera))
            case "nearer_to_object":
                return min(self.options, key=lambda name: abs(flat(self.thing(name)["center"]) - at[0]))
            case "correspondence":
                meant = self.marks(0)[int(re.search(r"box (\d)", self.text)[1]) - 1]
                return f"box {self.marks(1).index(meant) + 1}"
            case "camera_motion":
                return nearest(flat(self.poses[1][:3, 3] - camera), ahead, ["forward", "left", "backward", "right"])
            case "camera_turn":
                return "right" if (self.poses[0][:3, :3].T @ self.poses[1][:3, 2])[0] > 0 else "left"
            case "own_side":
                robot, other = sorted(things, key=lambda thing: thing["label"] != "robot")
                return side(flat(other["center"]) - flat(robot["center"]), 1)
            case "imagined_view":
                way = (at[2] - at[0]) / (at[1] - at[0])
                return f"{'front' if way.real > 0 else 'back'} {side(way, 1)}"
            case "outline_from_above":
                (label,) = {
                    self.objects[index]["label"]
                    for index in self.seen[0]
                    if f"the {self.objects[index].get('color')} object" in self.text
                }
                return TOP_VIEWS.get(label, "rectangle")
            case "long_side":
                lines = ["near to far", "near right to far left", "left to right", "near left to far right"]
                return nearest(front * (1 if things[0]["size"][0] > things[0]["size"][1] else 1j), ahead, lines * 2)
            case "side_in_view":
                return nearest(flat(camera) - at[0], front, ["front", "left", "back", "right"])
            case "count":
                shown = {index for seen in self.seen for index in seen}
                return str(sum(bool(re.search(rf"\b{self.objects[n]['label']}\b", self.text)) for n in shown))
            case "first_to_appear":
                return max(self.options, key=lambda name: [self.index(name) in seen for seen in self.seen])
            case "route":
                legs = [end - start for start, end in pairwise(at)]
                return ", then ".join(side(after, before) for before, after in pairwise(legs))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ASKED)
def test_answers_agree_with_geometry_worked_out_again(built, kind):
    cases = [case for case in built if case.entry["kind"] == kind]
    assert len({case.answer for case in cases}) > 1
    for case in cases:
        assert case.answer == (case.expected() if case.options else pytest.approx(case.expected(), abs=0.51)), (
            case.entry
        )
        reply = f"{case.answer} ({case.entry['answer']})" if case.options else f"{case.answer:g}"
        assert case.entry["conversations"][1]["value"] == reply


@pytest.mark.slow
def test_the_annotation_agrees_with_the_pixels(built):
    """The middle of a solid object's top has its colour."""
    hits = []
    for case in {case.entry["image"][0]: case for case in built if len(case.views) == 1}.values():
        pixels = np.asarray(Image.open(case.root / case.entry["image"][0]), float)
        for index in case.seen[0]:
            if (thing := case.objects[index])["label"] in ("cube", "cylinder", "sponge", "star"):
                top = np.add([*thing["center"], 1], [0, 0, thing["size"][2] / 2, 0])
                x, y, z = case.views[0]["intrinsics"] @ (np.linalg.inv(case.poses[0]) @ top)[:3]
                if 0 <= x / z < 256 and 0 <= y / z < 256:
                    hits.append(math.dist(pixels[int(y / z), int(x / z)], COLORS[thing["color"]]) < 100)
    # The rest are hidden at that point.
    assert len(hits) > 60
    assert np.mean(hits) > 0.9


def test_a_room_whose_answers_are_known_by_hand(cli):
    write_scenes(*(room(f"office {n}") for n in range(12)))
    assert cli("data", "scenes=scenes.jsonl", "selection.per_scene=200", "workers=1", "out=data")[0] == 0
    answers = defaultdict(set)
    for entry in read_lines("data/data.jsonl"):
        question, reply = (turn["value"] for turn in entry["conversations"])
        assert "wall" not in question
        answers[entry["kind"], *re.findall("chair|lamp|sofa", question.partition("\nA.")[0])].add(reply.split(" (")[0])
    by_hand = {
        ("object_size", "sofa"): "200",
        ("object_distance", "chair", "lamp"): "224",
        ("camera_distance", "lamp"): "229",
        ("left_or_right", "chair", "lamp"): "left",
        ("own_side", "chair", "sofa"): "left",
        ("own_side", "chair", "lamp"): "right",
        ("side_in_view", "chair"): "right",
        ("long_side", "sofa"): "left to right",
        ("imagined_view", "lamp", "sofa", "chair"): "front left",
    }
    assert {key: answers[key] for key in by_hand} == {key: {answer} for key, answer in by_hand.items()}


@pytest.mark.slow
def test_no_fixed_answer_beats_chance_by_five_points():
    source = SimulatedScenes(DataConfig(split="dev", seed=1, image_size=96))
    sampler = QuestionSampler(DataConfig(), FilterCounts())
    scenes = [source.scene(index) for index in range(20)]
    questions = [
        each for n in range(10) for scene in scenes for each in sampler.sample(replace(scene, id=f"{scene.id}/{n}"))
    ]
    for kind in ASKED:
        asked = [question for question in questions if question.kind.name == kind]
        if not asked[0].options:
            numbers = np.array([float(question.solution.answer) for question in asked])
            assert max(np.mean(np.abs(numbers - fixed) < 0.05 * numbers) for fixed in numbers) < 0.35, kind
            continue
        # Always one letter, or always one text where it is offered and a guess where it is not.
        lead = Counter()
        for question in asked:
            for letter, option in zip("ABCD", question.options, strict=False):
                for fixed in letter, option:
                    lead[fixed] += ((option == question.solution.answer) - 1 / len(question.options)) / len(asked)
        assert len(asked) > 30, kind
        assert max(lead.values()) <= 0.05, (kind, lead.most_common(1))


@pytest.mark.slow
def test_no_scene_is_in_two_splits(cli):
    layouts = [
        random_clutter(f"clutter/{split}-0-{index}", 256, 4).objects
        for split in ("train", "dev", "test")
        for index in range(100)
    ]
    assert len(set(layouts)) == 300
    write_scenes(*({**room(f"room {n}"), "split": None} for n in range(30)))
    names = {}
    for split in "train", "dev", "test":
        assert (
            cli("data", "scenes=scenes.jsonl", f"split={split}", "workers=1", "image_size=64", f"out=own/{split}")[0]
            == 0
        )
        assert cli("data", "samples=1", f"split={split}", "workers=1", "image_size=64", f"out=made/{split}")[0] == 0
        names[split] = [scene["id"] for scene in read_lines(f"own/{split}/scenes.jsonl")]
    assert sorted(name for each in names.values() for name in each) == sorted(f"room {n}" for n in range(30))
    assert len({json.dumps(read_lines(path)[0]["objects"]) for path in Path("made").glob("*/scenes.jsonl")}) == 3
