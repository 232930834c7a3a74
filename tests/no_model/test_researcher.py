"""Research by rule over a small, model-written library, from the question to the digest."""

import pytest

from longdive.core.evidence import Snapshot
from longdive.core.no_model.digest import write_digest
from longdive.core.no_model.researcher import (
    QUERY_CHARS,
    first_queries,
    next_queries,
    pick_notes,
    score_sources,
)
from longdive.core.research.rank_fusion import fuse
from longdive.core.research.ranking import rank_passages
from longdive.store import Store
from longdive.store.knowledge.index import IndexedFile

LIBRARY = {
    "Backups": """## Restoring a backup

New in version 2.0.

To restore a backup, stop the server and give the archive to the restore command:

```
vault restore monday.tar
```

## Durability

Every write goes to a journal first. After a crash the server replays the journal and loses nothing.""",
    "Changelog": "## 2.1\n\n- Restoring a backup no longer prints a warning when the backup is empty.",
    "Contents": "- Restoring a backup\n- Durability\n- Terms",
    "Terms": """## write ahead log

A file that records each change before the tables do, so that the change can be made again.

## Clocks

Each timestamp is stored with its zone, so a server in Japan shows the same time as any other.""",
    "Salt Lantern (film)": "Salt Lantern is a 1961 drama film directed by Orla Venn.",
    "Orla Venn": "Orla Venn grew up in Tarnwick and trained as a painter.",
    "Pavel Roake": "Pavel Roake grew up in Eastmere and trained as a sculptor.",
    "Supply Agreement": """Between Alder Marine (Supplier) and Birchkai Shipping (Customer).

## Termination

Either party may terminate this Agreement on ninety days' written notice.""",
    "Alder Marine": "Alder Marine is led by its chairman, Ines Holt. No customer was harmed by the recall.",
    "热泵指南": "## 低温性能\n\n严寒时热泵的能效比会下降。\n\n## 安装费用\n\n安装一套热泵约需三万元。",
    "Heizung": "## Vereisung\n\nWärmepumpen vereisen, wenn feuchte Luft am kalten Verdampfer gefriert.",
}


@pytest.fixture(scope="module")
def research(tmp_path_factory):
    store = Store(f"sqlite:///{tmp_path_factory.mktemp('rules')}/store.db")
    index = store.index
    pages = [Snapshot(url=f"file:///{n}", title=t, text=text) for n, (t, text) in enumerate(LIBRARY.items())]
    index.put("c", [(IndexedFile(page.url, 0, 0, ""), [page]) for page in pages])
    snapshots = {page.id: page for page in pages}

    def run(question):
        queries, asked, notes, seen = first_queries(question, 3), [], [], set()
        while queries and len(asked) < 18:
            asked += queries
            hits = fuse([index.search(["c"], query, 5) for query in queries])
            read = [snapshots[hit.snapshot_id] for hit in hits]
            passages = rank_passages(read, [question, *queries], chars=30_000, seen=seen)
            seen |= {(passage.snapshot_id, passage.span.start) for passage in passages}
            scores = score_sources(question, passages, snapshots, queries)
            assert all(0 <= score <= 1 for score in scores.values())
            kept = [passage for passage in passages if scores[passage.snapshot_id] >= 0.7]
            for note in pick_notes(question, kept, snapshots, queries, topic_id="t", limit=12):
                assert note.quote == note.span.cut(snapshots[note.snapshot_id].text)
                notes.append(note.model_copy(update={"label": f"E{len(notes) + 1}"}))
            queries = next_queries(question, notes, snapshots, asked, 3)
        assert len(set(asked)) == len(asked)
        return write_digest(question, notes, snapshots, words=800, topics={"t": question}), asked

    yield run
    store.close()


def test_a_simple_question_gets_one_search_and_the_answer_with_its_example(research):
    digest, asked = research("How do I restore a backup?")
    assert len(asked) == 1
    assert digest.startswith("## Backups › Restoring a backup\n\n> To restore a backup")
    assert "vault restore monday.tar" in digest
    assert digest.count("## ") == 1


@pytest.mark.parametrize(
    ("question", "heading"),
    [
        ("How does the server survive a crash?", "Backups › Durability"),
        ("Which version changed the warning for an empty backup?", "Changelog › 2.1"),
        ("热泵在低温下效率怎么样？", "热泵指南 › 低温性能"),
        ("安装一台热泵要花多少钱？", "热泵指南 › 安装费用"),
        ("Warum kann eine Wärmepumpe vereisen?", "Heizung › Vereisung"),
        ("What is the WAL?", "Terms › write ahead log"),
    ],
)
def test_the_digest_opens_with_the_section_that_answers(research, question, heading):
    assert research(question)[0].startswith(f"## {heading}\n")


@pytest.mark.parametrize("words", ["in", "to terminate"])
def test_a_name_that_says_which_file_is_meant_is_not_asked_of_the_passage(research, words):
    digest, _ = research(f"What is the notice period {words} the Birchkai agreement?")
    assert digest.startswith("## Supply Agreement › Termination\n") and "Ines Holt" not in digest


def test_the_name_of_a_file_is_no_answer_but_may_lead_to_one(research):
    assert not research("What is the governing law in the Birchkai agreement?")[0]
    _, asked = research("Who is the chairman of the supplier in the Birchkai agreement?")
    assert "Alder Marine chairman" in asked


def test_a_name_leads_to_a_source_that_shares_no_word_with_the_question(research):
    digest, _ = research("Which town was home to Salt Lantern's director?")
    assert digest.index("directed by Orla Venn") < digest.index("Tarnwick")
    assert "Eastmere" not in digest


@pytest.mark.parametrize(
    "question",
    [
        "How do I restore a Kubernetes cluster?",
        "What is the best time to visit Japan?",
        "电动汽车的电池性能怎么样？",
        "???",
        "How do I buy an archive?",
    ],
)
def test_a_question_that_the_documents_do_not_answer_gets_nothing(research, question):
    assert research(question)[0] == ""


def test_a_long_brief_is_searched_by_its_question_first():
    queries = first_queries("We keep many archives. " * 30 + "How are they restored?", 3)
    assert queries[0] == "How are they restored?"
    assert all(len(query) <= QUERY_CHARS for query in first_queries("word " * 500, 3))
