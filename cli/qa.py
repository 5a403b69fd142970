"""`tablehand qa`: a model's scores on a file of questions."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from tablehand.agent.models.budget import Cap, SharedCap, common_cap
from tablehand.agent.models.cache import REPLIES_FILE
from tablehand.cli.overrides import Variant
from tablehand.cli.served_text import say_cost, say_servers, say_total_cost
from tablehand.recipe.scoring.benchmarks import headline
from tablehand.recipe.scoring.config import QaConfig
from tablehand.recipe.scoring.evaluation import QaEvaluation, Scores, read_scores
from tablehand.recipe.scoring.study import MEASURES, STUDY_FILES, ScoredRun, Study, percent
from tablehand.text.escaping import one_line
from tablehand.text.terminal import Bar, say, say_table

SAVED = {REPLIES_FILE: "The replies so far are saved."}


def prepare(config: QaConfig) -> Callable[[], int]:
    return prepare_sweep([config])[0]


def prepare_sweep(configs: Sequence[QaConfig]) -> list[Callable[[], int]]:
    max_cost, evaluations = common_cap([config.max_cost for config in configs]), list(map(_checked, configs))
    spending = {evaluation.folder.path: evaluation.spent for evaluation in evaluations}
    cap = None if max_cost is None else SharedCap(Cap(max_cost), spending)
    return [partial(_execute, evaluation, cap) for evaluation in evaluations]


def _checked(config: QaConfig) -> QaEvaluation:
    grounding = None
    if config.perception == "rgbd":
        # Late, so that plain questions need none of perception's libraries.
        from tablehand.recipe.grounding import Gr3dGrounding

        grounding = Gr3dGrounding(config.marks or "ids", config.views)
    with Bar("Reading and checking rows", None) as reading:
        evaluation = QaEvaluation(config, grounding, reading.advance)
    evaluation.folder.check()
    return evaluation


def _execute(evaluation: QaEvaluation, cap: SharedCap | None) -> int:
    out = evaluation.folder.path
    with evaluation.folder, Bar("Questions", evaluation.total) as bar:
        scores = evaluation.run(bar.advance, cap.for_run(out) if cap else None)
        Study(runs=[ScoredRun(name=scores.model.label, scores=scores)]).write_radar(out)
    _say_scores(scores)
    say(f"Saved in {out}")
    return int(scores.first_refusal is not None)


def sweep_files(runs: Sequence[Variant[QaConfig]]) -> Sequence[str]:
    return STUDY_FILES if len(runs) > 1 else ()


def conclude_sweep(runs: Sequence[Variant[QaConfig]], root: Path) -> None:
    if sweep_files(runs):
        scored = [ScoredRun(name=run.name, scores=read_scores(run.config.path)) for run in runs]
        report(Study(varied=runs[0].varied, runs=scored), root)
        say_total_cost([(run.scores.cost, run.scores.uncounted_replies) for run in scored])


def report(study: Study, root: Path) -> None:
    headings, *rows = study.table()
    columns = ". By capability (questions): chance-adjusted accuracy" if study.capabilities else ""
    say(f"\n=== In percent, with 95% intervals{columns} ===")
    say_table(headings, rows)
    say(f"Saved {', '.join(path.name for path in study.write(root))} in {root}")


def _say_benchmark(scores: headline.BenchmarkScores) -> None:
    name = headline.MEASURES[scores.measure]
    sections = ({"all": scores.headline}, scores.by_category if len(scores.by_category) > 1 else {})
    rows = [[[key, str(measure.count), percent(measure)] for key, measure in section.items()] for section in sections]
    say_table([scores.label, "Questions", name], *filter(None, rows))
    others = (
        f" {headline.MEASURES[key]}: {percent(measure)}."
        for key, measure in scores.measures.items()
        if key != scores.measure
    )
    say("In percent, with 95% intervals." + "".join(others))
    for remark in scores.notes:
        say(remark)


def _say_measures(scores: Scores) -> None:
    measures = [key for key in MEASURES if getattr(scores.all, key)]
    sections = [
        [[name, str(row.questions), *(percent(getattr(row, key)) for key in measures)] for name, row in section.items()]
        for section in ({"all": scores.all}, scores.by_capability, scores.by_kind)
        if len(section) > 1 or "all" in section
    ]
    say_table(["", "Questions", *(MEASURES[key] for key in measures)], *sections)
    say("In percent, with 95% intervals. Adjusted is 0 at chance. MRA is mean relative accuracy, for numbers.")


def _say_scores(scores: Scores) -> None:
    say(f"\nAnswered by: {one_line(scores.model.label, 200)}" + ("" if scores.images else ", without images"))
    say_servers(scores.model)
    if scores.benchmark:
        _say_benchmark(scores.benchmark)
    else:
        _say_measures(scores)
    cut_off = f" {scores.cut_off} met model.max_tokens." if scores.cut_off else ""
    say(f"Replies with no clear answer, scored as wrong: {scores.all.unreadable}.{cut_off}")
    for limit, count in scores.stopped_by.items():
        say(f"Of these, stopped by the server's {limit.replace('_', ' ')}: {count}.")
    if refusal := one_line(scores.first_refusal or "", 400):
        say(f"Refused questions are in no score, and the same command asks them again. The first refusal: {refusal}")
    if scores.without_scene:
        say(f"Asked without a description, as no supporting plane was found: {scores.without_scene}.")
    for what, count in scores.data.not_asked.items():
        say(f"Not asked: {count:,} {what}.")
    say_cost(scores.cost, scores.uncounted_replies, scores.unanswered_cost)
