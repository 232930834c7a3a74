"""Versions from the command line, Python, HTTP and MCP."""

import json

import mcp
import pytest

from longdive.client.mcp.server import create_server
from tests.support.commands import Commands
from tests.support.runs import QUESTION
from tests.support.stored_reports import stored_run
from tests.support.web_app import caller, one_topic, pages_only, site

pytestmark = pytest.mark.slow


async def test_each_interface_lists_and_compares(new_client, environment, tmp_path):
    database = {"LONGDIVE_DATABASE_URL": f"sqlite:///{tmp_path}/own.db"}
    client = new_client(**database)
    store = await client._session.store()
    stored_run(store, "first", body="It costs 4,500 crowns [E1].")
    stored_run(store, "second", "revise", "first", body="It costs 4,900 crowns [E1].", asked="Mend it")
    stored_run(
        store, "long", "revise", "first", body="\n\n".join(f"Line {n} {'is new ' * 30}" for n in range(150))
    )
    diff = (await client.diff("sec")).model_dump(mode="json")
    assert diff["changed"] and (await client.versions("first")).newer == "long"

    with Commands(environment | database) as longdive:
        assert json.loads(longdive("diff", "first", "second", "--json").stdout) == diff
        assert "It costs [-4,500-]{+4,900+} crowns[1]." in longdive("diff", "second").stdout
        assert longdive("versions", "second").stdout.splitlines()[2].split()[:3] == ["2", "*", "second"]

    async with pages_only(client) as url, caller(url) as http:
        assert (await http.get("runs/second/diff")).json() == diff
        assert (await http.get("runs/second/versions")).json()["previous"] == "first"
        asked = ["runs/first/diff", "runs/first/diff?other=sec", "runs/none/versions"]
        assert [(await http.get(path)).status_code for path in asked] == [400, 404, 404]

    async with mcp.Client(create_server(client)) as agent:
        assert (await agent.call_tool("versions", {"run_id": "first"})).structured_content["newer"] == "long"
        text, offset = "", 0
        while offset is not None:
            part = (await agent.call_tool("diff", {"run_id": "long", "offset": offset})).structured_content
            text, offset = text + part["text"], part["next_offset"]
        assert part["text"] != text and text.count("{+Line") == 150


async def test_a_steered_report_shows_its_steers_with_the_question(client, model):
    one_topic(model)
    run = await client.start(QUESTION, mode="quick", enable_steering=True)
    await run.result()
    await run.steer("Mind the noise")
    while (await run.result()).status == "waiting":
        await run.continue_()

    assert (await run.result()).report
    async with pages_only(client) as url, caller(url) as http:
        top = (await http.get(site(http, f"/runs/{run.id}"))).text.partition("<article")[0]
    assert QUESTION in top and "Mind the noise" in top
