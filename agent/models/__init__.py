"""Model back ends, one file each. They import without the simulator."""

from tablehand.agent.models.interface import Completion, Model, Outage, Request

__all__ = ["Completion", "Model", "Outage", "Request"]
