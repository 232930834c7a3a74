"""When a run stops for its user, and what it may spend."""

from collections.abc import Mapping

from pydantic import Field, NonNegativeFloat, field_validator

from longdive.core.settings.base import Group
from longdive.core.settings.validation import quotable
from longdive.core.sources.search_prices import LIST_PRICES


class ControlSettings(Group):
    """Control"""

    allow_clarification: bool = Field(True, description="Ask back when the question is ambiguous.")
    enable_steering: bool = Field(
        False, description="Wait for you after the plan and each round, or a table's first three rows."
    )
    steering_command_prefix: str = Field(
        "/steer", pattern=r"^\S+$", description="What a typed steer starts with."
    )
    steering_continue_command: str = Field(
        "/continue", pattern=r"^\S+$", description="What you type to leave a checkpoint."
    )
    checkpoint_timeout_seconds: float | None = Field(
        None, gt=0, le=1e9, description="Leave a checkpoint unasked after this long."
    )
    max_cost: float | None = Field(
        None, gt=0, description="Cap on the cost of model calls and searches, in US$."
    )
    search_prices: dict[str, NonNegativeFloat] = Field(
        {}, description="US$ a search, in place of the list price, as in `tavily=0.005,brave=0`."
    )
    max_tokens: int = Field(
        2_000_000,
        ge=0,
        description="Cap on the run's input and output tokens; 0 lifts it. "
        "In thorough mode and for a table the default is 10,000,000.",
    )
    max_minutes: float | None = Field(None, gt=0, description="Cap on the run's working time.")
    researcher_minutes: float = Field(
        20,
        gt=0,
        description="Working time after which a researcher is stopped, with its notes kept. "
        "In thorough mode the default is 120.",
    )
    outage_minutes: float = Field(
        30,
        gt=0,
        description="How long to keep trying a model or search that is unavailable, before waiting for you.",
    )

    @field_validator("search_prices", mode="before")
    @classmethod
    def _by_known_backend(cls, given: object) -> object:
        if not isinstance(given, Mapping) or any(isinstance(price, bool) for price in given.values()):
            raise ValueError("it must be a table of prices, such as tavily=0.005")
        for name in given.keys() - LIST_PRICES.keys():
            raise ValueError(f"there is no search backend {quotable(name)}; use {', '.join(LIST_PRICES)}")
        return given
