"""The asset of a mesh's file. A task file names the same one in every scene, so it is read again only if changed."""

from collections.abc import Iterable
from pathlib import Path
from threading import Lock

from tablehand.envs.scene.asset import MAX_ASSET_BYTES, MeshAsset, MeshError, read_asset
from tablehand.envs.scene.importing.settings import MeshSettings
from tablehand.errors import InputError
from tablehand.storage.documents import read_bytes
from tablehand.text.escaping import one_line
from tablehand.text.terminal import note

_MOST_KEPT = 64
_Stamps = dict[Path, tuple[int, int] | None]
_loaded: dict[tuple[Path, MeshSettings], tuple[MeshAsset, list[str], _Stamps]] = {}
# Reading changes the process's warning filters, as well as this dict.
_lock = Lock()


def is_copy(path: Path) -> bool:
    """Whether this is a run's copy of a mesh, which is ready to use."""
    return path.suffix == ".npz"


def load_mesh(path: Path, settings: MeshSettings, has_color: bool = False) -> MeshAsset:
    """Raises MeshError. An object that `has_color` can do without a material or a texture that is lacking."""
    try:
        asset, lacking = (_copy(path, settings), []) if is_copy(path) else _original(path, settings)
    except (InputError, OSError) as error:
        raise MeshError(str(error)) from None
    if lacking and not has_color:
        raise MeshError(
            f"{path} needs {one_line(lacking[0], 200)}, which is missing, damaged or too large. Put it beside the "
            "mesh, or give the object a color."
        )
    return asset


def _copy(path: Path, settings: MeshSettings) -> MeshAsset:
    if any(settings):
        raise MeshError(f"{path} is a run's copy, with its size, way up and mass. Leave out units, size, up and mass.")
    data = read_bytes(path, "file", MAX_ASSET_BYTES)
    try:
        return read_asset(data)
    except MeshError as error:
        raise MeshError(f"{path} {error}") from None


def _original(path: Path, settings: MeshSettings) -> tuple[MeshAsset, list[str]]:
    # trimesh takes half a second to import, which a scene without meshes need not wait for.
    from tablehand.envs.scene.importing.preparing import prepare
    from tablehand.envs.scene.importing.reading import Sources

    with _lock:
        known = _loaded.pop(key := (path.absolute(), settings), None)
        if known is None or known[2] != _stamps(known[2]):
            asset = prepare(path, settings, sources := Sources())
            for text in dict.fromkeys(sources.notes):
                note(text)
            # The folder changes when a file that was lacking is put there.
            folders = [path.parent] if sources.lacking or sources.notes else []
            known = asset, sources.lacking, _stamps([*sources.files, *folders])
        _loaded[key] = known
        if len(_loaded) > _MOST_KEPT:
            del _loaded[next(iter(_loaded))]
    return known[:2]


def _stamps(paths: Iterable[Path]) -> _Stamps:
    return {
        path.absolute(): (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None for path in paths
    }
