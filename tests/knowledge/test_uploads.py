"""Knowledge bases that are made, filled and browsed one file at a time."""

import asyncio
import json

import pytest

from longdive.client import Client, NameTaken, UsageError
from longdive.core.config import load_config
from longdive.core.text.name_keys import query_terms
from longdive.core.text.words import places_of_terms
from tests.documents.test_documents import pdf
from tests.knowledge.test_index import write
from tests.support.earlier_runs import finished
from tests.support.web_app import caller, pages_only, site

OLD, NEW = b"The board chose gas.", b"The board chose a heat pump."


@pytest.fixture
async def own(store, tmp_path):
    url = store.database.engine.url.render_as_string(hide_password=False)
    config = load_config(environment={"LONGDIVE_DATABASE_URL": url}, home=tmp_path, embedding_model="none")
    async with Client(config) as client:
        await client.kb.create("board")
        yield client


async def paths(client, **options):
    return [file.path for file in (await client.kb.files("board", **options)).files]


async def test_no_file_takes_the_place_of_another_unless_told_to(own):
    async def add(path, data, **options):
        added = await own.kb.add_file("board", path, data, **options)
        return added.outcome, added.path

    assert await add("2024/minutes.md", OLD) == ("added", "2024/minutes.md")
    assert await add("2025\\minutes.md", NEW) == ("added", "2025/minutes.md")
    assert await add("2024/minutes.md", OLD) == ("unchanged", "2024/minutes.md")
    with pytest.raises(NameTaken):
        await add("2024/minutes.md", NEW)
    for outcome in "added", "unchanged":
        assert await add("2024/minutes.md", NEW, if_taken="keep_both") == (outcome, "2024/minutes (2).md")
    with pytest.raises(UsageError, match=r"it is empty\. The earlier file of this name is kept"):
        await add("2024/minutes.md", b" ", if_taken="replace")
    assert [hit.text for hit in await own.kb.search("board", "gas")] == [OLD.decode()]
    assert await add("2024/minutes.md", NEW, if_taken="replace") == ("replaced", "2024/minutes.md")
    assert await own.kb.search("board", "gas") == []
    assert (await own.kb.upload("board", {"2025/minutes.md": OLD})).replaced == ["2025/minutes.md"]

    together = await asyncio.gather(add("/etc/a.md", OLD), add("../a.md", NEW), return_exceptions=True)
    assert together.count(("added", "a.md")) == 1 == sum(isinstance(one, NameTaken) for one in together)


async def test_files_from_a_disk_and_uploads_are_listed_and_removed_side_by_side(own, tmp_path):
    write(tmp_path / "papers/2024/minutes.md", "---\ntitle: Über gas\ndate: 2024-03-05\n---\n\nGas it is.")
    with pytest.raises(UsageError, match="is empty"):
        await own.kb.for_run("board")
    with pytest.raises(UsageError, match=r"Cannot read old\.doc"):
        await own.kb.add_file("board", "old.doc", b"Old.")
    await own.kb.add_file("board", "papers/10.pdf", pdf(["One."], ["Two."]))
    await own.kb.add("board", tmp_path / "papers")
    records = "\n".join(json.dumps({"id": n, "title": f"Mail {n}", "text": "Hello there."}) for n in "12")
    await own.kb.add_file("board", "papers/9.jsonl", records.encode())

    on_disk, several, paged = (await own.kb.files("board")).files
    assert (on_disk.path, on_disk.title, str(on_disk.published)) == (
        "2024/minutes.md",
        "Über gas",
        "2024-03-05",
    )
    assert (on_disk.uploaded, paged.uploaded, paged.pages, several.parts) == (False, True, 2, 2)
    assert [part.title for part in await own.kb.parts("board", several.id)] == ["Mail 1", "Mail 2"]
    assert await paths(own, search="uber 2024") == ["2024/minutes.md"]
    assert await paths(own, limit=1, offset=2) == ["papers/10.pdf"]
    [unread] = (await own.kb.files("board", unread=True)).files
    assert (unread.path, "save it as .docx" in unread.unread) == ("old.doc", True)

    await own.kb.remove_files("board", on_disk.id, several.id, paged.id, unread.id)
    assert [(base.name, base.files) for base in await own.kb.list()] == [("board", 0)]
    assert await paths(own, unread=True) == [] and (tmp_path / "papers/2024/minutes.md").exists()
    await own.kb.remove("board")
    assert await own.kb.list() == []


async def test_the_api_takes_a_file_as_its_body_and_refuses_one_past_its_limit(own):
    async def endless():
        for _ in range(6):
            yield b"x" * 1_000_000

    async with pages_only(own) as url, caller(url) as http:

        async def put(path, content, base="board"):
            return (await http.put(f"kb/{base}/files", params={"path": path}, content=content)).status_code

        for name, status in ("信号", 200), ("信号", 200), ("a/b", 400), ("docs-0123456789abcdef", 400):
            assert (await http.post("kb", json={"name": name})).status_code == status
        assert [await put("<b>/a.md", data) for data in (OLD, OLD, NEW)] == [200, 200, 409]
        assert [await put("a.tex", endless()), await put("..", OLD), await put("a.md", OLD, "b")] == [
            413,
            400,
            404,
        ]
        assert (
            await put("b.md", "".join(f"# Part {n}\n\nIt chooses &amp; `<i>`.\n\n" for n in range(25))) == 200
        )

        hits = (await http.get(site(http, "/kb/board"), params={"search": "board choosing amp"})).text
        assert "<mark>board</mark>" in hits and "&lt;b&gt;/a.md" in hits and "<i>" not in hits
        assert "<mark>chooses</mark>" in hits and "&<mark>" not in hits
        more = await http.get(site(http, "/kb/board"), params={"search": "choosing", "page": 2})
        assert ("Show more" in hits, more.text.count('id="hit-'), "Show more" in more.text) == (
            True,
            25,
            False,
        )

        [first, _] = (await http.get("kb/board/files")).json()["files"]
        assert [(await http.delete(f"kb/board/files/{first['id']}")).status_code for _ in "12"] == [204, 400]
        assert (await http.delete("kb/信号")).status_code == 204
        assert [(base["name"], base["files"]) for base in (await http.get("kb")).json()] == [("board", 1)]


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("the heating pumps", "The pump heated a Heat-Pump.", ["pump", "heated", "Heat", "Pump"]),
        ("uber Wärmepumpe", "Über Wärmepumpen", ["Über", "Wärmepumpen"]),
        ("热泵效率", "空气源热泵效率很高，水泵不是热泵。", ["热泵效率", "热泵"]),
        ("泵", "热泵", ["泵"]),
    ],
)
def test_the_words_that_a_search_matched_are_found_in_a_hit(query, text, marked):
    assert [text[start:end] for start, end in places_of_terms(text, query_terms(query))] == marked


@pytest.mark.slow
async def test_runs_go_on_from_a_base_that_was_filled_from_both_sides(new_client, tmp_path):
    client = new_client(model="none", search_api="none")
    write(tmp_path / "2024/minutes.md", "The board chose gas for the boiler.")
    await client.kb.add("mixed", tmp_path / "2024")
    await client.kb.add_file("mixed", "2025/minutes.md", b"The board chose a heat pump for the boiler.")
    first = await finished(
        client.start("What did the board choose for the boiler?", kb="mixed", mode="quick")
    )
    later = await finished(client.follow_up(first.id, "What did the board choose?"))
    assert len(first.sources) == len(later.sources) == (await client.kb.files("mixed")).held == 2

    await client.kb.add_file(
        "mixed", "2025/minutes.md", b"The board chose wood for the boiler.", if_taken="replace"
    )
    assert "wood" in (await finished(client.refresh(first.id))).report
    await client.kb.remove("mixed")
    async with pages_only(client) as url, caller(url) as http:
        for path in "", "/sources/1", "/sources/2":
            assert "The board chose" in (await http.get(site(http, f"/runs/{first.id}{path}"))).text


@pytest.mark.slow
async def test_an_agent_adds_content_and_never_a_path(own):
    from mcp import Client as Agent

    from longdive.client.mcp.server import create_server

    async with Agent(create_server(own)) as agent:
        added = await agent.call_tool(
            "add_to_kb", {"kb": "board", "name": "/etc/hosts.md", "text": "A pump."}
        )
        assert added.structured_content["path"] == "hosts.md"
        assert (
            await agent.call_tool("add_to_kb", {"kb": "board", "name": "a.pdf", "content_base64": "é"})
        ).is_error
        [file] = (await agent.call_tool("list_kb", {"kb": "board"})).structured_content["files"]
        left = await agent.call_tool("remove_from_kb", {"kb": "board", "file_id": file["id"]})
        assert left.structured_content["held"] == 0
