"""Four suites in which objects are told apart by how they look. All but `visual` share their scenes."""

from collections.abc import Sequence
from itertools import product

from tablehand.envs.scene.colors import ORIGINAL_COLORS
from tablehand.envs.scene.data import Goal, Scene, SceneObject
from tablehand.envs.scene.layout import Assets, Rng, any_yaw, distinct_colors, scatter, scene_of
from tablehand.envs.scene.reference import Reference
from tablehand.envs.scene.shapes import ORIGINAL_PIECES
from tablehand.envs.suites.base import SuiteSpec
from tablehand.envs.tasks import ORIGINAL_TASKS
from tablehand.envs.tasks.stack import STACKING_SCALE

SUITES = ("base", "common_sense", "complex", "visual")
_ASSETS = Assets(ORIGINAL_PIECES, ("rectangle area", "triangle area"), tuple(ORIGINAL_COLORS))
# As seen in the image, where Y runs across.
_LYING = {"horizontal": 90, "vertical": 0}
_ASKEW = 8


def draw(spec: SuiteSpec, key: str, task: str, cycle: int) -> tuple[Scene, tuple[str, ...]]:
    rng = Rng(f"{'visual' if spec.name == 'visual' else 'base'}/{key}")
    if task == "wipe":
        lying = list(_LYING)[cycle % 2]
        objects = _wiping(rng, spec.assets, lying)
        goal = Goal((2, 0), (Reference("sponge"), Reference("area", lying=lying)))
    else:
        objects, (move, to) = _placing(rng, spec.assets, task, spec.name == "visual")
        goal = Goal((move, to), (_reference(objects[move], objects), _reference(objects[to], objects)))
    return scene_of(task, "", objects, goal), ()


BASE = SuiteSpec("base", ORIGINAL_TASKS, _ASSETS, draw, styles=("plain",))
COMMON_SENSE, COMPLEX = (SuiteSpec(name, ORIGINAL_TASKS, _ASSETS, draw, styles=(name,)) for name in SUITES[1:3])
VISUAL = SuiteSpec("visual", ("pick", "stack", "sort"), _ASSETS, draw, styles=("visual",))


def _placing(rng: Rng, assets: Assets, task: str, is_visual: bool) -> tuple[list[SceneObject], tuple[int, int]]:
    """The objects and the goal. As in EmbodiedBench, `pick` has every shape once, and the rest vary in colour."""
    shapes, colours = rng.shuffled(assets.pieces), distinct_colors(rng, assets.colors, 2 + len(assets.pieces))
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


def _reference(item: SceneObject, objects: Sequence[SceneObject]) -> Reference:
    """It has a colour only where another object has its shape."""
    has_twin = sum(other.shape == item.shape for other in objects) > 1
    return Reference(item.geometry.noun, item.color if has_twin else None)
