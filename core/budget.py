"""What a run may still spend."""

import math
from dataclasses import dataclass
from typing import Self

from longdive.core.errors import UserActionRequired
from longdive.core.runs import Usage
from longdive.core.settings import Settings
from longdive.core.text.sanitize import counted, dollars

# Stands in for a cap's name. A run that must finish without its model delivers what one with a spent budget does.
UNAVAILABLE = "The run was told to finish while a model or a service could not be used."
_ROUNDING_USD = 1e-12  # Prices that add up to just the cap can pass it as floats.


@dataclass(frozen=True)
class Spend:
    tokens: float = 0
    cost_usd: float = 0.0

    def __add__(self, other: Self) -> "Spend":
        return Spend(self.tokens + other.tokens, self.cost_usd + other.cost_usd)

    def __sub__(self, other: Self) -> "Spend":
        return Spend(self.tokens - other.tokens, self.cost_usd - other.cost_usd)

    def passes(self, limit: "Spend") -> str | None:
        """The name of the cap that this much would pass."""
        if self.cost_usd > limit.cost_usd + _ROUNDING_USD:
            return "max_cost"
        return "max_tokens" if self.tokens > limit.tokens else None

    def at_most(self, other: "Spend") -> "Spend":
        return Spend(min(self.tokens, other.tokens), min(self.cost_usd, other.cost_usd))

    def at_least(self, other: "Spend") -> "Spend":
        return Spend(max(self.tokens, other.tokens), max(self.cost_usd, other.cost_usd))

    def times(self, factor: float) -> "Spend":
        return Spend(self.tokens * factor, self.cost_usd * factor)


def spend_cap(settings: Settings) -> Spend:
    return Spend(settings.max_tokens or math.inf, settings.max_cost or math.inf)


def caps(settings: Settings) -> dict[str, float]:
    """The caps that are set, by name."""
    values = {name: getattr(settings, name) for name in ("max_cost", "max_tokens", "max_minutes")}
    return {name: value for name, value in values.items() if value}


def describe_cap(name: str, settings: Settings) -> str:
    value = caps(settings)[name]
    return f"{name} {value:,}" if isinstance(value, int) else f"{name} {value:g}"


def evaluation_cap_reached(run_id: str, settings: Settings) -> UserActionRequired:
    """An evaluation waits at its cap, because a task that was cut short for it would score lower."""
    return UserActionRequired(
        f"The evaluation has reached {describe_cap('max_cost', settings)}. "
        f"`longdive finish {run_id}` sums up what is done. To go on, give a higher --max-cost.",
        need="credit",
    )


def unknown_price(model: str) -> str:
    return (
        f"max_cost cannot be kept, because the price of {model} is unknown. "
        "Give --input-price and --output-price (US$ per million tokens), or use --max-tokens."
    )


def describe_usage(usage: Usage) -> str:
    cost = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"
    total = f"{counted(usage.calls, 'model call')}, {usage.tokens:,} tokens, {cost}"
    return f"{total}, counting {describe_lost(usage)}" if usage.lost_attempts else total


def describe_lost(usage: Usage) -> str:
    """The part of the totals that may have been billed for nothing."""
    tokens = [f"{usage.lost_tokens:,} tokens"] if usage.lost_tokens else []
    cost = [dollars(usage.lost_cost_usd)] if usage.lost_cost_usd else []
    at_most = f" at up to {' and '.join(tokens + cost)}" if tokens or cost else ""
    return f"{counted(usage.lost_attempts, 'lost attempt')}{at_most}"
