"""A file of samples as the questions of `qa`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from tablehand.errors import InputError
from tablehand.recipe.samples import ACTION, DataSet, Sample
from tablehand.recipe.scoring.config import QaConfig
from tablehand.recipe.scoring.questions import Question, as_question


class SampleFile:
    """The questions of a JSON Lines file, read anew each time. `check` may refuse a question's images."""

    def __init__(self, config: QaConfig, check: Callable[[Sequence[Path]], None] | None) -> None:
        self._config, self._check, self._data = config, check, DataSet(Path(config.data).expanduser())
        if given := [key for key in ("media", "frames", "frame_size") if key in config.model_dump()]:
            raise InputError(f"{given[0]} is for a benchmark's .tsv file, and {self._data.path} is none. Leave it out.")
        self.path, self.fingerprint, self.not_asked = self._data.path, self._data.fingerprint, Counter[str]()

    def questions(self) -> Iterator[tuple[int, Question]]:
        self.not_asked.clear()
        problems = self._data.problems()
        read = ((place.number, question) for place, question in self._data.read(self._question, problems) if question)
        yield from islice(read, self._config.samples)
        problems.raise_if_any()

    def _question(self, sample: Sample) -> Question | None:
        if sample.capability == ACTION:
            self.not_asked["action demonstrations"] += 1
            return None
        if later := sum(turn.role == "assistant" for turn in sample.turns) - 1:
            self.not_asked["later turns of conversations"] += later
        question = as_question(sample, self._config.images)
        if self._check:
            self._check(question.sample.images)
        return question
