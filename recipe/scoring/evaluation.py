"""Evaluating a model on a file of questions, and the folder that holds its answers and scores."""

import json
import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from typing import Protocol

from PIL import Image

from tablehand.agent.models.interface import Parts
from tablehand.agent.models.training_record import RECORD_FILE, ModelInfo, folder_of, training_record
from tablehand.code_fingerprint import source_fingerprint
from tablehand.errors import InputError
from tablehand.files import as_json, file_fingerprint, fingerprint, replacing, write_text
from tablehand.folders import FREE_MODEL_SETTINGS, OutputFolder
from tablehand.json_lines import as_line
from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.images import load_image
from tablehand.recipe.reply_cache import REPLIES_FILE, ReplyCache
from tablehand.recipe.samples import ACTION, CAPABILITIES, IMAGE, DataSet, Sample, interleave
from tablehand.recipe.scoring.config import QaConfig
from tablehand.recipe.scoring.metrics import Answer, Measures, measures, measures_by
from tablehand.recipe.scoring.questions import Question, as_question
from tablehand.records import Record

FORMAT_VERSION = 1
ANSWERS_FILE, SCORES_FILE = "answers.jsonl", "scores.json"


class ScoredData(Record):
    path: str
    fingerprint: str
    not_asked: dict[str, int]


class Scores(Record):
    """The form of `scores.json`."""

    format_version: int = FORMAT_VERSION
    model: ModelInfo
    data: ScoredData
    images: bool
    without_scene: int | None
    cut_off: int
    stopped_by: dict[str, int]
    scenes: int
    all: Measures
    by_capability: dict[str, Measures]
    by_kind: dict[str, Measures]
    versions: dict[str, str]


def read_scores(folder: Path) -> Scores:
    return Scores.model_validate(json.loads((folder / SCORES_FILE).read_bytes()))


class QaFolder(OutputFolder):
    format_version = FORMAT_VERSION
    free_settings = FREE_MODEL_SETTINGS | {"out", "data", "samples", "circular"}
    work = (REPLIES_FILE,)


class Grounding(Protocol):
    """Turns a question's images into a text and marked pictures. If it `describes`, a model's account replaces them."""

    describes: bool

    def check(self, images: Sequence[Path]) -> None: ...

    def description_request(self, images: Sequence[Path]) -> Parts: ...

    def reference(self, images: Sequence[Path], description: str | None) -> str | None:
        """The text that goes before the question. None if the images give none."""

    def pictures(self, images: Sequence[Path]) -> Sequence[Image.Image]: ...


class QaEvaluation:
    """One model's evaluation on one file. Making it reads and checks every question, and loads no model."""

    def __init__(self, config: QaConfig, grounding: Grounding | None = None) -> None:
        self._config, self._grounding, self._data = config, grounding, DataSet(Path(config.data).expanduser())
        self._cache, self._not_asked = ReplyCache(config.model, config.seed, config.path), Counter[str]()
        self.total = sum(1 for _ in self.questions())
        if not self.total:
            raise InputError(f"{self._data.path} has no questions.")
        # Replies that are all in need no model, so a folder that was trained anew would otherwise go unnoticed.
        name = config.model.label
        training = file_fingerprint(folder_of(name) / RECORD_FILE) if training_record(name) else None
        fingerprints = {"data": self._data.fingerprint, "training": training, **source_fingerprint(config.model.target)}
        self.folder = QaFolder(config, fingerprints)

    def questions(self) -> Iterator[tuple[int, Question]]:
        """The questions to ask, each with the number of its line, or of its entry in an array."""
        self._not_asked.clear()
        problems = self._data.problems()
        read = ((place.number, question) for place, question in self._data.read(self._question, problems) if question)
        yield from islice(read, self._config.samples)
        problems.raise_if_any()

    def run(self, advance: Callable[[], None] = lambda: None) -> Scores:
        """Write the answers and scores into `folder`, which must have been entered."""
        self.folder.write_config()
        with self.folder.writing():
            answers = []
            with replacing(self.folder.path / ANSWERS_FILE) as path, path.open("w", encoding="utf-8") as file:
                for answer in self._answers():
                    file.write(as_line(answer))
                    # The texts of a large file would fill the memory.
                    answers.append(answer.but(prompt="", reply="", rotated_replies=None))
                    advance()
            write_text(self.folder.path / SCORES_FILE, as_json(scores := self._scores(answers)))
        return scores

    def _question(self, sample: Sample) -> Question | None:
        if sample.capability == ACTION:
            self._not_asked["action demonstrations"] += 1
            return None
        if later := sum(turn.role == "assistant" for turn in sample.turns) - 1:
            self._not_asked["later turns of conversations"] += later
        question = as_question(sample, self._config.images)
        if self._grounding:
            self._grounding.check(question.sample.images)
        return question

    def _answers(self) -> Iterator[Answer]:
        if self._grounding and self._grounding.describes:
            # All at once, so that they come in batches.
            every = dict(self._keyed(question) for _, question in self.questions() if question.sample.images)
            deque(self._cache.replies(every.items(), self._grounding.description_request), maxlen=0)
        asked = (
            (f"{line}/{by}", (line, question.rotated(by)))
            for line, question in self.questions()
            for by in range(len(question.options) if self._config.circular and question.options else 1)
        )
        replies = self._cache.replies(asked, lambda item: self._parts(item[1]))
        for line, group in groupby(replies, lambda pair: pair[0][0]):
            (question, reply), *rotations = ((question, reply) for (_, question), reply in group)
            sample, prompt, (read, score) = question.sample, self._prompt(question), question.grade(reply)
            yield Answer(
                line=line,
                id=sample.id,
                capability=sample.capability,
                kind=sample.kind,
                # Without a name, questions on the same first image count as one scene.
                scene=sample.scene or (str(sample.images[0]) if sample.images else f"line {line}"),
                prompt=prompt,
                form=question.form,
                options=question.options,
                answer=LETTERS[int(question.truth)] if question.options else question.truth,
                reply=reply.text,
                cut_off=reply.cut_off,
                stopped_by=reply.stopped_by,
                read=read,
                score=score,
                has_scene=prompt != question.prompt if self._grounding else None,
                rotated_replies=[each.text for _, each in rotations] or None,
                circular=min(score, *(rotated.grade(each)[1] for rotated, each in rotations)) if rotations else None,
            )

    def _scores(self, answers: Sequence[Answer]) -> Scores:
        model, data = self._cache.info, self._data
        assert model, "There is a question, so the model has been asked."
        order = {name: n for n, name in enumerate(CAPABILITIES | {each.capability: "" for each in answers})}
        return Scores(
            model=model if model.is_model else model.but(label=f"scripted {model.label.rpartition('.')[2]} (no model)"),
            data=ScoredData(path=str(data.path), fingerprint=data.fingerprint, not_asked=self._not_asked),
            images=self._config.images,
            without_scene=sum(not each.has_scene for each in answers) if self._grounding else None,
            cut_off=sum(each.cut_off for each in answers),
            stopped_by=Counter(each.stopped_by for each in answers if each.stopped_by),
            scenes=len({each.scene for each in answers}),
            all=measures(answers),
            by_capability=measures_by("capability", sorted(answers, key=lambda each: order[each.capability])),
            by_kind=measures_by("kind", sorted(answers, key=lambda each: (order[each.capability], each.kind))),
            versions={"tablehand": version("tablehand")},
        )

    def _prompt(self, question: Question) -> str:
        """A question's text as it reaches the model, with any description of the scene."""
        if not (self._grounding and question.sample.images):
            return question.prompt
        description = None
        if self._grounding.describes:
            ((_, reply),) = self._cache.replies([self._keyed(question)], self._grounding.description_request)
            description = reply.text.replace(IMAGE, "")
        if (reference := self._grounding.reference(question.sample.images, description)) is None:
            return question.prompt
        shown, _, rest = question.prompt.rpartition(IMAGE)
        before = f"{shown}{IMAGE}\n" if description is None else shown.replace(IMAGE, "").lstrip()
        return f"{before}{reference}\n\n{rest.lstrip()}"

    def _parts(self, question: Question) -> Parts:
        paths = question.sample.images
        images = self._grounding.pictures(paths) if self._grounding else map(load_image, paths)
        return interleave(self._prompt(question), iter(images))

    def _keyed(self, question: Question) -> tuple[str, Sequence[Path]]:
        """The question's images, under the cache's key for their description."""
        names = [os.path.relpath(path, self._data.path.parent) for path in question.sample.images]
        return f"description/{fingerprint(names)}", question.sample.images
