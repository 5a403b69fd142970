"""EmbodiedBench's stored episodes, read without CoppeliaSim."""
