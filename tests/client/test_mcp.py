"""`longdive mcp`, driven by the official client."""

import asyncio
from contextlib import suppress

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from longdive.client.mcp.server import create_server, mcp_over_http
from longdive.core.errors import UsageError
from tests.support.commands import COMMAND, asks_back
from tests.support.loopback import Loopback, Response
from tests.support.runs import QUESTION, process_variables
from tests.support.web_app import TOKEN, one_topic

FACT = "The Harlow plant made 1.2 million pumps in 2021."


async def call(agent, tool, **arguments):
    while (reply := await agent.call_tool(tool, arguments)).is_error:
        assert "Make the same call again" in reply.content[0].text
    return reply.structured_content


async def refusal(agent, tool, **arguments):
    reply = await agent.call_tool(tool, arguments)
    assert reply.is_error
    return reply.content[0].text


async def at_rest(agent, run_id):
    while "Call `status`" in (status := await call(agent, "status", run_id=run_id, wait_seconds=5))["next"]:
        pass
    return status


@pytest.fixture
async def run_id(client, request):
    """Its worker is detached, so a test that fails must end it."""
    yield (name := request.node.name[5:40].replace("_", "-").strip("-"))
    with suppress(UsageError):
        await (await client.attach(name)).cancel()


@pytest.mark.slow
async def test_a_whole_run_is_driven_over_stdio_and_outlives_its_connection(
    environment, model, client, run_id
):
    one_topic(model)
    asks_back(model)
    server = mcp.StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=process_variables(environment)
    )
    async with mcp.Client(server) as agent:
        await call(agent, "start", question=QUESTION, id=run_id, settings={"enable_steering": True})
    assert (await (await client.attach(run_id)).result()).waiting_for == "answer"

    async with mcp.Client(server) as agent:
        assert "For which house?" in (await at_rest(agent, run_id))["message"]
        assert (await call(agent, "answer", run_id=run_id, text="An old one"))["outcome"] != "refused"
        while (status := await at_rest(agent, run_id))["waiting_for"] == "answer":
            await asyncio.sleep(0.2)
        assert status["waiting_for"] == "checkpoint"
        await call(agent, "steer", run_id=run_id, text="Leave out prices")
        while (await at_rest(agent, run_id))["status"] == "waiting":
            await call(agent, "resume", run_id=run_id)
        result = await call(agent, "result", run_id=run_id, evidence=True)
        late = await call(agent, "finish", run_id=run_id)

    assert result["status"] == "complete" and "[1]" in result["report"]
    assert result["evidence"] and sum(result["verdicts"].values()) == len(result["claims"]) > 0
    assert late["outcome"] == "refused"
    steers = (await (await client.attach(run_id)).status()).steering_history
    assert [steer.text for steer in steers] == ["Leave out prices"]


@pytest.mark.slow
async def test_a_report_is_checked_over_http(client, run_id):
    def page(request):
        return Response(
            f"<html><title>Harlow</title><body><p>{FACT} It stands by the river.</p></body></html>",
            headers={"Content-Type": "text/html"},
        )

    with Loopback(page) as site:
        async with mcp_over_http(client, "127.0.0.1", 0) as url, mcp.Client(url) as agent:
            assert "Cannot check the report: it cites nothing" in await refusal(agent, "check", report=FACT)
            text = f"{FACT[:-1]} [1]. The Harlow plant made 7 million pumps in 2021 [1].\n\n[1] {site.url}/harlow\n"
            await call(agent, "check", report=text, id=run_id)
            await at_rest(agent, run_id)
            result = await call(agent, "result", run_id=run_id)

    assert result["verdicts"]["supported"] == 1
    assert [claim["text"] for claim in result["claims"]] == ["The Harlow plant made 7 million pumps in 2021."]


@pytest.mark.slow
async def test_a_waiting_run_is_finished_over_http(client, model, run_id):
    asks_back(model)
    async with mcp_over_http(client, "127.0.0.1", 0) as url, mcp.Client(url) as agent:
        await call(agent, "start", question=QUESTION, id=run_id)
        assert "Call `answer`" in (await at_rest(agent, run_id))["next"]
        await call(agent, "finish", run_id=run_id)
        await (await client.attach(run_id)).result()
        result = await call(agent, "result", run_id=run_id)

    assert (result["status"], result["report"]) == ("no_evidence", None)
    assert "told to finish" in result["message"]


async def test_a_call_chooses_only_what_the_operator_offers(new_client):
    client = new_client(max_cost=1)
    before = await client.runs()
    async with mcp.Client(create_server(client)) as agent:
        for settings, said in [
            ({"report_output": "a.md"}, "cannot set 'report_output'"),
            ({"max_cost": 5}, "limited to 1 "),
            ({"model": "openai:other"}, "offers no model"),
        ]:
            assert said in await refusal(agent, "start", question=QUESTION, settings=settings)
            assert said in await refusal(agent, "check", report=FACT, settings=settings)
        assert "There is no run 'last'" in await refusal(agent, "status", run_id="last")
    assert await client.runs() == before


@pytest.mark.slow
async def test_a_knowledge_base_is_listed_and_searched_over_http_with_a_token(new_client):
    client = new_client(LONGDIVE_ACCESS_TOKEN=TOKEN)
    await client.kb.upload("plants", {"harlow.md": FACT.encode()})
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    async with mcp_over_http(client, "127.0.0.1", 0) as url, httpx2.AsyncClient(trust_env=False) as http:
        assert (await http.post(url, json={})).status_code == 401
        assert (
            await http.post(url, json={}, headers=bearer | {"Origin": "http://a.test"})
        ).status_code == 403
        http.headers.update(bearer)
        async with mcp.Client(streamable_http_client(url, http_client=http)) as agent:
            bases = (await call(agent, "options"))["knowledge_bases"]
            found = await call(agent, "search_kb", kb="plants", query="pumps")
    await client.kb.remove("plants")

    assert "plants" in [base["name"] for base in bases]
    assert [passage["text"] for passage in found["passages"]] == [FACT]


async def test_a_slow_call_returns_and_its_repeat_gets_the_outcome(client):
    async with mcp.Client(create_server(client, call_seconds=0)) as agent:
        assert "Make the same call again" in await refusal(agent, "options")
        assert "none" in (await call(agent, "options"))["models"]
