"""From questions and demonstrations to the lines of a data set, and the images that they point to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from PIL import Image

from tablehand.files import replacing
from tablehand.perception.marks import Box, draw_boxes
from tablehand.recipe.annotation import AnnotatedScene
from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.data.demonstrations import Demonstrator
from tablehand.recipe.data.picking import Question
from tablehand.recipe.data.teacher import Entry, with_trace
from tablehand.recipe.data.traces import TRACES
from tablehand.recipe.samples import ACTION, IMAGE, option_lines
from tablehand.workers import Pool

# It stands before the question, where the trainer reads it once for all the questions on an image.
_HOW_TO_CHOOSE = "Give the right option and its letter."
# On a larger image the numbers of the boxes would be too small to read.
LARGEST_MARKED = 640
_PER_FOLDER = 1000
# Writes the depth and the camera of a scene's view beside its image.
DepthSaver = Callable[[AnnotatedScene, int, Path], None]


class Source(Protocol):
    """It must pickle, since workers make its pictures. `identity` changes when its scenes do."""

    @property
    def identity(self) -> str: ...

    @property
    def is_endless(self) -> bool: ...

    def check(self) -> None: ...

    def scenes(self, pool: Pool) -> Iterator[AnnotatedScene]: ...

    def picture(self, scene: AnnotatedScene, view: int) -> Image.Image: ...


@dataclass(frozen=True)
class Scribe:
    """Images are shrunk to `image_size`. One that is already in `root` is kept, which is how a build resumes."""

    source: Source
    root: Path
    image_size: int | None
    reasoning: str
    save_depth: DepthSaver | None = None

    def write_scene(self, job: tuple[int, AnnotatedScene, Sequence[Question]]) -> tuple[dict[str, Any], list[Entry]]:
        """The scene's annotation, and its entries."""
        number, scene, questions = job
        stem = f"images/{number // _PER_FOLDER:03d}/{number:06d}"
        plain: dict[int, tuple[str, float]] = {}
        entries = []
        for order, question in enumerate(questions):
            names = []
            for place, view in enumerate(question.images.views):
                plain[view] = name, _ = f"{stem}-{view}.jpg", self._scale(scene, view, self.image_size)
                if not (self.root / name).exists():
                    _save(_scaled(self.source.picture(scene, view), plain[view][1]), self.root / name)
                if marks := question.images.marks:
                    name = f"{stem}-{view}-boxes-{'-'.join(map(str, marks[place]))}.jpg"
                    self._write_marked(scene, view, marks[place], self.root / plain[view][0], self.root / name)
                if self.save_depth and not (self.root / name.replace(".jpg", "-depth.png")).exists():
                    self.save_depth(scene, view, self.root / name)
                names.append(name)
            entries.append({"id": f"{scene.id}-{order}", "image": names, **self._fields(question)})
        return scene.to_dict(plain), entries

    def write_demonstration(self, job: tuple[Demonstrator, int]) -> Entry | None:
        demonstrator, number = job
        if (shown := demonstrator.demonstrate(number)) is None:
            return None
        stem = f"images/actions-{number // _PER_FOLDER:03d}/{number:06d}"
        images = {f"{stem}-{place}.png": image for place, image in enumerate(shown.prompt.images)}
        for name, image in images.items():
            _save(image, self.root / name)
        scene = f"{demonstrator.suite.split}-{demonstrator.suite.seed}-episode-{shown.episode}"
        labels = {"capability": ACTION, "kind": shown.kind, "scene": scene}
        return {"id": scene, "image": list(images), **_turns(shown.prompt.text, shown.reply), **labels}

    def _fields(self, question: Question) -> Entry:
        answer, options = question.finding.answer, question.options
        prompt = f"{IMAGE}\n" * len(question.images.views)
        if options:
            letter = LETTERS[options.index(answer)]
            # The option comes before its letter: a small model must decide first, and can then look the letter up.
            prompt, reply = f"{prompt}{_HOW_TO_CHOOSE}\n{question.text}{option_lines(options)}", f"{answer} ({letter})"
            key: Entry = {"options": list(options), "answer": letter}
        else:
            prompt, reply = prompt + question.text, answer
            key = {} if question.kind.is_drill else {"answer": float(answer), "unit": "cm"}
        if self.reasoning in TRACES and not question.kind.is_drill:
            trace = TRACES[self.reasoning](question)
            # The tags would take as many tokens as a brief trace does.
            reply = f"{trace} Answer: {reply}".lstrip() if self.reasoning == "brief" else with_trace(trace, reply)
        labels = {"capability": question.kind.capability, "kind": question.kind.name, "scene": question.images.scene.id}
        return {**_turns(prompt, reply), **labels, **key}

    def _scale(self, scene: AnnotatedScene, view: int, longest: int | None) -> float:
        return min(1.0, longest / max(scene.views[view].size)) if longest else 1.0

    def _write_marked(self, scene: AnnotatedScene, view: int, marks: Sequence[int], plain: Path, path: Path) -> None:
        if not path.exists():
            with Image.open(plain) as stored:
                image = _scaled(stored.convert("RGB"), min(1.0, LARGEST_MARKED / max(stored.size)))
            scale = image.width / scene.views[view].size[0]
            boxes = [[round(edge * scale) for edge in scene.views[view].visible[index].box] for index in marks]
            draw_boxes(image, [Box(left - 2, top - 2, right + 2, bottom + 2) for left, top, right, bottom in boxes])
            _save(image, path)


def _turns(prompt: str, reply: str) -> Entry:
    return {"conversations": [{"from": "human", "value": prompt}, {"from": "gpt", "value": reply}]}


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.LANCZOS)


def _save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        image.save(partial, quality=92, subsampling=0)
