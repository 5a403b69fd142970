"""Writing episodes in the layout and the file formats of EmbodiedBench's download."""

import argparse
import math
import pickle
import struct
from collections import Counter
from pathlib import Path

import numpy as np
from bitarray import bitarray
from bitarray.util import huffman_code, int2ba

SIZES = {
    "cube_basic": (0.042, 0.042, 0.042),
    "star_normal": (0.0545, 0.052, 0.035),
    "small_container": (0.2, 0.125, 0.05),
    "shape_sorter": (0.213, 0.213, 0.213),
    "sponge": (0.058, 0.125, 0.033),
    "rectangle": (0.3, 0.1, 0.001),
}
RED, BLUE, PALE = (1, 0, 0), (0, 0, 1), (1, 0.7, 0.7)


def chunk(tag, body):
    return tag + struct.pack("<i", len(body)) + body


def packed(data, size=None):
    codes = huffman_code(Counter(data), "big")
    leaves = {code.to01(): byte for byte, code in codes.items()}

    def tree(code):
        if code in leaves:
            return bitarray("1") + int2ba(leaves[code], 8)
        return bitarray("0") + tree(code + "0") + tree(code + "1")

    bits = tree("")
    bits.encode(codes, data)
    return (b"VREP".ljust(13, b"\0") + struct.pack("<i", size or len(data))).ljust(1021, b"\0") + bits.tobytes()


def part(name, x, y, z=0.77, yaw=0, rgb=RED, parent=None, scale=1):
    """The pose is relative to the parent's."""
    return argparse.Namespace(**locals())


def model(*parts):
    names, meshes, objects = [each.name for each in parts], [], b""
    for number, each in enumerate(parts):
        half = math.radians(each.yaw) / 2
        fields = [
            chunk(b"3do", b"9:;"),
            chunk(b"Cfq", struct.pack("<7f", math.cos(half), 0, 0, math.sin(half), each.x, each.y, each.z)),
            chunk(b"Ids", struct.pack("<2i", number, names.index(each.parent) if each.parent else -1)),
            chunk(b"Nme", struct.pack("<i", len(each.name)) + each.name.encode()),
            b"NXT",
            chunk(b"Cl3", struct.pack("<15f", *each.rgb, *[0] * 12)),
        ]
        if size := SIZES.get(each.name.rstrip("0123456789")):
            fields += [
                chunk(b"Vev", struct.pack("<i", len(meshes))),
                chunk(b"Ppf", struct.pack("<7f", 0, 0, 0, 1, 0, 0, 0)),
            ]
            meshes.append(chunk(b"Ver", (np.outer([-0.5, 0.5], size) * each.scale).astype("<f4").tobytes()))
        objects += chunk(b"SHP", b"".join(fields))
    return packed(chunk(b"VIN", b"".join(meshes) + b"EOO") + objects + b"EOF")


def write_episode(folder, instruction, parts, grasp, release):
    folder = Path(folder)
    folder.mkdir(parents=True)
    (folder / "task_base.ttm").write_bytes(model(*parts))
    # As text, the last of these would sort before waypoint2.
    way = part("waypoint0", 0, 0), part("waypoint1", *grasp), part("waypoint2", *grasp), part("waypoint10", *release)
    (folder / "waypoint_sets.ttm").write_bytes(model(*way))
    configs = argparse.Namespace(name="a task", high_level_descriptions=[instruction, "Another wording."])
    (folder / "configs.pkl").write_bytes(pickle.dumps(configs))
    return folder


def write_download(root="data"):
    """Five episodes of spatial, in the order of their IDs, and one of base."""
    spatial = Path(root, "spatial/eval")
    cubes = [part("cube_basic0", 0.053, -0.2, yaw=20.5, rgb=PALE), part("cube_basic1", 0.3, -0.2, rgb=BLUE)]
    trays = [part("small_container0", 0.1, 0.1, yaw=90), part("small_container1", 0.3, 0.25, rgb=BLUE)]
    parked = part("cube_basic2", 0.2, 0, z=0.1)
    pick = "Pick up the {} object and place it into the left container."
    for name, word, cube in ("variation2/episodes/episode9", "front", 0), ("variation2/episodes/episode10", "rear", 1):
        grasp = cubes[cube].x, cubes[cube].y
        write_episode(
            spatial / "pick_cube_relative" / name, pick.format(word), [*cubes, *trays, parked], grasp, (0.11, 0.09)
        )
    big = [part("cube_basic0", 0.2, -0.2, yaw=30, scale=1.5), part("cube_basic1", 0.2, 0.2, rgb=BLUE, scale=1.5)]
    words = "Stack the right cube and the left cube in sequence."
    write_episode(spatial / "stack_cubes_relative/variation0/episodes/episode0", words, big, (0.2, -0.2), (0.2, 0.2))
    stars = [
        part("star_normal0", 0.1, -0.25, yaw=-90),
        part("star_normal_visual0", 0, 0, 0, rgb=(1, 0.5, 0), parent="star_normal0"),
        # Point to point, so that their hulls overlap.
        part("star_normal1", 0.14, -0.241, yaw=90),
        part("shape_sorter", 0.25, 0.15),
    ]
    name = "place_into_shape_sorter_relative/variation0/episodes/episode0"
    write_episode(spatial / name, "Put the left star into the shape sorter.", stars, (0.1, -0.25), (0.25, 0.15))
    areas = [
        part("table", 0.25, 0, 0.75, yaw=90),
        part("sponge0", -0.3, 0.1, 0.02, yaw=-60, parent="table"),
        part("rectangle", -0.2, 0, 0.005, parent="table"),
        part("rectangle0", 0.25, 0, 0.005, yaw=90, parent="table"),
        part("Cuboid3", 0, 0, 0, parent="rectangle0"),
    ]
    for suite, task, words in ("spatial", "relative", "right"), ("base", "direction", "vertical"):
        folder = Path(root, suite, f"eval/wipe_table_{task}/variation0/episodes/episode0")
        write_episode(folder, f"Wipe the {words} area.", areas, (0.15, -0.25), (0, 0))
    return Path(root)
