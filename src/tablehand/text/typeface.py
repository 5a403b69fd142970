"""Text for people, in captions and charts: DejaVu Sans, with a system font for each character that it lacks."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import ImageDraw, ImageFont, features

from tablehand.text.terminal import note

if TYPE_CHECKING:
    from matplotlib.ft2font import FT2Font

_FAMILY = "DejaVu Sans"
_CJK = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH", "BOPOMOFO")


@dataclass(frozen=True)
class Typeface:
    """Measures and draws a line of text, which may take several fonts."""

    size: int
    bold: bool = False

    def getlength(self, text: str) -> float:
        return sum(face.getlength(part) for face, part in self._parts(text))

    def write(self, draw: ImageDraw.ImageDraw, corner: tuple[float, float], text: str, fill: tuple[int, ...]) -> None:
        # On one baseline, since fonts differ in the room that they leave above it.
        left, baseline = corner[0], corner[1] + _sized(dejavu_file(self.bold), self.size, False).getmetrics()[0]
        for face, part in self._parts(text):
            draw.text((left, baseline), part, fill=fill, font=face, anchor="ls")
            left += face.getlength(part)

    def _parts(self, text: str) -> list[tuple[ImageFont.FreeTypeFont, str]]:
        parts = [(file, "".join(chars)) for file, chars in groupby(text, lambda char: _file_for(char, self.bold))]
        return [(_sized(file, self.size, _needs_shaping(part)), part) for file, part in parts]


def chart_families(text: str) -> list[str]:
    """A value for matplotlib's `font.family` that covers the text."""
    files = dict.fromkeys(_file_for(char, False) for char in text)
    # The last is for an SVG's viewer, who may have none of the others.
    return [_FAMILY, *(_registered(file) for file in files if file != dejavu_file(False)), "sans-serif"]


def is_truetype(text: str) -> bool:
    """Whether all its fonts have TrueType outlines. With others, matplotlib's Type 42 makes a faulty PDF."""
    return not any(_has_postscript_outlines(_file_for(char, False)) for char in set(text))


@cache
def _has_postscript_outlines(file: str) -> bool:
    with Path(file).open("rb") as stream:
        head = stream.read(16)
        # A collection's head ends with the place of its first font.
        stream.seek(int.from_bytes(head[12:]) if head.startswith(b"ttcf") else 0)
        return stream.read(4) == b"OTTO"


@cache
def dejavu_file(bold: bool) -> str:
    """From matplotlib's files, so that it is the same on every machine."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return str(distribution("matplotlib").locate_file(f"matplotlib/mpl-data/fonts/ttf/{name}"))


@cache
def _sized(file: str, size: int, is_shaped: bool) -> ImageFont.FreeTypeFont:
    has_shaper = is_shaped and features.check("raqm")
    return ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.RAQM if has_shaper else ImageFont.Layout.BASIC)


def _needs_shaping(text: str) -> bool:
    """Whether it runs from right to left, or has marks that attach to a letter, as Arabic, Hindi and Thai do."""
    return any(unicodedata.bidirectional(char) in ("R", "AL") or unicodedata.category(char)[0] == "M" for char in text)


@cache
def _file_for(char: str, bold: bool) -> str:
    own = dejavu_file(bold)
    # Usual text is spared the import of matplotlib.
    if char.isascii() or char in "·…“”" or _opened(own).get_char_index(ord(char)):
        return own
    files = sorted(_system_files(), key=lambda file: _rank(file, bold))
    found = next((file for file in files if _opened(file).get_char_index(ord(char))), None)
    # What has no shape of its own is not missed.
    if not found and unicodedata.category(char)[0] in "LNPS":
        _ask_for(*_remedy(char))
    return found or own


def _rank(file: str, bold: bool) -> tuple[bool, bool, bool, bool, str]:
    """Upright, TrueType, sans-serif fonts of the same weight come first."""
    face = _opened(file)
    name, is_usual = face.family_name, face.style_name in (("Bold",) if bold else ("Regular", "Book"))
    return not is_usual, _has_postscript_outlines(file), "Sans" not in name, "Mono" in name, file


@cache
def _opened(file: str) -> "FT2Font":
    from matplotlib.ft2font import FT2Font

    return FT2Font(file)


@cache
def _system_files() -> list[str]:
    """The installed fonts that have outlines. matplotlib's own list would lack one that was installed after it."""
    from matplotlib.font_manager import findSystemFonts
    from matplotlib.ft2font import FT2Font

    files = []
    for file in findSystemFonts():
        with suppress(OSError, RuntimeError):
            face = FT2Font(file)
            # A last-resort font has a box for every character.
            if face.scalable and not face.num_fixed_sizes and "lastresort" not in Path(file).name.lower():
                files.append(file)
    return files


@cache
def _registered(file: str) -> str:
    from matplotlib.font_manager import fontManager

    fontManager.addfont(file)
    return _opened(file).family_name


def _remedy(char: str) -> tuple[str, str]:
    """What the character is, and the Debian package that has it."""
    name = unicodedata.name(char, "")
    if name.startswith(_CJK) or "\u3000" <= char <= "\u303f":
        return "Chinese, Japanese or Korean characters", "fonts-wqy-microhei"
    if unicodedata.category(char)[0] == "L" and name:
        return f"{name.split()[0].capitalize()} letters", "fonts-noto-core"
    return "symbols or emoji", "fonts-symbola"


@cache
def _ask_for(what: str, package: str) -> None:
    note(
        f"Some {what} are drawn as boxes, because no installed font has them. "
        f"Install one that does (on Debian or Ubuntu: apt install {package}), and draw again."
    )
