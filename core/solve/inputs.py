"""Checks a model's code before it runs: each input against its quote, and each other figure as an assumption."""

import ast
import builtins
import keyword
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic import BaseModel

from longdive.core.errors import UnusableReply
from longdive.core.evidence import AssumedFigure, CheckedInput, Note, Snapshot, Span, Working
from longdive.core.solve.code_figures import Program, size_of
from longdive.core.solve.quoted_values import ValueNotFound, find_value
from longdive.core.text.name_keys import YEAR
from longdive.core.text.sanitize import one_line, printable
from longdive.core.text.table_headers import headed
from longdive.core.text.words import detect_language
from longdive.core.verification.quantities import find_quantities

MAX_CODE_CHARS = 20_000
MAX_INPUTS = 60
QUESTION = "QUESTION"  # In the place of a label, for a figure that the user gave.

_FAULTS_NAMED = 6
_TELLING_DIGITS = 3  # A figure with fewer may be the same as another by chance.
_FENCED = re.compile(r"```\w*\n(.*?)\s*```", re.DOTALL)
_TAKEN_NAMES = {*dir(builtins), *keyword.kwlist, "chart", "save"}
_REACH_ANY_NAME = {"exec", "eval", "globals", "locals", "vars", "setattr"}


class GivenInput(BaseModel):
    """An input as a model gives it."""

    name: str
    value: str
    note: str

    @property
    def label(self) -> str:
        return self.note.strip("[]<> ").upper()


def check_working(
    code: str,
    given: Sequence[GivenInput],
    notes: Mapping[str, Note],
    snapshots: Mapping[str, Snapshot],
    users_words: str,
    assumptions: str = "",
) -> Working:
    """Raises UnusableReply with what the model should fix. Its first sentence is fit for the report's reader."""
    program = _parsed(code)
    inputs, scales, faults, settings = list[CheckedInput](), dict[str, float](), list[str](), [users_words]
    for one in given:
        name, value, note = one.name.strip(), one_line(one.value, 80), notes.get(one.label)
        if fault := _why_unusable(name, one.label, scales, is_known=note is not None):
            faults.append(fault)
            continue
        source = snapshots[note.snapshot_id] if note else Snapshot(url="", text=users_words)
        span = note.span if note else Span(0, len(users_words))
        try:
            found = find_value(value, source, span)
        except ValueNotFound as error:
            where = ("its quote", one.label) if note else ("the question", "the question")
            faults.append(f"The input {name}, {value}, is not in {where[0]}. It names {where[1]}. {error}")
            continue
        checked = CheckedInput(name=name, value=value, number=found.number, cell=found.cell)
        if note:
            checked.snapshot_id, checked.span = note.snapshot_id, span
            settings.append(f"{source.title}\n{headed(source, span, note.quote)}")
        inputs.append(checked)
        scales[name] = found.scale
    setting = "\n".join(settings)
    known = {*numbers_in(users_words), *map(float, YEAR.findall(setting))}
    figures = [figure for figure in program.figures(setting) if not is_among(_as_share(figure), known)]
    for checked in inputs:
        faults += _misuses(program, checked, scales[checked.name], figures)
        if scales[checked.name] == 1:  # A scale that the quote does not give is assumed, round as it is.
            factors = map(program.figure, program.multipliers(checked.name))
            figures += [f for f in factors if f.number >= 1000 and not is_among(f.number, known)]
    faults = faults or list(_retyped_from_quotes(figures, notes, assumptions))
    if inputs and (way := _way_to_any_name(program)):
        faults.append(f"The code could change its inputs. Do without {way}.")
    if faults:
        raise UnusableReply(" ".join(faults[:_FAULTS_NAMED]))
    assumed = list({(figure.figure, figure.line): figure for figure in figures}.values())
    return Working(
        formula=program.code, inputs=inputs, assumed=assumed, assumptions=one_line(assumptions, 1000)
    )


def require_stated_assumptions(working: Working) -> None:
    """A precise figure that the model does not call an assumption is most likely a fact that it has retyped."""
    stated = numbers_in(working.assumptions)
    unstated = [f.figure for f in working.assumed if _is_telling(f) and not is_among(f.number, stated)]
    if unstated:
        raise UnusableReply(
            f"The code holds figures that are neither inputs nor stated assumptions: {'; '.join(unstated[:10])}. "
            "Make each an input if a quote has it, have the code work it out, or give it in `assumptions`."
        )


def numbers_in(text: str) -> set[float]:
    """Each figure's size as code may write it: 2.5 million also as 2.5, and 8% also as 0.08 and 1.08."""
    language = detect_language(text)
    figures = find_quantities(text, language)
    bare = find_quantities(" ; ".join(re.findall(r"\d+(?:[.,]\d+)*", text)), language)
    shares = [abs(figure.value) * figure.size / 100 for figure in figures if figure.measure == "%"]
    # In "(1,2)" a comma parts two figures, and in "1,200" it does not.
    listed = re.findall(r"\d+(?:\.\d+)?(?:e-?\d\d?)?", re.sub(r"\d+(?:,\d{3})+\b", " ", text))
    return {
        *(abs(figure.value) for figure in [*figures, *bare]),
        *map(float, listed),
        *(size for share in shares for size in (share, 1 + share, abs(1 - share))),
    }


def is_among(number: float, numbers: Iterable[float]) -> bool:
    return any(math.isclose(number, other, rel_tol=1e-12) for other in numbers)


def _parsed(code: str) -> Program:
    fenced = _FENCED.fullmatch(code.strip())
    code = printable(fenced[1] if fenced else code).strip("\n")
    if len(code) > MAX_CODE_CHARS:
        raise UnusableReply(f"The code is over {MAX_CODE_CHARS:,} characters.")
    try:
        return Program(code)
    except SyntaxError as error:
        line = one_line(error.text or "", 200)
        raise UnusableReply(
            f"The code is not valid Python. Line {error.lineno}, {error.msg}: {line}"
        ) from None
    except (RecursionError, MemoryError, ValueError):
        raise UnusableReply("The code is nested too deeply to be read. Write it more simply.") from None


def _why_unusable(name: str, label: str, taken: Iterable[str], *, is_known: bool) -> str:
    shown = one_line(name, 40)
    if (
        not (name.isidentifier() and name.isascii())
        or name.startswith("_")
        or name in {*_TAKEN_NAMES, *taken}
    ):
        return f"An input cannot be named “{shown}”. Give each a plain ASCII variable name of its own."
    if not is_known and label != QUESTION:
        return f"The input {shown} names no note. Give one label, such as E3, or `question`."
    return ""


def _as_share(figure: AssumedFigure) -> float:
    """The 3 of a question is no source for 3%."""
    return figure.number / 100 if figure.figure.endswith("%") else figure.number


def _is_telling(figure: AssumedFigure, least_digits: int = _TELLING_DIGITS) -> bool:
    digits = re.sub(r"\D", "", f"{figure.number:.12e}".partition("e")[0]).rstrip("0")
    return len(digits) >= least_digits and not YEAR.fullmatch(figure.figure)


def _misuses(
    program: Program, given: CheckedInput, scale: float, figures: Sequence[AssumedFigure]
) -> Iterator[str]:
    name, size = given.name, abs(given.number)
    uses = [node.ctx for node in program.nodes if isinstance(node, ast.Name) and node.id == name]
    # A definition, an import, a pattern and `except` bind a name with no node of its own.
    is_bound = any(
        name in (getattr(node, "name", None), getattr(node, "asname", None)) for node in program.nodes
    )
    if is_bound or not all(isinstance(use, ast.Load) for use in uses):
        yield f"The code overwrites the input {name}. It is set for you; keep what you work out under other names."
    elif not uses:
        yield f"The code does not use the input {name}. Use it by its name, or leave it out."
    sizes = [size / 1000**steps for steps in range(5)] + [size / scale, size / 100]
    if retyped := next((f for f in figures if _is_telling(f) and is_among(f.number, sizes)), None):
        yield f"The code retypes the input {name} as {retyped.figure}. Use its name, in strings too."
    if scale > 1 and scale in map(size_of, program.multipliers(name)):
        yield f"The code scales the input {name} a second time. It already holds {given.number}."


def _retyped_from_quotes(
    figures: Sequence[AssumedFigure], notes: Mapping[str, Note], assumptions: str
) -> Iterator[str]:
    """A figure that a source gives should be an input, or the result would cite no source."""
    stated = numbers_in(assumptions)
    precise = [f for f in figures if _is_telling(f, _TELLING_DIGITS + 1) and not is_among(f.number, stated)]
    quoted = {label: numbers_in(note.quote) for label, note in notes.items() if precise and not note.working}
    for figure in precise:
        sizes = [figure.number / 1000**steps for steps in range(5)]
        if label := next((at for at in quoted if any(is_among(size, quoted[at]) for size in sizes)), None):
            yield f"The code retypes {figure.figure} from a quote. Give it as an input from {label}, and use its name."


def _way_to_any_name(program: Program) -> str:
    for node in program.nodes:
        if isinstance(node, ast.Name) and node.id in _REACH_ANY_NAME:
            return f"`{node.id}`"
        if isinstance(node, ast.alias) and node.name == "*":
            return "`import *`"
    return ""
