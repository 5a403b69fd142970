"""A script that plays from the text of the SIP prompt alone, and faulty versions of it. It checks the benchmark.

tablehand eval prompt=sip model._target_=benchmarks.solver.TextSolver model.fault=wrong_twin video=none
"""

import json
import math
import re
from collections.abc import Sequence
from itertools import product

from tablehand.agent.models import Request
from tablehand.envs.scene.relations import worded_for
from tablehand.errors import unknown

FAULTS = ("none", "wrong_twin", "never_release", "idle", "always_first")
PIECES = ("cube", "cylinder", "triangular prism", "star", "moon")
OPEN, CLOSE = 1, 0


class TextSolver:
    """It always points straight down at `0, 60, 60`, and makes one plan: asked again, it gives up."""

    is_model = False

    def __init__(self, fault: str = "none") -> None:
        if fault not in FAULTS:
            raise unknown("fault", fault, FAULTS)
        self._fault = fault

    def generate(self, requests: Sequence[Request]) -> list[str]:
        texts = ("".join(part for part in request.parts if isinstance(part, str)) for request in requests)
        return [json.dumps({"executable_plan": self._plan(text)}) for text in texts]

    def _plan(self, prompt: str) -> list[list[int]]:
        if "Your actions so far" in prompt:
            return []
        instruction, listed = re.findall(r"^Human Instruction: (.*)\nInput: (.*)$", prompt, re.MULTILINE)[-1]
        # The moves below take front as larger X.
        instruction = worded_for(instruction, "camera" if "front is larger X" in prompt else "original")
        is_precise = " that is " in instruction
        moves = (_precise_moves if is_precise else self._moves)(instruction, json.loads(listed))
        if self._fault == "idle":
            moves = [(30, 50, 50, OPEN)] * 15
        if self._fault == "never_release":
            moves[-1] = (*moves[-1][:3], CLOSE)
        return [[x, y, z, 0, 60, 60, gripper] for x, y, z, gripper in moves]

    def _moves(self, instruction: str, objects: dict[str, list[int]]) -> list[tuple[int, int, int, int]]:
        def find(relation: str, kinds: str | tuple[str, ...]) -> list[int]:
            twins = [cell for name, cell in objects.items() if name.endswith(kinds)]
            if self._fault == "always_first":
                return twins[0]
            takes_larger = (relation in ("right", "front")) != (self._fault == "wrong_twin")
            return (max if takes_larger else min)(twins, key=lambda cell: cell[relation in ("left", "right")])

        if words := re.fullmatch(r"Pick up the (\w+) object and place it into the (\w+) container.", instruction):
            piece, (x, y, _), release_z = find(words[1], PIECES), find(words[2], "container"), 20
        elif words := re.fullmatch(r"Stack the (\w+) (.+) and the (\w+) (.+) in sequence.", instruction):
            piece, (x, y, _), release_z = find(words[3], words[4]), find(words[1], words[2]), 23
        elif words := re.fullmatch(r"Put the (\w+) (.+) into the shape sorter.", instruction):
            piece, (x, y, _), release_z = find(words[1], words[2]), objects["shape sorter"], 40
        else:
            return _wipe(objects["sponge"], find(instruction.split()[2], "area"))
        return [*_take(piece, release_z + 6), (x, y, release_z, OPEN)]


def _precise_moves(instruction: str, objects: dict[str, list[int]]) -> list[tuple[int, int, int, int]]:
    """It works out all that coordinates can tell. Where only a colour would tell, it takes the first that fits."""

    def of_kind(noun: str) -> list[list[int]]:
        return [cell for name, cell in objects.items() if name.endswith(noun)]

    kind = "|".join((*PIECES, "area", "container", "shape sorter", "sponge"))
    noun, which = re.search(rf"the ({kind}) that is (.+?)[,.]", instruction).groups()
    alikes, anchors = of_kind(noun), re.findall(kind, which)
    if words := re.fullmatch(r"(second|third) from the (\w+)", which):
        ranked = sorted(alikes, key=lambda cell: cell[words[2] in ("left", "right")])
        target = ranked[:: -1 if words[2] in ("right", "front") else 1][1 + (words[1] == "third")]
    elif which.startswith(("nearest", "farthest")):
        pick = min if which.startswith("nearest") else max
        target = pick(alikes, key=lambda cell: math.dist(cell[:2], of_kind(anchors[0])[0][:2]))
    elif which.startswith("between"):
        pairs = [(a, b) for a, b in product(*map(of_kind, anchors)) if a != b]
        triples = [(cell, *ends) for ends in pairs for cell in alikes if cell not in ends]
        target = min(triples, key=lambda t: _detour(*(cell[:2] for cell in t)))[0]
    else:
        target = max(alikes, key=lambda cell: cell[2])
    if noun == "area":
        return _wipe(objects["sponge"], target)
    place = re.search(rf"(?:it into the \w+|it on the \w+|hole of the) ({kind})", instruction)[1]
    (x, y, z), *others = of_kind(place)
    release_z = z + {"container": 3, "shape sorter": 3}.get(place, 6)
    moves = [*_take(target, max(release_z, 26) + 6), (x, y, release_z, OPEN)]
    if "Then" in instruction:
        moves += [(x, y, 36, OPEN), *_take(others[0], 36), (x, y, release_z + 5, OPEN)]
    return moves


def _detour(point: list[int], start: list[int], end: list[int]) -> float:
    return math.dist(point, start) + math.dist(point, end) - math.dist(start, end)


def _wipe(sponge: list[int], area: list[int]) -> list[tuple[int, int, int, int]]:
    """The area's yaw is not listed, so the strokes cover a square round its centre."""
    strokes = [(area[0] + dx, area[1] + dy, 17, CLOSE) for dx, dy in ((-3, -9), (-3, 9), (3, 9), (3, -9))]
    return [*_take(sponge, 27), *strokes]


def _take(cell: list[int], lift_z: int) -> list[tuple[int, int, int, int]]:
    x, y, z = cell
    return [(x, y, z, CLOSE), (x, y, lift_z, CLOSE)]
