"""`tablehand data`: questions and demonstrations to train or test on."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tablehand.cli.assemble import make_prompter, make_suite
from tablehand.cli.model_source import source_fingerprint
from tablehand.cli.models import make_asker
from tablehand.cli.overrides import Settings
from tablehand.errors import InputError
from tablehand.recipe.data.build import CONTACT_SHEET, Build, DataFolder, build
from tablehand.recipe.data.demonstrations import Demonstrator
from tablehand.recipe.data.entries import Source
from tablehand.recipe.data.own_scenes import OwnScenes
from tablehand.recipe.data.rules import Rules
from tablehand.recipe.data.simulated_scenes import SimulatedScenes
from tablehand.terminal import Bar, say, say_table
from tablehand.workers import default_workers

_SIMULATED_SAMPLES, _SIMULATED_IMAGE_SIZE = 2000, 256


def prepare(settings: Settings) -> Callable[[], int]:
    suite, rules = make_suite(settings), Rules(**settings["selection"])
    samples, size, template = settings["samples"], settings["image_size"], settings["prompt"]["template"]
    source: Source
    if settings["scenes"] is None:
        samples = _SIMULATED_SAMPLES if samples is None else samples
        source = SimulatedScenes(suite.split, suite.seed, size or _SIMULATED_IMAGE_SIZE, rules.min_frames)
    elif settings["depth"]:
        raise InputError("Only the simulator's scenes have a depth to write. Leave out depth, or scenes.")
    else:
        source = OwnScenes(Path(settings["scenes"]).expanduser(), suite.split)
    demonstrator = Demonstrator(
        suite,
        settings["prompt"]["name"],
        settings["n_shots"],
        template and Path(template).expanduser(),
        ask_first=settings["prompt"]["ask_first"],
        **{key: settings[key] for key in ("recoveries", "replies", "rewordings", "bare", "lessons", "tasks")},
    )
    teacher = make_asker(settings["model"], suite.seed)
    workers = default_workers() if settings["workers"] is None else settings["workers"]
    plan = Build(
        source=source,
        samples=samples,
        rules=rules,
        weights=settings["weights"],
        seed=suite.seed,
        image_size=size,
        reasoning=settings["reasoning"],
        teacher=teacher,
        actions=settings["actions"],
        demonstrator=demonstrator,
        workers=workers,
        save_depth=source.save_depth if isinstance(source, SimulatedScenes) and settings["depth"] else None,
    )
    fingerprints = {"scenes": source.identity, "prompt": make_prompter(settings).fingerprint if plan.actions else None}
    fingerprints |= source_fingerprint(settings["model"]["_target_"]) if plan.reasoning == "model" else {}
    # Only demonstrations have a viewpoint and rules.
    protocol = {key: getattr(suite, key) if plan.actions else None for key in ("viewpoint", "rules")}
    settings = {key: value for key, value in (settings | protocol).items() if value or key not in protocol}
    folder = DataFolder(Path(settings["out"]), {"command": "data", **settings, "fingerprints": fingerprints})
    folder.check()

    def execute() -> int:
        with folder, Bar("Samples", samples) as bar:
            manifest = build(plan, folder, bar.advance)
        _say_manifest(manifest)
        if samples and manifest["samples"] < samples:
            say(f"The scenes gave only {manifest['samples']:,} of the {samples:,} samples asked for.")
        say(f"Saved {manifest['samples']:,} samples in {folder.path}. Look at {folder.path / CONTACT_SHEET}")
        return 0

    return execute


def _say_manifest(manifest: Mapping[str, Any]) -> None:
    filters = [
        [name, f"{row['removed']:,}", f"{row['seen']:,} {row['unit']}"] for name, row in manifest["filters"].items()
    ]
    say_table(["Filter", "Removed", "Of"], filters)
    mix = [
        [[f"{name}: {kind}", f"{count:,}"] for kind, count in kinds.items()] for name, kinds in manifest["mix"].items()
    ]
    say_table(["Kind", "Samples"], *mix)
