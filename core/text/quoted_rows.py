"""A quote from a table as its reader needs it: cells under their headings, or words with no pipes."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from longdive.core.text.sanitize import one_line
from longdive.core.text.table_headers import cells_of

_RULE = re.compile(r"\|[ :|-]*-[ :|-]*")


class QuotedRows(NamedTuple):
    """Every row has as many cells as the widest."""

    header: list[list[str]]
    rows: list[list[str]]


class QuoteParts(NamedTuple):
    scale: str  # Such as "(in millions)", where the quote itself does not say so.
    blocks: list[str | QuotedRows]

    def lead_in(self, before: str) -> str:
        """What goes above the rows: the prose of the text before the quote, and the scale."""
        lines = [line for line in before.split("\n") if line.strip() and not is_row(line)]
        prose = "\n".join(line for line in lines if line not in self.scale)
        return f"{prose}\n{self.scale}".strip()


def readable_quote(quote: str, table_header: str = "") -> str:
    """Plain text on one line. A row reads "Revenue: FY24 5,200; FY23 4,900 (in millions)"."""
    scale, blocks = quote_parts(quote, table_header)
    said = [block if isinstance(block, str) else " · ".join(_said(block)) for block in blocks]
    return one_line(" ".join([*said, scale]))


def quote_parts(quote: str, table_header: str = "") -> QuoteParts:
    """`table_header` is that of `Evidence`. A piece of a long row gets the row's first cell."""
    lines = quote.split("\n")
    scale = [line for line in table_header.split("\n") if line and not line.startswith("|")]
    head = [line for line in table_header.rpartition("\n\n")[2].split("\n") if line.startswith("|")]
    if head and head[0] in lines[1:] and not is_row(lines[0]):  # It names a table that begins further on.
        head = []
    if head and _is_label(head, lines[0]):
        lines[0] = f"{head.pop()} {lines[0].removeprefix('|')}"
    elif head and not is_row(lines[0]):
        lines[0] = f"| {lines[0]}"
    blocks: list[str | QuotedRows] = []
    for are_rows, group in groupby(_outside_code(lines), key=lambda line: line[0]):
        some = [line for _, line in group]
        if are_rows:
            blocks.append(_table(some if blocks else [*head, *(["| --- |"] if head else []), *some]))
        elif text := "\n".join(some).strip("\n"):
            blocks.append(text)
    return QuoteParts(" ".join(dict.fromkeys(scale)), blocks)


def is_row(line: str) -> bool:
    return line.startswith("|")


def is_rule(line: str) -> bool:
    return _RULE.fullmatch(line) is not None and "---" in line


def _outside_code(lines: Sequence[str]) -> Iterator[tuple[bool, str]]:
    """Each line, and whether it is a table's row."""
    in_code = False
    for line in lines:
        in_code ^= line.startswith("```")
        yield is_row(line) and not in_code, line


def _is_label(head: Sequence[str], first: str) -> bool:
    """Whether the last line above a quote is the opening of its first row, and no header."""
    if head[1:]:
        return len(cells_of(head[-1])) < len(cells_of(head[0])) and (
            not any(cell != "…" for cell in cells_of(head[-1])[1:])
        )
    return len(cells_of(head[0])) == 1 < len(cells_of(first))


def _table(lines: Sequence[str]) -> QuotedRows:
    count = next((index for index, line in enumerate(lines) if is_rule(line)), 0)
    rows = [[cell.replace("\\|", "|") for cell in cells_of(line)] for line in lines if not is_rule(line)]
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    header = [row for row in rows[:count] if any(row)]
    return QuotedRows(header, rows[count:]) if rows[count:] else QuotedRows([], header)


def _said(table: QuotedRows) -> Iterator[str]:
    names = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*table.header, strict=True)]
    for label, *cells in table.rows:
        values = [_named(name or "", cell) for name, cell in zip_longest(names[1:], cells) if cell.strip("…")]
        yield ": ".join(filter(None, [label, "; ".join(values)]))


def _named(name: str, cell: str) -> str:
    """After a bare number, such as a year, a space would make one figure of two."""
    return f"{name} = {cell}" if re.search(r"(?<!\w)\d+$", name) else f"{name} {cell}".strip()
