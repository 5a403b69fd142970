"""Moved to `agent/models/cost.py`. This file goes once its callers import from there."""

from tablehand.agent.models.cost import Prices, Usage, dollars

__all__ = ["Prices", "Usage", "dollars"]
