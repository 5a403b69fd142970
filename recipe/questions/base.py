"""What a question is made of."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tablehand.recipe.annotation import AnnotatedScene, Thing, View

Form = Literal["view", "pair", "marked", "video"]


class Ambiguous(Exception):
    """Two careful people could give different answers."""


class NotUnique(Exception):
    """The words could mean more than one object."""


@dataclass(frozen=True)
class ImageSet:
    """`views` are indexes into the scene's. For each, `clear` has the objects that passed the filters, and `marks`
    those with a numbered box, in order. `margin` is how many degrees a direction must keep from a sector's edge.
    """

    scene: AnnotatedScene
    form: Form
    views: tuple[int, ...]
    clear: tuple[frozenset[int], ...]
    margin: float
    marks: tuple[tuple[int, ...], ...] = ()

    @cached_property
    def cameras(self) -> list[View]:
        return [self.scene.views[index] for index in self.views]

    @cached_property
    def subjects(self) -> list[int]:
        """The objects that can be asked about."""
        return sorted(frozenset().union(*self.clear))

    @cached_property
    def glimpsed(self) -> dict[int, Thing]:
        """Every object of which anything shows. A reader could take any of them for the one that is meant."""
        return {index: self.scene.objects[index] for camera in self.cameras for index in camera.visible}

    def from_left(self, indexes: Iterable[int]) -> str:
        """These objects in the order in which the first image has them."""
        return self._listed("From left", indexes, lambda thing: self.cameras[0].project(thing.center)[0])

    def from_near(self, indexes: Iterable[int]) -> str:
        return self._listed("From near", indexes, lambda thing: math.dist(thing.center, self.cameras[0].position))

    def _listed(self, heading: str, indexes: Iterable[int], order: Callable[[Thing], float]) -> str:
        things = sorted((self.scene.objects[index] for index in indexes), key=order)
        return f"{heading}: {', '.join(thing.name for thing in things)}."

    def named(self, index: int) -> Thing:
        """An object that its name singles out. "The mug" would also fit a red mug."""
        thing = self.scene.objects[index]
        fitting = [each for each in self.glimpsed.values() if each.label == thing.label]
        if sum(not (thing.color and each.color) or each.color == thing.color for each in fitting) > 1:
            raise NotUnique
        return thing


@dataclass(frozen=True)
class Finding:
    """An answer. `because` is the last step of a reasoning trace, and `words` fill the wording's named slots.

    Without `options` the answer is a length in centimetres, or a drill's text. `about` replaces the objects drawn.
    """

    answer: str
    because: str
    options: tuple[str, ...] = ()
    words: Mapping[str, object] = field(default_factory=dict)
    about: tuple[int, ...] = ()


@dataclass(frozen=True)
class Kind:
    """`find` gets an image set and `arity` of its objects, whose names fill the wording's numbered slots.

    It gives None where the question does not apply. Landmarks come only first, and only with `takes_landmark`.
    A drill is for training: its answer is a text, and it is asked only if it is given a weight.
    """

    name: str
    capability: str
    forms: tuple[Form, ...]
    arity: int
    find: Callable[..., Finding | None]
    wordings: tuple[str, ...]
    takes_landmark: bool = False
    is_drill: bool = False


def centimetres(metres: float) -> str:
    """To within 5% for anything that can be seen."""
    return f"{metres * 100:.1f}".removesuffix(".0") if abs(metres) < 0.1 else f"{metres * 100:.0f}"
