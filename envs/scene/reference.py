"""How an instruction singles out an object, apart from its words."""

from dataclasses import dataclass

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


@dataclass(frozen=True)
class Reference:
    """`noun` is a shape's, "object" for any piece, or "it" for what was moved last. `lying` is horizontal or vertical.

    `relation` is a direction as in the front image, with a `rank`; near or far, from the camera under any viewpoint; or
    nearest, farthest, between or on, with `anchors`.
    """

    noun: str
    color: str | None = None
    lying: str | None = None
    relation: str | None = None
    rank: int = 1
    anchors: tuple["Reference", ...] = ()

    @property
    def look(self) -> str:
        return " ".join(filter(None, (self.color, self.lying, self.noun)))
