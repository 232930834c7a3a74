"""Counts, ranges and medians over a table's columns, as a source that a summary can cite and a judge can read."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longdive.core.evidence import TABLE_FIGURES, Note, Snapshot, Span
from longdive.core.hashing import key_of
from longdive.core.i18n import phrase
from longdive.core.table.arithmetic import amount_of, tidy
from longdive.core.table.cell_claims import why_empty
from longdive.core.table.cell_text import sides
from longdive.core.table.cell_units import readings_of
from longdive.core.table.layout import ColumnLayout, table_layout
from longdive.core.table.types import Cell, Column, Row, Table, Value
from longdive.core.table.values import rounded, shown_value
from longdive.core.text.sanitize import counted, one_line
from longdive.core.verification.types import SOUND

FIGURES_TOPIC = "table"
_NAMED = 6
_RANKED_WHOLE, _AT_EACH_END = 12, 3
_UNITS = 4
_KINDS = 12
_NAME_CHARS = 120
_UNSOUND = {
    "partial": "Has a value that is only partly supported, so it is in none of those figures",
    "unsupported": "Has a value that its quote does not support",
    "unchecked": "Has a value that was not checked, so it is in none of those figures",
}
_EMPTY = {
    "cell_not_reported": "Not reported by the row's sources, which were read whole",
    "cell_not_read": "No value found, though the sources may have one",
    "cell_not_calculable": "Not calculable, since an input is missing, disputed or unusable",
    "cell_dropped": "Its value was dropped for lack of support",
}


class _Entry(NamedTuple):
    name: str
    cell: Cell
    said: str
    order: float | str = 0


def figures_of(table: Table, language: str, more: Sequence[str] = ()) -> tuple[Snapshot, list[Note]]:
    """A note on the rows, and one on each column and each of `more`. Like any output of code, they are in English."""
    columns = table_layout(table, "en").columns
    blocks = ["\n".join(_of_rows(table)), *("\n".join(_of_column(table, own)) for own in columns), *more]
    text, title = "\n\n".join(blocks), phrase(language, "table_figures")
    snapshot = Snapshot(url=f"{TABLE_FIGURES}{key_of(text)[:12]}", title=title, text=text)
    notes, start = [], 0
    for block in blocks:
        span, point = Span(start, start + len(block)), block.partition("\n")[0]
        notes.append(
            Note(topic_id=FIGURES_TOPIC, snapshot_id=snapshot.id, spans=[span], quote=block, point=point)
        )
        start = span.end + 2
    return snapshot, notes


def _name(row: Row) -> str:
    return one_line(row.label, 2 * _NAME_CHARS)


def _rows(names: Sequence[str]) -> str:
    """How many, and which."""
    listed = "; ".join([*names[:_NAMED], *(["and others"] if names[_NAMED:] else [])])
    return f"{counted(len(names), 'row')} ({listed})"


def _of_rows(table: Table) -> Iterator[str]:
    kind = f", one for each “{one_line(table.row_heading)}”" if table.row_heading else ""
    yield f"The table has {_rows(list(map(_name, table.rows)))}{kind}."
    if table.condition:
        yield f"The condition for a row: {one_line(table.condition)}"
    groups = {
        "Left out as not belonging, and not counted here": table.left_out,
        "In the table, though not confirmed to meet it": [row for row in table.rows if row.unconfirmed],
        "Not researched": [row for row in table.rows if not row.filled],
    }
    yield from (f"{words}: {_rows(list(map(_name, rows)))}." for words, rows in groups.items() if rows)


def _of_column(table: Table, layout: ColumnLayout) -> Iterator[str]:
    column = layout.column
    sound, others = list[_Entry](), dict[str, list[str]]()
    for row in table.rows:
        cell = row.cells[column.name]
        if cell.value is not None and (cell.verdict in SOUND or column.given):
            sound.append(_Entry(_name(row), cell, one_line(layout.in_full(cell), _NAME_CHARS)))
        elif cell.status == "conflict":
            said = " or ".join(map(_said, cell.values))
            others.setdefault("Sources disagree", []).append(f"{_name(row)}: {said}")
        else:
            empty = "Blank in the user's file" if column.given else _EMPTY[why_empty(column, cell)]
            why = _UNSOUND[cell.verdict or "unchecked"] if sides(cell) else empty
            others.setdefault(why, []).append(_name(row))
    about = "from the user's file" if column.given else column.description or column.formula
    yield (
        f"Column “{one_line(column.name)}”{f' ({one_line(about, 200)})' if about else ''}: "
        f"{len(sound):,} of {counted(len(table.rows), 'row')} have a {'value' if column.given else 'checked value'}."
    )
    numbers = [entry for entry in sound if type(entry.cell.value) in (int, float)]
    if numbers:
        yield from _of_numbers(numbers, layout, is_all=len(numbers) == len(sound))
        if inexact := [f"{e.name}: {e.said}" for e in sound if isinstance(e.cell.value, str)]:
            yield f"Not an exact number, so in none of those figures: {_rows(inexact)}."
    elif sound and column.kind == "date":
        yield from _ranked([e._replace(order=str(e.cell.value)) for e in sound], "Latest", "Earliest")
    elif sound:
        yield from _of_words(sound, column)
    yield from (f"{why}: {_rows(names)}." for why, names in others.items())


def _said(value: Value) -> str:
    return one_line(shown_value(value), _NAME_CHARS)


def _of_numbers(entries: Sequence[_Entry], layout: ColumnLayout, *, is_all: bool) -> Iterator[str]:
    groups: dict[object, list[_Entry]] = {}
    for entry in entries:
        groups.setdefault(_measure(entry.cell.unit), []).append(entry)
    if len(groups) > 1:
        yield "Its values are in units that cannot be compared, so each figure is for one of those only."
    largest_first = sorted(groups.values(), key=len, reverse=True)
    for group in largest_first[:_UNITS]:
        unit = Counter(entry.cell.unit for entry in group).most_common(1)[0][0]
        if len(groups) > 1 or not is_all:
            yield f"Of the {counted(len(group), 'exact value')} {f'in {unit}' if unit else 'with no unit'}:"
        yield from _of_like_numbers(group, layout, unit)
    if rest := [entry.name for group in largest_first[_UNITS:] for entry in group]:
        yield f"In yet other units: {_rows(rest)}."


def _measure(unit: str) -> object:
    """The same for units that a factor converts. A price for each user is not one for all."""
    counted_things = [term.casefold() for term in unit.split("/") if not readings_of(term)]
    return amount_of(1, unit).dimensions, *counted_things


def _of_like_numbers(entries: Sequence[_Entry], layout: ColumnLayout, unit: str) -> Iterator[str]:
    def shown(number: float) -> str:
        """Converted values have no exact median."""
        is_converted = any(entry.cell.unit != unit for entry in entries)
        number = rounded(number) if any(entry.cell.working for entry in entries) else number
        value = Value(value=tidy(float(f"{number:.3g}") if is_converted else number), unit=unit)
        return f"{'about ' if is_converted else ''}{layout.in_full(value)}"

    size = amount_of(1, unit).size
    numbers = [float(e.cell.value or 0) * (amount_of(1, e.cell.unit).size / size) for e in entries]
    ordered = [entry._replace(order=tidy(number)) for entry, number in zip(entries, numbers, strict=True)]
    yield from _ranked(ordered, "Highest", "Lowest")
    if len(numbers) > 2:
        yield f"Median: {shown(statistics.median(numbers))}."
    if numbers[1:] and not any(sign in unit for sign in ("%", "/", "per ", "°")):
        total = shown(math.fsum(numbers))
        yield f"Sum, which means something only if the rows measure one thing and do not overlap: {total}."
    if len({entry.cell.date for entry in entries} - {""}) > 1:
        yield "These values are for different dates."


def _ranked(entries: Sequence[_Entry], top: str, bottom: str) -> Iterator[str]:
    """Rows that tie share a place, so that none passes for the only one."""
    ties: dict[float | str, list[_Entry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.order, reverse=True):
        ties.setdefault(entry.order, []).append(entry)

    def listed(places: Sequence[Sequence[_Entry]]) -> str:
        names = [[f"{e.name} ({e.cell.date})" if e.cell.date else e.name for e in tied] for tied in places]
        return "; then ".join(
            f"{tied[0].said} for {_rows(own) if own[1:] else own[0]}"
            for tied, own in zip(places, names, strict=True)
        )

    places = list(ties.values())
    if not places[1:]:
        yield f"The only value: {listed(places)}."
    elif len(places) <= _RANKED_WHOLE:
        yield f"From {top.lower()} to {bottom.lower()}: {listed(places)}."
    else:
        yield f"{top}: {listed(places[:_AT_EACH_END])}."
        yield f"{bottom}: {listed(places[::-1][:_AT_EACH_END])}."


def _of_words(entries: Sequence[_Entry], column: Column) -> Iterator[str]:
    """Free text is counted only where it falls into a few kinds, since other words may mean the same."""
    kinds: dict[str, list[_Entry]] = {}
    for entry in entries:
        kinds.setdefault(shown_value(entry.cell).casefold(), []).append(entry)
    if column.kind in ("boolean", "choice") or len(kinds) <= min(_KINDS, len(entries) - 1):
        for same in sorted(kinds.values(), key=len, reverse=True):
            share = f"{len(same) / len(entries):.1%} of those with a value"
            yield f"“{same[0].said}”: {_rows([entry.name for entry in same])}, {share}."
