"""A sentence that only puts a table's cell into words: its row, its column, and its figure in the table's scale."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.text.sentences import layout_of, line_at
from longdive.core.text.table_headers import cells_of, head_of
from longdive.core.text.table_scales import multiplies, scale_words
from longdive.core.text.words import terms
from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.quantities import Quantity, scales_in, units_in
from longdive.core.verification.raised_text import without_note_marks

# All that a claim may add. Any other word, such as "by", "not" or "about", may change what it says.
_LINKING = "the a an s is are was were has have had of for in at and stood came amounted to totalled totaled"
_LINKS = frozenset(terms(_LINKING))
_BEFORE_FIGURE = re.compile(r"\b(?<!came )(?<!amounted )to\b", re.IGNORECASE)
_ONE_FIGURE = re.compile(r"\D{0,5}\d[\d.,' ]*\D{0,20}")
_LEAST_ROWS = 3


class Cell(NamedTuple):
    value: str
    row: Span
    column: int
    label: str  # Of its row.
    header: str  # Of its column.
    about: str  # The header's corner, and the table's scale.


def named_cells(claim: ParsedText, snapshot: Snapshot, row: Span) -> list[Cell]:
    """The cells of a row whose label and header are both in the claim."""
    if line_at(snapshot.text, row.start) != row or not (head := head_of(snapshot, row)).header:
        return []
    cells = cells_of(without_note_marks(row.cut(snapshot.text)))
    headers = [cells_of(without_note_marks(line)) for line in head.header]
    if not _is_named(cells[0], claim):
        return []

    def above(column: int) -> str:
        return " ".join(dict.fromkeys(line[column] for line in headers if column < len(line))).strip()

    cells += [""] * (len(headers[0]) - len(cells))
    return [
        Cell(cells[column], row, column, cells[0], above(column), f"{above(0)} {head.scale_line}")
        for column in range(1, len(cells))
        if _is_named(above(column), claim) or (len(cells) == 2 and not _own_terms(above(column)))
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
    scales = scales_in(scale_given)
    units = next(filter(None, map(units_in, [cell.value, *nearest_first])), set())
    is_share = ("%", 1) in units
    if is_share or scales_in(f"({re.sub(r'[^A-Za-z]', '', cell.value)})"):
        scales = {1}
    elif (scale_given and len(scales) != 1) or _may_be_excepted(cell):
        return
    for figure in ParsedText(cell.value, language).figures:
        for measure, size in units | (set() if is_share else {("", 1)}):
            yield Quantity(figure.text, figure.value * max(scales, default=1), figure.step, measure, size)


def _unit_words(label: str) -> str:
    return " ".join(f"({words})" for words in [*scale_words(label), *re.findall("[%$€£¥₹]", label)])


def _may_be_excepted(cell: Cell) -> bool:
    """From a scale such as "in thousands, except rates". A rate's label may not say so, but it has decimals."""
    if not (clause := re.search(r"\b(?:except|unless)\b([^)]*)", cell.about, re.IGNORECASE)):
        return False
    named = (set(terms(clause[1])) - _LINKS).intersection(terms(f"{cell.label} {cell.header}"))
    return bool(named or re.search(r"[.,]\d\d?(?!\d)", cell.value))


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
