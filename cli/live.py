"""An episode in a window, while it is played."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from tablehand.envs.render.window import Window, has_display
from tablehand.envs.scene.data import Scene
from tablehand.envs.sim.motion import FRAMES_PER_SECOND, Snapshot
from tablehand.envs.tabletop import Tabletop
from tablehand.text.terminal import note


@contextmanager
def watching(scene: Scene, is_wanted: bool) -> Iterator[Callable[[Sequence[Snapshot]], None]]:
    """Yields a function that takes all of the episode's frames so far, and plays the new ones."""
    if not is_wanted or not has_display():
        if is_wanted:
            note("There is no display, so no window opens.")
        yield lambda frames: None
        return
    with closing(Window()) as window:
        with Tabletop(scene) as table:
            last, shown = table.snapshot, 1
        window.play(scene.objects, [last])

        def show(frames: Sequence[Snapshot]) -> None:
            nonlocal last, shown
            window.play(scene.objects, frames[shown:])
            last, shown = frames[-1], len(frames)

        yield show
        window.play(scene.objects, [last] * 2 * FRAMES_PER_SECOND)
