"""A better reader reads the user's files again, and what a reader leaves out is said."""

import json
from concurrent.futures import Future
from pathlib import Path

import pytest

from longdive.adapters.documents import ocr, parsing
from longdive.client import file_reading
from longdive.client.indexing import index_paths, index_uploads
from longdive.core.errors import ParserStopped
from longdive.core.evidence import Unread
from longdive.core.unread import describe_unread, warn_of_unread
from longdive.store.skipped_files import skipped_in
from tests.documents.test_documents import pdf
from tests.knowledge.test_index import write
from tests.support.commands import Commands
from tests.support.earlier_runs import finished
from tests.support.runs import QUESTION

COST = "A heat pump costs 4,210 euros to install."
SAVING = "A heat pump saves 310 euros of heating cost a year."


def scanned(page):
    return Unread(reason=f"page {page} is a scan", page=page)


@pytest.fixture
def reader(monkeypatch):
    """Installs another release's reader, which changes each snapshot that today's gives."""

    def install(version, change=lambda _: {}):
        def start(data, url):
            result = Future()
            try:
                read = parsing.parse_document(data, url)
                result.set_result([d.model_copy(update={"reading": str(version), **change(d)}) for d in read])
            except ParserStopped as error:
                result.set_exception(error)
            return result

        monkeypatch.setattr(file_reading, "reader_version", lambda _: version)
        monkeypatch.setattr(file_reading, "start_parsing", start)

    return install


@pytest.fixture
def docs(tmp_path):
    write(tmp_path / "docs/pumps.md", f"# Pumps\n\n{COST}\n\n## Savings\n\n{SAVING}")
    return tmp_path / "docs"


def add(store, docs):
    return index_paths(store, [docs], collection="kb", progress=print)


def test_a_better_reading_of_the_same_text_replaces_the_old_and_uploads_get_it_too(store, docs, reader):
    reader(1)
    add(store, docs)
    index_uploads(store, {"note.txt": b"Frost is rare."}, collection="kb", progress=print)
    reader(2, lambda _: {"authors": ["A. Frost"]})
    again, once_more = add(store, docs), add(store, docs)

    held = store.snapshots.get(document.snapshot_id for document in store.index.descriptions(["kb"]))
    assert [snapshot.authors for snapshot in held.values()] == [["A. Frost"]] * 2
    assert (again.read, again.unchanged, once_more.read) == (2, 0, 0)
    reader(3)
    assert index_uploads(store, {}, collection="kb", progress=print).read == 1


def test_a_file_keeps_its_earlier_reading_if_the_new_parser_is_stopped(store, docs, reader):
    def hang(_):
        raise ParserStopped("its parser was stopped")

    write(docs / "edited.txt", "Frost is rare.")
    reader(1)
    add(store, docs)
    write(docs / "edited.txt", "Frost is common here.")
    reader(2, hang)
    result = add(store, docs)

    assert [file.reason.endswith("earlier reading is kept") for file in result.skipped] == [False, True]
    assert [document.title for document in store.index.descriptions(["kb"])] == ["Pumps"]


def test_unread_pages_are_named_each_time_and_read_once_ocr_is_there(store, docs, reader, monkeypatch):
    write(docs / "whole.txt", "Frost is rare.")
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    reader(1, lambda read: {"unread": [scanned(2)] if read.title == "Pumps" else []})
    first, second = add(store, docs), add(store, docs)
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    reader(1, lambda _: {"reading": "with OCR"})
    third, fourth = add(store, docs), add(store, docs)

    assert [(file.path, file.unread) for file in first.partly_read] == [
        (str(docs / "pumps.md"), [scanned(2)])
    ]
    assert (second.read, second.partly_read) == (0, first.partly_read)
    assert (third.read, third.unchanged, third.partly_read, fourth.read) == (1, 1, [], 0)


def test_hundreds_of_unread_parts_take_a_few_lines():
    pages = [scanned(page) for page in [2, *range(4, 300), 305]]
    charts = [Unread(reason=f"the chart {name} has no data") for name in "ABCD"]

    assert describe_unread([*pages, *charts]) == (
        "page 2 is a scan (likewise pages 4 to 299, 305); the chart A has no data; the chart B has no data; "
        "and 2 more parts"
    )
    lines = warn_of_unread([(f"{number}.pdf", pages) for number in range(400)])
    assert (len(lines), lines[-1].startswith("Read only part of 390 more documents.")) == (11, True)


@pytest.mark.slow
async def test_reader_and_writer_are_told_what_a_document_lacks(client, model, docs, reader):
    reader(1, lambda _: {"unread": [scanned(2)]})
    await client.kb.add("incomplete", docs)
    question = "What does a heat pump cost to install?"
    await finished(client.start(question, kb="incomplete", mode="quick", search_api=["none"]))
    await client.kb.remove("incomplete")

    for kind in "read", "write":
        assert "| incomplete: page 2 is a scan\n" in model.asked(kind)[0].prompt


async def test_a_run_and_its_report_say_what_its_document_lacks(new_client, docs, reader):
    reader(1, lambda _: {"unread": [scanned(2)]})
    client = new_client(model="none", search_api="none")
    await client.kb.add("lacking", docs)
    result = await finished(
        client.start("What does a heat pump cost to install?", kb="lacking", mode="quick")
    )
    await client.kb.remove("lacking")

    warnings = (await client._session.store()).events.after(result.id, kinds=["warning"])
    assert [event.text for event in warnings] == ["Read only part of pumps.md: page 2 is a scan."]
    assert "parts that could not be read: pumps.md (page 2 is a scan)." in result.report


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        (("", ""), (COST, "| A heat pump costs | 4,210 euros | to install |\n| --- | --- | --- |"), []),
        (("", ""), (COST, "Installed: 4,210."), []),
        (("4,210", "4,2103"), ("", ""), [COST]),
    ],
    ids=["laid out otherwise", "not found again", "misread"],
)
async def test_a_refresh_takes_no_better_reading_for_a_change_but_mends_a_misread_number(
    new_client, docs, reader, old, new, changed
):
    client = new_client(search_api="none")
    reader(1, lambda read: {"text": read.text.replace(*old)})
    first = await finished(client.start(QUESTION, docs=docs, mode="quick"))
    reader(2, lambda read: {"text": read.text.replace(*new)})
    second = await finished(client.refresh(first.id))
    third = await finished(client.refresh(second.id))

    assert any(COST.replace(*old) in item.quote for item in first.evidence)
    assert list({claim.new_quote for claim in second.changes.claims}) == changed
    assert (second.changes.changed, third.changes.changed) == (bool(changed), False)
    assert changed or [claim.text for claim in second.claims] == [claim.text for claim in first.claims]
    assert (await (await client.attach(first.id)).result()).evidence == first.evidence


@pytest.mark.slow
def test_the_command_counts_and_lists_all_that_it_did_not_read(environment, docs):
    (docs / "scan.pdf").write_bytes(pdf([]))
    for number in range(7):
        write(docs / f"{number}.unknown", "x")
    with Commands(environment) as longdive:
        brief = longdive("kb", "add", "listed", docs)
        lines = longdive("kb", "add", "listed", docs, "--list-unread").stdout.splitlines()
        as_json = json.loads(longdive("kb", "add", "listed", docs, "--json").stdout)
        longdive("kb", "remove", "listed")

    assert brief.stdout == "listed: 1 file read, 0 unchanged, 0 removed, 1 skipped, 7 passed over.\n"
    assert "--list-unread" in brief.stderr
    assert lines[1:-1] == [f"{docs}/{number}.unknown: passed over" for number in range(7)]
    assert (len(as_json["passed_over"]), as_json["partly_read"]) == (7, [])


@pytest.mark.slow
async def test_a_document_that_no_model_saw_is_not_also_said_to_be_read_in_part(client, docs, reader):
    reader(1, lambda _: {"unread": [scanned(2)]})
    (docs / "zoo.md").write_text("Zebras graze.")
    question = "What does a heat pump cost to install?"
    result = await finished(client.start(question, docs=docs, mode="quick", search_api=["none"]))

    assert "Not read: zoo.md." in result.report and result.report.count("zoo.md") == 1
    assert "parts that could not be read: pumps.md (page 2 is a scan)." in result.report


def test_a_knowledge_base_remembers_what_it_skipped_until_that_is_mended_or_gone(store, tmp_path):
    def skipped(*names):
        return [Path(file.path).name for file in skipped_in(store, names or ["kb"]).values()]

    folder, other = tmp_path / "two  spaces", tmp_path / "other"
    for path in folder, other:
        path.mkdir()
        (path / "good.md").write_text(COST)
    for path in folder / "a.md", folder / "b.doc", other / "c.md":
        path.write_text("")
    index_paths(store, [folder], collection="kb", progress=print)
    index_paths(store, [other], collection="kb", progress=print)
    index_uploads(store, {"d.md": b"", "e.md": b"Words."}, collection="kb", progress=print)
    assert skipped() == ["c.md", "a.md", "b.doc", "d.md"]

    (folder / "a.md").write_text(SAVING)
    (folder / "b.doc").unlink()
    index_paths(store, [folder], collection="newer", progress=print)
    assert skipped("kb", "newer") == ["c.md", "b.doc", "d.md"]
    index_paths(store, [folder], collection="kb", progress=print)
    index_uploads(store, {"d.md": b"Words."}, collection="kb", progress=print)
    assert skipped() == ["c.md"]


async def test_a_run_names_what_its_knowledge_base_skipped(new_client, docs):
    client = new_client(model="none", search_api="none")
    for name in "broken.md", "removed.md", "deleted.md":
        (docs / name).write_text("")
    await client.kb.add("skipping", docs)
    assert await client.kb.remove("skipping", docs / "removed.md") == 1
    first = await finished(client.start("Summarize these documents", kb="skipping", mode="quick"))
    assert (first.status, first.gaps) == ("partial", ["Files that could not be read: broken.md; deleted.md."])

    (docs / "broken.md").write_text(SAVING)
    (docs / "deleted.md").unlink()
    second = await finished(client.refresh(first.id))
    store = await client._session.store()
    assert store.runs.get(second.id).setup.skipped == []

    (docs / "pumps.md").write_text("")
    await client.kb.add("skipping", docs)
    await client.kb.remove("skipping")
    assert skipped_in(store, ["skipping"]) == {}
