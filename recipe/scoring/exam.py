"""Putting a file of questions to a model, and the folder that holds its answers and scores."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from typing import Any, Protocol

from PIL import Image

from tablehand.errors import InputError, check_range
from tablehand.files import as_json, fingerprint, replacing, write_text
from tablehand.folders import FREE_MODEL_SETTINGS, OutputFolder
from tablehand.json_lines import as_line
from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.asking import JOURNAL, Asker, Interview, Parts
from tablehand.recipe.samples import ACTION, CAPABILITIES, IMAGE, DataSet, Sample, interleave
from tablehand.recipe.scoring.metrics import summarize
from tablehand.recipe.scoring.questions import Question, as_question

FORMAT_VERSION = 1
ANSWERS_FILE, SCORES_FILE = "answers.jsonl", "scores.json"
_MEASURED = (
    *("capability", "kind", "scene", "form", "options", "read", "score", "circular"),
    *("cut_off", "stopped_by", "has_scene"),
)


class ExamFolder(OutputFolder):
    format_version = FORMAT_VERSION
    free_settings = FREE_MODEL_SETTINGS | {"out", "data", "samples", "circular"}
    work = (JOURNAL,)


class Grounding(Protocol):
    """What a question's images are turned into. If it `describes`, the model's own account of them replaces them."""

    describes: bool

    def check(self, images: Sequence[Path]) -> None: ...

    def asking_for_description(self, images: Sequence[Path]) -> Parts: ...

    def reference(self, images: Sequence[Path], description: str | None) -> str | None:
        """The text that goes before the question. None if the images give none."""

    def pictures(self, images: Sequence[Path]) -> Sequence[Image.Image]: ...


@dataclass(frozen=True)
class Exam:
    """The first `samples` questions of `data`. With `circular`, a choice is asked again with its options rotated."""

    data: DataSet
    samples: int | None = None
    images: bool = True
    circular: bool = False
    grounding: Grounding | None = None

    def __post_init__(self) -> None:
        check_range("samples", 1 if self.samples is None else self.samples, 1, 10**8)

    def check(self) -> Counter[str]:
        """Read every question. Counts them, and what the file holds that is not asked."""
        counts = Counter[str]()
        counts["questions"] = sum(1 for _ in self.questions(counts))
        if not counts["questions"]:
            raise InputError(f"{self.data.path} has no questions.")
        return counts

    def questions(self, unasked: Counter[str]) -> Iterator[tuple[int, Question]]:
        """Each with the number of its line, or of its entry in an array."""

        def convert(sample: Sample) -> Question | None:
            if sample.capability == ACTION:
                unasked["action demonstrations"] += 1
                return None
            if later := sum(turn.role == "assistant" for turn in sample.turns) - 1:
                unasked["later turns of conversations"] += later
            question = as_question(sample, self.images)
            if self.grounding:
                self.grounding.check(question.sample.images)
            return question

        problems = self.data.problems()
        read = ((place.number, question) for place, question in self.data.read(convert, problems) if question)
        yield from islice(read, self.samples)
        problems.raise_if_any()


def sit(exam: Exam, asker: Asker, folder: ExamFolder, advance: Callable[[], None] = lambda: None) -> dict[str, Any]:
    """Returns the scores. `folder` must have been entered."""
    folder.write_config()
    interview, unasked, answers = Interview(asker, folder.path), Counter[str](), []
    with folder.writing(), replacing(folder.path / ANSWERS_FILE) as path, path.open("w", encoding="utf-8") as file:
        for answer in _answers(exam, interview, unasked):
            file.write(as_line(answer))
            answers.append({key: answer[key] for key in _MEASURED if key in answer})
            advance()
    info = interview.info
    label = asker.label if info["is_model"] else f"scripted {asker.label.rpartition('.')[2]} (no model)"
    scores = {
        "format_version": FORMAT_VERSION,
        "model": {"label": label, **info},
        "data": {"path": str(exam.data.path), "fingerprint": exam.data.fingerprint, "not_asked": dict(unasked)},
        "images": exam.images,
        "without_scene": sum(not answer["has_scene"] for answer in answers) if exam.grounding else None,
        "cut_off": sum(answer["cut_off"] for answer in answers),
        "stopped_by": dict(Counter(answer["stopped_by"] for answer in answers if answer["stopped_by"])),
        **summarize(answers, list(CAPABILITIES)),
        "versions": {"tablehand": version("tablehand")},
    }
    with folder.writing():
        write_text(folder.path / SCORES_FILE, as_json(scores))
    return scores


def _answers(exam: Exam, interview: Interview, unasked: Counter[str]) -> Iterator[dict[str, Any]]:
    grounded = _Grounded(exam, interview)
    asked = (
        (f"{line}/{by}", (line, question.rotated(by)))
        for line, question in exam.questions(unasked)
        for by in range(len(question.options) if exam.circular and question.options else 1)
    )
    for line, group in groupby(interview.replies(asked, lambda item: grounded.parts(item[1])), lambda pair: pair[0][0]):
        (question, reply), *rotations = ((question, reply) for (_, question), reply in group)
        sample, (read, score) = question.sample, question.mark(reply)
        answer = {
            "line": line,
            "id": sample.id,
            "capability": sample.capability,
            "kind": sample.kind,
            "scene": sample.scene or _scene_of(line, sample),
            "prompt": grounded.prompt(question),
            "form": question.form,
            "options": question.options,
            "answer": LETTERS[int(question.truth)] if question.options else question.truth,
            "reply": reply.text,
            "cut_off": reply.cut_off,
            "stopped_by": reply.stopped_by,
            "read": read,
            "score": score,
        }
        if exam.grounding:
            answer["has_scene"] = answer["prompt"] != question.prompt
        if rotations:
            answer["rotated_replies"] = [reply.text for _, reply in rotations]
            answer["circular"] = min(score, *(question.mark(reply)[1] for question, reply in rotations))
        yield answer


class _Grounded:
    """Questions as they reach the model."""

    def __init__(self, exam: Exam, interview: Interview) -> None:
        self._grounding, self._interview = exam.grounding, interview
        self._root = exam.data.path.parent
        if self._grounding and self._grounding.describes:
            # All at once, so that they come in batches.
            every = (self._keyed(question) for _, question in exam.questions(Counter()) if question.sample.images)
            deque(interview.replies(dict(every).items(), self._grounding.asking_for_description), maxlen=0)

    def prompt(self, question: Question) -> str:
        if not (self._grounding and question.sample.images):
            return question.prompt
        description = None
        if self._grounding.describes:
            ((_, reply),) = self._interview.replies([self._keyed(question)], self._grounding.asking_for_description)
            description = reply.text.replace(IMAGE, "")
        if (reference := self._grounding.reference(question.sample.images, description)) is None:
            return question.prompt
        shown, _, rest = question.prompt.rpartition(IMAGE)
        before = f"{shown}{IMAGE}\n" if description is None else shown.replace(IMAGE, "").lstrip()
        return f"{before}{reference}\n\n{rest.lstrip()}"

    def parts(self, question: Question) -> Parts:
        if not self._grounding:
            return question.parts()
        return interleave(self.prompt(question), iter(self._grounding.pictures(question.sample.images)))

    def _keyed(self, question: Question) -> tuple[str, Sequence[Path]]:
        names = [os.path.relpath(path, self._root) for path in question.sample.images]
        return f"description/{fingerprint(names)}", question.sample.images


def _scene_of(line: int, sample: Sample) -> str:
    """Without a name, questions on the same first image count as one scene."""
    return str(sample.images[0]) if sample.images else f"line {line}"
