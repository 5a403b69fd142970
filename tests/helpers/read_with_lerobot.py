"""Saves all that LeRobot reads from a data set: `python read_with_lerobot.py ROOT BACKEND OUT.npz`."""

import sys

import numpy as np
from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from torch.utils.data import DataLoader

root, backend, out = sys.argv[1:]
dataset = LeRobotDataset("local/export", root=root, video_backend=backend, return_uint8=True)
batches = list(DataLoader(dataset, batch_size=64))
read = {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}
read |= {key: read[key].transpose(0, 2, 3, 1) for key in dataset.meta.video_keys}
read |= {f"stats/{key}/{name}": value for key, each in dataset.meta.stats.items() for name, value in each.items()}

# As a policy that predicts several actions reads it, and as one of LeRobot's tools rewrites it.
ahead = {"action": [frames / dataset.fps for frames in range(50)]}
last = LeRobotDataset("local/export", root, [dataset.num_episodes - 1], delta_timestamps=ahead, video_backend=backend)
rest = delete_episodes(dataset, [0], output_dir=f"{out}.rest", repo_id="local/rest")
np.savez(out, **read, chunk=last[0]["action"], rest_mean=rest.meta.stats["action"]["mean"])
