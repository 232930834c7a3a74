"""Arithmetic that a user or a model wrote, worked out without `eval` and with its units."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from longdive.core.table.cell_units import readings_of

MOST_CHARS = 500

_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "–": "-", "^": "**", "\n": " "})
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)
# The fewest and the most arguments.
_FUNCTIONS = {"abs": (1, 1), "sqrt": (1, 1), "ln": (1, 1), "exp": (1, 1), "round": (1, 2)}
_FUNCTIONS |= {"min": (2, MOST_CHARS), "max": (2, MOST_CHARS)}
_GRAMMAR = f"Use + - * / ** with brackets, and {', '.join(_FUNCTIONS)}."
_NEARLY = 0.02  # A formula takes a month as 30 days, and a year as 52 weeks.


class NoResult(ValueError):
    """The message is a sentence that says why."""


class Amount(NamedTuple):
    number: float
    unit: str = ""  # As it is written. A product has none, but it has dimensions.
    dimensions: frozenset[tuple[str, float]] = frozenset()
    size: float = 1  # Of its unit.
    factor: float = 1  # The constants that it was multiplied by, with which a formula may convert it itself.

    def in_size(self, size: float, factor: float = 1) -> float:
        ratio = self.size / size
        is_converted = self.factor != factor and math.isclose(self.factor, ratio * factor, rel_tol=_NEARLY)
        return self.number if is_converted else self.number * ratio


def amount_of(number: float, unit: str) -> Amount:
    dimensions, size = _measured(unit)
    return Amount(number, unit, dimensions, size)


def parse(text: str) -> ast.expr:
    """Names may stand for figures. Raises NoResult for anything but arithmetic."""
    if len(text) > MOST_CHARS:
        raise NoResult(f"It is longer than {MOST_CHARS} characters.")
    try:
        tree = ast.parse(text.translate(_SIGNS).strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise NoResult(f"It is no arithmetic. {_GRAMMAR}") from None
    if not _is_arithmetic(tree):
        raise NoResult(f"It is no arithmetic. {_GRAMMAR}")
    return tree


def evaluate(tree: ast.expr, amounts: Mapping[str, Amount]) -> Amount:
    try:
        result = _value(tree, amounts)
    except NoResult:
        raise
    except ZeroDivisionError:
        raise NoResult("It divides by zero.") from None
    except ArithmeticError:
        raise NoResult("The result is too large.") from None
    except ValueError:
        raise NoResult("It takes a root, a power or a logarithm that these figures do not have.") from None
    if not math.isfinite(result.number):
        raise NoResult("The result is too large.")
    return result


def tidy(number: float) -> int | float:
    """Without what binary arithmetic adds to 0.1 + 0.2."""
    if number % 1:
        number = float(f"{number:.14g}")
    return int(number) if number % 1 == 0 and abs(number) < 2**53 else number


def _is_arithmetic(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=value):
            return type(value) in (int, float)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return _is_arithmetic(node.operand)
        case ast.BinOp():
            return (
                isinstance(node.op, _OPERATORS) and _is_arithmetic(node.left) and _is_arithmetic(node.right)
            )
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name.lower() in _FUNCTIONS:
            fewest, most = _FUNCTIONS[name.lower()]
            return fewest <= len(node.args) <= most and all(map(_is_arithmetic, node.args))
    return isinstance(node, ast.Name)


def _value(node: ast.expr, amounts: Mapping[str, Amount]) -> Amount:
    """In floats, so that a vast power overflows at once."""
    match node:
        case ast.Constant(value=int() | float() as value):
            return Amount(float(value), factor=float(value) or 1)
        case ast.Name():
            if node.id not in amounts:
                raise NoResult(f"“{node.id}” is no figure.")
            return amounts[node.id]
        case ast.UnaryOp():
            one = _value(node.operand, amounts)
            return one._replace(number=-one.number) if isinstance(node.op, ast.USub) else one
        case ast.Call(func=ast.Name(id=name)):
            return _called(name.lower(), *(_value(argument, amounts) for argument in node.args))
    assert isinstance(node, ast.BinOp)
    left, right = _value(node.left, amounts), _value(node.right, amounts)
    match node.op:
        case ast.Add():
            return _joined(left, right, _sum)
        case ast.Sub():
            return _joined(left, right, lambda a, b: _sum(a, -b))
        case ast.Mult():
            return _product(left, right, 1)
        case ast.Div():
            return _product(left, right, -1)
    return _power(left, right.number)


def _sum(one: float, other: float) -> float:
    """In decimals, since 100.1 - 100 would keep its binary error through any rounding."""
    return float(Decimal(repr(one)) + Decimal(repr(other)))


def _called(name: str, first: Amount, *others: Amount) -> Amount:
    if name in ("min", "max"):
        for other in others:
            first = _joined(first, other, min if name == "min" else max)
        return first
    if name == "sqrt":
        return _power(first, 0.5)
    if name == "abs":
        return first._replace(number=abs(first.number))
    if name == "round":  # A half goes up, as in a spreadsheet.
        step = Decimal(1).scaleb(-int(others[0].number) if others else 0)
        rounded = (Decimal(repr(tidy(first.number))) / step).to_integral_value(ROUND_HALF_UP) * step
        return first._replace(number=float(rounded))
    return Amount((math.log if name == "ln" else math.exp)(first.number))


def _joined(left: Amount, right: Amount, join: Callable[[float, float], float]) -> Amount:
    """Of two things that must have one unit. A bare number takes that of the other."""
    if not (right.unit or right.dimensions):
        return left._replace(number=join(left.number, right.number), factor=left.factor if left.unit else 1)
    if not (left.unit or left.dimensions):
        return right._replace(number=join(left.number, right.number))
    if left.dimensions == right.dimensions and (left.unit == "%") == (right.unit == "%"):
        if left.factor != 1 == right.factor:
            return right._replace(number=join(left.in_size(right.size), right.number))
        return left._replace(number=join(left.number, right.in_size(left.size, left.factor)))
    # Twelve times a monthly price can be added to a fee.
    plain, multiple = (left, right) if left.unit else (right, left)
    if not multiple.unit and (plain.dimensions < multiple.dimensions or plain.unit == "%"):
        return plain._replace(number=join(left.number, right.number))
    units = f": {left.unit} and {right.unit}" if left.unit and right.unit else ""
    raise NoResult(f"It adds or compares figures whose units cannot be converted{units}.")


def _product(left: Amount, right: Amount, power: int) -> Amount:
    powers = dict(left.dimensions)
    for name, own in right.dimensions:
        powers[name] = powers.get(name, 0) + own * power
    result = Amount(
        left.number * right.number if power == 1 else left.number / right.number,
        dimensions=frozenset((name, own) for name, own in powers.items() if own),
        size=left.size * right.size**power,
        factor=left.factor * right.factor**power,
    )
    if result.dimensions:
        return result
    # Where units cancel, as kilometres and metres do, their sizes go into the number. A 100 makes a percentage.
    return result._replace(number=result.in_size(1, 100 if left.factor == 100 else 1), size=1)


def _power(base: Amount, power: float) -> Amount:
    number = 1 / base.number if base.number == 0 > power else math.pow(base.number, power)
    if not base.dimensions:
        return Amount(number, factor=number if base.factor == base.number and number else 1)
    dimensions = frozenset((name, own * power) for name, own in base.dimensions)
    return Amount(number, "", dimensions, base.size**power, abs(base.factor) ** power)


@lru_cache(maxsize=1024)
def _measured(unit: str) -> tuple[frozenset[tuple[str, float]], float]:
    """Things that are counted have no dimension, so USD/user/month is USD/month."""
    powers: dict[str, float] = {}
    size = 1.0
    for index, term in enumerate(unit.split("/")):
        sign = -1 if index else 1
        for one in readings_of(term)[:1]:
            size *= one.size**sign
            # Degrees that start from different zeros do not convert by a factor.
            above, *below = (term if one.zero else one.measure).replace("dimensionless", "").split("/")
            for part, side in [(above, sign), *((part, -sign) for part in below)]:
                for name, power in re.findall(r"([^\W\d]+)(?: \*\* (\d+))?", part):
                    powers[name] = powers.get(name, 0) + side * int(power or 1)
    return frozenset((name, power) for name, power in powers.items() if power), size
