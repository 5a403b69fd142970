"""Limits that the settings share with the simulator and the workers, which they do not import."""

# In a plan, and by default in an episode.
MAX_ACTIONS = 15
MOST_STEPS = 200
MAX_EPISODES = 1_000_000
MAX_WORKERS = 256
MAX_REPEATS = 100
MAX_VARY_STRENGTH = 2
