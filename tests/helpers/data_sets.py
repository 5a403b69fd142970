"""Small data sets and scenes, written as a user would write them."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

COLORS = {"red": (220, 20, 20), "blue": (20, 20, 220)}


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_lines(path, entries):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return Path(path)


def sample(question, reply, *images, **fields):
    turns = [{"from": "human", "value": question}, {"from": "gpt", "value": reply}]
    return {"id": 0, "image": list(images), "conversations": turns, **fields}


def color_set(folder, count=24):
    """Two questions on each of some plain images, whose colour is the answer."""
    entries = []
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(count // 2):
        name = list(COLORS)[number % 2]
        Image.new("RGB", (64, 64), tuple(value + number for value in COLORS[name])).save(Path(folder, f"{number}.png"))
        for capability, question in ("SR", "Which colour?"), ("MM", "Which hue is it?"):
            fields = {"capability": capability, "options": list(COLORS), "answer": "AB"[number % 2]}
            entries.append(sample(f"<image>\n{question}\nA. red\nB. blue", name, f"{number}.png", **fields))
    write_lines(Path(folder, "data.jsonl"), entries)
    return Path(folder)


def level_view(position, heading, objects, image="view.png", **fields):
    """A level camera, 640 by 480 with a focal length of 400, that sees a 60 px box at the centre of each object."""
    cos, sin = np.cos(np.radians(heading)), np.sin(np.radians(heading))
    pose = np.array([[sin, 0, cos, position[0]], [-cos, 0, sin, position[1]], [0, -1, 0, position[2]], [0, 0, 0, 1]])
    visible = []
    for index, thing in enumerate(objects):
        x, y, z, _ = np.linalg.inv(pose) @ [*thing["center"], 1]
        column, row = 320 + 400 * x / max(z, 1e-6), 240 + 400 * y / max(z, 1e-6)
        if z > 0 and 30 < column < 610 and 30 < row < 450:
            box = [column - 30, row - 30, column + 30, row + 30]
            visible.append({"object": index, "box": box, "full_box": box})
    intrinsics = [[400, 0, 320], [0, 400, 240], [0, 0, 1]]
    return {"image": image, "pose": pose.tolist(), "intrinsics": intrinsics, "visible": visible, **fields}


def room(name="office", **fields):
    """Seen from the origin along +Y: a chair on the left that faces +X, a lamp on the right, and a sofa behind."""
    objects = [
        {"label": "chair", "center": [-1, 3, 0.5], "size": [0.5, 0.5, 1.0], "has_front": True},
        {"label": "lamp", "center": [1, 2, 0.5], "size": [0.3, 0.3, 1.5]},
        {"label": "sofa", "center": [0.5, 5, 0.5], "size": [2.0, 0.9, 0.8]},
        {"label": "wall", "center": [0, 6, 1], "size": [8, 0.1, 2]},
    ]
    views = [level_view((0, 0, 1), 90, objects)]
    return {"id": name, "split": "train", "objects": objects, "views": views, **fields}


def write_scenes(*scenes):
    Image.new("RGB", (640, 480), "gray").save("view.png")
    return write_lines("scenes.jsonl", scenes)
