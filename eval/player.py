"""From a run's `model` and `agent` settings to its policy."""

from copy import copy

from tablehand.agent.interface import VlmAgent
from tablehand.agent.models import Model
from tablehand.agent.models.config import NO_MODEL, SCRIPTS, ScriptConfig, checked_model
from tablehand.agent.policy import Policy, takes_model
from tablehand.code_fingerprint import instance_fingerprint, source_fingerprint
from tablehand.envs.suites.suite import EpisodeSpec
from tablehand.errors import InputError
from tablehand.eval.config import PlayConfig
from tablehand.eval.controls import Controls
from tablehand.eval.episodes import make_prompter
from tablehand.user_code import construct, import_target


class PolicyLoader:
    """It checks at once all that it can without loading a model. `model` and `agent` replace the configured classes."""

    def __init__(self, config: PlayConfig, first: EpisodeSpec, model: Model | None, agent: object) -> None:
        self._config, self._model, self._agent = config, model, agent
        self._prompter, self._script, target = make_prompter(config), None, config.model.target
        self.fingerprints = {"prompt": self._prompter.fingerprint}
        self.fingerprints |= source_fingerprint(target) if model is None else instance_fingerprint(model, "model")
        if config.agent:
            self._check_agent(import_target(config.agent.target, "agent") if agent is None else agent)
            own = None if agent is None else instance_fingerprint(agent, "agent")
            self.fingerprints |= own or source_fingerprint(config.agent.target, "agent")
        elif isinstance(config.model, ScriptConfig):
            if first.judge and target not in (SCRIPTS["random"], SCRIPTS["copy"]):
                raise InputError("The expert follows the built-in rules, and this task has its own. Choose a model.")
            self._script = import_target(target, "model")(self._prompter, config.seed)

    def load(self) -> Policy:
        config, agent, model = self._config, self._agent, self._model
        if config.agent and agent is None:
            agent = construct(config.agent.target, "agent", config.agent.model_extra or {})
        if not isinstance(config.model, ScriptConfig):
            model = config.model.load() if model is None else checked_model(model)
        agent = VlmAgent() if agent is None else agent
        policy: Policy = copy(self._script) or Policy(agent, self._prompter, model, config.model, config.seed)
        policy.label += Controls.named(config.control).label + " (robot's viewpoint)" * (config.viewpoint == "robot")
        return policy

    def _check_agent(self, agent: object) -> None:
        model = self._config.model
        if takes_model(agent) and isinstance(model, ScriptConfig):
            raise InputError("The agent's act takes a model. Choose one, such as model=tuned.")
        if not takes_model(agent) and model.target != NO_MODEL:
            raise InputError("The agent would never ask the model. Write act(observation, model), or leave out model.")
