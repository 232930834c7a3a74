"""What the status says of a run that goes on: its stage, time left, checklist and outages."""

from datetime import UTC, datetime

import pytest
from sqlalchemy import update

from longdive.client.cli.format import status_lines, time_left
from longdive.client.cli.render import ansi, board
from longdive.client.progress import Progress
from longdive.client.status import status_of
from longdive.core.budget import Spend
from longdive.core.evidence import Snapshot, Span
from longdive.core.llm.types import ModelReply
from longdive.core.pace import Call, CallPace
from longdive.core.report.draft import SectionProgress
from longdive.core.research.note_selection import note_on
from longdive.core.research.types import Brief
from longdive.core.runs import Event, ItemProgress, ResearcherProgress, RunSetup, RunStatus
from longdive.store.ledger import Attempt
from longdive.store.tables import calls, runs

MODEL = "openai:some"


class Worker:
    """Leaves in the store what a run would, on a clock that the test moves."""

    def __init__(self, store, monkeypatch, mode="deep"):
        self.store, self.progress, self.count = store, Progress(), 0
        monkeypatch.setattr(store.runs, "served", set)
        setup = RunSetup(settings={"max_concurrent_research_units": 2}, models={"research": MODEL})
        store.runs.create("r", mode, "Why?", "queue", setup)

    def plan(self, **data):
        self.store.records.put(
            "r", "plan", Brief(text="Why", title="", language="en", checklist=["Cost", "Noise"])
        )
        self.call()
        self.says("plan", brief="Why", **data)

    def call(self, model=MODEL):
        self.count += 1
        used = {"input_tokens": 10, "output_tokens": 10, "cost_usd": 0}
        attempt = Attempt(key=f"read/{self.count}", stage="research", model=model, worker_id="w", **used)
        number = self.store.ledger.reserve("r", attempt, Spend(10**9, 10**9))
        self.store.ledger.settle("r", number, "", ModelReply(text="", **used))
        with self.store.events.database.write() as db:  # Calls take no time, however busy the machine is.
            db.execute(update(calls).values(ended_at=calls.c.started_at))

    def says(self, kind, topic_id="", text="", **data):
        self.count += 1
        self.store.events.add("r", str(self.count), Event(kind=kind, text=text, topic_id=topic_id, data=data))

    def at(self, seconds):
        with self.store.events.database.write() as db:
            db.execute(update(runs).values(worked_seconds=seconds))

    @property
    def status(self):
        return status_of(self.store, "r", self.progress)


@pytest.fixture
def worker(store, monkeypatch):
    return Worker(store, monkeypatch)


def test_topics_that_wait_their_turn_take_as_long_as_those_that_have_ended(worker):
    assert (worker.status.stage, worker.status.seconds_left) == ("planning", None)
    worker.plan(topics=dict.fromkeys("abcdef", "Topic"))
    for name in "ab":
        worker.says("topic", name, title="Topic")
    worker.at(100)
    for name, following in "ac", "bd":
        worker.says("topic_ended", name, title="Topic", ending="done")
        worker.says("topic", following, title="Topic")
    worker.at(130)

    assert worker.status.stage == "researching"
    assert worker.status.seconds_left == pytest.approx(70 + 100, abs=5)

    worker.store.events.change_status("r", "wait", "waiting", "No credit.", "credit")
    assert worker.status.seconds_left is None
    assert [one.state for one in worker.status.researchers] == [
        *["done"] * 2,
        *["waiting"] * 2,
        *["queued"] * 2,
    ]


def test_a_long_reading_goes_on_at_the_rate_of_its_parts(worker):
    worker.plan(topics={"a": "All"})
    worker.says("topic", "a", title="All")
    worker.says("pages", "a", sources={}, parts=32, later_parts=68)
    worker.at(50)
    for _ in range(10):
        worker.says("step", "a", step=0, notes=1)
    assert 90 * 5 < worker.status.seconds_left < 90 * 5 + 15


def test_a_table_goes_on_at_the_rate_of_its_rows(store, monkeypatch):
    worker = Worker(store, monkeypatch, "table")
    worker.plan(rows=2000)
    for number in range(10):
        worker.says("topic", row := f"row-{number}", title=row)
        worker.at(3 * number + 3)
        worker.says("row", row=row)
        worker.says("topic_ended", row, title=row, ending="done")
    assert (worker.status.stage, worker.status.checklist) == ("filling", [])
    assert worker.status.seconds_left == pytest.approx(1990 * 3, rel=0.01)


def test_a_longer_reply_takes_longer_only_as_far_as_the_calls_show():
    assert CallPace([Call("a", 4, 100), Call("b", 10, 400)] * 9).seconds(1000) == pytest.approx(22, rel=0.05)
    assert CallPace([Call("a", 9, 20), Call("b", 12, 22)]).seconds(1000) < 45
    assert CallPace([Call("a", 3, 100), Call("b", 3, 400)] * 9).seconds(1000) == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (20, "under a minute"),
        (250, "about 4 min"),
        (1000, "about 15 min"),
        (3550, "about 1 h"),
        (5000, "about 1 h 30 min"),
    ],
)
def test_the_time_left_is_rounded(seconds, words):
    assert time_left(seconds) == f"{words} left"


def test_each_item_counts_the_notes_and_sources_that_answer_it(worker):
    worker.plan()
    page = Snapshot(url="https://example.org", title="", text="It costs 900.")
    for end in 8, 12:
        note = note_on(page, Span(0, end), topic_id="a", point=str(end)).model_copy(
            update={"answers": ["Cost"]}
        )
        worker.store.notes.add("r", [note])
        status = worker.status
    assert [(one.item, one.notes, one.sources) for one in status.checklist] == [
        ("Cost", 2, 1),
        ("Noise", 0, 0),
    ]
    assert "Item      Noise: no note yet" in status_lines(status)


def test_a_service_is_said_to_be_retried_until_it_answers(worker):
    worker.plan()
    worker.says("retry", text="The model is down.", service=MODEL, wait_seconds=None)
    worker.says("retry", text="Exa is down.", service="exa", wait_seconds=None)
    worker.says("search", query="pumps", backend="brave")
    worker.call("openai:other")
    assert (worker.status.retrying, worker.status.seconds_left) == (
        ["The model is down.", "Exa is down."],
        None,
    )

    worker.call()
    assert worker.status.retrying == ["Exa is down."]
    worker.says("search", query="pumps", backend="exa")
    assert worker.status.retrying == []


@pytest.mark.parametrize("height", [3, 4, 6, 7, 9, 24, 60])
@pytest.mark.parametrize("sections", [0, 12])
def test_the_board_fits_with_its_checklist_sections_and_outages(height, sections):
    status = RunStatus(id="a", mode="deep", question="Why?", status="running", created_at=datetime.now(UTC))
    status.researchers = [ResearcherProgress(topic_id=id, title="Topic") for id in "abcde"]
    name = "[red]\x1b[2J\n" + "热泵" * 60
    status.retrying, status.checklist = (
        [name],
        [ItemProgress(item=name, notes=n % 2, sources=1) for n in range(20)],
    )
    status.sections = [SectionProgress(heading=name, state="planned", writing=n > 8) for n in range(sections)]
    text = ansi(board(status, width=60, height=height), 60, color=False)
    assert len(text.splitlines()) <= height and "\x1b" not in text
    assert ("notes on 10 of 20 items" in text) == (height > 7)
