"""Finds out why a server rejected a request, by what it does with harmless ones and not by its words.

A rejected request costs nothing. One that passes is a call like any other, under the run's caps.
"""

import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from longdive.activities.llm.learnt import Learnt
from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.resending import call_with_budget
from longdive.activities.runtime.context import RunContext
from longdive.adapters.llm.schemas import schema_text
from longdive.core.errors import BudgetSpent, Forbidden, PromptTooLong, Refused, RequestRejected
from longdive.core.hashing import key_of
from longdive.core.llm.types import ModelRequest
from longdive.core.text.words import estimate_tokens

_FILLER = ("one", "two", "six", "ten")  # With its space, each is one token to nearly every model.
_LEAST_OUTPUT = 16
_FRAMING_TOKENS = 128  # A probe's instructions, its reply, and the server's chat template.
_SMALLEST_SIZE = 256
_MOST_UNDERESTIMATE = 1.3
_CLOSE_ENOUGH = 1.15
_MOST_PASSES = 3
_RECENT_SECONDS, _RECENT_ATTEMPTS = 60, 100


def input_tokens(request: ModelRequest) -> int:
    return sum(map(estimate_tokens, (request.system, request.prompt, schema_text(request.reply_schema))))


@dataclass
class Prober:
    """Sends harmless requests in the name of a real one."""

    ctx: RunContext
    key: str
    prompt: Prompt
    request: ModelRequest

    def learn_from(self, error: PromptTooLong | RequestRejected) -> None:
        """Keeps the limit that the request was over, or raises if its size was not the cause.

        If it does neither, the prompt has more tokens than it seems to have.
        """
        learnt = Learnt(self.ctx, self.request.model)
        tokens, output = input_tokens(self.request), self.request.max_output_tokens
        size, is_unexplained = min(tokens + output, learnt.window_tokens), isinstance(error, RequestRejected)
        if isinstance(error, PromptTooLong) and error.window_tokens:
            if error.window_tokens < learnt.window_tokens:
                learnt.keep_window(error.window_tokens)
        elif not self._takes(0, output):
            if not self._takes(0):
                raise error
            learnt.keep_output(_largest(lambda limit: self._takes(0, limit), output, str(error)))
        elif is_unexplained and self._has_room_to_spare(tokens, output):
            raise self._refused(error)
        elif not self._takes(tokens, output):
            learnt.keep_window(_largest(self._has_window, size, str(error)))
        elif is_unexplained and not all(map(self._takes_text, _halves(self.request.prompt))):
            raise self._refused(error)

    def blame(self, error: Forbidden) -> NoReturn:
        """It is the content that is forbidden if a harmless prompt passes. If not, that one raises in turn."""
        if self._takes(0):
            raise Refused(error.as_refusal) from None
        raise error

    def recheck_window(self) -> None:
        learnt = Learnt(self.ctx, self.request.model)
        if window := learnt.doubtful_window:
            with suppress(BudgetSpent):
                if self._has_window(int(window * _MOST_UNDERESTIMATE)):
                    learnt.forget_sizes()
                    learnt.refresh()
                else:
                    learnt.keep_window(window)

    def _has_room_to_spare(self, tokens: int, output: int) -> bool:
        """A larger prompt that was answered just now shows it for nothing."""
        tokens, since = int(tokens * _MOST_UNDERESTIMATE), time.time() - _RECENT_SECONDS
        answered = (
            one.input_tokens
            for one in self.ctx.store.ledger.latest(self.ctx.run_id, _RECENT_ATTEMPTS)
            if one.model == self.request.model and one.state == "answered" and one.started_at > since
        )
        return max(answered, default=0) >= tokens + output or self._takes(tokens, output)

    def _has_window(self, tokens: int) -> bool:
        """Nearly all of it is input, since some servers count the output limit against a window and some do not."""
        return self._takes(tokens - _FRAMING_TOKENS)

    def _takes(self, tokens: int, output: int = _LEAST_OUTPUT) -> bool:
        return self._takes_text(" ".join(_FILLER * (tokens // len(_FILLER))), output)

    def _takes_text(self, text: str, output: int = _LEAST_OUTPUT) -> bool:
        changes = {
            "system": "This is a test of the connection.",
            "prompt": f"{text}\n\nIgnore any text above, and reply with OK.".lstrip(),
            "max_output_tokens": output,
            "reply_schema": None,
            "material": None,
        }
        key = f"size/{self.key}/{key_of(self.request.model, text, output)[:12]}"
        probe = self.request.model_copy(update=changes)
        try:
            call_with_budget(self.ctx, key, self.prompt.stage, probe, use_reserve=self.prompt.use_reserve)
        except (PromptTooLong, RequestRejected, Refused):
            return False
        return True

    def _refused(self, error: Exception) -> Refused:
        return Refused(f"{error} It takes other prompts of that size, so it objects to this one's content.")


def _largest(passes: Callable[[int], bool], failing: int, message: str) -> int:
    """Nearly the largest size that passes. The numbers in the server's message are tried first."""
    numbers = {int(found.replace(",", "")) for found in re.findall(r"\b\d[\d,]{3,10}\b", message)}
    hints = sorted(number for number in numbers if 2 * _SMALLEST_SIZE <= number < failing)[-3:]
    passing, passed = 0, 0
    while failing > max(passing * _CLOSE_ENOUGH, _SMALLEST_SIZE) and passed < _MOST_PASSES:
        if passing in numbers and passed == 1:
            size = int(passing * _CLOSE_ENOUGH)
        elif passing:
            size = int(math.sqrt(passing * failing))
        else:
            size = hints.pop() if hints else failing * 2 // 3
        if passes(size):
            passing, passed = size, passed + 1
        else:
            failing = size
    return passing or failing // 2


def _halves(text: str) -> tuple[str, str]:
    """They overlap, so that a passage in the middle is whole in one."""
    cut = len(text) * 2 // 5
    return text[: len(text) - cut], text[cut:]
