"""The HTTP API, over real sockets."""

import asyncio

import pytest

from longdive.client.web.guard import MAX_BODY_BYTES
from longdive.client.web.serving import web_app
from longdive.core.errors import UsageError
from tests.support.runs import KEY, QUESTION, until
from tests.support.web_app import TOKEN, document, one_topic, origin, reaches, served, site, streamed

NOTES = "# Pumps\n\nA heat pump is worth it in a house that is well insulated, and saves 300 euros a year."


async def test_a_run_is_started_once_followed_downloaded_and_deleted(new_client, model, tmp_path):
    one_topic(model)
    gate = model.hold("read")
    client = new_client(max_tokens=900_000)
    body = {"id": "api-whole", "question": QUESTION, "settings": {"max_tokens": 800_000}}
    async with served(client) as http:
        replies = await asyncio.gather(*(http.post("runs", json=body) for _ in range(2)))
        assert [(reply.status_code, reply.json()["id"]) for reply in replies] == [(202, "api-whole")] * 2
        assert (await http.post("runs", json=body | {"question": "Another?"})).status_code == 400
        first = await streamed(http, "api-whole", limit=3)
        assert (await http.get("runs/api-whole/export")).status_code == 409
        assert (await http.post("runs/api-whole/answer", json={"text": "No"})).json()["outcome"] == "refused"
        assert (await http.post("runs/api-whole/resume")).json()["caps"] == {"max_tokens": 800_000}

        gate.set()
        events = first + await streamed(http, "api-whole", {"Last-Event-ID": "3"})
        stored = [event async for event in (await client.attach("api-whole")).events()]
        assert [event["text"] for event in events] == [event.text for event in stored]
        after = await http.get("runs/api-whole/events", headers={"Last-Event-ID": str(len(events))})
        assert after.status_code == 204

        result = (await http.get("runs/api-whole/result")).json()
        assert result["status"] == "complete" and len(model.asked("plan")) == 1
        assert (await http.get("runs/api-whole/export")).text == result["report"]
        passages = (await http.get("runs/api-whole/evidence")).json()
        assert [passages[item["id"]]["quote"] for item in result["evidence"]] == [
            item["quote"] for item in result["evidence"]
        ]
        assert KEY not in (await http.get("options")).text and not list(tmp_path.iterdir())

        assert (await http.delete("runs/api-who")).status_code == 404
        assert (await http.delete("runs/api-whole")).status_code == 204
        assert (await http.get("runs", params={"search": "api-whole"})).json() == []


@pytest.mark.slow
async def test_an_upload_is_cited_by_its_name_and_stays_private(client, model, web):
    one_topic(model)
    body = {"id": "api-upload", "question": QUESTION, "mode": "quick", "settings": {"search_api": []}}
    async with served(client) as http:
        await http.post("runs", json=body | {"documents": [document("../../我的 notes.md", NOTES)]})
        result = await (await client.attach("api-upload")).result()

        assert [source.url for source in result.sources] == ["upload:///%E6%88%91%E7%9A%84%20notes.md"]
        assert "我的 notes.md" in (await http.get(site(http, "/runs/api-upload"))).text and not web.searches
        for base in await client.kb.list(unnamed=True):
            if base not in await client.kb.list():
                assert (await http.get(f"kb/{base.name}/search", params={"query": "pump"})).status_code == 400
                assert (await http.get(site(http, f"/kb/{base.name}"))).status_code == 404


@pytest.mark.slow
async def test_an_upload_goes_with_the_last_run_that_has_it(client, model):
    one_topic(model)
    body = {"question": QUESTION, "mode": "quick", "settings": {"search_api": []}}
    body["documents"] = [document("secret.md", f"{NOTES} It is for two runs.")]
    await client.kb.upload("api-kept", {"kept.md": NOTES.encode()})
    before = await client.kb.list(unnamed=True)
    async with served(client) as http:
        assert (await http.post("runs", json=body | {"id": "last"})).status_code == 400
        assert await client.kb.list(unnamed=True) == before
        for run_id in "api-shared-1", "api-shared-2":
            await http.post("runs", json=body | {"id": run_id, "kb": ["api-kept"]})
            await (await client.attach(run_id)).result()
        [uploaded] = [base for base in await client.kb.list(unnamed=True) if base not in before]

        await http.delete("runs/api-shared-1")
        [found, *_] = await client.kb.search(uploaded.name, "pump")
        await http.delete("runs/api-shared-2")

    assert await client.kb.list(unnamed=True) == before
    assert not await client._session.use(lambda store: store.snapshots.get([found.snapshot_id]))
    await client.kb.remove("api-kept")


async def test_a_bad_request_is_told_why_and_starts_nothing(client, model):
    refusals = {
        "report_output": {"settings": {"report_output": "report.md"}},
        "max_tokens is limited to 2,000,000": {"settings": {"max_tokens": 0}},
        "offers no model": {"settings": {"model": "openai:other"}},
        "body.docs": {"docs": ["."]},
        "no knowledge base": {"kb": ["unknown"]},
        "cannot be a run's id": {"id": "../up"},
        "b.md: it is empty": {"documents": [document("a.md", NOTES), document("b.md", "")]},
        "same name": {"documents": [document("a.md", NOTES)] * 2},
        "body.question": {"question": "x" * 20_001},
    }
    async with served(client) as http:
        for said, body in refusals.items():
            reply = await http.post("runs", json={"id": "api-refused", "question": QUESTION} | body)
            assert reply.status_code in (400, 422) and said in reply.json()["detail"]
        assert (await http.get("runs/api-refused")).status_code == 404 and not model.calls


async def test_other_names_and_other_sites_are_refused(client):
    async with served(client) as http:
        for headers in {"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"}:
            assert (await http.get("runs", headers=headers)).status_code == 403
        for headers in {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}:
            assert (await http.post("runs", json={"question": QUESTION}, headers=headers)).status_code == 403

        page = await http.get(
            site(http, "/"), headers={"Origin": origin(http.base_url), "Sec-Fetch-Site": "cross-site"}
        )
        assert page.status_code == 200 and "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert (await http.get("runs", headers={"Host": "localhost:80"})).status_code == 200


async def test_a_token_is_asked_of_programs_and_browsers(new_client):
    async def chunks():
        for _ in range(3):
            yield b" " * (MAX_BODY_BYTES // 2)

    async with served(new_client(access_token=TOKEN)) as http:
        assert (await http.get("runs", headers={"Authorization": "Bearer wrong"})).status_code == 401
        right = {"Authorization": f"Bearer {TOKEN}", "Host": "research.example.org"}
        assert (await http.get("runs", headers=right)).status_code == 200
        assert (await http.post(site(http, "/sign-in"), content=chunks())).status_code == 413
        assert (await http.post("runs", content=b" " * 43_000_000, headers=right)).status_code == 413

        sign_in = (await http.get(site(http, "/runs"), headers={"Accept": "text/html"})).headers["Location"]
        assert (await http.post(site(http, sign_in), data={"token": "wrong"})).status_code == 401
        assert (await http.get("runs")).status_code == 401
        signed = await http.post(site(http, sign_in), data={"token": TOKEN})
        assert signed.headers["Location"] == "/runs" and TOKEN not in signed.headers["Set-Cookie"]
        assert (await http.get("runs")).status_code == 200
        away = await http.post(site(http, "/sign-in?next=//example.org"), data={"token": TOKEN})
        assert away.headers["Location"] == "/"


async def test_the_server_says_why_it_cannot_start(new_client):
    with pytest.raises(UsageError, match="needs a token"):
        await web_app(new_client(), "0.0.0.0", 0).__aenter__()
    with pytest.raises(UsageError, match="too short"):
        await web_app(new_client(access_token="short"), port=0).__aenter__()
    async with served(new_client()) as http:
        with pytest.raises(UsageError, match="already in use"):
            await web_app(new_client(), port=http.base_url.port).__aenter__()


@pytest.mark.slow
async def test_a_follow_up_does_not_inherit_a_budget_above_the_servers(client, model):
    one_topic(model)
    await (await client.start(QUESTION, mode="quick", id="api-rich", out=False, max_tokens=0)).result()

    async with served(client) as http:
        for path, body in ("follow-up", {"question": "And in winter?"}), ("refresh", {}):
            started = (await http.post(f"runs/api-rich/{path}", json=body)).json()
            assert (started["mode"], started["caps"]) == (path, {"max_tokens": 2_000_000})
            await reaches(http, started["id"], status="complete")
            assert "Contents" in (await http.get(site(http, f"/runs/{started['id']}"))).text


@pytest.mark.slow
async def test_the_server_resumes_a_run_that_a_command_left(new_client, model):
    one_topic(model)
    gate = model.hold("plan")
    async with new_client() as earlier:
        await earlier.start(QUESTION, mode="quick", id="api-left", out=False)
        await until(lambda: model.asked("plan"))
    gate.set()

    async with served(new_client()) as http:
        await reaches(http, "api-left", waiting_for="worker")
        await http.post("runs/api-left/resume")
        await reaches(http, "api-left", status="complete")
