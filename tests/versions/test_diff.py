"""What a comparison of two reports shows."""

import random
from datetime import UTC, datetime

import pytest

from longdive.client.web.report_html import render_report
from longdive.core.refresh.change_summary import with_changes
from longdive.core.refresh.changes import ChangedClaim, DeadLink, WhatChanged
from longdive.core.report.types import Report
from longdive.core.table.markdown import with_table
from longdive.core.table.types import Cell, Column, Row, Table
from longdive.core.versions.diff_text import diff_text, summary
from longdive.core.versions.words import Text, diff_words
from tests.support.drafts import draft
from tests.support.stored_reports import PAGES, compared, report

FARES = "## Fares\n\nA single ticket costs 4,500 crowns in summer [E1]."
FLEET = "## Fleet\n\nThree boats were built at the northern yard [E2]."
WEATHER = "## Weather\n\nStorms close the harbour most winters [E3]."
STAFF = "## Staff\n\nForty people work on deck and ashore [E4]."


def body(*parts):
    return "\n\n".join(parts)


def last_line(old, new):
    return diff_text(compared(old, new)).splitlines()[-1]


def test_sections_are_added_removed_moved_renamed_and_changed():
    old = body("It runs daily [E1].", FARES, FLEET, WEATHER, STAFF)
    safety = "## Safety\n\nNo passenger has been hurt [E5]."
    new = body(
        "It runs daily [E1].", STAFF, FARES.replace("4,5", "4,9"), FLEET.replace("Fleet", "Boats"), safety
    )

    diff = compared(old, new)

    assert [(one.heading, one.changes) for one in diff.sections] == [
        ("", []),
        ("Staff", ["moved"]),
        ("Fares", ["changed"]),
        ("Boats", ["renamed"]),
        ("Weather", ["removed"]),
        ("Safety", ["added"]),
    ]
    assert [[s.title for s in some] for some in (diff.sources_added, diff.sources_dropped)] == [
        ["Page 5"],
        ["Page 3"],
    ]
    assert "costs [-4,500-]{+4,900+} crowns in summer[1]." in diff_text(diff)
    assert "Three boats" not in diff_text(diff)


def test_a_citation_changes_with_its_source_and_not_with_its_number():
    both = "## Both\n\nIt is so [E2][E1]."
    diff = compared(
        body(FARES, FLEET, both),
        body("New [E2] words [E5].", FARES, FLEET, both.replace("[E2][E1]", "[E1] [E2]")),
    )

    assert [one.changes for one in diff.sections] == [["added"], [], [], []]
    assert "in summer[-[1]-]{+[1]+}." in diff_text(compared(FARES, FARES.replace("E1", "E2")))


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (
            "公司营收为4,500万元，同比增长7.5%。",
            "公司营收为4,900万元，同比下降7.5%。",
            "公司营收为[-4,500-]{+4,900+}万元，同比[-增长-]{+下降+}7.5%。",
        ),
        ("The margin was 3.1% then.", "The margin was -3.1% then.", "The margin was [-3.1%-]{+-3.1%+} then."),
        ("किराया हर साल बढ़ा है", "किराया हर साल घटा है", "किराया हर साल [-बढ़ा-]{+घटा+} है"),
        (
            "It is **very fast** and $x^2$ long.",
            "It is **very slow** and $x^3$ long.",
            "It is very [-fast-]{+slow+} and [-$x^2$-]{+$x^3$+} long.",
        ),
        (
            "It sails. Three boats were built at the northern yard long ago.",
            "It sails.",
            "It sails.[- Three boats were built at the northern yard long ago.-]",
        ),
        ("- One boat\n- Two old piers", "- One boat\n- Two new piers", "• Two [-old-]{+new+} piers"),
        ("```\nx = a[E1] + 1\n```", "```\nx = a[E1] + 2\n```", "x = a[E1] + [-1-]{+2+}"),
        ("It runs\nevery day.", "It runs every day.", "From run to run: Nothing has changed."),
    ],
)
def test_only_the_changed_words_and_whole_figures_are_marked(old, new, shown):
    assert last_line(old, new) == shown


def test_the_pieces_make_up_both_texts():
    chance, words = random.Random(1), ["a", "the", "ferry", "4,5", "渡", "轮", ",", " ", " ", " "]
    for _ in range(200):
        old, new = ("".join(chance.choices(words, k=chance.randrange(20))).strip() for _ in "12")
        pieces = diff_words((Text(old),), (Text(new),))
        for text, other in (old, "added"), (new, "removed"):
            said = "".join(piece.text for piece in pieces if piece.change != other)
            assert said.replace(" ", "") == text.replace(" ", "") and (text == old or said == new)


def test_any_draft_equals_itself_and_leaves_no_slot_in_a_comparison():
    for seed in range(8):
        assert not compared(draft(seed).text, draft(seed).text).changed
        assert "⸂" not in compared(draft(seed).text, draft(seed + 1).text).model_dump_json()


def test_a_changed_verdict_is_listed_even_if_the_words_are_the_same():
    claim = "A single ticket costs 4,500 crowns in summer"
    diff = compared(*(report(body(FLEET, FARES), {claim: verdict}) for verdict in ("inferred", "supported")))

    assert summary(diff) == "1 section changed. 1 verdict changed."
    assert [(one.claim, one.old, one.new) for one in diff.sections[1].verdicts] == [
        (claim, "inferred", "supported")
    ]


def test_a_refreshs_own_list_and_the_counts_under_the_title_change_no_section():
    changes = WhatChanged(earlier="a", since=datetime.now(UTC))
    old, new = (report(body("Daily [E1].", FARES), notices=[f"Claims: {n}."], language="zh") for n in (2, 3))

    assert not compared(old, with_changes(old, changes)).changed
    assert summary(compared(old, with_changes(new, changes))) == "Only the notices differ."


def test_a_table_is_compared_cell_by_cell():
    old = "| Boat | Seats | Year |\n|---|---|---|\n| Ada | 100 | 1990 |\n| Bo | 200 | 1995 |\n| Cy | 50 | 2001 |"
    new = "| Boat | Crew | Seats |\n|---|---|---|\n| Ada | 4 | 100 |\n| Cy | 2 | 55 |\n| Di | 9 | 300 |"

    assert diff_text(compared(old, new)).splitlines()[-5:] == [
        "| Boat | {+Crew+} | Seats | [-Year-] |",
        "| Ada | {+4+} | 100 | [-1990-] |",
        "| [-Bo-] |  | [-200-] | [-1995-] |",
        "| Cy | {+2+} | [-50-]{+55+} | [-2001-] |",
        "| {+Di+} | {+9+} | {+300+} |  |",
    ]


def evidence_table(values, verdicts=()):
    def row(name, value):
        verdict = dict(verdicts).get(name, "supported")
        cell = Cell(value=value, unit="USD", status="found", verdict=verdict)
        return Row(id=name, name=name, cells={"sales": cell, "kind": Cell(status="not_reported")})

    columns = [Column(name="sales", type="number"), Column(name="kind")]
    table = Table(columns=columns, rows=[row(*one) for one in values.items()])
    text, claims, span = with_table("A summary.", [], table, {}, {}, "en")
    return Report(title="", markdown=text, labelled=text, claims=claims, table=table, table_span=span)


def test_of_a_large_evidence_table_only_what_differs_is_shown():
    values = {f"Firm {n}": (n + 1) * 10**9 for n in range(300)}
    # The second value changes the scale in which the whole column is printed.
    new = evidence_table(values | {"Firm 7": 8_123_456_789}, {"Firm 9": "partial"})

    diff = compared(evidence_table(values), new)

    table = next(block.table for section in diff.sections for block in section.blocks if block.table)
    assert [[cell.verdicts or cell.change for cell in row.cells] for row in table.rows] == [
        ["same", "changed"],
        ["same", ("supported", "partial")],
    ]
    assert (table.rows_not_shown, table.columns_not_shown) == (298, 1)
    assert summary(diff) == "1 section changed. 2 cells changed. 1 verdict changed."


def test_a_refreshs_list_links_its_sources_and_sets_the_changed_figure_in_bold():
    page, header = PAGES["E2"], "| | FY24 | FY23 |"
    row = {"old_table_header": header, "new_table_header": header, "support": "changed", "url": page.url}
    claims = [
        ChangedClaim(
            text="Sales", old_quote="| Sales | $5,200 | 10 |", new_quote="| Sales | $5,900 | 10 |", **row
        ),
        ChangedClaim(
            text="Says", support="changed", url=page.url, old_quote="What it says.", new_quote=page.text
        ),
    ]
    dead = DeadLink(url="https://me:secret@gone.example/a", reason="404", gone=True)
    changes = WhatChanged(earlier="a", since=datetime.now(UTC), claims=claims, dead_links=[dead])

    refreshed = with_changes(report(FLEET), changes)

    html = render_report(refreshed).body
    assert "“Sales: FY24 $<strong>5,900</strong>; FY23 10”" in html and "|" not in html
    assert f'<a href="{page.url}"' in html and '<a href="https://gone.example/a"' in html
    assert "Now: “What **page 2** says.” [1]" in refreshed.markdown and "secret" not in refreshed.markdown


def test_a_paragraph_that_is_split_or_joined_changes_only_at_its_break():
    one, other = (
        "A single ticket costs 4,500 crowns in summer [E1].",
        "Storms close the harbour most winters [E3].",
    )
    whole, split = f"## Fares\n\n{one} {other}", body("## Fares", one, other)

    for old, new, change in (whole, split, "added"), (split, whole, "removed"):
        [block] = compared(old, new).sections[-1].blocks
        assert [
            (p.text.strip(), p.change) for p in block.pieces if p.change != "same" and p.text.strip()
        ] == [("¶", change)]
