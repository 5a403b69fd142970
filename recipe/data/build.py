"""Building a data set. It streams to disk, and a smaller one is the start of a larger."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import IO, Any

from tablehand.errors import InputError, check_range, unknown
from tablehand.files import as_json, replacing, write_text
from tablehand.folders import FREE_MODEL_SETTINGS, OutputFolder
from tablehand.json_lines import as_line
from tablehand.prompts.template import own_files
from tablehand.recipe.annotation import AnnotatedScene
from tablehand.recipe.asking import JOURNAL, Asker, Interview
from tablehand.recipe.data.contact_sheet import write_contact_sheet
from tablehand.recipe.data.demonstrations import Demonstrator
from tablehand.recipe.data.entries import LARGEST_MARKED, DepthSaver, Scribe, Source
from tablehand.recipe.data.picking import Picker, Question, shares
from tablehand.recipe.data.rules import Rules
from tablehand.recipe.data.tally import Tally
from tablehand.recipe.data.teacher import Entry, taught
from tablehand.recipe.data.traces import TRACES
from tablehand.recipe.questions import KINDS
from tablehand.recipe.samples import DATA_FILE, FORMAT_VERSION, MANIFEST_FILE
from tablehand.workers import Pool

CONTACT_SHEET = "contact-sheet.jpg"
REASONING = ("none", *TRACES, "model")
MAX_SAMPLES = 100_000_000
# After this many scenes in a row have given nothing, more are not going to.
_PATIENCE = 200


class DataFolder(OutputFolder):
    format_version = FORMAT_VERSION
    free_settings = FREE_MODEL_SETTINGS | {"out", "workers", "samples"}
    work = ("images/*", JOURNAL)


@dataclass(frozen=True)
class Build:
    """Without `samples`, all that a source of limited scenes gives. `actions` is the demonstrations' share."""

    source: Source
    samples: int | None
    rules: Rules
    weights: Mapping[str, float]
    seed: int
    image_size: int | None
    reasoning: str
    teacher: Asker
    actions: float
    demonstrator: Demonstrator
    workers: int
    save_depth: DepthSaver | None = None

    def __post_init__(self) -> None:
        if self.reasoning not in REASONING:
            raise unknown("reasoning", self.reasoning, REASONING)
        check_range("samples", 1 if self.samples is None else self.samples, 1, MAX_SAMPLES)
        check_range("image_size", 64 if self.image_size is None else self.image_size, 64, 4096)
        if self.save_depth:
            check_range("With depth=true, image_size", self.image_size or 64, 64, LARGEST_MARKED)
        shares(self.weights)
        check_range("actions", self.actions, 0, 1)
        check_range("workers", self.workers, 1, 256)
        if self.actions == 1 and self.samples is None:
            raise InputError("With actions=1 no scene is used, so say how many samples to make.")


def build(plan: Build, folder: DataFolder, advance: Callable[[], None] = lambda: None) -> dict[str, Any]:
    """Returns the manifest. `folder` must have been entered."""
    plan.source.check()
    folder.write_config()
    tally, root = Tally(), folder.path
    interview, counts = Interview(plan.teacher, root), Counter[tuple[str, str]]()
    examples: dict[str, Entry] = {}
    with (
        folder.writing(),
        Pool(plan.workers) as pool,
        replacing(root / DATA_FILE) as data_path,
        replacing(root / "scenes.jsonl") as scenes_path,
    ):
        with data_path.open("w", encoding="utf-8") as data, scenes_path.open("w", encoding="utf-8") as scenes:
            scribe = Scribe(plan.source, root, plan.image_size, plan.reasoning, plan.save_depth)
            entries = _mixed(plan, scribe, pool, tally, scenes)
            if plan.reasoning == "model":
                entries = taught(entries, interview, root, tally)
            for entry in islice(entries, plan.samples):
                data.write(as_line(entry))
                counts[entry["capability"], entry["kind"]] += 1
                examples.setdefault(entry["kind"], entry)
                advance()
        if not counts:
            removed = ", ".join(f"{name} {row['removed']}" for name, row in tally.to_dict().items() if row["removed"])
            raise InputError(f"No sample passed the filters. They removed: {removed or 'nothing'}.")
        order = [*KINDS, *sorted(examples.keys() - KINDS.keys())]
        write_contact_sheet([examples[kind] for kind in order if kind in examples], root, root / CONTACT_SHEET)
        manifest: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "samples": counts.total(),
            "mix": _nested(counts, order),
            "reasoning": plan.reasoning,
            "traces_labelled_by": {"label": plan.teacher.label, **interview.info} if interview.info else None,
            "prompt": _prompt_settings(plan.demonstrator) if plan.actions else None,
            "filters": tally.to_dict(),
        }
        write_text(root / MANIFEST_FILE, as_json(manifest))
    return manifest


def _mixed(plan: Build, scribe: Scribe, pool: Pool, tally: Tally, scenes: IO[str]) -> Iterator[Entry]:
    """Each scene's questions, and after them as many demonstrations as keep up their share."""
    demonstrations = _demonstrations(plan.demonstrator, scribe, pool, tally)
    if plan.actions == 1:
        yield from demonstrations
        return
    questions = actions = 0
    for annotation, entries in pool.map(scribe.write_scene, _picked(plan, pool, tally)):
        scenes.write(as_line(annotation))
        yield from entries
        questions += len(entries)
        owed = int(questions * plan.actions / (1 - plan.actions)) - actions
        yield from islice(demonstrations, owed)
        actions += owed


def _picked(plan: Build, pool: Pool, tally: Tally) -> Iterator[tuple[int, AnnotatedScene, Sequence[Question]]]:
    picker, barren, total = Picker(plan.rules, plan.weights, plan.seed, tally), 0, 0
    # A teacher may reject any number of them. Otherwise no scene is drawn that the set has no room for.
    enough = plan.samples if plan.samples and plan.reasoning != "model" else MAX_SAMPLES
    for number, scene in enumerate(plan.source.scenes(pool)):
        questions = picker.pick(scene)[: enough - total]
        barren, total = 0 if questions else barren + 1, total + len(questions)
        if questions:
            yield number, scene, questions
        if total == enough or (barren == _PATIENCE and plan.source.is_endless):
            return


def _demonstrations(demonstrator: Demonstrator, scribe: Scribe, pool: Pool, tally: Tally) -> Iterator[Entry]:
    for entry in pool.map(scribe.write_demonstration, ((demonstrator, number) for number in count())):
        tally.passes("episode lost or unsuited", entry is not None)
        if entry:
            yield entry


def _nested(counts: Counter[tuple[str, str]], order: list[str]) -> dict[str, dict[str, int]]:
    mix: dict[str, dict[str, int]] = {}
    for capability, kind in sorted(counts, key=lambda key: order.index(key[1])):
        mix.setdefault(capability, {})[kind] = counts[capability, kind]
    return mix


def _prompt_settings(demonstrator: Demonstrator) -> dict[str, Any]:
    files = own_files(demonstrator.template) if demonstrator.template else {}
    return {
        "name": demonstrator.prompt,
        "n_shots": demonstrator.n_shots,
        "template": next(iter(files.values()), None),
        **({"template_files": files} if len(files) > 1 else {}),
        "ask_first": demonstrator.ask_first,
        "viewpoint": demonstrator.suite.viewpoint,
    }
