"""Finds a value in a quote, exactly: with its sign, its unit, and the scale that its table gives it."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from longdive.core.evidence import Snapshot, Span
from longdive.core.text.markdown import CELL_BORDER
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import TextStructure, layout_of, line_at, widened
from longdive.core.text.table_headers import cells_of, head_of
from longdive.core.text.table_scales import scale_words
from longdive.core.text.words import detect_language, terms
from longdive.core.verification.dates import take_dates
from longdive.core.verification.quantities import Quantity, find_quantities, hedge_words, scales_in
from longdive.core.verification.raised_text import without_note_marks
from longdive.core.verification.units import Unit, is_money, units_in

UNSCALED = "unscaled"  # After a value, it says that its table's scale is not meant for it.

_SCALE_REACH_CHARS = 1500  # How far above figures that are in no table their scale may stand.
_FIGURES_NAMED = 24
_CELLS_NAMED = 3
_LABEL_CHARS = 200
SCALE_NAMES = {1e3: "thousand", 1e6: "million", 1e9: "billion", 1e12: "trillion"}
_SIGN = r"(?:[A-Z]{0,2}[$€£¥₹])?"
_BRACKETS = re.compile(rf"({_SIGN}) ?\( ?({_SIGN}) ?(\d[\d.,'’ ]*?(?: ?%| [^\W\d]+)?) ?\)")
_MINUS = re.compile(rf"(?<![\w%)])(?<!\d )[-−–]({_SIGN})(?=\.?\d)")
_BRACKETED_LINE = re.compile(r"^[# ]*([(（][^()（）\n]{1,120}[)）])$", re.MULTILINE)
_SPREAD = re.compile(r"\b(?:S\.?[DE]|SEM|IQR|(?i:standard (?:deviation|error)s?))\b")
_THIN_SPACE = re.compile(r"(?<=\d)[\u2009\u202f](?=\d{3}(?!\d))")
_LOOKALIKES = str.maketrans("‒‐﹣˂˃⩽⩾≦≧∼", "–--<>≤≥≤≥~")
_RESPELLED = [
    (re.compile(pattern), spelling)
    for pattern, spelling in {
        r"(?<=\d)[·∙](?=\d)(?!10\^)": ".",
        r"(?<![\w.)])\.(?=\d)": "0.",
        r"<=|=<|< ?or ?=": "≤",
        r">=|> ?or ?=": "≥",
        r"[-=]+>": "→",
        r"\+ ?/ ?[-−–]": "±",
        r"(?<![\d%)])(?<![\d%)] )− (?=\d)|(?<=[(;=])[-–] (?=\d)": "−",
        r"(?<=\d) −(?=\d)": "; −",
    }.items()
]
_DIGITS = re.compile(r"\d(?:[\d.,'’ ]*\d)?")
_DECIMAL_POINT = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:,\d{3})+\.\d+|\d+(?:,\d{3}){2,}|\d+\.\d\d?)(?![.,]?\d)")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:\.\d{3})+,\d+|\d+(?:\.\d{3}){2,}|\d+,\d\d?)(?![.,]?\d)")
_EXCEPT = re.compile(r"\b(?:except|unless)\b([^)]*)", re.IGNORECASE)
_NO_AMOUNT = re.compile(r"%|\b(?:per|percent\w*|rates?|ratios?|margins?|number of)\b", re.IGNORECASE)

_scale_lines: WeakKeyDictionary[TextStructure, list[tuple[int, str]]] = WeakKeyDictionary()


class ValueNotFound(ValueError):
    """The message says what the quote holds."""


class QuotedValue(NamedTuple):
    number: int | float  # In ones, with its sign: (10,058) in millions is -10058000000. 7.5% is 7.5.
    scale: float  # What the printed digits were multiplied by.
    cell: str  # Its row's label and its column's header, if it is in a table.
    span: Span  # Its row, or else the quote.


class PrintedFigure(NamedTuple):
    """A figure of a quote, and the ways in which it can be read."""

    figure: Quantity
    scales: Sequence[float]  # The likeliest first.
    units: set[Unit]  # Empty where none is stated.
    cell: str
    span: Span
    labels: str = ""  # All that its table says of its unit and scale.
    far_scale: str = ""  # The words that give its last `scales`, if they stand far above it.

    def __str__(self) -> str:
        scale = self.scales[0]
        name = "" if scale == 1 else SCALE_NAMES.get(scale, f"× {scale:,.0f}")
        unit = "%" if Unit("%") in self.units and not self.figure.measure else ""
        return f"{self.figure.text}{unit} {name}".strip()


def find_value(value: str, snapshot: Snapshot, span: Span) -> QuotedValue:
    """Where the quote at `span` says `value`. Raises ValueNotFound if it does not.

    Any format will do, but the value must be whole and unrounded. For the cell `(10,058)` of a table in millions,
    that is "(10,058) million", "-$10.058 billion" or "-10058000000", and neither "10,058 million" nor "(10,058)".
    So whoever gave the value and the code that read it agree on its sign and its scale.
    """
    language = number_language(snapshot, span)
    is_unscaled = UNSCALED in value.lower()
    said = figures_in(signed(respelled(value)), language)
    if len({figure.text for figure in said}) != 1:
        raise ValueNotFound("Give one figure, with its scale and unit and no other words.")
    printed = list(printed_figures(snapshot, span, language))
    found = [
        QuotedValue(number, scale * one.figure.scale, one.cell, one.span)
        for one in printed
        for scale in ([1] if is_unscaled else one.scales)
        for number in [exact(one.figure.value * scale)]
        if any(exact(mine.value) == number and _has_unit(mine, one.units) for mine in said)
    ]
    if not found:
        raise ValueNotFound(what_it_holds(printed, value, said))
    cells = dict.fromkeys(one.cell for one in found if one.cell)  # Nothing says which of equals is meant.
    return found[0]._replace(cell=" / ".join(list(cells)[:_CELLS_NAMED]))


def exact(number: float) -> int | float:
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


def what_it_holds(printed: Sequence[PrintedFigure], value: str, said: Sequence[Quantity]) -> str:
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


def number_language(snapshot: Snapshot, span: Span) -> str:
    """Whether 1.234 is a thousand: the figures around it know better than the words, of which a table has few."""
    near = snapshot.text[max(0, span.start - _SCALE_REACH_CHARS) : span.end + _SCALE_REACH_CHARS]
    table = layout_of(snapshot).table_at(span.start)
    figures = table.cut(snapshot.text) if table else ""
    points, commas = len(_DECIMAL_POINT.findall(figures)), len(_DECIMAL_COMMA.findall(figures))
    if snapshot.computed or points > commas:
        return "en"
    return "de" if commas > points else detect_language(near)


def respelled(text: str) -> str:
    """With one spelling for 1·5 and 1.5, for every thin space, and for –$1,577 and $-1,577."""
    text = unicodedata.normalize("NFKC", _THIN_SPACE.sub("", without_note_marks(text))).translate(_LOOKALIKES)
    for pattern, spelling in _RESPELLED:
        text = pattern.sub(spelling, text)
    return _MINUS.sub(r"\1-", text)


def signed(text: str, *, is_account: bool = True) -> str:
    """With a minus for (1,577) and $(1,577). Outside accounts, those of 47.5 (38.9) and (120 people) are none."""
    return _BRACKETS.sub(lambda m: m.expand(r" \1\2-\3") if is_account or _is_loss(m) else m[0], text)


def _is_loss(brackets: re.Match[str]) -> bool:
    return bool(brackets[1]) or brackets.string.startswith("%", brackets.end())


def _earlier_scale(snapshot: Snapshot, offset: int) -> str:
    """The last line above that says nothing but a scale. Accounts may say it once for all their notes."""
    layout = layout_of(snapshot)
    if layout not in _scale_lines:
        lines = _BRACKETED_LINE.finditer(snapshot.text)
        _scale_lines[layout] = [(line.start(), line[1]) for line in lines if stated_scales(line[1])]
    index = bisect_left(_scale_lines[layout], (offset, ""))
    return _scale_lines[layout][index - 1][1] if index else ""


def figures_in(text: str, language: str) -> list[Quantity]:
    """Of a text that is `respelled`. The `hedge` of each is in the text's own words."""
    dates, undated = take_dates(text)
    years = [Quantity(str(date.year), date.year, 1, "year") for date in dates if date.year]
    found = []
    for figure in find_quantities(undated, language):
        found.append(figure._replace(hedge=hedge_words(undated, figure)) if figure.hedge else figure)
        if re.fullmatch(r"-?[\d.,]+b", figure.text):  # The letter may be a note's mark.
            found.append(found[-1].scaled(1 / figure.scale)._replace(text=figure.text[:-1]))
    return [figure for figure in [*found, *years] if figure.is_amount or figure.measure == "year"]


def printed_figures(snapshot: Snapshot, span: Span, language: str) -> Iterator[PrintedFigure]:
    far = _earlier_scale(snapshot, span.start)
    for one in _in_span(snapshot, span, language):
        figure = one.figure
        may_be_money = is_money(figure.measure) or (one.cell and figure.measure in ("", "year"))
        if far and may_be_money and figure.scale == 1 and set(one.scales) == {1}:
            yield one._replace(scales=[1, *stated_scales(far)], far_scale=far)
        else:
            yield one


def _in_span(snapshot: Snapshot, span: Span, language: str) -> Iterator[PrintedFigure]:
    text, layout = snapshot.text, layout_of(snapshot)
    above = text[widened(snapshot, span, _SCALE_REACH_CHARS).start : span.end]
    prose = []
    for line in re.finditer(r".+", span.cut(text)):
        row = Span(span.start + line.start(), span.start + line.end())
        if layout.table_at(row.start):
            yield from _in_row(snapshot, row, language)
        else:
            prose.append(line[0])
    if not prose:
        return
    # Brackets in a sentence may mean a minus or not, and a scale near it may be meant for it or not.
    words, scales = respelled("\n".join(prose)), [1, *stated_scales(above)]
    negative = signed(words, is_account=len(scales) > 1)
    for figures in _by_text([*figures_in(words, language), *figures_in(negative, language)]):
        for figure in figures:
            takes_scale = figure.measure != "%" and figure.scale == 1
            yield PrintedFigure(figure, scales if takes_scale else [1], _units(figures), "", span)


def _in_row(snapshot: Snapshot, row: Span, language: str) -> Iterator[PrintedFigure]:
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
        bare, labels = respelled(cell).strip(), "\n".join(stated)
        # Alone in its cell, a figure in brackets is negative. Beside another, it is often a share or an error.
        is_alone = len(_DIGITS.findall(bare)) == 1
        found = [] if is_alone and not _SPREAD.search(labels) else figures_in(bare, language)
        negative = signed(bare, is_account=is_alone or bool(stated_scales(head.text)))
        for figures in _by_text([*found, *figures_in(negative, language)]):
            units = _units(figures) or _stated_units(stated)
            for figure in figures:
                takes_scale = figure.measure != "%" and figure.scale == 1
                scales = _scales(bare, stated, head.text) if takes_scale else [1]
                is_plain = not is_alone or (figure.measure == "year" and bare == figure.text)
                yield PrintedFigure(figure, [*scales, 1] if is_plain else scales, units, name, row, labels)


def _by_text(figures: Sequence[Quantity]) -> Iterator[list[Quantity]]:
    """The readings of each figure."""
    for text in dict.fromkeys(figure.text for figure in figures):
        yield list(dict.fromkeys(figure for figure in figures if figure.text == text))


def _units(readings: Sequence[Quantity]) -> set[Unit]:
    return {Unit(f.measure, f.size, f.zero, f.abridged) for f in readings if f.measure not in ("", "year")}


def _stated_units(nearest_first: Sequence[str]) -> set[Unit]:
    """Those of the nearest label that speaks of a scale or a unit at all."""
    said = ([*scale_words(label), *re.findall(r"(?<!\d)%|[$€£¥₹]", label)] for label in nearest_first)
    words = " ".join(f"({words})" for words in next(filter(None, said), []))
    return set(units_in(words))


def _scales(cell: str, nearest_first: Sequence[str], whole_head: str) -> list[float]:
    """One where the table leaves no doubt, and otherwise each that may be meant."""
    for index, label in enumerate(nearest_first):
        if not (scales := stated_scales(label)):
            continue
        nearer = " ".join(nearest_first[:index])
        if exception := _EXCEPT.search(label):
            is_named = set(terms(exception[1])) & set(terms(nearer)) - {"and", "or", "for", "of"}
            if is_named or re.search(r"[.,]\d\d(?!\d)|\b0[.,]", cell):
                return [1, *scales]
        return [1, *scales] if _NO_AMOUNT.search(nearer) else list(scales)
    # A scale that is printed once over all columns may have been read into the header of another.
    return [1, *stated_scales(whole_head)]


@lru_cache(maxsize=256)
def stated_scales(text: str) -> tuple[float, ...]:
    phrases = [said for part in re.split(r"[|\n]", text) for said in scale_words(part)]
    words = [word for said in phrases for word in re.findall(r"(?<!per )\b[^\W\d]{2,}", said)]
    return tuple(sorted(scales_in(" ".join(f"({said})" for said in [*phrases, *words])) - {1}))
