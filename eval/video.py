"""An episode's video, drawn from its stored poses and never simulated again."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import imageio.v2 as imageio
import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray

from tablehand.envs import dirt
from tablehand.envs.camera import FRONT
from tablehand.envs.motion import FRAMES_PER_SECOND, UNMOVED, Snapshot, load_motion
from tablehand.envs.renderer import filming
from tablehand.envs.scene import Scene
from tablehand.envs.scene_file import scene_from_dict
from tablehand.eval.caption import caption
from tablehand.eval.run_folder import read_record
from tablehand.files import replacing

VIDEO_NAME = "rollout.mp4"
_OPENING_FRAMES, _CLOSING_FRAMES = FRAMES_PER_SECOND // 2, 2 * FRAMES_PER_SECOND


def video_frames(folder: Path) -> Iterator[NDArray[np.uint8]]:
    record, motion = read_record(folder), load_motion(folder / "motion.npz")
    scene = scene_from_dict(record["scene"])
    band = cache(partial(caption, record, width=FRONT.width, evidence=_wiping_evidence(scene, motion[-1])))
    shots = [(frame, False) for frame in motion[:1] * _OPENING_FRAMES + motion] + [(motion[-1], True)] * _CLOSING_FRAMES
    with filming(scene.objects) as render:
        drawn, picture = motion[0], render(motion[0])
        for frame, is_final in shots:
            if _has_moved(drawn, frame):
                drawn, picture = frame, render(frame)
            yield np.vstack([np.asarray(picture), np.asarray(band(frame.step, is_final))])


def write_video(folder: Path) -> None:
    """Write `rollout.mp4` into an episode's folder."""
    with replacing(folder.absolute() / VIDEO_NAME) as partial_video:
        with imageio.get_writer(
            partial_video,
            fps=FRAMES_PER_SECOND,
            codec="libx264",
            pixelformat="yuv420p",
            macro_block_size=2,
            quality=None,
            ffmpeg_log_level="error",
            output_params=["-crf", "21", "-preset", "veryfast", "-movflags", "+faststart"],
        ) as writer:
            frames = 0
            for frame in video_frames(folder):
                writer.append_data(frame)
                frames += 1
        # imageio does not report an encoder that fails after its last frame.
        if _count_frames(partial_video) != frames:
            raise OSError("The encoder did not finish it. Check the free disk space")


def _count_frames(video: Path) -> int:
    try:
        return sum(1 for _ in imageio_ffmpeg.read_frames(video)) - 1  # The first item is the metadata.
    except (OSError, RuntimeError):
        return 0


def _wiping_evidence(scene: Scene, last: Snapshot) -> str:
    """A wipe is won with dirt left over, and lost on a clean table. Without the shares, either looks like an error."""
    areas, named = dirt.scatter(scene.objects)[1], {goal.to for goal in scene.goals}
    shares = {area: 1 - last.dirt[areas == area].mean() for area in set(areas.tolist())}
    if not last.step or not named & shares.keys():
        return ""
    other = max((share for area, share in shares.items() if area not in named), default=0)
    return f"Swept: {min(shares[area] for area in named & shares.keys()):.0%} of the named area, {other:.0%} of another"


def _has_moved(before: Snapshot, after: Snapshot) -> bool:
    change = max(np.abs(after.joints - before.joints).max(), np.abs(after.poses - before.poses).max())
    return bool(change > UNMOVED or (after.dirt != before.dirt).any())
