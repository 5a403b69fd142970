"""Describing a capture of a real table or room, and asking a model about it."""
