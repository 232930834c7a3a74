"""One query at one web backend: within the fleet's pace, paid through the ledger, and with a fallback."""

import hashlib
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from longdive.activities.llm.resending import search_with_budget
from longdive.activities.runtime.context import RunContext
from longdive.activities.sources.cache import HITS, cached_search
from longdive.adapters.llm.providers import PROVIDERS
from longdive.adapters.search import FLEET_GAP_SECONDS, HOSTED, usable_hits
from longdive.core.budget import unknown_price
from longdive.core.errors import BudgetSpent, StepFailed, TransientError, UserActionRequired
from longdive.core.evidence import Hit
from longdive.core.hashing import key_of
from longdive.core.llm.types import NO_MODEL, ModelReply
from longdive.core.sources.search_prices import search_price
from longdive.store.ledger import SEARCH_STAGE, Attempt

_LEASE_SECONDS = 30  # Above a request's time limit and the gap after it.
_QUEUE_SECONDS = 45
_LONGEST_REST_SECONDS = 600
_PAID_TRIES = 3
_CHEAP_SHARE = 0.02
# A resume can change these, and a saved reply then no longer answers its query.
_SHAPING_HITS = {"max_results", "include_domains", "exclude_domains", "published_from", "published_to"}


def find(ctx: RunContext, query: str, backend: str) -> tuple[str, list[Hit]]:
    """The backend that answered, and its hits."""
    ctx.service = backend
    try:
        return backend, _ask(ctx, query, backend)
    except BudgetSpent as cap:
        # The step goes on if another of its searches got through, and the report must name the cap even so.
        ctx.emit(
            f"searches/{cap}",
            "warning",
            f"{cap} leaves no room for more searches of {backend}.",
            cap=str(cap),
        )
        raise
    except TransientError as throttled:
        if ctx.settings.search_api or not (fallback := _fallback(ctx)):
            raise
        text = (
            f"{throttled} The hosted search of {fallback} takes over meanwhile, at about a cent a search plus "
            "its tokens. To wait for DuckDuckGo instead, give --search-api duckduckgo."
        )
        ctx.emit("hosted", "warning", text)
        try:
            return fallback, _ask(ctx, query, fallback)
        except (UserActionRequired, StepFailed, BudgetSpent) as error:
            # The user did not ask for it, so its faults must not stop the run.
            cause = f"{error} leaves no room for it." if isinstance(error, BudgetSpent) else error
            ctx.emit("hosted/failed", "warning", f"The hosted search of {fallback} failed too: {cause}")
            raise throttled from None


def find_if_cheap(ctx: RunContext, query: str, backend: str) -> list[Hit]:
    """For a search that a run can do without: it has no paid fallback, and takes no great share of a cap."""
    settings = ctx.settings
    price = search_price(
        backend, settings.search_prices, settings.max_results, ctx.services.config.environment
    )
    return [] if settings.max_cost and price > settings.max_cost * _CHEAP_SHARE else _ask(ctx, query, backend)


def _ask(ctx: RunContext, query: str, backend: str) -> list[Hit]:
    def search() -> list[Hit]:
        settings, environment = ctx.settings, ctx.services.config.environment
        price = search_price(backend, settings.search_prices, settings.max_results, environment)
        if backend in HOSTED:
            return _buy_hosted(ctx, query, backend, price)
        return _buy(ctx, query, backend, price) if price else _search(ctx, query, backend)

    return cached_search(ctx, query, backend, search)


def _search(ctx: RunContext, query: str, backend: str) -> list[Hit]:
    with _turn(ctx, backend):
        return ctx.run_async(ctx.services.search.search(query, backend, ctx.settings))


def _fallback(ctx: RunContext) -> str | None:
    """The run's own provider comes first. A run without a model is meant to cost nothing."""
    if (model := ctx.model("research")) == NO_MODEL:
        return None
    keyed = [name for name in HOSTED if PROVIDERS[name].key(ctx.services.config.environment)]
    return min(keyed, key=lambda name: not model.startswith(f"{name}:"), default=None)


@contextmanager
def _turn(ctx: RunContext, backend: str) -> Iterator[None]:
    """One request at a time among all workers, and a gap after each, where the service asks for that."""
    if (gap := FLEET_GAP_SECONDS.get(backend)) is None:
        yield
        return
    paces, deadline = ctx.store.rate_limits, time.monotonic() + _QUEUE_SECONDS
    while (turn := paces.take(backend, _LEASE_SECONDS)) is None:
        if time.monotonic() > deadline:
            raise TransientError(
                f"Searches of {backend} are queued behind its rate limit.", retry_after_seconds=15
            )
        ctx.sleep(random.uniform(0.2, 0.8))
    try:
        yield
    except TransientError as error:
        gap = max(gap, min(error.retry_after_seconds or 0, _LONGEST_REST_SECONDS))
        raise
    finally:
        with suppress(TransientError):  # The lease ends by itself.
            paces.release(backend, turn, gap)


def _buy(ctx: RunContext, query: str, backend: str, price: float) -> list[Hit]:
    """The reply is saved in the ledger under its query, so a run buys each query once."""

    def call() -> ModelReply:
        return ModelReply(text=HITS.dump_json(_search(ctx, query, backend)).decode(), cost_usd=price)

    shaping = ctx.settings.model_dump(mode="json", include=_SHAPING_HITS)
    attempt = Attempt(
        key=f"search/{backend}/{key_of(query.casefold(), shaping)}",
        stage=SEARCH_STAGE,
        model=backend,
        worker_id=ctx.services.worker_id,
        input_tokens=0,
        output_tokens=0,
        cost_usd=price,
    )
    saved = ctx.store.ledger.reply(ctx.run_id, attempt.key)
    return HITS.validate_json((saved or search_with_budget(ctx, attempt, query, call)).text)


def _buy_hosted(ctx: RunContext, query: str, backend: str, fee: float) -> list[Hit]:
    from longdive.adapters.search.hosted import INPUT_TOKENS, OUTPUT_TOKENS, HostedResults

    settings, service = ctx.settings, ctx.run_async(ctx.services.search.hosted(backend))
    model = f"{backend}:{service.model}"

    def cost(searches: int, **tokens: int) -> float | None:
        of_tokens = ctx.services.models.cost_usd(model, settings, **tokens)
        return None if of_tokens is None else of_tokens + searches * fee

    def call() -> ModelReply:
        found = ctx.run_async(service.find(query, settings))
        used = found.model_dump(include={"input_tokens", "cached_tokens", "output_tokens"})
        found.failure = ctx.services.config.redact(found.failure)
        return ModelReply(text=found.model_dump_json(), cost_usd=cost(found.searches, **used), **used)

    most = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    if (worst := cost(1, **most)) is None and settings.max_cost:
        raise UserActionRequired(unknown_price(model), need="model")
    asked = repr([query.casefold(), settings.include_domains, settings.exclude_domains])
    for number in range(_PAID_TRIES):
        key = f"search/{backend}/{hashlib.sha256(asked.encode()).hexdigest()[:24]}/{number}"
        attempt = Attempt(
            key=key,
            stage=SEARCH_STAGE,
            model=model,
            worker_id=ctx.services.worker_id,
            cost_usd=worst,
            **most,
        )
        saved = ctx.store.ledger.reply(ctx.run_id, key)
        found = HostedResults.model_validate_json(
            (saved or search_with_budget(ctx, attempt, query, call)).text
        )
        if not found.failure:
            return usable_hits(found.hits, backend, settings)
        if not saved:
            raise TransientError(found.failure)
    raise StepFailed(found.failure)
