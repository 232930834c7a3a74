"""Gives a run its id and settings, and starts its workflow."""

import asyncio
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longdive.client.session import Session
from longdive.core.config import Config, with_settings
from longdive.core.errors import LongdiveError
from longdive.core.runs import RunRecord, RunSetup
from longdive.core.settings import Settings
from longdive.core.text.sanitize import one_line
from longdive.core.time_zones import local_zone

MAX_QUESTION_CHARS = 20_000


def new_id() -> str:
    """It has no word of the question, since an id shows in Temporal, in traces and in the list of processes."""
    return secrets.token_hex(5)


def given(settings: Settings) -> dict[str, Any]:
    """The settings that somebody set, as they are stored with a run. Its owner is kept apart, and never changes."""
    values = settings.model_dump(mode="json", exclude_unset=True, exclude={"owner"})
    if settings.report_output:
        values["report_output"] = str(Path(settings.report_output).expanduser().absolute())
    return values


def with_permissions(setup: RunSetup, config: Config, settings: Mapping[str, object]) -> RunSetup:
    """Adds what only a flag, an argument or a request can allow: the web to a private run, and a file to replace."""
    named = given(with_settings(config.flags, settings))
    allowed = {
        "web_asked": named.get("search_api") or setup.web_asked,
        "named_output": named.get("report_output") or setup.named_output,
    }
    return setup.model_copy(update=allowed)


def zone_of(config: Config, settings: Mapping[str, object]) -> str:
    """Settled here, since a worker may be anywhere."""
    return with_settings(config.settings, settings).time_zone or local_zone()


def changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in new.items() if old.get(name) != value}


async def ensure_started(session: Session, run: RunRecord, *, for_command: bool = False) -> None:
    """Sees that an unfinished run has an open workflow of this release."""
    from temporalio.service import RPCError

    from longdive.activities.runtime.restarts import ensure_workflow

    store, heartbeat_seconds = await session.store(), session.config.heartbeat_seconds
    try:
        await session.call(lambda temporal: ensure_workflow(temporal, store, run, heartbeat_seconds))
    except RPCError as error:
        cause = one_line(session.config.redact(error.message), 200)
        if full := await asyncio.to_thread(store.lack_of_room):
            then = "try again" if for_command else f"run `longdive resume {run.id}`"
            raise LongdiveError(f"{full} Then {then}.") from None
        if for_command:
            raise LongdiveError(f"Temporal did not take the command ({cause}). Try again.") from None
        raise LongdiveError(
            f"Temporal did not start the run ({cause}). Try `longdive resume {run.id}`."
        ) from None
