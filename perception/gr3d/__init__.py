"""GR3D: objects, their geometry and their marks, from RGB-D views alone. Lengths are metres."""
