"""Holds a revised report against the earlier one and the plan, to say what was done and what was not."""

from collections.abc import Iterator, Sequence
from itertools import chain

from longdive.activities.report.findings import Findings
from longdive.activities.report.publish import PublishInput, described_cap
from longdive.activities.report.write import saved_edits
from longdive.activities.revise.earlier import EarlierReport, newest_plan
from longdive.activities.runtime.context import RunContext
from longdive.activities.table.rows import open_rows
from longdive.core.refresh.table_changes import changed_cells, rows_only_in
from longdive.core.report.sections import VerifiedDraft, WritingPlan
from longdive.core.report.source_names import shown_name
from longdive.core.research.types import TopicEnd
from longdive.core.revise.plan import RevisionPlan
from longdive.core.revise.replies import is_still_long, length_of
from longdive.core.revise.types import Revision
from longdive.core.solve.computation import Calculation
from longdive.core.table.cell_text import researched, sides, table_labels
from longdive.core.table.plan import row_of
from longdive.core.text.sanitize import counted, one_line

_NAMED = 10
_OVER_LENGTH = 1.15


def what_was_done(
    ctx: RunContext, request: PublishInput, earlier: EarlierReport, draft: VerifiedDraft, cut: Sequence[str]
) -> Revision:
    """`cut` are the items of the checklist that the text no longer covers."""
    plan, revision = newest_plan(ctx), Revision()
    stopped = f"the run reached {described_cap(ctx, request.cap)}" if request.cap else ""
    stopped = stopped or ("the run was told to finish" if request.finished_early else "")
    _of_text(ctx, request.key, earlier, plan, revision, stopped)
    dropped = [url for url in plan.brief.limits.dropped if url not in earlier.brief.limits.dropped]
    revision.done += [
        *_of_table(earlier, ctx.all(RevisionPlan), is_whole=not open_rows(ctx)),
        *_line("Dropped", [shown_name(url) for url in dropped]),
        *_line("Changed the title to", [draft.title] * (draft.title != earlier.run.draft.title)),
        *_line("The text no longer covers", cut),
    ]
    findings = Findings(ctx)
    barred = {
        x for x, note in findings.by_label.items() if findings.snapshots[note.snapshot_id].url in dropped
    }
    citing = [section.heading for section in draft.sections if barred.intersection(section.notes)]
    citing += [earlier.numbered.table_heading] * bool(barred & {*table_labels(earlier.table_now)})
    length, most = length_of(draft.body), plan.brief.most_words
    is_too_long = most != earlier.brief.most_words and length > most * _OVER_LENGTH
    revision.not_followed = list(
        dict.fromkeys(
            chain(
                plan.not_followed,
                _unfound(ctx, earlier, findings, stopped),
                revision.not_followed,
                _line("A dropped source is still cited in sections that you did not name", citing),
                [f"The text has {length:,} words, where {most:,} were asked for."] * is_too_long,
            )
        )
    )
    if not (revision.done or revision.not_followed):
        revision.not_followed.append(f"“{one_line(earlier.request.instruction, 200)}” led to no change.")
    return revision


def _of_text(
    ctx: RunContext, key: str, earlier: EarlierReport, plan: RevisionPlan, revision: Revision, stopped: str
) -> None:
    writing = ctx.all(WritingPlan, f"{key}/")[-1]
    edits, changed, added = saved_edits(ctx, key, writing), list[str](), list[str]()
    written = {place: sections for edit in edits.values() for place, sections in edit.sections.items()}
    for place, wanted in enumerate(plan.sections):
        name = f"“{wanted.heading}”" if place else "the opening"
        before = "" if wanted.place is None else earlier.sections[wanted.place].text
        now = "\n\n".join(section.text for section in written.get(place, [writing.base.sections[place]]))
        edit = edits.get(place)
        if now != before:
            (added if wanted.place is None else changed).append(name)
        revision.not_followed += edit.not_done if edit else []
        is_assigned = any(assignment.places[0] == place for assignment in writing.assignments)
        if (wanted.instruction or is_assigned) and (not edit or edit.failed):
            why = edit.failure if edit else stopped or "no model is set for writing"
            revision.not_followed.append(
                f"{name[0].upper()}{name[1:]} could not be written: {why.rstrip('.')}."
            )
        elif edit and wanted.instruction and now == before and not edit.not_done:
            revision.not_followed.append(f"The writer left {name} as it was. It was to: {wanted.instruction}")
        elif now != before and is_still_long(before, now, wanted.words):
            revision.not_followed.append(f"The writer did not make {name} shorter.")
    places = [edit.place for edit in plan.sections if edit.place is not None]
    removed = [f"“{earlier.numbered.heading(p)}”" for p in range(len(earlier.sections)) if p not in places]
    revision.done += [*_line("Revised", changed), *_line("Added", added), *_line("Removed", removed)]
    revision.done += ["Changed the order of the sections."] * (places != sorted(places))


def _of_table(earlier: EarlierReport, plans: Sequence[RevisionPlan], *, is_whole: bool) -> Iterator[str]:
    before, now = earlier.table, earlier.table_now
    old, new = ({column.name: column for column in table.columns} for table in (before, now))
    yield from _line("New rows", [row.label for row in rows_only_in(now, before)])
    yield from _line("Rows removed", [row.label for row in rows_only_in(before, now)])
    yield from _line("New columns", [name for name in new if name not in old])
    yield from _line("Columns changed", [name for name in new if old.get(name, new[name]) != new[name]])
    yield from _line("Columns removed", [name for name in old if name not in new])
    cells = sum(pair.column.name in old for pair in changed_cells(before, now))
    if is_whole and (again := sum(len(keys) for plan in plans for keys in plan.redo.values())):
        yield f"Read {counted(again, 'cell')} again; {counted(cells, 'cell')} changed."
    elif cells:
        yield f"{counted(cells, 'cell')} changed."


def _unfound(ctx: RunContext, earlier: EarlierReport, findings: Findings, stopped: str) -> Iterator[str]:
    """What was to be researched, filled or calculated, and was not."""
    fruitful = {note.topic_id for note in findings.by_label.values()}
    for end in ctx.all(TopicEnd):
        if not row_of(end.topic_id) and end.ending != "stopped" and end.topic_id not in fruitful:
            why = end.reason or (end.ending == "unfinished" and stopped) or "the sources have nothing usable"
            yield f"Nothing was found on “{end.title}”: {why.rstrip('.')}."
    if waiting := open_rows(ctx):
        yield f"{counted(len(waiting), 'row')} of the table had no turn{f', since {stopped}' * bool(stopped)}."
    filled = [(row.id, column.name) for row, column, cell in researched(earlier.table_now) if sides(cell)]
    rows, columns = {row for row, _ in filled}, {column for _, column in filled}
    known = {column.name for column in earlier.table.columns}
    new = [row for row in rows_only_in(earlier.table_now, earlier.table) if row.id not in {*rows, *waiting}]
    empty = [c.name for c in earlier.table_now.columns if c.name not in columns | known and not waiting]
    yield from _line("No value was found for", [*(row.label for row in new), *empty])
    for done in ctx.all(Calculation):
        if done.failure:
            yield f"The calculation “{one_line(done.order, 200)}” could not be made: {done.failure}"


def _line(label: str, names: Sequence[str]) -> list[str]:
    shown = [one_line(name, 120).rstrip(".") for name in names[:_NAMED]]
    shown += [f"and {len(names) - _NAMED:,} more"] if names[_NAMED:] else []
    return [f"{label}: {'; '.join(shown)}."] if names else []
