"""A file that another collection holds is not parsed again."""

import pytest
from sqlalchemy import select

from longdive.client import file_reading
from longdive.core.evidence import Span
from longdive.store.tables import originals, snapshots
from tests.documents.test_documents import pdf
from tests.knowledge.test_index import index, write


@pytest.fixture
def parsed(monkeypatch):
    names, start = [], file_reading.start_parsing

    def noting(data, url):
        names.append(url.rpartition("/")[2])
        return start(data, url)

    monkeypatch.setattr(file_reading, "start_parsing", noting)
    return names


def test_only_other_bytes_another_address_or_a_better_reader_are_parsed(store, tmp_path, parsed, monkeypatch):
    docs = tmp_path / "docs"
    for name in "docs/a.md", "docs/b.md", "more/a.md":
        write(tmp_path / name, "Pumps hum.")
    index(store, docs, collection=None)
    write(docs / "b.md", "Pumps tick.")
    parsed.clear()

    both = index(store, docs, tmp_path / "more/a.md", collection=None)
    assert (parsed, both.read, both.unchanged) == (["b.md", "a.md"], 2, 1)
    assert index(store, docs, collection="named").read == 2 and len(parsed) == 2

    monkeypatch.setattr(file_reading, "reader_version", lambda _: 999)
    index(store, docs, collection="newer")
    assert len(parsed) == 4


@pytest.mark.slow
def test_a_reading_is_whole_though_its_holder_goes_meanwhile_and_goes_with_its_last_holder(
    store, tmp_path, parsed, monkeypatch
):
    (file := tmp_path / "a.pdf").write_bytes(pdf(["Frost covers the coil."]))
    index(store, file, collection="first")
    [hit] = store.index.search(["first"], "frost", 1)
    places, put = store.snapshots.places(hit.snapshot_id, Span(0, 99)), store.index.put

    def put_late(*arguments):
        store.index.forget("first", [file.as_uri()])
        return put(*arguments)

    monkeypatch.setattr(store.index, "put", put_late)
    index(store, file, collection="second")

    assert parsed == ["a.pdf"] and store.index.search(["second"], "frost", 1) == [hit]
    assert places and store.snapshots.places(hit.snapshot_id, Span(0, 99)) == places
    assert store.snapshots.original(hit.snapshot_id) == file.read_bytes()
    store.index.forget("second", [file.as_uri()])
    with store.database.read() as db:
        assert not db.execute(select(snapshots)).all() and not db.execute(select(originals)).all()
