"""A table in pages that an agent can afford to read."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field

from longdive.core.i18n import phrase
from longdive.core.report.types import Evidence, Report
from longdive.core.table.types import Row, Table, Value
from longdive.core.verification.types import FAILED

PAGE_CHARS = 20_000
_CELL_FIELDS = {"value", "unit", "date", "status", "verdict", "remark", "working"}


class TablePage(BaseModel):
    row_heading: str
    columns: list[dict[str, Any]]
    condition: str
    total_rows: int = Field(description="With those that the condition leaves out, which come last.")
    rows: list[dict[str, Any]] = Field(
        description="Each has `name`, and `cells` by column or `left_out`. An empty cell is `not_reported` if its "
        "sources were read whole, and else `not_read`. A `conflict` has its sides in `values`."
    )
    next_row: int | None = Field(description="The `first_row` of the next page, if there is one.")


def page_of(
    table: Table, evidence: Sequence[Evidence], first: int, *, with_quotes: bool
) -> tuple[TablePage, set[str]]:
    """With the ids of the evidence that it cites. `with_quotes` leaves room for those."""
    by_id, every = {item.id: item for item in evidence}, [*table.rows, *table.left_out]
    rows, cited, size = list[dict[str, Any]](), set[str](), 0
    for at, row in enumerate(every[first:], first):
        shown = _row(row, by_id, is_left_out=at >= len(table.rows))
        values = [value for cell in row.cells.values() for value in (cell, *cell.values)]
        labels = by_id.keys() & {*row.evidence, *(label for value in values for label in value.evidence)}
        is_doubtful = any(value.verdict in FAILED for value in values)
        size += len(json.dumps(shown, ensure_ascii=False))
        size += sum(len(by_id[label].model_dump_json()) for label in labels if with_quotes or is_doubtful)
        if rows and size > PAGE_CHARS:
            break
        rows.append(shown)
        cited |= labels
    page = TablePage(
        row_heading=table.row_heading,
        columns=[
            {"type": column.type} | column.model_dump(exclude_defaults=True) for column in table.columns
        ],
        condition=table.condition,
        total_rows=len(every),
        rows=rows,
        next_row=first + len(rows) if first + len(rows) < len(every) else None,
    )
    return page, cited


def without_table(report: Report) -> str:
    """Its Markdown, less the two sections that grow with the rows."""
    headings = tuple(f"## {phrase(report.language, key)}\n" for key in ("table_heading", "sources"))
    sections = re.split(r"(?m)^(?=## )", report.markdown)
    return "".join(section for section in sections if not section.startswith(headings)).strip()


def _row(row: Row, by_id: Mapping[str, Evidence], *, is_left_out: bool) -> dict[str, Any]:
    shown = row.model_dump(
        include={"name", "other_names", "reason", "filled", "unconfirmed"}, exclude_defaults=True
    )
    shown |= _cited(row.evidence, by_id)
    if is_left_out:
        return shown | {"left_out": True}
    cells = {}
    for name, cell in row.cells.items():
        sides = {"values": [_value(side, by_id) for side in cell.values]} if cell.values else {}
        cells[name] = {"value": cell.value, "status": cell.status} | _value(cell, by_id) | sides
    return shown | {"cells": cells}


def _value(value: Value, by_id: Mapping[str, Evidence]) -> dict[str, Any]:
    return value.model_dump(include=_CELL_FIELDS, exclude_defaults=True) | _cited(value.evidence, by_id)


def _cited(labels: Sequence[str], by_id: Mapping[str, Evidence]) -> dict[str, Any]:
    """Until there is a report, sources have no numbers."""
    known = [label for label in labels if label in by_id]
    return {"evidence": known, "sources": sorted({by_id[label].source for label in known})} if known else {}
