"""The `agent.*` settings."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from tablehand.config import Config, as_group


class AgentConfig(Config):
    """Your own agent, as agent._target_=module.Class. Other agent.* settings go to its constructor."""

    model_config = ConfigDict(extra="allow")
    prefix = "agent."
    target: str = Field(alias="_target_")


def _agent_group(value: Any) -> Any:
    """`agent=module.Class` is short for `agent._target_=module.Class`."""
    return value if value is None or isinstance(value, AgentConfig) else as_group(value, choice="_target_")


ChosenAgent = Annotated[AgentConfig | None, BeforeValidator(_agent_group)]
