"""The simulated table. Importing this registers a Gymnasium environment for each benchmark suite."""

import gymnasium

from tablehand.envs.suites.suite import BENCHMARKS

for _suite in BENCHMARKS:
    gymnasium.register(
        f"Tablehand/{_suite.title().replace('_', '')}-v0",
        entry_point="tablehand.envs.gym_env:TabletopEnv",
        kwargs={"suite": _suite},
    )
