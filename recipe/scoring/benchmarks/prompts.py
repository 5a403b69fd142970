"""A benchmark's row as a question, in that benchmark's form of prompt."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from tablehand.errors import InputError, unknown
from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.samples import IMAGE, Sample
from tablehand.recipe.scoring.benchmarks.catalog import NUMBER_CLOSING, VSI_NUMBERS, Benchmark, Form
from tablehand.recipe.scoring.benchmarks.cells import (
    answer_in,
    first_given,
    has_restored_option,
    options_in,
    right_option,
)
from tablehand.recipe.scoring.benchmarks.rows import Entry
from tablehand.recipe.scoring.options import Listing, found_options
from tablehand.recipe.scoring.questions import Picture, Question
from tablehand.text.escaping import one_line


def as_question(entry: Entry, benchmark: Benchmark, scene: str, pictures: Sequence[Picture]) -> Question:
    cells, form, category = entry.cells, benchmark.form, benchmark.category(entry.cells)
    sample = Sample(one_line(entry.index, 200), (), (), kind=category, scene=scene)
    text, hint, answer = cells["question"], first_given(cells, "hint"), answer_in(cells)
    opening = benchmark.video_opening * bool(entry.video) + f"Hint: {hint}\n" * bool(hint) + form.opening
    if benchmark.measure == "mean_over_types":
        if category not in benchmark.categories:
            raise unknown("question_type", category, benchmark.categories)
        if category in VSI_NUMBERS:
            return _with_pictures(Question(sample, (opening + text + NUMBER_CLOSING,), (), _number(answer)), pictures)
    if not (options := options_in(cells)):
        raise InputError(
            "it has no options: neither the columns A, B and so on, nor a list under candidates or options."
        )
    # MindCube's files bring their whole prompt.
    if given := first_given(cells, "input_prompt"):
        listing = found_options(given, options) or Listing((given,), options)
    else:
        listing = _in_form(text, options, form._replace(opening=opening))
    revision = "/all options" if has_restored_option(cells) else ""
    question = Question(sample, listing.frame, listing.options, right_option(answer, options), revision=revision)
    return _with_pictures(question, pictures)


def _in_form(text: str, options: tuple[str, ...], form: Form) -> Listing:
    if found := found_options(text, options):
        first, *between, last = found.frame
        return Listing((form.opening + first, *between, last + form.closing), found.options)
    first, *rest = map(form.label.format, LETTERS[: len(options)])
    frame = form.opening + text + form.heading + first, *(form.between + label for label in rest), form.closing
    return Listing(frame, options)


def _number(answer: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(answer)):
            return number
    raise InputError(f"its answer must be a number with a decimal point, as in 2.5, and not {one_line(answer, 40)}.")


def _with_pictures(question: Question, pictures: Sequence[Picture]) -> Question:
    """The question with one <image> for each picture. Those that the text gives no place come first."""
    unplaced = len(pictures) - question.prompt.count(IMAGE)
    if unplaced >= 0:
        first, *rest = question.frame
        return replace(question, frame=(IMAGE * unplaced + first, *rest), pictures=tuple(pictures))
    if pictures:
        raise InputError(f"its text has {question.prompt.count(IMAGE)} of {IMAGE}, but it has {len(pictures)} images.")
    frame, options = (tuple(text.replace(IMAGE, "") for text in texts) for texts in (question.frame, question.options))
    return replace(question, frame=(frame[0].lstrip(), *frame[1:]), options=options)
