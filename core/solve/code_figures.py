"""The figures that a program holds itself, less those that only count, scale, round or draw."""

import ast
import math
import re
import warnings
from collections.abc import Iterator

from longdive.core.evidence import AssumedFigure
from longdive.core.text.sanitize import one_line
from longdive.core.verification.dates import take_dates
from longdive.core.verification.quantities import find_quantities, scales_in

SMALL_COUNT = 12

_LINE_CHARS = 120
_TOLERANCE = 1e-6
# By function, the first of its arguments that says how and not what.
_HOW_FROM = {"round": 1, "around": 1, "N": 1, "format": 1, "enumerate": 1, "linspace": 2, "isclose": 2}
_ONLY_HOW = re.compile(
    r"quantize|evalf|[lr]just|center|zfill|seed|figure|subplots?|add_subplot|subplots_adjust|savefig|legend|grid|"
    r"tight_layout|margins|tick_params|[xy](?:lim|ticks)|set_(?:[xy](?:lim|ticks)|aspect|printoptions)"
)
_DRAWS = re.compile(
    r"plot|barh?|scatter|stem|hist|step|fill_between|ax[hv]line|annotate|text|(?:set_)?(?:title|[xy]label)"
)
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}|%[-+ 0#]*\d*(?:\.\d+)?[dfegs]\b")
_NAME_WITH_DIGITS = re.compile(r"(?<![\w.,])\d+-?[^\W\d]\w*")
_FILE = "model_code"

warnings.filterwarnings("ignore", module=_FILE)  # The parser would tell the user of a model's odd escapes.


class Program:
    """Raises SyntaxError if the code is no Python."""

    def __init__(self, code: str) -> None:
        self.code, self.lines, self.tree = code, re.split(r"\r\n?|\n", code), ast.parse(code, _FILE)
        self.nodes = list(ast.walk(self.tree))
        self._parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    def figures(self, names: str = "") -> Iterator[AssumedFigure]:
        """In the order of the code. A word such as "3M" or "10-K" is no figure if it stands in `names`."""
        constants = [node for node in self.nodes if isinstance(node, ast.Constant)]
        for node in sorted(constants, key=lambda node: (node.lineno, node.col_offset)):
            if self._says_how(node):
                continue
            if isinstance(node.value, str | bytes):
                text = node.value if isinstance(node.value, str) else node.value.decode(errors="replace")
                for figure, number in _in_string(text, names):
                    yield AssumedFigure(figure=figure, number=number, line=self._line(node, figure))
            elif (size := size_of(node)) is not None and not self._is_plain(node, size):
                yield self.figure(node)

    def figure(self, node: ast.Constant) -> AssumedFigure:
        source = self.lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset]
        written = one_line(source.decode(errors="replace"), 40)
        is_operand = isinstance(self._user(node), ast.BinOp | ast.Compare | ast.AugAssign)
        line = self._line(node, written)
        return AssumedFigure(figure=written, number=size_of(node) or 0, line=line, is_operand=is_operand)

    def multipliers(self, name: str) -> Iterator[ast.Constant]:
        """The literals that a name is multiplied by as it stands, or after `abs`."""
        for node in self.nodes:
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
                for one, other in (node.left, node.right), (node.right, node.left):
                    bare = (
                        one.args[0]
                        if _called(one) == "abs" and isinstance(one, ast.Call) and one.args
                        else one
                    )
                    if isinstance(bare, ast.Name) and bare.id == name and isinstance(other, ast.Constant):
                        yield other

    def _line(self, node: ast.Constant, figure: str) -> str:
        lines = self.lines[node.lineno - 1 : node.end_lineno]
        line = next((line for line in lines if figure in line), lines[0]).strip()
        start = max(0, line.find(figure) + len(figure) + _LINE_CHARS // 4 - _LINE_CHARS)
        return ("…" if start else "") + one_line(line[start:], _LINE_CHARS)

    def _user(self, node: ast.AST) -> ast.AST:
        """What it is a part of, its sign aside."""
        parent = self._parents[node]
        while isinstance(parent, ast.UnaryOp):
            parent = self._parents[parent]
        return parent

    def _says_how(self, node: ast.AST) -> bool:
        """Whether it is in an index, a format, a comment, a number of digits or a setting of a chart."""
        if isinstance(self._parents[node], ast.Expr):
            return True
        while parent := self._parents.get(node):
            if isinstance(parent, ast.Subscript) and node is parent.slice:
                return True
            if isinstance(parent, ast.FormattedValue) and node is parent.format_spec:
                return True
            if isinstance(parent, ast.Call) and node is not parent.func and _is_setting(parent, node):
                return True
            node = parent
        return False

    def _is_plain(self, node: ast.Constant, size: float) -> bool:
        """Whether it is arithmetic that any reader takes for granted."""
        user = self._user(node)
        is_round = size >= 100 and math.log10(size).is_integer()
        if size in (0, 1) or (size <= _TOLERANCE and isinstance(user, ast.Compare)):
            return True
        if isinstance(user, ast.Assign) and isinstance(target := user.targets[0], ast.Name):
            return is_round and size in scales_in(f"({target.id})")
        if isinstance(user, ast.AugAssign):
            return is_round and isinstance(user.op, ast.Mult | ast.Div)
        if not isinstance(user, ast.BinOp):
            return False
        if isinstance(user.op, ast.Pow):
            return size_of(user.left) == 10 or (node is user.right and size in (0.5, 2, 3))
        if any(
            isinstance(side, ast.Constant) and isinstance(side.value, str) for side in (user.left, user.right)
        ):
            return isinstance(user.op, ast.Mult)  # A rule of dashes.
        halves = size == 2 and node is user.right and isinstance(user.op, ast.Div | ast.FloorDiv | ast.Mod)
        return halves or size == 100 or (is_round and isinstance(user.op, ast.Mult | ast.Div | ast.FloorDiv))


def size_of(node: ast.AST) -> float | None:
    """Of a literal number."""
    value = node.value if isinstance(node, ast.Constant) else None
    if isinstance(value, bool) or not isinstance(value, int | float | complex):
        return None
    return float(min(abs(value), 1e300))


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return function.id if isinstance(function, ast.Name) else getattr(function, "attr", "")


def _is_setting(call: ast.Call, argument: ast.AST) -> bool:
    name = _called(call)
    place = next((index for index, other in enumerate(call.args) if other is argument), None)
    if name == "chart":  # Its title and its values are read as facts, and its axis is not.
        return place not in (0, 2) and getattr(argument, "arg", "") not in ("title", "series")
    if name == "save":
        return place == 0
    if name == "format" and isinstance(call.func, ast.Attribute):
        return False
    if name in _HOW_FROM:
        return place is None or place >= _HOW_FROM[name]
    is_method = isinstance(call.func, ast.Attribute)  # The code's own `margins` draws nothing.
    return is_method and bool(_ONLY_HOW.fullmatch(name) or (place is None and _DRAWS.fullmatch(name)))


def _in_string(text: str, names: str) -> Iterator[tuple[str, float]]:
    text = _FORMAT_FIELD.sub(
        lambda field: field[0] if re.search(r"['\"]|^\{\W*\d\d", field[0]) else " ", text
    )
    text = _NAME_WITH_DIGITS.sub(lambda word: " " if word[0] in names else word[0], text)
    dates, undated = take_dates(text)
    yield from ((str(date.year), date.year) for date in dates if date.year)
    seen = set()
    for figure in find_quantities(undated, "en"):
        size = abs(figure.value)
        is_label = (
            size <= SMALL_COUNT and size % 1 == 0 and not figure.measure and re.search(r"[^\W\d]", text)
        )
        if re.search(r"\d", figure.text) and figure.text not in seen and size and not is_label:
            seen.add(figure.text)
            yield figure.text, size
