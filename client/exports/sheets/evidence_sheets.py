"""The sheets that follow a workbook's table: each cell's quotes, why rows are in or out, and what it all means."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from longdive.client.exports.sheets.table_sheet import mark_of, status_words, value_slot
from longdive.client.exports.sheets.types import Grid, Mark, Sheet, Slot, WrittenCell
from longdive.core.i18n import phrase
from longdive.core.report.calculations import how_computed
from longdive.core.report.cited_pages import cited_pages
from longdive.core.report.types import Evidence, Report
from longdive.core.table.cell_text import about_column, sides
from longdive.core.table.layout import lay_out
from longdive.core.table.types import Cell, Table, Value
from longdive.core.text.table_headers import quote_lines
from longdive.core.urls import is_web_url

# Each column's phrase, and its width.
_CELL = {"row": 22, "column": 20, "value": 21, "unit": 9, "date": 15, "status": 12, "verdict": 12}
_QUOTE = {"source": 20, "page": 10, "quote": 56, "table_header": 28}
_DETAILS = {"remark": 20, "working": 20, "reason": 24}
_ADDRESS = {"address": 26}
# Each word's phrase, that of its meaning, and its look.
_VERDICTS: dict[str, tuple[str, Mark]] = {
    "supported": ("means_supported", ""),
    "computed": ("means_computed", "computed"),
    "inferred": ("means_inferred", ""),
    "partial": ("means_doubted", "doubted"),
    "unchecked": ("means_doubted", "doubted"),
    "unsupported": ("means_doubted", "unsupported"),
}
_MEANINGS: dict[str, tuple[str, Mark]] = {
    "cell_found": ("means_found", ""),
    "cell_earlier": ("means_earlier", ""),
    "cell_conflict": ("means_conflict", "doubted"),
    "cell_not_reported": ("means_not_reported", "empty"),
    "cell_not_read": ("means_not_read", "empty"),
    "cell_not_calculable": ("means_not_calculable", "empty"),
    "row_unconfirmed": ("means_unconfirmed", ""),
    "head_period": ("means_period", ""),
    "head_value": ("means_scale", ""),
}


class EvidenceSheets:
    def __init__(self, report: Report, grids: Sequence[Grid]) -> None:
        self._report, self._grids, self._language = report, grids, report.language
        self._quotes = {item.id: item for item in report.evidence}
        self._sources = {source.n: source for source in report.sources}

    def first_lines(self) -> tuple[list[list[list[int]]], int]:
        """By table, row and column, where a cell's evidence begins, or 0. Then the number of the last line."""
        last = 1

        def place(grid: Grid, index: int, cell: Cell) -> int:
            nonlocal last
            count = len(self._lines(grid, index, cell))
            last += count
            return count and last - count + 1

        lines = [[[place(grid, *at) for at in enumerate(row)] for row in grid.rows] for grid in self._grids]
        return lines, last

    def cells(self, names: Sequence[str]) -> Sheet:
        """A line for each quote of each cell. `names` are those of the tables' sheets."""
        written = {"written": 24} if any(grid.is_written for grid in self._grids) else {}
        header, widths = self._header(_CELL | _QUOTE | _DETAILS | written | _ADDRESS)
        if names[1:]:
            header, widths = [self._say("table_heading"), *header], [14, *widths]

        def rows() -> Iterator[list[Slot]]:
            for grid, name in zip(self._grids, names, strict=True):
                for line in self._cell_lines(grid, has_written=bool(written)):
                    yield [Slot(name), *line] if names[1:] else line

        return Sheet(self._say("sheet_evidence"), header, rows(), widths, 3 if names[1:] else 2)

    def rows(self, table: Table) -> Sheet | None:
        """None where there is nothing to say of any row."""
        told = [row for row in table.rows if row.reason or row.evidence or row.other_names or row.unconfirmed]
        listed = [(row, "row_unconfirmed" if row.unconfirmed else "row_included") for row in told]
        listed += [(row, "rows_left_out") for row in table.left_out]
        header, widths = self._header(
            {"row": 24, "status": 16, "reason": 40, "other_names": 20} | _QUOTE | _ADDRESS
        )
        lines = [
            [
                Slot(row.label),
                Slot(self._say(status), "" if status == "row_included" else "doubted"),
                Slot(row.reason),
                Slot("; ".join(row.other_names)),
                *self._quoted(item),
                self._address(item),
            ]
            for row, status in listed
            for item in self._items(row.evidence)
        ]
        return Sheet(self._say("sheet_rows"), header, lines, widths) if lines else None

    def about(self, question: str, assumptions: str, names: Sequence[str], *, unfinished: bool) -> Sheet:
        report, say = self._report, self._say
        lines = [(Slot(say("head_question")), question)] if question else []
        lines += [(Slot(say("head_assumptions")), assumptions)] if assumptions else []
        lines += [(Slot(say("run_unfinished"), "doubted"), say("means_run_unfinished"))] if unfinished else []
        lines += [(Slot(say("gaps").rstrip(" :：\xa0"), "doubted"), gap) for gap in report.gaps]
        lines += [(Slot(say("limits")), limit) for limit in report.limits]
        if table := report.table:
            lines += (
                [(Slot(say("head_quote"), "doubted"), say("table_quotes_only"))] if table.quotes_only else []
            )
            lines += [(Slot(say("table_condition")), table.condition)] if table.condition else []
            lines += [(Slot(), ""), (Slot(say("head_column"), "heading"), "")]
            lines += [(Slot(c.name), about_column(c, self._language) or c.type) for c in table.columns]
        if written := [
            (Slot(name), g.title) for name, g in zip(names, self._grids, strict=True) if g.is_written
        ]:
            lines += [(Slot(), ""), (Slot(say("table_heading"), "heading"), ""), *written]
        lines += [(Slot(), ""), (Slot(say("head_notes"), "heading"), "")]
        for word, (meaning, mark) in (_VERDICTS | (_MEANINGS if table else {})).items():
            lines.append((Slot(say(word), mark), say(meaning)))
        rows = [[label, Slot(text, "heading" if label.mark == "heading" else "")] for label, text in lines]
        return Sheet(say("sheet_about"), [say("report"), report.title], rows, [28, 100], 0, has_filter=False)

    def _say(self, key: str) -> str:
        return phrase(self._language, key)

    def _header(self, columns: dict[str, int]) -> tuple[list[str], list[int]]:
        return [self._say(f"head_{key}") for key in columns], list(columns.values())

    def _items(self, labels: Sequence[str]) -> Sequence[Evidence | None]:
        """One with no quote still has its line."""
        return [self._quotes[id] for id in dict.fromkeys(labels) if id in self._quotes] or [None]

    def _lines(self, grid: Grid, index: int, cell: Cell) -> list[tuple[Value, Evidence | None]]:
        if grid.columns[index].given or (grid.is_written and not (cell.verdict or (index and cell.value))):
            return []
        values = sides(cell) if cell.status == "conflict" else [cell, *cell.values]
        return [(value, item) for value in values or [cell] for item in self._items(value.evidence)]

    def _cell_lines(self, grid: Grid, *, has_written: bool) -> Iterator[list[Slot]]:
        laid = lay_out(
            grid.columns, grid.rows, self._language
        ).columns  # Values here are in ones, whatever a name says.
        for name, row in zip(grid.labels, grid.rows, strict=True):
            for index, (column, cell) in enumerate(zip(grid.columns, row, strict=True)):
                for value, item in self._lines(grid, index, cell):
                    is_earlier = value is not cell and cell.status != "conflict"
                    status = (
                        self._say("cell_earlier")
                        if is_earlier
                        else status_words(column, cell, self._language)
                    )
                    mark, written = mark_of(value), value.value if isinstance(value, WrittenCell) else None
                    yield [
                        Slot(name),
                        Slot(laid[index].name),
                        value_slot(value, column),
                        Slot(value.unit),
                        Slot(value.date),
                        Slot(
                            status,
                            "doubted" if cell.status == "conflict" else mark if mark == "empty" else "",
                        ),
                        Slot(value.verdict and self._say(value.verdict), "" if mark == "empty" else mark),
                        *self._quoted(item),
                        Slot(value.remark),
                        Slot(
                            value.working or (item.calculation.formula if item and item.calculation else "")
                        ),
                        Slot(value.reason or cell.reason * (not is_earlier)),
                        *([Slot(str(written or ""))] if has_written else []),
                        self._address(item),
                    ]

    def _quoted(self, item: Evidence | None) -> list[Slot]:
        if not item:
            return [Slot()] * len(_QUOTE)
        source = self._sources[item.source]
        how = [how_computed(source, self._language)] if source.computed else []
        how += [] if source.extent == "full" else [self._say(f"{source.extent}_only")]
        how += [] if item.read_by == "code" else [self._say(f"read_by_{item.read_by}")]
        page = Decimal(item.page) if item.page else None
        needs_words = item.printed_page is not None or item.last_page
        return [
            Slot((source.title or source.url) + (f" ({'; '.join(how)})" if how else "")),
            Slot(cited_pages([item], self._language) if needs_words else page),
            Slot(item.quote if source.computed else "\n".join(quote_lines(item.quote))),
            Slot(item.table_header.replace("\n\n", "\n")),
        ]

    def _address(self, item: Evidence | None) -> Slot:
        if not item or (source := self._sources[item.source]).computed:
            return Slot()
        return Slot(source.url, url=source.url if is_web_url(source.url) else "")
