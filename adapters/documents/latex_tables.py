"""A LaTeX table as HTML, whose reader spreads the merged cells."""

import re
from collections.abc import Callable
from typing import Any

_RULES = ("hline", "midrule", "endhead", "endfirsthead")
_SPAN = re.compile(r"\\multi(column|row)\s*(?:\[\w*\])?\s*\{\s*(-?\d{1,2})\s*\}")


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


def as_html(nodes: list[Any], text: Callable[[list[Any]], str]) -> str:
    """The rows above the first rule are the header."""
    rows: list[list[tuple[int, int]]] = []  # The column and the width of each cell.
    texts: dict[tuple[int, int], str] = {}
    header_rows = 0
    for line in split(nodes, "\\", "tabularnewline"):
        if (
            texts
            and not header_rows
            and len(split(line, "&")) > 1
            and any(name_of(node) in _RULES for node in line)
        ):
            header_rows = len(rows)
        top, left = len(rows), 0
        rows.append([])
        for cell in split(line, "&"):
            spans = dict(_SPAN.findall("".join(one.latex_verbatim() for one in cell if name_of(one))))
            width, height = max(int(spans.get("column", 1)), 1), int(spans.get("row", 1))
            if words := text(cell):  # The cells that it covers are written too, as empty ones.
                for row in range(top, top + height, -1 if height < 0 else 1):
                    texts[row, left] = words if row == top else texts.get((row, left), words)
            rows[top].append((left, width))
            left += width
    html = ""
    for top, cells in enumerate(rows):
        tag = "th" if top < (header_rows if 0 < header_rows < len(rows) else 1) else "td"
        html += "<tr>" + "".join(
            f"<{tag} colspan={span}>{texts.get((top, left), '')}" for left, span in cells
        )
    return f"<table>{html}</table>"
