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
    from matplotlib.font_manager import FontEntry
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
    fallbacks = [font.name for char in text if (font := _fallback_for(char, False))]
    # The last is for an SVG's viewer, who may have none of the others.
    return [_FAMILY, *dict.fromkeys(fallbacks), "sans-serif"]


def is_truetype(text: str) -> bool:
    """Whether all its fonts have TrueType outlines. With others, matplotlib's Type 42 makes a faulty PDF."""
    return not any(_has_postscript_outlines(font) for char in set(text) if (font := _fallback_for(char, False)))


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


def _file_for(char: str, bold: bool) -> str:
    fallback = _fallback_for(char, bold)
    return fallback.fname if fallback else dejavu_file(bold)


@cache
def _fallback_for(char: str, bold: bool) -> "FontEntry | None":
    """The system font for a character that DejaVu Sans lacks."""
    # Usual text is spared the import of matplotlib.
    if char.isascii() or char in "·…“”" or _opened(dejavu_file(bold)).get_char_index(ord(char)):
        return None
    fonts = [font for font in _system_fonts() if _opened(font.fname).get_char_index(ord(char))]
    # What has no shape of its own is not missed.
    if not fonts and unicodedata.category(char)[0] in "LNPS":
        _ask_for(*_remedy(char))
    return min(fonts, key=lambda font: _rank(font, bold), default=None)


def _rank(font: "FontEntry", bold: bool) -> tuple[bool, bool, bool, bool, str]:
    """Upright, TrueType, sans-serif fonts of the same weight come first."""
    is_usual = (font.style, font.stretch, font.weight) == ("normal", "normal", 700 if bold else 400)
    return not is_usual, _has_postscript_outlines(font), "Sans" not in font.name, "Mono" in font.name, font.fname


def _has_postscript_outlines(font: "FontEntry") -> bool:
    try:
        _opened(font.fname).get_ps_font_info()
    except ValueError:
        return False
    return True


@cache
def _opened(file: str) -> "FT2Font":
    from matplotlib.ft2font import FT2Font

    return FT2Font(file)


@cache
def _system_fonts() -> list["FontEntry"]:
    """The installed fonts that have outlines, from matplotlib's font manager."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    # A last-resort font has a box for every character.
    files = {file for file in findSystemFonts() if "lastresort" not in Path(file).name.lower()}
    # The manager's list lacks the fonts that were installed after it was made.
    for file in files - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):
            fontManager.addfont(file)
    # Of a collection, the first font is the one that is opened.
    firsts = {font.fname: font for font in reversed(fontManager.ttflist) if font.fname in files}
    return [font for font in firsts.values() if not _opened(font.fname).num_fixed_sizes]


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
