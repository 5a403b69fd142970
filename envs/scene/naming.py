"""Which objects a reference fits, and the references of a scene's goals."""

from tablehand.envs.scene.colors import are_alike
from tablehand.envs.scene.data import Goal, Scene, SceneObject
from tablehand.envs.scene.dirt import is_long
from tablehand.envs.scene.reference import Reference
from tablehand.envs.scene.relations import relation_of


def lying_of(item: SceneObject) -> str | None:
    """Which way a sponge or a long area runs in the front image, where Y is across."""
    if item.geometry.kind != "sponge" and not is_long(item.geometry):
        return None
    _, _, length, width = item.geometry.footprint.bounds
    heading = item.yaw + 90 * (width > length)
    return "horizontal" if 45 <= heading % 180 < 135 else "vertical"


def look_of(item: SceneObject) -> Reference:
    """All that a close-up shows."""
    return Reference(item.geometry.noun, item.color, lying_of(item))


def fits(reference: Reference, item: SceneObject) -> bool:
    """Whether a viewer might take the object for one of this look. The relation plays no part."""
    return (
        reference.noun in (item.geometry.noun, "object" * (item.geometry.kind == "piece"))
        and reference.lying in (None, lying_of(item))
        and (not reference.color or are_alike(reference.color, item.color))
    )


def references_of(scene: Scene, goal: Goal) -> tuple[Reference, ...]:
    """The goal's own, or else those of the spatial suite, which follow from where each object's twin stands."""
    return goal.references or tuple(_by_twin(scene, index) for index in goal.objects)


def _by_twin(scene: Scene, index: int) -> Reference:
    item, twins = scene.objects[index], scene.twins(index)
    noun = "object" if item.geometry.kind == "piece" and scene.task == "pick" else item.geometry.noun
    return Reference(noun, relation=relation_of(item.at, scene.objects[twins[0]].at) if len(twins) == 1 else None)
