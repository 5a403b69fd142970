"""Evaluating a model on a file of questions, and the folder that holds its answers and scores."""

import json
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from itertools import groupby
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
from tablehand.recipe.samples import CAPABILITIES, IMAGE, interleave
from tablehand.recipe.scoring.benchmarks.files import BenchmarkFiles, is_benchmark
from tablehand.recipe.scoring.benchmarks.headline import BenchmarkScores
from tablehand.recipe.scoring.config import QaConfig
from tablehand.recipe.scoring.metrics import Answer, Measures, measures, measures_by
from tablehand.recipe.scoring.questions import Question
from tablehand.recipe.scoring.sample_file import SampleFile
from tablehand.records import Record, omitted_if_none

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
    benchmark: BenchmarkScores | None = omitted_if_none()
    all: Measures
    by_capability: dict[str, Measures]
    by_kind: dict[str, Measures]
    versions: dict[str, str]


def read_scores(folder: Path) -> Scores:
    return Scores.model_validate(json.loads((folder / SCORES_FILE).read_bytes()))


class QaFolder(OutputFolder):
    format_version = FORMAT_VERSION
    free_settings = FREE_MODEL_SETTINGS | {"out", "data", "samples", "circular", "benchmark", "media"}
    work = (REPLIES_FILE,)


class Grounding(Protocol):
    """Describes the scene in a question's images. With a `request`, a model's reply to that replaces the images."""

    request: str | None

    def check(self, images: Sequence[Path]) -> None: ...

    def ground(self, images: Sequence[Path], description: str | None = None) -> tuple[list[Image.Image], str | None]:
        """The marked pictures, and the text that goes before the question, which is None if the images give none."""


class QaEvaluation:
    """One model's evaluation on one file. Making it reads and checks every question, and loads no model."""

    def __init__(
        self, config: QaConfig, grounding: Grounding | None = None, on_row: Callable[[], None] = lambda: None
    ) -> None:
        self._config, self._grounding = config, grounding
        self._cache = ReplyCache(config.model, config.seed, config.path)
        check = grounding.check if grounding else None
        self._data = BenchmarkFiles(config, on_row) if is_benchmark(config) else SampleFile(config, check)
        self.total = sum(1 for _ in self.questions())
        if not self.total:
            raise InputError(f"{self._data.path} has no questions.")
        # Replies that are all in need no model, so a folder that was trained anew would otherwise go unnoticed.
        name = config.model.label
        training = file_fingerprint(folder_of(name) / RECORD_FILE) if training_record(name) else None
        fingerprints = {"data": self._data.fingerprint, "training": training, **source_fingerprint(config.model.target)}
        self.folder = QaFolder(config, fingerprints)

    def questions(self) -> Iterator[tuple[int, Question]]:
        """The questions to ask, each with the number of its line, its entry in an array or its row."""
        return self._data.questions()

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
            if isinstance(self._data, BenchmarkFiles):
                self._data.write_predictions(self.folder.path / ANSWERS_FILE)
            write_text(self.folder.path / SCORES_FILE, as_json(scores := self._scores(answers)))
        return scores

    def _answers(self) -> Iterator[Answer]:
        # All at once, so that they come in batches.
        deque(self._descriptions(question.sample.images for _, question in self.questions()), maxlen=0)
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
            data=ScoredData(path=str(data.path), fingerprint=data.fingerprint, not_asked=data.not_asked),
            images=self._config.images,
            without_scene=sum(not each.has_scene for each in answers) if self._grounding else None,
            cut_off=sum(each.cut_off for each in answers),
            stopped_by=Counter(each.stopped_by for each in answers if each.stopped_by),
            scenes=len({each.scene for each in answers}),
            benchmark=data.scores(answers) if isinstance(data, BenchmarkFiles) else None,
            all=measures(answers),
            by_capability=measures_by("capability", sorted(answers, key=lambda each: order[each.capability])),
            by_kind=measures_by("kind", sorted(answers, key=lambda each: (order[each.capability], each.kind))),
            versions={"tablehand": version("tablehand")},
        )

    def _prompt(self, question: Question) -> str:
        """A question's text as it reaches the model, with any description of the scene."""
        if not (self._grounding and question.sample.images):
            return question.prompt
        description = next(self._descriptions([question.sample.images]), None)
        if (reference := self._grounding.ground(question.sample.images, description)[1]) is None:
            return question.prompt
        shown, _, rest = question.prompt.rpartition(IMAGE)
        before = f"{shown}{IMAGE}\n" if description is None else shown.replace(IMAGE, "").lstrip()
        return f"{before}{reference}\n\n{rest.lstrip()}"

    def _parts(self, question: Question) -> Parts:
        if question.pictures:
            return interleave(question.prompt, (load() for load in question.pictures))
        paths = question.sample.images
        images = self._grounding.ground(paths)[0] if self._grounding and paths else map(load_image, paths)
        return interleave(self._prompt(question), iter(images))

    def _descriptions(self, image_sets: Iterable[Sequence[Path]]) -> Iterator[str]:
        """What the model says of each distinct set of images. Nothing, unless the grounding asks for that."""
        if (grounding := self._grounding) and (request := grounding.request):
            relative = partial(os.path.relpath, start=self._data.path.parent)
            keyed = {f"description/{fingerprint(list(map(relative, each)))}": each for each in image_sets if each}
            for _, reply in self._cache.replies(keyed.items(), lambda paths: (*grounding.ground(paths)[0], request)):
                yield reply.text.replace(IMAGE, "")
