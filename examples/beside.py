"""A task of one's own: `tablehand eval suite=examples/beside.py`."""

import math


def scene(random):
    """The keys of a scene file. Use only this `random`, so that an episode is the same in every run."""
    red, blue = [random.randint(40, 65), random.randint(20, 35)], [random.randint(40, 65), random.randint(60, 80)]
    return {
        "instruction": "Put the red cube down on the table, within 10 cm of the blue cylinder.",
        "objects": [
            {"shape": "cube", "color": "red", "at": red, "yaw": random.uniform(-45, 45)},
            {"shape": "cylinder", "color": "blue", "at": blue},
        ],
    }


def is_won(objects):
    """Called after each action, with the objects in the scene's order."""
    cube, cylinder = objects
    is_on_the_table = cube["is_free"] and cube["at"][2] < 19
    return is_on_the_table and math.dist(cube["at"][:2], cylinder["at"][:2]) <= 10
