"""Physics: the engine, the world in it, and the record of its motion."""
