"""How far `solve` goes, and how code runs."""

from typing import Literal

from pydantic import Field, field_validator

from longdive.core.settings.base import Group, Names

TOOL_NAMES = ("documents", "web", "item", "code", "mcp")


class SolveSettings(Group):
    """Solving and code"""

    max_analysis_iterations: int = Field(5, ge=1, le=20, description="Rounds of questions before solving.")
    max_solve_correction_iterations: int = Field(
        3, ge=0, le=10, description="Times that the checker may send a step back."
    )
    max_solve_tool_rounds: int = Field(
        4, ge=1, le=10, description="Rounds of tool calls in one try at a step."
    )
    check_steps: bool = Field(True, description="Have the checker test each step of a solution.")
    precision_answer: bool = Field(True, description="Put the short answer on top of a solution.")
    disabled_tools: Names = Field(
        [],
        description=f"Tools that `solve` may not use: {', '.join(TOOL_NAMES)}. `code` holds for `ask` too.",
    )
    sandbox: Literal["auto", "monty", "bubblewrap"] = Field(
        "auto", description="Where code runs. `auto` is bubblewrap if it and the extra `science` work."
    )
    code_timeout_seconds: float = Field(10, gt=0, le=600, description="Time limit of one run of code.")
    code_memory_mb: int = Field(1024, ge=64, le=65_536, description="Memory limit of one run of code.")

    @field_validator("disabled_tools")
    @classmethod
    def _known_tools(cls, names: list[str]) -> list[str]:
        if not set(names) <= set(TOOL_NAMES):
            raise ValueError(f"the tools are {', '.join(TOOL_NAMES)}")
        return names
