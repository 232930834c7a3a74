import itertools
import math
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, inspect, select, text, update

from longdive.core.budget import Spend
from longdive.core.errors import RunNotFound, UsageError
from longdive.core.evidence import Note, Snapshot, Span
from longdive.core.llm.types import ModelReply
from longdive.core.records import Record
from longdive.core.runs import Event, RunSetup
from longdive.store import Store, tables
from longdive.store.knowledge import index_tables
from longdive.store.ledger import Attempt

NO_CAP = Spend(math.inf, math.inf)
ODD = "it's 100% \0 \ud83d 热泵"
ODD_AS_STORED = "it's 100% \ufffd \ufffd 热泵"


@pytest.fixture
def run(store):
    """A running run, with a live worker."""
    store.runs.tick("worker", "queue", 600)
    return start(store, "run").id


class Plan(Record, kind="test_plan"):
    text: str


class Verdict(Plan, kind="test_verdict"):
    pass


def start(store, run_id, question="Why?", queue="queue"):
    return store.runs.create(run_id, "deep", question, queue, RunSetup())


def reopened(store):
    """The same database, as another process has it: with its own locks and cache."""
    return closing(Store(store.database.engine.url.render_as_string(hide_password=False)))


def together(store, work, count=8):
    """What `work(store, number)` returns in threads that start at once, on two openings of the database."""
    everyone = threading.Barrier(count)
    with reopened(store) as other, ThreadPoolExecutor(count) as pool:

        def one(number):
            everyone.wait(30)
            return work(other if number % 2 else store, number)

        return list(pool.map(one, range(count)))


def event(text="", kind="step"):
    return Event(kind=kind, text=text)


def page(name):
    return Snapshot(url=f"https://example.org/{name}", text=f"About {name}.")


def note(start, point="A point.", **more):
    return Note(
        topic_id="t", snapshot_id="s", spans=[Span(start, start + 5)], quote="Quote", point=point, **more
    )


def attempt(key="call", worker="worker", cost=0.25):
    """It reserves 100 tokens."""
    sizes = {"input_tokens": 60, "output_tokens": 40, "cost_usd": cost}
    return Attempt(key=key, stage="research", model="a:b", worker_id=worker, **sizes)


def reply(text="Yes.", cost=0.125):
    return ModelReply(text=text, input_tokens=20, output_tokens=10, cost_usd=cost)


def rows(store, table, *conditions):
    with store.database.read() as db:
        return db.scalar(select(func.count()).select_from(table).where(*conditions))


def test_the_migrations_build_the_tables_that_the_code_uses(store):
    options = {"include_name": lambda name, *_: not (name or "").startswith(("passages_fts", "cards_fts"))}
    with store.database.read() as db:
        assert compare_metadata(MigrationContext.configure(db, opts=options), tables.metadata) == []
        for name, table in tables.metadata.tables.items():  # Alembic does not compare primary keys.
            assert (
                inspect(db).get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()
            )


def test_a_store_from_a_newer_release_is_refused(store):
    with store.database.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UsageError, match=r"newer Longdive.*Upgrade"):
        reopened(store)


def test_a_write_that_fails_leaves_nothing(store, run):
    with pytest.raises(ZeroDivisionError), store.database.write() as db:
        db.execute(update(tables.runs).values(question="Changed"))
        raise ZeroDivisionError
    assert store.runs.get(run).question == "Why?"


def test_the_first_to_take_an_id_has_the_run(store):
    questions = together(store, lambda store, number: start(store, "run", f"Question {number}").question)
    assert set(questions) == {store.runs.get("run").question}


def test_a_run_is_found_by_id_unique_prefix_or_last(store):
    with pytest.raises(RunNotFound, match="no runs yet"):
        store.runs.find("last")
    for run_id in ("heat", "heat-pump", "cold"):
        start(store, run_id)
    assert [store.runs.find(name).id for name in ("heat", "heat-", "last")] == ["heat", "heat-pump", "cold"]
    with pytest.raises(RunNotFound, match="heat, heat-pump"):
        store.runs.find("hea")
    for name in ("", "c%", "c_ld", "COLD", ODD):
        with pytest.raises(RunNotFound, match="There is no run"):
            store.runs.find(name)


def test_runs_are_listed_newest_first_and_searched_by_words(store):
    for run_id, question in {"r1": "Heat pumps at 50%", "r2": "Pumps for heat", "r3": "Wind"}.items():
        start(store, run_id, question)

    def listed(limit=9, **options):
        return [run.id for run in store.runs.newest(limit=limit, **options)]

    assert (listed(2), listed(offset=2)) == (["r3", "r2"], ["r1"])
    assert [listed(search=words) for words in ("pumps HEAT", "%", "r3")] == [["r2", "r1"], ["r1"], ["r3"]]


def test_changes_to_a_setup_are_not_lost(store, run):
    def add(store, number):
        store.runs.change_setup(run, lambda setup: RunSetup(collections=[*setup.collections, str(number)]))

    together(store, add)
    assert sorted(store.runs.get(run).setup.collections) == list("01234567")


def test_only_time_with_a_worker_and_not_waiting_counts(store, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)

    def worked_after(seconds):
        nonlocal now
        now += seconds
        store.runs.tick("worker", "queue", 5)
        return store.runs.get("run").worked_seconds

    start(store, "run")
    start(store, "elsewhere", queue="other")
    assert [worked_after(seconds) for seconds in (1, 2, 3600, -10, 1)] == pytest.approx([1, 3, 3, 3, 4])
    store.events.change_status("run", "park", "waiting", waiting_for="key")
    assert worked_after(2) == pytest.approx(4)
    store.events.change_status("run", "resume", "running")
    assert worked_after(1) == pytest.approx(5)
    assert store.runs.get("elsewhere").worked_seconds == 0


def test_a_queue_is_served_until_its_worker_leaves_or_falls_silent(store):
    for name, lease_seconds in {"alive": 600, "left": 600, "silent": -1}.items():
        store.runs.tick(name, name, lease_seconds)
    store.runs.retire("left")
    assert store.runs.served(["alive", "left", "silent", "unknown"]) == {"alive"}


def test_a_watcher_sees_every_event_once_and_without_holes(store, run):
    def work(store, number):
        if number:
            for step in range(10):
                store.events.add(run, f"{number}/{step}", event())
                store.events.add(run, f"shared/{step}", event())
            return None
        seen, deadline = [0], time.monotonic() + 30
        while seen[-1] < 80 and time.monotonic() < deadline:
            seen += [event.number for event in store.events.after(run, seen[-1])]
            time.sleep(0.001)
        return seen

    assert together(store, work)[0] == list(range(81))
    assert len(store.events.after(run)) == 80


def test_a_repeated_event_keeps_its_first_text_and_runs_count_apart(store, run):
    start(store, "other")
    for run_id, key, new in [
        (run, "a", event("First")),
        (run, "a", event("Again")),
        ("other", "a", event("Other")),
        (run, "b", event("Mind", "warning")),
    ]:
        store.events.add(run_id, key, new)
    assert [(event.number, event.text) for event in store.events.after(run)] == [(1, "First"), (2, "Mind")]
    assert [event.number for event in store.events.after("other")] == [1]
    assert [event.text for event in store.events.after(run, kinds=["warning"])] == ["Mind"]


def test_a_late_repeat_cannot_stop_a_resumed_run_or_revive_an_ended_one(store, run):
    store.events.change_status(run, "park", "waiting", "Add credit.", "credit")
    waiting = store.runs.get(run)
    assert (waiting.waiting_for, waiting.message, waiting.ended_at) == ("credit", "Add credit.", None)

    store.events.change_status(run, "resume", "running")
    store.events.change_status(run, "park", "waiting", "Add credit.", "credit")
    assert (store.runs.get(run).status, store.runs.get(run).waiting_for) == ("running", None)

    for status in ("cancelled", "running", "complete"):
        store.events.change_status(run, status, status)
    assert store.runs.get(run).status == "cancelled" and store.runs.get(run).ended_at
    assert [event.kind for event in store.events.after(run)] == ["waiting", "resumed", "ended"]


def test_every_attempt_goes_on_from_the_first_record(store, run):
    plans = together(store, lambda store, number: store.records.put(run, "plan", Plan(text=str(number))))
    assert plans == [store.records.require(run, "plan", Plan)] * 8


def test_records_are_kept_apart_by_run_kind_and_key(store, run):
    start(store, "other")
    for key in ("t_1/b", "t_1/a", "tx1/a"):
        store.records.put(run, key, Plan(text=key))
    assert store.records.put(run, "t_1/a", Verdict(text="Good")).text == "Good"
    assert [plan.text for plan in store.records.all(run, Plan, "t_1/")] == ["t_1/b", "t_1/a"]
    assert store.records.get("other", "t_1/a", Plan) is None
    with pytest.raises(LookupError, match="test_verdict"):
        store.records.require(run, "t_1/b", Verdict)


def test_a_key_prefix_minds_case(store, run):
    for key in ("t1/a", "T1/a"):
        store.records.put(run, key, Plan(text=key))
    assert [plan.text for plan in store.records.all(run, Plan, "t1/")] == ["t1/a"]


def test_a_point_on_a_span_has_one_label_whoever_notes_it(store, run):
    added = together(store, lambda store, n: store.notes.add(run, [note(100, why=f"By {n}."), note(n)]))
    saved = store.notes.all(run)
    assert list(saved) == [f"E{number}" for number in range(1, 10)]
    assert all(saved[note.label] == note for note in itertools.chain(*added))
    assert {shared.label for shared, _ in added} == {"E1"}


def test_a_point_noted_twice_in_one_step_keeps_its_first_note(store, run):
    saved = store.notes.add(run, [note(0, why="First."), note(0, why="Second.")])
    assert [note.why for note in saved] == ["First."]


def test_a_page_keeps_its_first_reading(store, run):
    first, long_url = page("first"), "https://example.org/" + "a" * 10_000
    store.snapshots.add_pages(run, {"a": (first, ""), long_url: (None, "HTTP 404")})
    store.snapshots.add_pages(run, {"a": (page("later"), ""), long_url: (first, "")})
    tried = store.snapshots.pages(run, ["a", long_url, "untried"])
    assert tried == {"a": (first.id, ""), long_url: (None, "HTTP 404")}
    assert store.snapshots.get([first.id])[first.id].model_dump() == first.model_dump()


def test_many_snapshots_come_back_in_the_order_asked_for(store, run, monkeypatch):
    monkeypatch.setattr(sys.modules["longdive.store.snapshots"], "CACHE_CHARS", 1000)
    read = [page(number) for number in range(600)]
    store.snapshots.add_pages(run, {snapshot.url: (snapshot, "") for snapshot in read})
    for _ in ("from the database", "partly from the cache"):
        found = store.snapshots.get(["unknown", *(snapshot.id for snapshot in read)])
        assert [snapshot.text for snapshot in found.values()] == [snapshot.text for snapshot in read]


def test_any_text_can_be_stored(store, run):
    assert start(store, "odd", ODD).question == ODD_AS_STORED
    store.snapshots.add_pages(run, {ODD: (None, ODD)})
    assert store.snapshots.pages(run, [ODD])[ODD].failure == ODD_AS_STORED
    store.ledger.settle(run, store.ledger.reserve(run, attempt(ODD), NO_CAP), ODD, reply())
    assert store.ledger.reply(run, ODD) == reply()


def test_half_an_emoji_does_not_lose_a_paid_reply_or_an_event(store, run):
    number = store.ledger.reserve(run, attempt(), NO_CAP)
    assert store.ledger.settle(run, number, "Prompt", reply(ODD)).text.endswith("热泵")
    assert store.records.put(run, "plan", Plan(text=ODD)).text.endswith("热泵")
    store.events.add(run, "key", event(ODD))
    assert store.events.after(run)[0].text.endswith("热泵")


def test_deleting_a_run_removes_all_that_is_its_own_and_nothing_else(store, run):
    start(store, "kept")
    for run_id in (run, "kept"):
        store.events.add(run_id, "key", event())
        store.records.put(run_id, "key", Plan(text="Plan"))
        store.notes.add(run_id, [note(0)])
        store.ledger.reserve(run_id, attempt(), NO_CAP)
        read = {"own": (page(run_id), ""), "shared": (page("shared"), ""), "dead": (None, "HTTP 404")}
        store.snapshots.add_pages(run_id, read)

    store.delete_run(run)
    store.delete_run(run)

    with pytest.raises(RunNotFound):
        store.runs.get(run)
    for table in (tables.events, tables.records, tables.notes, tables.calls, tables.pages):
        assert rows(store, table) == rows(store, table, table.c.run_id == "kept") > 0
    left = store.snapshots.get(page(name).id for name in (run, "kept", "shared"))
    assert [snapshot.text for snapshot in left.values()] == ["About kept.", "About shared."]


def test_deleting_a_run_spares_indexed_documents(store, run):
    file = {"collection": "docs", "url": "file:///a", "size": 1, "modified_ns": 1, "content_hash": "hash"}
    with store.database.write() as db:
        store.snapshots.add(db, [page("a")])
        db.execute(index_tables.documents.insert(), {"key": "a", **file})
        db.execute(index_tables.holdings.insert(), {"document_key": "a", "snapshot_id": page("a").id})
    store.delete_run(run)
    assert (rows(store, tables.runs), rows(store, tables.snapshots)) == (0, 1)


def test_a_deleted_runs_pages_cannot_be_read_any_more(store, run):
    store.snapshots.add_pages(run, {"a": (page("a"), "")})
    assert store.snapshots.get([page("a").id])
    store.delete_run(run)
    assert not store.snapshots.get([page("a").id])


LATE_WRITES = {
    "event": lambda store: store.events.add("run", "key", event()),
    "note": lambda store: store.notes.add("run", [note(0)]),
    "reservation": lambda store: store.ledger.reserve("run", attempt(), NO_CAP),
    "reply": lambda store: store.ledger.settle("run", 1, "Prompt", reply()),
    "record": lambda store: store.records.put("run", "key", Plan(text="Plan")),
    "page": lambda store: store.snapshots.add_pages("run", {"a": (page("a"), "")}),
}


@pytest.mark.parametrize("write", LATE_WRITES)
def test_a_write_that_arrives_after_deletion_says_the_run_is_gone(store, run, write):
    store.delete_run(run)
    with pytest.raises(RunNotFound):
        LATE_WRITES[write](store)
