"""A table's cells in words, and which quotes they rest on."""

from collections.abc import Iterable, Iterator

from longdive.core.i18n import labelled, phrase
from longdive.core.table.types import Cell, Column, Row, Table, Value
from longdive.core.table.values import shown_value
from longdive.core.text.sanitize import one_line


def sides(cell: Cell) -> list[Value]:
    """What it says now: its value, each side of a conflict, or nothing."""
    return cell.values if cell.status == "conflict" else [cell] if cell.value is not None else []


def researched(table: Table) -> Iterator[tuple[Row, Column, Cell]]:
    """Every cell but those of the user's own file, in reading order."""
    columns = [column for column in table.columns if not column.given]
    return ((row, column, row.cells[column.name]) for row in table.rows for column in columns)


def filled_cells(table: Table) -> int:
    return sum(bool(sides(cell)) for _, _, cell in researched(table))


def labels_of(cell: Cell) -> list[str]:
    """Those behind what it says now."""
    return list(dict.fromkeys(label for value in [cell, *sides(cell)] for label in value.evidence))


def table_labels(table: Table) -> list[str]:
    """Every label that it holds, those of earlier values and of rows that are left out too."""
    labels: list[str] = []
    for row in [*table.rows, *table.left_out]:
        labels += row.evidence
        labels += (e for cell in row.cells.values() for value in [cell, *cell.values] for e in value.evidence)
    return list(dict.fromkeys(labels))


def about_column(column: Column, language: str) -> str:
    if column.given:
        return phrase(language, "column_given")
    formula = column.formula and labelled(language, "formula", column.formula)
    return f"{as_sentence(column.description)} {formula}".strip()


def as_sentence(text: str) -> str:
    text = one_line(text)
    return f"{text}." if text[-1:].isascii() and text[-1:] not in ".?!" else text


def value_text(value: Value, language: str) -> str:
    return with_details(shown_value(value, language), [value.date, value.remark])


def with_details(text: str, details: Iterable[str]) -> str:
    """On one line, with the details in brackets."""
    said = "; ".join(detail.rstrip(".。") for detail in details if detail)
    return one_line(f"{text} ({said})" if said else text)
