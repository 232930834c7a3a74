"""A revision over HTTP and MCP, and what its download gives away."""

import base64

import httpx2
import mcp
import pytest

from longdive.client.exports import exported
from longdive.client.mcp.server import create_server
from longdive.client.web.serving import web_app
from tests.client.test_mcp import at_rest, call, refusal
from tests.support.earlier_runs import finished, first_run
from tests.support.trials import TRIAL_COLUMNS, TRIALS_QUESTION, start_trials, trial, values, write_trials

pytestmark = pytest.mark.slow


def upload(number):
    return {"name": f"trial-{number}.md", "content": base64.b64encode(trial(number).encode()).decode()}


async def test_a_request_adds_an_uploaded_row_once_however_often_it_is_sent(client, model):
    table = {"question": TRIALS_QUESTION, "columns": TRIAL_COLUMNS, "row_per_document": True}
    async with web_app(client, port=0) as url, httpx2.AsyncClient(timeout=120, trust_env=False) as http:
        started = await http.post(f"{url}/api/v1/tables", json=table | {"documents": [upload(1), upload(2)]})
        first = await (await client.attach(started.json()["id"])).result()
        route = f"{url}/api/v1/runs/{first.id}/revise"
        refused = await http.post(route, json={"instruction": "Cut it", "sections": ["Weather"]})
        body = {
            "instruction": "Add it",
            "rows": ["trial-3.md"],
            "documents": [upload(3)],
            "id": f"{first.id}-2",
        }
        replies = [(await http.post(route, json=body)).json() for _ in range(2)]
        result = await (await client.attach(body["id"])).result()

    assert (refused.status_code, "no section “Weather”" in refused.json()["detail"]) == (400, True)
    assert [(reply["id"], reply["parent"]) for reply in replies] == [(body["id"], first.id)] * 2
    assert (values(result.table, "patients"), len(model.asked("plan_revision"))) == ([101, 102, 103], 1)


async def test_an_agent_revises_a_section(client, model, web):
    first = await first_run(client, model, web)
    asked = {"run_id": first.id, "instruction": "Shorten it", "id": f"{first.id}-2"}
    async with mcp.Client(create_server(client)) as agent:
        assert "no section" in await refusal(agent, "revise", **asked, sections=["Weather"])
        await call(agent, "revise", **asked, sections=["Evidence"])
        status = await at_rest(agent, asked["id"])

    assert (status["status"], status["message"]) == ("complete", "Revised: “Evidence”.")


async def test_no_download_names_a_private_file_that_was_dropped(client):
    write_trials(3)
    first = await finished(start_trials(client))
    number = next(source.n for source in first.sources if source.url.endswith("trial-0002.md"))
    run = await client.revise(first.id, f"Drop source {number}, which is trial-0002")

    assert "trial-0002" in (await run.result()).message
    for format in "json", "html", "md", "csv":
        assert b"trial-0002" not in (await exported(run, format)).data
