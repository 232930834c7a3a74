"""Checks of the setup. To add one, put a function that returns its probes in `CHECKS`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from longdive.client.api import Client
from longdive.client.doctor import machine, models, sources
from longdive.client.doctor.probe import Examination, Probe
from longdive.core.errors import LongdiveError
from longdive.core.text.sanitize import one_line

_PROBE_SECONDS = 300  # Installing Temporal takes the longest.

CHECKS: dict[str, Callable[[Examination], list[Probe]]] = {
    "Python": lambda _: [machine.python],
    "Home": lambda _: [machine.home],
    "Store": lambda _: [machine.store],
    "Temporal": lambda _: [machine.temporal],
    "Documents": lambda _: [machine.documents],
    "Model": models.probes,
    "Search": sources.backends,
    "Pages": lambda _: [sources.page],
    "Tools": sources.tool_servers,
    "Traces": machine.collectors,
}


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    text: str


async def examine(client: Client) -> AsyncIterator[Diagnosis]:
    """Probes side by side, and yields the findings in the order of `CHECKS`."""
    exam = Examination(client)
    probes = [(name, probe) for name, check in CHECKS.items() for probe in check(exam)]
    for task in [asyncio.create_task(_find(exam, name, probe)) for name, probe in probes]:
        yield await task


async def _find(exam: Examination, name: str, probe: Probe) -> Diagnosis:
    try:
        ok, text = True, await asyncio.wait_for(probe(exam), _PROBE_SECONDS)
    except LongdiveError as error:
        ok, text = False, str(error)
    except TimeoutError:
        ok, text = False, f"No answer in {_PROBE_SECONDS} s. Check the network."
    return Diagnosis(name, ok, one_line(exam.config.redact(text)))
