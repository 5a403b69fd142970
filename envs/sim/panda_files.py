"""PyBullet's model of the Panda, and a copy of it that loads in less than half the time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pybullet_data

FOLDER = Path(pybullet_data.getDataPath()) / "franka_panda"
URDF = FOLDER / "panda.urdf"


@contextmanager
def urdf_for_physics() -> Iterator[Path]:
    """A URDF with the same collision shapes. On a full disk, it is the original."""
    with ExitStack() as cleanup:
        try:
            folder = Path(cleanup.enter_context(TemporaryDirectory()))
            for name, text in _texts().items():
                (folder / name).write_text(text)
        except OSError:
            folder = FOLDER
        yield folder / URDF.name


@cache
def _texts() -> dict[str, str]:
    urdf = URDF.read_text().replace("package://meshes/visual/", "").replace("package://meshes/collision/", "")
    return {URDF.name: urdf} | {mesh.name: _points_once(mesh) for mesh in FOLDER.glob("meshes/collision/*.obj")}


def _points_once(mesh: Path) -> str:
    """An OBJ file that names each point once. PyBullet builds a hull from all faces' corners, six times as many."""
    points = list(dict.fromkeys(line for line in mesh.read_text().splitlines() if line.startswith("v ")))
    firsts = [*range(1, len(points) - 2, 3), len(points) - 2]
    return "\n".join([*points, *(f"f {first} {first + 1} {first + 2}" for first in firsts), ""])
