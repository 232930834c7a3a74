"""How far research goes, and what the report looks like."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, field_validator

from longdive.core.settings.base import Group
from longdive.core.time_zones import parse_zone


class ResearchSettings(Group):
    """Research"""

    max_researcher_iterations: int = Field(6, ge=1, le=10, description="Supervisor rounds.")
    max_react_tool_calls: int = Field(6, ge=1, le=30, description="Steps of one researcher.")
    max_concurrent_research_units: int = Field(4, ge=1, le=20, description="Researchers at once.")
    query_variants: int = Field(3, ge=1, le=10, description="Queries a step.")
    max_notes: int | None = Field(
        None,
        ge=1,
        le=50,
        description="Notes from one reading. Unset: no limit; 4 in quick mode, 6 in `solve`.",
    )
    reading_chars: int = Field(
        30_000, ge=500, le=1_000_000, description="Text in one reading prompt, or what the window allows."
    )
    short_source_chars: int = Field(
        100_000,
        ge=0,
        description="A source up to this long is read whole. A longer one is opened by its contents.",
    )
    max_figures: int = Field(
        40, ge=0, le=10_000, description="Figures and scanned pages that a run may show to a model."
    )
    relevance_threshold: float = Field(0.7, ge=0, le=1, description="Sources that score lower are dropped.")
    rerank_top_k: int | None = Field(
        None, ge=1, le=100, description="Sources kept a step. Unset: all that pass."
    )
    rerank_weight_source: Literal["auto", "none"] | dict[str, NonNegativeFloat] = Field(
        "auto", description="`auto` favours primary sources; `none`; or a table of domains and weights."
    )
    max_retries: int = Field(1, ge=0, le=1, description="Passes that the reviewer may order.")


class ReportSettings(Group):
    """Report"""

    report_words: int | None = Field(
        None,
        ge=50,
        le=50_000,
        description="A guide to the length. Unset: the plan sizes it, up to 12,000; "
        "20,000 in thorough mode, 4,000 in follow-ups and 800 in quick mode.",
    )
    report_title: str | None = Field(None, max_length=300, description="The report's heading.")
    strict: bool = Field(
        False,
        description="Drop partial and unsupported claims instead of marking them. "
        "`check` fails on both, and on unchecked ones.",
    )
    report_output: str | None = Field(None, description="One more path for the Markdown.")
    output_language: str | None = Field(
        None, max_length=50, description="The language of all prose. Unset: the question's."
    )
    time_zone: str | None = Field(
        None,
        max_length=100,
        description="Where a new run takes today's date from: Europe/Berlin, or +05:30. Unset: this machine's zone.",
    )

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None:
            parse_zone(name)
        return name
