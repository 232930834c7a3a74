"""Which model does what, and how it is called."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from longdive.core.llm.types import FALLBACK, STAGES, Effort, Stage
from longdive.core.settings.agents import AGENTS
from longdive.core.settings.base import Group
from longdive.core.settings.extra_body import ExtraBody
from longdive.core.settings.validation import quotable

_MODEL_FACTS = {"context_window", "input_price", "output_price", "takes_images"}


class AgentOptions(Group):
    """How one stage or agent calls its model. The last four describe the model that it names."""

    model: str | None = None
    max_output_tokens: int | None = Field(None, ge=16, le=1_000_000)
    effort: Effort | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    timeout_seconds: float | None = Field(None, gt=0, le=3600)
    extra_body: ExtraBody | None = None
    context_window: int | None = Field(None, ge=1024)
    input_price: float | None = Field(None, ge=0)
    output_price: float | None = Field(None, ge=0)
    takes_images: bool | None = None


class ModelSettings(Group):
    """Models"""

    model: str | None = Field(
        None,
        description="`provider:name` for every stage, or `none`. Unset, the first key found decides.",
    )
    research_model: str | None = Field(None, description="The model that plans and supervises.")
    summarization_model: str | None = Field(None, description="The model that reads pages.")
    compression_model: str | None = Field(
        None, description="The model that condenses notes which overflow a prompt."
    )
    final_report_model: str | None = Field(None, description="The model that writes.")
    review_model: str | None = Field(None, description="The model that reviews and judges claims.")
    fallback_model: str | None = Field(None, description="The model that takes over in an outage.")
    fallback_after_seconds: float = Field(
        30, gt=0, le=3600, description="How long a model must keep failing before the fallback takes over."
    )
    agents: dict[str, AgentOptions] = Field(
        {},
        description="Options of one stage or agent, as in `review.effort=high,research.timeout_seconds=90`.",
    )
    context_window: int | None = Field(
        None, ge=1024, description="The model's window in tokens, where Longdive does not know it."
    )
    takes_images: bool | None = Field(
        None, description="Whether the model can be shown a figure. Unset: only one that is known to."
    )
    extra_body: ExtraBody = Field(
        {}, description='JSON fields to add to each request to a model, as in `{"enable_thinking": false}`.'
    )
    model_timeout_seconds: float = Field(
        600, gt=0, le=3600, description="How long a model may be silent. A reply may take longer."
    )
    input_price: float | None = Field(
        None, ge=0, description="US$ per million input tokens, for a model whose price is unknown."
    )
    output_price: float | None = Field(
        None, ge=0, description="US$ per million output tokens, for a model whose price is unknown."
    )

    @field_validator("agents", mode="before")
    @classmethod
    def _by_known_name(cls, given: object) -> object:
        """Flags and variables are flat, so they spell a key as `name.option`."""
        if not isinstance(given, Mapping):
            raise ValueError("it must be a table, such as review.effort=high")
        known = [*STAGES, *AGENTS, FALLBACK]
        tables: dict[str, Any] = {}
        for key, value in given.items():
            name, _, option = str(key).partition(".")
            if name not in known:
                raise ValueError(f"there is no stage or agent {quotable(name)}; use {', '.join(known)}")
            earlier = tables.get(name)
            table = {option: value} if option else value
            tables[name] = earlier | table if isinstance(earlier, dict) and isinstance(table, dict) else table
        return tables

    def named_models(self) -> dict[str, str]:
        """By stage or agent, for those that were given a model of their own. The fallback is one."""
        flat = {name: getattr(self, f"{name}_model") for name in (*STAGES, FALLBACK)}
        tabled = {name: options.model for name, options in self.agents.items()}
        return {name: model for table in (tabled, flat) for name, model in table.items() if model}

    def options(self, stage: Stage, agent: str | None = None, *, fallback: bool = False) -> AgentOptions:
        """An agent's options override its stage's, and the fallback's override both."""
        merged: dict[str, Any] = {}
        for name in stage, agent, FALLBACK if fallback else None:
            if name and name in self.agents:
                merged |= self.agents[name].model_dump(exclude_none=True)
        return AgentOptions.model_construct(**merged)

    def added_fields(self, stage: Stage, agent: str | None, usual_model: str, model: str) -> dict[str, Any]:
        """The `extra_body` for `model`, field by field. A fallback at another provider has only its own."""
        is_same_provider = model.partition(":")[0] == usual_model.partition(":")[0]
        fields = dict(self.extra_body) if is_same_provider else {}
        for name in *((stage, agent) if is_same_provider else ()), FALLBACK if model != usual_model else None:
            if name and name in self.agents:
                fields |= self.agents[name].extra_body or {}
        return fields

    def stated(self, model: str) -> AgentOptions:
        """What the user said of this model, such as its window and prices. The fallback has only its own."""
        named = self.named_models()
        shared = named.get(FALLBACK) != model or model == self.model
        facts = self.model_dump(include=_MODEL_FACTS) if shared else {}
        for name, options in self.agents.items():
            if named.get(name) == model:
                facts |= options.model_dump(include=_MODEL_FACTS, exclude_none=True)
        return AgentOptions.model_construct(**facts)


def without_own_models(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Stored settings as a later `model` leaves them: it replaces every stage's and agent's own."""
    kept = {name: value for name, value in settings.items() if name not in [f"{s}_model" for s in STAGES]}
    if agents := kept.get("agents"):
        replaced = {"model", *_MODEL_FACTS}
        kept["agents"] = {
            name: {key: value for key, value in options.items() if name == FALLBACK or key not in replaced}
            for name, options in agents.items()
        }
    return kept
