"""A model's limits: what is stated or listed, corrected by what its server has told and shown."""

import socket
import time
from urllib.parse import urlsplit

from longdive.activities.runtime.context import RunContext
from longdive.adapters.connection_faults import is_this_machine
from longdive.adapters.llm import catalog
from longdive.adapters.llm.providers import PROVIDERS
from longdive.adapters.llm.served_window import LONGEST_SECONDS, served_window
from longdive.core.hashing import key_of
from longdive.core.heartbeat import heartbeat
from longdive.core.llm.types import NO_MODEL, Effort, ModelLimits, ModelReply
from longdive.store.model_facts import Fact

_SERVED, _OUTPUT = "served", "output"
_UNKNOWN = Fact(0, 0.0)
_SOONEST_ASK_SECONDS, _LATEST_ASK_SECONDS = 20, 300
_TRUSTED_SECONDS = 300
_DAY_SECONDS = 86_400
_THINKING_MARGIN = 1.5
_LEAST_ROOM_AFTER_CUT_OFF = 4096
_MOST_ROOM = (
    32_000  # A model that thinks in circles fills any room, and all of it is reserved against the caps.
)


def was_cut_off_thinking(reply: ModelReply) -> bool:
    """Some servers show no thinking and count none, so a cut-off with no text is one too."""
    return reply.stop == "cut_off" and (not reply.text or reply.thinking_tokens * 2 > reply.output_tokens)


class Learnt:
    """Of one model, as the step first saw it, and with what the step has learnt since."""

    def __init__(self, ctx: RunContext, model: str) -> None:
        self._ctx, self._model = ctx, model
        self._key = _server(ctx, model), model.partition(":")[2].strip().casefold()
        self._run_began = ctx.run.created_at.timestamp()
        self._is_stated = bool(ctx.settings.stated(model).context_window)
        if model not in ctx.model_facts:
            self.refresh()

    def refresh(self, *, ask: bool = False) -> None:
        """Takes up what other steps have learnt, and asks the server if that is due."""
        ctx = self._ctx
        ctx.model_facts[self._model] = ctx.store.model_facts.of(*self._key)
        if self._model == NO_MODEL or catalog.known_window(self._model, ctx.settings):
            return
        told = self._fact(_SERVED)
        tokens = told.tokens if told.learnt_at >= self._run_began else 0
        # A server may tell nothing until it has started, or has loaded the model.
        pause = _LATEST_ASK_SECONDS if tokens else max(_SOONEST_ASK_SECONDS, told.learnt_at - self._run_began)
        if ask or told.learnt_at < self._run_began or _age(told) > min(pause, _LATEST_ASK_SECONDS):
            heartbeat(LONGEST_SECONDS)
            asking = served_window(self._model, ctx.services.config.environment, may_load=not tokens)
            self._put(_SERVED, ctx.run_async(asking) or tokens)

    @property
    def supposed(self) -> ModelLimits:
        """Before any rejection."""
        return catalog.limits(self._model, self._ctx.settings, self._fact(_SERVED).tokens)

    @property
    def window_tokens(self) -> int:
        found = self._fact(self._window_name(True)).tokens, self._fact(self._window_name(False)).tokens
        return min(filter(None, [self.supposed.window_tokens, *found]))

    @property
    def doubtful_window(self) -> int:
        """One that an earlier run found, a while ago. The server may have been given a larger one since."""
        found = self._fact(self._window_name(True))
        return found.tokens if found.learnt_at < self._run_began - _TRUSTED_SECONDS else 0

    @property
    def output_tokens(self) -> int | None:
        """The highest output limit that the server takes, if it has rejected one."""
        found = self._fact(_OUTPUT)
        return found.tokens if found.tokens and found.learnt_at > self._run_began - _DAY_SECONDS else None

    def thinking_tokens(self, effort: Effort | None) -> int:
        return self._fact(f"thinking/{effort}").tokens

    def keep_window(self, tokens: int, *, shared: bool = True) -> None:
        """Not `shared` where only this run's text takes more tokens than it seems to."""
        self._put(self._window_name(shared), tokens)

    def keep_output(self, tokens: int) -> None:
        self._put(_OUTPUT, tokens)

    def keep_thinking(self, effort: Effort | None, reply: ModelReply) -> None:
        """The room grows at once, and shrinks only after a day."""
        room = int(reply.thinking_tokens * _THINKING_MARGIN)
        if was_cut_off_thinking(reply):
            room = max(2 * reply.output_tokens, _LEAST_ROOM_AFTER_CUT_OFF)
        room = min(room, _MOST_ROOM)
        kept = self._fact(name := f"thinking/{effort}")
        if room > kept.tokens * 1.2 or (kept.tokens and _age(kept) > _DAY_SECONDS):
            self.refresh()
            if room > (kept := self._fact(name)).tokens or _age(kept) > _DAY_SECONDS:
                self._put(name, room)

    def forget_sizes(self) -> None:
        """For when the server has changed, or the user is asked to change it."""
        for name in self._window_name(True), self._window_name(False), _OUTPUT, _SERVED:
            self._put(name, *_UNKNOWN)

    def _window_name(self, shared: bool) -> str:
        """A finding falls with the window that it corrects, and overrules a stated one only in its own run."""
        run = "" if shared and not self._is_stated else key_of(self._ctx.run_id, self._run_began)
        return f"window/{self.supposed.window_tokens}/{run}"

    def _fact(self, name: str) -> Fact:
        return self._ctx.model_facts[self._model].get(name, _UNKNOWN)

    def _put(self, name: str, tokens: int, at: float | None = None) -> None:
        # Never before the run began, whatever this machine's clock says.
        fact = Fact(tokens, max(time.time(), self._run_began) if at is None else at)
        self._ctx.store.model_facts.put(*self._key, name, fact)
        self._ctx.model_facts[self._model][name] = fact


def _age(fact: Fact) -> float:
    return time.time() - fact.learnt_at


def _server(ctx: RunContext, model: str) -> str:
    """A hash of its address without user and password, since even a path can hold a key."""
    config, prefix = ctx.services.config, model.partition(":")[0]
    address = PROVIDERS[prefix].given_address(config.environment) if prefix in PROVIDERS else ""
    try:
        parts = urlsplit(address)
    except ValueError:  # The first call reports it.
        return prefix
    machine = socket.gethostname() if config.team and is_this_machine(parts.hostname or "") else ""
    return key_of(machine, parts.netloc.rpartition("@")[2].lower() or prefix, parts.path)
