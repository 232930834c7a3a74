"""The agents that the setting `agents` can name, besides the stages."""

from longdive.core.calls import Stage

# Each agent that a `Prompt` names, and the stage whose model and options it has until it is given its own.
AGENTS: dict[str, Stage] = {}
