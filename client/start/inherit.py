"""The setup of a run that starts from an earlier one."""

import asyncio
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from longdive.client.knowledge import KnowledgeBases
from longdive.client.session import Session
from longdive.client.start.launch import changed, given, with_permissions, zone_of
from longdive.client.start.revision_request import check_revision
from longdive.client.start.validate import check_settings
from longdive.core.config import with_settings
from longdive.core.errors import UsageError
from longdive.core.knowledge import PASSED_OVER, UPLOADED, is_unnamed
from longdive.core.research.types import Brief, PublishedReport
from longdive.core.revise.types import RevisionRequest
from longdive.core.run_kinds import RUN_KINDS, Mode, RunKind
from longdive.core.runs import RunRecord, RunSetup
from longdive.core.settings import Settings
from longdive.core.settings.models import without_own_models
from longdive.core.text.sanitize import one_line
from longdive.store import Store
from longdive.store.skipped_files import skipped_in

# These were about the earlier report alone.
_NOT_INHERITED = ("report_output", "report_title", "enable_steering", "time_zone")


async def inherit(
    session: Session,
    earlier: RunRecord,
    mode: Mode,
    settings: Mapping[str, object],
    docs: Sequence[Path] = (),
    bases: Sequence[str] = (),
    revision: RevisionRequest | None = None,
) -> RunSetup:
    """The earlier run's sources and settings, under flags and whatever variables have changed since."""
    kind = RUN_KINDS[mode]
    await session.use(lambda store: _check(store, earlier, kind))
    if revision:
        await session.use(lambda store: check_revision(store, earlier, revision))
    config, before = session.config, earlier.setup
    ambient = given(config.ambient)
    news = changed(before.ambient, ambient) | given(config.flags) | given(with_settings(Settings(), settings))
    kept = {name: value for name, value in before.settings.items() if name not in _NOT_INHERITED}
    kept = without_own_models(kept) if "model" in news else kept
    if "allow_clarification" not in before.ambient:  # It may only say that nobody was at the terminal.
        kept.pop("allow_clarification", None)
    # A table's new version has the caps that it was filled under.
    defaults = earlier.kind.defaults if kind.keeps_report and earlier.kind.tabulates else {}
    chosen = {**defaults, **kept, **news}
    await asyncio.to_thread(check_settings, config, with_settings(Settings(), chosen))
    setup = RunSetup(
        settings=chosen, ambient=ambient, private=earlier.private, time_zone=zone_of(config, settings)
    )
    setup.instruction = revision.instruction if revision else ""
    setup.collections, setup.docs = await _index_again(session, before, docs, needed=kind.repeats_parent)
    setup.collections = list(dict.fromkeys([*setup.collections, *bases]))
    return with_permissions(setup, config, settings)


def _check(store: Store, earlier: RunRecord, kind: RunKind) -> None:
    if not earlier.finished:
        raise UsageError(
            f"The run {earlier.id} has not ended. Wait for it, or use `longdive steer {earlier.id}`."
        )
    if kind.keeps_report:
        verb, done = ("revise", "revised") if kind.revises else ("refresh", "refreshed")
        if not store.records.keys(earlier.id, PublishedReport):
            raise UsageError(f"The run {earlier.id} has no report to {verb}. Ask its question again.")
        if not earlier.kind.can_be_refreshed or not store.records.all(earlier.id, Brief):
            raise UsageError(
                f"Only research can be {done}, and {earlier.id} is a {earlier.mode} run. Run it again."
            )
    elif not earlier.kind.can_be_followed_up:
        raise UsageError(
            f"{earlier.id} is a {earlier.mode}, which cannot be followed up. Use `longdive ask`."
        )


async def _index_again(
    session: Session, before: RunSetup, more: Sequence[Path], *, needed: bool
) -> tuple[list[str], list[str]]:
    """The collections, brought in step with their files, and the paths that are left of --docs."""
    kb, collections = KnowledgeBases(session), []
    paths = [path for path in map(Path, before.docs) if path.exists()]
    if lost := ", ".join(path for path in before.docs if Path(path) not in paths):
        if needed and not paths:
            raise UsageError(one_line(f"The run's documents are not at {lost}. Refresh it where they are."))
        session.notify(one_line(f"Not found any more: {lost}."))
    for name in before.collections:
        urls = await session.use(lambda store, name=name: list(store.index.documents(name)))  # type: ignore[misc]
        skipped = await session.use(partial(skipped_in, collections=[name]))
        files, unread = _files(urls), _files(url for url in skipped if url not in urls)
        failed = _files(url for url, file in skipped.items() if file.reason != PASSED_OVER)
        if is_unnamed(name) and paths and (files or not urls):
            continue  # The paths are indexed again below, with whatever is new under them.
        collections.append(name)
        # Given as a path of its own, a link would be followed out of its folder.
        if present := [file for file in files if file.exists() and not file.is_symlink()]:
            await kb.add(name, *present, *(file for file in failed if _is_plain_file(file)))
        elif any(url.startswith(UPLOADED) for url in urls):
            await kb.upload(name, {})
        # Without its folder, a file may only be on another machine or on a disk that is not mounted.
        if gone := [file for file in [*files, *unread] if _is_gone(file)]:
            await kb.remove(name, *gone)
    if paths := [*paths, *more]:
        collections.append((await kb.add(None, *paths)).name)
    return collections, [str(path.expanduser().resolve()) for path in paths]


def _files(urls: Iterable[str]) -> list[Path]:
    return [Path(url2pathname(urlsplit(url).path)) for url in urls if url.startswith("file:")]


def _is_plain_file(path: Path) -> bool:
    """Unlike Path's methods, these raise nothing where a folder may not be entered."""
    return os.path.isfile(path) and not os.path.islink(path)  # noqa: PTH113, PTH114


def _is_gone(path: Path) -> bool:
    return os.access(path.parent, os.X_OK) and not os.path.exists(path)  # noqa: PTH110
