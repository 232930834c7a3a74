import math
import time
import uuid
from contextlib import contextmanager

import pytest

from longdive.core.budget import Spend
from longdive.core.errors import BudgetSpent, RunPaused, TransientError
from longdive.core.runs import Usage
from longdive.store.ledger import AlreadyAnswered, TriedMeanwhile
from tests.store import test_store
from tests.store.test_store import NO_CAP, attempt, reopened, reply, together

run = test_store.run


@pytest.mark.parametrize("cap", [Spend(350, math.inf), Spend(math.inf, 0.75)])
def test_reservations_made_at_once_never_pass_a_cap(store, run, cap):
    numbers = together(store, lambda store, number: store.ledger.reserve(run, attempt(str(number)), cap), 12)
    assert sorted(filter(None, numbers)) == [1, 2, 3]
    assert len(store.ledger.attempts(run)) == 3


def test_callers_that_wait_their_turn_use_the_cap_and_never_pass_it(store, run):
    def spend(store, _):
        with pytest.raises(BudgetSpent, match="max_tokens"):
            while True:
                if number := store.ledger.reserve(run, attempt(uuid.uuid4().hex), Spend(700, math.inf)):
                    store.ledger.settle(run, number, "Prompt", reply())

    together(store, spend)
    assert store.ledger.spent(run).tokens == 630  # One more reservation of 100 would not fit.


@pytest.mark.parametrize(
    ("ending", "tokens"), [("lost", 100), ("timed_out", 100), ("rejected", 0), ("errored", 0)]
)
def test_only_a_call_that_may_have_been_billed_keeps_its_reservation(store, run, ending, tokens):
    store.ledger.abandon(run, store.ledger.reserve(run, attempt(), NO_CAP), ending)
    assert store.ledger.spent(run) == Spend(tokens, tokens / 400)
    assert store.ledger.reply(run, "call") is None


def test_a_call_that_died_with_its_worker_is_spent_and_blocks_nobody(store, run):
    cap = Spend(150, math.inf)
    store.ledger.reserve(run, attempt(), cap)
    assert (store.ledger.reserve(run, attempt(), cap), store.ledger.spent(run)) == (None, Spend())

    store.runs.retire("worker")
    assert [attempt.state for attempt in store.ledger.attempts(run)] == ["lost"]
    with pytest.raises(BudgetSpent):
        store.ledger.reserve(run, attempt(worker="next"), cap)


def test_the_first_reply_wins_and_both_are_paid_for(store, run):
    slow, fast = (store.ledger.reserve(run, attempt(), NO_CAP) for _ in range(2))
    assert store.ledger.settle(run, fast, "Prompt", reply("Fast.")).text == "Fast."
    assert store.ledger.settle(run, slow, "Prompt", reply("Slow.")).text == "Fast."
    store.ledger.abandon(run, fast, "rejected")

    assert store.ledger.reply(run, "call").text == "Fast."
    assert [exchange.reply.text for exchange in store.ledger.exchanges(run)] == ["Slow.", "Fast."]
    paid = Usage(calls=2, input_tokens=40, output_tokens=20, cost_usd=0.25)
    assert store.ledger.usage([run, "idle"]) == {run: paid, "idle": Usage()}


def test_the_first_reply_wins_when_the_clock_steps_back(store, run, monkeypatch):
    first, second = (store.ledger.reserve(run, attempt(), NO_CAP) for _ in range(2))
    store.ledger.settle(run, first, "Prompt", reply("First."))
    earlier = time.time() - 5
    monkeypatch.setattr(time, "time", lambda: earlier)
    assert store.ledger.settle(run, second, "Prompt", reply("Second.")).text == "First."


def test_one_unknown_price_makes_the_cost_unknown(store, run):
    for cost in (0.125, None):
        store.ledger.settle(
            run, store.ledger.reserve(run, attempt(str(cost), cost=cost), NO_CAP), "", reply(cost=cost)
        )
    assert store.ledger.usage([run])[run].cost_usd is None


@pytest.mark.parametrize("status", ["waiting", "cancelled"])
def test_a_held_run_starts_no_call_but_keeps_the_one_in_flight(store, run, status):
    number = store.ledger.reserve(run, attempt(), NO_CAP)
    store.events.change_status(run, "hold", status)
    with pytest.raises(RunPaused, match=status):
        store.ledger.reserve(run, attempt("next"), NO_CAP)
    store.ledger.settle(run, number, "Prompt", reply())
    assert store.ledger.reply(run, "call") == reply()


def test_a_worker_that_wakes_after_another_has_answered_pays_nothing(store, run):
    store.ledger.settle(run, store.ledger.reserve(run, attempt("read"), NO_CAP), "prompt", reply("First"))
    with pytest.raises(AlreadyAnswered) as answered:
        store.ledger.reserve(run, attempt("read"), NO_CAP)
    assert (answered.value.reply.text, len(store.ledger.attempts(run))) == ("First", 1)


@pytest.mark.parametrize("how", ["leaves", "forgets the call"])
def test_a_call_in_flight_on_another_worker_is_waited_for_however_long_it_takes(store, run, how, monkeypatch):
    store.runs.tick("worker", "queue", 10**6)
    number = store.ledger.reserve(run, attempt("read"), NO_CAP)
    again = attempt("read").model_copy(update={"worker_id": "another"})
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86_400)
    with reopened(store) as other:
        for _ in range(2):
            store.ledger.write_off_forgotten("worker")
            other.ledger.write_off_forgotten("another")
            assert other.ledger.reserve(run, again, NO_CAP, team=True) is None
        if how == "leaves":
            store.runs.retire("worker")
        else:
            store.ledger.let_go(run, number)
            store.ledger.write_off_forgotten("worker")
        with pytest.raises(TriedMeanwhile):
            other.ledger.reserve(run, again, NO_CAP, team=True, seen=0)
        assert other.ledger.reserve(run, again, NO_CAP, team=True, seen=1) == 2
    assert store.ledger.attempts(run)[0].state == "lost"


def test_an_attempt_whose_commit_was_never_confirmed_is_released(store, run, monkeypatch):
    write = store.database.write

    @contextmanager
    def breaking():
        with write() as db:
            yield db
        raise TransientError("The connection broke.")

    with monkeypatch.context() as patch, pytest.raises(TransientError):
        patch.setattr(store.database, "write", breaking)
        store.ledger.reserve(run, attempt(), NO_CAP)
    store.ledger.reserve(run, attempt(), NO_CAP)
    store.ledger.write_off_forgotten("worker")
    assert [one.state for one in store.ledger.attempts(run)] == ["lost", "open"]


def test_usage_counts_what_may_have_been_billed_and_says_it_apart(store, run):
    store.ledger.settle(run, store.ledger.reserve(run, attempt("answered"), NO_CAP), "Prompt", reply())
    for ending in ("lost", "timed_out", "rejected", "errored"):
        store.ledger.abandon(run, store.ledger.reserve(run, attempt(ending), NO_CAP), ending)
    store.ledger.reserve(run, attempt("of a dead worker", worker="gone"), NO_CAP)
    store.ledger.reserve(run, attempt("in flight"), NO_CAP)

    usage = store.ledger.usage([run])[run]
    assert (usage.calls, usage.lost_attempts, usage.lost_tokens, usage.lost_cost_usd) == (1, 3, 300, 0.75)
    assert Spend(usage.tokens, usage.cost_usd) == store.ledger.spent(run) == Spend(330, 0.875)
    store.events.change_status(run, "end", "cancelled")
    assert store.ledger.usage_with_tasks(run).lost_attempts == 4


def test_a_reply_that_is_saved_again_is_paid_for_once(store, run):
    number = store.ledger.reserve(run, attempt(), NO_CAP)
    assert [store.ledger.settle(run, number, "Prompt", reply()) for _ in range(2)] == [reply()] * 2
    assert store.ledger.spent(run) == Spend(30, 0.125)


def test_a_reply_to_a_call_that_was_taken_for_lost_replaces_its_reservation(store, run):
    store.ledger.abandon(run, number := store.ledger.reserve(run, attempt(), NO_CAP), "lost")
    store.ledger.settle(run, number, "Prompt", reply())
    assert store.ledger.spent(run) == Spend(30, 0.125)
