"""A table's cells with their rows, columns and scale, and a sentence that only puts one of them into words."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.text.sentences import layout_of, line_at
from longdive.core.text.table_headers import cells_of, head_of, header_rows
from longdive.core.text.table_scales import multiplies, scale_words
from longdive.core.text.words import terms
from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.quantities import Quantity, scale_names, scales_in
from longdive.core.verification.raised_text import without_note_marks
from longdive.core.verification.units import Unit, is_money, units_in

# All that a claim may add. Any other word, such as "by", "not" or "about", may change what it says.
_LINKING = "the a an s is are was were has have had of for in at and stood came amounted to totalled totaled"
_LINKS = frozenset(terms(_LINKING))
_BEFORE_FIGURE = re.compile(r"\b(?<!came )(?<!amounted )to\b", re.IGNORECASE)
_ONE_FIGURE = re.compile(r"\D{0,5}\d[\d.,' ]*\D{0,20}")
_RATE = re.compile(r"\b(?:per|rate|ratio|EPS)\b", re.IGNORECASE)
_COUNT_AND_SHARE = re.compile(r"\b(?:n|no\.?|number)(?: of \w+)? ?\(%\)", re.IGNORECASE)
_LEAST_ROWS = 3
_MOST_ROWS = 400  # Around a quoted one, among which another is looked for.


class Cell(NamedTuple):
    value: str
    row: Span
    column: int
    label: str  # Of its row.
    header: str  # Of its column.
    about: str  # The header's corner, and the table's scale.
    part: str  # The row of one cell that heads its part of the table.
    table: "Table"

    def readings(self, figures: Sequence[Quantity]) -> list[Quantity]:
        return in_cell(figures, self.value, [self.label, self.header, self.about], self.table.currency)

    @property
    def described(self) -> str:
        scale = next(filter(multiplies, scale_words(self.about)), "") if "%" not in self.value else ""
        where = ", ".join(filter(None, [self.label, self.header, scale]))
        return f"{self.value} ({where})" if where else self.value


class Table:
    """The table that a row is in."""

    def __init__(self, snapshot: Snapshot, row: Span) -> None:
        self._snapshot, self._row = snapshot, row
        self._headers = [cells_of(without_note_marks(line)) for line in head_of(snapshot, row).header]

    def cells(self, row: Span) -> list[Cell]:
        """Without the first, which is their label."""
        values, scale = self._values(row), head_of(self._snapshot, row).scale_line
        values += [""] * (len(self._headers[0]) - len(values) if self._headers else 0)
        above = (self._values(other) for other in reversed(self._rows) if other.start < row.start)
        part = next((cells[0] for cells in above if not any(cells[1:])), "")
        return [
            Cell(
                value, row, column, values[0], self._header(column), f"{self._header(0)} {scale}", part, self
            )
            for column, value in enumerate(values[1:], 1)
        ]

    def column(self, column: int) -> list[Cell]:
        return [cells[column - 1] for cells in self._grid if len(cells) >= column and cells[column - 1].value]

    @cached_property
    def currency(self) -> str:
        """Accounts put the sign only on a column's first figure and its totals."""
        signs = set(re.findall("[$€£¥₹]", "".join(row.cut(self._snapshot.text) for row in self._rows)))
        return signs.pop() if len(signs) == 1 else ""

    @cached_property
    def _grid(self) -> list[list[Cell]]:
        return [self.cells(row) for row in self._rows]

    @cached_property
    def _rows(self) -> list[Span]:
        layout, text = layout_of(self._snapshot), self._snapshot.text
        rows, own = (
            layout.overlapping(layout.table_at(self._row.start) or self._row),
            layout.overlapping(self._row),
        )
        near = range(max(rows.start, own.start - _MOST_ROWS // 2), min(rows.stop, own.stop + _MOST_ROWS // 2))
        header = header_rows(self._snapshot, self._row)
        lines = dict.fromkeys(line_at(text, layout.sentences[index].start) for index in near)
        return [line for line in lines if line not in header]

    def _values(self, row: Span) -> list[str]:
        return list(_cell_texts(row.cut(self._snapshot.text)))

    def _header(self, column: int) -> str:
        return " ".join(dict.fromkeys(line[column] for line in self._headers if column < len(line))).strip()


@lru_cache(maxsize=2048)
def _cell_texts(row: str) -> tuple[str, ...]:
    return tuple(cells_of(without_note_marks(row)))


def in_cell(
    figures: Sequence[Quantity], value: str, labels: Sequence[str], currency: str = ""
) -> list[Quantity]:
    """The readings of a figure in the unit and scale that its table gives, and last as it is written.

    `labels` are those of its row, its column and the table. `currency` is that of the figures around it.
    """
    scale_given = next(filter(multiplies, map(_unit_words, labels)), "")
    given = sorted(scales_in(scale_given))
    # The "m" of "£m" is no length.
    units = [unit for words in labels for unit in units_in(words) if unit.measure != "meter" or not given]
    if currency and (not units or (given and all(unit.measure == "%" for unit in units))):
        units = [*units_in(currency), *units]
    if value.endswith(")%"):  # A negative share, as accounts write it.
        units = list(units_in("%"))
    is_rate = _RATE.search(labels[0]) or re.search(r"\.\d\d\b", value)
    is_unsure = not given or is_rate or _may_be_excepted(value, " ".join(labels[:2]), labels[2])
    has_counts = "(" in value and _COUNT_AND_SHARE.search(" ".join(labels))
    found = []
    for figure in figures:
        if figure.measure == "year" and figure.text.isdigit():
            found += [] if given else [figure]
            figure = figure._replace(measure="")
        is_scaled = (
            figure.is_amount and figure.scale == 1 and (not figure.measure or is_money(figure.measure))
        )
        for scale in [*given, *([1] if is_unsure else [])] if is_scaled else [1]:
            if figure.measure or not units or (has_counts and value[: figure.start].count("(") == 0):
                found.append(figure.scaled(scale))
            else:
                found += [figure.scaled(1 if unit.measure == "%" else scale).in_unit(unit) for unit in units]
    plain = [f.in_unit(Unit(abridged=True)) for f in figures if f not in found]
    negative = [f._replace(value=-f.value) for f in found] if re.fullmatch(r"\W*\([^()]*\)\W*", value) else []
    return list(dict.fromkeys([*found, *negative, *plain]))


def named_cells(claim: ParsedText, snapshot: Snapshot, row: Span) -> list[Cell]:
    """The cells of a row whose label and header are both in the claim."""
    if line_at(snapshot.text, row.start) != row or not head_of(snapshot, row).header:
        return []
    if not _is_named(_cell_texts(row.cut(snapshot.text))[0], claim):
        return []
    cells = Table(snapshot, row).cells(row)
    return [
        cell
        for cell in cells
        if _is_named(cell.header, claim) or (len(cells) == 1 and not _own_terms(cell.header))
    ]


def states_cell(claim: ParsedText, snapshot: Snapshot, row: Span, setting: str) -> bool:
    """`setting` is the table's caption and headings, whose words the claim may also use."""
    return any(
        _says(claim, snapshot, cell, setting) and not _has_twin(claim, snapshot, cell)
        for cell in (named_cells(claim, snapshot, row) if claim.figures and not claim.caption else ())
    )


def _says(claim: ParsedText, snapshot: Snapshot, cell: Cell, setting: str) -> bool:
    labels = set(terms(f"{cell.label} {cell.header}"))
    own = [figure for figure in claim.figures if not labels.issuperset(terms(figure.text))]
    if len({figure.text for figure in own}) != 1 or own[0].hedge or _BEFORE_FIGURE.search(claim.text):
        return False
    rest = set(terms(claim.text.replace(own[0].text, " ", 1)))
    if rest - labels - _LINKS - set(terms(f"{cell.about} {setting} {re.sub(r'[0-9]', '', cell.value)}")):
        return False
    # A year of the title may be the document's, and not this cell's.
    if any(term[0].isdigit() for term in rest - labels - set(terms(cell.about))):
        return False
    return any(
        abs(mine.value - theirs.value) <= abs(mine.value) * 1e-9
        and (mine.measure.removeprefix("year"), mine.size) == (theirs.measure, theirs.size)
        for mine in own
        for theirs in _readings(claim.language, snapshot, cell)
    )


def _readings(language: str, snapshot: Snapshot, cell: Cell) -> Iterator[Quantity]:
    """Its figure in full, with each unit that is given for it. None where code cannot be sure of the scale."""
    if not _ONE_FIGURE.fullmatch(cell.value) or re.search(r"[<>≤≥~≈=+]", cell.value):
        return
    if cell.value.rstrip("%").endswith(")") and not _all_in_brackets(snapshot, cell):
        return  # Among plain figures, brackets mean a minus.
    nearest_first = [_unit_words(cell.label), _unit_words(cell.header), _unit_words(cell.about)]
    scale_given = next(filter(multiplies, nearest_first), "")
    scales, value_unit = scales_in(scale_given), f"({re.sub(r'[-−0-9.,()]', '', cell.value).strip()})"
    units = next(filter(None, map(units_in, [value_unit, *nearest_first])), ())
    is_share = Unit("%") in units
    if is_share or scales_in(f"({re.sub(r'[^A-Za-z]', '', cell.value)})"):
        scales = frozenset({1})
    elif (scale_given and len(scales) != 1) or _may_be_excepted(
        cell.value, f"{cell.label} {cell.header}", cell.about
    ):
        return
    for figure in ParsedText(cell.value, language).figures:
        for measure, size, *_ in units if is_share else [*units, Unit()]:
            yield Quantity(figure.text, figure.value * max(scales, default=1), figure.step, measure, size)


@lru_cache(maxsize=4096)
def _unit_words(label: str) -> str:
    return " ".join(
        f"({words})"
        for words in [*(scale_words(label) or scale_names(label)), *re.findall("[%$€£¥₹]", label)]
    )


def _may_be_excepted(value: str, labels: str, about: str) -> bool:
    """From a scale such as "in thousands, except rates". A rate's label may not say so, but it has decimals."""
    if not (clause := re.search(r"\b(?:except|unless)\b([^)]*)", about, re.IGNORECASE)):
        return False
    named = (set(terms(clause[1])) - _LINKS).intersection(terms(labels))
    return bool(named or re.search(r"[.,]\d\d?(?!\d)", value))


def _all_in_brackets(snapshot: Snapshot, cell: Cell) -> bool:
    table = layout_of(snapshot).table_at(cell.row.start) or cell.row
    rows = table.cut(snapshot.text).splitlines()[1 + len(head_of(snapshot, cell.row).header) :]
    figures = [value for row in rows for value in cells_of(row)[1:] if re.search(r"\d", value)]
    return len(rows) >= _LEAST_ROWS and all("(" in figure for figure in figures)


def _has_twin(claim: ParsedText, snapshot: Snapshot, cell: Cell) -> bool:
    """Whether the claim fits another cell as well, in any table, and that one has another figure."""
    text, fit = snapshot.text, len(_own_terms(cell.label) | _own_terms(cell.header))
    rows = (line for line in re.finditer(r"(?m)^\|([^|\n]*)\|.*", text) if _is_named(line[1], claim))
    return any(
        other.value != cell.value and len(_own_terms(other.label) | _own_terms(other.header)) >= fit
        for row in rows
        for other in named_cells(claim, snapshot, Span(*row.span()))
    )


def _is_named(label: str, claim: ParsedText) -> bool:
    return bool(own := _own_terms(label)) and own <= claim.terms


def _own_terms(label: str) -> set[str]:
    """Without its unit, which a claim gives with the figure."""
    label = without_note_marks(label)
    for unit in scale_words(label):
        label = label.replace(unit, " ")
    return set(terms(label)) - _LINKS
