"""Four suites in which objects are told apart by how they look. All but `visual` share their scenes."""

from collections.abc import Sequence
from itertools import product

from tablehand.envs.scene.colors import ORIGINAL_COLORS, are_alike
from tablehand.envs.scene.data import Scene, SceneObject
from tablehand.envs.scene.layout import Assets, Rng, any_yaw, scatter, scene_of
from tablehand.envs.scene.shapes import ORIGINAL_PIECES
from tablehand.envs.suites import phrases
from tablehand.envs.suites.base import SuiteSpec
from tablehand.envs.suites.wordings import choices
from tablehand.envs.tasks import ORIGINAL_TASKS
from tablehand.envs.tasks.stack import STACKING_SCALE

SUITES = ("base", "common_sense", "complex", "visual")
_ASSETS = Assets(ORIGINAL_PIECES, ("rectangle area", "triangle area"), tuple(ORIGINAL_COLORS))
# As seen in the image, where Y runs across.
_LYING = {"horizontal": 90, "vertical": 0}
_ASKEW = 8


def draw(spec: SuiteSpec, key: str, task: str, cycle: int) -> tuple[Scene, tuple[str, ...]]:
    suite = spec.name
    rng, words = Rng(f"{'visual' if suite == 'visual' else 'base'}/{key}"), Rng(f"words/{suite}/{key}")
    if task == "wipe":
        lying = list(_LYING)[cycle % 2]
        objects = _wiping(rng, spec.assets, lying)
        a, b = "", words.choice(choices(phrases.LYING[lying])) if suite == "common_sense" else f"{lying} area"
        goal = 2, 0
    else:
        objects, goal = _placing(rng, spec.assets, task, suite == "visual")
        a, b = (_name(objects[index], objects, suite, words) for index in goal)
    instruction = phrases.INSTRUCTIONS[task].format(a=a, b=b)
    if suite == "complex":
        before, after = words.choice(choices(phrases.BEFORE)), words.choice(choices(phrases.AFTER))
        lead = words.choice(choices(phrases.LEADS))
        instruction = f"{before} {lead} {instruction[0].lower()}{instruction[1:]} {after}"
    return scene_of(task, instruction, objects, goal), ()


BASE, COMMON_SENSE, COMPLEX = (SuiteSpec(name, ORIGINAL_TASKS, _ASSETS, draw) for name in SUITES[:3])
VISUAL = SuiteSpec("visual", ("pick", "stack", "sort"), _ASSETS, draw)


def _placing(rng: Rng, assets: Assets, task: str, is_visual: bool) -> tuple[list[SceneObject], tuple[int, int]]:
    """The objects and the goal. As in EmbodiedBench, `pick` has every shape once, and the rest vary in colour."""
    shapes, colours = rng.shuffled(assets.pieces), _distinct_colours(rng, assets.colors, 2 + len(assets.pieces))
    if task == "pick":
        looks = list(zip(["container", "container", *shapes], colours, strict=True))
    elif is_visual:
        # Neither the shape nor the colour is enough.
        looks = list(product(shapes[:2], colours[:2]))
    else:
        looks = [(shapes[0], colour) for colour in colours[: 4 if task == "stack" else 3]]
    scale = STACKING_SCALE if task == "stack" else 1.0
    looks = [("sorter", colours[-1])] * (task == "sort") + looks
    # What is placed first has the most room. So the goal is drawn last, and no place gives it away.
    objects = scatter(rng, [SceneObject(shape, colour, (), any_yaw(rng), scale) for shape, colour in looks])
    to = rng.choice([n for n, item in enumerate(objects) if task == "stack" or not item.geometry.movable])
    return objects, (rng.choice([n for n, item in enumerate(objects) if item.geometry.movable and n != to]), to)


def _wiping(rng: Rng, assets: Assets, lying: str) -> list[SceneObject]:
    """The named area, the other one, and the sponge."""
    shape = rng.choice(assets.areas)
    colours = rng.shuffled(colour for colour in assets.colors if colour != "yellow")
    yaws = (yaw + rng.choice((0, -180)) + any_yaw(rng, _ASKEW) for yaw in _LYING.values())
    areas = [SceneObject(shape, colours.pop(), (), yaw) for yaw in yaws]
    *areas, sponge = scatter(rng, [*areas, SceneObject("sponge", "yellow", (), any_yaw(rng, 15))])
    return [*(areas if lying == "horizontal" else areas[::-1]), sponge]


def _distinct_colours(rng: Rng, colours: Sequence[str], count: int) -> list[str]:
    """Random colours, of which no two might be called by one name."""
    chosen: list[str] = []
    while len(chosen) < count:
        left = [each for each in colours if not any(are_alike(each, other) for other in chosen)]
        chosen = [*chosen, rng.choice(left)] if left else []
    return chosen


def _name(item: SceneObject, objects: Sequence[SceneObject], suite: str, words: Rng) -> str:
    """What the instruction calls an object. It has a colour only where another object has its shape."""
    if item.geometry.kind == "sorter":
        return item.geometry.label
    has_twin = sum(other.shape == item.shape for other in objects) > 1
    if suite == "common_sense" and has_twin:
        return f"{item.shape} with the colour of {words.choice(choices(phrases.LIKE_COLOURS[item.color]))}"
    if suite == "common_sense":
        return f"object shaped like {words.choice(choices(phrases.LIKENESSES[item.shape]))}"
    is_described = suite == "visual" and item.geometry.kind == "piece"
    noun = f"object {words.choice(choices(phrases.LOOKS[item.shape]))}" if is_described else item.shape
    return f"{item.color} {noun}" if has_twin else noun
