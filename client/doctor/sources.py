"""Probes of where a run finds its sources: search backends, pages and MCP servers."""

import asyncio
from contextlib import aclosing, suppress
from functools import partial

from longdive.activities.sources.fetch import read_page
from longdive.adapters.connection_faults import proxy_variable_for
from longdive.adapters.pages import Pages
from longdive.adapters.search import Search
from longdive.adapters.tools import ToolServers
from longdive.client.doctor.probe import Examination, Probe
from longdive.core.errors import LongdiveError, PageUnreachable, PrivateHost, StepFailed
from longdive.core.evidence import Hit
from longdive.core.runs import DEFAULT_BACKEND
from longdive.core.settings import Settings
from longdive.core.sources.filters import excludes_url
from longdive.core.text.sanitize import counted
from longdive.core.urls import host_of

_PAGES_TRIED = 3  # Many a site refuses robots, which says nothing about the setup.


def backends(exam: Examination) -> list[Probe]:
    return [partial(_backend, name) for name in _backend_names(exam)]


def _backend_names(exam: Examination) -> list[str]:
    return exam.config.settings.search_api or [DEFAULT_BACKEND]


async def _backend(name: str, exam: Examination) -> str:
    if name == "none":
        return "None, so runs need --docs, --url or an MCP server."
    try:
        hits = await _hits(name, exam)
    except LongdiveError as error:
        raise LongdiveError(f"{name}: {error} Fix that, or choose another --search-api.") from None
    if not hits:
        raise LongdiveError(
            f"{name} finds nothing for a common query. Check it, or choose another --search-api."
        )
    return f"{name} gives {counted(len(hits), 'result')}."


async def _hits(name: str, exam: Examination) -> list[Hit]:
    async def ask() -> list[Hit]:
        async with aclosing(Search(exam.config.environment)) as search:
            return await search.search("solar energy", name, Settings())  # Filters could leave nothing.

    if name not in exam.searches:
        exam.searches[name] = asyncio.create_task(ask())
    return await asyncio.shield(exam.searches[name])


async def page(exam: Examination) -> str:
    settings = exam.config.settings
    if not (urls := settings.url[:1] or await _found_pages(exam)):
        return "Not tried, as no search gave a page. To try one, give --url."
    failures: dict[str, StepFailed] = {}
    async with aclosing(Pages()) as pages:
        for url in urls:
            try:
                read = await read_page(pages, url, settings)
            except StepFailed as error:
                failures[url] = error
            else:
                return f"Read {counted(len(read.text), 'character')} from a page of {host_of(read.url)}."
    causes = dict.fromkeys(f"{host_of(url)}: {error}" for url, error in failures.items())
    fix = next(filter(None, (_fix(*failure) for failure in failures.items())), "Try another with --url.")
    raise LongdiveError(f"No page could be read ({'; '.join(causes)}). {fix}")


async def _found_pages(exam: Examination) -> list[str]:
    """Of as many hosts as may be."""
    found: list[str] = []
    for name in _backend_names(exam):
        with suppress(LongdiveError):  # Its own probe reports it.
            found += [hit.full_text_url or hit.url for hit in await _hits(name, exam)]
    found = [url for url in found if not excludes_url(exam.config.settings, url)]
    first_of_host = {host_of(url): url for url in reversed(found)}
    return sorted(found, key=lambda url: url not in first_of_host.values())[:_PAGES_TRIED]


def _fix(url: str, error: StepFailed) -> str:
    if isinstance(error, PrivateHost):
        return (
            "If it is a public site, a VPN or proxy is answering for its name: have that give real addresses."
        )
    if not isinstance(error, PageUnreachable):
        return ""
    if not error.fix and (variable := proxy_variable_for(url)):
        return (
            f"Pages are not fetched through the proxy in {variable}, so this machine needs a direct way out."
        )
    return error.fix or "Check the network."


def tool_servers(exam: Examination) -> list[Probe]:
    return [partial(_tools, name) for name in exam.config.deployment.mcp_servers]


async def _tools(name: str, exam: Examination) -> str:
    async with aclosing(ToolServers(exam.config)) as servers:
        tools = await (await servers.server(name)).tools()
    return ", ".join(tool.name + ("" if tool.read_only else " (not read-only)") for tool in tools)
