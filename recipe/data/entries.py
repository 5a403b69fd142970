"""The form of a line of `data.jsonl`, and the writer of those lines' images."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from pydantic import Field

from tablehand.errors import TablehandError
from tablehand.perception.marks import Box, draw_boxes
from tablehand.recipe.annotation import AnnotatedScene, AnnotatedView
from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.data.config import LARGEST_MARKED, DataConfig
from tablehand.recipe.data.demonstrations import Demonstration, demonstrate
from tablehand.recipe.data.own_scenes import OwnScenes
from tablehand.recipe.data.sampler import Question
from tablehand.recipe.data.scene_file import SceneRecord
from tablehand.recipe.data.simulated_scenes import SimulatedScenes
from tablehand.recipe.data.traces import TRACES, with_trace
from tablehand.recipe.samples import ACTION, IMAGE
from tablehand.storage.files import replacing
from tablehand.storage.records import Record, omitted_if_none

# It stands before the question, where the trainer reads it once for all the questions on an image.
_HOW_TO_CHOOSE = "Give the right option and its letter."
_PER_FOLDER = 1000


class Message(Record):
    speaker: str = Field(alias="from")
    value: str


class Entry(Record):
    """A generated sample. `answer` is a letter where there are `options`, a length in `unit`, or None."""

    id: str
    image: list[str]
    conversations: list[Message]
    capability: str
    kind: str
    scene: str
    options: list[str] | None = omitted_if_none()
    answer: str | float | None = omitted_if_none()
    unit: str | None = omitted_if_none()


def exchange(prompt: str, reply: str) -> list[Message]:
    return [Message(speaker="human", value=prompt), Message(speaker="gpt", value=reply)]


@dataclass(frozen=True)
class EntryWriter:
    """Makes entries in a worker, and writes their images. One that is there is kept, which is how a build resumes."""

    config: DataConfig
    source: OwnScenes | SimulatedScenes

    def write_scene(self, job: tuple[int, AnnotatedScene, Sequence[Question]]) -> tuple[SceneRecord, list[Entry]]:
        """The scene's annotation, and its entries."""
        number, scene, questions = job
        root = self.config.path
        stem = f"images/{number // _PER_FOLDER:03d}/{number:06d}"
        views = sorted({view for question in questions for view in question.images.views})
        plain = {view: self._write_view(scene, view, f"{stem}-{view}.jpg") for view in views}
        entries = []
        for order, question in enumerate(questions):
            names = []
            for place, view in enumerate(question.images.views):
                name = plain_name = plain[view][0]
                if marks := question.images.marks:
                    name = f"{stem}-{view}-boxes-{'-'.join(map(str, marks[place]))}.jpg"
                    _write_marked(scene.views[view], marks[place], root / plain_name, root / name)
                if self.config.depth and isinstance(self.source, SimulatedScenes):
                    self.source.save_depth(scene, view, root / name)
                names.append(name)
            entries.append(self._entry(f"{scene.id}-{order}", names, question))
        return SceneRecord.of(scene, plain), entries

    def _write_view(self, scene: AnnotatedScene, view: int, name: str) -> tuple[str, float]:
        """Save a view's image unless it is there. Returns its name, and by how much it is scaled."""
        longest = self.config.image_size
        scale = min(1.0, longest / max(scene.views[view].size)) if longest else 1.0
        if not (self.config.path / name).exists():
            _save(_scaled(self.source.picture(scene, view), scale), self.config.path / name)
        return name, scale

    def write_demonstrations(self, number: int) -> list[Entry]:
        stem, entries = f"images/actions-{number // _PER_FOLDER:03d}/{number:06d}", list[Entry]()
        # By identity, so that samples on one image name one file.
        files: dict[int, str] = {}
        for order, shown in enumerate(self._demonstrations(number)):
            for image in shown.prompt.images:
                if id(image) not in files:
                    files[id(image)] = f"{stem}-{len(files)}.png"
                    _save(image, self.config.path / files[id(image)])
            scene = f"{self.config.split}-{self.config.seed}-episode-{shown.episode}"
            names = [files[id(image)] for image in shown.prompt.images]
            turns = exchange(shown.prompt.text, shown.reply)
            name = f"{scene}-{order}" if order else scene
            entries.append(
                Entry(id=name, image=names, conversations=turns, capability=ACTION, kind=shown.kind, scene=scene)
            )
        return entries

    def _demonstrations(self, number: int) -> list[Demonstration]:
        try:
            return demonstrate(self.config, number)
        except (TablehandError, OSError, MemoryError):
            raise
        except Exception as error:
            # Shared episodes go astray at random by the ten thousand, and one odd table must not end the build.
            if not self.config.share_episodes:
                raise
            warnings.warn(f"Episode {number} is left out: {error!r}", stacklevel=1)
            return []

    def _entry(self, name: str, images: list[str], question: Question) -> Entry:
        kind, scene, style = question.kind, question.images.scene.id, self.config.reasoning
        entry = Entry(id=name, image=images, conversations=[], capability=kind.capability, kind=kind.name, scene=scene)
        text, reply = question.text, question.solution.answer
        if options := question.options:
            entry.options, entry.answer = list(options), LETTERS[options.index(reply)]
            lines = (f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False))
            # The option comes before its letter: a small model must decide first, and can then look the letter up.
            text, reply = "\n".join([_HOW_TO_CHOOSE, text, *lines]), f"{reply} ({entry.answer})"
        elif not kind.is_auxiliary:
            entry.answer, entry.unit = float(reply), "cm"
        if style in TRACES and not kind.is_auxiliary:
            trace = TRACES[style](question)
            # The tags would take as many tokens as a brief trace does.
            reply = f"{trace} Answer: {reply}".lstrip() if style == "brief" else with_trace(trace, reply)
        return entry.with_changes(conversations=exchange(f"{IMAGE}\n" * len(images) + text, reply))


def _write_marked(view: AnnotatedView, marks: Sequence[int], plain: Path, path: Path) -> None:
    if not path.exists():
        with Image.open(plain) as stored:
            image = _scaled(stored.convert("RGB"), min(1.0, LARGEST_MARKED / max(stored.size)))
        scale = image.width / view.size[0]
        boxes = [[round(edge * scale) for edge in view.visible[index].box] for index in marks]
        draw_boxes(image, [Box(left - 2, top - 2, right + 2, bottom + 2) for left, top, right, bottom in boxes])
        _save(image, path)


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.LANCZOS)


def _save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        image.save(partial, quality=92, subsampling=0, compress_level=1)
