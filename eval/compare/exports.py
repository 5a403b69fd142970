"""A comparison's files for papers and spreadsheets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tablehand.eval.compare.causes import GROUP_OF
from tablehand.eval.compare.scored_run import Played, ScoredRun
from tablehand.eval.compare.tables import tables
from tablehand.eval.record import Record
from tablehand.files import as_json, write_text
from tablehand.tables import as_csv, as_latex, as_markdown, latex_text, markdown_text

_PAIR_COUNTS = ("a", "b", "episodes", "unpaired_a", "unpaired_b", "both", "only_a", "only_b", "neither", "difference")
_PAIR_TESTS = ("p_value", "p_holm", "episodes_needed")

# Shrinks a table that is too wide, if the document has loaded graphicx.
_FITTED = r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"


def write_exports(comparison: Record, runs: Sequence[ScoredRun], out: Path) -> None:
    files = {
        "comparison.json": as_json(comparison),
        "comparison.md": "\n".join(_markdown(comparison)),
        "comparison.tex": "\n".join(_latex(comparison)),
        "rates.csv": _rates(comparison["runs"]),
        "pairs.csv": _pairs(comparison["pairs"]),
        "episodes.csv": _episodes(runs),
    }
    for name, text in files.items():
        write_text(out / name, text)


def _markdown(comparison: Record) -> Iterator[str]:
    yield from (f"Note: {markdown_text(note)}\n" for note in comparison["notes"])
    for table in tables(comparison).values():
        yield f"## {table.title}\n\n{as_markdown(table.headings, table.rows)}"
        yield from [f"{table.legend}\n"] if table.legend else []


def _latex(comparison: Record) -> Iterator[str]:
    yield from (f"Note: {latex_text(note)}\n" for note in comparison["notes"])
    for table in tables(comparison).values():
        caption = latex_text(f"{table.title}. {table.legend}")
        body = f"\\sbox0{{%\n{as_latex(table.headings, table.rows).rstrip()}}}\n{_FITTED}\n"
        yield f"\\begin{{table}}\n\\centering\\small\n\\caption{{{caption}}}\n{body}\\end{{table}}\n"


def _rates(runs: Sequence[Record]) -> str:
    rows = [
        [
            run["name"],
            str(run["policy"]["label"]),
            group,
            rate["total_num_tasks"],
            rate["num_success"],
            rate["success_rate"],
            *rate["ci95"],
            *(rate.get("possible_range") or [None] * 2),
        ]
        for run in runs
        for group, rate in _groups(run).items()
    ]
    figures = ["episodes", "won", "rate", "ci95_low", "ci95_high", "possible_low", "possible_high"]
    return as_csv(["run", "played_by", "group", *figures], rows)


def _groups(run: Record) -> dict[str, Record]:
    strict = {"strict": run["strict"]} if run["strict"] else {}
    return {"all": run, "first_plan": run["first_plan"], **strict, **run["by_task"], **run["by_relation"]}


def _pairs(pairs: Sequence[Record]) -> str:
    rows = [
        [*map(each.get, _PAIR_COUNTS), *(each["ci95"] or [None] * 2), *map(each.get, _PAIR_TESTS)] for each in pairs
    ]
    return as_csv([*_PAIR_COUNTS, "ci95_low", "ci95_high", *_PAIR_TESTS], rows)


def _episodes(runs: Sequence[ScoredRun]) -> str:
    headings = ["run", "episode", "task", "instruction", "task_success", "outcome", "cause", "cause_group"]
    rows = [[run.run.name, *_episode_row(each)] for run in runs for each in run.played.values()]
    return as_csv([*headings, "actions", "replies", "seconds"], rows)


def _episode_row(played: Played) -> list[object]:
    standing = played.success, played.outcome, played.cause, GROUP_OF.get(played.cause or "")
    cost = played.actions, len(played.seconds), round(sum(played.seconds), 3)
    return [played.id, played.task, played.instruction, *standing, *cost]
