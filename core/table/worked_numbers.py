"""Works out again a number that a reader says follows from the figures of its quotes."""

import ast
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from longdive.core.solve.quoted_values import (
    SCALE_NAMES,
    PrintedFigure,
    ValueNotFound,
    exact,
    figures_in,
    respelled,
    what_it_holds,
)
from longdive.core.table.arithmetic import MOST_CHARS, Amount, NoResult, evaluate, parse, tidy
from longdive.core.table.cell_units import currency_of, opening_units
from longdive.core.table.quoted_numbers import Number, Quotes, SaidNumber, doubtful_scale, has_unit, scales_of
from longdive.core.text.sanitize import one_line
from longdive.core.verification.quantities import Quantity
from longdive.core.verification.units import is_money

# Those of the calendar, of the metric system, of a mean of a few, and of a 95% interval.
_CONSTANTS = {0, 0.5, 1, 2, 3, 4, 7, 10, 12, 24, 52, 60, 100, 365, 1e3, 1e4, 1e5, 1e6, 1e9, 1.96, 3.92}
_ADDED_CONSTANTS = {0, 1, 100}
_MOST_OPERANDS = 30
_MOST_READINGS = 256
_ROUNDED_BY = 0.05
_OPERAND = re.compile(
    r"(?:[A-Z]{0,2}[$€£¥₹] ?)?(?P<digits>\d{1,3}(?:[, ]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?(?:e[-+]?\d+)?)"
    r"(?P<after> ?%|(?: ?(?!(?:x|of)\b)[^\W\d]+\b(?!\())*)"
)


class NoSingleCount(ValueNotFound):
    """A rounded percentage does not say how many there were."""


class _Operand(NamedTuple):
    text: str
    written: float
    worths: list[float]  # In ones, by each scale that may be meant.
    printed: PrintedFigure | None = None  # A constant has none.
    slack: float = 0  # Of a percentage, how far from what is written it may have been before it was rounded.


def read_worked(said: SaidNumber, working: str, quotes: Quotes) -> Number:
    """Raises ValueNotFound unless the quotes print each operand, and the result is the value."""
    text = _expression(working, quotes)
    matches = list(_OPERAND.finditer(text))
    if len(matches) > _MOST_OPERANDS:
        raise ValueNotFound(f"`working` may have at most {_MOST_OPERANDS} figures.")
    names = iter(range(len(matches)))
    outline = re.sub(r"(?<=[\d) ])(?:x|of|·)(?=[ (])", "*", _OPERAND.sub(lambda _: f" n{next(names)} ", text))
    try:
        tree = parse(outline)
        operands = [
            _operand(m, said, quotes, f"n{n}" in _added(tree), outline) for n, m in enumerate(matches)
        ]
        if not (quoted := [one.printed for one in operands if one.printed]):
            raise ValueNotFound("`working` uses no figure of the quotes.")
        _check_currency(said.unit, quoted, quotes)
        number, worths = _result(said, tree, operands)
    except NoResult as error:
        raise ValueNotFound(f"`working` has no result. {error}") from None
    shown = iter(map(_shown, operands, worths))
    working = _OPERAND.sub(lambda _: next(shown), text)
    place = " / ".join(dict.fromkeys(one.cell for one in quoted if one.cell))
    if len(operands) == 1 and abs(number) == abs(worths[0]):  # Only its sign is the column's own.
        working, place = "", ", ".join(filter(None, [place, f"printed as {quoted[0]}"]))
    return Number(f"{said.bound}{number}" if said.bound else number, said.unit, working, place)


def _expression(working: str, quotes: Quotes) -> str:
    """Without the result that may stand on the other side of an equals sign."""
    if len(working) > MOST_CHARS:
        raise ValueNotFound(f"`working` may have at most {MOST_CHARS} characters.")
    sides = re.split(r"[=≈→]", one_line(working).replace("−", "-").replace("^", "**").replace("²", "**2"))
    text = respelled(max(sides, key=lambda side: len(re.findall(r"\d[\d.,]*|[-(]", side)))).strip()
    text = re.sub(r"([$€£¥₹]) ?([-(])", r"\2\1", text)
    if re.search(r"(?i)min|max|round", text):
        return text
    if "en" not in quotes.languages and re.search(r"\d,\d|\d\.\d{3}\b", text):
        printed = {one.figure.text.lstrip("-") for one in quotes.figures}
        return re.sub(
            r"\d[\d.,]*\d",
            lambda m: m[0].replace(".", "").replace(",", ".") if any(m[0] in p for p in printed) else m[0],
            text,
        )
    return re.sub(r"(?<=\d),(?=\d\d?(?!\d))", ".", text)


def _added(tree: ast.expr) -> set[str]:
    sums = [n for n in ast.walk(tree) if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Add | ast.Sub)]
    return {side.id for node in sums for side in (node.left, node.right) if isinstance(side, ast.Name)}


def _operand(
    match: re.Match[str], said: SaidNumber, quotes: Quotes, is_added: bool, outline: str
) -> _Operand:
    """Its sign is the working's own business: an outflow is printed in brackets, and a fall with no minus."""
    digits = float(re.sub("[, ]", "", match["digits"]))
    scale = max((figure.scale for figure in figures_in(f"7{match['after']}", "en")), default=1)
    written, is_share = exact(digits * scale), match["after"].strip() == "%"
    printed = [*quotes.figures, *quotes.header_figures]
    for one in sorted(printed, key=lambda one: (one.figure.measure == "%") != is_share):
        size, is_percent = abs(one.figure.value), _is_percent(one)
        if one.figure.hedge in ("<", ">") and not said.bound:
            continue
        slack = _last_digit(one.figure) / 2 if is_percent else 0
        if scale == 1 and exact(size / one.figure.scale) == written and (is_percent or not is_share):
            # In a ratio, the value's unit is not that of its operands.
            unit = "" if said.unit.startswith("%") or "/" in outline else said.unit
            scales = [1] if said.is_unscaled else scales_of(one, unit)
            worths = [written / 100, written] if is_share else [size * each for each in scales]
            return _Operand(match[0], written, worths, one, slack)
        if not is_share and any(exact(size * each) == written for each in one.scales):
            return _Operand(match[0], written, [written], one)
        if is_percent and not is_share and exact(size / 100) == written not in _ADDED_CONSTANTS:
            return _Operand(match[0], written, [written], one, slack / 100)
    if written in (_ADDED_CONSTANTS if is_added else _CONSTANTS) and (written == 100 or not is_share):
        return _Operand(match[0], written, [1, 100] if is_share else [written])
    holds = what_it_holds(printed, match[0], [Quantity(match[0], written, 1)])
    raise ValueNotFound(f"`working` uses {match[0]}, which is no exact figure of the quotes. {holds}")


def _is_percent(one: PrintedFigure) -> bool:
    is_stated = bool(re.search(r"(?<!\d)%", one.labels)) or any(unit.measure == "%" for unit in one.units)
    return one.figure.measure == "%" or (
        is_stated and not one.figure.measure and abs(one.figure.value) <= 100
    )


def _last_digit(figure: Quantity) -> float:
    """What it is worth, in ones. The zero of 40 is a digit like any other."""
    return min(figure.step, figure.scale)


def _check_currency(unit: str, quoted: Sequence[PrintedFigure], quotes: Quotes) -> None:
    if not (currency := currency_of(unit)):
        return
    for one in quoted:
        readings = [other for other in quotes.figures if other.figure.text == one.figure.text] or [one]
        is_amount = is_money(one.figure.measure) or (one.cell and not one.figure.measure)
        if is_amount and not any(has_unit(currency, other, quotes) for other in readings):
            raise ValueNotFound(f"The quote does not give {one} in {currency}. Keep the source's currency.")


def _value(tree: ast.expr, numbers: Sequence[float]) -> float:
    return evaluate(tree, {f"n{index}": Amount(float(n)) for index, n in enumerate(numbers)}).number


def _result(
    said: SaidNumber, tree: ast.expr, operands: Sequence[_Operand]
) -> tuple[int | float, Sequence[float]]:
    """In ones, and what each operand was taken to be worth."""
    readings = [(_value(tree, worths), worths) for worths in islice(_readings(operands), _MOST_READINGS)]
    written = [one.written for one in operands]
    as_written = _value(tree, written)
    scales = {w / one.written for one in operands if one.written for w in one.worths if w > one.written}
    converts = [one.written for one in operands if not one.printed and one.written >= 1000] if scales else []
    if not scales and (shares := _shares(said, tree, operands)):
        worths = min(readings, key=lambda reading: abs(reading[0] - said.readings[0].value))[1]
        slacks = {i: operands[i].slack * worths[i] / operands[i].written for i in shares if worths[i]}
        return _count(said.readings[0], tree, worths, slacks), worths
    for mine in said.readings:
        is_as_written = bool(scales and as_written) and _rounds_to(mine, as_written)
        if is_as_written and set(converts) == scales:  # It applies the table's scale itself.
            return exact(mine.value), written
        if is_as_written and mine.scale == 1 and not converts:
            by_scale = {float(f"{full / as_written:.9g}"): worths for full, worths in readings[::-1]}
            by_scale = {s: worths for s, worths in by_scale.items() if s > 0 and math.log10(s) % 1 == 0}
            if (
                1 in by_scale and "/" in ast.unparse(tree) and not currency_of(said.unit)
            ):  # The scales cancel.
                return exact(mine.value), by_scale[1]
            if len(by_scale) > 1:
                printed = (one.printed for one in operands if one.printed)
                raise ValueNotFound(doubtful_scale(mine.text, sorted(by_scale), printed))
            for scale, worths in by_scale.items():
                return exact(mine.value * scale), worths
        for full, worths in readings:
            if _rounds_to(mine, full):
                return exact(mine.value), worths
    result = tidy(float(f"{readings[1 if scales else 0][0]:.12g}"))
    raise ValueNotFound(f"`working` gives {result:,}, with each figure in the scale of its source.")


def _readings(operands: Sequence[_Operand]) -> Iterator[Sequence[float]]:
    """First those in which every doubt is settled the same way."""
    for index in (0, -1):
        yield [one.worths[index] for one in operands]
    yield from product(*(one.worths for one in operands))


def _rounds_to(mine: Quantity, result: float) -> bool:
    step = mine.step if abs(mine.value / mine.scale) >= 1e6 else _last_digit(mine)
    return abs(mine.value - result) <= min(step / 2, abs(result) * _ROUNDED_BY) * 1.000001 + 1e-12


def _shares(said: SaidNumber, tree: ast.expr, operands: Sequence[_Operand]) -> list[int]:
    """Which operands are the percentages from which it finds how many there were, if it does."""
    is_counted = not opening_units(said.unit) and (said.unit or said.readings[0].value % 1 == 0)
    if not (is_counted and any(isinstance(node, ast.Mult | ast.Div) for node in ast.walk(tree))):
        return []
    shares = [index for index, one in enumerate(operands) if one.slack]
    marked = [
        i for i in shares if (one := operands[i]).written % 1 or (one.printed and one.printed.figure.measure)
    ]
    # Under the header "n (%)", 40 and 25 look alike. The result is as uncertain as the smaller makes it.
    if not marked and any(one.written == 100 or "%" in one.text for one in operands):
        is_total_known = any(one.printed and not one.slack for one in operands)
        marked = shares if is_total_known else sorted(shares, key=lambda i: operands[i].written)[:1]
    others = [one for i, one in enumerate(operands) if i not in marked and one.written not in (0, 1)]
    if not marked or any(one.written % 1 for one in others) or not (others or said.unit):
        return []
    if not any(one.printed for one in others):
        raise ValueNotFound("`working` takes a percentage of a total that the quotes do not print.")
    return marked


def _count(mine: Quantity, tree: ast.expr, worths: Sequence[float], slacks: Mapping[int, float]) -> int:
    """The one whole number that the percentages can have been rounded from."""
    result = _value(tree, worths)
    moved = [[w + slack * (n == index) for n, w in enumerate(worths)] for index, slack in slacks.items()]
    slack = sum(abs(_value(tree, numbers) - result) for numbers in moved) + 1e-9
    fewest, most = math.ceil(result - slack), math.floor(result + slack)
    if fewest < most:
        raise NoSingleCount(f"The percentage is rounded, so any count from {fewest:,} to {most:,} fits it.")
    if fewest > most:
        raise NoSingleCount(
            f"That comes to {result:,.2f}, and no whole number has that percentage. It may be of another total."
        )
    if mine.value != most:
        raise ValueNotFound(f"`working` gives {most:,}.")
    return most


def _shown(operand: _Operand, worth: float) -> str:
    scale = float(exact(worth / operand.written)) if operand.written else 1
    return f"{operand.text} {SCALE_NAMES.get(scale, f'× {scale:,.0f}')}" if scale > 1 else operand.text
