import json
import sqlite3
from importlib.util import find_spec

import pytest

from longdive.client import Client
from longdive.core.config import load_config
from longdive.core.errors import UsageError
from tests.documents.test_documents import pdf
from tests.knowledge.test_index import write
from tests.support.commands import Commands
from tests.support.runs import until

FROST = "Frost covers the outdoor coil of a heat pump in winter."
ASKED = "What covers the outdoor coil in winter?"
needs_rank = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs the extra `rank`")


@pytest.fixture
def docs(tmp_path):
    write(tmp_path / "Mes données/pumps.MD", f"# Pumps\n\nThey hum.\n\n## Winter\n\n{FROST}")
    (tmp_path / "Mes données/book.pdf").write_bytes(pdf(["Preface."], ["Theorem 2.1. Entropy grows."]))
    return tmp_path / "Mes données"


@pytest.fixture
async def kb(tmp_path):
    async with Client(load_config(environment={}, home=tmp_path / "home", embedding_model="none")) as client:
        yield client.kb


async def texts(kb, name, query):
    return [found.text for found in await kb.search(name, query)]


async def test_passages_and_items_lead_to_their_heading_or_page(kb, docs):
    assert (await kb.add("信号", docs)).read == 2
    [passage] = await kb.search("信号", "frost")
    assert (passage.url, passage.text) == (f"{(docs / 'pumps.MD').as_uri()}#winter", FROST)
    [item] = await kb.item("信号", "thm 2.1")
    assert (item.url, item.text) == (f"{(docs / 'book.pdf').as_uri()}#page=2", "Theorem 2.1. Entropy grows.")
    assert await kb.item("信号", "Theorem 2") == []


async def test_removing_forgets_one_path_or_all_and_spares_other_knowledge_bases(kb, docs):
    await kb.add("a", docs)
    await kb.add("b", docs)
    with pytest.raises(UsageError, match="holds nothing from typo"):
        await kb.remove("a", docs, "typo")
    assert await kb.remove("a", docs / "book.pdf") == 1
    assert (await kb.item("a", "Theorem 2.1"), await texts(kb, "a", "frost")) == ([], [FROST])
    assert await kb.remove("a") == 1
    assert [base.model_dump() for base in await kb.list()] == [{"name": "b", "files": 2, "passages": 3}]
    assert len(await kb.item("b", "Theorem 2.1")) == 1


async def test_uploads_go_by_their_file_names(kb):
    added = await kb.upload("a", {"C:\\Users\\é #1.txt": b"Frost is old.", "blank.pdf": pdf([])})
    assert [(file.path, "no text" in file.reason) for file in added.skipped] == [("blank.pdf", True)]
    await kb.upload("a", {"../é #1.txt": b"Frost is new."})
    assert [(found.title, found.text) for found in await kb.search("a", "frost")] == [
        ("é #1.txt", "Frost is new.")
    ]
    assert await kb.remove("a", "é #1.txt") == 1
    names = [(await kb.upload(None, {"a.txt": data})).name for data in (b"One.", b"Two.", b"One.")]
    assert names[0] == names[2] != names[1]
    assert (await kb.list(), len(await kb.list(unnamed=True))) == ([], 2)


async def test_a_mistake_is_named_with_its_fix(kb, docs):
    await kb.add("signals", docs)
    for call, message in [
        (kb.search("signal", "frost"), "Did you mean signals"),
        (kb.search("signals", " "), "query is empty"),
        (kb.search("signals", "frost", limit=0), "from 1 to"),
        (kb.item("signals", "the big theorem"), "not a label"),
        (kb.add("./docs", docs), "name before the paths"),
        (kb.add("signals"), "Give a file"),
        (kb.upload("signals", {"a.png": b"\x89PNG"}), r"a\.png: its format"),
    ]:
        with pytest.raises(UsageError, match=message):
            await call


@pytest.mark.slow
async def test_a_run_uses_the_default_knowledge_base_and_keeps_its_quotes(new_client, docs, web):
    client = new_client(model="none", search_api="none", default_kb="pumps")
    with pytest.raises(UsageError, match="no knowledge base 'pumps'"):
        await client.start(ASKED)
    await client.kb.add("pumps", docs)
    with pytest.raises(UsageError, match="no source"):
        await client.start(ASKED, kb="none")
    run = await client.start(ASKED, mode="quick")
    await run.result()
    await client.kb.remove("pumps")
    [evidence] = (await run.result()).evidence
    kept = (await client._session.store()).snapshots.get([evidence.snapshot_id])[evidence.snapshot_id]
    assert evidence.quote == kept.text[evidence.start : evidence.end] == FROST
    assert not web.requests


@pytest.mark.slow
def test_the_commands(environment, docs):
    write(docs / "old.doc", "x")
    with Commands(environment | {"LONGDIVE_MODEL": "none", "LONGDIVE_SEARCH_API": "none"}) as longdive:
        added = longdive("kb", "add", "cli", docs)
        assert added.stdout == "cli: 2 files read, 0 unchanged, 0 removed, 1 skipped.\n"
        assert "old.doc: .doc files cannot be read; save it as .docx" in added.stderr
        assert ["cli", "2", "3"] in map(str.split, longdive("kb", "list").stdout.splitlines())
        [found] = json.loads(longdive("kb", "search", "cli", "pumps frost", "--limit", "1", "--json").stdout)
        assert (found["title"], found["text"], found["score"]) == ("Pumps", FROST, 1)
        assert "    Theorem 2.1. Entropy grows." in longdive("kb", "item", "cli", "Theorem", "2.1").stdout
        assert longdive("kb", "item", "cli", "Theorem 9", "--json", code=4).stdout == "[]\n"
        assert f"{FROST} [1]" in longdive("ask", ASKED, "--kb", "cli").stdout
        assert json.loads(longdive("kb", "remove", "cli", "--json").stdout) == {"name": "cli", "removed": 2}


@pytest.mark.slow
async def test_indexing_goes_on_where_a_kill_stopped_it(tmp_path):
    for number in range(600):
        write(
            tmp_path / f"d/{number}.txt",
            "".join(f"Fact {number}x{n} is about frost.\n\n" for n in range(300)),
        )

    def saved():
        try:
            with sqlite3.connect(f"file:{tmp_path}/longdive.db?mode=ro", uri=True) as db:
                return db.execute("SELECT count(*) FROM documents").fetchone()[0]
        except sqlite3.OperationalError:
            return 0

    with Commands({"LONGDIVE_HOME": str(tmp_path), "LONGDIVE_EMBEDDING_MODEL": "none"}) as longdive:
        process = longdive.start("kb", "add", "a", tmp_path / "d")
        await until(saved)
        process.kill()
        process.communicate()
        before = saved()
        again = json.loads(longdive("kb", "add", "a", tmp_path / "d", "--json").stdout)
    assert 0 < before < 600
    assert (again["unchanged"], again["read"]) == (before, 600 - before)


@pytest.mark.skipif(bool(find_spec("onnxruntime")), reason="the extra `rank` is installed")
async def test_an_embedding_model_without_the_extra_names_the_extra(tmp_path, docs):
    async with Client(load_config(environment={}, home=tmp_path, embedding_model="a/b")) as client:
        with pytest.raises(UsageError, match=r"longdive\[rank\]"):
            await client.kb.add("a", docs)


@needs_rank
@pytest.mark.slow
async def test_a_model_from_the_hub_or_a_folder_finds_what_is_put_in_other_words(new_client, docs, tmp_path):
    from huggingface_hub import hf_hub_download

    from longdive.adapters.embeddings import DEFAULT_MODEL

    other_words = "ice building up when cold"
    plain, hub = new_client(), new_client(embedding_model=DEFAULT_MODEL)
    await plain.kb.add("meaning", docs)
    assert await texts(hub.kb, "meaning", other_words) == []
    assert (await hub.kb.add("meaning", docs)).read == 0
    assert (await texts(hub.kb, "meaning", other_words))[0] == FROST
    assert await texts(hub.kb, "meaning", "medieval poetry") == []
    assert await texts(plain.kb, "meaning", other_words) == []

    (folder := tmp_path / "model").mkdir()
    with pytest.raises(UsageError, match=r"has no model\.onnx"):
        await new_client(embedding_model=str(folder)).kb.add("meaning", docs)
    (folder / "model.onnx").symlink_to(hf_hub_download(DEFAULT_MODEL, "onnx/model_quantized.onnx"))
    (folder / "tokenizer.json").symlink_to(hf_hub_download(DEFAULT_MODEL, "tokenizer.json"))
    local = new_client(embedding_model=str(folder), search_api="none")
    run = await local.start(other_words, kb="meaning", mode="quick", model="none")
    await run.result()
    found = json.loads((tmp_path / f"outputs/{run.id}/search_results.json").read_text())
    assert "pumps.MD" in json.dumps(found)
    await local.kb.remove("meaning")
