"""The header of a table: each column gets all the names that stand over it, in one cell."""

from collections import Counter
from collections.abc import Sequence

from longdive.adapters.documents.pdf.grid import Column, nearest, split_at_columns, touched
from longdive.adapters.documents.pdf.page import Phrase, Rect, Row


def names_of(lines: Sequence[Row], columns: list[Column], rules: Sequence[Rect]) -> list[list[Phrase]]:
    """For each column, from the top down. A column that has only a name is added to `columns`."""
    lines = [[part for cell in line for part in split_at_columns(columns, cell)] for line in lines]
    if lines:
        _add_empty_columns(max(reversed(lines), key=len), columns)
    names: list[list[Phrase]] = [[] for _ in columns]
    reach = [Column(column.left, column.right) for column in columns]  # With the names found so far.
    below: dict[Phrase, range] = {}
    for line in reversed(lines):
        spans = {cell: _span(cell, line, reach, names, below, rules) for cell in line}
        _tell_apart(spans, reach, names)
        for cell, span in spans.items():
            for index in span:
                names[index].insert(sum(name in spans for name in names[index]), cell)
            if len(span) == 1 and len(touched(reach, cell)) <= 1:
                column = reach[span[0]]
                column.left, column.right = min(column.left, cell.left), max(column.right, cell.right)
        below |= spans
    return names


def _add_empty_columns(line: Row, columns: list[Column]) -> None:
    named = {index for cell in line for index in touched(columns, cell)}
    empty = [cell for cell in line if not touched(columns, cell)]
    new = []
    for cell in empty:
        if (index := nearest(columns, cell)) in named or any(
            nearest(columns, other) == index
            and _distance(columns[index], other) < _distance(columns[index], cell)
            for other in empty
        ):
            new.append(Column(cell.left, cell.right))
    columns[:] = sorted([*columns, *new], key=lambda column: column.left)


def _distance(column: Column, cell: Phrase) -> float:
    return max(column.left - cell.right, cell.left - column.right)


def _span(
    cell: Phrase,
    line: Row,
    columns: Sequence[Column],
    names: Sequence[Sequence[Phrase]],
    below: dict[Phrase, range],
    rules: Sequence[Rect],
) -> range:
    own = touched(columns, cell) or [nearest(columns, cell)]
    if own[0] == 0 and cell.left < columns[0].middle:
        return range(1)
    for rule in rules:
        is_under = (
            -0.1 * cell.size < rule.top - cell.y < 0.9 * cell.size and rule.left < cell.middle < rule.right
        )
        if is_under and sum(rule.left < other.middle < rule.right for other in line) == 1:
            ruled = [n for n, column in enumerate(columns) if rule.left - 2 < column.middle < rule.right + 2]
            if ruled and ruled[0] and ruled[0] <= own[0] and own[-1] <= ruled[-1]:
                return range(ruled[0], ruled[-1] + 1)
    if not any(names):
        return range(own[0], own[-1] + 1) if len(line) < len(columns) - 1 else _one(nearest(columns, cell))
    # The first line of a name that is wrapped spans what its second line does.
    for other, span in below.items():
        is_wrapped = other.y - cell.y < 1.5 * cell.size and abs(other.middle - cell.middle) < 0.6 * cell.size
        if (
            is_wrapped
            and len(span) > 1
            and not any(other is not o and o.y == other.y and _overlap(cell, o) for o in below)
        ):
            return span
    if len(touched(columns, cell)) == 1 and _is_in_line(cell, columns[own[0]], names[own[0]]):
        return _one(own[0])
    return _centred(cell, line, columns, own)


def _one(index: int) -> range:
    return range(index, index + 1)


def _overlap(cell: Phrase, other: Phrase) -> bool:
    return other.left < cell.right and cell.left < other.right


def _is_in_line(cell: Phrase, column: Column, names: Sequence[Phrase]) -> bool:
    under = names[0] if names else column
    offsets = (cell.left - under.left, cell.right - under.right, cell.middle - under.middle)
    return min(map(abs, offsets)) < 0.8 * cell.size


def _centred(cell: Phrase, line: Row, columns: Sequence[Column], own: Sequence[int]) -> range:
    """The widest run of columns that a name is centred over, short of the next name's."""
    free = [
        index
        for index, column in enumerate(columns)
        if index in own or (index and min(line, key=lambda other: abs(other.middle - column.middle)) is cell)
    ]
    spans = [range(first, last + 1) for first in free for last in free if first <= own[0] and own[-1] <= last]

    def offset(span: range) -> float:
        return abs((columns[span[0]].left + columns[span[-1]].right) / 2 - cell.middle)

    best = min(map(offset, spans))
    return max(
        (span for span in spans if offset(span) <= max(best + 0.5 * cell.size, 1.5 * cell.size)), key=len
    )


def _tell_apart(
    spans: dict[Phrase, range], columns: Sequence[Column], names: Sequence[Sequence[Phrase]]
) -> None:
    """Where the same names come round again, each round is a group, and has one of the names above."""
    texts = [" ".join(name.text for name in own) for own in names]
    groups = [cell for cell, span in spans.items() if span[0]]
    repeated = [index for index, text in enumerate(texts) if index and text and Counter(texts)[text] > 1]
    if len({cell.text for cell in groups}) < 2 or not repeated:
        return
    starts = [index for index in repeated if texts[index] == texts[repeated[0]]]
    rounds = [range(start, stop) for start, stop in zip(starts, [*starts[1:], repeated[-1] + 1], strict=True)]
    inside = [
        [cell for cell in groups if spans[cell][0] in span or spans[cell][-1] in span] for span in rounds
    ]
    if all(len(cells) == 1 for cells in inside) and len({cells[0] for cells in inside}) == len(rounds):
        for (cell,), span in zip(inside, rounds, strict=True):
            spans[cell] = range(min(span[0], spans[cell][0]), max(span[-1], spans[cell][-1]) + 1)
