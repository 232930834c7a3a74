"""What keeps a large table's result, status and sources from taking more memory than they must."""

import asyncio
import json
import weakref

import psutil
import pytest

from longdive.adapters.documents.parsing import dismiss_idle_parsers, parse_document
from longdive.client.cli.streams import emit_json
from longdive.client.output_files import folder
from longdive.client.progress import Progress
from longdive.client.session import Session
from longdive.client.status import result_of, status_of
from longdive.core.config import load_config
from longdive.core.evidence import Snapshot
from longdive.core.report.types import Report
from longdive.core.research.types import PublishedReport
from longdive.core.runs import Event, RunSetup, RunStatus
from tests.documents.test_documents import pdf
from tests.support.runs import until


def search(store, query):
    store.events.add(
        "r", query, Event(kind="search", text=query, topic_id="a", data={"title": "A", "query": query})
    )


def test_json_that_is_printed_in_pieces_is_one_document_with_every_character(capsys):
    data = [{"n": n, "text": "Größe\u2028\x85\u202e\x1b[2J\x7f\ud800"} for n in range(2000)]

    emit_json(data)

    printed = capsys.readouterr().out
    assert json.loads(printed) == data
    assert "Größe" in printed and printed.replace("\n", "").isprintable() and printed.endswith("]\n")


def test_a_status_reads_only_the_new_events_and_leaves_earlier_ones_as_they_were(store, monkeypatch):
    store.runs.create("r", "table", "Which?", "queue", RunSetup())
    search(store, "first")
    earlier = status_of(store, "r", progress := Progress())
    search(store, "second")
    report = Report(title="T", markdown="", labelled="", gaps=["A row failed."])
    store.records.put("r", "report", PublishedReport(report=report))
    whole = RunStatus.model_validate(dict(result_of(store, "r")))
    read, after = [], store.events.after
    monkeypatch.setattr(store.events, "after", lambda *given: read.extend(found := after(*given)) or found)

    assert status_of(store, "r", progress) == whole
    assert [event.text for event in read] == ["second"]
    assert (whole.gaps, whole.researchers[0].queries) == (report.gaps, ["first", "second"])
    assert earlier.researchers[0].queries == ["first"]


def test_a_pass_over_many_sources_lets_go_of_the_first(store):
    store.runs.create("r", "table", "Which?", "queue", RunSetup())
    pages = [Snapshot(url=f"https://example.org/{n}", title="", text=f"Page {n}.") for n in range(100)]
    store.snapshots.add_pages("r", {page.url: (page, "") for page in pages})
    sources = store.snapshots.on_demand(page.id for page in pages)
    first = weakref.ref(sources[pages[0].id])

    assert [page.text for page in sources.values()] == [page.text for page in pages]
    store.snapshots.clear_cache()
    assert first() is None


async def test_the_files_of_an_ended_run_are_made_once_for_all_who_wait(tmp_path, monkeypatch):
    session = Session(load_config(environment={"LONGDIVE_HOME": str(tmp_path)}), pytest.fail)
    store, made, files = await session.store(), [], folder._files
    store.runs.create("r", "table", "Which?", "queue", RunSetup(output_dir=str(tmp_path / "out")))
    store.events.change_status("r", "ended", "cancelled", "")
    monkeypatch.setattr(folder, "_files", lambda *given: made.append(given) or files(*given))

    async def is_written():
        await folder.save_outputs(session, "r")
        return (tmp_path / "out" / "cost_report.json").exists()

    assert await asyncio.gather(is_written(), is_written()) == [True, True]
    assert len(made) == 1
    await session.close()


@pytest.mark.slow
async def test_dismissed_parsers_end_and_the_next_file_gets_a_new_one():
    def parsers():
        return [one for one in psutil.Process().children() if "documents.child" in "".join(one.cmdline())]

    lease = pdf(["The rent is 900 a month."])
    parse_document(lease, "file:///a.pdf")
    before = parsers()
    assert before

    dismiss_idle_parsers()

    await until(lambda: not any(one.is_running() for one in before))
    assert "900" in parse_document(lease, "file:///a.pdf")[0].text
