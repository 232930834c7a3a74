"""Calculated columns."""

import ast
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from longdive.core.errors import UsageError
from longdive.core.table.arithmetic import MOST_CHARS, Amount, NoResult, amount_of, evaluate, parse, tidy
from longdive.core.table.cell_units import cell_unit, currency_of
from longdive.core.table.types import Cell, Column
from longdive.core.table.values import shown_value
from longdive.core.text.sanitize import one_line
from longdive.core.verdicts import Verdict

_BARE_NAME = r"(?<![\w.])[^\W\d]\w*+(?: [^\W\d]\w*+)*+(?! *\()"
_WHOLE_YEAR = re.compile(r"(?i)(?:[fc]y|fiscal(?: year)?)? ?\d{4}年?")


class _Formula(NamedTuple):
    tree: ast.expr
    inputs: list[str]  # The names of columns. In the tree, the first is x0.
    parts: list[str]  # Its text, with the name of an input at each odd place.


def check_formulas(columns: Sequence[Column]) -> None:
    """Raises UsageError for a formula that could be worked out for no row."""
    for name, formula in _formulas(columns).items():
        if isinstance(formula, str):
            raise UsageError(one_line(f"The formula of the column “{name}” cannot be used. {formula}"))


def with_calculated(columns: Sequence[Column], cells: dict[str, Cell]) -> dict[str, Cell]:
    if not (units := {column.name: column.unit for column in columns if column.formula}):
        return cells
    cells = dict(cells)
    for name, formula in _formulas(columns).items():
        cells[name] = Cell(reason=formula) if isinstance(formula, str) else _cell(formula, units[name], cells)
    return cells


def inputs_of(column: Column, columns: Sequence[Column]) -> list[Column]:
    """Those that its formula names."""
    formula = _formulas(columns).get(column.name, "")
    return [] if isinstance(formula, str) else [c for c in columns if c.name in formula.inputs]


def _formulas(columns: Sequence[Column]) -> dict[str, _Formula | str]:
    return _parsed(
        tuple((c.name, c.formula, c.kind == "number" or c.given or bool(c.formula)) for c in columns)
    )


@lru_cache(maxsize=64)
def _parsed(columns: tuple[tuple[str, str, bool], ...]) -> dict[str, _Formula | str]:
    """Each after those that it uses. One that cannot be used is the sentence that says why."""
    is_number = {name: holds_numbers for name, _, holds_numbers in columns}
    faults: dict[str, _Formula | str] = {}
    sound: dict[str, _Formula] = {}
    for name, text, _ in columns:
        try:
            sound |= {name: _formula(text, is_number)} if text else {}
        except NoResult as error:
            faults[name] = str(error)
    while True:
        try:
            order = list(TopologicalSorter({name: one.inputs for name, one in sound.items()}).static_order())
        except CycleError as error:
            circle = error.args[1][::-1]
            faults |= dict.fromkeys(circle, f"It depends on itself: {' → '.join(circle)}.")
            sound = {name: one for name, one in sound.items() if name not in circle}
        else:
            return faults | {name: sound[name] for name in order if name in sound}


def _formula(text: str, is_number: Mapping[str, bool]) -> _Formula:
    if len(text) > MOST_CHARS:
        raise NoResult(f"It is longer than {MOST_CHARS} characters.")
    # A column's own name may have square brackets in it.
    bracketed = "|".join([*(re.escape(f"[{name}]") for name in is_number), r"\[[^\[\]]*\]"])
    parts = re.split(f"({bracketed}|{_BARE_NAME})", one_line(text).removeprefix("="))
    by_key = {one_line(name).casefold(): name for name in is_number}
    for place in range(1, len(parts), 2):
        written = parts[place][1:-1] if parts[place].startswith("[") else parts[place]
        name = written if written in is_number else by_key.get(written.strip().casefold())
        if name is None:
            usable = ", ".join(f"[{name}]" for name in is_number if is_number[name])
            raise NoResult(f"No column is named “{written}”. Those with numbers are {usable}.")
        if not is_number[name]:
            raise NoResult(f"The column “{name}” does not hold numbers.")
        parts[place] = name
    inputs = list(dict.fromkeys(parts[1::2]))
    tree = parse(
        "".join(f" x{inputs.index(part)} " if place % 2 else part for place, part in enumerate(parts))
    )
    if not inputs:
        raise NoResult("It uses no column.")
    return _Formula(tree, inputs, parts)


def _cell(formula: _Formula, unit: str, cells: Mapping[str, Cell]) -> Cell:
    inputs = {name: cells.get(name) or Cell() for name in formula.inputs}
    if faults := [f"“{name}” {fault}." for name, cell in inputs.items() if (fault := _fault(cell))]:
        is_absent = any(cell.status == "not_reported" for cell in inputs.values())
        return Cell(status="not_reported" if is_absent else "not_read", reason=" ".join(faults))
    figures = {name: shown_value(cell) for name, cell in inputs.items()}
    figures = {name: f"({text})" if text.startswith("-") else text for name, text in figures.items()}
    working = "".join(
        figures[part] if place % 2 else part for place, part in enumerate(formula.parts)
    ).strip()
    amounts = [amount_of(float(cell.value or 0), cell.unit) for cell in inputs.values()]
    try:
        number, unit = _result(formula, amounts, unit)
    except NoResult as error:
        return Cell(reason=f"{working} has no result. {error}")
    dates = _differing(_without_whole_years({name: cell.date for name, cell in inputs.items()}))
    counted = {name: one.unit for name, one in zip(inputs, amounts, strict=True) if not one.dimensions}
    is_sum = any(sign in part for part in formula.parts[::2] for sign in "+-")
    remarks = {
        "are of different dates": dates,
        "count different things": _differing(counted) if is_sum else "",
    }
    return Cell(
        status="computed",
        value=tidy(number),
        unit=unit,
        date="" if dates else max(cell.date for cell in inputs.values()),
        verdict=_verdict({cell.verdict for cell in inputs.values()}),
        evidence=list(dict.fromkeys(label for cell in inputs.values() for label in cell.evidence)),
        remark=" ".join(f"Its inputs {what}: {which}." for what, which in remarks.items() if which),
        reason=" ".join(
            f"“{name}” is only partly supported." for name, c in inputs.items() if c.verdict == "partial"
        ),
        working=working,
    )


def _fault(cell: Cell) -> str:
    if cell.status == "conflict":
        return "differs between its sources"
    if cell.value is None:
        return "is not reported" if cell.status == "not_reported" else "has no value"
    if isinstance(cell.value, str | bool):
        return "is no exact number"
    return "is not supported" if cell.verdict == "unsupported" else ""


def _result(formula: _Formula, amounts: Sequence[Amount], asked: str) -> tuple[float, str]:
    """With its unit, which is the column's unless the inputs are in another currency."""
    currencies = list(dict.fromkeys(filter(None, (currency_of(one.unit) for one in amounts))))
    if len(currencies) > 1:
        raise NoResult(f"Its inputs are in different currencies: {' and '.join(currencies)}.")
    result = evaluate(formula.tree, {f"x{index}": one for index, one in enumerate(amounts)})
    unit, scale = cell_unit(asked)
    if scale != 1 and tidy(result.factor * scale) == 1:  # A cell's number is in ones.
        result = result._replace(number=result.number * scale, factor=1)
    if currencies and currency_of(unit) not in ("", currencies[0]):
        # The formula may hold a rate of exchange, which would be right for one currency only.
        if result.factor % 1 or not all(one.unit for one in amounts):
            raise NoResult(f"Its inputs are in {currencies[0]}, and the column is in {unit}.")
        unit = unit.replace(currency_of(unit), currencies[0])
    if not asked:
        like = [one.unit for one in amounts if one.dimensions and one.dimensions == result.dimensions]
        is_share = (
            result.factor == 100 and not result.dimensions and any("/" in p for p in formula.parts[::2])
        )
        unit = result.unit or ("%" if is_share else like[0] if like and result.factor == 1 else "")
    target = amount_of(1, unit)
    is_convertible = result.dimensions and target.dimensions == result.dimensions
    return result.in_size(target.size) if is_convertible else result.number, unit


def _without_whole_years(dates: Mapping[str, str]) -> dict[str, str]:
    """A year's flow goes with a balance on a day of that year, so FY2023 is no other date than 2023-06-30."""
    years = {year for date in dates.values() for year in re.findall(r"\d{4}", date)}
    return {name: date for name, date in dates.items() if len(years) > 1 or not _WHOLE_YEAR.fullmatch(date)}


def _differing(by_name: Mapping[str, str]) -> str:
    stated = {name: text for name, text in by_name.items() if text}
    is_mixed = len({text.casefold() for text in stated.values()}) > 1
    return ", ".join(f"{name} ({text})" for name, text in stated.items()) if is_mixed else ""


def _verdict(of_inputs: set[Verdict | None]) -> Verdict:
    if "partial" in of_inputs:
        return "partial"
    if of_inputs & {"unchecked", None}:
        return "unchecked"
    return "inferred" if "inferred" in of_inputs else "computed"
