"""The files that a run leaves in its output folder."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic_core import to_json

from longdive.client.output_files import evaluation, research, solve
from longdive.client.output_files.claims import claims_file
from longdive.client.output_files.overwrite_guard import (
    not_overwritten,
    refuse_to_overwrite,
    users_files,
    write_files,
)
from longdive.client.output_files.redaction import draft_handout, handout
from longdive.client.session import Session
from longdive.core.artifacts import Artifact
from longdive.core.errors import LongdiveError, RunNotFound, TransientError, UsageError
from longdive.core.run_kinds import RUN_KINDS, Mode
from longdive.core.runs import RunRecord, RunSetup
from longdive.core.text.sanitize import one_line
from longdive.store import Store
from longdive.store.evaluations import load_options

# A file's content is text, bytes, or data for JSON, where a long list is an iterator.
# None means that there is nothing to write yet.
Content = Callable[[Store, RunRecord], object]


def _report(store: Store, run: RunRecord) -> str | None:
    return made.report.markdown if (made := handout(store, run)) else None


_ACCOUNTS: dict[str, Content] = {
    "cost_report.json": research.cost_report,
    "performance_report.json": research.performance_report,
}
_RESEARCH: dict[str, Content] = {
    "report.md": _report,
    "plan.json": research.plan,
    "search_results.json": research.search_results,
    "notes.json": research.notes,
    "review.json": research.review,
    "calculations.json": solve.calculations,
    "claims.json": claims_file,
    **_ACCOUNTS,
}
_SOLVE: dict[str, Content] = {
    "final_answer.md": _report,
    "investigate_memory.json": solve.investigate_memory,
    "solve_chain.json": solve.solve_chain,
    "citation_memory.json": solve.citation_memory,
    **_ACCOUNTS,
}
TABLE_FILES = ("table.csv", "table.xlsx")  # Of any run that has an evidence table.
_CHECK: dict[str, Content] = {"report.md": _report, "claims.json": claims_file, **_ACCOUNTS}
FILES: dict[str, dict[str, Content]] = {
    "check": _CHECK,
    "eval": {"report.md": _report, "scores.json": evaluation.scores_file},
    "research": _RESEARCH,
    "solve": _SOLVE,
}

# The events that end a stage, and the files that are due then. A run that ends or waits writes them all.
_DUE = {
    "plan": ["plan.json", "solve_chain.json"],
    "brief": ["plan.json"],
    "round": ["plan.json", "investigate_memory.json"],
    "topic_ended": ["search_results.json", "notes.json", "solve_chain.json", "citation_memory.json"],
    "review": ["review.json"],
}
_POLL_SECONDS = 0.5
# Each writing holds all the topics so far. Past so many, as in a table, the next waits for half as many again.
_TOPICS_WRITTEN_SINGLY = 30


def check_outputs(store: Store, mode: Mode, setup: RunSetup) -> None:
    """Before a run is paid for: refuses a place where its files would replace the user's."""
    if setup.output_dir:
        kind = RUN_KINDS[mode]
        names = [*FILES[kind.outputs], *(TABLE_FILES if kind.workflow == "Table" else ())]
        refuse_to_overwrite(users_files(store, [Path(setup.output_dir, name) for name in names]))
    if (copy := setup.settings.get("report_output")) and copy != setup.named_output:
        refuse_to_overwrite(users_files(store, [Path(copy)]), "name it with --report-output")


def check_not_replaced(report: Path, out: str | Path | Literal[False] | None, run_id: str | None) -> None:
    """A check never replaces the report that it is given, even one that Longdive wrote."""
    if folder := out or (out is None and run_id and f"outputs/{run_id}"):
        with suppress(OSError, ValueError, RuntimeError):
            if report.expanduser().samefile(Path(folder, "report.md").expanduser()):
                raise UsageError(one_line(f"The check would be written over {report}. Give another --out."))


def export_outputs(store: Store, run: RunRecord, folder: Path, *, calls: bool) -> list[Path]:
    """Writes all of a run's files as far as they exist, or none if one would replace the user's.

    A draft stands in for a report that there is not yet.
    """
    files = _files(store, run, folder)
    if draft := draft_handout(store, run):
        name = next(name for name, make in FILES[run.kind.outputs].items() if make is _report)
        files[folder / name] = _encoded(draft.report.markdown)
    if calls:
        files[folder / "calls.json"] = _encoded(store.ledger.exchanges(run.id))
    refuse_to_overwrite(users_files(store, files, run_id=run.id))
    return write_files(store, files)


async def save_outputs(session: Session, run_id: str, names: Collection[str] = ()) -> None:
    """Into the run's own folder, if it has one. A failure is said, and costs nothing: the store has it all.

    The files of a run that has ended are written once, however many ask for them.
    """

    def save(store: Store) -> None:
        run = store.runs.get(run_id)
        if run.finished and not names:
            session.saved.add(run_id)
        named = [Path(run.setup.named_output)] if run.setup.named_output else []
        files = _files(store, run, Path(run.setup.output_dir), names) if run.setup.output_dir else {}
        if run.settings.report_output and (report := _report(store, run)):
            files[Path(run.settings.report_output)] = _encoded(report)
        if run.kind.has_tasks and load_options(store.records, run_id).force:
            named += [path for path in files if path.suffix == ".jsonl"]
        theirs = users_files(store, [path for path in files if path not in named], run_id=run_id)
        write_files(store, {path: data for path, data in files.items() if path not in theirs})
        if run.kind.has_tasks:
            write_files(
                store, {path: _encoded(text) for path, text in evaluation.due_exports(store, run).items()}
            )
        if theirs and not names:
            raise LongdiveError(one_line(" ".join(map(not_overwritten, theirs))))

    try:
        async with session.saving:
            if run_id not in session.saved:
                await session.use(save)
    except RunNotFound:
        pass
    except LongdiveError as error:
        session.notify(f"{error} `longdive export {run_id} --out DIR` writes the files elsewhere.")


async def keep_outputs(session: Session, run_id: str) -> None:
    """Writes each file as its stage ends, until the run ends or the session closes."""
    seen = ended = written = 0

    def news(store: Store) -> tuple[bool, set[str]]:
        nonlocal seen, ended, written
        over = not store.runs.unfinished([run_id])
        events = store.events.after(run_id, seen, kinds=[*_DUE, "waiting"])
        seen = events[-1].number if events else seen
        ended += sum(event.kind == "topic_ended" for event in events)
        kinds = {event.kind for event in events}
        if ended > _TOPICS_WRITTEN_SINGLY and ended < 1.5 * written:
            return over, kinds - {"topic_ended"}
        written = ended
        return over, kinds

    while not session.closing.is_set():
        with suppress(TransientError):
            over, kinds = await session.use(news)
            if over:
                break
            if kinds:
                due = [] if "waiting" in kinds else [name for kind in kinds for name in _DUE[kind]]
                await save_outputs(session, run_id, due)
        with suppress(TimeoutError):
            await asyncio.wait_for(session.closing.wait(), _POLL_SECONDS)
    await save_outputs(session, run_id)


def _files(store: Store, run: RunRecord, folder: Path, names: Collection[str] = ()) -> dict[Path, bytes]:
    """The named files, or all, as far as they exist."""
    makers = FILES[run.kind.outputs]
    # Each is encoded before the next is made, since its data takes many times the memory of its bytes.
    made = {name: _made(make(store, run)) for name, make in makers.items() if not names or name in names}
    if not names:
        made |= {f"artifacts/{file.name}": file.data for file in store.records.all(run.id, Artifact)}
        made |= _table_files(store, run)
    if run.kind.has_tasks and not names:
        made |= {name: _encoded(text) for name, text in evaluation.export_files(store, run).items()}
    return {folder / name: data for name, data in made.items() if data is not None}


def _made(content: object) -> bytes | None:
    return None if content is None else _encoded(content)


def _table_files(store: Store, run: RunRecord) -> dict[str, bytes]:
    from longdive.client.exports.sheets.files import run_tables

    if not (tables := run_tables(store, run, written=False)):
        return {}
    # The files themselves say what a warning would.
    return dict(zip(TABLE_FILES, [tables.csv(lambda _: None), tables.xlsx(lambda _: None)], strict=True))


def _encoded(content: object) -> bytes:
    if isinstance(content, str):
        return content.encode(errors="replace")
    return content if isinstance(content, bytes) else to_json(content, indent=2) + b"\n"
