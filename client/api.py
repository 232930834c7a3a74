"""The Python API."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from functools import cached_property
from pathlib import Path
from typing import Self

from longdive.client.evaluation import (
    SMOKE_TASKS,
    EvalRun,
    check_eval_arguments,
    read_tasks,
    start_evaluation,
)
from longdive.client.knowledge import KnowledgeBases
from longdive.client.memory import MemoryClient
from longdive.client.output_files.evaluation import compare
from longdive.client.output_files.folder import check_not_replaced
from longdive.client.run import Run
from longdive.client.schedules import ScheduleClient
from longdive.client.session import Session
from longdive.client.solve_run import SolveRun
from longdive.client.start.new_run import Docs, Kb, Out, RunOptions, launch
from longdive.client.start.revision_request import revision_request
from longdive.client.start.table_request import MODE_SETTINGS, table_request
from longdive.client.start.validate import as_paths, check_mode, check_writable, clean_question
from longdive.client.status import summaries
from longdive.client.versions import diff_of, versions_of
from longdive.core.config import Config, load_config
from longdive.core.control import SHARED_QUEUE
from longdive.core.errors import RunNotFound, UsageError
from longdive.core.evaluation.types import Comparison, EvalOptions, Experiment, TaskMode
from longdive.core.run_kinds import ResearchMode
from longdive.core.runs import RunSummary
from longdive.core.table.columns import AskedColumn
from longdive.core.versions.family import Versions
from longdive.core.versions.types import ReportDiff


class Client:
    """Starts runs and finds them again.

        async with Client(model="openai:gpt-6-luna") as client:
            run = await client.start("Is a heat pump worth it?")
            print((await run.result()).report)

    Any setting is an argument, here for all runs or in `start` for one. On a laptop the client serves the runs
    that it starts, so leaving the block suspends those that are unfinished. `notify` gets lines for the user about
    indexing and the local server, from any thread.
    """

    def __init__(
        self, config: Config | None = None, *, notify: Callable[[str], None] | None = None, **settings: object
    ) -> None:
        if config and settings:
            raise UsageError("Give Client a config or settings, not both.")
        config = config or load_config(file=None, environment=None, **settings)
        # Private to this package: the command line and the servers use it too.
        self._session = Session(config, notify or (lambda _: None))

    @property
    def config(self) -> Config:
        return self._session.config

    @property
    def kb(self) -> KnowledgeBases:
        return KnowledgeBases(self._session)

    @cached_property
    def memory(self) -> MemoryClient:
        return MemoryClient(self._session)

    @property
    def schedules(self) -> ScheduleClient:
        return ScheduleClient(self._session)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    async def start(
        self,
        question: str,
        *,
        mode: ResearchMode = "deep",
        docs: Docs = (),
        kb: Kb = (),
        id: str | None = None,
        out: Out = None,
        detach: bool = False,
        **settings: object,
    ) -> Run:
        """Starts a research run. With the id and question of an earlier run, it resumes that one instead.

        `out` is the folder for its files: `outputs/<id>` by default, and none if False.
        """
        check_mode(mode)
        return await launch(self._session, mode, question, RunOptions(docs, kb, id, out, detach, settings))

    async def table(
        self,
        question: str,
        *,
        columns: Sequence[AskedColumn] | str = (),
        rows: Sequence[str] | str = (),
        rows_file: str | Path | None = None,
        rows_content: bytes | None = None,
        row_per_document: bool = False,
        mode: ResearchMode = "deep",
        docs: Docs = (),
        kb: Kb = (),
        id: str | None = None,
        out: Out = None,
        detach: bool = False,
        **settings: object,
    ) -> Run:
        """Starts filling an evidence table, and is otherwise like `start`. Its result has `table`.

        A column is `NAME:TYPE:DESCRIPTION`, a `Column` or a dict; with none, they are proposed. The rows are those
        named in `rows` and in `rows_file`, or the documents; with none, they are searched for. With `rows_content`,
        `rows_file` is only its name.
        """
        check_mode(mode)
        request = await asyncio.to_thread(
            table_request,
            self.config,
            self._session.notify,
            clean_question(question),
            columns=columns,
            rows=rows,
            file=rows_file,
            content=rows_content,
            row_per_document=row_per_document,
        )
        options = RunOptions(docs, kb, id, out, detach, settings)
        return await launch(
            self._session, "table", question, options, table=request, defaults=MODE_SETTINGS[mode]
        )

    async def solve(
        self,
        question: str,
        *,
        docs: Docs = (),
        kb: Kb = (),
        id: str | None = None,
        out: Out = None,
        detach: bool = False,
        **settings: object,
    ) -> SolveRun:
        """Starts solving a problem step by step, and is otherwise like `start`."""
        run = await launch(self._session, "solve", question, RunOptions(docs, kb, id, out, detach, settings))
        return SolveRun(self._session, run.id)

    async def follow_up(
        self,
        run: str,
        question: str,
        *,
        docs: Docs = (),
        kb: Kb = (),
        id: str | None = None,
        out: Out = None,
        detach: bool = False,
        **settings: object,
    ) -> Run:
        """Starts a run from the evidence, sources and settings of one that has ended. `docs` and `kb` add sources."""
        earlier = await self._session.use(lambda store: store.runs.find(run))
        options = RunOptions(docs, kb, id, out, detach, settings)
        return await launch(self._session, "follow-up", question, options, starts_from=earlier)

    async def refresh(
        self, run: str, *, id: str | None = None, out: Out = None, detach: bool = False, **settings: object
    ) -> Run:
        """Starts a run that brings another's report up to date. Its result has `changes`. See also `schedules`."""
        earlier = await self._session.use(lambda store: store.runs.find(run))
        options = RunOptions(id=id, out=out, detach=detach, settings=settings)
        return await launch(self._session, "refresh", earlier.question, options, starts_from=earlier)

    async def revise(
        self,
        run: str,
        instruction: str,
        *,
        sections: Sequence[str] | str = (),
        selection: str = "",
        columns: Sequence[AskedColumn] | str = (),
        rows: Sequence[str] | str = (),
        mode: ResearchMode = "deep",
        docs: Docs = (),
        kb: Kb = (),
        id: str | None = None,
        out: Out = None,
        detach: bool = False,
        **settings: object,
    ) -> Run:
        """Starts a run that changes another's report as instructed. Its result has `revision`.

        With `sections`, only those may change. `selection` is the text that the instruction is about. `columns` and
        `rows` are added to the report's table, or read again if it has them.
        """
        check_mode(mode)
        request = revision_request(
            self.config,
            instruction,
            settings,
            sections=sections,
            selection=selection,
            columns=columns,
            rows=rows,
        )
        earlier = await self._session.use(lambda store: store.runs.find(run))
        flagged = self.config.flags.model_fields_set
        settings = {
            name: value for name, value in MODE_SETTINGS[mode].items() if name not in flagged
        } | settings
        options = RunOptions(docs, kb, id, out, detach, settings)
        return await launch(
            self._session, "revise", earlier.question, options, starts_from=earlier, revision=request
        )

    async def check(
        self,
        file: str | Path,
        *,
        content: bytes | None = None,
        docs: Docs = (),
        id: str | None = None,
        out: Out = None,
        detach: bool = False,
        **settings: object,
    ) -> Run:
        """Starts checking any report. Of the local files that it cites, only those under `docs` are read.

        With `content`, `file` is only its name.
        """
        from longdive.adapters.documents.parsing import parse_progress
        from longdive.client.start.external_report import read_submission

        paths = as_paths(docs)
        if content is None:
            check_not_replaced(Path(file), out, id)
        (context := copy_context()).run(parse_progress.set, self._session.notify)
        report = await asyncio.to_thread(
            context.run, read_submission, Path(file), paths, self.config, content
        )
        if "cache_enabled" not in self.config.settings.model_fields_set:
            settings.setdefault("cache_enabled", False)  # A saved page would hide a link that has died since.
        options = RunOptions(id=id, out=out, detach=detach, settings=settings)
        return await launch(
            self._session, "check", report.question, options, prepare=report.save, private=report.private
        )

    async def eval(
        self,
        file: str | Path,
        *,
        smoke: bool = False,
        full: bool = False,
        max_examples: int | None = None,
        max_concurrency: int = 2,
        timeout_seconds: float = 1800,
        mode: TaskMode = "deep",
        baseline: bool = True,
        judge_model: str | None = None,
        experiment_prefix: str = "",
        output_dir: str | Path | None = None,
        force: bool = False,
        docs: Docs = (),
        kb: Kb = (),
        id: str | None = None,
        out: Out = None,
        detach: bool = False,
        **settings: object,
    ) -> EvalRun:
        """Starts scoring Longdive on a JSON Lines task set, or on `smoke` or `parallelism`, which come with it.

        The same call goes on where an earlier one stopped. `max_cost` is for the whole evaluation, and every other
        setting for each task.
        """
        check_eval_arguments(
            smoke, full, max_examples, max_concurrency, timeout_seconds, mode, experiment_prefix
        )
        name, tasks = await asyncio.to_thread(read_tasks, file, self.config)
        tasks = tasks[: SMOKE_TASKS if smoke else max_examples]
        experiment = Experiment(
            name=name, count=len(tasks), mode=mode, baseline=baseline, prefix=experiment_prefix
        )
        folder = str(check_writable(Path(output_dir), "--output-dir", folder=True)) if output_dir else None
        options = EvalOptions(
            max_concurrency=max_concurrency, timeout_seconds=timeout_seconds, output_dir=folder, force=force
        )
        run_options, size_given = RunOptions(docs, kb, id, out, detach, settings), bool(full or max_examples)
        return await start_evaluation(
            self._session,
            experiment,
            tasks,
            options,
            run_options,
            judge_model=judge_model,
            size_given=size_given,
        )

    async def compare(self, first: str, second: str) -> Comparison:
        """The scores of two evaluations side by side, as far as each has come."""
        return await self._session.use(lambda store: compare(store, first, second))

    async def attach(self, run: str) -> Run:
        """An existing run by its id, a unique prefix or `last`. Attaching changes nothing; see `Run.resume`."""
        return Run(self._session, (await self._session.use(lambda store: store.runs.find(run))).id)

    async def runs(self, *, limit: int = 20, offset: int = 0, search: str = "") -> list[RunSummary]:
        """Newest first."""
        return await self._session.use(
            lambda store: summaries(store, store.runs.newest(limit=limit, offset=offset, search=search))
        )

    async def versions(self, run: str) -> Versions:
        """The revisions and refreshes of a run's report, and its follow-ups."""
        return await self._session.use(lambda store: versions_of(store, store.runs.find(run).id))

    async def diff(self, run: str, other: str | None = None) -> ReportDiff:
        """What changed from the older report to the newer. With no `other`, since the version before `run`."""
        ids = (await self.attach(run)).id, None if other is None else (await self.attach(other)).id
        return await self._session.use(lambda store: diff_of(store, *ids))

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Runs a worker on the shared queue. The runs that this client starts meanwhile go to that queue."""
        from longdive.worker import run_worker

        session = self._session
        async with run_worker(self.config, await session.store(), await session.temporal(), SHARED_QUEUE):
            session.serving = True
            try:
                yield
            finally:
                session.serving = False

    async def _by_whole_id(self, run_id: str) -> Run | None:
        """Unlike a prefix or `last`, it cannot mean another caller's run, or another run when it is sent again."""
        with suppress(RunNotFound):
            if (run := await self.attach(run_id)).id == run_id:
                return run
        return None
