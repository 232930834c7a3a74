"""The agents that the setting `agents` can name, besides the stages."""

from collections.abc import Mapping

from longdive.core.llm.types import NO_MODEL, Stage

# Each agent that a `Prompt` names, and the stage whose model and options it has until it is given its own.
AGENTS: dict[str, Stage] = {
    "investigator": "research",
    "note_taker": "summarization",
    "figure_reader": "summarization",
    "planner": "research",
    "manager": "research",
    "solver": "research",
    "responder": "final_report",
    "checker": "review",
    "answerer": "final_report",
    "calculator": "research",
    "eval_judge": "review",
}

NEEDS_A_MODEL = "solve needs a model. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or give --model provider:name."


def lacks_a_model(models: Mapping[str, str], *, checker: bool, answerer: bool) -> bool:
    """Whether an agent that `solve` cannot do without has none. `models` is by stage or agent."""
    needed = ["investigator", "planner", "manager", "solver", "responder"]
    needed += ["checker"] * checker + ["answerer"] * answerer
    return any((models.get(agent) or models[AGENTS[agent]]) == NO_MODEL for agent in needed)
