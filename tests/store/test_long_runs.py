"""A step of a long run costs the store what a step of a short one does."""

from contextlib import closing

import pytest
from sqlalchemy import event as on

from longdive.store import Store
from tests.store.test_store import NO_CAP, Plan, attempt, event, note, reply, start


@pytest.fixture
def sqlite_store(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/store.db")) as store:
        yield store


def test_a_step_reads_no_more_of_the_store_after_many_others(sqlite_store):
    store, counts = sqlite_store, []
    start(store, "long")
    store.runs.tick("worker", "queue", 10**6)

    def count():
        counts[-1] += 1

    on.listen(store.database.engine, "checkout", lambda db, *_: db.set_progress_handler(count, 1))
    for number in range(40):
        counts.append(0)
        key = f"row{number:02}/step"
        store.ledger.reply("long", key)
        store.ledger.abandon("long", store.ledger.reserve("long", attempt(key), NO_CAP), "rejected")
        store.ledger.attempts("long", key)
        store.ledger.settle("long", store.ledger.reserve("long", attempt(key), NO_CAP), "Prompt", reply())
        store.ledger.spent("long")
        store.records.put("long", key, Plan(text=key))
        store.records.all("long", Plan, f"row{number:02}/")
        store.notes.get("long", [one.label for one in store.notes.add("long", [note(number)])])
        store.events.add("long", key, event())
        store.events.queued_commands("long")

    assert counts[-1] == counts[5] > 0  # In instructions of SQLite's virtual machine.
