"""One query at one web backend: within the fleet's pace, paid through the ledger, and with a stand-in."""

import hashlib
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from longdive.activities.caching import cached_search
from longdive.activities.paying import pay_for_service
from longdive.activities.work import Work
from longdive.adapters.models.providers import PROVIDERS
from longdive.adapters.search import FLEET_GAP_SECONDS, HOSTED, usable_hits
from longdive.core.budget import unknown_price
from longdive.core.calls import NO_MODEL, ModelReply
from longdive.core.errors import BudgetSpent, LocalError, NeedsUser, PassingError
from longdive.core.evidence import Hit
from longdive.store.calls import Attempt

_LEASE_SECONDS = 30  # Above a request's time limit and the gap after it.
_QUEUE_SECONDS = 45
_LONGEST_REST_SECONDS = 600
_PAID_TRIES = 3


def find(work: Work, query: str, backend: str) -> tuple[str, list[Hit]]:
    """The backend that answered, and its hits."""
    try:
        return backend, _ask(work, query, backend)
    except PassingError as throttled:
        if work.settings.search_api or not (stand_in := _stand_in(work)):
            raise
        text = (
            f"{throttled} The hosted search of {stand_in} takes over meanwhile, at about a cent a search plus "
            "its tokens. To wait for DuckDuckGo instead, give --search-api duckduckgo."
        )
        work.say("hosted", "warning", text)
        try:
            return stand_in, _ask(work, query, stand_in)
        except (NeedsUser, LocalError, BudgetSpent) as error:
            # The user did not ask for it, so its faults must not stop the run.
            cause = f"{error} leaves no room for it." if isinstance(error, BudgetSpent) else error
            work.say("hosted/failed", "warning", f"The hosted search of {stand_in} failed too: {cause}")
            raise throttled from None


def _ask(work: Work, query: str, backend: str) -> list[Hit]:
    def search() -> list[Hit]:
        if backend in HOSTED:
            return _buy(work, query, backend)
        with _turn(work, backend):
            return work.wait(work.services.search.search(query, backend, work.settings))

    return cached_search(work, query, backend, search)


def _stand_in(work: Work) -> str | None:
    """The run's own provider comes first. A run without a model is meant to cost nothing."""
    if (model := work.model("research")) == NO_MODEL:
        return None
    keyed = [name for name in HOSTED if PROVIDERS[name].key(work.services.config.environment)]
    return min(keyed, key=lambda name: not model.startswith(f"{name}:"), default=None)


@contextmanager
def _turn(work: Work, backend: str) -> Iterator[None]:
    """One request at a time among all workers, and a gap after each, where the service asks for that."""
    if (gap := FLEET_GAP_SECONDS.get(backend)) is None:
        yield
        return
    paces, deadline = work.store.paces, time.monotonic() + _QUEUE_SECONDS
    while (turn := paces.take(backend, _LEASE_SECONDS)) is None:
        if time.monotonic() > deadline:
            raise PassingError(
                f"Searches of {backend} are queued behind its rate limit.", retry_after_seconds=15
            )
        work.sleep(random.uniform(0.2, 0.8))
    try:
        yield
    except PassingError as error:
        gap = max(gap, min(error.retry_after_seconds or 0, _LONGEST_REST_SECONDS))
        raise
    finally:
        with suppress(PassingError):  # The lease ends by itself.
            paces.release(backend, turn, gap)


def _buy(work: Work, query: str, backend: str) -> list[Hit]:
    """The reply is saved in the ledger under its query, so a run buys each query once."""
    from longdive.adapters.search.hosted import FEE_USD, INPUT_TOKENS, OUTPUT_TOKENS, Found

    settings, service = work.settings, work.wait(work.services.search.hosted(backend))
    model = f"{backend}:{service.model}"

    def cost(searches: int, **tokens: int) -> float | None:
        of_tokens = work.services.models.cost_usd(model, settings, **tokens)
        return None if of_tokens is None else of_tokens + searches * FEE_USD

    def call() -> ModelReply:
        found = work.wait(service.find(query, settings))
        used = found.model_dump(include={"input_tokens", "cached_tokens", "output_tokens"})
        found.failure = work.services.config.redact(found.failure)
        return ModelReply(text=found.model_dump_json(), cost_usd=cost(found.searches, **used), **used)

    most = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    if (worst := cost(1, **most)) is None and settings.max_cost:
        raise NeedsUser(unknown_price(model), need="model")
    asked = repr([query.casefold(), settings.include_domains, settings.exclude_domains])
    for number in range(_PAID_TRIES):
        key = f"search/{backend}/{hashlib.sha256(asked.encode()).hexdigest()[:24]}/{number}"
        attempt = Attempt(
            key=key, stage="search", model=model, worker_id=work.services.worker_id, cost_usd=worst, **most
        )
        if not (saved := work.store.calls.reply(work.run_id, key)):
            lost = [a for a in work.store.calls.attempts(work.run_id) if a.key == key and a.state == "lost"]
            if len(lost) >= _PAID_TRIES:  # Each may have been billed, and keeps its share of the budget.
                raise LocalError(f"{service.name} gave no whole reply in {_PAID_TRIES} tries.")
        found = Found.model_validate_json((saved or pay_for_service(work, attempt, query, call)).text)
        if not found.failure:
            return usable_hits(found.hits, backend, settings)
        if not saved:
            raise PassingError(found.failure)
    raise LocalError(found.failure)
