"""Joins the lines of a table's cells that are wrapped."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from longdive.adapters.documents.lines import is_unfinished
from longdive.adapters.documents.pdf.grid import Column, Line, has_values, is_figure, is_ruled_off
from longdive.adapters.documents.pdf.page import Page, Phrase, Row

_INTERVAL = re.compile(r"[(\[].*\d(?:, |; | to | ?[–-] ?)[-−–+]?\d.*|± ?\d.*")


def logical_rows(lines: Sequence[Line], columns: Sequence[Column], page: Page) -> list[Line]:
    is_by_row = _is_drawn_by_row(lines)
    padded = _padded_step(lines)
    rows: list[Line] = []
    for index, line in enumerate(lines):
        following = lines[index + 1] if index + 1 < len(lines) else None
        if (
            rows
            and not _is_next_row(rows[-1], line, padded)
            and _continues(rows[-1], line, following, columns, is_by_row, page)
        ):
            rows[-1] = [[*cell, *more] for cell, more in zip(rows[-1], line, strict=True)]
        else:
            rows.append(line)
    return rows


def _phrases(line: Line) -> Row:
    return [phrase for cell in line for phrase in cell]


def _padded_step(lines: Sequence[Line]) -> float:
    """The least distance between two rows of figures, if that is more than the lines of one cell have."""
    heads = [row[0] if has_values(row := _phrases(line)) and line[0] else None for line in lines]
    steps = [(after.y - line.y, line.size) for line, after in pairwise(heads) if line and after]
    step, size = min(steps, default=(0, 0))
    return step if step > 1.45 * size else math.inf


def _is_next_row(row: Line, line: Line, padded_step: float) -> bool:
    return (
        bool(row[0] and line[0])
        and line[0][0].y - row[0][-1].y > 0.95 * padded_step
        and not _reads_on(row[0][-1], line[0][0])
    )


def _is_drawn_by_row(lines: Sequence[Line]) -> bool:
    """If so, lines that are drawn in among each other are one row. Some files draw a column at a time."""
    orders = [[phrase.order for phrase in _phrases(line)] for line in lines]
    mixed = [min(later) < max(earlier) for earlier, later in pairwise(orders)]
    full = [all(line) for line in lines[1:]]
    return sum(a and b for a, b in zip(mixed, full, strict=True)) <= 0.7 * len(mixed)


def _continues(
    row: Line, line: Line, following: Line | None, columns: Sequence[Column], is_by_row: bool, page: Page
) -> bool:
    above, own = _phrases(row), _phrases(line)
    last = max(above, key=lambda phrase: phrase.y)
    if own[0].y - last.y > 1.7 * last.size or is_ruled_off([last], own[:1], page):
        return False
    if any(
        cell and more and is_figure(cell[-1].text) and is_figure(more[0].text) and not _is_aside(cell, more)
        for cell, more in zip(row, line, strict=True)
    ):
        return False
    if not line[0] and all(
        cell and _ends_value(cell[-1], more[0]) for cell, more in zip(row, line, strict=True) if more
    ):
        return True
    if is_by_row and min(phrase.order for phrase in own) < max(phrase.order for phrase in above):
        return True
    if not any(row[1:]):
        return (
            _label_goes_on(row[0][-1], line[0][0], columns)
            if line[0]
            else has_values([last, *own]) and own[0].y - last.y < 0.8 * last.size
        )
    if not any(line[1:]):
        starts_next = (
            following
            and following[0]
            and _label_goes_on(line[0][-1], following[0][0], columns)
            and any(following[1:])
        )
        return bool(row[0]) and _reads_on(row[0][-1], line[0][0]) and not starts_next
    return (
        not line[0]
        and not any(is_figure(phrase.text) for phrase in own)
        and all(
            cell and (len(own) == 1 or _reads_on(cell[-1], more[0]))
            for cell, more in zip(row, line, strict=True)
            if more
        )
    )


def _is_aside(cell: Sequence[Phrase], more: Sequence[Phrase]) -> bool:
    """As a range or a deviation is that was wrapped under its value, in the same cell."""
    return 0 < more[0].order - cell[-1].order <= len(cell[-1].text) + 3


def _ends_value(line: Phrase, after: Phrase) -> bool:
    """As its interval does. One number in brackets may be a negative total."""
    return line.text.count("(") > line.text.count(")") or _INTERVAL.fullmatch(after.text) is not None


def _reads_on(line: Phrase, after: Phrase) -> bool:
    return after.text[:1].islower() or is_unfinished(line.text)


def _label_goes_on(line: Phrase, after: Phrase, columns: Sequence[Column]) -> bool:
    if line.text.endswith((":", " –", " -", "—")) or line.bold != after.bold:
        return False
    is_full = line.right + 0.5 * after.size * len(after.text.partition(" ")[0]) > max(
        columns[0].right, columns[1].left - 4 * line.size
    )
    return is_full or (
        _reads_on(line, after) and (line.right - line.left > 10 * line.size or not line.text[:1].islower())
    )
