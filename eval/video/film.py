"""One episode's frames."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from tablehand.envs.render.renderer import render, rgb
from tablehand.envs.scene.camera import FRONT, Camera
from tablehand.envs.sim.motion import FRAMES_PER_SECOND, UNMOVED, Snapshot
from tablehand.eval.record_reader import motion_of, read_record
from tablehand.eval.video import VIDEO_NAME
from tablehand.eval.video.cameras import Cameras
from tablehand.eval.video.caption import Caption
from tablehand.eval.video.encoding import write_frames
from tablehand.eval.video.remarks import directions_remark, evidence_for

_OPENING_SECONDS, _CLOSING_SECONDS = 0.5, 2


@dataclass(frozen=True)
class VideoStyle:
    """`size` is the picture's, without the caption, whose text is `scale` times its usual size."""

    size: tuple[int, int] = FRONT.width, FRONT.height
    camera: str = "front"
    caption: str = "action"
    scale: float = 1.0
    fps: int = FRAMES_PER_SECOND
    speed: float = 1.0


class Film:
    def __init__(self, folder: Path, style: VideoStyle, title: str = "") -> None:
        self.record, self._style = read_record(folder), style
        self.scene, self.motion = self.record.scene, motion_of(self.record, folder)
        self.record.instruction += directions_remark(self.record, style.camera)
        evidence = evidence_for(self.record, self.motion)
        self._caption = Caption(self.record, style.size[0], style.caption, style.scale, title, evidence)
        self.cameras = Cameras(style.camera, style.size, self.scene, self.motion)
        self._opening, self._stride = round(_OPENING_SECONDS * style.fps), style.speed * FRAMES_PER_SECOND / style.fps
        self._verdict_at = self._opening + math.ceil(len(self.motion) / self._stride)
        self.length = self._verdict_at + _CLOSING_SECONDS * style.fps

    def frames(self, length: int | None = None) -> Iterator[Image.Image]:
        """With a greater `length`, the end is held for longer."""
        numbers, band = range(length or self.length), cache(self._caption.draw)
        shots = [self.motion[min(int(max(n - self._opening, 0) * self._stride), len(self.motion) - 1)] for n in numbers]
        cameras = [self.cameras.at(n / len(numbers)) for n in numbers]
        shown = None
        for number, picture in enumerate(self.pictures(zip(shots, cameras, strict=True))):
            caption = band(shots[number].step, number >= self._verdict_at)
            if shown is None or picture is not shown[0] or caption is not shown[1]:
                shown, frame = (picture, caption), Image.new("RGB", (picture.width, picture.height + caption.height))
                frame.paste(picture)
                frame.paste(caption, (0, picture.height))
            yield frame

    def pictures(self, shots: Iterable[tuple[Snapshot, Camera]]) -> Iterator[Image.Image]:
        drawn: tuple[Snapshot, Camera, Image.Image] | None = None
        for snapshot, camera in shots:
            if drawn is None or camera != drawn[1] or _has_moved(drawn[0], snapshot):
                drawn = snapshot, camera, self._picture(snapshot, camera)
            yield drawn[2]

    def _picture(self, snapshot: Snapshot, camera: Camera) -> Image.Image:
        if self._style.camera == "orbit":
            return rgb(self.scene.objects, snapshot, camera, self.scene.light, self.scene.room)
        return render(self.scene, snapshot, camera)


def write_video(folder: Path, title: str = "") -> None:
    """Write `rollout.mp4` into an episode's folder."""
    write_frames(Film(folder, VideoStyle(), title).frames(), folder / VIDEO_NAME, FRAMES_PER_SECOND)


def _has_moved(before: Snapshot, after: Snapshot) -> bool:
    change = max(np.abs(after.joints - before.joints).max(), np.abs(after.poses - before.poses).max())
    return bool(change > UNMOVED or (after.dirt != before.dirt).any())
