"""Cutting sources into parts, their contents, and the list of documents."""

import random
from itertools import pairwise

import pytest

from longdive.activities.research.notes_from_reply import NoteReply, notes_from
from longdive.core.evidence import Position, Snapshot, Span
from longdive.core.knowledge import Description, Match
from longdive.core.reading.contents import contents
from longdive.core.reading.document_list import list_documents
from longdive.core.reading.parts import at_a_break, cut_evenly, most_useful_first, pack, shares_read
from longdive.core.reading.spans import merged, passages_in, without
from longdive.core.research.excerpts import QUOTE_CHARS, Excerpts, spans_of
from longdive.core.research.types import Brief, Topic
from longdive.core.sources.editions import Editions
from longdive.core.sources.fingerprints import may_share_text
from longdive.core.text.sentences import layout_of
from longdive.core.text.words import estimate_tokens
from tests.support.documents import trial

BLOCKS = [
    "## A heading",
    "One fact. Another fact.",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "```\nx\n```",
    "字。" * 90,
]


def page(text, name="a", **fields):
    return Snapshot(url=f"file:///docs/{name}.md", title=name, text=text, **fields)


def excerpts_of(snapshot, spans):
    return Excerpts(passages_in(snapshot, spans), {snapshot.id: snapshot}, Editions([]))


@pytest.mark.parametrize("seed", range(20))
def test_the_parts_of_any_text_show_each_sentence_once_and_add_up_to_all_of_it(seed):
    chance = random.Random(seed)
    snapshot = page("\n\n".join([*chance.choices(BLOCKS, k=chance.randrange(60)), "The end.", "## Last"]))
    whole, chars = Span(0, len(snapshot.text)), chance.randrange(50, 900)
    cuts = [
        Span(*(at_a_break(snapshot, at, chars // 12) for at in span)) for span in cut_evenly(whole, chars)
    ]

    sentences = [s for span in cuts for passage in passages_in(snapshot, [span]) for s in passage.sentences]
    shown = [
        s for span in cuts for s in spans_of(excerpts_of(snapshot, [span]).best_first).get(snapshot.id, [])
    ]
    assert sentences == layout_of(snapshot).sentences
    assert merged(shown) == [whole]


def test_spans_are_taken_from_spans():
    assert without([Span(0, 10), Span(20, 30)], [Span(2, 4), Span(8, 25)]) == [(0, 2), (4, 8), (25, 30)]


def test_a_share_is_whole_or_nothing_only_if_it_truly_is():
    shown = {"a": [Span(0, 99_999)], "b": [Span(0, 1)], "c": [Span(0, 100_000)]}
    assert shares_read(dict.fromkeys("abcd", 100_000), shown) == {"a": 0.999, "b": 0.001, "c": 1, "d": 0}


def test_pieces_that_match_come_first_and_small_ones_share_a_part():
    pieces = [("a", Span(0, 40)), ("b", Span(0, 40)), ("b", Span(40, 80))]
    ordered = most_useful_first(pieces, [Match("b", Span(50, 60), 1.0)])

    assert pack(ordered, 100) == [{"b": [(40, 80)], "a": [(0, 40)]}, {"b": [(0, 40)]}]


def test_a_source_with_nothing_to_read_may_come_first():
    assert pack([("a", Span(0, 0)), ("b", Span(0, 40))], 100) == [{"a": [(0, 0)], "b": [(0, 40)]}]


@pytest.mark.parametrize("most", [8, 40, 250])
@pytest.mark.parametrize("paged", [False, True])
def test_contents_cover_the_whole_source_within_their_limit(most, paged):
    text = trial("a", results=600)
    marks = [Position(offset=offset, page=n) for n, offset in enumerate(range(0, len(text), 900), 1)]
    entries = contents(page(text, marks=marks * paged), most, [], [], [Span(0, len(text) // 2)])

    assert 4 < len(entries) <= most
    assert (entries[0].span.start, entries[-1].span.end) == (0, len(text))
    assert all(a.span.end == b.span.start for a, b in pairwise(entries))
    assert (entries[0].is_read, entries[-1].is_read, bool(entries[1].pages)) == (True, False, paged)


def test_a_long_quote_is_kept_whole_in_pieces_or_marked_as_cut_short():
    snapshot = page(" ".join(f"Sentence number {n} says a little." for n in range(600)))
    excerpts = excerpts_of(snapshot, [Span(0, len(snapshot.text))])

    whole, endless = excerpts.quote(1, 100), excerpts.quote(1, 600)
    assert (
        " ".join(span.cut(snapshot.text) for span in whole.spans)
        == snapshot.text.partition(" Sentence number 100 ")[0]
    )
    assert max(end - start for start, end in whole.spans) <= QUOTE_CHARS
    assert (len(excerpts.quote(1, 20).spans), whole.cut_short, endless.cut_short) == (1, False, True)


def test_a_quote_leaves_out_text_that_the_reader_did_not_see():
    snapshot = page("Shown first. Never shown. Shown last.")
    quotes = excerpts_of(snapshot, [Span(0, 5), Span(26, 30)]).quote(1, 2)

    assert [span.cut(snapshot.text) for span in quotes.spans] == ["Shown first.", "Shown last."]


def test_a_note_from_a_tables_head_across_skipped_rows_quotes_the_rows_with_its_figures():
    rows = [f"| Item {n} | {n},100 | {n},200 |" for n in range(1, 30)]
    head = "Cash flows (in millions)\n\n| | 2016 | 2017 |\n|---|---|---|\n| Investing: | | |\n"
    snapshot, shown = page(head + "\n".join(rows)), rows[4::5]
    starts = map(snapshot.text.index, shown)
    excerpts = excerpts_of(snapshot, [Span(0, len(head)), *(Span(start, start + 1) for start in starts)])
    said = NoteReply(first=1, last=7, point="Item 25 cost 25,200 million.")
    topic, brief = Topic(id="t", title="", question="", queries=[]), Brief(text="", title="", language="en")

    notes = notes_from([said], excerpts, topic, brief)
    assert [(note.quote, note.cut_short) for note in notes] == [(row, False) for row in shown]


def test_thousands_of_documents_are_summed_up_by_folder_and_the_best_are_named():
    documents = [
        Description.of(
            page("Die Fähre ist nicht mit der Bahn zu vergleichen.", f"{('law', 'ships')[n % 2]}/{n}")
        )
        for n in range(3000)
    ]
    text = "\n".join(list_documents(documents, 1000, [documents[2500].snapshot_id], {}))

    assert estimate_tokens(text) <= 1100
    assert "3,000 documents" in text and "- ships: 1,500 documents" in text and "in de" in text
    assert "2501. law/2500 | 2500.md" in text


def test_a_sample_tells_unlike_texts_apart_and_never_an_edition_or_an_excerpt():
    def text(name, numbers):
        return page(" ".join(f"Clause {n} of {name} holds." for n in numbers))

    whole = text("one", range(2000))
    assert not may_share_text(whole, text("two", range(2000)))
    assert may_share_text(whole, text("one", range(1000, 3000)))
    assert may_share_text(whole, text("one", range(700, 710)))


def test_a_table_with_a_cell_on_each_line_is_shown_and_quoted_by_row():
    snapshot = page("Falls\n\n3\n\n15 (2.4)\n\np<0.01\n\nFractures\n\n0\n\n4\n\nIn 2020 it ended.")
    excerpts = excerpts_of(snapshot, [Span(0, len(snapshot.text))])

    assert excerpts.best_first[0].lines == [
        "Falls | 3 | 15 (2.4) | p<0.01",
        "Fractures | 0 | 4",
        "In 2020 it ended.",
    ]
    assert excerpts.quote(2, 2).spans[0].cut(snapshot.text) == "Fractures\n\n0\n\n4"
