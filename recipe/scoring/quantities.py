"""Numbers in a text, as digits or words, with their units."""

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
        91.44: "yd yard yards",
    }.items()
    for name in names.split()
}
_SQUARES = "{}2", "{}^2", "{} squared", "sq{}", "sq {}", "sq. {}", "square {}", "square-{}", "平方{}"
_UNITS = {
    **{name: ("length", size) for name, size in _LENGTHS.items()},
    **{spelling.format(name): ("area", size**2) for name, size in _LENGTHS.items() for spelling in _SQUARES},
    **{
        spelling.format(name): ("volume", size**3)
        for name, size in _LENGTHS.items()
        for spelling in ("{}3", "{}^3", "cubic {}")
    },
    **dict.fromkeys(("°", "deg", "degree", "degrees"), ("angle", 1)),
}
_UNIT = f"(?:{'|'.join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))})(?![a-z])"
_ASKED_UNIT = re.compile(rf"(?:\b(?:in|many|number of|units?:?|nearest) |\()({_UNIT})", re.IGNORECASE)

_BELOW_TWENTY = re.findall(
    r"\w+",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen",
)
_TENS = re.findall(r"\w+", "twenty thirty forty fifty sixty seventy eighty ninety")
_WORD_VALUES = {word: n for n, word in enumerate(_BELOW_TWENTY)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_DIGIT_WORD = f"(?:{'|'.join(_BELOW_TWENTY[:10])})"
_BELOW_HUNDRED = rf"(?:(?:{'|'.join(_TENS)})(?:[ -]{_DIGIT_WORD})?|{'|'.join(_BELOW_TWENTY)})\b"
_IN_WORDS = (
    rf"(?:(?:{_DIGIT_WORD}|a) hundred\b(?: (?:and )?{_BELOW_HUNDRED})?|{_BELOW_HUNDRED})"
    rf"(?: and a half| point(?: {_DIGIT_WORD}\b){{1,3}})?|(?:half an?|a half|(?<=about )a|(?<=roughly )a)(?= {_UNIT})"
)
QUANTITY = re.compile(
    r"(?<![a-z0-9_.])(?:"
    r"(?P<feet>\d{1,2}) ?(?:ft\.?|foot|feet|') ?(?:and )?(?P<inches>\d{1,2}) ?(?:inch(?:es)?\b|in\b|\")"
    # A comma is a decimal one only before a unit: "3,4" may be two numbers. Nor need "3/4" be a fraction.
    rf"|(?:(?P<comma>-?\d{{1,30}},\d\d?)(?= ?{_UNIT})"
    rf"|(?:(?P<whole>\d{{1,3}}) )?(?P<above>\d)/(?P<below>[1-9])(?= ?{_UNIT})"
    r"|(?P<point>-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30}(?!\d))(?:\.\d+)?(?:e[-+]?\d\d?\b)?|-?\.\d+)"
    rf"|(?P<words>{_IN_WORDS}))"
    rf"(?:[ -]?(?P<unit>{_UNIT}|in(?=[.,;)]|$)))?)",
    re.IGNORECASE | re.ASCII | re.MULTILINE,
)
# In order, since `plain` would make 32 of 3² and 11/2 of 1½, and the marks of LaTeX and Markdown go afterwards.
_PLAIN_MATHS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)(?=[²³])", "^"),
        (r"(?<=\d)(?=[¼-¾⅐-⅞])", " "),
        (r"\\[dt]?frac\{([^{}]{1,80})\}\{([^{}]{1,80})\}", r"\1/\2"),
        (r"\\[dt]?frac\b", "÷"),
        (r"\^\{?\\circ\}?", "°"),
        (r"\\(?:times|cdot)\b|(?<=[\dmt)])(?: ?x ?|\*)(?=[\d(])|(?<=\S) [*x] (?=[\d(])", " \N{MULTIPLICATION SIGN} "),
        (r"\\approx\b", "≈"),
        (r"\\pm\b|\+/-", "±"),
        (r"\\?sqrt\b", "√"),
        (r"\\[ ;:!]|\\quad\b|(?<=\{)~", " "),
        (r"\\[\[\]]|\\(?=%)|\\?\$|\\mathbf\b", ""),
    )
]


class Quantity(NamedTuple):
    value: float
    unit: str | None

    def to(self, unit: str | None) -> float:
        """The value in another unit. It is converted only if both are known and measure the same thing."""
        (from_kind, from_size), (kind, size) = (_UNITS.get(name or "", (None, 1)) for name in (self.unit, unit))
        return round(self.value * from_size / size, 9) if from_kind == kind else self.value


def kind_of(unit: str | None) -> str | None:
    """What a unit measures: length, area, volume or angle."""
    return _UNITS.get(unit or "", (None, 1))[0]


def is_same_unit(one: str | None, other: str | None) -> bool:
    return _UNITS.get(one or "") == _UNITS.get(other or "")


def starts_with_unit(text: str) -> bool:
    return bool(re.match(_UNIT, text))


def unit_asked_for(question: str) -> str | None:
    """The unit in "in meters" or "how many cm". Of several, the last, since the request follows what is given."""
    units: list[str] = _ASKED_UNIT.findall(plain(question))
    return units[-1].lower() if units else None


def with_plain_maths(text: str) -> str:
    """The text with one spelling for each sign of arithmetic, whether it was typed, typeset or LaTeX."""
    for pattern, replacement in _PLAIN_MATHS:
        text = pattern.sub(replacement, text)
    return plain(text).replace("\N{FRACTION SLASH}", "/")


def as_quantity(text: str) -> Quantity | None:
    """The text as one number in digits, with or without a unit, or None if it is anything else."""
    found = QUANTITY.fullmatch(" ".join(plain(text).split()).removesuffix("."))
    return quantity_of(found) if found and not found["words"] else None


def quantity_of(found: re.Match[str]) -> Quantity:
    """What a match of QUANTITY says."""
    if found["feet"]:
        return Quantity(12.0 * int(found["feet"]) + int(found["inches"]), "inches")
    if found["words"]:
        value = _value_of_words(found["words"].lower())
    elif found["above"]:
        value = int(found["whole"] or 0) + int(found["above"]) / int(found["below"])
    else:
        value = float(found["comma"].replace(",", ".") if found["comma"] else found["point"].replace(",", ""))
    unit = found["unit"] and found["unit"].lower()
    return Quantity(value, "inches" if unit == "in" else unit)


def _value_of_words(text: str) -> float:
    if text == "a":
        return 1.0
    whole, _, decimals = text.partition(" point ")
    value = 0.0
    for word in re.split("[ -]", whole):
        if word == "hundred":
            value = 100 * (value or 1)
        else:
            value += 0.5 if word == "half" else _WORD_VALUES.get(word, 0)
    digits = "".join(str(_WORD_VALUES[word]) for word in decimals.split())
    return round(value + float(f"0.{digits}"), 9)
