"""The most that a call may be billed at. Providers count with their own tokenizers, and say how only afterwards."""

import math
import re

from longdive.activities.runtime.context import RunContext
from longdive.core.budget import Spend, unknown_price
from longdive.core.errors import UserActionRequired
from longdive.core.records import Record
from longdive.core.runs import RunRecord
from longdive.core.text.words import estimate_tokens

_MARGIN = 1.1
_FRAMING_TOKENS = 64
_UNBROKEN = re.compile(r"[A-Za-z0-9]{24,}")
_ASCII = bytes(range(128))
_SHORTEST_TELLING_TOKENS = 500  # The count of a shorter prompt is mostly the server's framing.
_HIGHEST_RATIO = 4  # A token for each byte of English.


class TokenRatio(Record, kind="token_ratio"):
    """A model's server has counted a prompt of this run at so many times `most_tokens`."""

    ratio: float


def most_tokens(*texts: str) -> int:
    """The estimate, raised to a token a byte for what a tokenizer may not know: other scripts, keys, sequences."""

    def of(text: str) -> int:
        data = text.encode(errors="replace")
        foreign = len(data.translate(None, _ASCII))
        unbroken = sum(map(len, _UNBROKEN.findall(text)))
        return min(len(data), estimate_tokens(text) + math.ceil(foreign * 0.55 + unbroken * 0.75))

    return sum(map(of, texts))


def worst_case(ctx: RunContext, model: str, input_tokens: float, output_tokens: float) -> Spend:
    """An unknown price counts as none, unless there is a cap on the cost."""
    ratio = max((one.ratio for one in ctx.all(TokenRatio, f"{model}/")), default=1)
    read, written = math.ceil(input_tokens * ratio * _MARGIN) + _FRAMING_TOKENS, math.ceil(output_tokens)
    cost = ctx.services.models.cost_usd(
        model, ctx.settings, input_tokens=read, cache_write_tokens=read, output_tokens=written
    )
    if cost is None and _payer(ctx).settings.max_cost:
        raise UserActionRequired(unknown_price(model), need="model")
    return Spend(read + written, cost or 0.0)


def learn_count(ctx: RunContext, model: str, expected_tokens: int, counted_tokens: int) -> None:
    """Later calls to a server that counts more than `most_tokens` reserve as much more."""
    if counted_tokens - _FRAMING_TOKENS > expected_tokens >= _SHORTEST_TELLING_TOKENS:
        ratio = min(math.ceil(20 * counted_tokens / expected_tokens) / 20, _HIGHEST_RATIO)
        ctx.store.records.put(ctx.run_id, f"{model}/{ratio}", TokenRatio(ratio=ratio))


def _payer(ctx: RunContext) -> RunRecord:
    """A task is under the cost cap of its evaluation."""
    return ctx.store.runs.get(ctx.run.evaluation) if ctx.run.evaluation else ctx.run
