"""The simulated table. Importing this registers the Gymnasium environment, and does not load PyBullet."""

import gymnasium

gymnasium.register("Tablehand/Spatial-v0", entry_point="tablehand.envs.gym_env:SpatialEnv")
