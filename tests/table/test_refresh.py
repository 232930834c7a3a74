"""Bringing a table up to date, and asking more of it."""

import html
from datetime import UTC, datetime
from pathlib import Path

import pytest

from longdive.core.refresh.change_summary import with_changes
from longdive.core.refresh.changes import ChangedCell, WhatChanged
from longdive.core.report.types import Report
from tests.scripted_model import error
from tests.support.earlier_runs import finished, forget_requests
from tests.support.loopback import Response
from tests.support.runs import until
from tests.support.scripts.research import sources_in
from tests.support.scripts.table import columns_in, row_name
from tests.support.trials import TRIAL_COLUMNS, start_trials, statuses, trial, values, write_trials

COLUMNS = [*TRIAL_COLUMNS, "funder"]


def paper(number):
    return Path(f"papers/trial-{number:04}.md")


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def cells(result):
    return [(cell.row, cell.column, cell.old_value, cell.new_value) for cell in result.changes.cells]


def rows_read(model):
    return sorted(row_name(call) for call in model.asked("fill_row"))


def summary(result):
    return [(claim.text, claim.verdict) for claim in result.claims if claim.kind != "cell"]


def site(web, pages):
    """Serves these texts by path. A search finds those whose path begins with its first word."""

    def respond(request):
        if request.path == "/search":
            word = request.query["q"].split()[0].lower()
            found = [path for path in pages if path.startswith(f"/{word}")]
            return Response(
                {"results": [{"url": web.url + path, "title": path, "content": ""} for path in found]}
            )
        if pages.get(request.path) is None:
            return Response("Not found", 404)
        filler = "This page is kept by the staff, who look after it with care. " * 5
        body = "".join(f"<p>{html.escape(line)}</p>" for line in [*pages[request.path], filler])
        page = (
            f"<html><head><title>{request.path}</title></head><body><article>{body}</article></body></html>"
        )
        return Response(page, headers={"Content-Type": "text/html; charset=utf-8"})

    web.hooks.append(respond)
    return pages


@pytest.mark.slow
async def test_only_the_rows_of_changed_files_are_read_and_their_cells_are_named(client, model, web):
    write_trials(4)
    first = await finished(start_trials(client, [*COLUMNS, "double:number:=[patients] * 2"]))
    replace(paper(1), "101 patients", "150 patients")
    paper(2).write_text(trial(2, "The funder was a charity."))
    paper(3).unlink()
    paper(0).write_text(trial(0))
    forget_requests(model, web)

    second = await finished(client.refresh(first.id))

    assert (second.status, second.mode) == ("complete", "refresh")
    assert rows_read(model) == [paper(n).name for n in (0, 1, 2)]
    assert values(second.table, "patients") == [100, 150, 102, 104]
    assert statuses(second.table, "funder") == ["not_reported", "not_reported", "found", "not_reported"]
    assert cells(second) == [
        (paper(1).name, "patients", 101, 150),
        (paper(1).name, "double", 202, 300),
        (paper(2).name, "funder", None, "The funder was a charity."),
    ]
    changes, cell = second.changes, second.changes.cells[0]
    assert (changes.rows_added, changes.rows_removed, changes.dead_links) == (
        [paper(0).name],
        [paper(3).name],
        [],
    )
    assert ("101 patients" in cell.old_quote, "150 patients" in cell.new_quote) == (True, True)
    assert second.message.startswith("3 changed cells, 1 row added, 1 removed")
    assert "trial-0001.md, patients:** 101 → 150" in second.report
    assert [document.read for document in second.coverage.documents] == [1] * 4
    assert "150" in model.asked("write_summary")[0].prompt


def test_of_hundreds_of_changed_cells_the_report_gives_each_columns_count_and_the_first_few():
    changed = [
        ChangedCell(
            row=f"<b>{n}",
            column="price",
            old_status="not_read",
            new_status="found",
            new_text="5",
            new_quote="Five",
        )
        for n in range(300)
    ]
    changes = WhatChanged(earlier="first", since=datetime.now(UTC), cells=changed)
    report = Report(
        title="T", markdown="# T\n\nText", labelled="# T\n\nText", language="en", sources=[], evidence=[]
    )

    text = with_changes(report, changes).markdown

    assert changes.changed
    assert ("price (300)" in text, "*not read* → 5" in text, "and 275 more" in text) == (True, True, True)
    assert (text.count("→"), "Five" in text, "**<b>" in text) == (25, False, False)


@pytest.mark.slow
async def test_an_unchanged_table_costs_no_call_and_a_text_in_other_words_is_no_change(client, model, web):
    def reword(call, _):
        number = next(n for n, line in sources_in(call)[1] if "main finding" in line)
        return {"values": [{"column": 2, "sentences": [number], "value": "Stays were shorter."}]}

    write_trials(2)
    first = await finished(start_trials(client, COLUMNS))
    forget_requests(model, web)
    same = await finished(client.refresh(first.id))
    await (await client.attach(first.id)).delete()

    assert (same.status, same.changes.changed, model.calls) == ("complete", False, [])
    assert (same.table, summary(same), same.coverage) == (first.table, summary(first), first.coverage)
    assert (same.caps, same.rows, same.message[:19]) == (first.caps, first.rows, "Nothing has changed")

    replace(paper(1), "We randomised", "The ward was new.\n\nWe randomised")
    model.on("fill_row", reword)
    moved = await finished(client.refresh(same.id))

    assert (moved.changes.changed, [call.kind for call in model.calls]) == (False, ["fill_row"])
    assert (moved.table, summary(moved)) == (first.table, summary(first))
    (label,) = moved.table.rows[0].cells["patients"].evidence
    item = next(item for item in moved.evidence if item.id == label)
    assert paper(1).read_text()[item.start : item.end] == item.quote


@pytest.mark.slow
async def test_a_row_that_searched_reads_only_what_is_new_and_a_dead_link_keeps_its_cells(client, model, web):
    def every_figure(call, _):
        lines = [pair for some in sources_in(call).values() for pair in some]
        return {
            "values": [
                {"column": number, "sentences": [n], "value": line.split()[-2]}
                for number, name, *_ in columns_in(call)
                for n, line in lines
                if f"{name} of {row_name(call)}" in line
            ]
        }

    names = ["Acme", "Bolt", "Core", "Dyne", "Echo"]
    pages = site(web, {f"/{name.lower()}": [f"The price of {name} is 10 dollars."] for name in names})
    model.on("fill_row", every_figure)
    first = await finished(
        client.table("What do they cost?", rows=names, columns=["price:number", "weight:number"])
    )
    forget_requests(model, web)
    same = await finished(client.refresh(first.id))

    assert (same.status, same.table, same.changes.changed, model.calls) == (
        "complete",
        first.table,
        False,
        [],
    )

    pages["/acme"] = ["The price of Acme is 12 dollars."]
    pages["/bolt-facts"] = ["The weight of Bolt is 7 kg."]
    pages["/core"] = None
    pages["/dyne-shop"] = ["The price of Dyne is 15 dollars."]
    second = await finished(client.refresh(same.id))

    assert rows_read(model) == ["Acme", "Bolt", "Dyne"]
    assert values(second.table, "price") == [12, 10, 10, None, 10]
    assert cells(second) == [
        ("Acme", "price", 10, 12),
        ("Bolt", "weight", None, 7),
        ("Dyne", "price", 10, None),
    ]
    assert (second.changes.cells[2].new_status, second.changes.cells[2].new_text) == (
        "conflict",
        "10 USD / 15 USD",
    )
    assert [link.url for link in second.changes.dead_links] == [f"{web.url}/core"]

    forget_requests(model, web)
    third = await finished(client.refresh(second.id))
    assert (third.table, third.changes.changed, model.calls) == (second.table, False, [])


@pytest.mark.slow
async def test_cut_short_it_keeps_only_cells_whose_quotes_stand_and_the_next_fills_the_rest(
    client, model, web
):
    write_trials(3)
    first = await finished(start_trials(client, COLUMNS))
    for number in 1, 2:
        replace(paper(number), "randomised 1", "randomised 2")
    forget_requests(model, web)
    gate = model.hold("fill_row")
    run = await client.refresh(first.id, max_concurrent_research_units=1)
    await until(lambda: model.asked("fill_row"))
    await run.finish()
    short = await run.result()
    gate.set()

    assert (short.status, values(short.table, "patients")) == ("partial", [None, None, 103])
    assert values(short.table, "result") == values(first.table, "result")
    assert statuses(short.table, "funder") == ["not_read", "not_read", "not_reported"]
    assert "trial-0001.md; trial-0002.md" in " ".join(short.gaps)

    forget_requests(model, web)
    rest = await finished(client.refresh(short.id))
    assert (rest.status, values(rest.table, "patients")) == ("complete", [201, 202, 103])
    assert rows_read(model) == [paper(1).name, paper(2).name]


@pytest.mark.slow
async def test_a_steer_adds_a_column_and_the_row_that_it_removes_stays_out(client, model, web):
    write_trials(3, more=lambda _: ["The funder was a charity."])
    first = await finished(start_trials(client))
    replace(paper(1), "101", "150")
    gate = model.hold("fill_row")
    forget_requests(model, web)
    run = await client.refresh(first.id)
    await until(lambda: model.asked("fill_row"))
    await run.steer("Add the column funder; drop the row trial-0002.md")
    await until(lambda: model.answered("revise_table"))
    gate.set()
    steered = await run.result()

    assert (values(steered.table, "patients"), statuses(steered.table, "funder")) == (
        [150, 103],
        ["found"] * 2,
    )
    assert (steered.status, steered.changes.rows_removed) == ("complete", [paper(2).name])

    forget_requests(model, web)
    again = await finished(client.refresh(steered.id))
    assert (again.table, model.calls) == (steered.table, [])


@pytest.mark.slow
async def test_the_rows_of_one_document_keep_their_ids_when_one_of_them_goes(client, model):
    def by_outcome(call, _):
        lines = [(n, line.split()) for n, line in sources_in(call)[1] if line.startswith("Outcome")]
        return {"values": [{"row": w[1], "column": 1, "sentences": [n], "value": w[3]} for n, w in lines]}

    write_trials(
        1,
        more=lambda _: [
            "Outcome pain had 5 events.",
            "Outcome death had 6 events.",
            "Outcome falls had 7 events.",
        ],
    )
    model.on("plan_table", lambda _, reply: reply | {"split_by": "outcome"})
    model.on("fill_row", by_outcome)
    first = await finished(start_trials(client, ["events:number"]))
    replace(paper(1), "Outcome pain had 5 events.\n\n", "")
    replace(paper(1), "had 7", "had 9")
    second = await finished(client.refresh(first.id))

    assert [row.id for row in second.table.rows] == [row.id for row in first.table.rows[1:]]
    assert cells(second) == [("trial-0001.md: falls", "events", 7, 9)]
    assert (second.changes.rows_removed, second.changes.rows_added) == (["trial-0001.md: pain"], [])


@pytest.mark.slow
async def test_a_list_that_gains_an_entry_gives_a_new_row(client, model, web):
    pages = site(web, {"/list": ["Acmedb came in 2001.", "Boltdb came in 2002."]})
    model.on("plan_table", lambda _, reply: reply | {"topics": [{"question": "Which?", "queries": ["list"]}]})
    first = await finished(
        client.table("Which databases exist?", columns=["price:number"], url=f"{web.url}/list")
    )
    forget_requests(model, web)
    same = await finished(client.refresh(first.id))

    assert (same.status, same.table, model.calls) == (first.status, first.table, [])

    pages["/list"].append("Coredb came in 2003.")
    second = await finished(client.refresh(same.id))
    assert (second.status, second.changes.rows_added) == (first.status, ["Coredb"])


@pytest.mark.slow
async def test_a_report_that_compares_things_has_its_table_and_its_text_updated(client, model, web):
    write_trials(2)
    first = await finished(
        client.start("Compare trial-0001 and trial-0002 on patients and finding", docs="papers")
    )
    forget_requests(model, web)
    same = await finished(client.refresh(first.id))

    assert (same.status, same.table, same.changes.changed, model.calls) == (
        first.status,
        first.table,
        False,
        [],
    )
    assert same.coverage.checklist[:2] == first.coverage.checklist[:2]

    replace(paper(2), "102", "170")
    second = await finished(client.refresh(same.id))
    assert [cell[:2] for cell in cells(second)] == [("trial-0002", "patients")]
    body = second.report.rpartition("\n> ")[2]
    assert ("170 patients" in body, "102 patients" in body.partition("\n")[2]) == (True, False)


@pytest.mark.slow
async def test_a_follow_up_answers_from_the_cells_and_a_refresh_retracts_their_old_facts(
    new_client, model, web
):
    client = new_client(memory_enabled=True)
    write_trials(3)
    first = await finished(start_trials(client, [*TRIAL_COLUMNS, "double:number:=[patients] * 2"]))
    replace(paper(2), "102", "170")
    second = await finished(client.refresh(first.id))
    facts = " ".join(memory.text for memory in await client.memory.list() if memory.kind == "fact")
    assert ("170" in facts, "102" in facts) == (True, False)

    forget_requests(model, web)
    answer = await finished(client.follow_up(second.id, "Which trial had patients: 170"))

    shown = model.asked("follow_up")[0].tag("notes")
    assert ("trial-0002.md | patients: 170" in shown, "102" in shown, "Median" in shown) == (
        True,
        False,
        True,
    )
    assert "trial-0002.md | double: 340" in shown
    assert (answer.status, model.asked("fill_row"), model.asked("read")) == ("complete", [], [])
    assert "We randomised 170 patients at one hospital." in [item.quote for item in answer.evidence]


@pytest.mark.slow
async def test_a_lost_row_is_filled_and_an_unjudged_one_only_judged(client, model, web):
    failing = {"fill_row": "0001", "judge_cells": "0002"}
    for kind in failing:
        model.on(kind, lambda call, _: error(406, "No") if failing[call.kind] in row_name(call) else None)
    write_trials(3)
    first = await finished(start_trials(client, COLUMNS))
    failing |= dict.fromkeys(failing, "none")
    forget_requests(model, web)
    second = await finished(client.refresh(first.id))

    assert (first.status, second.status, rows_read(model)) == ("partial", "complete", [paper(1).name])
    assert {row.cells["patients"].verdict for row in second.table.rows} == {"supported"}
    assert statuses(second.table, "funder") == ["not_reported"] * 3


@pytest.mark.slow
async def test_with_no_model_a_cell_follows_its_quote(new_client):
    client = new_client(model="none")
    write_trials(2)
    first = await finished(start_trials(client))
    replace(paper(2), "102", "170")
    second = await finished(client.refresh(first.id))

    said = "We randomised {} patients at one hospital."
    assert cells(second) == [(paper(2).name, "patients", said.format(102), said.format(170))]
