"""`tablehand compare`: statistics, causes and the report, for one run or several."""

from collections.abc import Callable

from tablehand.eval.report.job import CompareConfig, write_comparison
from tablehand.eval.report.report import REPORT
from tablehand.eval.report.tables import tables
from tablehand.text.terminal import say, say_table


def prepare(config: CompareConfig) -> Callable[[], None]:
    def execute() -> None:
        comparison = write_comparison(config)
        for table in tables(comparison).values():
            say(f"{table.title}. {table.legend}".rstrip())
            say_table(table.headings, table.rows)
        for note in comparison.notes:
            say(f"Note: {note}")
        say(f"Saved in {config.path}. Open {config.path / REPORT}")

    return execute
