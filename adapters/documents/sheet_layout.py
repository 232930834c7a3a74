"""Where the tables of a sheet lie, and which of their rows name the columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from statistics import median_high
from typing import Literal, NamedTuple

from longdive.core.text.table_scales import names_a_unit, scale_words

_ROWS_ABOVE_A_HEADER = 10
_HEADER_ROWS = 5
_SAMPLE_ROWS = 50
_NEAR_ROWS = 4
_NEAR_YEARS = 10

_YEAR = r"(?:1[89]|20)\d\d"
_PERIOD = re.compile(
    rf"(?:[^\W\d]{{1,9}}\d?[-. ]*)?{_YEAR}(?:[-–/.]\d{{1,4}}){{0,2}}(?:[ T][\d:]+| ?[A-Z]{{1,2}}\d?|\*)?|"
    rf"\d\d?[-./]\d\d?[-./]{_YEAR}|"
    r"\d{1,3} ?[-–] ?\d{1,3}"  # A band, as of ages, names a column as a year does.
)
# An amount with perhaps a currency and a short unit, or a formula that stands for one.
_FIGURE = re.compile(
    r"=.+|[^\w]*(?:[A-Z]{1,3}\$ ?|[A-Z]{3} ?|(?:kr|Rs)\.? ?)?\d[\W\d]*(?:[eE][-+]?\d+)?"
    r"(?:(?!st|nd|rd|th)[^\W\d]{1,4}(?:[/^]\w{1,4}|[.²³])?)?(?: \(in full .*)?"
)
_NO_VALUE = re.compile(r"\W*|#.*|n[./]?[ad]\.?|nan|null|none|nil|tb[acd]|unknown|x", re.IGNORECASE)
NOTE = re.compile(r"[*†^]|(?:notes?|sources?)\b", re.IGNORECASE)

Kind = Literal["figure", "period", "word", "none"]


@dataclass(slots=True)
class Row:
    cells: dict[int, str] = field(default_factory=dict)  # Those that are filled, by column.
    spans: dict[int, int] = field(default_factory=dict)  # The last column of each merged cell.
    is_merged_upward: bool = False
    follows_gap: bool = False
    stands_out: bool = False  # It is bold, or the file calls it a header.


class Table(NamedTuple):
    titles: list[Row]
    header: dict[int, str]
    body: list[Row]


def tables_in(rows: list[Row]) -> Iterator[Table]:
    for side in _side_by_side(rows):
        for band in _stacked(side):
            parts = _side_by_side(band)
            for part in parts:
                yield from map(table_of, _stacked(part) if len(parts) > 1 else [part])


@lru_cache(4096)
def kind_of(cell: str) -> Kind:
    cell = cell.strip()[:80]
    if _NO_VALUE.fullmatch(cell):
        return "none"
    return "period" if _PERIOD.fullmatch(cell) else "figure" if _FIGURE.fullmatch(cell) else "word"


def column_kind(rows: Sequence[Row], column: int) -> Kind:
    kinds = Counter(kind_of(row.cells[column]) for row in rows if column in row.cells and len(row.cells) > 1)
    del kinds["none"]
    return kinds.most_common(1)[0][0] if kinds else "none"


def _has_figures(row: Row) -> bool:
    return any(kind_of(cell) == "figure" and not names_a_unit(cell) for cell in row.cells.values())


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """An empty column parts two tables only if each has labels of its own. Others just space a table out."""
    used = sorted({column for row in rows for column in row.cells})
    edges = [0, *(index for index in range(1, len(used)) if used[index] > used[index - 1] + 1), len(used)]
    groups = [used[start:end] for start, end in pairwise(edges)]
    if len(groups) < 2:
        return [rows]
    sample, sides = rows[:_SAMPLE_ROWS], groups[:1]
    for index, group in enumerate(groups[1:], 1):
        # Labels may stand a spacing column away from their figures.
        whole = group if len(group) > 1 else [column for near in groups[index : index + 2] for column in near]
        if _are_apart(sample, sides[-1], whole):
            sides.append([])
        sides[-1] += group
    return _cut(rows, sides) if len(sides) > 1 else [rows]


def _are_apart(rows: list[Row], left_columns: list[int], right_columns: list[int]) -> bool:
    sides = _cut(rows, [left_columns, right_columns])
    left, right = ([row for row in side if len(row.cells) > 1] for side in sides)
    if len(left) < 2 or len(right) < 2:
        return False
    label, name = column_kind(right[1:], right_columns[0]), right[0].cells.get(right_columns[0], "")
    if name == left[0].cells.get(left_columns[0]):
        return True
    if label != "word" and not (label == "period" and kind_of(name) == "word"):
        return False
    return len(left) != len(right) or all(
        any(column_kind(side[1:], column) in ("figure", "period") for column in columns[1:])
        for side, columns in ((left, left_columns), (right, right_columns))
    )


def _cut(rows: list[Row], sides: list[list[int]]) -> list[list[Row]]:
    side_of = {column: index for index, side in enumerate(sides) for column in side}
    parts, last_seen = [list[Row]() for _ in sides], [-1] * len(sides)
    for number, row in enumerate(rows):
        for column, cell in row.cells.items():
            if (side := side_of.get(column)) is None:
                continue
            if last_seen[side] < number:
                follows_gap = row.follows_gap or last_seen[side] < number - 1
                parts[side].append(replace(row, cells={}, follows_gap=follows_gap))
                last_seen[side] = number
            parts[side][-1].cells[column] = cell
    return parts


def _stacked(rows: list[Row]) -> list[list[Row]]:
    """An empty row or a title ends a table only where a new header follows it."""
    full = [index for index, row in enumerate(rows) if len(row.cells) > 1]
    starts, first = [0], 0  # `first` is where in `full` the open table begins.
    for place, (previous, index) in enumerate(pairwise(full), 1):
        is_set_off = rows[index].follows_gap or rows[index].stands_out > rows[previous].stands_out
        if index == previous + 1 and not is_set_off:
            continue
        above = [rows[near] for near in full[max(first + 1, place - _NEAR_ROWS) : place]]
        below = [rows[near] for near in full[place + 1 : place + 1 + _NEAR_ROWS]]
        below = below[: next((n for n, row in enumerate(below) if n and row.follows_gap), None)]
        has_gap = any(row.follows_gap for row in rows[previous + 1 : index + 1])
        if above and below and _is_new_header(rows[index], rows[full[first]], above, below, has_gap=has_gap):
            starts.append(index - _count_titles(rows[previous + 1 : index], rows[index]))
            first = place
    return [rows[start:end] for start, end in pairwise([*starts, len(rows)])]


def _count_titles(between: list[Row], header: Row) -> int:
    """How many of the lines between two tables lead in to the second. The others are the first one's notes."""
    for index, (row, under) in enumerate(pairwise([*between, header])):
        stands_alone = under is not header and under.follows_gap
        if (
            row.follows_gap
            and not NOTE.match(text := line_of(row))
            and not (stands_alone and scale_words(text))
        ):
            return len(between) - index
    return 1 if between and not header.follows_gap else 0


def _is_new_header(row: Row, header: Row, above: list[Row], below: list[Row], *, has_gap: bool) -> bool:
    if row.cells == header.cells:
        return True
    if _has_figures(row):
        return False
    was = {column: column_kind(above, column) for column in row.cells}
    periods = [column for column, cell in row.cells.items() if kind_of(cell) == "period"]
    if any(was[column] == "period" == column_kind(below, column) for column in periods):
        return False
    if row.stands_out and not above[-1].stands_out and not below[0].stands_out:
        return True
    seen = {cell for near in (*above, *below) for cell in near.cells.values()}
    names = {c: cell for c, cell in row.cells.items() if kind_of(cell) != "none" and cell not in seen}
    # Names stand over amounts, or where the table above had them.
    odd = [
        cell
        for column, cell in names.items()
        if {was[column], column_kind(below, column)} & {"figure", "period"} - {kind_of(cell)}
    ]
    if years := [int(cell) for cell in odd if cell.isdecimal()]:
        return _are_years(years, header)
    # The line above may be no title, but a row that lacks its values. Then every amount must have a name.
    if not has_gap and (len(set(odd)) < 2 or names.keys() != header.cells.keys() | row.cells.keys()):
        return False
    if odd:  # Or it is a row that says "closed" in place of an amount.
        is_like_header = line_of(header)[0].islower() or not all(cell[0].islower() for cell in odd)
        return is_like_header and (len(set(odd)) > 1 or (len(odd) == 1 and len(names) == len(row.cells)))
    before, after = ({c for near in rows for c in near.cells} for rows in ([header, *above], below))
    is_filled = all(near.cells.keys() == row.cells.keys() for near in below)
    return is_filled and before != after and all(near.cells.keys() == before for near in above)


def _are_years(numbers: list[int], header: Row) -> bool:
    """An amount may be 1950 too. Years go in even steps, and are near any that the table above has."""
    known = [int(year) for cell in header.cells.values() for year in re.findall(_YEAR, cell)]
    is_near = any(abs(year - number) <= _NEAR_YEARS for year in known for number in numbers)
    steps = {abs(later - earlier) for earlier, later in pairwise(numbers)} - {0}
    if not steps:
        return is_near
    return (steps == {1} and not known) or (steps in ({1}, {5}, {10}) and is_near)


def line_of(row: Row) -> str:
    return " ".join(row.cells[column].strip() for column in sorted(row.cells))


def table_of(rows: list[Row]) -> Table:
    """The header's rows are joined, so that each column has its whole name in one cell."""
    full = [row for row in rows[:_SAMPLE_ROWS] if len(row.cells) > 1]
    if not full:
        return Table([], rows[0].cells, rows[1:])
    left, usual = min(min(row.cells) for row in full), median_high(len(row.cells) for row in full)
    # A header names more than half of the columns that the rows under it fill.
    wide = (n for n, row in enumerate(rows[:_SAMPLE_ROWS]) if len(row.cells) > max(usual / 2, 1))
    start = next(wide)
    if start > _ROWS_ABOVE_A_HEADER and len(full) < start:  # A list, of which a few rows have a remark.
        start = 0
    if start and _may_be_header(rows[start - 1], rows[start], left):
        start -= 1
    elif usual == 2 and _is_a_fact(rows[start]):
        return Table(rows[:start], {}, rows[start:])
    end = start + 1
    while end - start < _HEADER_ROWS and _goes_on_naming(rows[end - 1], rows[end : end + _NEAR_ROWS], left):
        end += 1
    if end == start + 2 and _is_a_title(rows[start], rows[start + 1], left):
        return Table(rows[: start + 1], spread(rows[start + 1]), rows[end:])
    while start and end - start < _HEADER_ROWS and _groups_columns(rows[start - 1], rows[start], left):
        start -= 1
    return Table(rows[:start], _joined(rows[start:end], left), rows[end:])


def _may_be_header(row: Row, under: Row, left: int) -> bool:
    """Whether a row that names too few columns is the header all the same, since values begin under it."""
    has_values = _has_figures(under) or (len(under.cells) == 2 and under.cells[max(under.cells)].isdecimal())
    is_above_them = left not in row.cells and row.cells.keys() <= under.cells.keys()
    return has_values and is_above_them and not _has_figures(row)


def _is_a_title(row: Row, under: Row, left: int) -> bool:
    """Two labels over a whole header, with no sign of which columns the second is for."""
    is_apart = not row.spans and not under.is_merged_upward and left in row.cells and left in under.cells
    return is_apart and len(row.cells) == 2 < len(under.cells) == len(set(under.cells.values()))


def _is_a_fact(row: Row) -> bool:
    """As in a list of labels and values, which has no header."""
    label, *values = (row.cells[column].strip() for column in sorted(row.cells))
    return len(values) == 1 and (label.endswith(":") or kind_of(values[0]) == "figure") and not row.spans


def _goes_on_naming(above: Row, rows: list[Row], left: int) -> bool:
    if len(rows) < 2 or _has_figures(row := rows[0]):
        return False
    if row.is_merged_upward and above.spans:
        return True
    names = {
        c: cell for c, cell in row.cells.items() if c != left and (kind_of(cell) != "none" or cell == "%")
    }
    if not names or row.follows_gap:
        return False
    if above.spans and (left not in row.cells or (row.stands_out and not rows[1].stands_out)):
        return True
    over_figures = [
        column
        for column, cell in names.items()
        if column_kind(rows[1:], column) in {"figure", "period"} - {kind_of(cell)}
        or (len(rows) > 2 and not _has_figures(rows[1]) and column_kind(rows[2:], column) == "figure")
    ]
    if len(over_figures) <= len(names) / 2 and not (above.spans and over_figures):
        return False
    is_open = names.keys() - above.cells.keys() or len(set(above.cells.values())) < len(above.cells)
    is_unlabelled = row.cells.get(left) in (None, above.cells.get(left))
    if not is_open and all(map(names_a_unit, names.values())):
        # Under a whole header it stays a row, which `table_headers` puts above each quote.
        return left in row.cells and left not in above.cells
    return bool(is_open) or is_unlabelled


def _groups_columns(row: Row, under: Row, left: int) -> bool:
    """Whether a row above the header names groups of its columns, and is no title."""
    groups = {column for column in row.cells if column > left}
    if under.is_merged_upward and groups:
        return True
    if not groups or _has_figures(row) or any(cell.rstrip().endswith(":") for cell in row.cells.values()):
        return False
    return bool(groups & row.spans.keys()) or len(groups) > 1


def _joined(rows: list[Row], left: int) -> dict[int, str]:
    names: dict[int, list[str]] = {}
    edges: set[int] = set()  # Where a group of a higher row begins or ends.
    for index, row in enumerate(rows):
        cells = spread(row)
        if not row.spans and (lower := rows[index + 1 :]):
            cells = _spread_by_eye(row.cells, lower, left, edges)
        edges |= {c for first in cells for c in (first, first + 1) if cells.get(c) != cells.get(c - 1)}
        for column, cell in cells.items():
            if cell not in names.setdefault(column, []):
                names[column].append(cell)
    return {column: " ".join(parts) for column, parts in names.items()}


def spread(row: Row) -> dict[int, str]:
    """Its cells, with a merged one in each of its columns."""
    merged = {
        column: row.cells[first]
        for first, last in row.spans.items()
        if first in row.cells
        for column in range(first, last + 1)
    }
    return merged | row.cells


def _spread_by_eye(groups: dict[int, str], lower: list[Row], left: int, edges: set[int]) -> dict[int, str]:
    """Unmerged, a group's name stands over one of its columns: any where their names recur, else the first."""
    under = lower[0].cells
    counts, runs = Counter(under.values()), [dict[str, int]()]
    for column in sorted(column for column in under if counts[under[column]] > 1):
        if under[column] in runs[-1]:
            runs.append({})
        runs[-1][under[column]] = column
    labels = [[groups[column] for column in run.values() if column in groups] for run in runs]
    cells = dict(groups)
    if all(len(found) == 1 for found in labels):
        alike = {column: found[0] for run, found in zip(runs, labels, strict=True) for column in run.values()}
        cells |= alike
        # What follows groups that are all alike, such as a total, belongs to none.
        if all(column in alike for column in under if min(alike) < column < max(alike)):
            edges = edges | {column for column in under if column > max(alike)}
    named, group = {column for row in lower for column in row.cells}, ""
    for column in sorted(column for column in named | cells.keys() if column > left):
        if group := cells.get(column, "" if column in edges else group):
            cells[column] = group
    return cells
