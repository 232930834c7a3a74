"""Checks the rows and columns that a table is asked with."""

from collections.abc import Sequence

from longdive.core.config import Config
from longdive.core.run_kinds import RUN_KINDS, ResearchMode
from longdive.core.table.columns import AskedColumn, asked_columns
from longdive.core.table.plan import GivenRow, TableRequest

# A table is one kind of run at any depth, so its mode stands for these settings.
MODE_SETTINGS: dict[ResearchMode, dict[str, object]] = {
    "deep": {},
    "quick": {"max_react_tool_calls": 1},
    "thorough": {**RUN_KINDS["thorough"].defaults, "short_source_chars": 1_000_000_000},
}


def table_request(
    config: Config, columns: Sequence[AskedColumn] | str, rows: Sequence[str] | str, row_per_document: bool
) -> TableRequest:
    named = [GivenRow(name=name) for name in ([rows] if isinstance(rows, str) else rows)]
    return TableRequest(columns=asked_columns(columns), rows=named, row_per_document=row_per_document)
