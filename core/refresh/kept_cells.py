"""Which of a row's cells stand once its sources have changed, and how they join what a new reading finds."""

from collections.abc import Callable, Mapping, Sequence

from longdive.core.evidence import Note
from longdive.core.reading.spans import is_within
from longdive.core.refresh.types import EarlierRow, RecheckedSources
from longdive.core.table.readings import FoundValue, Recheck, SplitCells
from longdive.core.table.settle import settle_cell
from longdive.core.table.types import Cell, Column, Value
from longdive.core.table.values import are_alike
from longdive.core.verification.types import FAILED

_UNREAD = "Its source has changed, and was not read again."


def standing_cells(
    row: EarlierRow, reread: RecheckedSources, columns: Mapping[str, Column], *, is_changed: bool
) -> list[SplitCells]:
    """A value stands if all its quotes from one source do. `is_changed` says that the row's own documents have."""
    sources, changed = {note.label: note.snapshot_id for note in row.notes}, set(reread.changed)

    def standing(labels: Sequence[str]) -> list[str]:
        broken = {sources[label] for label in labels if label not in reread.notes or label in changed}
        return [label for label in labels if sources[label] not in broken]

    def kept(key: str, cell: Cell) -> Cell | None:
        if cell.evidence:
            return _standing_cell(columns[key], cell, standing)
        return None if is_changed else cell

    splits = []
    for part in row.splits:
        cells = {key: kept(key, cell) for key, cell in part.cells.items() if key in columns}
        # What one of a document's rows lacks is said by the cells that they share.
        own = {key: cell or Cell(reason=_UNREAD) for key, cell in cells.items() if cell or not part.split}
        splits.append(SplitCells(split=part.split, cells=own))
    return splits


def _standing_cell(column: Column, cell: Cell, standing: Callable[[Sequence[str]], list[str]]) -> Cell | None:
    values = _values(column.key, "", cell)
    left = [one.model_copy(update={"evidence": kept}) for one in values if (kept := standing(one.evidence))]
    return cell if left == values else settle_cell(column, left) if left else None


def kept_values(splits: Sequence[SplitCells]) -> list[FoundValue]:
    return [
        found
        for part in splits
        for key, cell in part.cells.items()
        for found in _values(key, part.split, cell)
    ]


def _values(key: str, split: str, cell: Cell) -> list[FoundValue]:
    """Those that would settle into this cell."""
    is_conflict = cell.status == "conflict"
    values = cell.values if is_conflict else [cell, *cell.values] if cell.evidence else []
    return [
        FoundValue(
            **value.model_dump(include=set(Value.model_fields)),
            column=key,
            split=split,
            is_best=value is cell,
            is_disputed=is_conflict,
        )
        for value in values
    ]


def values_to_settle(
    recheck: Recheck, fresh: Sequence[FoundValue], columns: Sequence[Column], notes: Mapping[str, Note]
) -> list[FoundValue]:
    """The new values that say something else than the kept ones, after the kept ones of their cells."""
    by_key, kept = {column.key: column for column in columns}, dict[tuple[str, str], list[FoundValue]]()
    for old in kept_values(recheck.kept):
        kept.setdefault((old.split, old.column), []).append(old)

    def repeats(new: FoundValue, old: FoundValue) -> bool:
        column, quotes = by_key[new.column], [notes[label] for label in new.evidence]
        if old.verdict in FAILED:
            return False
        if are_alike(column, old, new) and (new.value, new.date or old.date) == (old.value, old.date):
            return True
        sources = {notes[label].snapshot_id for label in old.evidence}
        return column.kind == "text" and all(
            note.snapshot_id in sources and not is_within(note, recheck.revised) for note in quotes
        )

    news = [
        new
        for new in fresh
        if not (new.refused or any(repeats(new, old) for old in kept.get((new.split, new.column), [])))
    ]
    due = {(new.split, new.column) for new in news}
    due |= {cell for cell, old in kept.items() if recheck.is_unjudged and old[0].verdict == "unchecked"}
    return [*(old for cell, values in kept.items() if cell in due for old in values), *news]


def with_kept(splits: Sequence[SplitCells], recheck: Recheck, *, has_new_sources: bool) -> list[SplitCells]:
    """The kept cells in the place of those for which nothing new was found."""
    joined = {part.split: dict(part.cells) for part in splits}
    for part in recheck.kept:
        cells = joined.setdefault(part.split, {})
        for key, old in part.cells.items():
            # Whether it is still `not_reported` then depends on how much of the new sources was read.
            is_open = key not in recheck.closed or (has_new_sources and old.status == "not_reported")
            if not cells.get(key, Cell()).evidence and (old.evidence or not is_open):
                cells[key] = old
    return [SplitCells(split=split, cells=cells) for split, cells in joined.items()]
