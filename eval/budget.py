"""Moved to `agent/models/budget.py`. This file goes once its callers import from there."""

from tablehand.agent.models.budget import Cap, SharedCap, common_cap

__all__ = ["Cap", "SharedCap", "common_cap"]
