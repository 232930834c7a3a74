"""Finds the tables among the rows of a region, and puts each cell in its row and column."""

import re
from collections.abc import Iterator, Sequence

from longdive.adapters.documents.lines import CAPTION, SENTENCE_END
from longdive.adapters.documents.pdf.grid import (
    Column,
    Line,
    Table,
    columns_of,
    has_values,
    is_figure,
    is_period,
    is_ruled_off,
    nearest,
    split_at_columns,
    table_of,
    touched,
)
from longdive.adapters.documents.pdf.headers import names_of
from longdive.adapters.documents.pdf.page import Page, Phrase, Row
from longdive.adapters.documents.pdf.wrapped_rows import logical_rows

_MAX_GAP = 4.2  # Between the baselines of two rows, in font sizes.
_MAX_HEADER_LINES = 9
_MAX_COLUMNS = 60
_MAX_LINES_A_ROW = 25
_CLAUSE_NUMBER = re.compile(r"(?:\d+\.)+|\(\w{1,4}\)")
_EQUATION_NUMBER = re.compile(r"\((?:[A-Z]\.?)?\d[\d.]*[a-z]?\)")


def with_tables(rows: list[Row], page: Page) -> Iterator[Table | list[Row]]:
    """The tables, and the rows between them."""
    done = index = 0
    while index < len(rows):
        if not _has_cells(rows[index]):
            index += 1
            continue
        end = _end(rows, index)
        if found := _table(rows, done, index, end, page):
            start, end, table = found
            if start > done:
                yield rows[done:start]
            yield table
            done = end
        index = end
    if done < len(rows):
        yield rows[done:]


def _has_cells(row: Row) -> bool:
    if len(row) < 2 or CAPTION.match(row[0].text):
        return False
    is_equation = any(cell.math for cell in row) and _EQUATION_NUMBER.fullmatch(row[-1].text)
    return not is_equation


def _is_near(above: Row, row: Row, sizes: float) -> bool:
    return row[0].y - above[0].y <= sizes * max(row[0].size, above[0].size)


def _end(rows: Sequence[Row], start: int) -> int:
    """After the last row with cells, before prose, a wide gap or the header of another table."""
    end, valued = start + 1, has_values(rows[start])
    fullest = rows[start]
    for index in range(start + 1, len(rows)):
        row = rows[index]
        if not _is_near(rows[index - 1], row, _MAX_GAP) or CAPTION.match(row[0].text):
            break
        if not _has_cells(row):
            is_title = all(
                row[0].size > 1.4 * other[0].size for other in (fullest, *rows[index + 1 : index + 2])
            )
            if (
                len(row) > 1
                or is_title
                or index - end > _MAX_LINES_A_ROW
                or _runs_across(row[0], fullest, valued)
            ):
                break
            continue
        if valued and _opens_header(rows, index, end):
            break
        if has_values(row) and not valued:
            valued, fullest = True, row
        end, fullest = index + 1, max(fullest, row, key=len)
    return end


def _runs_across(line: Phrase, row: Row, valued: bool) -> bool:
    """Whether a line begins in the first column and goes on well into the second."""
    second = row[1]
    if (
        not valued and line.left < row[0].left - 3 * line.size
    ):  # Under a header that leaves the first column unnamed.
        second = row[0]
    reach = second.middle + line.size
    if not line.text.endswith(SENTENCE_END):  # The label of a part may be long too.
        reach = max(reach, (line.left + row[-1].right) / 2)
    return line.left < second.left - 2 * line.size and line.right > reach


def _opens_header(rows: Sequence[Row], index: int, end: int) -> bool:
    row, last = rows[index], rows[end - 1]
    if has_values(row):
        return False
    figures = [cell for cell in last[1:] if is_figure(cell.text) and not is_period(cell.text)]
    over = [cell for cell in row if any(_overlap(cell, figure) for figure in figures)]
    if not over or all(len(cell.text) < 4 or cell.text[:1].islower() for cell in over):  # As "N/A" is.
        return False
    is_set_off = index > end or not _is_near(last, row, 1.9) or all(cell.bold for cell in over)
    return (is_set_off or all(is_period(cell.text) for cell in over)) and any(
        map(has_values, rows[index + 1 : index + _MAX_HEADER_LINES])
    )


def _overlap(cell: Phrase, other: Phrase) -> bool:
    return other.left - cell.size < cell.right and cell.left < other.right + cell.size


def _table(rows: list[Row], earliest: int, start: int, end: int, page: Page) -> tuple[int, int, Table] | None:
    body = start + _header_lines(rows[start:end], page)
    columns = columns_of(rows[body:end])
    if not 2 <= len(columns) <= _MAX_COLUMNS:
        return None
    if (
        start == body
        and start > earliest + 1
        and _is_part_label(rows[start - 1], rows[start], columns)
        and _is_over_values(rows[start - 2], rows[start - 1], columns)
    ):
        start = body = start - 1
    while (
        start > earliest
        and body - start < _MAX_HEADER_LINES
        and _is_over_values(rows[start - 1], rows[start], columns)
        and abs(rows[start - 1][0].middle - page.width / 2) > 3  # A title is centred on the page.
    ):
        start -= 1
    if not _is_table(rows[start:body], rows[body:end], columns):
        return None
    while end < len(rows) and _ends_last_row(rows[end - 1], rows[end], columns):
        end += 1
    names = names_of(rows[start:body], columns, page.graphics.across)
    lines = [_placed(row, columns) for row in rows[body:end]]
    return start, end, table_of(columns, names, logical_rows(lines, columns, page), page)


def _header_lines(rows: Sequence[Row], page: Page) -> int:
    """How many of the first rows name the columns."""
    top = rows[: _MAX_HEADER_LINES + 6]
    first = next(
        (index for index, row in enumerate(top) if has_values(row) and not _names_by_number(rows, index)),
        None,
    )
    if first is not None:
        first = _after_wrapped_names(rows, first)
        labels_end = rows[first][1].left - 4 * rows[first][1].size
        while (
            first
            and len(above := rows[first - 1]) == 1
            and (above[0].left < rows[first][0].right or above[0].right < labels_end)
        ):
            first -= 1  # The label of a part, or the first line of a long one.
        # Words in the rows above the first figure are data if they stand as that row's do, in no other type.
        plain = [
            index
            for index in range(1, first)
            if _is_like(rows[index], rows[first]) and not is_ruled_off(rows[index], rows[index + 1], page)
        ]
        if first <= _MAX_HEADER_LINES and not (
            plain and len(rows[0]) >= len(rows[first]) and _is_set_off(rows, plain[0], page)
        ):
            return first
    for count in range(1, min(len(rows), 5)):
        if _is_set_off(rows, count, page):
            return count
    return int(len(rows) > 2 and len(rows[0]) > 2 and len(rows[0]) >= len(rows[1]))


def _after_wrapped_names(rows: Sequence[Row], first: int) -> int:
    """A line that is drawn in among the names above it is more of them, though it has figures: "(n =", "37)"."""
    drawn = max((cell.order for row in rows[:first] for cell in row), default=-1)
    if min(cell.order for cell in rows[first]) > drawn:
        return first
    for index in range(first, min(len(rows), _MAX_HEADER_LINES)):
        if min(cell.order for cell in rows[index]) > drawn:
            is_named = all(cell.bold for row in rows[:index] for cell in row)
            return (
                next((n for n in range(index, len(rows)) if has_values(rows[n])), first)
                if is_named
                else first
            )
        drawn = max(drawn, *(cell.order for cell in rows[index]))
    return first


def _is_set_off(rows: Sequence[Row], count: int, page: Page) -> bool:
    """Whether the first rows are bold and the next is not, or a rule parts them."""
    if all(cell.bold for row in rows[:count] for cell in row):
        return not all(cell.bold for cell in rows[count])
    return len(rows[0]) > 2 and is_ruled_off(rows[count - 1], rows[count], page)


def _is_like(row: Row, other: Row) -> bool:
    return (
        len(row) == len(other)
        and abs(row[0].left - other[0].left) < 1
        and not any(cell.bold or is_period(cell.text) for cell in row)
    )


def _names_by_number(rows: Sequence[Row], index: int) -> bool:
    """Whether a row at the top has numbers for names, as of doses or of models: "(1) (2) (3)"."""
    row = rows[index]
    figures = [cell.text.strip("()") for cell in row if is_figure(cell.text)]
    if index + 1 == len(rows) or any(map(has_values, rows[:index])):
        return False
    if len(figures) > 2 and figures == [str(n + 1) for n in range(len(figures))]:
        return True
    # With no label and no names above it, a row of bare numbers would say nothing as data.
    below = next(filter(has_values, rows[index + 1 :]), row)
    is_bare = all(figure.strip(" *").isdigit() for figure in figures)
    return not index and is_bare and below[0].right < row[0].left and all(cell.bold for cell in row)


def _is_part_label(row: Row, below: Row, columns: Sequence[Column]) -> bool:
    return len(row) == 1 and _is_near(row, below, 2.1) and row[0].right < columns[1].left


def _is_over_values(row: Row, below: Row, columns: Sequence[Column]) -> bool:
    """Whether a lone line above a table names some of its columns, and is not its title."""
    return (
        len(row) == 1
        and _is_near(row, below, 2.4)
        and row[0].left > columns[0].right - row[0].size
        and (row[0].middle > columns[1].left - row[0].size or abs(row[0].right - below[-1].right) < 1)
        and row[0].size < 1.2 * below[0].size
        and not CAPTION.match(row[0].text)
    )


def _is_table(header: Sequence[Row], body: Sequence[Row], columns: Sequence[Column]) -> bool:
    full = [row for row in body if len(row) > 1]
    cells = [cell for row in full for cell in row]
    if sum(len(touched(columns, cell)) > 1 for cell in cells) > len(cells) / 4:
        return False
    if sum(cell.math and not is_figure(cell.text) for cell in cells) > len(cells) / 2 and not header:
        return False
    if len(columns) == 2 and all(
        _CLAUSE_NUMBER.fullmatch(row[0].text) and " " in row[1].text for row in full
    ):
        return False
    if len(full) == 1:
        return has_values(full[0]) and (len(header) > 0 or sum(is_figure(cell.text) for cell in cells) > 1)
    shared = sum(len(column.rows) > 1 for column in columns)
    if any(map(has_values, full)):
        return shared >= 2 or bool(header)
    return shared >= max(2, len(columns) * 0.6) and len(full) + len(header) >= 3


def _ends_last_row(above: Row, row: Row, columns: Sequence[Column]) -> bool:
    """Whether a lone line under a table is the rest of a cell, or a total without a label."""
    if len(row) > 1 or len(own := touched(columns, row[0])) != 1:
        return False
    if is_figure(row[0].text):
        return (
            own[0] > 0 and _is_near(above, row, 2) and abs(row[0].right - columns[own[0]].right) < row[0].size
        )
    return _is_near(above, row, 1.45) and (own[0] > 0 or row[0].text[:1].islower())


def _placed(row: Row, columns: Sequence[Column]) -> Line:
    line: Line = [[] for _ in columns]
    for whole in row:
        for cell in split_at_columns(columns, whole):
            own = touched(columns, cell)
            is_label = bool(own) and not is_figure(cell.text) and not line[own[0]]
            line[own[0] if is_label else nearest(columns, cell)].append(cell)
    return line
