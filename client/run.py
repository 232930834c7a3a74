"""A handle on one run."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from longdive.adapters.logs import log_path
from longdive.client.delete import delete_run
from longdive.client.draft import load_draft
from longdive.client.exports.formats import Format, export_report, write_export
from longdive.client.find_source import source_of_run
from longdive.client.local_worker.host import start_host
from longdive.client.open_source import OpenSource
from longdive.client.output_files.claims import load_report
from longdive.client.output_files.folder import export_outputs, keep_outputs, save_outputs
from longdive.client.progress import Progress
from longdive.client.session import Session
from longdive.client.start.launch import changed, ensure_started, given, with_permissions
from longdive.client.start.validate import check_settings, check_solvable, check_writable
from longdive.client.status import image_of, is_waiting_for_user, result_of, status_of, surroundings_of
from longdive.client.temporal_ui import history_url
from longdive.core.artifacts import Artifact
from longdive.core.command_log import TOO_LATE, receipts
from longdive.core.config import with_settings
from longdive.core.control import MAX_COMMAND_CHARS, CommandName, Receipt, read_signal
from longdive.core.errors import LongdiveError, TransientError, UsageError
from longdive.core.report.draft import Draft
from longdive.core.report.types import Report, Surroundings
from longdive.core.runs import Event, RunRecord, RunResult, RunSetup, RunStatus
from longdive.core.settings import Settings
from longdive.core.settings.models import without_own_models
from longdive.core.table.types import Table
from longdive.store import Store
from longdive.store.evidence_tables import current_table
from longdive.store.reopen import reopen

_RECEIPT_SECONDS = 20
_CLOSING_SECONDS = 3


class Run:
    """Reading works from the store alone. Commands are saved, then signalled, and return what became of them.

    A command's `id` makes it safe to send again. A command that lets a waiting run go on also gives it a worker
    if it has none: in this process, or with `detach` in one that stays behind.
    """

    def __init__(self, session: Session, id: str) -> None:
        self._session, self.id = session, id
        self._progress = Progress()

    @property
    def log_path(self) -> Path:
        return log_path(self._session.config, self.id)

    async def status(self) -> RunStatus:
        return await self._session.use(lambda store: status_of(store, self.id, self._progress))

    async def has_queued_commands(self) -> bool:
        """Ask this before the status, which the worker writes first."""
        return await self._session.use(lambda store: bool(store.events.queued_commands(self.id)))

    async def settings(self) -> Settings:
        return (await self._record()).settings

    async def events(
        self, after: int = 0, *, follow: bool = True, parked: bool = False
    ) -> AsyncIterator[Event]:
        """The events after that number, until the run ends or needs its user; with `parked`, until it ends."""

        def read(store: Store) -> tuple[bool, list[Event]]:
            run = store.runs.get(self.id)
            over = run.finished or (not parked and is_waiting_for_user(store, self.id))
            return over or not follow, store.events.after(self.id, after)

        over, said = False, ""
        while not over:
            try:
                over, events = await self._session.use(read)
            except TransientError as error:
                if said != (said := str(error)):
                    self._session.notify(f"{error} Waiting for it.")
                await asyncio.sleep(1)
                continue
            for event in events:
                after = event.number
                yield event
            if not over:
                self._raise_if_host_failed()
                await self._session.nap()

    async def result(self, *, wait: bool = True) -> RunResult:
        """The run as it stands once it has ended or needs its user."""
        async for _ in self.events(2**31 - 1, follow=wait):
            pass
        has_outputs = self._session.task("outputs", self.id)
        if (
            has_outputs and (await self._record()).finished
        ):  # First, so that a large report is not held twice.
            await save_outputs(self._session, self.id)
        result = await self._session.use(lambda store: result_of(store, self.id))
        result.draft = None if result.report else await self.draft()
        if has_outputs:
            await save_outputs(self._session, self.id)
        return result

    async def report(self) -> Report | None:
        """The report with its parts, once there is one."""
        return await self._session.use(lambda store: load_report(store, self.id))

    async def draft(self) -> Draft | None:
        """The report as far as it is written. None before the writing begins, and once there is a report."""
        return await self._session.use(lambda store: load_draft(store, self.id))

    async def table(self) -> Table | None:
        """The report's table, or until there is a report, the table as far as it is filled."""
        if report := await self.report():
            return report.table
        return await self._session.use(lambda store: current_table(store.records, self.id))

    async def surroundings(self, chars: int = 600) -> dict[str, Surroundings]:
        """By evidence id, each cited quote in its saved passage."""
        evidence = report.evidence if (report := await self.report()) else []
        return await self._session.use(lambda store: surroundings_of(store, evidence, chars))

    async def image(self, evidence_id: str) -> bytes | None:
        """The PNG or JPEG in which a model read this evidence. None for a quote of text."""
        evidence = report.evidence if (report := await self.report()) else []
        item = next((item for item in evidence if item.id == evidence_id), None)
        return await self._session.use(lambda store: image_of(store, item)) if item else None

    async def source(self, n: int | None = None, *, quote: str | None = None) -> OpenSource:
        """A source of the report, open at a quote such as "E3", or at its first. A note needs no `n`."""
        return await self._session.use(lambda store: source_of_run(store, self.id, n, quote))

    async def artifacts(self) -> list[Artifact]:
        return await self._session.use(lambda store: store.records.all(self.id, Artifact))

    async def steer(
        self, text: str, *, id: str | None = None, detach: bool = False, stay: bool = False
    ) -> Receipt:
        """It leaves a checkpoint. With `stay`, the run shows the changed plan there, and waits again."""
        return await self._command("steer", text, id, detach, stay=stay)

    async def answer(self, text: str, *, id: str | None = None, detach: bool = False) -> Receipt:
        return await self._command("answer", text, id, detach)

    async def pause(self, *, id: str | None = None) -> Receipt:
        return await self._command("pause", "", id, False)

    async def continue_(self, *, id: str | None = None, detach: bool = False) -> Receipt:
        return await self._command("continue", "", id, detach)

    async def finish(self, *, id: str | None = None, detach: bool = False) -> Receipt:
        return await self._command("finish", "", id, detach)

    async def command(self, line: str, *, id: str | None = None, detach: bool = False) -> Receipt:
        """A line as the user typed it: `/steer TEXT`, `/continue`, or the answer to a question."""
        return await self._command("command", line, id, detach)

    async def cancel(self, *, id: str | None = None) -> Receipt:
        """Works with no worker. The notes stay in the store."""
        receipt = await self._command("cancel", "", id, False, seconds=3)
        if receipt.outcome == "refused":
            return receipt
        was_seen = receipt.outcome == "applied"
        receipt = receipt.model_copy(update={"outcome": "applied", "message": ""})

        def mark(store: Store) -> None:
            store.events.add_receipt(self.id, receipt)
            message = f"The run is cancelled. `longdive export {self.id}` writes its notes."
            store.events.change_status(self.id, "cancelled", "cancelled", message)

        await self._session.use(mark)
        await self._close_workflow(_CLOSING_SECONDS if was_seen else 0)
        return receipt

    async def resume(
        self, *, id: str | None = None, detach: bool = False, unpause: bool = True, **settings: object
    ) -> "Run":
        """Gives the run a worker and lets it try again, also after it has failed.

        New settings, such as a model or a budget, hold from now. Without `unpause`, a run that is paused or has failed
        stays so.
        """
        session, run = self._session, await self._record()
        flags = given(with_settings(Settings(), settings))
        if run.status == "failed" and unpause:
            run = await self._reopen(run, flags)
        if not run.finished:
            run = await self._change_settings(run, flags)
            await ensure_started(session, run)
            # A client may have died between saving and signalling one. If not, its id makes this harmless.
            for command in await session.use(lambda store: store.events.queued_commands(self.id)):
                await self._signal(command)
            if unpause or run.waiting_for != "continue":
                await self._send("resume", "", id)
            start_host(session, run, detach=detach)
        if run.finished:
            if unpause and (flags or given(session.config.flags)):
                session.notify(f"The run has ended as {run.status}, so settings change nothing in it.")
            session.saved.discard(self.id)
            await save_outputs(session, self.id)
        elif not detach:
            self._keep_outputs()
        return self

    async def export(
        self,
        out: str | Path | None = None,
        *,
        format: Format | None = None,
        calls: bool = False,
        style: str | Path | None = None,
        quotes: bool = False,
    ) -> list[Path]:
        """Writes the output files as far as they exist, by default into the run's own folder.

        `calls` adds `calls.json`, with every prompt and reply. With `format`, it writes the report alone as one
        file, and `out` may be that file's path. `style` is the name of a citation style or the path of a CSL file,
        and `quotes` adds the quotes as an appendix.
        """
        run = await self._record()
        if format and calls:
            raise UsageError(
                "--calls is one of the run's files, so it does not go with --format. Leave one out."
            )
        place, warn = Path(out or run.setup.output_dir or f"outputs/{self.id}"), self._session.notify
        if format:
            from longdive.client.exports.csl_styles import name_or_content

            csl = name_or_content(style) if style else None
            file = await self._session.use(
                lambda s: export_report(s, self.id, format, style=csl, quotes=quotes)
            )
            return [
                await self._session.use(lambda store: write_export(store, file, place, warn, named=bool(out)))
            ]
        if style or quotes:
            raise UsageError(
                "--style and --quotes are for the report as one file. Add --format, such as docx."
            )
        folder = check_writable(place, "--out", folder=True)
        return await self._session.use(lambda store: export_outputs(store, run, folder, calls=calls))

    async def delete(self) -> None:
        """Cancels the run, and removes it with its log, its histories and what only it used. Its output files stay."""
        if not (await self._record()).finished:
            await self.cancel()
        await delete_run(self._session, self.id)

    async def temporal_url(self) -> str | None:
        """Its page in Temporal's UI. On a laptop this starts the server, and the address signs its holder in."""
        await self._session.temporal()
        return await asyncio.to_thread(history_url, self._session.config, self.id)

    async def _record(self) -> RunRecord:
        return await self._session.use(lambda store: store.runs.get(self.id))

    async def _reopen(self, run: RunRecord, flags: dict[str, object]) -> RunRecord:
        if run.evaluation not in (None, run.id):
            raise UsageError(f"The task {run.id} is scored as failed, so it cannot go on. Evaluate it anew.")
        await self._change_settings(run, flags)  # First, since they may be refused.
        await self._close_workflow(_CLOSING_SECONDS)
        await self._session.use(lambda store: reopen(store.database, self.id))
        self._session.saved.discard(self.id)
        return await self._record()

    async def _change_settings(self, run: RunRecord, flags: dict[str, object]) -> RunRecord:
        ambient = given(self._session.config.ambient)
        # A variable counts if it has changed since the run last looked; one that a flag overruled then does not.
        changes = changed(run.setup.ambient, ambient) | given(self._session.config.flags) | flags
        changes = changed(run.setup.settings, changes)

        def change(setup: RunSetup) -> RunSetup:
            kept = without_own_models(setup.settings) if "model" in changes else setup.settings
            models = {} if any(name.endswith(("model", "agents")) for name in changes) else setup.models
            setup = setup.model_copy(
                update={"settings": kept | changes, "ambient": ambient, "models": models}
            )
            return with_permissions(setup, self._session.config, flags)

        if not changes and with_permissions(run.setup, self._session.config, flags) == run.setup:
            return run
        settings = Settings.model_validate(change(run.setup).settings)
        check_settings(self._session.config, settings)
        if run.kind.solves:
            check_solvable(self._session.config, settings)
        return await self._session.use(lambda store: store.runs.change_setup(self.id, change))

    async def _command(
        self,
        name: CommandName,
        text: str,
        id: str | None,
        detach: bool,
        seconds: float = _RECEIPT_SECONDS,
        stay: bool = False,
    ) -> Receipt:
        if len(text) > MAX_COMMAND_CHARS:
            raise UsageError(f"The text is over {MAX_COMMAND_CHARS:,} characters; shorten it.")
        session, before = self._session, await self._record()
        if not before.finished:
            await ensure_started(session, before, for_command=True)
        receipt = await self._send(name, text, id, stay)
        served = before.task_queue in await session.use(lambda store: store.runs.served([before.task_queue]))
        served |= bool(session.task("host", self.id))  # This process's own worker may still be starting.
        releases = name == "finish" or (before.status == "waiting" and name not in ("pause", "cancel"))
        if receipt.outcome == "queued" and releases and not session.config.team:
            start_host(session, before, detach=detach)
            served = True
            if not detach:
                self._keep_outputs()

        def look(store: Store) -> Receipt:
            finished = store.runs.get(self.id).finished
            return receipts(store.events.after(self.id, kinds=["command"]), finished=finished)[receipt.id][0]

        deadline = time.monotonic() + (seconds if served else 0)
        while (now := await session.use(look)).outcome == "queued" and time.monotonic() < deadline:
            self._raise_if_host_failed()
            await asyncio.sleep(0.02)
        if now.outcome == "queued":
            now.message = "No worker has seen it yet; it applies when the run has one."
        return now

    async def _send(self, name: CommandName, text: str, id: str | None, stay: bool = False) -> Receipt:
        """The store has the command first, so that it outlives the workflow which it is signalled to."""
        text = self._session.config.redact(text, spare_words=True)
        command = read_signal(name, {"id": id, "text": text, "stay": stay}, uuid.uuid4().hex[:12])
        receipt = Receipt(**command.model_dump(), outcome="queued")
        if (await self._record()).finished:
            receipt.outcome, receipt.message = "refused", TOO_LATE
        await self._session.use(lambda store: store.events.add_receipt(self.id, receipt))
        if receipt.outcome == "queued":
            await self._signal(receipt)
        return receipt

    async def _signal(self, command: Receipt) -> None:
        from temporalio.service import RPCError, RPCStatusCode

        payload = {"id": command.id, "text": command.text, "stay": command.stay}
        try:
            await self._session.call(
                lambda temporal: temporal.get_workflow_handle(self.id).signal(command.name, payload)
            )
        except RPCError as error:
            # If the workflow has closed, the run has ended, or its next workflow finds the command in the store.
            if error.status != RPCStatusCode.NOT_FOUND:
                raise LongdiveError(
                    f"The command is saved, but Temporal did not take it ({error.message}). "
                    f"`longdive resume {self.id}` sends it again."
                ) from None

    async def _close_workflow(self, seconds: float) -> None:
        """With a worker it closes by itself, and Temporal shows it as cancelled. With none it is terminated."""
        from temporalio.service import RPCError

        handle = (await self._session.temporal()).get_workflow_handle(self.id)
        deadline = time.monotonic() + seconds
        with suppress(RPCError):  # It has closed.
            while time.monotonic() < deadline and not (await handle.describe()).close_time:
                await asyncio.sleep(0.02)
            await handle.terminate(reason="The run is cancelled.")

    def _keep_outputs(self) -> None:
        if not self._session.task("outputs", self.id):
            self._session.keep("outputs", self.id, keep_outputs(self._session, self.id))

    def _raise_if_host_failed(self) -> None:
        if (task := self._session.task("host", self.id)) and task.done():
            task.result()
