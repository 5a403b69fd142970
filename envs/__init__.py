"""The simulated table. Importing this registers the Gymnasium environments, and loads no simulator."""

import gymnasium

for _suite in "spatial", "base", "common_sense", "complex", "visual", "precise", "household":
    gymnasium.register(
        f"Tablehand/{_suite.title().replace('_', '')}-v0",
        entry_point="tablehand.envs.gym_env:TabletopEnv",
        kwargs={"suite": _suite},
    )
