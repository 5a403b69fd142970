"""`tablehand data`: questions and demonstrations to train or test on."""

from collections.abc import Callable

from tablehand.agent.models.cache import REPLIES_FILE
from tablehand.recipe.data.build import CONTACT_SHEET, DataBuilder
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.samples import Manifest
from tablehand.text.terminal import Bar, say, say_table

SAVED = {REPLIES_FILE: "The replies so far are saved.", "images/*": "The images so far are saved."}


def prepare(config: DataConfig) -> Callable[[], None]:
    builder = DataBuilder(config)
    builder.folder.check()

    def execute() -> None:
        with builder.folder, Bar("Samples", builder.samples) as bar:
            manifest = builder.build(bar.advance)
        _say_manifest(manifest)
        if builder.samples and manifest.samples < builder.samples:
            say(f"The scenes gave only {manifest.samples:,} of the {builder.samples:,} samples asked for.")
        say(f"Saved {manifest.samples:,} samples in {config.path}. Look at {config.path / CONTACT_SHEET}")

    return execute


def _say_manifest(manifest: Manifest) -> None:
    filters = [[name, f"{row.removed:,}", f"{row.seen:,} {row.unit}"] for name, row in manifest.filters.items()]
    say_table(["Filter", "Removed", "Of"], filters)
    mix = [[[f"{name}: {kind}", f"{count:,}"] for kind, count in kinds.items()] for name, kinds in manifest.mix.items()]
    say_table(["Kind", "Samples"], *mix)
