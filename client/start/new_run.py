"""The steps by which a run of any kind is checked, recorded and started."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from longdive.client.knowledge import KnowledgeBases
from longdive.client.local_worker.host import start_host
from longdive.client.output_files.folder import check_outputs, keep_outputs
from longdive.client.run import Run
from longdive.client.session import Session
from longdive.client.start.inherit import inherit
from longdive.client.start.launch import ensure_started, given, new_id, with_permissions, zone_of
from longdive.client.start.owner import owner_of
from longdive.client.start.table_request import check_documents_given, check_documents_indexed
from longdive.client.start.validate import (
    as_paths,
    check_id,
    check_settings,
    check_solvable,
    check_writable,
    clean_question,
)
from longdive.core.config import Config, with_settings
from longdive.core.control import SHARED_QUEUE
from longdive.core.errors import RunNotFound, UsageError
from longdive.core.revise.types import REVISION, RevisionRequest
from longdive.core.run_kinds import RUN_KINDS, Mode
from longdive.core.runs import RunRecord, RunSetup
from longdive.core.settings import Settings
from longdive.core.sources.question_limits import links_in
from longdive.core.table.plan import TABLE, TableRequest
from longdive.core.text.sanitize import cause_of, one_line
from longdive.store import Store
from longdive.store.inherit import take_over
from longdive.store.skipped_files import skipped_in

Docs = Sequence[str | Path] | str | Path
Kb = Sequence[str] | str
Out = str | Path | Literal[False] | None


@dataclass(frozen=True)
class RunOptions:
    """What every kind of run is started with. `Client.start` says what they mean."""

    docs: Docs = ()
    kb: Kb = ()
    id: str | None = None
    out: Out = None
    detach: bool = False
    settings: dict[str, object] = field(default_factory=dict)


async def launch(
    session: Session,
    mode: Mode,
    question: str,
    options: RunOptions,
    *,
    starts_from: RunRecord | None = None,
    prepare: Callable[[Store, str], None] | None = None,
    private: bool = False,
    table: TableRequest | None = None,
    revision: RevisionRequest | None = None,
    defaults: Mapping[str, object] | None = None,
) -> Run:
    """`prepare` saves what a run reads in place of sources. `defaults` are settings that any other overrules."""
    config, kb, settings, out = session.config, KnowledgeBases(session), options.settings, options.out
    question = config.redact(clean_question(question), spare_words=True)
    run_id = new_id() if options.id is None else check_id(options.id)
    chosen = with_settings(config.settings, settings)
    await asyncio.to_thread(check_settings, config, chosen)
    folder = None if out is False else check_writable(Path(out or f"outputs/{run_id}"), "--out", folder=True)
    paths, kind = as_paths(options.docs), RUN_KINDS[mode]
    supplied = starts_from or not kind.searches
    bases = await kb.for_run(options.kb or (() if paths or supplied else chosen.default_kb))
    if kind.solves:
        check_solvable(config, chosen)
    if paths or not (supplied or kind.solves):  # Arithmetic needs no source.
        _check_sources(question, paths, bases, chosen, config)

    def check_same(store: Store, run: RunRecord) -> None:
        _check_same(store, run, mode, question, table)
        if revision and starts_from:
            _check_same_revision(store, run, starts_from, revision)

    if earlier := await find_record(session, run_id):
        await session.use(lambda store: check_same(store, earlier))
        if out and str(folder) != earlier.setup.output_dir:
            await session.use(lambda store: _move_outputs(store, earlier, str(folder)))
        return await Run(session, run_id).resume(id=None, detach=options.detach, unpause=False, **settings)

    if table and table.row_per_document:
        urls = [*chosen.url, *links_in(question)]
        await session.use(lambda store: check_documents_given(store, paths, bases, urls))
    if starts_from:
        setup = await inherit(session, starts_from, mode, settings, paths, bases, revision)
    else:
        indexed = [await kb.add(None, *paths)] if paths else []
        setup = RunSetup(
            settings={**(defaults or {}), **given(chosen)},
            ambient=given(config.ambient),
            collections=[*bases, *(some.name for some in indexed)],
            docs=[str(path.expanduser().resolve()) for path in paths],
            time_zone=zone_of(config, settings),
        )
        setup = with_permissions(setup, config, settings)
    if table and table.row_per_document:
        await session.use(lambda store: check_documents_indexed(store, setup.collections))
    setup.skipped = await session.use(lambda store: [*skipped_in(store, setup.collections).values()])
    setup.private |= private or bool(config.deployment.mcp_servers)
    setup.output_dir = str(folder) if folder else None
    await session.use(lambda store: check_outputs(store, mode, setup))
    await session.temporal()  # No run is recorded that Temporal could not have been told of.
    queue = SHARED_QUEUE if config.team or session.serving else f"{SHARED_QUEUE}-{run_id}"
    owner, parent_id = owner_of(chosen), starts_from.id if starts_from else None
    run = await session.use(
        lambda store: store.runs.create(
            run_id,
            mode,
            question,
            queue,
            setup,
            owner=owner,
            parent_id=parent_id,
            asked={TABLE: table} if table else {REVISION: revision} if revision else None,
        )
    )
    await session.use(lambda store: check_same(store, run))
    if starts_from:
        await session.use(lambda store: take_over(store, run))
    if prepare:
        await session.use(lambda store: prepare(store, run_id))
    session.saved.discard(run_id)
    await ensure_started(session, run)
    start_host(session, run, detach=options.detach)
    if not options.detach and (folder or chosen.report_output):
        session.keep("outputs", run_id, keep_outputs(session, run_id))
    return Run(session, run_id)


async def find_record(session: Session, run_id: str) -> RunRecord | None:
    try:
        return await session.use(lambda store: store.runs.get(run_id))
    except RunNotFound:
        return None


def _move_outputs(store: Store, run: RunRecord, folder: str) -> None:
    moved = {"output_dir": folder}
    check_outputs(store, run.mode, run.setup.model_copy(update=moved))
    store.runs.change_setup(run.id, lambda setup: setup.model_copy(update=moved))


def _check_sources(
    question: str, paths: Sequence[Path], bases: Sequence[str], settings: Settings, config: Config
) -> None:
    for path in paths:
        try:
            path.expanduser().stat()
        except (OSError, ValueError, RuntimeError) as error:
            raise UsageError(
                one_line(f"Cannot read {path}: {cause_of(error)}. Give --docs a file or a folder.")
            ) from None
    others = paths or bases or settings.url or links_in(question) or config.deployment.mcp_servers
    if not others and settings.search_api and set(settings.search_api) == {"none"}:
        raise UsageError(
            "There is no source to research. Give --docs PATH, --kb NAME, --url URL, or a --search-api other than none."
        )


def _check_same(store: Store, run: RunRecord, mode: Mode, question: str, table: TableRequest | None) -> None:
    if (run.mode, run.question) != (mode, question):
        raise UsageError(
            f"The id {run.id} belongs to a {run.mode} run of the question {one_line(run.question, 60)!r}. "
            f"Choose another, or remove that run with `longdive delete {run.id}`."
        )
    if table and table != store.records.get(run.id, TABLE, TableRequest):
        raise UsageError(
            f"The id {run.id} belongs to a table with other columns or rows. Choose another id, go on with that "
            f"table with `longdive resume {run.id}`, or remove it with `longdive delete {run.id}`."
        )


def _check_same_revision(store: Store, run: RunRecord, earlier: RunRecord, revision: RevisionRequest) -> None:
    """When a command is given again, its `last` is the revision itself."""
    saved = store.records.get(run.id, REVISION, RevisionRequest)
    if revision != saved or earlier.id not in (run.parent_id, run.id):
        raise UsageError(
            f"The id {run.id} belongs to a revision of {run.parent_id} with the instruction "
            f"{one_line(run.setup.instruction, 60)!r}. Choose another id."
        )
