"""How a table differs from an older one, cell by cell."""

from collections.abc import Hashable, Sequence

from longdive.core.versions.outline import GridCell, GridRow
from longdive.core.versions.pairing import Pair, paired, words_in
from longdive.core.versions.types import CellDiff, Change, ColumnDiff, RowDiff, TableDiff
from longdive.core.versions.words import diff_words, line_key, plain

_SMALL = 20  # A table of no more rows is shown whole.
_Column = tuple[Sequence[GridRow], int]


def diff_table(old: Sequence[GridRow], new: Sequence[GridRow]) -> TableDiff:
    """The first row of each is its header. Either may be empty, for a table that is added or removed."""
    columns = paired(
        _columns(old),
        _columns(new),
        [_heading],
        [_contents, lambda column: words_in(_heading(column))],
    )
    places = [(was[1] if was else None, now[1] if now else None) for was, now, _ in columns]

    def cells(row: Pair[GridRow]) -> list[tuple[GridCell | None, GridCell | None]]:
        return [(_at(row.old, i), _at(row.new, j)) for i, j in places]

    def change_of(row: Pair[GridRow]) -> Change:
        if not (row.old and row.new):
            return "added" if row.new else "removed"
        return "same" if all(_change(*pair) == "same" for pair in cells(row)) else "changed"

    # A row with another name is another row, unless it says much the same. In an evidence table it always is.
    rows = paired(
        old[1:],
        new[1:],
        [lambda row: (row.id, _name(row)) if row.id else tuple(plain(c.line) for c in row.cells), _name],
        [lambda row: set() if row.id else {(n, plain(cell.line)) for n, cell in enumerate(row.cells)}],
    )
    header = cells(Pair(old[0] if old else None, new[0] if new else None))
    changes, shown = [(row, change_of(row)) for row in rows], list(range(len(columns)))
    if len(rows) > _SMALL:
        changes = [(row, change) for row, change in changes if change != "same" or row.moved]
        differing = {n for row, _ in changes for n, pair in enumerate(cells(row)) if _change(*pair) != "same"}
        shown = [
            n for n in shown if not n or n in differing or columns[n].moved or _change(*header[n]) != "same"
        ]

    def diffs(row: Pair[GridRow]) -> list[CellDiff]:
        pairs = cells(row)
        return [_diff(*pairs[n]) for n in shown]

    return TableDiff(
        columns=[ColumnDiff(**dict(_diff(*header[n])), moved=columns[n].moved) for n in shown],
        rows=[RowDiff(change=change, moved=row.moved, cells=diffs(row)) for row, change in changes],
        rows_not_shown=len(rows) - len(changes),
        columns_not_shown=len(columns) - len(shown),
    )


def _columns(rows: Sequence[GridRow]) -> list[_Column]:
    return [(rows, n) for n in range(len(rows[0].cells))] if rows else []


def _heading(column: _Column) -> str:
    rows, n = column
    return plain(rows[0].cells[n].line).casefold()


def _contents(column: _Column) -> set[Hashable]:
    rows, n = column
    return {
        (_name(row), plain(row.cells[n].line))
        for row in rows[1:]
        if row.cells[n].verdict or not row.id or not n
    }


def _name(row: GridRow) -> str:
    return plain(row.cells[0].line).partition(" ⚠")[0].casefold()


def _at(row: GridRow | None, place: int | None) -> GridCell | None:
    return row.cells[place] if row and place is not None else None


def _change(old: GridCell | None, new: GridCell | None) -> Change:
    if not (old and new):
        return "added" if new else "removed" if old else "same"
    is_same = old == new or (old.verdict == new.verdict and line_key(old.line) == line_key(new.line))
    return "same" if is_same else "changed"


def _diff(old: GridCell | None, new: GridCell | None) -> CellDiff:
    was, now = old.verdict if old else None, new.verdict if new else None
    return CellDiff(
        change=_change(old, new),
        pieces=diff_words(old.line if old else None, new.line if new else None),
        verdicts=(was, now) if was and now and was != now else None,
    )
