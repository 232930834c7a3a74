"""Ends the work on a row: has its values judged, and says of each empty cell why it is empty."""

from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.find_values import quote_cells
from longdive.activities.table.judge import judge_values
from longdive.activities.table.rows import RowContext, RowInput, current_pass
from longdive.core.refresh.kept_cells import values_to_settle, with_kept
from longdive.core.research.types import TopicEnd
from longdive.core.runs import TopicEnding
from longdive.core.table.assemble import is_left_out
from longdive.core.table.plan import CONDITION
from longdive.core.table.readings import FilledRow, FoundValue, SplitCells
from longdive.core.table.settle import settle_cell
from longdive.core.table.types import Cell
from longdive.core.text.sanitize import counted, one_line
from longdive.core.unread import describe_unread

_VALUES_A_CELL = 6
_QUOTE_CHARS = 300


class SettleRowInput(RowInput):
    topic_id: str = ""  # Of its pass. A steer may have opened the next by the time of a retry.
    ending: TopicEnding = "done"
    reason: str = ""
    cap: str = ""
    unjudged: str = ""  # Why the judge is not to be asked.


@run_activity
def settle_row(ctx: RunContext, request: SettleRowInput) -> None:
    row = RowContext.of_topic(ctx, request.topic_id) if request.topic_id else current_pass(ctx, request.row)
    done = ctx.get_or_create(row.own.key, FilledRow, lambda: _settle(row, request))
    name, topic_id = row.task.label, row.own.id
    end = TopicEnd(topic_id=topic_id, title=name, ending=done.ending, reason=done.reason, cap=request.cap)
    ctx.store.records.put(ctx.run_id, topic_id, end)
    text = f"{name}: {_outcome(row, done)}"
    ctx.emit(topic_id, "row", text, row=request.row)
    ctx.emit(topic_id, "topic_ended", text, topic_id=topic_id, detail=True, title=name, ending=done.ending)


def _outcome(row: RowContext, done: FilledRow) -> str:
    if is_left_out(row.plan, done.splits[0].cells):
        return "left out, since it does not meet the condition"
    screen = row.plan.screen.key if row.plan.screen else ""
    cells = [cell for part in done.splits for key, cell in part.cells.items() if key != screen]
    rows = f" in {counted(len(done.splits) - 1, 'row')}" if done.splits[1:] else ""
    filled = counted(sum(bool(cell.evidence) for cell in cells), "cell")
    return (
        f"{filled} filled{rows}{'' if done.ending == 'done' else f'; {done.ending}'}. {done.reason}".rstrip(
            ". "
        )
    )


def _settle(row: RowContext, request: SettleRowInput) -> FilledRow:
    by_cell: dict[tuple[str, str], list[FoundValue]] = {}
    for found in _unsettled(row):
        if not found.refused:
            found.verdict = "unchecked"
            by_cell.setdefault((found.split, found.column), []).append(found)
    by_cell = {cell: _most_varied(values) for cell, values in by_cell.items()}
    unjudged = request.unjudged if by_cell else ""
    if by_cell and not (unjudged or row.plan.quotes_only):
        if row.ctx.has_model("review"):
            unjudged = judge_values(row, list(by_cell.values()))
        else:
            unjudged = "no model is set for judging"

    splits = {split: SplitCells(split=split, cells={}) for split in ["", *(split for split, _ in by_cell)]}
    columns = {column.key: column for column in row.own.columns}
    for (split, key), values in by_cell.items():
        splits[split].cells[key] = settle_cell(columns[key], values)
    empty = _empty(row, request)
    # Its other cells stay open, for the steer that lifts the condition. That may have come already.
    asked = next((column.description for column in row.own.columns if column.name == CONDITION), "")
    if not is_left_out(row.plan.model_copy(update={"condition": asked}), splits[""].cells):
        splits[""].cells = dict.fromkeys(columns, empty) | splits[""].cells
    for found in row.values:
        if found.refused and found.split in splits and (found.split, found.column) not in by_cell:
            splits[found.split].cells[found.column] = (
                Cell(status=empty.status, reason=found.refused)
                if found.is_unknowable
                else Cell(reason=f"The reader's value was not in its quote. {found.refused}")
            )
    quotes = _quotes(row)
    for key, quote in (quotes or {}).items():
        best = one_line(str(quote.value), _QUOTE_CHARS)
        splits[""].cells[key] = Cell(reason=f"No model could read it. The sentence that fits best: “{best}”")
    settled = list(splits.values())
    if recheck := row.own.recheck:
        settled = with_kept(settled, recheck, has_new_sources=bool(row.sources and recheck.lead))
    return FilledRow(
        row=request.row,
        version=row.own.version,
        split_by=row.own.split_by,
        ending=request.ending,
        reason=request.reason,
        unjudged=unjudged,
        splits=settled,
        quotes=quotes,
    )


def _quotes(row: RowContext) -> dict[str, Cell] | None:
    if row.fails_condition or not (row.empty and any(reading.unusable for reading in row.readings)):
        return None
    columns = {column.key: column for column in row.own.columns if column != row.plan.screen}
    found = [one.model_copy(update={"verdict": "unchecked"}) for one in quote_cells(row).values]
    return {one.column: settle_cell(columns[one.column], [one]) for one in found if one.column in columns}


def _unsettled(row: RowContext) -> list[FoundValue]:
    if not row.own.recheck:
        return row.values
    notes = row.ctx.store.notes.get(
        row.ctx.run_id, [label for found in row.values for label in found.evidence]
    )
    return values_to_settle(row.own.recheck, row.fresh, row.own.columns, {note.label: note for note in notes})


def _most_varied(values: list[FoundValue]) -> list[FoundValue]:
    """Where a cell has very many, repeats give way to those that differ."""
    said = [found.value for found in values]
    by_repeat = sorted(enumerate(values), key=lambda pair: said[: pair[0]].count(pair[1].value))
    return [found for _, found in by_repeat[:_VALUES_A_CELL]]


def _empty(row: RowContext, request: SettleRowInput) -> Cell:
    sources, shares = row.sources, row.shares
    if request.ending != "done":
        return Cell(reason=request.reason or "The run ended before this row was read to its end.")
    if row.plan.quotes_only or any(reading.unusable for reading in row.readings):
        return Cell(reason="No sentence has the column's words.")
    if not sources:
        return Cell(reason="No source was found.")
    if not row.task.documents and not all(
        shares[id] == 1 and page.extent == "full" for id, page in sources.items()
    ):
        return Cell(reason=f"It is not in the passages that were read of {counted(len(sources), 'source')}.")
    if min(shares.values()) < 1:
        read = sum(share * len(sources[id].text) for id, share in shares.items())
        share = read / sum(len(page.text) for page in sources.values())
        return Cell(reason=f"It is not in the {min(max(share, 0.01), 0.99):.0%} of the text that was read.")
    if unread := [part for page in sources.values() for part in page.unread]:
        return Cell(reason=f"It may be in what could not be read: {describe_unread(unread)}.")
    # Within one reading of a whole text, that can only be a picture or something that the file lacks.
    pointers = [reading.elsewhere for reading in row.readings if reading.elsewhere and not row.readings[1:]]
    return Cell(status="not_reported", reason="".join(f"The text points to: {place}" for place in pointers))
