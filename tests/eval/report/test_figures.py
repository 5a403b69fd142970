import re
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from studies import HOSTILE

from tablehand.eval.report.comparison import compare
from tablehand.eval.report.figures import write_figures
from tablehand.eval.report.scored_run import ScoredRun
from tablehand.eval.run.saved import find_runs


@pytest.fixture(scope="module")
def compared(study):
    return compare(list(map(ScoredRun, find_runs([study]))), None, Path())


@pytest.fixture
def drawn(monkeypatch):
    """The figures by name, with the box of each text, in place of their files."""
    figures = {}

    def keep(figure, path, **options):
        path.touch()
        if path.suffix == ".svg":
            figure.draw_without_rendering()
            texts = [each for each in figure.findobj(Text) if each.get_visible() and each.get_text()]
            texts = [each for each in texts if each not in figure.axes[0].yaxis.findobj(Text)]
            figures[path.stem.removeprefix(".partial-")] = figure, {each: each.get_window_extent() for each in texts}

    monkeypatch.setattr(Figure, "savefig", keep)
    return figures


def texts_in(name):
    return [each.text for each in ElementTree.parse(f"figures/{name}.svg").findall(".//{*}text")]


def renamed(comparison, names):
    runs = [comparison.runs[n % 3].with_changes(name=name) for n, name in enumerate(names)]
    pairs = [comparison.pairs[n % 3].with_changes(a=a, b=b) for n, (a, b) in enumerate(combinations(names, 2))]
    return comparison.with_changes(runs=runs, pairs=pairs)


def test_the_files_are_one_column_wide_with_text_as_text(compared):
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight"}):
        write_figures(renamed(compared, ["$a_b$ <i>", r"\x & 5%", "c"]), Path())
    assert {"$a_b$ <i> (no model)", "25.0% (1/4)", "100.0% (4/4)"} <= set(texts_in("rates"))
    assert {"3 of 4 lost", "Spatial reasoning", "No usable plan"} <= set(texts_in("causes"))
    assert {"\\x & 5% \N{MINUS SIGN} $a_b$ <i>", "+75.0, p = 0.500"} <= set(texts_in("pairs"))
    for name in "rates", "causes", "pairs":
        pdf = Path(f"figures/{name}.pdf").read_bytes()
        assert re.search(rb"/MediaBox \[ 0 0 237.6 ", pdf) and b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_the_marks_stand_at_the_comparisons_numbers(compared, drawn):
    write_figures(compared, Path())
    for name, rows, key in ("rates", compared.runs, "success_rate"), ("pairs", compared.pairs, "difference"):
        lines = drawn[name][0].axes[0].lines
        marks = [x for line in lines if line.get_marker() in ("o", "|") for x in line.get_xdata()]
        assert marks == pytest.approx([100 * x for row in rows for x in (*row.ci95, getattr(row, key))])
    figure = drawn["causes"][0]
    assert [(bar.get_x(), bar.get_width()) for bar in figure.axes[0].patches] == [(0, 75), (0, 100)]
    fills = [to_rgb(each.get_facecolor()) for each in figure.legends[0].legend_handles]
    greys = [0.299 * red + 0.587 * green + 0.114 * blue for red, green, blue in fills]
    assert len(greys) == 4 and all(abs(a - b) > 0.12 for a, b in combinations(greys, 2))


@pytest.mark.slow
def test_a_dozen_long_names_neither_overlap_nor_lose_their_ends(compared, drawn):
    names = [HOSTILE, *(f"model.name=org/{'W' * 12 * n},seed={n}" for n in range(11))]
    write_figures(renamed(compared, names), Path())
    for figure, texts in drawn.values():
        assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in texts.values())
        assert not any(a.overlaps(b) for a, b in combinations([box.padded(-0.5) for box in texts.values()], 2))
        assert min(each.get_size() for each in texts) >= 7 and figure.get_figheight() <= 9
        assert any("seed=10" in each.get_text() for each in texts)


def test_one_run_has_no_pairs_and_leaves_none_of_an_earlier_comparison(compared, drawn):
    write_figures(compared, Path())
    Path("figures/mine.svg").touch()
    assert write_figures(renamed(compared, ["a"]), Path()) == ["rates", "causes"]
    assert {path.stem for path in Path("figures").glob("[!.]*")} == {"rates", "causes", "mine"}
