"""Draws the README's rollouts from a run of the shipped model: its first win in each task, and its first loss."""

import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg

from tablehand.envs.tasks import TASKS
from tablehand.eval.run_folder import RunFolder
from tablehand.eval.video import VIDEO_NAME, write_video

VIDEOS = Path(__file__).parents[1] / "videos"
GIF_FILTER = "fps=8,scale=300:-1:flags=lanczos,split[a][b];[a]palettegen=128[p];[b][p]paletteuse=dither=none"


def main(run: RunFolder) -> None:
    first: dict[str, str] = {}
    for record in run.records():
        if record["task_success"] is not None:
            first.setdefault(record["task"] if record["task_success"] else "lost", record["id"])
    if missing := [name for name in (*TASKS, "lost") if name not in first]:
        raise SystemExit(f"{run.path} has no episode to show for: {', '.join(missing)}. Play more episodes.")
    for name, episode in first.items():
        video = run.episode_path(episode) / VIDEO_NAME
        if not video.exists():
            write_video(video.parent)
        options = ["-loglevel", "error", "-y", "-i", video, "-vf", GIF_FILTER, VIDEOS / f"tuned-{name}.gif"]
        subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), *options], check=True)


if __name__ == "__main__":
    main(RunFolder(Path(sys.argv[1]), {}))
