"""The files that a run leaves in its output folder."""

import asyncio
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_json

from longdive.client import contents, scores, solutions
from longdive.client.evidence import claims_file
from longdive.client.session import Session
from longdive.core.artifacts import Artifact
from longdive.core.errors import LongdiveError, PassingError, RunNotFound
from longdive.core.runs import RunRecord
from longdive.store import Store

# A file's content is text, bytes, or data for JSON. None means that there is nothing to write yet.
Content = Callable[[Store, RunRecord], object]

_ACCOUNTS: dict[str, Content] = {
    "cost_report.json": contents.cost_report,
    "performance_report.json": contents.performance_report,
}
_RESEARCH: dict[str, Content] = {
    "report.md": contents.report,
    "plan.json": contents.plan,
    "search_results.json": contents.search_results,
    "notes.json": contents.notes,
    "review.json": contents.review,
    "calculations.json": solutions.calculations,
    "claims.json": claims_file,
    **_ACCOUNTS,
}
_SOLVE: dict[str, Content] = {
    "final_answer.md": contents.report,
    "investigate_memory.json": solutions.investigate_memory,
    "solve_chain.json": solutions.solve_chain,
    "citation_memory.json": solutions.citation_memory,
    **_ACCOUNTS,
}
_CHECK: dict[str, Content] = {"report.md": contents.report, "claims.json": claims_file, **_ACCOUNTS}
FILES: dict[str, dict[str, Content]] = {
    "check": _CHECK,
    "eval": {"report.md": contents.report, "scores.json": scores.scores_file},
    "deep": _RESEARCH,
    "quick": _RESEARCH,
    "solve": _SOLVE,
    "follow-up": _RESEARCH,
    "refresh": _RESEARCH,
}

# The events that end a stage, and the files that are due then. A run that ends or parks writes them all.
_DUE = {
    "plan": ["plan.json", "solve_chain.json"],
    "brief": ["plan.json"],
    "round": ["plan.json", "investigate_memory.json"],
    "topic_ended": ["search_results.json", "notes.json", "solve_chain.json", "citation_memory.json"],
    "review": ["review.json"],
}
_POLL_SECONDS = 0.5


def write_outputs(store: Store, run: RunRecord, folder: Path, names: Collection[str] = ()) -> list[Path]:
    """Writes the named files, or all, as far as they exist."""
    made = {name: make(store, run) for name, make in FILES[run.mode].items() if not names or name in names}
    if not names:
        made |= {f"artifacts/{file.name}": file.data for file in store.records.all(run.id, Artifact)}
    if run.mode == "eval" and not names:
        made |= scores.export_files(store, run)
    return [write_file(folder / name, content) for name, content in made.items() if content is not None]


def write_file(path: Path, content: object) -> Path:
    """Whoever reads the file sees the old content or the new, never a part."""
    if not isinstance(content, str | bytes):
        content = to_json(content, indent=2) + b"\n"
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise LongdiveError(f"Cannot write {path}: {error.strerror}.") from None
    return path


async def save_outputs(session: Session, run_id: str, names: Collection[str] = ()) -> None:
    """Into the run's own folder, if it has one. A failure is said, and costs nothing: the store has it all."""

    def save(store: Store) -> None:
        run = store.runs.get(run_id)
        if run.setup.output_dir:
            write_outputs(store, run, Path(run.setup.output_dir), names)
        if run.settings.report_output and (report := contents.report(store, run)):
            write_file(Path(run.settings.report_output), report)
        if run.mode == "eval":
            for path, text in scores.due_exports(store, run).items():
                write_file(path, text)

    try:
        await session.use(save)
    except RunNotFound:
        pass
    except LongdiveError as error:
        session.notify(f"{error} `longdive export {run_id} --out DIR` writes the files elsewhere.")


async def keep_outputs(session: Session, run_id: str) -> None:
    """Writes each file as its stage ends, until the run ends or the session closes."""
    seen = 0

    def news(store: Store) -> tuple[bool, set[str]]:
        nonlocal seen
        over = not store.runs.unfinished([run_id])
        events = store.events.after(run_id, seen, kinds=[*_DUE, "waiting"])
        seen = events[-1].number if events else seen
        return over, {event.kind for event in events}

    while not session.closing.is_set():
        with suppress(PassingError):
            over, kinds = await session.use(news)
            if over:
                break
            if kinds:
                due = [] if "waiting" in kinds else [name for kind in kinds for name in _DUE[kind]]
                await save_outputs(session, run_id, due)
        with suppress(TimeoutError):
            await asyncio.wait_for(session.closing.wait(), _POLL_SECONDS)
    if run_id not in session.saved:
        await save_outputs(session, run_id)
