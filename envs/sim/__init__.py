"""Physics: the world, the Panda, and its actions."""
