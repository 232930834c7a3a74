"""The ledger of paid calls. Each attempt reserves its worst case first and is settled afterwards."""

import math
import time
from collections.abc import Sequence
from functools import cache
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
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
from longdive.core.runs import RunRecord, Usage
from longdive.store.database import Database, to_json
from longdive.store.runs import lock_evaluation, lock_run, next_number, with_tasks, worker_is_alive
from longdive.store.tables import RESERVING, calls, runs

# `lost` and `timed_out` may have been billed, so they keep their reservation. `rejected` (by a rate limit,
# say) and `errored` (at the provider) cost nothing.
Ending = Literal["lost", "timed_out", "rejected", "errored"]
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

    @property
    def spend(self) -> Spend:
        return Spend(self.input_tokens + self.output_tokens, self.cost_usd or 0.0)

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


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database

    def reply(self, run_id: str, key: str) -> ModelReply | None:
        with self.database.read() as db:
            return _first_reply(db, run_id, key)

    def reserve(self, run_id: str, attempt: Attempt, limit: Spend, *, team: bool = False) -> int | None:
        """Opens the attempt and returns its number, or None while only open attempts stand in its way.

        In a team, one that another live worker has open under the same key does too.
        """
        with self.database.write() as db:
            # An evaluation is locked before its task, as when it ends.
            whole = lock_evaluation(db, run_id)
            run = whole if whole.id == run_id else lock_run(db, run_id)
            if reply := _first_reply(db, run_id, attempt.key):
                raise AlreadyAnswered(reply)
            _refuse_if_held(run)
            if whole.kind.has_tasks and not _evaluation_has_room(db, whole, attempt):
                _write_off_forgotten(db, run)
                return None
            spent, reserved = _totals(db, run_id)
            if cap := (spent + attempt.spend).passes(limit):
                raise BudgetSpent(cap)
            if (spent + reserved + attempt.spend).passes(limit) or (team and _is_taken(db, run_id, attempt)):
                _write_off_forgotten(db, run)
                return None
            number = next_number(db, calls, run_id)
            row = {**attempt.model_dump(), "run_id": run_id, "number": number, "started_at": time.time()}
            db.execute(insert(calls), row)
            return number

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

    def abandon(self, run_id: str, number: int, ending: Ending) -> None:
        free = {"input_tokens": 0, "output_tokens": 0, "cost_usd": 0.0}
        with self.database.write() as db:
            db.execute(
                update(calls)
                .where(calls.c.run_id == run_id, calls.c.number == number, calls.c.state == "open")
                .values(
                    state=ending, ended_at=time.time(), **(free if ending in ("rejected", "errored") else {})
                )
            )

    def spent(self, run_id: str) -> Spend:
        """What is gone for good, attempts that died with their worker included."""
        with self.database.read() as db:
            return _totals(db, run_id)[0]

    def attempts(self, run_id: str, key: str | None = None) -> list[Attempt]:
        """Oldest first: those under one key, or all."""
        state = case(((calls.c.state == "open") & ~_in_flight(), "lost"), else_=calls.c.state)
        columns = [state.label(name) if name == "state" else calls.c[name] for name in Attempt.model_fields]
        query = select(*columns).where(calls.c.run_id == run_id, *([calls.c.key == key] if key else []))
        with self.database.read() as db:
            found = [Attempt.model_validate(row._asdict()) for row in db.execute(query)]
        return sorted(found, key=lambda one: one.number)  # Asked to sort, SQLite would read them all.

    def latest(self, run_id: str, most: int) -> list[Attempt]:
        """Newest first."""
        query = select(*(calls.c[name] for name in Attempt.model_fields)).where(calls.c.run_id == run_id)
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
        """Of answered calls. Searches add to the cost, and to the count only where a model made them."""
        is_model_call = (calls.c.stage != SEARCH_STAGE) | calls.c.model.contains(":")
        counts = [func.count(), func.count(calls.c.cost_usd), func.count(case((is_model_call, 1)))]
        sums = [func.sum(calls.c[name]) for name in ("input_tokens", "output_tokens", "cost_usd")]
        query = (
            select(calls.c.run_id, *counts, *sums)
            .where(calls.c.run_id.in_(run_ids), calls.c.state == "answered")
            .group_by(calls.c.run_id)
        )
        usage = {run_id: Usage() for run_id in run_ids}
        with self.database.read() as db:
            for run_id, count, priced, made, read, written, cost in db.execute(query):
                total = round(cost, 6) if priced == count else None
                usage[run_id] = Usage(calls=made, input_tokens=read, output_tokens=written, cost_usd=total)
        return usage

    def usage_with_tasks(self, run_id: str) -> Usage:
        """Of an evaluation: its tasks, baselines and judging."""
        with self.database.read() as db:
            ids = db.scalars(select(runs.c.id).where(with_tasks(run_id))).all()
        parts = self.usage(ids).values()
        costs = [part.cost_usd for part in parts if part.cost_usd is not None]
        return Usage(
            calls=sum(part.calls for part in parts),
            input_tokens=sum(part.input_tokens for part in parts),
            output_tokens=sum(part.output_tokens for part in parts),
            cost_usd=round(sum(costs), 6) if len(costs) == len(parts) else None,
        )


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


def _write_off_forgotten(db: Connection, run: RunRecord) -> None:
    """A worker whose connection broke as it committed an attempt does not know of it, and never settles it."""
    overdue = calls.c.started_at < time.time() - run.settings.model_timeout_seconds - 60
    forgotten = calls.c.run_id == run.id, RESERVING, calls.c.state == "open", overdue
    db.execute(update(calls).where(*forgotten).values(state="lost"))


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
