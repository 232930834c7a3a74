"""The ledger of paid calls. Each attempt reserves its worst case first and is settled afterwards."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Select,
    bindparam,
    case,
    false,
    func,
    insert,
    select,
    update,
)

from longdive.core.budget import Spend, evaluation_cap_reached
from longdive.core.errors import BudgetSpent, RunPaused
from longdive.core.llm.types import ModelReply
from longdive.core.runs import UNFINISHED, RunRecord, Usage
from longdive.store.database import Database, to_json
from longdive.store.runs import lock_evaluation, lock_run, next_number, with_tasks, worker_is_alive
from longdive.store.tables import RESERVING, calls, runs

# `lost` and `timed_out` may have been billed, so they keep their reservation. `rejected` (by a rate limit,
# say) and `errored` (at the provider) cost nothing.
Ending = Literal["lost", "timed_out", "rejected", "errored"]
_FREE = ("rejected", "errored")
SEARCH_STAGE = "search"
_REPLIES = (
    select(calls.c.reply, calls.c.ended_at)
    .where(
        calls.c.run_id == bindparam("run_id"), calls.c.key == bindparam("key"), calls.c.state == "answered"
    )
    .order_by(calls.c.ended_at)
)


class Attempt(BaseModel):
    key: str
    stage: str
    model: str  # provider:name, or the backend of a search that calls no model.
    worker_id: str
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    number: int = 0
    state: Literal["open", "answered"] | Ending = "open"
    started_at: float = 0.0
    ended_at: float | None = None
    failure: str = ""  # What the provider or the wire did, unless the attempt was broken off on this side.

    @property
    def spend(self) -> Spend:
        return Spend(self.input_tokens + self.output_tokens, self.cost_usd or 0.0)

    @property
    def has_failed(self) -> bool:
        """Whether it may have reached the model, and got no reply."""
        return self.state in ("lost", "timed_out", "errored")

    @property
    def is_search(self) -> bool:
        return self.stage == SEARCH_STAGE

    @property
    def is_model_call(self) -> bool:
        """A hosted search is both."""
        return not self.is_search or ":" in self.model


class Exchange(Attempt):
    prompt: str
    reply: ModelReply


class AlreadyAnswered(Exception):
    """Another attempt has saved a reply since the caller looked, so there is nothing to pay for."""

    def __init__(self, reply: ModelReply) -> None:
        self.reply = reply


class TriedMeanwhile(Exception):
    """Another worker's attempt under the same key has ended since the caller looked."""


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database
        # The attempts that this process is making. A list, since a number whose commit failed is given again.
        self._held: list[tuple[str, int]] = []

    def reply(self, run_id: str, key: str) -> ModelReply | None:
        with self.database.read() as db:
            return _first_reply(db, run_id, key)

    def reserve(
        self, run_id: str, attempt: Attempt, limit: Spend, *, team: bool = False, seen: int | None = None
    ) -> int | None:
        """Opens the attempt and returns its number, or None while only open attempts stand in its way.

        In a team, one that another live worker has open under the same key does too, and `seen` is how many ended
        attempts under that key the caller knows of. The caller holds the attempt until it calls `let_go`.
        """
        with ExitStack() as unless_committed:
            with self.database.write() as db:
                if not _has_room(db, run_id, attempt, limit) or (team and _is_taken(db, run_id, attempt)):
                    return None
                if team and seen is not None and _count_ended(db, run_id, attempt.key) > seen:
                    raise TriedMeanwhile
                number = next_number(db, calls, run_id)
                self._held.append((run_id, number))
                unless_committed.callback(self.let_go, run_id, number)
                opened = {"run_id": run_id, "number": number, "started_at": time.time()}
                db.execute(insert(calls), attempt.model_dump(exclude={"failure"}) | opened)
            unless_committed.pop_all()
        return number

    def let_go(self, run_id: str, number: int) -> None:
        self._held.remove((run_id, number))

    def write_off_forgotten(self, worker_id: str) -> None:
        """Ends this worker's open attempts that nothing holds, as after a commit whose connection broke.

        A call may take any time, so only its own worker can tell that it is no longer being made.
        """
        unfinished = calls.c.run_id.in_(select(runs.c.id).where(runs.c.status.in_(UNFINISHED)))
        own = unfinished, RESERVING, calls.c.state == "open", calls.c.worker_id == worker_id
        with self.database.read() as db:
            found = db.execute(select(calls.c.run_id, calls.c.number).where(*own)).all()
        for run_id, number in found:
            if (run_id, number) not in self._held:
                self.abandon(run_id, number, "lost")

    def settle(self, run_id: str, number: int, prompt: str, reply: ModelReply) -> ModelReply:
        """Saves a reply, and returns the first that was saved under the same key."""
        used = reply.model_dump(include={"input_tokens", "output_tokens", "cost_usd"})
        this = (calls.c.run_id == run_id) & (calls.c.number == number)
        with self.database.write() as db:
            lock_run(db, run_id)
            key, state = db.execute(select(calls.c.key, calls.c.state).where(this)).one()
            earlier = db.execute(_REPLIES, {"run_id": run_id, "key": key}).all()
            if state != "answered":  # It is if the connection broke as an earlier try committed.
                # In order, even if the clock steps back.
                ended_at = max([time.time(), *(one.ended_at + 1e-6 for one in earlier)])
                saved = {"state": "answered", "ended_at": ended_at, "prompt": prompt, "reply": to_json(reply)}
                db.execute(update(calls).where(this), saved | used)
                db.execute(
                    update(runs)
                    .where(runs.c.id == run_id)
                    .values(
                        answered_tokens=runs.c.answered_tokens + reply.input_tokens + reply.output_tokens,
                        answered_cost_usd=runs.c.answered_cost_usd + (reply.cost_usd or 0.0),
                    )
                )
            return ModelReply.model_validate_json(earlier[0].reply if earlier else to_json(reply))

    def abandon(self, run_id: str, number: int, ending: Ending, failure: str = "") -> None:
        free = {"input_tokens": 0, "output_tokens": 0, "cost_usd": 0.0}
        with self.database.write() as db:
            db.execute(
                update(calls)
                .where(calls.c.run_id == run_id, calls.c.number == number, calls.c.state == "open")
                .values(state=ending, ended_at=time.time(), reply=failure)
                .values(free if ending in _FREE else {})
            )

    def spent(self, run_id: str) -> Spend:
        """What is gone for good, attempts that died with their worker included."""
        with self.database.read() as db:
            return _totals(db, run_id)[0]

    def attempts(self, run_id: str, key: str | None = None) -> list[Attempt]:
        """Oldest first: those under one key, or all."""
        query = _attempts().where(calls.c.run_id == run_id, *([calls.c.key == key] if key else []))
        with self.database.read() as db:
            found = [Attempt.model_validate(row._asdict()) for row in db.execute(query)]
        return sorted(found, key=lambda one: one.number)  # Asked to sort, SQLite would read them all.

    def latest(self, run_id: str, most: int) -> list[Attempt]:
        """Newest first."""
        query = _attempts().where(calls.c.run_id == run_id)
        with self.database.read() as db:
            rows = db.execute(query.order_by(calls.c.number.desc()).limit(most))
            return [Attempt.model_validate(row._asdict()) for row in rows]

    def exchanges(self, run_id: str) -> list[Exchange]:
        """Every answered call, with its prompt and reply."""
        query = select(calls).where(calls.c.run_id == run_id, calls.c.state == "answered")
        with self.database.read() as db:
            return [
                Exchange.model_validate({**row._asdict(), "reply": ModelReply.model_validate_json(row.reply)})
                for row in db.execute(query.order_by(calls.c.number))
            ]

    def usage(self, run_ids: Sequence[str]) -> dict[str, Usage]:
        """Searches add to the cost, and to the count of calls only where a model made them."""
        is_answered = calls.c.state == "answered"
        is_model_call = (calls.c.stage != SEARCH_STAGE) | calls.c.model.contains(":")
        # The calls of a run that has ended are about to be broken off.
        is_over = calls.c.run_id.in_(
            select(runs.c.id).where(runs.c.id.in_(run_ids), runs.c.status.not_in(UNFINISHED))
        )
        counts = [func.count(), func.count(calls.c.cost_usd), func.count(case((is_model_call, 1)))]
        sums = [func.sum(calls.c[name]) for name in ("input_tokens", "output_tokens", "cost_usd")]
        query = (
            select(calls.c.run_id, calls.c.state, *counts, *sums)
            .where(
                calls.c.run_id.in_(run_ids),
                is_answered | (calls.c.state.not_in(_FREE) & (is_over | ~_in_flight())),
            )
            .group_by(calls.c.run_id, calls.c.state)
        )
        usage = {run_id: Usage() for run_id in run_ids}
        with self.database.read() as db:
            for run_id, state, count, priced, made, read, written, cost in db.execute(query):
                part = Usage(
                    input_tokens=read, output_tokens=written, cost_usd=cost if priced == count else None
                )
                if state == "answered":
                    part.calls = made
                else:
                    part.lost_attempts, part.lost_tokens, part.lost_cost_usd = (
                        count,
                        part.tokens,
                        part.cost_usd,
                    )
                usage[run_id] += part
        return usage

    def usage_with_tasks(self, run_id: str) -> Usage:
        """Of an evaluation: its tasks, baselines and judging."""
        with self.database.read() as db:
            ids = db.scalars(select(runs.c.id).where(with_tasks(run_id))).all()
        return sum(self.usage(ids).values(), Usage())


def _attempts() -> Select[Any]:
    """One that died with its worker is lost. An attempt with no reply has its failure in that place."""
    derived = {
        "state": case(((calls.c.state == "open") & ~_in_flight(), "lost"), else_=calls.c.state),
        "failure": case((calls.c.state == "answered", ""), else_=func.coalesce(calls.c.reply, "")),
    }
    return select(
        *(derived[name].label(name) if name in derived else calls.c[name] for name in Attempt.model_fields)
    )


def _has_room(db: Connection, run_id: str, attempt: Attempt, limit: Spend) -> bool:
    """Locks the run. False while only open attempts stand in the way."""
    # An evaluation is locked before its task, as when it ends.
    whole = lock_evaluation(db, run_id)
    run = whole if whole.id == run_id else lock_run(db, run_id)
    if reply := _first_reply(db, run_id, attempt.key):
        raise AlreadyAnswered(reply)
    _refuse_if_held(run)
    if whole.kind.has_tasks and not _evaluation_has_room(db, whole, attempt):
        return False
    spent, reserved = _totals(db, run_id)
    if cap := (spent + attempt.spend).passes(limit):
        raise BudgetSpent(cap)
    return not (spent + reserved + attempt.spend).passes(limit)


def _evaluation_has_room(db: Connection, evaluation: RunRecord, attempt: Attempt) -> bool:
    """False while only open attempts stand in the way."""
    _refuse_if_held(evaluation)
    if not (cap := evaluation.settings.max_cost):
        return True
    spent, reserved = _totals(db, evaluation.id, tasks=True)
    limit = Spend(math.inf, cap)
    if (spent + attempt.spend).passes(limit):
        raise evaluation_cap_reached(evaluation.id, evaluation.settings)
    return not (spent + reserved + attempt.spend).passes(limit)


def _refuse_if_held(run: RunRecord) -> None:
    if run.status != "running":
        raise RunPaused(f"The run is {run.status}.")


def _in_flight() -> ColumnElement[bool]:
    return (calls.c.state == "open") & worker_is_alive(calls.c.worker_id)


def _is_taken(db: Connection, run_id: str, attempt: Attempt) -> bool:
    same = (calls.c.run_id == run_id) & (calls.c.key == attempt.key)
    elsewhere = select(calls.c.number).where(same, calls.c.worker_id != attempt.worker_id, _in_flight())
    return db.scalar(elsewhere.limit(1)) is not None


def _count_ended(db: Connection, run_id: str, key: str) -> int:
    ended = select(func.count()).where(calls.c.run_id == run_id, calls.c.key == key, ~_in_flight())
    return db.execute(ended).scalar_one()


@cache
def _amounts(tasks: bool) -> Executable:
    """Being one statement, it sees each call once, whenever that is settled."""
    which_runs = with_tasks(bindparam("id")) if tasks else runs.c.id == bindparam("id")
    answered = select(false(), runs.c.answered_tokens, runs.c.answered_cost_usd).where(which_runs)
    reserving = select(_in_flight(), calls.c.input_tokens + calls.c.output_tokens, calls.c.cost_usd).where(
        calls.c.run_id.in_(select(runs.c.id).where(which_runs)), RESERVING
    )
    return answered.union_all(reserving)


def _totals(db: Connection, run_id: str, *, tasks: bool = False) -> tuple[Spend, Spend]:
    """What is spent, and what is reserved."""
    totals = {False: Spend(), True: Spend()}
    for is_reserved, tokens, cost in db.execute(_amounts(tasks), {"id": run_id}):
        totals[is_reserved] += Spend(tokens, cost or 0.0)
    return totals[False], totals[True]


def _first_reply(db: Connection, run_id: str, key: str) -> ModelReply | None:
    body = db.scalar(_REPLIES, {"run_id": run_id, "key": key})
    return ModelReply.model_validate_json(body) if body else None
