"""Numbers in a text, with their units."""

import re
from typing import NamedTuple

from tablehand.recipe.words import plain

# In centimetres, by each spelling.
_LENGTHS = {
    name: size
    for size, names in {
        0.1: "mm millimetre millimetres millimeter millimeters 毫米",
        1: "cm centimetre centimetres centimeter centimeters 厘米",
        100: "m metre metres meter meters 米",
        100_000: "km kilometre kilometres kilometer kilometers",
        2.54: "inch inches",
        30.48: "ft foot feet",
    }.items()
    for name in names.split()
}
_UNITS = {
    **{name: ("length", size) for name, size in _LENGTHS.items()},
    **{
        spelling.format(name): ("area", size**2)
        for name, size in _LENGTHS.items()
        for spelling in ("{}2", "{}^2", "sq {}", "square {}")
    },
    **dict.fromkeys(("°", "deg", "degree", "degrees"), ("angle", 1)),
}
_UNIT = f"(?:{'|'.join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))})(?![a-z])"
# A comma is a decimal one only before a unit: "3,4" may be two numbers.
QUANTITY = re.compile(
    rf"(?<![a-z0-9_.])(?:(?P<comma>-?\d{{1,30}},\d\d?)(?= ?{_UNIT})"
    r"|(?P<point>-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30}(?!\d))(?:\.\d+)?|-?\.\d+))"
    rf"(?: ?(?P<unit>{_UNIT}))?",
    re.IGNORECASE,
)
_WORDS = re.findall(
    r"\w+",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty",
)
# Not the "one" of "which one" or "one of them", and no part of a larger number or a fraction.
_NUMBER_WORD = re.compile(
    rf"(?<!\bwhich )(?<!\bthis )(?<!\bthat )(?<!\bthe )(?<!\bno )(?<!ty )(?<!point )(?<![\w-])"
    rf"(?:{'|'.join(_WORDS)})(?![\w-]| (?:of|hundred|thousand|point|and a|{'|'.join(_WORDS)})\b)",
    re.IGNORECASE | re.ASCII,
)


class Quantity(NamedTuple):
    value: float
    unit: str | None

    def to(self, unit: str | None) -> float:
        """The value in another unit. It is converted only if both are known and measure the same thing."""
        (own_kind, own), (kind, size) = (_UNITS.get(name or "", (None, 1)) for name in (self.unit, unit))
        return round(self.value * own / size, 9) if own_kind == kind else self.value


def quantities_in(plain_text: str) -> list[Quantity]:
    return [_quantity(found) for found in QUANTITY.finditer(plain_text)]


def with_digits(text: str) -> str:
    """The text with digits for the words from zero to twenty."""
    return _NUMBER_WORD.sub(lambda found: str(_WORDS.index(found[0].lower())), text)


def as_quantity(text: str) -> Quantity | None:
    """The text as one number, with or without a unit, or None if it is anything else."""
    found = QUANTITY.fullmatch(" ".join(plain(text).split()).removesuffix("."))
    return _quantity(found) if found else None


def _quantity(found: re.Match[str]) -> Quantity:
    digits = found["comma"].replace(",", ".") if found["comma"] else found["point"].replace(",", "")
    return Quantity(float(digits), found["unit"].lower() if found["unit"] else None)
