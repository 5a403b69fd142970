"""A data set: JSON Lines in the form of the public SenseNova-SI-800K, with a few optional fields of our own."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tablehand.agent.models.training_record import Mix, ModelInfo, PromptRecord
from tablehand.errors import InputError, unknown
from tablehand.recipe.answer_key import answer_key
from tablehand.recipe.images import find_image
from tablehand.recipe.words import composed
from tablehand.storage.documents import read_text
from tablehand.storage.files import file_fingerprint
from tablehand.storage.json_lines import JsonLines, Place, Problems, fields
from tablehand.storage.records import Record
from tablehand.text.escaping import one_line

T = TypeVar("T")

FORMAT_VERSION = 1
DATA_FILE, MANIFEST_FILE = "data.jsonl", "data.json"
IMAGE = "<image>"
CAPABILITIES = {
    "MM": "metric measurement",
    "SR": "spatial relations",
    "PT": "perspective-taking",
    "MR": "mental reconstruction",
    "CR": "comprehensive reasoning",
}
ACTION, GENERAL = "action", "general"
MAX_LINE_MEGABYTES, MAX_IMAGES = 4, 512
_ROLES = {"human": "user", "user": "user", "gpt": "assistant", "assistant": "assistant", "system": "system"}


class FilterCount(Record):
    unit: str
    seen: int
    removed: int


class Manifest(Record):
    """The form of `data.json`, which `tablehand data` writes beside the samples."""

    format_version: int = FORMAT_VERSION
    samples: int
    mix: Mix
    reasoning: str
    traces_labelled_by: ModelInfo | None
    prompt: PromptRecord | None
    filters: dict[str, FilterCount]


class Turn(NamedTuple):
    """A message of the system, user or assistant. Each <image> in a user's stands for the sample's next image."""

    role: str
    text: str


@dataclass(frozen=True)
class Sample:
    """One conversation of a data set. `answer` is a letter where there are `options`, or a number, a text or None."""

    id: str
    images: tuple[Path, ...]
    turns: tuple[Turn, ...]
    capability: str = GENERAL
    kind: str = GENERAL
    scene: str | None = None
    options: tuple[str, ...] = ()
    answer: str | float | None = None
    unit: str | None = None

    def without_images(self) -> "Sample":
        turns = (Turn(role, re.sub(f"{IMAGE}\n?", "", text) if role == "user" else text) for role, text in self.turns)
        return replace(self, images=(), turns=tuple(turns))


def interleave(text: str, images: Iterator[T]) -> tuple[str | T, ...]:
    """The text in parts, with the next image in the place of each <image>."""
    first, *rest = text.split(IMAGE)
    parts: list[str | T] = [first]
    for piece in rest:
        parts += [next(images), piece]
    return tuple(part for part in parts if not isinstance(part, str) or part)


def mix_of(counts: Iterable[tuple[tuple[str, str], int]]) -> Mix:
    mix: Mix = {}
    for (capability, kind), count in counts:
        mix.setdefault(capability, {})[kind] = count
    return mix


class DataSet:
    """A file of samples. `path` is the file, or a folder with data.jsonl or just one .jsonl or .json file."""

    def __init__(self, path: Path) -> None:
        self._file = JsonLines(_data_file(path), MAX_LINE_MEGABYTES)
        self.path = self._file.path
        self.manifest = read_manifest(self.path.with_name(MANIFEST_FILE)) if self.path.name == DATA_FILE else None

    @property
    def fingerprint(self) -> str:
        return file_fingerprint(self.path)

    def problems(self) -> Problems:
        return self._file.problems()

    def read(self, convert: Callable[[Sample], T], problems: Problems) -> Iterator[tuple[Place, T]]:
        return self._file.read(lambda value: convert(self._sample(value)), problems)

    def at(self, place: Place) -> Sample:
        try:
            return self._sample(self._file.at(place))
        except InputError:
            raise InputError(f"{self.path} has changed since it was checked. Start again.") from None

    def _sample(self, value: Any) -> Sample:
        entry = fields(value, "a sample")
        names = entry.get("image") or entry.get("images") or []
        images = tuple(find_image(self.path.parent, name) for name in (names if isinstance(names, list) else [names]))
        if len(images) > MAX_IMAGES:
            raise InputError(f"it has more than the limit of {MAX_IMAGES} images.")
        if entry.get("video"):
            raise InputError("video files are not read. List the frames under image.")
        options, answer = answer_key(entry)
        turns = _turns(entry.get("conversations"), answer)
        turns = _with_images_placed(turns, len(images))
        if (count := sum(text.count(IMAGE) for role, text in turns if role == "user")) != len(images):
            raise InputError(f"the human's text has {count} of {IMAGE}, but image lists {len(images)}.")
        name, capability, kind, scene, unit = map(_label, map(entry.get, ("id", "capability", "kind", "scene", "unit")))
        if capability:
            capability = capability.upper() if capability.upper() in CAPABILITIES else capability.lower()
        labels = capability or GENERAL, (kind or GENERAL).lower(), scene
        return Sample(name or "", images, turns, *labels, options, answer, unit and unit.lower())


def _data_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    shown = sorted(file for file in path.iterdir() if file.name[0] != ".")
    files = [file for file in shown if file.suffix.lower() == ".jsonl"]
    files = files or [file for file in shown if file.suffix.lower() == ".json" and not read_manifest(file)]
    if (path / DATA_FILE) in files or len(files) == 1:
        return path / DATA_FILE if len(files) > 1 else files[0]
    advice = "Name the file itself." if files else "If `tablehand data` was stopped, run it again."
    raise InputError(f"{path} has no {DATA_FILE}. {advice}")


def read_manifest(path: Path) -> Manifest | None:
    """A set's manifest, or None if it is missing or somebody else's file has its name."""
    try:
        document = json.loads(read_text(path, "manifest"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(document, dict) or not {"format_version", "filters", "prompt"} <= document.keys():
        return None
    if document["format_version"] != FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer tablehand. Upgrade to read it.")
    try:
        return Manifest.model_validate(document)
    except ValueError:
        raise InputError(f"{path} is damaged. Build the data again, or delete that file.") from None


def _turns(value: Any, answer: str | float | None) -> tuple[Turn, ...]:
    """A conversation's turns. Benchmarks leave out gpt's, and give only the answer."""
    if not isinstance(value, list):
        raise InputError('it needs "conversations", a list of {"from": ..., "value": ...}.')
    turns = []
    for number, given in enumerate(value, start=1):
        turn = fields(given, f"turn {number}")
        speaker, text = str(turn.get("from")).strip().lower(), turn.get("value")
        if speaker not in _ROLES:
            raise unknown("speaker", turn.get("from"), ("human", "gpt", "system"))
        if type(text) not in (str, int, float) or not str(text).strip():
            raise InputError(f"turn {number} has no text as its value.")
        # Half of an escaped pair would stop the tokenizer.
        turns.append(Turn(_ROLES[speaker], str(text).encode(errors="replace").decode().replace("\r\n", "\n")))
    if answer is not None and turns and all(turn.role != "assistant" for turn in turns):
        turns.append(Turn("assistant", str(answer)))
    roles = [turn.role for turn in turns[turns[0].role == "system" :]] if turns else []
    if not roles or roles != ["user", "assistant"] * (len(roles) // 2):
        raise InputError("the turns must go human, gpt, human, gpt and so on, and end with gpt. Or give an answer.")
    return tuple(turns)


def _with_images_placed(turns: tuple[Turn, ...], count: int) -> tuple[Turn, ...]:
    """The turns, with the images before the first question if the text gives them no place."""
    if any(IMAGE in text for role, text in turns if role == "user"):
        return turns
    first = int(turns[0].role == "system")
    return *turns[:first], Turn("user", f"{IMAGE}\n" * count + turns[first].text), *turns[first + 1 :]


def _label(value: Any) -> str | None:
    return None if value is None else one_line(composed(str(value)), 200) or None
