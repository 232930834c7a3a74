"""How far a table answers each of its columns."""

from longdive.core.i18n import phrase
from longdive.core.report.types import ItemCoverage, ItemStatus
from longdive.core.table.cell_text import sides
from longdive.core.table.types import Column, Table
from longdive.core.verification.types import FAILED


def column_coverage(table: Table | None, language: str) -> list[ItemCoverage]:
    """An item for each column that sources were read for."""
    if not table:
        return []
    return [
        _item(table, column, language) for column in table.columns if not (column.given or column.formula)
    ]


def _item(table: Table, column: Column, language: str) -> ItemCoverage:
    """It is answered if every row has a value that has not failed, or is known to report none."""
    cells = [row.cells[column.name] for row in table.rows]
    standing = sum(any(side.verdict not in FAILED for side in sides(cell)) for cell in cells)
    if not standing:
        return ItemCoverage(item=column.name, status="open")
    is_whole = standing + sum(cell.status == "not_reported" for cell in cells) == len(cells)
    status: ItemStatus = "answered" if is_whole and not table.quotes_only else "partly"
    return ItemCoverage(item=column.name, status=status, sections=[phrase(language, "table_heading")])
