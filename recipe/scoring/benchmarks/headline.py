"""Each benchmark's own measure, as EASI reports it and the SenseNova-SI paper prints it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tablehand.recipe.scoring.benchmarks.catalog import VSI_DIRECTIONS, Benchmark
from tablehand.recipe.scoring.benchmarks.cells import first_given
from tablehand.recipe.scoring.benchmarks.rows import Entry
from tablehand.recipe.scoring.metrics import Answer, Estimate, estimate, measures
from tablehand.storage.records import Record

MEASURES = {
    "accuracy": "Accuracy",
    "mean_over_types": "Mean over types",
    "chance_adjusted": "Chance-adjusted",
    "circular": "Circular",
    "flip": "Flip",
    "flip_circular": "Flip and circular",
}
_QID = re.compile(r"(.*?)(-flip)?(?:-(\d))?", re.DOTALL)
_ROTATION_STEP = 10**6


class BenchmarkScores(Record):
    """A benchmark's part of `scores.json`. `headline` is the one of `measures` that it is known by.

    `notes` say why that figure cannot stand beside a published one.
    """

    name: str
    title: str
    measure: str
    headline: Estimate
    measures: dict[str, Estimate]
    by_category: dict[str, Estimate]
    notes: list[str]

    @property
    def label(self) -> str:
        return self.title + " (in part)" * bool(self.notes)


class Variant(NamedTuple):
    """Which question a row asks, whether on the mirrored image, and under which rotation of the options."""

    question: str
    is_flipped: bool = False
    rotation: str = ""


Scored = Sequence[tuple[Variant, Answer]]


def variant_of(entry: Entry, benchmark: Benchmark) -> Variant:
    if benchmark.measure == "circular":
        found = _QID.fullmatch(first_given(entry.cells, "qid") or entry.index)
        assert found, "The pattern matches any text."
        return Variant(found[1], bool(found[2]), found[3] or "")
    # VLMEvalKit's circular files name the first row in g_index, or add a million to the index for each rotation.
    first = first_given(entry.cells, "g_index").removesuffix(".0")
    if not first and re.search(r"(?<!wo_)circular", entry.path.stem.lower()) and re.fullmatch(r"\d{1,18}", entry.index):
        first = str(int(entry.index) % _ROTATION_STEP)
    first = first or entry.index
    return Variant(f"{entry.path.name}/{first}", rotation="" if first == entry.index else entry.index)


def benchmark_scores(name: str, benchmark: Benchmark, scored: Scored, notes: Sequence[str]) -> BenchmarkScores:
    measure: str = benchmark.measure
    has_rotations = any(variant.rotation for variant, _ in scored)
    if measure == "circular" and not has_rotations and all(answer.circular is None for _, answer in scored):
        measure = "accuracy"
        notes = [*notes, "The file lists no rotations of the options. For the circular figure, add circular=true."]
    elif measure == "accuracy" and has_rotations:
        measure = "circular"
    if measure == "mean_over_types" and set(benchmark.categories) - {answer.kind for _, answer in scored}:
        notes = [*notes, "Not every type of question was asked. The mean is over those that were."]
    keys = [measure, *["accuracy"] * (measure != "mean_over_types")]
    if benchmark.measure == "circular" and any(variant.is_flipped for variant, _ in scored):
        keys += ["flip", *["flip_circular"] * (measure == "circular")]
    groups = defaultdict(list)
    for (variant, answer), category in zip(scored, _categories(scored), strict=True):
        groups[category].append((variant, answer))
    order = {category: place for place, category in enumerate(benchmark.categories)}
    ordered = sorted(groups, key=lambda category: order.get(groups[category][0][1].kind, len(order)))
    overall = {key: _measured(key, scored) for key in keys}
    return BenchmarkScores(
        name=name,
        title=benchmark.title,
        measure=measure,
        headline=overall[measure],
        measures=overall,
        by_category={category: _measured(measure, groups[category]) for category in ordered},
        notes=list(notes),
    )


def _measured(measure: str, scored: Scored) -> Estimate:
    answers = [answer for _, answer in scored]
    plain = [(answer.scene, answer.score) for answer in answers]
    match measure:
        case "mean_over_types":
            found = estimate(plain, _type_weights(scored))
        case "chance_adjusted":
            found = measures(answers).chance_adjusted
        case "circular":
            found = _all_right(scored, lambda variant: (variant.question, variant.is_flipped), circular=True)
        case "flip":
            found = _all_right(scored, lambda variant: (variant.question, variant.rotation), circular=False)
        case "flip_circular":
            found = _all_right(scored, lambda variant: variant.question, circular=True)
        case _:
            found = estimate(plain)
    assert found, "No group is empty."
    return found


def _categories(scored: Scored) -> list[str]:
    """Each row's category. VSI-Bench's three levels of direction are one type, if all three were asked."""
    kinds = [answer.kind for _, answer in scored]
    merged = VSI_DIRECTIONS if set(VSI_DIRECTIONS) <= set(kinds) else ()
    return ["object_rel_direction" if kind in merged else kind for kind in kinds]


def _type_weights(scored: Scored) -> list[float]:
    """Weights under which each type counts alike, and each level within its type."""
    pairs = list(zip(_categories(scored), (answer.kind for _, answer in scored), strict=True))
    sizes = Counter(pairs)
    levels = Counter(category for category, _ in sizes)
    return [1 / (sizes[pair] * levels[pair[0]]) for pair in pairs]


def _all_right(scored: Scored, key: Callable[[Variant], object], circular: bool) -> Estimate | None:
    """The share of the groups of rows in which every one is right."""
    groups = defaultdict(list)
    for variant, answer in scored:
        score = answer.circular if circular and answer.circular is not None else answer.score
        groups[key(variant)].append((answer.scene, score))
    return estimate((group[0][0], min(score for _, score in group)) for group in groups.values())
