import os

import pytest

from longdive.client.indexing import index_paths
from longdive.core.errors import UsageError


@pytest.fixture
def docs(tmp_path):
    write(tmp_path / "docs/pumps.md", "# Pumps\n\nThey hum.\n\n## Winter\n\nFrost covers the coil.")
    write(tmp_path / "docs/more/热泵.txt", "热泵在冬天会结霜。")
    return tmp_path / "docs"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def index(store, *paths, collection="c"):
    return index_paths(store, paths, collection=collection, progress=lambda _: None)


def search(store, query, collection="c", limit=5):
    return store.index.search([collection], query, limit)


def snippets(*arguments, **options):
    return [hit.snippet for hit in search(*arguments, **options)]


def test_a_hit_points_at_the_passage_that_matched(store, docs):
    index(store, docs)
    [hit] = search(store, "What is covering the coils?")
    assert (hit.title, hit.url) == ("Pumps", (docs / "pumps.md").as_uri())
    assert hit.spans[0].cut(store.snapshots.get([hit.snapshot_id])[hit.snapshot_id].text) == hit.snippet
    assert hit.snippet == "Frost covers the coil."
    assert snippets(store, "为什么结霜？") == snippets(store, "冬") == ["热泵在冬天会结霜。"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "query",
    [
        '"frost',
        "frost AND NOT coil",
        "NEAR(frost x, 0)",
        "body:frost* -frost ^",
        "frost'); DROP TABLE passages; --",
        "frost :limit {scores} %s \\",
        "frost\x00 \ud800",
        "frost " + " ".join(f"w{n}" for n in range(5000)),
    ],
    ids=range(8),
)
def test_search_syntax_is_only_words(store, docs, query):
    index(store, docs)
    assert snippets(store, query) == ["Frost covers the coil."]
    assert snippets(store, '"*" ()') == []


def test_release_notes_rank_below_the_manual_unless_asked_for(store, tmp_path):
    for n in range(6):
        write(tmp_path / f"d/other{n}.md", f"Something else, number {n}.")
    write(tmp_path / "d/CHANGELOG.md", "Frost is melted.")
    write(tmp_path / "d/manual.md", "Frost is melted daily.")
    index(store, tmp_path / "d")
    assert snippets(store, "frost", limit=1) == ["Frost is melted daily."]
    assert snippets(store, "frost changes", limit=1) == ["Frost is melted."]


def test_the_entry_for_a_word_beats_a_page_that_uses_it_often(store, tmp_path):
    for n in range(6):
        write(tmp_path / f"d/other{n}.md", f"Something else, number {n}.")
    write(tmp_path / "d/diary.md", "Frost, frost and frost again.")
    write(tmp_path / "d/terms.md", "# Terms\n\n## Frost\n\nIce from the air.")
    index(store, tmp_path / "d")
    assert snippets(store, "What is frost?", limit=1) == ["Ice from the air."]


def test_only_what_changed_is_read_again(store, docs):
    assert index(store, docs).read == 2
    os.utime(docs / "more/热泵.txt", (1, 1))
    write(docs / "pumps.md", "Rust eats the casing.")
    again = index(store, docs)
    assert (again.read, again.unchanged, store.index.describe("c").passages) == (1, 1, 2)
    assert snippets(store, "frost casing") == ["Rust eats the casing."]


def test_a_deleted_file_is_forgotten_by_its_collection_alone(store, docs):
    index(store, docs)
    index(store, docs, collection="other")
    (docs / "pumps.md").unlink()
    assert index(store, docs).removed == 1
    assert snippets(store, "frost") == []
    assert snippets(store, "frost", "other") == ["Frost covers the coil."]


def test_adding_a_folder_keeps_one_with_a_longer_name(store, docs, tmp_path):
    write(tmp_path / "doc/new.md", "Frost again.")
    index(store, docs)
    assert index(store, tmp_path / "doc").removed == 0
    assert len(search(store, "frost")) == 2


def test_the_same_paths_are_the_same_collection(store, docs):
    first = index(store, docs, docs / "more", collection=None)
    again = index(store, docs / "more", docs / "more/..", collection=None)
    assert (again.name, again.read, again.files) == (first.name, 0, 2)


def test_each_json_line_is_a_source(store, tmp_path):
    lines = '{"id": "a", "title": "A", "text": "Frost."}\n{"id": "b", "title": "B", "text": "Thaw."}'
    write(tmp_path / "all.jsonl", lines)
    assert index(store, tmp_path / "all.jsonl").files == 1
    assert [hit.url.rpartition("/")[2] for hit in search(store, "thaw")] == ["all.jsonl#b"]


def test_clutter_is_left_out_and_unreadable_documents_are_named(store, docs):
    for name in [".git/a.md", "node_modules/a.md", "env/pyvenv.cfg", "env/a.md", "logo.png", "plan.doc"]:
        write(docs / name, "Clutter.")
    for name in ["searchindex.js", "genindex.html", "_sources/a.txt"]:
        write(docs / "site" / name, "Clutter.")
    write(docs / "site/index.html", "<html><body><p>Welcome to the manual.</p></body></html>")
    write(docs / "empty.md", "")
    result = index(store, docs)
    assert result.files == 3
    assert sorted(file.path.rpartition("/")[2] for file in result.skipped) == ["empty.md", "plan.doc"]
    assert search(store, "clutter") == []


def test_a_path_with_nothing_to_read_is_refused_with_the_cause(store, tmp_path):
    with pytest.raises(UsageError, match=r"Cannot read .*missing: No such file"):
        index(store, tmp_path / "missing")
    write(tmp_path / "d/plan.doc", "x")
    with pytest.raises(UsageError, match=r"Nothing to read in .*plan\.doc: .*save it as \.docx"):
        index(store, tmp_path / "d")


def test_a_long_document_or_another_collection_does_not_crowd_out_the_rest(store, tmp_path):
    write(tmp_path / "big/book.md", "".join(f"## Part {n}\n\nFrost, frost.\n\n" for n in range(500)))
    write(tmp_path / "small/note.md", "Among many other things that happen in a year, there is some frost.")
    index(store, tmp_path / "big", tmp_path / "small")
    index(store, tmp_path / "small", collection="small")
    assert [hit.url.rpartition("/")[2] for hit in search(store, "frost")] == ["book.md", "note.md"]
    assert [found.title for found in store.index.passages(["small"], "frost", 3)] == ["note.md"]
    assert len(store.index.passages(["c"], "frost", 450)) == 450


def test_a_rare_word_counts_for_more_than_a_common_one(store, tmp_path):
    for n in range(6):
        write(tmp_path / f"d/{n}.md", f"The pump, pump and pump number {n}.")
    write(tmp_path / "d/rare.md", "The glycol is in the loop outside.")
    index(store, tmp_path / "d")
    assert snippets(store, "pump glycol", limit=1) == ["The glycol is in the loop outside."]


def test_items_and_vectors_go_when_their_document_changes(store, tmp_path):
    write(tmp_path / "a.md", "Theorem 1. Old.")
    index(store, tmp_path / "a.md")
    vectors = store.index.vectors
    [(id, (snapshot_id, span))] = vectors.places(vectors.missing("c", "m")).items()
    vectors.put("m", {(snapshot_id, span.start): b"\0\xff"})
    assert (list(vectors.batches(["c"], "m")), vectors.missing("c", "m")) == ([([id], b"\0\xff")], [])
    assert (vectors.exist(["c"]), vectors.exist(["d"]), vectors.missing("c", "other")) == (True, False, [id])
    write(tmp_path / "a.md", "Theorem 1. Newer.")
    index(store, tmp_path / "a.md")
    vectors.put("m", {(snapshot_id, span.start): b"late"})
    assert [item.text for item in store.index.items(["c"], "Theorem 1")] == ["Theorem 1. Newer."]
    assert not vectors.exist(["c"])


def test_a_file_over_its_limit_is_named_and_skipped(store, docs):
    with (docs / "huge.pdf").open("wb") as file:
        file.truncate(10**11)
    assert [file.reason for file in index(store, docs).skipped] == ["it is larger than 100 MB; split it"]
