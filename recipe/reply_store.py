"""This file goes once `recipe/data` imports from `agent/models/cache.py`."""

from tablehand.agent.models.cache import REPLIES_FILE

__all__ = ["REPLIES_FILE"]
