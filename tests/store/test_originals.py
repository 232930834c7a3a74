"""The file that a snapshot was read from is kept for as long as the snapshot."""

from sqlalchemy import select

from longdive.core.evidence import Box, Document, Place, Snapshot, Span
from longdive.core.privacy import mark_page
from longdive.core.runs import RunSetup
from longdive.store.knowledge.index import IndexedFile
from longdive.store.tables import originals

RENT, TERM = Place(0, 12, 1, Box(0.1, 0.2, 0.5, 0.225)), Place(14, 28, 2, Box(0.1, 0.9, 1.0, 1.0))


def lease(url="file:///lease.pdf", original=b"%PDF \0\xff"):
    off_the_page = TERM._replace(box=Box(0.1, 0.9, 1.2, 1.01))
    return Document(
        url=url, text="Rent is 900.\n\nTerm is a year", original=original, places=[RENT, off_the_page]
    )


def put(store, collection, *read):
    store.index.put(collection, [(IndexedFile(read[0].url.partition("#")[0], 1, 1, "hash"), read)])


def kept(store):
    with store.database.read() as db:
        return list(db.scalars(select(originals.c.data)))


def test_a_span_leads_to_its_place_in_the_original(store):
    put(store, "home", read := lease())

    assert store.snapshots.original(read.id) == read.original
    assert store.snapshots.places(read.id, Span(5, 14)) == [RENT]
    assert store.snapshots.places(read.id, Span(11, 15)) == [RENT, TERM]
    assert type(store.snapshots.get([read.id])[read.id]) is Snapshot  # So no cache holds the bytes.
    assert (store.snapshots.original("other"), store.snapshots.places("other", Span(0, 9))) == (None, [])


def test_copies_share_an_original_which_goes_with_the_last_that_has_it(store):
    first, second = lease(), lease("file:///copy.pdf")
    put(store, "home", first)
    put(store, "home", second)
    store.runs.create("run", "deep", "What is the rent?", "queue", RunSetup())
    store.snapshots.hold("run", [second.id])
    assert kept(store) == [first.original]

    store.index.forget("home", [first.url, second.url])
    assert (store.snapshots.original(first.id), store.snapshots.original(second.id)) == (None, first.original)
    store.delete_run("run")
    assert kept(store) == []


def test_a_file_that_no_run_read_leaves_with_its_knowledge_base(store):
    put(store, "home", lease())
    store.index.forget("home", [lease().url])

    assert kept(store) == []


def test_a_growing_file_of_records_is_kept_once(store):
    put(store, "log", lease("file:///log.jsonl#1", b"one"))
    put(store, "log", lease("file:///log.jsonl#1", b"one two"), lease("file:///log.jsonl#2", b"one two"))

    assert kept(store) == [b"one two"]


def test_a_private_file_from_the_web_keeps_its_original_under_its_clean_address():
    read = lease("https://example.org/lease.pdf?token=abc")
    old_id = read.id
    marked = mark_page(read, read.url, [])

    assert (marked.original, marked.places) == (read.original, read.places)
    assert old_id != marked.id == lease("https://example.org/lease.pdf").id
