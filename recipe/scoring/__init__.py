"""Scoring a model on questions. It imports without the simulator."""
