"""Tables whose cells are all drawn. Their rules show which cells are merged, and where a wrapped one ends."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from longdive.adapters.documents.pdf.grid import Column, Line, Table, has_values, is_figure, table_of
from longdive.adapters.documents.pdf.page import Page, Phrase, Rect, clusters
from longdive.adapters.documents.pdf.phrases import rows_of
from longdive.adapters.documents.pdf.wrapped_rows import logical_rows

_SLACK = 2.5
_MAX_RULES = 6000
_MAX_HEADER_ROWS = 4
_MAX_LINES_A_CELL = 30
_MAX_ROWS_A_LABEL = 6

_Place = tuple[int, int]  # A row and a column.


def ruled_tables(page: Page, phrases: Sequence[Phrase]) -> Iterator[tuple[Table, Rect, list[Phrase]]]:
    """Each with its frame and the phrases in it."""
    across, down = page.graphics.across, page.graphics.down
    if len(down) < 2 or len(across) < 2 or len(across) + len(down) > _MAX_RULES:
        return
    for frame in clusters([*across, *down], _SLACK):
        inside = [phrase for phrase in phrases if frame.holds(phrase)]
        walls = [rule for rule in down if frame.touches(rule)]
        if len(inside) >= 4 and len(walls) >= 2 and not _cuts_rows(inside, phrases):
            floors = [rule for rule in across if frame.touches(rule)]
            if table := _Grid(frame, floors, walls).table(inside, page):
                yield table, frame, inside


def _cuts_rows(inside: Sequence[Phrase], phrases: Sequence[Phrase]) -> bool:
    """Whether the frame holds only some cells of its rows: the others are drawn in among them, on their lines."""
    own, first, last = set(inside), min(p.order for p in inside), max(p.order for p in inside)
    among = [phrase for phrase in phrases if first < phrase.order < last]
    rows = [{phrase in own for phrase in row} for row in rows_of(among)]
    return sum(len(row) == 2 for row in rows) > sum(True in row for row in rows) / 3


def _edges(positions: Sequence[float]) -> list[float]:
    edges: list[float] = []
    for position in sorted(positions):
        if not edges or position - edges[-1] > 2 * _SLACK:
            edges.append(position)
    return edges


class _Grid:
    def __init__(self, frame: Rect, floors: Sequence[Rect], walls: Sequence[Rect]) -> None:
        xs = self.xs = _edges([frame.left, *(rule.left for rule in walls), frame.right])
        ys = self.ys = _edges([frame.top, *(rule.top for rule in floors), frame.bottom])
        middles_x, middles_y = ([(a + b) / 2 for a, b in pairwise(edges)] for edges in (xs, ys))
        has_wall = {
            (row, bisect_right(xs, rule.left) - 1)
            for rule in walls
            for row in range(bisect_right(middles_y, rule.top), bisect_right(middles_y, rule.bottom))
        }
        has_floor = {
            (bisect_right(ys, rule.top) - 1, column)
            for rule in floors
            for column in range(bisect_right(middles_x, rule.left), bisect_right(middles_x, rule.right))
        }
        self.cell_of: dict[_Place, _Place] = {}  # The first place of the merged cell that each is part of.
        for row in range(len(ys) - 1):
            for column in range(len(xs) - 1):
                if column and (row, column) not in has_wall:
                    self.cell_of[row, column] = self.cell_of[row, column - 1]
                elif row and (row, column) not in has_floor and self.cell_of[row - 1, column][1] == column:
                    self.cell_of[row, column] = self.cell_of[row - 1, column]
                else:
                    self.cell_of[row, column] = row, column

    def place(self, phrase: Phrase) -> _Place:
        row, column = (
            bisect_right(self.ys, phrase.y - 0.3 * phrase.size),
            bisect_right(self.xs, phrase.middle),
        )
        return min(max(row, 1), len(self.ys) - 1) - 1, min(max(column, 1), len(self.xs) - 1) - 1

    def table(self, phrases: Sequence[Phrase], page: Page) -> Table | None:
        """None if the rules leave columns unparted, or only frame the page's text."""
        height, width = len(self.ys) - 1, len(self.xs) - 1
        if min(height, width) < 2:
            return None
        cells: defaultdict[_Place, list[Phrase]] = defaultdict(list)
        crowded = 0
        for row in rows_of(phrases):
            places = [self.cell_of[self.place(phrase)] for phrase in row]
            crowded += len(set(places)) < len(places) and any(is_figure(phrase.text) for phrase in row[1:])
            for place, phrase in zip(places, row, strict=True):
                cells[place].append(phrase)
        if len(cells) < max(4, 0.2 * len(set(self.cell_of.values()))) or crowded > max(1, 0.2 * height):
            return None
        used = sorted({column for _, column in cells})
        bands = [
            [cells.get(self.cell_of[row, column], []) for column in used]
            for row in sorted({row for row, _ in cells})
        ]
        columns = [Column(self.xs[column], self.xs[column + 1]) for column in used]
        count = _header_rows(bands)
        rows = [row for band in bands[count:] for row in _rows(band, columns, page)]
        if len(used) < 2 or not rows or any(len(cell) > _MAX_LINES_A_CELL for row in rows for cell in row):
            return None
        names = [
            list(dict.fromkeys(name for band in bands[:count] for name in band[n])) for n in range(len(used))
        ]
        return table_of(columns, names, rows, page)


def _header_rows(bands: Sequence[Line]) -> int:
    """The first row that has several cells, and those that its merged cells stand over."""

    def firsts(band: Line) -> list[Phrase]:
        return list(dict.fromkeys(cell[0] for cell in band if cell))

    count = next((index for index, band in enumerate(bands[:2]) if len(firsts(band)) > 1), 0) + 1
    top = firsts(bands[count - 1])
    is_bold = all(name.bold for name in top)
    if len(bands) <= count or (
        not is_bold
        and (
            has_values(top)
            or (len(top) == 2 == len(bands[0]) and not all(map(has_values, map(firsts, bands[count:]))))
        )
    ):
        return 0
    while count < min(_MAX_HEADER_ROWS, len(bands) - 1) and not has_values(own := firsts(bands[count])):
        above = bands[count - 1]
        is_grouped = len(firsts(above)) < sum(map(bool, above)) or any(
            cell and cell is above[n] for n, cell in enumerate(bands[count])
        )
        if not is_grouped or len(own) < 2:
            break
        count += 1
    return count


def _rows(band: Line, columns: Sequence[Column], page: Page) -> list[Line]:
    """The space between two rules holds several rows if figures stand one under the other in it."""
    own = [cell for index, cell in enumerate(band) if not index or cell is not band[index - 1]]
    if len([cell for cell in own if cell]) == 1 and band[0]:
        return [[band[0], *([] for _ in band[1:])]]  # The title of a part.
    stacked = [cell for cell in own if sum(is_figure(phrase.text) for phrase in cell) > 1]
    tall = [cell for cell in own if len(cell) > 1]
    if (
        not stacked
        or (len(stacked) == 1 and len(stacked[0]) < 3)
        or (len(tall) < len(own) and all(map(_is_one_value, stacked)))
    ):
        return [band]
    # A lone word, or a lone figure between the lines, is in no row of its own.
    lone = {
        cell[0]
        for cell in band
        if len(cell) == 1
        and not (is_figure(cell[0].text) and any(abs(cell[0].y - p.y) <= 2 for p in stacked[0]))
    }
    lines = rows_of({phrase for cell in band for phrase in cell} - lone)
    rows = logical_rows([[[p for p in cell if p in line] for cell in band] for line in lines], columns, page)
    for phrase in lone:
        # Beside a few rows, it labels them all. Beside many, it is a remark on its own row.
        beside = rows if len(rows) <= _MAX_ROWS_A_LABEL else [row for row in rows if _is_beside(phrase, row)]
        if not beside:
            return [band]
        for row in beside:
            row[:] = [whole if whole == [phrase] else cell for cell, whole in zip(row, band, strict=True)]
    return rows


def _is_one_value(cell: Sequence[Phrase]) -> bool:
    """A value with its deviation or its range under it."""
    return len(cell) == 2 and cell[1].text.startswith(("(", "[", "±")) and not cell[0].text.startswith("(")


def _is_beside(phrase: Phrase, row: Line) -> bool:
    return any(abs(phrase.y - other.y) < 0.7 * phrase.size for cell in row for other in cell)
