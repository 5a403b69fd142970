"""Scripts that DejaVu Sans lacks. The system's fonts are replaced, so that every machine has the same."""

from pathlib import Path

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from PIL import Image

from tablehand.eval.record_reader import read_record
from tablehand.eval.video.caption import Caption, wrap
from tablehand.perception import fonts
from tablehand.recipe.charts import plot_bars
from tablehand.text import typeface

CHINESE = "把方块放好"


@pytest.fixture
def install(monkeypatch):
    """With no font installed. Calling it installs one in which each character of CHINESE is a solid square."""
    files = []

    def forget():
        for cached in typeface._system_fonts, typeface._fallback_for, typeface._ask_for:
            cached.cache_clear()

    def install_squares(is_truetype=True):
        pen = TTGlyphPen(None) if is_truetype else T2CharStringPen(1000, None)
        builder = FontBuilder(1000, isTTF=is_truetype)
        pen.moveTo((0, -100))
        for corner in (0, 800), (1000, 800), (1000, -100):
            pen.lineTo(corner)
        pen.closePath()
        builder.setupGlyphOrder([".notdef", "square"])
        builder.setupCharacterMap(dict.fromkeys(map(ord, CHINESE), "square"))
        if is_truetype:
            builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
        else:
            builder.setupCFF("Squares", {}, dict.fromkeys((".notdef", "square"), pen.getCharString()), {})
        builder.setupHorizontalMetrics(dict.fromkeys((".notdef", "square"), (1000, 0)))
        builder.setupHorizontalHeader(ascent=800, descent=-200)
        builder.setupNameTable({"familyName": f"Squares {Path.cwd().name}", "styleName": "Regular"})
        builder.setupOS2()
        builder.setupPost()
        builder.save("squares.ttf")
        Path("broken.ttf").write_text("no font")
        files.extend(str(Path(name).absolute()) for name in ("broken.ttf", "squares.ttf"))
        forget()

    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    forget()
    yield install_squares
    forget()


def has_squares(image, is_ink):
    """Whether there is a solid block, 10 px by 50, which neither letters nor empty boxes make."""
    ink = is_ink(np.asarray(image.convert("RGB")))
    return np.lib.stride_tricks.sliding_window_view(ink, (10, 50)).all(axis=(2, 3)).any()


def test_captions_and_charts_use_a_system_font_or_say_which_to_install(install, study, capsys):
    record = read_record(study / "model.fault=none/episodes/0000").with_changes(instruction=f"Now {CHINESE}")

    def drawn():
        plot_bars({CHINESE: (1, 0, 2)}, "x", Path("bars.png"))
        caption = has_squares(Caption(record, 300).draw(1, False), lambda rgb: rgb.min(axis=2) > 200)
        return caption, has_squares(Image.open("bars.png"), lambda rgb: rgb.max(axis=2) < 60)

    assert drawn() == (False, False)
    assert capsys.readouterr().err.count("apt install fonts-wqy-microhei") == 1
    for_models = bytes(fonts.font(15).getmask(CHINESE))
    install()
    fonts.font.cache_clear()
    assert (drawn(), capsys.readouterr().err) == ((True, True), "")
    assert bytes(fonts.font(15).getmask(CHINESE)) == for_models


@pytest.mark.parametrize("is_truetype", [True, False])
def test_a_font_that_a_pdf_cannot_hold_as_truetype_is_told_apart(install, is_truetype):
    install(is_truetype)
    assert typeface.is_truetype("Now") and typeface.is_truetype(f"Now {CHINESE}") == is_truetype


def test_chinese_breaks_at_any_character(install):
    install()
    assert wrap(f"1 {CHINESE * 2}", typeface.Typeface(10), 85, 2) == [f"1 {CHINESE}把", CHINESE[1:]]
