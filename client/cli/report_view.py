"""A report as a terminal shows it."""

import sys
from typing import ClassVar

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from longdive.client.cli.streams import tidy
from longdive.core.text.sanitize import printable

_LONGEST_WORD = 30  # A longer one, such as an address, may be broken.
_NARROWEST_PROSE = 16


class _WholeTable(TableElement):
    """rich would cut words and figures short to make a table fit. One that is too wide goes row by row instead."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        header = [cell.content for cell in self.header.row.cells] if self.header and self.header.row else []
        rows = [[cell.content for cell in row.cells] for row in self.body.rows] if self.body else []
        columns = list(zip(header, *rows, strict=False))
        least = [max(map(_least_width, column)) for column in columns]
        if (spare := options.max_width - sum(least) - 2 * len(least) - 2) < 0 and rows:
            for name, *cells in rows:
                yield Text(name.plain, "bold")
                for heading, cell in zip(header[1:], cells, strict=False):
                    yield Padding.indent(Text.assemble((f"{heading.plain}: ", "dim"), cell), 2)
            return
        wanted = [
            max(cell.cell_len for cell in column) - own for column, own in zip(columns, least, strict=True)
        ]
        share = min(1, max(spare, 0) / max(sum(wanted), 1))
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                for column, own, more in zip(table.columns, least, wanted, strict=False):
                    column.width, column.overflow = max(1, own + int(more * share)), "fold"
            yield table


class _Report(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {"table_open": _WholeTable}


class PrintableMarkdown:
    def __init__(self, text: str) -> None:
        self._text = text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        options = options.update(width=min(options.max_width, 100))
        # Markdown's character references can spell what `tidy` has just removed.
        for part in console.render(_Report(tidy(self._text), hyperlinks=False), options):
            yield Segment(printable(part.text), part.style)


def print_markdown(text: str) -> None:
    console = Console(file=sys.stdout)
    console.print(PrintableMarkdown(text))
    console.print()


def _least_width(cell: Text) -> int:
    word = min(max(map(cell_len, cell.plain.split()), default=0), _LONGEST_WORD)
    return max(word, _NARROWEST_PROSE if cell.cell_len > 3 * _NARROWEST_PROSE else 0)
