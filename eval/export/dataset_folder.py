"""The folder of an exported data set. A new one takes the place of the last only once it is whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tablehand.storage.files import flush_to_disk
from tablehand.storage.folders import OutputFolder
from tablehand.storage.own_files import LIST, clear, put, remove_own

# In the order of their deletion. A reader looks for `meta` first, so that goes first and comes last.
_PARTS = "meta", "videos", "data"


class DatasetFolder(OutputFolder):
    def _outputs(self) -> list[Path]:
        """LeRobot reads whatever files it finds there, so a user's can neither be replaced nor stay."""
        files = (path for path in _entries(self.path) if path.is_symlink() or not path.is_dir())
        return [path for path in files if not path.name.startswith(".")]

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield an empty folder, whose data set takes the place of this one's only if the block succeeds."""
        # One fixed name, so that the next export clears away what a killed one left.
        partial = self.path / ".partial-dataset"
        shutil.rmtree(partial, ignore_errors=True)
        try:
            partial.mkdir()
            yield partial
            written = [path for path in reversed(_entries(partial)) if path.is_file() and path.name != LIST]
            for path in written:
                flush_to_disk(path)
            clear(self._outputs())
            self.write_config()
            for folder in filter(Path.is_dir, _entries(self.path)):
                remove_own(folder)
            for path in written:
                (target := self.path / path.relative_to(partial)).parent.mkdir(parents=True, exist_ok=True)
                put(path, target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _entries(root: Path) -> list[Path]:
    """A data set's files and folders, each folder after what it holds."""
    parts = [root / name for name in _PARTS if (root / name).exists()]
    return [path for part in parts for path in (*sorted(part.rglob("*"), reverse=True), part)]
