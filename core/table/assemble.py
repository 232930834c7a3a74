"""Puts a table together from its plan and from what its rows have found so far."""

from collections.abc import Iterator, Mapping, Sequence

from longdive.core.hashing import key_of
from longdive.core.research.checklist import entry_key
from longdive.core.table.candidates import Rejected
from longdive.core.table.formulas import with_calculated
from longdive.core.table.plan import RowTask, TablePlan
from longdive.core.table.readings import FilledRow
from longdive.core.table.types import Cell, Column, Row, Table
from longdive.core.verification.types import FAILED


def assemble(
    plan: TablePlan, tasks: Sequence[RowTask], filled: Sequence[FilledRow], rejected: Sequence[Rejected] = ()
) -> Table:
    plan = plan.model_copy(update={"quotes_only": has_only_quotes(plan, filled)})
    passes: dict[str, list[FilledRow]] = {}
    for done in sorted(filled, key=lambda done: done.version):
        passes.setdefault(done.row, []).append(done)
    table = Table(
        row_heading=plan.row_heading,
        columns=plan.columns,
        condition=plan.condition,
        quotes_only=plan.quotes_only,
    )
    removed, screen = set(plan.removed), plan.screen
    keys = {column.name: column.key for column in plan.columns}
    for task in tasks:
        for row, cells in _rows(plan, task, passes.get(task.id, [])):
            if removed & {task.id, row.id}:
                continue
            belongs = cells.get(screen.key, Cell()) if screen else None
            if belongs and is_settled(belongs):
                row.reason, row.evidence = belongs.remark or row.reason, belongs.evidence
                if not belongs.value:
                    table.left_out.append(row)
                    continue
            elif belongs:
                row.unconfirmed = row.filled
            row.cells = {c.name: _given(task, c) or cells.get(keys[c.name]) or Cell() for c in plan.columns}
            row.cells = with_calculated(plan.columns, row.cells)
            table.rows.append(row)
    # A steer may have made a row of one since.
    names = {entry_key(name) for task in tasks if rejected for name in [task.name, *task.other_names]}
    standing = (one for one in rejected if not set(one.evidence).intersection(plan.void))
    table.left_out += [Row(**dict(one)) for one in standing if entry_key(one.name) not in names]
    return table


def has_only_quotes(plan: TablePlan, filled: Sequence[FilledRow]) -> bool:
    """A table of which a model could read no cell becomes one of best quotes, as with no model."""
    cells = (cell for done in filled for part in done.splits for cell in part.cells.values())
    return plan.quotes_only or (
        any(done.quotes for done in filled) and not any(cell.evidence for cell in cells)
    )


def cites_any(cell: Cell, labels: set[str]) -> bool:
    """Its earlier values and each side of a conflict count too."""
    return any(labels.intersection(value.evidence) for value in [cell, *cell.values])


def is_settled(belongs: Cell) -> bool:
    """Whether a row's answer to the table's condition can be acted on."""
    return isinstance(belongs.value, bool) and belongs.verdict not in FAILED


def is_left_out(plan: TablePlan, cells: Mapping[str, Cell]) -> bool:
    belongs = cells.get(plan.screen.key) if plan.screen else None
    return bool(belongs and is_settled(belongs) and not belongs.value)


def cells_by_split(plan: TablePlan, passes: Sequence[FilledRow]) -> dict[str, dict[str, Cell]]:
    """By column key, with a later pass over an earlier one. Passes that split otherwise than the plan do not count."""
    found: dict[str, dict[str, Cell]] = {"": {}}
    void = set(plan.void)
    for done in passes:
        for part in done.splits if done.split_by == plan.split_by else []:
            found.setdefault(part.split, {}).update(part.cells)
        found[""].update((plan.quotes_only and done.quotes) or {})
    for cells in found.values() if void else ():
        for key, cell in cells.items():
            if cites_any(cell, void):
                cells[key] = Cell(reason="Its source was dropped.")
    return found


def _rows(
    plan: TablePlan, task: RowTask, passes: Sequence[FilledRow]
) -> Iterator[tuple[Row, Mapping[str, Cell]]]:
    own = task.model_dump(
        include={"id", "name", "qualifier", "document", "other_names", "reason", "evidence"}
    )
    row, splits = Row(**own, filled=any(done.had_turn for done in passes)), cells_by_split(plan, passes)
    row.evidence = [label for label in row.evidence if label not in plan.void]
    shared = splits.pop("")
    if not any(splits.values()) or is_left_out(plan, shared):
        yield row, shared
        return
    for split, cells in splits.items():
        if cells:  # A refresh may no longer find it.
            named = {"id": f"{task.id}.{key_of(split.casefold())[:8]}", "name": f"{task.name}: {split}"}
            yield row.model_copy(update=named), shared | cells


def _given(task: RowTask, column: Column) -> Cell | None:
    if not column.given:
        return None
    if column.name not in task.values:
        return Cell(status="not_reported", reason="It is blank in the given file.")
    return Cell(value=task.values[column.name], unit=column.unit, status="found", verdict="unchecked")
