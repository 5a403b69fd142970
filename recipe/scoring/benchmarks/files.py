"""A benchmark's files as the questions of `qa`, and its replies in the form that VLMEvalKit scores."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tablehand.errors import InputError
from tablehand.recipe.scoring.benchmarks.catalog import BENCHMARKS, SUFFIXES, files_of, recognise, tables_in
from tablehand.recipe.scoring.benchmarks.headline import BenchmarkScores, Variant, benchmark_scores, variant_of
from tablehand.recipe.scoring.benchmarks.media import Media
from tablehand.recipe.scoring.benchmarks.prompts import as_question
from tablehand.recipe.scoring.benchmarks.rows import Entry, Inline, Rows
from tablehand.recipe.scoring.config import QaConfig
from tablehand.recipe.scoring.metrics import Answer
from tablehand.recipe.scoring.questions import Question
from tablehand.storage.files import file_fingerprint, fingerprint, replacing
from tablehand.storage.json_lines import Problems
from tablehand.text.escaping import one_line

_SCANNET_SCENE = re.compile(r"scene\d{4}(?=_\d\d)")
_FORMULA = tuple("=+-@")


class _Asked(NamedTuple):
    entry: Entry
    variant: Variant
    question: Question


def is_benchmark(config: QaConfig) -> bool:
    path = Path(config.data).expanduser()
    if config.benchmark or not path.is_dir():
        return bool(config.benchmark) or path.suffix.lower() in SUFFIXES
    return bool(tables_in(path)) and not any(file.suffix.lower() in (".jsonl", ".json") for file in path.iterdir())


class BenchmarkFiles:
    """The questions of one benchmark, by the numbers of their rows. Making it checks all that will be asked."""

    def __init__(self, config: QaConfig, advance: Callable[[], None]) -> None:
        if config.perception != "none":
            raise InputError("perception=rgbd needs depth, and a benchmark's file has none. Leave it out.")
        self._config, self.path = config, Path(config.data).expanduser()
        self._folder = Path(config.media).expanduser() if config.media else None
        if self._folder and not self._folder.is_dir():
            raise InputError(f"media must be a folder, and {self._folder} is none.")
        self._files = [Rows(path, advance) for path in files_of(self.path, config.benchmark)]
        if empty := [rows.path for rows in self._files if not rows.entries]:
            raise InputError(f"{empty[0]} has no questions.")
        self.name = config.benchmark or recognise(self._files[0])
        self._benchmark, self.not_asked, self._asked = BENCHMARKS[self.name], Counter[str](), dict[int, _Asked]()
        self._entries = [entry for rows in self._files for entry in rows.entries.values()]
        self._choose(advance)
        self.fingerprint = fingerprint([self.name, *(file_fingerprint(rows.path) for rows in self._files)])

    def questions(self) -> Iterator[tuple[int, Question]]:
        """Those on one video come together, so that it is decoded once and a model can keep its frames."""
        videos: dict[str, int] = {}
        places = {
            n: videos.setdefault(asked.entry.video, n) if asked.entry.video else n for n, asked in self._asked.items()
        }
        return ((number, self._asked[number].question) for number in sorted(places, key=places.__getitem__))

    def scores(self, answers: Sequence[Answer]) -> BenchmarkScores:
        notes, count = [], len(self._entries) - self.not_asked.total()
        # A question of which a row was refused has no circular score, so all its rows are left out.
        refused = self._asked.keys() - {answer.line for answer in answers}
        incomplete = {self._asked[line].variant.question for line in refused}
        answers = [answer for answer in answers if self._asked[answer.line].variant.question not in incomplete]
        if not answers:
            raise InputError(f"Each question of {self.path} has a row that was refused, so there is no score.")
        if len(answers) < count:
            notes.append(f"Only {len(answers):,} of the {count:,} rows were asked.")
        if self.name == "site" and len({bool(entry.video) for entry in self._entries}) == 1:
            notes.append("SITE's figure pools its images and its videos. Name the folder with both files.")
        scored = [(self._asked[answer.line].variant, answer) for answer in answers]
        return benchmark_scores(self.name, self._benchmark, scored, notes)

    def prediction_files(self, out: Path) -> list[Path]:
        return [out / f"predictions-{rows.path.stem}.tsv" for rows in self._files]

    def write_predictions(self, answers: Path) -> None:
        """Beside the answers, write each file's rows again, with the replies and without the inline images."""
        for rows, path in zip(self._files, self.prediction_files(answers.parent), strict=True):
            columns = dict.fromkeys(
                name for name in ("index", *rows.columns, "prediction") if name not in ("", "image")
            )
            with (
                replacing(path) as partial,
                partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
                answers.open("rb") as lines,
            ):
                writer = csv.DictWriter(file, columns, delimiter="\t")
                writer.writeheader()
                for answer in map(json.loads, lines):
                    if (entry := self._asked[answer["line"]].entry).path == rows.path:
                        # The space keeps a spreadsheet from running a reply, and scorers ignore it.
                        reply = " " * answer["reply"].lstrip().startswith(_FORMULA) + answer["reply"]
                        writer.writerow({**entry.cells, "index": entry.index, "prediction": reply})

    def _choose(self, advance: Callable[[], None]) -> None:
        variants = {}
        is_blind = not any(entry.images or entry.video for entry in self._entries)
        if is_blind and self._config.images:
            raise InputError(
                f"{self.path} has nothing under image, image_path or video. To ask it so, add images=false."
            )
        for number, entry in enumerate(self._entries, start=1):
            if entry.images or entry.video or is_blind:
                variants[number] = entry, variant_of(entry, self._benchmark)
            else:
                # As VLMEvalKit does.
                self.not_asked["rows without an image"] += 1
        # A question keeps all its rotations and its mirror image, without which it has no circular score.
        chosen = set(islice(dict.fromkeys(asked.question for _, asked in variants.values()), self._config.samples))
        scenes: dict[str, str] = {}
        for rows in self._files:
            problems, media = Problems(rows.path), self._media(rows)
            for number, (entry, variant) in variants.items():
                if entry.path == rows.path and variant.question in chosen:
                    try:
                        images = rows.images_of(entry)
                        scene = scenes.setdefault(variant.question, self._scene(entry, images))
                        self._asked[number] = _Asked(entry, variant, self._question(entry, scene, images, media))
                    except InputError as error:
                        problems.add(entry.line, error)
                    advance()
            problems.raise_if_any()

    def _question(self, entry: Entry, scene: str, images: Sequence[Inline | str], media: Media) -> Question:
        pictures = []
        if self._config.images:
            pictures = [*(media.frames(entry.video) if entry.video else ()), *media.images(images)]
        question = as_question(entry, self._benchmark, scene, pictures)
        if self._config.circular and not question.lists_its_options:
            raise InputError("its input_prompt words the options in another way, so circular=true cannot rotate them.")
        return question

    def _media(self, rows: Rows) -> Media:
        repository = self._benchmark.repository
        source = f"the folder with the unpacked archives of {repository}" if repository else "its folder"
        return Media(rows.path, self._folder, self._config.frames, self._config.frame_size, source)

    def _scene(self, entry: Entry, images: Sequence[Inline | str]) -> str:
        """What a row shares with the rows whose scores may follow its own."""
        first = entry.video or (images[0] if images else f"{entry.path.name}, line {entry.line}")
        if isinstance(first, Inline):
            return f"image {first.digest}"
        if found := _SCANNET_SCENE.search(first):
            return found[0]
        # A signed URL has its key in the query.
        name = one_line(first.partition("?")[0], 300)
        return (name.rpartition("/")[0] or name) if self.name == "mindcube" else name
