"""The rows of a LaTeX table, with merged cells spread and a header of several rows made one."""

from collections.abc import Callable
from typing import Any

_RULES = ("hline", "midrule", "endhead", "endfirsthead")
_MAX_SPAN = 50
_HEADER_ROWS = 3


def name_of(node: Any) -> str:
    return getattr(node, "macroname", None) or getattr(node, "specials_chars", "")


def split(nodes: list[Any], *at: str) -> list[list[Any]]:
    parts: list[list[Any]] = [[]]
    for node in nodes:
        if name_of(node) in at:
            parts.append([])
        else:
            parts[-1].append(node)
    return parts


def rows_of(nodes: list[Any], text: Callable[[list[Any]], str]) -> list[list[str]]:
    """The first is the header."""
    rows: list[list[str]] = []
    merged: list[tuple[int, int, int]] = []  # The row and column of a cell, and how many rows it spans.
    wide: list[tuple[int, int, int]] = []
    header_rows = 0
    for line in split(nodes, "\\", "tabularnewline"):
        if rows and not header_rows and any(name_of(node) in _RULES for node in line):
            header_rows = len(rows)
        row: list[str] = []
        for cell in split(line, "&"):
            width = max(_span(cell, "multicolumn"), 1)
            merged.append((len(rows), len(row), _span(cell, "multirow")))
            wide.append((len(rows), len(row), width))
            row += [text(cell).strip(), *[""] * (width - 1)]
        if any(row):
            rows.append(row)
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    # Rows above the first rule are all header only where one of them groups the columns of the next.
    is_grouped = any(top < header_rows - 1 and span > 1 for top, _, span in wide + merged)
    header_rows = header_rows if is_grouped and header_rows <= min(_HEADER_ROWS, len(rows) - 1) else 1
    for top, left, span in wide:
        if top < min(header_rows, len(rows)) and left + span <= width and span < width:
            rows[top][left : left + span] = [rows[top][left]] * span
    for top, left, span in merged:
        if abs(span) > 1 and top < len(rows) and left < width:
            for row in rows[top : top + span] if span > 0 else rows[max(top + span + 1, 0) : top]:
                row[left] = row[left] or rows[top][left]
    header = [
        " ".join(dict.fromkeys(filter(None, column))) for column in zip(*rows[:header_rows], strict=True)
    ]
    return [header, *rows[header_rows:]] if rows else []


def _span(cell: list[Any], macro: str) -> int:
    for node in cell:
        if name_of(node) in ("multicolumn", "multirow") and node.nodeargd:
            given = [argument for argument in node.nodeargd.argnlist if argument]
            if name_of(node) != macro:  # One may hold the other.
                return _span(getattr(given[-1], "nodelist", []), macro) if given else 1
            counts = [
                one.latex_verbatim().strip("{} ") for one in given if not one.latex_verbatim().startswith("[")
            ]
            if counts and counts[0].removeprefix("-").isdecimal():
                return max(min(int(counts[0][:6]), _MAX_SPAN), -_MAX_SPAN)
    return 1
