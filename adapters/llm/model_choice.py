"""Which model serves which stage of a run."""

from collections.abc import Mapping

from longdive.adapters.llm.providers import PROVIDERS, split_model
from longdive.core.errors import UsageError
from longdive.core.llm.types import FALLBACK, NO_MODEL, Stage
from longdive.core.settings import Settings

# Each stage, and the others from the most alike to the least.
_ALIKE: dict[Stage, tuple[Stage, ...]] = {
    "research": ("final_report", "review", "summarization", "compression"),
    "summarization": ("compression", "research", "review", "final_report"),
    "compression": ("summarization", "research", "review", "final_report"),
    "final_report": ("research", "review", "summarization", "compression"),
    "review": ("research", "final_report", "summarization", "compression"),
}
_CHEAP_STAGES = ("summarization", "compression")


def choose_models(settings: Settings, environment: Mapping[str, str]) -> dict[str, str]:
    """A stage's own setting, else `model`, else a default of the first provider with a key.

    With no key, a stage borrows the model of the most alike stage that has one. Agents with a model of
    their own, and the fallback, follow the stages.
    """
    named = settings.named_models()
    keyed = next((p for p in PROVIDERS.values() if p.strong_model and p.key(environment)), None)
    local = next((p for p in PROVIDERS.values() if p.is_local(environment)), None)

    def default(stage: Stage) -> str:
        borrowed = [named[other] for other in _ALIKE[stage] if named.get(other, NO_MODEL) != NO_MODEL]
        if borrowed and not keyed:
            return borrowed[0]
        if provider := keyed or local:
            name = provider.cheap_model if stage in _CHEAP_STAGES else provider.strong_model
            return f"{provider.name}:{name}"
        return NO_MODEL

    stages: dict[str, str] = {stage: settings.model or default(stage) for stage in _ALIKE}
    chosen = stages | named
    if chosen.get(FALLBACK) == NO_MODEL or {m for name, m in chosen.items() if name != FALLBACK} == {
        NO_MODEL
    }:
        chosen.pop(FALLBACK, None)
    return chosen


def check_model_names(settings: Settings) -> None:
    """Raise UsageError for a name that no provider could serve. Needs no key."""
    named = settings.named_models()
    for model in (settings.model, *named.values()):
        if model and model != NO_MODEL:
            split_model(model)
    for name, options in settings.agents.items():
        facts = options.context_window, options.input_price, options.output_price, options.takes_images
        if name not in named and any(fact is not None for fact in facts):
            raise UsageError(
                f"agents.{name} gives a window, a price or takes_images, but no model. Add {name}.model."
            )
