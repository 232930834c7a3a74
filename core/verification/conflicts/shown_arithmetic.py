"""Arithmetic that a claim writes out, such as "43% slower (1.30 × 1.10 = 1.43)", done again."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.quantities import Quantity, rounds_to

_MOST_OPERANDS = 12
_MOST_ROUNDED = 6
_SIGNS = {
    r" [x·⋅] |[×*]|\\times|\\cdot| times | multiplied by ": "*",
    r"[÷/]|\\div| divided by ": "/",
    r"−| [-–] | minus | less ": "-",
    r"\+| plus ": "+",
    r"[=≈]|\\approx| equals ": "=",
    r"\^": "**",
}
# In an outline each figure is a letter of the private use area, and the words that say what it counts are gone.
_FIRST = 0xE000
_FIGURE = r"[\ue000-\uf8ff]"
_COUNTED = re.compile(rf"(?<={_FIGURE})(?:[x×](?= ?[)=,.])|(?: [^\W\d][\w'’-]*){{1,3}}(?= ?[-+*/=)]))")
_ROUGHLY = re.compile(r"(?<=[=(]) ?(?:about|roughly|approximately|around|~) ?")
_SUM = rf"[( ]*{_FIGURE}[) ]*(?:(?:\*\*|[-+*/])[( ]*{_FIGURE}[) ]*)*"
_CHAIN = re.compile(rf"{_SUM}(?:={_SUM})*")
_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}


class Step(NamedTuple):
    """A figure that a claim says it worked out."""

    result: Quantity
    operands: list[Quantity]
    working: str
    right: float | None  # What the working gives, if that is not the result.
    is_aside: bool = False  # The working is in brackets after the result, and may be of something else.

    @property
    def right_text(self) -> str:
        """In the result's unit and scale, and at least its precision."""
        like = self.result
        value = (self.right or 0) / like.scale
        places = max(0, -math.floor(math.log10(like.step / like.scale) + 1e-9))
        digits = f"{value:,.{places if abs(value) >= 10 or value.is_integer() else max(places, 2)}f}"
        return re.sub(r"[-−]?\d(?:[\d.,]*\d)?|^[a-z-]+", digits, like.text, count=1)


def shown_steps(claim: ParsedText) -> Iterator[Step]:
    if not re.search(r"[=≈(]|\\approx| equals ", claim.text):
        return
    figures = [readings[0] for readings in claim.readings][:200]
    outline = _outline(claim.text, figures)
    for chain in _CHAIN.finditer(outline):
        lead, rest = outline[: chain.start()], outline[chain.end() :]
        # Part of a formula with letters or functions in it.
        if re.search(r"(?:[-+*/√] ?|\w(?=\Z))$", lead if chain[0][0] != " " else lead + " ") or re.match(
            r"[-+*/]", rest
        ):
            continue
        sides = [_balanced(side) for side in chain[0].split("=")]
        sums = [side for side in sides if 1 < len(re.findall(_FIGURE, side)) <= _MOST_OPERANDS]
        results = [figures[ord(side.strip("() ")) - _FIRST] for side in sides if len(side.strip("() ")) == 1]
        for side in sums[:1]:
            operands = [figures[ord(letter) - _FIRST] for letter in re.findall(_FIGURE, side)]
            working = claim.text[operands[0].start : operands[-1].end]
            working = "(" * (working.count(")") - working.count("(")) + working
            working += ")" * (working.count("(") - working.count(")"))
            for result in results:
                yield from _redone(result, side, operands, working)
            if chain[0].lstrip().startswith("("):
                clause = re.split(r"[;:)]", lead)[-1]
                earlier = [figures[ord(letter) - _FIRST] for letter in re.findall(_FIGURE, clause)]
                steps = [
                    step
                    for result in earlier
                    if result.is_amount
                    for step in _redone(result, side, operands, working)
                ]
                yield from [step for step in steps if step.right is None] or [
                    step._replace(is_aside=True) for step in steps if _is_meant(step, side)
                ]


def _is_meant(step: Step, side: str) -> bool:
    """Brackets also hold other things than the sum behind a figure: "5 sites (2 × 3 m)", "120 patients (60/60)"."""
    if step.result.measure == "%" or re.search("[-+]", side):
        return True
    return (
        step.result.measure in {operand.measure for operand in step.operands} - {""} or " / " in step.working
    )


def _outline(text: str, figures: Sequence[Quantity]) -> str:
    parts, end = [], 0
    for index, figure in enumerate(figures):
        parts += [re.sub(_FIGURE, " ", text[end : figure.start]), chr(_FIRST + index)]
        end = figure.end
    outline = "".join([*parts, re.sub(_FIGURE, " ", text[end:])]).replace("$", "")
    outline = re.sub(rf"(?<={_FIGURE})[x×](?= ?[)=,.]| [^\W\d])", "", outline)
    for spellings, sign in _SIGNS.items():
        outline = re.sub(spellings, f" {sign} ", outline) if sign != "**" else outline.replace("^", sign)
    # A hyphen with no space around it makes a range.
    outline = re.sub(rf"(?<={_FIGURE})-(?={_FIGURE})", "–", re.sub(" +", " ", outline))
    return _ROUGHLY.sub(" ", _COUNTED.sub("", outline))


def _balanced(side: str) -> str:
    """Without the brackets of the sentence around it."""
    side = side.strip()
    while side.count("(") > side.count(")") and side.startswith("("):
        side = side[1:].strip()
    while side.count(")") > side.count("(") and side.endswith(")"):
        side = side[:-1].strip()
    return side


def _redone(result: Quantity, side: str, operands: list[Quantity], working: str) -> Iterator[Step]:
    """A writer may work in full values or in the figures as written, and may have rounded each."""
    names = iter(range(len(operands)))
    try:
        tree = ast.parse(re.sub(_FIGURE, lambda _: f"x{next(names)}", side), mode="eval").body
        ranges = [_range(tree, operands, worth) for worth in (_in_full, _unscaled, _as_written)]
    except (SyntaxError, ArithmeticError, ValueError):
        return
    full, unscaled, written = ranges
    outcomes = [[value / _in_full(result) for value in full], unscaled, [v * result.scale for v in written]]
    if result.measure == "%":  # Or a factor, which it gives as a change.
        outcomes += [[100 * abs(value - 1) for value in full], [100 * value for value in unscaled]]
    else:
        outcomes.append(written)
    signs = (1, -1) if result.value >= 0 else (1,)
    is_right = any(
        rounds_to(result, sign * exact) or min(ends) <= sign * result.value <= max(ends)
        for exact, *ends in outcomes
        for sign in signs
    )
    nearest = min((exact for exact, *_ in outcomes), key=lambda value: abs(abs(value) - abs(result.value)))
    yield Step(result, operands, working, None if is_right else nearest)


def _in_full(figure: Quantity) -> float:
    return figure.size / 100 if figure.measure == "%" else figure.size


def _unscaled(figure: Quantity) -> float:
    return 0.01 if figure.measure == "%" else 1


def _as_written(figure: Quantity) -> float:
    return 1 / figure.scale


def _range(tree: ast.expr, operands: Sequence[Quantity], worth: Callable[[Quantity], float]) -> list[float]:
    """The exact result, and then the results if its decimals were rounded up or down."""
    exact = [figure.value * worth(figure) for figure in operands]
    # A whole number or a short decimal such as 1.5 is taken as exact.
    slack = [
        figure.step * worth(figure) / 2
        if figure.step < figure.scale and abs(figure.value) > 30 * figure.step
        else 0
        for figure in operands
    ]
    corners = product(*({-gap, gap} for gap in slack)) if sum(map(bool, slack)) <= _MOST_ROUNDED else []
    others = [_value(tree, [a + b for a, b in zip(exact, gaps, strict=True)]) for gaps in corners]
    return [_value(tree, exact), _value(tree, exact), *others]


def _value(node: ast.expr, values: Sequence[float]) -> float:
    if isinstance(node, ast.Name):
        return values[int(node.id[1:])]
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](_value(node.left, values), _value(node.right, values))
    raise ValueError("It is no arithmetic.")
