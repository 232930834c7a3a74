"""A run's owner and parent, and a note's spans and answers: in new stores, and in one of the first release."""

import json
import lzma
import sqlite3
from contextlib import closing
from typing import get_args

import pytest

from longdive.activities.research.plan_follow_up import FollowUpPlan
from longdive.core.errors import RunNotFound
from longdive.core.evidence import Snapshot, Span
from longdive.core.refresh.types import EARLIER, EarlierRun, RecheckedSources
from longdive.core.research.note_selection import merge_notes, moved, note_on
from longdive.core.run_kinds import RUN_KINDS, Mode
from longdive.core.runs import RunSetup
from longdive.store import Store
from longdive.store.schedules import Schedules
from longdive.worker import WORKFLOWS
from tests.record import RECORDED
from tests.release.test_upgrades import copy_to_postgres
from tests.support.scripts.research import topic

HEADER, ROW = "| Route | Riders | Port |", "| Orvik | 412 | Havn |"
TEXT = f"Riders, in thousands:\n\n{HEADER}\n|---|---|---|\n| Sunde | 98 | Vik |\n{ROW}\n"
PAGE = Snapshot(url="https://ferries.test/", text=TEXT)
REFRESH = "every-e4e5ec6d-20261225-072404"


def span_of(quote, text=TEXT):
    return Span(start := text.index(quote), start + len(quote))


def on_the_row(point, *answers):
    note = note_on(PAGE, span_of(ROW), topic_id="t", point=point)
    return note.model_copy(update={"answers": list(answers)})


def create(store, id, mode="deep", **more):
    return store.runs.create(id, mode, "Why?", "queue", RunSetup(), **more)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def released(request, tmp_path):
    """It had read no table, so one run gets a note on a row, as that release wrote them."""
    path = tmp_path / "old.db"
    path.write_bytes(lzma.decompress((RECORDED / "0.1.0/store.db.xz").read_bytes()))
    start, end = span_of(ROW)
    note = {"label": "E99", "topic_id": "t", "snapshot_id": PAGE.id, "span": [start, end], "quote": ROW}
    row = ["continued", 99, f"{PAGE.id}:{start}:{end}", json.dumps(note | {"point": "Orvik är störst."})]
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO snapshots VALUES (?, ?)", [PAGE.id, PAGE.model_dump_json()])
        db.execute("INSERT INTO notes VALUES (?, ?, ?, ?)", row)
    url = f"sqlite:///{path}"
    if request.param == "postgres":
        copy_to_postgres(url, url := request.getfixturevalue("postgres").empty_database())
    with closing(Store(url)) as store:
        yield store


def test_old_runs_and_schedules_keep_their_owners_and_parents(released):
    runs = released.runs.newest(limit=99)
    assert {run.id: run.parent_id for run in runs if run.parent_id} == {
        "followed-up": "parked",
        REFRESH: "parked",
        "evaluated~1": "evaluated",
        "evaluated~1-baseline": "evaluated",
    }
    assert {(run.owner, run.settings.owner) for run in runs} == {("someone", "someone")}
    assert not any("owner" in run.setup.settings for run in runs)
    assert sorted(released.runs.tasks("evaluated")) == ["evaluated~1", "evaluated~1-baseline"]
    assert released.runs.tasks("parked") == []
    assert [standing.owner for standing in Schedules(released.database).all().values()] == ["someone"]


def test_old_notes_keep_their_quotes_and_a_retried_step_finds_their_labels(released):
    for run_id in released.runs.ids():
        notes = list(released.notes.all(run_id).values())
        assert released.notes.add(run_id, [note.model_copy(update={"label": ""}) for note in notes]) == notes
    copies = [
        released.notes.all("steered").values(),
        released.records.require("followed-up", EARLIER, EarlierRun).notes,
        released.records.require("followed-up", "plan", FollowUpPlan).notes,
        released.records.require(REFRESH, EARLIER, RecheckedSources).notes.values(),
    ]
    for notes in copies:
        pages = released.snapshots.get(note.snapshot_id for note in notes)
        assert notes and all(note.span.cut(pages[note.snapshot_id].text) == note.quote for note in notes)


def test_an_old_note_on_a_row_gets_its_header_as_a_second_span(released):
    assert [span.cut(TEXT) for span in released.notes.all("continued")["E99"].spans] == [ROW, HEADER]


def test_every_mode_has_a_row_that_names_a_workflow():
    assert set(RUN_KINDS) == set(get_args(Mode))
    assert {kind.workflow for kind in RUN_KINDS.values()} <= {workflow.__name__ for workflow in WORKFLOWS}


def test_a_task_ends_with_its_evaluation_and_a_follow_up_of_it_goes_on(store):
    create(store, "exam", "eval")
    task = create(store, "exam~12", parent_id="exam")
    later = create(store, "later", "follow-up", parent_id="exam")
    assert (task.evaluation, later.evaluation, store.runs.tasks("exam")) == ("exam", None, [task.id])
    assert [store.runs.find(name).id for name in ("ex", "exam~1", "la")] == ["exam", task.id, later.id]

    store.events.change_status("exam", "ended", "cancelled")
    assert store.runs.unfinished([task.id, later.id]) == {later.id}
    store.delete_run("exam")
    assert store.runs.get("later").parent_id == "exam"
    with pytest.raises(RunNotFound):
        store.runs.find("exam")


@pytest.mark.slow
async def test_a_follow_up_belongs_to_whoever_asks_for_it(client):
    first = await client.start("Is a heat pump worth it?", mode="quick", owner="ann")
    await first.result()
    second = await client.follow_up(first.id, "And the noise?", owner="bo")
    await second.result()
    runs = [await client._session.use(lambda store, id=run.id: store.runs.get(id)) for run in (first, second)]
    assert [(run.owner, run.parent_id) for run in runs] == [("ann", None), ("bo", first.id)]
    assert (await second.settings()).owner == "bo"


def test_one_span_carries_a_note_for_each_point_and_a_retry_adds_none(store):
    create(store, "run")
    notes = [on_the_row("Orvik is busy."), on_the_row("Orvik sails from Havn.")]
    for _ in range(2):
        assert [note.label for note in store.notes.add("run", notes)] == ["E1", "E2"]


def test_a_second_point_from_the_same_words_is_kept_if_it_answers_more():
    busy, port = on_the_row("Orvik is busy.", "Traffic"), on_the_row("It sails from Havn.", "Ports")
    reworded, again = on_the_row("Many take that route.", "Traffic"), on_the_row("Orvik is busy.", "Growth")
    reworded.topic_id = "another"
    merged = merge_notes([busy, port, reworded, again], {PAGE.id: PAGE})
    assert [(note.point, note.answers) for note in merged] == [
        (busy.point, ["Traffic", "Growth"]),
        (port.point, ["Ports"]),
    ]


def test_a_note_that_moves_to_a_new_version_takes_its_header_along():
    new = Snapshot(url=PAGE.url, text=f"A new opening.\n\n{TEXT}")
    note = moved(on_the_row("Orvik is busy."), new, span_of(ROW, new.text))
    assert [span.cut(new.text) for span in note.spans] == [ROW, HEADER]


@pytest.mark.slow
async def test_the_reader_says_what_each_note_answers_and_the_writer_gets_both_points(
    client, model, tmp_path
):
    (path := tmp_path / "ferries.md").write_text(TEXT)
    said = [("Orvik is the busiest route.", [1, 99]), ("Its ferries leave from Havn.", [2])]
    notes = [{"first": 3, "point": point, "checklist": numbers} for point, numbers in said]
    plan = {"topics": [topic("Orvik riders", "port", 1)], "checklist": ["Traffic", "Ports"]}
    model.on("plan", lambda _, reply: reply | plan)
    model.on("read", lambda _, reply: reply | {"notes": notes})

    run = await client.start("Who rides from Orvik?", docs=[path], search_api="none", mode="quick")
    result = await run.result()

    [read] = model.asked("read")
    assert read.tag("checklist").split("\n") == ["1. Traffic", "2. Ports"]
    [found] = json.loads((tmp_path / "outputs" / run.id / "notes.json").read_text())
    assert [note["answers"] for note in found["notes"]] == [["Traffic"], ["Ports"]]
    saved = await client._session.use(lambda store: store.snapshots.get([result.evidence[0].snapshot_id]))
    for note in found["notes"]:
        text = saved[note["snapshot_id"]].text
        assert [Span(**span).cut(text) for span in note["spans"]] == [ROW, HEADER]
    assert all(f"[{note['id']}]" in model.asked("write")[0].prompt for note in found["notes"])
