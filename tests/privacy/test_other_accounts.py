"""What another account on the machine can reach: the home's files, Temporal and the servers."""

import asyncio
import base64
import json
import stat
import subprocess

import httpx2
import pytest
from mcp import Client as McpClient

from longdive.adapters.temporal.binary import find_binary
from longdive.adapters.temporal.connection import connect, ui_url
from longdive.adapters.temporal.server import server_address
from longdive.client.mcp.server import mcp_over_http
from longdive.client.web.serving import web_app
from longdive.store import Store
from tests.scripted_model import error
from tests.support.commands import Commands, asks_back
from tests.support.earlier_runs import one_topic
from tests.support.runs import files_with, until
from tests.support.web_app import TOKEN, origin

slow = pytest.mark.slow
HTML = {"Accept": "text/html"}


def open_to_others(home):
    return [path.name for path in home.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o077]


def visitor():
    return httpx2.AsyncClient(trust_env=False, timeout=60)


def texts_in(reply):
    """All that the payloads in a reply of Temporal's HTTP API hold."""
    found = []
    json.loads(reply.text, object_hook=lambda fields: found.append(fields.get("data", "")))
    return b" ".join(map(base64.b64decode, found)).decode(errors="replace")


def history_of(url):
    return url.replace("/namespaces/", "/api/v1/namespaces/").partition("?")[0] + "/history"


def test_a_store_that_others_could_read_is_closed_to_them(own_home):
    url = f"sqlite:///{own_home}/longdive.db"
    first = Store(url)
    assert len(list(own_home.iterdir())) == 3 and open_to_others(own_home) == []
    for path in own_home.iterdir():
        path.chmod(0o644)
    Store(url).close()
    assert open_to_others(own_home) == []
    first.close()


@pytest.mark.slow
async def test_temporal_shows_others_none_of_a_run_and_its_owner_all(new_client, model, own_home):
    client = new_client(home=own_home)
    asks_back(model)
    model.on("plan", lambda _, reply: reply | {"topics": reply["topics"][:1]})
    refusal = error(400, "invalid_request_error")
    refusal.body["error"]["message"] = "Cannot read about quokkas."
    model.on("review", lambda *_: refusal)
    run = await client.start("Whom will Zyxwv dismiss?", mode="quick", report_title="Wombat")
    await run.result()
    await run.answer("The numbat")
    assert (await run.result()).report
    assert "quokkas" in run.log_path.read_text()

    assert files_with(own_home / "temporal", "zyxwv", "numbat", "wombat", "quokkas") == []
    assert files_with(own_home / "temporal", run.id)
    address = await run.temporal_url()
    async with visitor() as other, visitor() as owner:
        unaided = await other.get(history_of(ui_url(client.config, run.id)))
        assert unaided.status_code == 200 and "Zyxwv" not in texts_in(unaided)
        for url in address.partition("?")[0], history_of(address), f"{history_of(address)}?token=guess":
            assert (await other.get(url)).status_code == 401

        page = await owner.get(address, headers=HTML, follow_redirects=True)
        assert page.status_code == 200 and "token" not in str(page.url)
        history = await owner.get(history_of(address))
        assert (
            "The numbat" in texts_in(history) and "quokkas" in history.text and "quokkas" not in unaided.text
        )
        child = await owner.get(history_of(address.replace(run.id, f"{run.id}%2Fround1-1")))
        assert "searxng: Whom will Zyxwv dismiss background overview" in texts_in(child)
    assert await run.temporal_url() == address
    assert open_to_others(own_home) == []


@slow
async def test_a_signal_from_temporals_own_command_still_steers(client, model):
    one_topic(model)
    gate = model.hold("read")
    run = await client.start("Is a heat pump worth it?", mode="quick")
    await until(lambda: model.asked("read"))
    namespace = (await connect(client.config)).namespace
    signal = [
        find_binary(client.config, print),
        "workflow",
        "signal",
        "--address",
        server_address(client.config),
    ]
    signal += ["--namespace", namespace, "--workflow-id", run.id, "--name", "steer", "--input", '"Only Oslo"']
    await asyncio.to_thread(subprocess.run, signal, check=True, capture_output=True)
    await until(lambda: model.answered("revise_brief"))
    gate.set()
    assert (await run.result()).brief.endswith("Only Oslo")


@slow
async def test_a_steer_that_is_typed_in_temporals_ui_arrives_encrypted(new_client, model, own_home):
    one_topic(model)
    gate = model.hold("read")
    run = await new_client(home=own_home).start("Is a heat pump worth it?", mode="quick")
    await until(lambda: model.asked("read"))
    address = await run.temporal_url()
    text, encoding = (base64.b64encode(data).decode() for data in (b'"Only Zyxwv"', b"json/plain"))
    body = {"input": {"payloads": [{"metadata": {"encoding": encoding}, "data": text}]}}
    async with visitor() as owner:
        await owner.get(address)
        signal = history_of(address).replace("/history", "/signal/steer")
        sent = await owner.post(signal, json=body, headers={"X-CSRF-Token": owner.cookies["_csrf"]})
    assert sent.is_success, sent.text
    await until(lambda: model.answered("revise_brief"))
    gate.set()
    assert (await run.result()).brief.endswith("Only Zyxwv")
    assert files_with(own_home / "temporal", "zyxwv") == []


async def test_the_web_app_lets_in_only_whoever_has_its_address(client):
    async with web_app(client, port=0) as url, visitor() as other, visitor() as owner:
        site, token = origin(url), (client.config.deployment.home / "access-token").read_text().strip()
        for method, path in (
            ("GET", "runs"),
            ("GET", "kb/a/search?query=a"),
            ("DELETE", "runs/a"),
            ("POST", "runs"),
        ):
            assert (await other.request(method, f"{site}/api/v1/{path}")).status_code == 401
        for guess in "/?token=", "/?token=wrong", "/token/wrong/runs", "/runs/a/temporal", "/static/../runs":
            assert (await other.get(site + guess)).status_code == 401
        assert (await other.post(f"{site}/temporal-codec/decode", json={})).status_code == 401
        assert token not in (await other.get(site, headers=HTML, follow_redirects=True)).text
        assert not other.cookies

        assert (
            await other.get(f"{site}/api/v1/runs", headers={"Authorization": f"Bearer {token}"})
        ).is_success
        arrived = await owner.get(f"{site}/runs?search=a&token={token}", headers=HTML)
        assert arrived.headers["Location"] == "/runs?search=a" and token not in arrived.headers["Set-Cookie"]
        assert (await owner.get(f"{site}/api/v1/runs")).is_success
        assert (await owner.get(f"{url}//example.org", headers=HTML)).headers["Location"] == "/example.org"


async def test_mcp_over_http_lets_in_only_whoever_has_its_address(client):
    async with mcp_over_http(client, "127.0.0.1", 0) as url, visitor() as other:
        assert (await other.post(f"{origin(url)}/mcp", json={})).status_code == 401
        async with McpClient(url) as agent:
            assert not (await agent.call_tool("options", {})).is_error


async def test_a_teams_ui_gets_histories_decrypted_for_whoever_is_signed_in(new_client):
    from google.protobuf.json_format import MessageToDict
    from temporalio.api.common.v1 import Payload

    ui = {"Origin": "http://127.0.0.1:8080", "Sec-Fetch-Site": "same-site"}
    client = new_client(access_token=TOKEN, TEMPORAL_UI_URL=f"{ui['Origin']}/")
    plain = Payload(metadata={"encoding": b"json/plain"}, data=b'"Zyxwv"')
    hidden = {"payloads": [MessageToDict((await client._session.codec()).encrypt(plain))]}
    async with web_app(client, port=0) as url, visitor() as http:
        decode = f"{url}/temporal-codec/decode"
        asking = ui | {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "x-namespace",
        }
        assert (await http.options(decode, headers=asking)).headers[
            "Access-Control-Allow-Credentials"
        ] == "true"
        assert (await http.post(decode, json=hidden, headers=ui)).status_code == 401

        await http.post(f"{url}/sign-in", data={"token": TOKEN})
        reply = await http.post(decode, json=hidden, headers=ui)
        assert reply.json() == {"payloads": [MessageToDict(plain)]}
        assert reply.headers["Access-Control-Allow-Origin"] == ui["Origin"]
        assert (
            await http.post(decode, json=hidden, headers={"Origin": "http://127.0.0.1:1"})
        ).status_code == 403
        assert (await http.post(f"{url}/api/v1/runs", json={}, headers=ui)).status_code == 403


@slow
@pytest.mark.parametrize("command", [["serve"], ["mcp", "--http"]])
def test_the_printed_address_stays_the_same_and_never_holds_the_operators_token(environment, command):
    def token_printed(**variables):
        with Commands(environment) as longdive:
            line = longdive.start(*command, "--port", "0", **variables).stdout.readline()
        assert "http://127.0.0.1:" in line
        return line.strip().partition("?token=")[2]

    assert token_printed() == token_printed() != ""
    assert token_printed(LONGDIVE_ACCESS_TOKEN=TOKEN) == ""
