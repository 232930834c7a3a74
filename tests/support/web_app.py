"""The web app on a free port, for tests."""

import base64
import json
from contextlib import asynccontextmanager

import httpx2

from longdive.client.web.access import access_for
from longdive.client.web.app import create_app
from longdive.client.web.event_streams import Feeds
from longdive.client.web.http_server import http_server, listen
from longdive.client.web.serving import web_app
from tests.support.runs import until

TOKEN = "a-token-for-these-tests"


@asynccontextmanager
async def served(client, port=0):
    """Gives an HTTP client whose relative paths lead into the API."""
    async with web_app(client, port=port) as url, caller(url) as http:
        yield http


@asynccontextmanager
async def pages_only(client):
    """The app with no worker, for runs that a test puts into the store. Gives its address."""
    access, feeds = access_for(client.config, "127.0.0.1"), Feeds()
    with listen("127.0.0.1", 0) as listener:
        async with http_server(create_app(client, feeds, access), listener) as url:
            try:
                yield access.base_url(url)
            finally:
                feeds.close()


def caller(url):
    return httpx2.AsyncClient(base_url=f"{url}/api/v1/", timeout=120, trust_env=False)


def site(http, path=""):
    return str(http.base_url).removesuffix("/api/v1/") + path


def origin(url):
    """Without the token that the address holds."""
    return str(httpx2.URL(str(url)).join("/")).rstrip("/")


def one_topic(model):
    model.on("plan", lambda _, reply: reply | {"topics": reply["topics"][:1]})


def document(name, text):
    return {"name": name, "content": base64.b64encode(text.encode()).decode()}


async def streamed(http, run_id, headers=None, limit=None):
    """The events of one stream, each checked against its id."""
    events = []
    async with http.stream("GET", f"runs/{run_id}/events", headers=headers) as response:
        fields = {}
        async for line in response.aiter_lines():
            name, _, fields[name] = line.partition(": ")
            if not line and "data" in fields:
                events.append(json.loads(fields.pop("data")))
                assert events[-1]["number"] == int(fields.pop("id"))
                if len(events) == limit:
                    break
    return events


async def reaches(http, run_id, **fields):
    async def reached():
        return fields.items() <= (await http.get(f"runs/{run_id}")).json().items()

    await until(reached)
