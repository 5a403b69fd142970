"""A second action format: pixels to pick and to place at, for objects of one known height."""

import json

import numpy as np

from tablehand.agent.actions.codec import Codec
from tablehand.agent.reply import BadReply, ParsedReply, find_plan
from tablehand.envs.scene.grid import to_cell, to_point
from tablehand.envs.sim.action import CLOSE, OPEN, Action

Z = 17


def pixel_of(camera, cell):
    return camera.project([to_point([*cell[:2], Z])])[0].round().astype(int).tolist()


def cell_under(camera, pixel):
    ray, eye = camera.pose[:3, :3] @ np.linalg.solve(camera.intrinsics, [*pixel, 1]), camera.pose[:3, 3]
    return to_cell(eye + ray * (to_point([0, 0, Z])[2] - eye[2]) / ray[2])[:2]


class Pixels(Codec):
    name = "pixels"
    template = """{% extends "base.j2" %}
{% block action_format %}
- An action is {"pick": [x, y]} or {"place": [x, y]}, in pixels.
{% endblock %}
{% block reply_format %}
Answer with an "executable_plan" of points.
{% endblock %}
{% block object_list %}{% endblock %}
"""
    schema = {"type": "object", "title": "Points"}  # noqa: RUF012

    def parse(self, reply, observation):
        try:
            points = find_plan(reply.text, reply.cut_off)
        except BadReply as error:
            return ParsedReply("refused", refusal=str(error))
        plan, written = [], []
        for point in points:
            ((verb, pixel),) = point.items()
            if max(pixel) >= observation.image.width:
                return ParsedReply("refused", refusal=f"{pixel} is outside the image.")
            x, y = cell_under(observation.cameras[0], pixel)
            moves = [(Z, CLOSE)] if verb == "pick" else [(30, CLOSE), (20, OPEN)]
            plan += [Action(x, y, z, 0, 60, 60, gripper) for z, gripper in moves]
            written += [json.dumps(point)] * len(moves)
        return ParsedReply("helped", tuple(plan), written=tuple(written))

    def expert_reply(self, table, names, viewpoint):
        cells, goal = {entry.index: entry.cell for entry in table.listed_objects()}, table.scene.goals[0]
        pick, place = (pixel_of(table.scene.camera, cells[index]) for index in goal.objects)
        return json.dumps({"executable_plan": [{"pick": pick}, {"place": place}]})

    def describe_result(self, result, names):
        return "Hand empty." if result.holding is None else "Hand full."


PIXELS = Pixels()
