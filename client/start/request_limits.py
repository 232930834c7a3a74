"""What a request from outside, over HTTP or MCP, may choose.

It is an allow-list, so a new setting is the operator's alone until it is named here. Paths, endpoints, keys,
private hosts, prices and MCP servers never are.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from longdive.adapters.llm.catalog import cost_usd
from longdive.adapters.llm.model_choice import choose_models
from longdive.client.start.launch import given
from longdive.core.config import Config, with_settings
from longdive.core.errors import UsageError
from longdive.core.knowledge import is_unnamed
from longdive.core.llm.types import NO_MODEL, STAGES
from longdive.core.run_kinds import RUN_KINDS, Mode
from longdive.core.runs import DEFAULT_BACKEND, RunSetup
from longdive.core.settings import Settings
from longdive.core.settings.models import without_own_models
from longdive.core.text.sanitize import one_line

_FREE = (
    "allow_clarification",
    "enable_steering",
    "output_language",
    "precision_answer",
    "report_title",
    "report_words",
    "time_zone",
)
# What a run may spend, and how hard it may work. A request can only lower these.
_CAPPED = (
    "max_cost",
    "max_tokens",
    "max_minutes",
    "max_researcher_iterations",
    "max_react_tool_calls",
    "max_concurrent_research_units",
    "max_analysis_iterations",
    "max_solve_correction_iterations",
    "max_solve_tool_rounds",
    "max_results",
    "max_figures",
    "max_retries",
    "query_variants",
)
# A request adds to the operator's lists, and takes nothing from them.
_ADDED = ("exclude_urls", "exclude_titles")
_CAPS_THAT_ZERO_LIFTS = ("max_tokens",)
CHOOSABLE = tuple(
    name for name in ("model", "search_api", *_FREE, *_ADDED, *_CAPPED) if name in Settings.model_fields
)


class Offer(BaseModel):
    """What the operator has configured."""

    models: list[str]
    search_apis: list[str]
    ceilings: dict[str, float]
    settings: list[str]  # All that a request may set.


def offer(config: Config) -> Offer:
    settings = config.settings
    models = [*choose_models(settings, config.environment).values(), *config.deployment.offered_models]
    values = {name: getattr(settings, name, None) for name in _CAPPED}
    return Offer(
        models=list(dict.fromkeys([*models, NO_MODEL])),
        search_apis=list(dict.fromkeys([*(settings.search_api or [DEFAULT_BACKEND]), "none"])),
        ceilings={name: value for name, value in values.items() if not _is_unlimited(name, value)},
        settings=list(CHOOSABLE),
    )


def unpriced(config: Config) -> list[str]:
    """The offered models under which no cost limit can be kept. An empty name stands for the server's choice."""
    usual = set(choose_models(config.settings, config.environment).values())
    names = set(offer(config).models) - {NO_MODEL}
    found = [
        name for name in names if cost_usd(name, config.settings, input_tokens=1, output_tokens=1) is None
    ]
    return [*found, ""] if usual.intersection(found) else found


def allowed_settings(config: Config, requested: Mapping[str, object]) -> dict[str, Any]:
    """The request's settings, to pass to `Client` or `Run.resume`. Raises UsageError for any that is refused."""
    for name in requested:
        if name not in CHOOSABLE:
            raise UsageError(
                f"A request cannot set {one_line(name, 60)!r}. It may set: {', '.join(CHOOSABLE)}."
            )
    # Compared after parsing, so that no other spelling of a value gets past.
    parsed, offered = with_settings(Settings(), requested), offer(config)
    chosen = {name: getattr(parsed, name) for name in parsed.model_fields_set}
    for name, ceiling in offered.ceilings.items():
        if name in chosen and _passes(name, chosen[name], ceiling):
            raise UsageError(f"{name} is limited to {ceiling:,.10g} on this server. Ask for that or less.")
    for name in chosen.keys() & _ADDED:
        chosen[name] = list(dict.fromkeys([*getattr(config.settings, name), *chosen[name]]))
    if "search_api" in chosen:
        for backend in chosen["search_api"]:
            _check_offered("search backend", backend, offered.search_apis)
    if "model" in chosen:
        _check_offered("model", chosen["model"], offered.models)
        # A stage's or agent's own model would overrule the choice.
        own = config.settings.model_dump(exclude_none=True)
        chosen |= {f"{stage}_model": chosen["model"] for stage in STAGES if f"{stage}_model" in own}
        if own["agents"]:
            chosen["agents"] = without_own_models(own)["agents"]
    return chosen


def limits_for_mode(config: Config, mode: Mode) -> dict[str, Any]:
    """The settings that keep a new run within the ceilings, where its mode has higher defaults."""
    return inherited_limits(
        config, with_settings(Settings(), {**RUN_KINDS[mode].defaults, **given(config.settings)})
    )


def without_default_search(config: Config, chosen: Mapping[str, Any], kb: Sequence[str]) -> dict[str, Any]:
    """For a new run. The form always names its backends, and a named DuckDuckGo has no fallback."""
    is_default = chosen.get("search_api") == [DEFAULT_BACKEND] and not config.settings.search_api
    is_default &= not is_private_by_default(config, kb)  # There, naming it is what asks for the web.
    return {name: value for name, value in chosen.items() if not (is_default and name == "search_api")}


def is_private_by_default(config: Config, kb: Sequence[str] = ()) -> bool:
    """Whether a new run on these knowledge bases, or else the server's default ones, is private."""
    collections = [name for name in kb or config.settings.default_kb if name != "none"]
    setup = RunSetup(collections=collections, private=bool(config.deployment.mcp_servers))
    return setup.is_private(config.settings)


def inherited_limits(config: Config, earlier: Settings) -> dict[str, Any]:
    """The settings that keep a follow-up or refresh within the ceilings, where its earlier run was above them."""
    return {
        name: getattr(config.settings, name)
        for name, ceiling in offer(config).ceilings.items()
        if _passes(name, getattr(earlier, name), ceiling)
    }


def allowed_kb(names: Sequence[str]) -> list[str]:
    """Knowledge bases that the operator made, and not the documents of some run. `Client` refuses unknown ones."""
    for name in names:
        if is_unnamed(name):
            raise UsageError(f"There is no knowledge base {name!r}. Name one that this server lists.")
    return list(names)


def _is_unlimited(name: str, value: object) -> bool:
    return value is None or (value == 0 and name in _CAPS_THAT_ZERO_LIFTS)


def _passes(name: str, value: Any, ceiling: float) -> bool:
    return _is_unlimited(name, value) or value > ceiling


def _check_offered(what: str, value: object, offered: list[str]) -> None:
    if value not in offered:
        raise UsageError(
            f"This server offers no {what} {one_line(str(value), 60)!r}. Choose from: {', '.join(offered)}."
        )
