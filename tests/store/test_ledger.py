import math
import time
import uuid

import pytest

from longdive.core.budget import Spend
from longdive.core.errors import BudgetSpent, RunPaused
from longdive.core.runs import Usage
from longdive.store.ledger import AlreadyAnswered
from tests.store import test_store
from tests.store.test_store import NO_CAP, attempt, reply, together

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
def test_a_call_in_flight_on_another_worker_is_waited_for_until_that_one(store, run, how, monkeypatch):
    store.runs.tick("worker", "queue", 10**6)
    store.ledger.reserve(run, attempt("read"), NO_CAP)
    again = attempt("read").model_copy(update={"worker_id": "another"})
    assert store.ledger.reserve(run, again, NO_CAP, team=True) is None
    if how == "leaves":
        store.runs.retire("worker")
    else:
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86_400)
    assert 2 in [store.ledger.reserve(run, again, NO_CAP, team=True) for _ in range(2)]


def test_a_reply_that_is_saved_again_is_paid_for_once(store, run):
    number = store.ledger.reserve(run, attempt(), NO_CAP)
    assert [store.ledger.settle(run, number, "Prompt", reply()) for _ in range(2)] == [reply()] * 2
    assert store.ledger.spent(run) == Spend(30, 0.125)


def test_a_reply_to_a_call_that_was_taken_for_lost_replaces_its_reservation(store, run):
    store.ledger.abandon(run, number := store.ledger.reserve(run, attempt(), NO_CAP), "lost")
    store.ledger.settle(run, number, "Prompt", reply())
    assert store.ledger.spent(run) == Spend(30, 0.125)
