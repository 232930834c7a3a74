"""A table's cells as a report's claims."""

from collections import Counter
from collections.abc import Sequence

from longdive.core.i18n import labelled, phrase
from longdive.core.report.types import Claim
from longdive.core.table.cell_text import labels_of, researched, sides, value_text
from longdive.core.table.formulas import with_calculated
from longdive.core.table.types import Cell, Column, Row, Table, Value
from longdive.core.verdicts import Verdict
from longdive.core.verification.types import FAILED

CELL_LIMITS = ("cells_empty", "cells_conflicting", "cells_unjudged")  # The phrases that open them.
EMPTY = ("cell_not_reported", "cell_not_read", "cell_not_calculable")

_WEAKEST_FIRST: Sequence[Verdict] = (
    "unsupported",
    "partial",
    "unchecked",
    "inferred",
    "computed",
    "supported",
)


def cell_claim(row: Row, column: Column, cell: Cell, language: str) -> Claim:
    """Of a filled cell. A conflict is only as sound as its weaker side."""
    weakest = min(sides(cell), key=lambda side: _WEAKEST_FIRST.index(side.verdict or "unchecked"))
    text = f"{row.label} | {column.name}: {' / '.join(value_text(side, language) for side in sides(cell))}"
    return Claim(
        text=text,
        kind="cell",
        evidence=labels_of(cell),
        verdict=weakest.verdict or "unchecked",
        reason=weakest.reason or weakest.working,
        conflict=text if cell.status == "conflict" else "",
    )


def without_failed(table: Table, language: str) -> tuple[Table, list[Claim]]:
    """The table with no value that failed its check, nor one calculated from such; and the claims of those."""
    rows, dropped = [], list[Claim]()
    for row in table.rows:
        kept = {name: _without_failed(cell) for name, cell in row.cells.items()}
        if kept != row.cells:
            anew = with_calculated(table.columns, dict(kept))
            kept |= {c.name: anew[c.name] for c in table.columns if c.formula and sides(kept[c.name])}
            for column in table.columns:
                for side in filter(_has_failed, sides(row.cells[column.name])):
                    claim = cell_claim(row, column, _as_cell(side), language)
                    dropped.append(claim.model_copy(update={"evidence": []}))
        rows.append(row.model_copy(update={"cells": kept}))
    return table.model_copy(update={"rows": rows}), dropped


def cell_limits(table: Table, language: str) -> list[str]:
    """How many cells are empty, in conflict or unjudged."""
    cells = [cell for _, _, cell in researched(table)]
    counts = Counter(why_empty(column, cell) for _, column, cell in researched(table) if not sides(cell))
    empty = [f"{counts[word]} {phrase(language, word)}" for word in EMPTY if counts[word]]
    unchecked = sum(any(side.verdict in (None, "unchecked") for side in sides(cell)) for cell in cells)
    said = [
        phrase(language, "comma").join(empty),
        sum(cell.status == "conflict" for cell in cells),
        0 if table.quotes_only else unchecked,
    ]
    return [labelled(language, key, value) for key, value in zip(CELL_LIMITS, said, strict=True) if value]


def is_dropped(cell: Cell) -> bool:
    return cell.verdict in FAILED and not sides(cell)


def why_empty(column: Column, cell: Cell) -> str:
    """The phrase that stands in the place of its value."""
    if is_dropped(cell):
        return "cell_dropped"
    if column.formula:
        return "cell_not_calculable"
    return "cell_not_reported" if cell.status == "not_reported" else "cell_not_read"


def own_reason(column: Column, cell: Cell) -> str:
    """Why it is empty, where that tells of this cell and not of how far its row was read."""
    return cell.reason if column.formula or cell.status == "not_reported" else ""


def _has_failed(value: Value) -> bool:
    return value.value is not None and value.verdict in FAILED


def _as_cell(value: Value) -> Cell:
    return Cell(**value.model_dump(include=set(Value.model_fields)), status="found")


def _without_failed(cell: Cell) -> Cell:
    if not any(map(_has_failed, [cell, *cell.values])):
        return cell
    standing = [side for side in sides(cell) if not _has_failed(side)]
    if not standing:
        return Cell(verdict=sides(cell)[0].verdict if sides(cell) else cell.verdict)
    if cell.status != "conflict":
        return cell.model_copy(update={"values": [v for v in cell.values if not _has_failed(v)]})
    if not standing[1:]:
        return _as_cell(standing[0])
    evidence = list(dict.fromkeys(label for side in standing for label in side.evidence))
    return cell.model_copy(update={"values": standing, "evidence": evidence})
