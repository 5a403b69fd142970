"""One picture with a sample of each kind, for checking a data set by eye."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from tablehand.perception.fonts import font
from tablehand.recipe.data.entries import Entry
from tablehand.recipe.images import load_image
from tablehand.recipe.samples import ACTION, IMAGE
from tablehand.storage.files import replacing
from tablehand.text.escaping import one_line

_COLUMNS, _WIDTH, _PICTURE_HEIGHT, _TEXT_HEIGHT, _MARGIN = 3, 620, 256, 118, 10
_LINE_HEIGHT, _LINE_CHARACTERS = 17, 80
_MOST_IMAGES = 4


def write_contact_sheet(entries: Sequence[Entry], root: Path, path: Path) -> None:
    height = _PICTURE_HEIGHT + _TEXT_HEIGHT + _MARGIN
    sheet = Image.new("RGB", (_COLUMNS * _WIDTH, -(-len(entries) // _COLUMNS) * height), "white")
    for number, entry in enumerate(entries):
        row, column = divmod(number, _COLUMNS)
        sheet.paste(_tile(entry, root), (column * _WIDTH + _MARGIN, row * height + _MARGIN))
    with replacing(path) as partial:
        sheet.save(partial, quality=90)


def _tile(entry: Entry, root: Path) -> Image.Image:
    tile = Image.new("RGB", (_WIDTH - 2 * _MARGIN, _PICTURE_HEIGHT + _TEXT_HEIGHT), "white")
    names = entry.image[:: -(-len(entry.image) // _MOST_IMAGES) or 1]
    left = bottom = 0
    for name in names:
        image = load_image(root / name)
        image.thumbnail((tile.width // len(names) - 2, _PICTURE_HEIGHT))
        tile.paste(image, (left, 0))
        left, bottom = left + image.width + 2, max(bottom, image.height)
    question, reply = (turn.value.replace(IMAGE, "") for turn in entry.conversations)
    if entry.capability == ACTION:
        question, reply = question.rpartition("Human Instruction: ")[2], reply.rpartition('"executable_plan":')[2]
    shown = f" ({len(names)} of {len(entry.image)} images)" if len(names) < len(entry.image) else ""
    draw, top = ImageDraw.Draw(tile), bottom + 4
    for text, most, color, bold in (
        (f"{entry.capability}: {entry.kind}{shown}", 1, "black", True),
        (question, 3, "black", False),
        (reply.rpartition("</think>")[2], 2, "darkgreen", False),
    ):
        for line in textwrap.wrap(one_line(text, 1000), _LINE_CHARACTERS, max_lines=most, placeholder="..."):
            draw.text((0, top), line, fill=color, font=font(13, bold))
            top += _LINE_HEIGHT
    return tile
