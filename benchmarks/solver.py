"""A script that plays from the text of the SIP prompt alone, and faulty versions of it. It checks the benchmark.

tablehand eval prompt=sip model._target_=benchmarks.solver.TextSolver model.fault=wrong_twin video=none
"""

import json
import re
from collections.abc import Sequence

from tablehand.agent.models import Request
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
        moves = self._moves(instruction, json.loads(listed))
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
            # The area's yaw is not listed, so the strokes cover a square round its centre.
            x, y, _ = find(instruction.split()[2], "area")
            strokes = [(x + dx, y + dy, 17, CLOSE) for dx, dy in ((-3, -6), (-3, 6), (3, 6), (3, -6))]
            return [*_take(objects["sponge"], 27), *strokes]
        return [*_take(piece, release_z + 6), (x, y, release_z, OPEN)]


def _take(cell: list[int], lift_z: int) -> list[tuple[int, int, int, int]]:
    x, y, z = cell
    return [(x, y, z, CLOSE), (x, y, lift_z, CLOSE)]
