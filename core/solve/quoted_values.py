"""Finds a value in a quote, exactly: with its sign, its unit, and the scale that its table gives it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.text.markdown import CELL_BORDER
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import layout_of, line_at, widened
from longdive.core.text.table_headers import cells_of, head_of
from longdive.core.text.table_scales import scale_words
from longdive.core.text.words import detect_language, terms
from longdive.core.verification.dates import take_dates
from longdive.core.verification.quantities import Quantity, find_quantities, scales_in
from longdive.core.verification.raised_text import without_note_marks
from longdive.core.verification.units import Unit, units_in

UNSCALED = "unscaled"  # After a value, it says that its table's scale is not meant for it.

_SCALE_REACH_CHARS = 1500  # How far above figures that are in no table their scale may stand.
_FIGURES_NAMED = 24
_CELLS_NAMED = 3
_LABEL_CHARS = 200
_SCALE_NAMES = {1e3: "thousand", 1e6: "million", 1e9: "billion", 1e12: "trillion"}
_SIGN = r"(?:[A-Z]{0,2}[$€£¥₹])?"
_BRACKETS = re.compile(rf"({_SIGN}) ?\( ?({_SIGN}) ?(\d[\d.,'’ ]*?(?: ?%| [^\W\d]+)?) ?\)")
_MINUS = re.compile(rf"(?<![\w%)])(?<!\d )[-−–]({_SIGN})(?=\.?\d)")
_DIGITS = re.compile(r"\d(?:[\d.,'’ ]*\d)?")
_DECIMAL_POINT = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:,\d{3})+\.\d+|\d+(?:,\d{3}){2,}|\d+\.\d\d?)(?![.,]?\d)")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:\.\d{3})+,\d+|\d+(?:\.\d{3}){2,}|\d+,\d\d?)(?![.,]?\d)")
_EXCEPT = re.compile(r"\b(?:except|unless)\b([^)]*)", re.IGNORECASE)
_NO_AMOUNT = re.compile(r"%|\b(?:per|percent\w*|rates?|ratios?|margins?|number of)\b", re.IGNORECASE)


class ValueNotFound(ValueError):
    """The message says what the quote holds."""


class QuotedValue(NamedTuple):
    number: int | float  # In ones, with its sign: (10,058) in millions is -10058000000. 7.5% is 7.5.
    scale: float  # What the printed digits were multiplied by.
    cell: str  # Its row's label and its column's header, if it is in a table.
    span: Span  # Its row, or else the quote.


class _Printed(NamedTuple):
    """A figure of a quote, and the ways in which it can be read."""

    figure: Quantity
    scales: Sequence[float]  # The likeliest first.
    units: set[Unit]  # Empty where none is stated.
    cell: str
    span: Span

    def __str__(self) -> str:
        scale = self.scales[0]
        name = "" if scale == 1 else _SCALE_NAMES.get(scale, f"× {scale:,.0f}")
        unit = "%" if Unit("%") in self.units and not self.figure.measure else ""
        return f"{self.figure.text}{unit} {name}".strip()


def find_value(value: str, snapshot: Snapshot, span: Span) -> QuotedValue:
    """Where the quote at `span` says `value`. Raises ValueNotFound if it does not.

    Any format will do, but the value must be whole and unrounded. For the cell `(10,058)` of a table in millions,
    that is "(10,058) million", "-$10.058 billion" or "-10058000000", and neither "10,058 million" nor "(10,058)".
    So whoever gave the value and the code that read it agree on its sign and its scale.
    """
    language = _number_language(snapshot, span)
    is_unscaled = UNSCALED in value.lower()
    said = _figures(_signed(value), language)
    if len({figure.text for figure in said}) != 1:
        raise ValueNotFound("Give one figure, with its scale and unit and no other words.")
    printed = list(_printed(snapshot, span, language))
    found = [
        QuotedValue(number, scale * one.figure.scale, one.cell, one.span)
        for one in printed
        for scale in ([1] if is_unscaled else one.scales)
        for number in [_exact(one.figure.value * scale)]
        if any(_exact(mine.value) == number and _has_unit(mine, one.units) for mine in said)
    ]
    if not found:
        raise ValueNotFound(_holds(printed, value, said))
    cells = dict.fromkeys(one.cell for one in found if one.cell)  # Nothing says which of equals is meant.
    return found[0]._replace(cell=" / ".join(list(cells)[:_CELLS_NAMED]))


def _exact(number: float) -> int | float:
    """Without what binary arithmetic adds to 3,226.8 million."""
    number = float(f"{number:.15g}") if number % 1 else number
    return int(number) if number % 1 == 0 and abs(number) < 2**53 else number


def _has_unit(said: Quantity, units: set[Unit]) -> bool:
    """Either may leave out a "per day", but they may not each leave out another."""
    if said.measure in ("", "year") or not units:
        return True
    return any(
        (said.measure, said.size, said.zero) == (unit.measure, unit.size, unit.zero)
        and not (said.abridged and unit.abridged)
        for unit in units
    )


def _holds(printed: Sequence[_Printed], value: str, said: Sequence[Quantity]) -> str:
    """Those with the value's own digits first, since then it is only the sign, scale or unit that is wrong."""
    digits = re.sub(r"\D", "", value)
    alike = [one for one in printed if re.sub(r"\D", "", one.figure.text) == digits]
    named = list(dict.fromkeys(map(str, alike or printed)))
    if not named:
        return "The quote holds no figure."
    text = f"The quote {'gives it as' if alike else 'holds'} {'; '.join(named[:_FIGURES_NAMED])}"
    if any(1 not in one.scales and one.figure.value == said[0].value for one in alike):
        text += f". If the table's scale is not meant for this figure, write “{UNSCALED}” after it"
    return f"{text}{'; …' if named[_FIGURES_NAMED:] else '.'}"


def _number_language(snapshot: Snapshot, span: Span) -> str:
    """Whether 1.234 is a thousand: the figures around it know better than the words, of which a table has few."""
    near = snapshot.text[max(0, span.start - _SCALE_REACH_CHARS) : span.end + _SCALE_REACH_CHARS]
    table = layout_of(snapshot).table_at(span.start)
    figures = table.cut(snapshot.text) if table else ""
    points, commas = len(_DECIMAL_POINT.findall(figures)), len(_DECIMAL_COMMA.findall(figures))
    if snapshot.computed or points > commas:
        return "en"
    return "de" if commas > points else detect_language(near)


def _signed(text: str) -> str:
    """With one spelling of a negative figure, for (1,577), $(1,577) and –$1,577."""
    return _MINUS.sub(r"\1-", _BRACKETS.sub(r" \1\2-\3", text))


def _figures(text: str, language: str) -> list[Quantity]:
    dates, undated = take_dates(re.sub(r"(?<![\w.)])\.(?=\d)", "0.", without_note_marks(text)))
    years = [Quantity(str(date.year), date.year, 1, "year") for date in dates if date.year]
    found = [*find_quantities(undated, language), *years]
    return [figure for figure in found if figure.is_amount or figure.measure == "year"]


def _printed(snapshot: Snapshot, span: Span, language: str) -> Iterator[_Printed]:
    text, layout = snapshot.text, layout_of(snapshot)
    above = text[widened(snapshot, span, _SCALE_REACH_CHARS).start : span.end]
    prose = []
    for line in re.finditer(r".+", span.cut(text)):
        row = Span(span.start + line.start(), span.start + line.end())
        if layout.table_at(row.start):
            yield from _in_row(snapshot, row, language)
        else:
            prose.append(line[0])
    # Brackets in a sentence may mean a minus or not, and a scale near it may be meant for it or not.
    words, scales = "\n".join(prose), [1, *_stated_scales(above)]
    unsigned = _MINUS.sub(r"\1-", words)
    for figures in _by_text([*_figures(unsigned, language), *_figures(_signed(words), language)]):
        for figure in figures:
            takes_scale = figure.measure != "%" and figure.scale == 1
            yield _Printed(figure, scales if takes_scale else [1], _units(figures), "", span)


def _in_row(snapshot: Snapshot, row: Span, language: str) -> Iterator[_Printed]:
    """`row` may be a piece of a long one."""
    text = snapshot.text
    line = line_at(text, row.start)
    head, cells = head_of(snapshot, line), cells_of(line.cut(text))
    headers = [cells_of(header) for header in head.header]

    def above(column: int) -> str:
        return " ".join(dict.fromkeys(names[column] for names in headers if column < len(names))).strip()

    first = max(0, len(CELL_BORDER.findall(text, line.start, row.start + 1)) - 1)
    for column, cell in enumerate(cells_of(row.cut(text)), first):
        label, header = cells[0] if column else "", above(column)
        stated = [label, header, f"{above(0)}\n{head.scale_line}"] if column else [header]
        name = " · ".join(one_line(part, _LABEL_CHARS) for part in (label, header) if part)
        bare = without_note_marks(cell).strip()
        # Alone in its cell, a figure in brackets is negative. Beside another, it is often a share or an error.
        is_alone = len(_DIGITS.findall(bare)) == 1
        found = [] if is_alone else _figures(_MINUS.sub(r"\1-", bare), language)
        for figures in _by_text([*found, *_figures(_signed(bare), language)]):
            units = _units(figures) or _stated_units(stated)
            for figure in figures:
                takes_scale = figure.measure != "%" and figure.scale == 1
                scales = _scales(bare, stated, head.text) if takes_scale else [1]
                is_plain = not is_alone or (figure.measure == "year" and bare == figure.text)
                yield _Printed(figure, [*scales, 1] if is_plain else scales, units, name, row)


def _by_text(figures: Sequence[Quantity]) -> Iterator[list[Quantity]]:
    """The readings of each figure."""
    for text in dict.fromkeys(figure.text for figure in figures):
        yield list(dict.fromkeys(figure for figure in figures if figure.text == text))


def _units(readings: Sequence[Quantity]) -> set[Unit]:
    return {Unit(f.measure, f.size, f.zero, f.abridged) for f in readings if f.measure not in ("", "year")}


def _stated_units(nearest_first: Sequence[str]) -> set[Unit]:
    """Those of the nearest label that speaks of a scale or a unit at all."""
    said = ([*scale_words(label), *re.findall("[%$€£¥₹]", label)] for label in nearest_first)
    words = " ".join(f"({words})" for words in next(filter(None, said), []))
    return set(units_in(words))


def _scales(cell: str, nearest_first: Sequence[str], whole_head: str) -> list[float]:
    """One where the table leaves no doubt, and otherwise each that may be meant."""
    for index, label in enumerate(nearest_first):
        if not (scales := _stated_scales(label)):
            continue
        nearer = " ".join(nearest_first[:index])
        if exception := _EXCEPT.search(label):
            is_named = set(terms(exception[1])) & set(terms(nearer))
            if is_named or re.search(r"[.,]\d\d(?!\d)|\b0[.,]", cell):
                return [1, *scales]
        return [1, *scales] if _NO_AMOUNT.search(nearer) else scales
    # A scale that is printed once over all columns may have been read into the header of another.
    return [1, *_stated_scales(whole_head)]


def _stated_scales(text: str) -> list[float]:
    phrases = [said for part in re.split(r"[|\n]", text) for said in scale_words(part)]
    words = [word for said in phrases for word in re.findall(r"(?<!per )\b[^\W\d]{2,}", said)]
    return sorted(scales_in(" ".join(f"({said})" for said in [*phrases, *words])) - {1})
