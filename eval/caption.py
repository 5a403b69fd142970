"""The band of text under a video's picture."""

from PIL import Image, ImageDraw, ImageFont

from tablehand.eval.record import Record, verdict
from tablehand.perception.fonts import font
from tablehand.text import one_line

HEIGHT = 108
_MARGIN = 12
_BACKGROUND, _TEXT, _FAINT = (24, 28, 36), (242, 244, 248), (160, 170, 186)
_VERDICT_COLORS = {1: (24, 128, 68), 0: (178, 44, 44), None: (84, 92, 108)}


def caption(record: Record, step: int, is_final: bool, width: int, evidence: str = "") -> Image.Image:
    """The instruction, the action `step` (from 1) and, on the final frames, the verdict and any evidence for it."""
    band = Image.new("RGB", (width, HEIGHT), _BACKGROUND)
    draw = ImageDraw.Draw(band)
    room = width - 2 * _MARGIN
    for row, line in enumerate(_wrap(record["instruction"], font(15, bold=True), room, lines=2)):
        draw.text((_MARGIN, 8 + 19 * row), line, fill=_TEXT, font=font(15, bold=True))

    results = [result for turn in record["turns"] for result in turn["results"]]
    action = "No action was executed" if is_final else "Start"
    if step:
        status = results[step - 1]["status"]
        action = f"Action {step}: {results[step - 1]['action']}" + ("" if status == "reached" else f"  ({status})")
    draw.text((_MARGIN, 52), evidence if is_final and evidence else action, fill=_TEXT, font=font(14))

    footer, fill = f"Episode {record['id']} · {record['policy']['label']}", _FAINT
    if is_final:
        draw.rectangle((0, HEIGHT - 30, width, HEIGHT), fill=_VERDICT_COLORS[record["task_success"]])
        footer, fill = f"{verdict(record)} · {record['policy']['label'].rpartition('/')[2]}", _TEXT
    draw.text((_MARGIN, HEIGHT - 15), _wrap(footer, font(13), room, lines=1)[0], fill=fill, font=font(13), anchor="lm")
    return band


def _wrap(text: str, face: ImageFont.FreeTypeFont, width: int, lines: int) -> list[str]:
    """Break at spaces where possible, and end with an ellipsis if the text does not fit."""
    rest = one_line(text, 400)
    wrapped: list[str] = []
    while face.getlength(rest) > width:
        end = next(end for end in range(1, len(rest) + 1) if face.getlength(rest[:end] + "…") > width) - 1
        if len(wrapped) == lines - 1:
            return [*wrapped, rest[:end] + "…"]
        end = rest.rfind(" ", 0, end + 1) if " " in rest[: end + 1] else end
        wrapped.append(rest[:end])
        rest = rest[end:].lstrip()
    return [*wrapped, rest]
