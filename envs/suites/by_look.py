"""Four suites in which objects are told apart by how they look. All but `visual` share their scenes."""

from tablehand.envs.layout import Dice, any_yaw, scatter, scene_of
from tablehand.envs.scene import Scene, SceneObject
from tablehand.envs.shapes import PIECES
from tablehand.envs.suites import phrases
from tablehand.envs.wordings import choices

SUITES = ("base", "common_sense", "complex", "visual")
_STACKING_SCALE = 1.25
# As seen in the image, where Y runs across.
_LYING = {"horizontal": 90, "vertical": 0}
_ASKEW = 8


def draw(suite: str, key: str, task: str, cycle: int) -> Scene:
    """No two objects of a scene share a colour, and no two pieces a shape, so either names just one."""
    dice, words = Dice(f"{'visual' if suite == 'visual' else 'base'}/{key}"), Dice(f"words/{suite}/{key}")
    if task == "wipe":
        lying = list(_LYING)[cycle % 2]
        objects = _wiping(dice, lying)
        a, b = "", words.choice(choices(phrases.LYING[lying])) if suite == "common_sense" else f"{lying} area"
        goal = 2, 0
    else:
        objects, goal = _placing(dice, task)
        by_colour = suite != "visual" and cycle % 2 == 0
        a, b = (_name(objects[index], suite, by_colour, words) for index in goal)
    instruction = phrases.ORDERS[task].format(a=a, b=b)
    if suite == "complex":
        before, after = words.choice(choices(phrases.BEFORE)), words.choice(choices(phrases.AFTER))
        lead = words.choice(choices(phrases.LEADS))
        instruction = f"{before} {lead} {instruction[0].lower()}{instruction[1:]} {after}"
    return scene_of(task, instruction, objects, goal)


def _placing(dice: Dice, task: str) -> tuple[list[SceneObject], tuple[int, int]]:
    pieces = dice.shuffled(PIECES)
    shapes = {"pick": ["container"] * 2 + pieces[:3], "stack": pieces[:4], "sort": ["sorter", *pieces[:3]]}[task]
    scale = _STACKING_SCALE if task == "stack" else 1.0
    colours = dice.shuffled(phrases.COLOURS)
    items = [SceneObject(shape, colours.pop(), (), any_yaw(dice), scale) for shape in shapes]
    # What is placed first has the most room. So the goal is drawn last, and no place gives it away.
    objects = scatter(dice, items)
    to = dice.choice([n for n, item in enumerate(objects) if task == "stack" or not item.geometry.movable])
    return objects, (dice.choice([n for n, item in enumerate(objects) if item.geometry.movable and n != to]), to)


def _wiping(dice: Dice, lying: str) -> list[SceneObject]:
    """The named area, the other one, and the sponge."""
    shape = dice.choice(("rectangle area", "triangle area"))
    colours = dice.shuffled(colour for colour in phrases.COLOURS if colour != "yellow")
    yaws = (yaw + dice.choice((0, -180)) + any_yaw(dice, _ASKEW) for yaw in _LYING.values())
    areas = [SceneObject(shape, colours.pop(), (), yaw) for yaw in yaws]
    *areas, sponge = scatter(dice, [*areas, SceneObject("sponge", "yellow", (), any_yaw(dice, 15))])
    return [*(areas if lying == "horizontal" else areas[::-1]), sponge]


def _name(item: SceneObject, suite: str, by_colour: bool, words: Dice) -> str:
    kind = item.geometry.kind
    if kind == "sorter":
        return item.geometry.label
    if kind == "container" or by_colour:
        noun = "container" if kind == "container" else "object"
        if suite == "common_sense":
            return f"{noun} with the colour of {words.choice(choices(phrases.COLOURS[item.color]))}"
        return f"{item.color} {noun}"
    if suite == "common_sense":
        return f"object shaped like {words.choice(choices(phrases.LIKENESSES[item.shape]))}"
    return f"object {words.choice(choices(phrases.LOOKS[item.shape]))}" if suite == "visual" else item.shape
