"""Finds the source that makes a model or its provider's filter decline a prompt, and asks again without it."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from longdive.activities.llm.prompt import Prompt
from longdive.activities.report.causes import record_causes
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.turns import turn_at
from longdive.core.errors import PromptTooLong, Refused
from longdive.core.evidence import Origin, Span
from longdive.core.hashing import key_of
from longdive.core.llm.types import Stage
from longdive.core.records import Record
from longdive.core.report.source_names import shown_name

T = TypeVar("T")
R = TypeVar("R")

# Values of prompts that come from sources too, and that a model can do without.
_EXTRAS = {"results", "documents", "memories", "links", "earlier", "entries", "called"}
_EXTRAS |= {"answer", "headings", "so_far", "condensed", "thesis"}
_SOURCES_A_PROMPT = 5  # That are searched for. A refusal may be billed, and each search takes a few.
_LONG_SOURCE_CHARS = 20_000  # Such a one loses only a passage, and all of it with the third.
_PASSAGES_A_SOURCE = 2
_REFUSALS_A_BATCH = 12

_searches: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()  # By run.
_searches_guard = threading.Lock()


class RefusedText(Record, kind="refused_text"):
    """What one model is not shown again in this run."""

    snapshot_id: str
    span: Span

    def covers(self, origin: Origin | None) -> bool:
        if not origin or origin.snapshot_id != self.snapshot_id:
            return False
        return origin.span.start < self.span.end and self.span.start < origin.span.end


class AlwaysRefused(Refused):
    """The prompt is declined with nothing of any source in it."""


def refused_texts(ctx: RunContext, stage: Stage, agent: str | None = None) -> list[RefusedText]:
    return ctx.all(RefusedText, f"{ctx.model(stage, agent)}/")


def ask_around_refusals(
    ctx: RunContext,
    key: str,
    prompt: Prompt,
    ask: Callable[[str, Prompt, Sequence[int]], T],
    probe: Callable[[str, Prompt], object],
) -> T:
    """`ask` gets a key, the prompt without what is refused, and the places in `material` of the items that stay.

    `probe` only sends a prompt. Only an item that has an `origin` is ever left out.
    """
    return _Asking(ctx, key, prompt, ask, probe).answer()


def in_halves(items: Sequence[T], ask: Callable[[Sequence[T]], R]) -> tuple[list[R], str]:
    """For a batch whose items stand alone. Returns the results of the parts that are not refused, and why any was."""
    results, parts, refusals, cause = list[R](), [items], 0, ""
    while parts and refusals < _REFUSALS_A_BATCH:
        try:
            results.append(ask(part := parts.pop()))
        except (Refused, PromptTooLong) as error:  # A batch may be older than what is known of the window.
            refusals, half = refusals + 1, len(part) // 2
            parts += [part[half:], part[:half]] if half else []
            cause = str(error) if not half or refusals == _REFUSALS_A_BATCH else cause
    return results, cause


def _origin(item: object) -> Origin | None:
    origin = item.get("origin") if isinstance(item, Mapping) else getattr(item, "origin", None)
    return origin if isinstance(origin, Origin) else None


def _search_lock(run_id: str) -> threading.Lock:
    """Topics meet one source at the same moment. One searches, and the others then know."""
    with _searches_guard:
        return _searches.setdefault(run_id, threading.Lock())


@dataclass
class _Asking(Generic[T]):
    ctx: RunContext
    key: str
    prompt: Prompt
    ask: Callable[[str, Prompt, Sequence[int]], T]
    probe: Callable[[str, Prompt], object]

    def __post_init__(self) -> None:
        self.origins = {n: found for n, item in enumerate(self.prompt.material) if (found := _origin(item))}
        self.extras = {
            name: type(value)()
            for name, value in self.prompt.values.items()
            if name in _EXTRAS and value and isinstance(value, list | str)
        }
        if "documents" in self.extras:  # The instructions depend on there being some.
            self.extras["documents"] = ["They cannot be listed here."]

    def answer(self) -> T:
        for searches in range(_SOURCES_A_PROMPT + 1):
            kept = self._unrefused()
            if self.origins and not kept and self.prompt.stage == "final_report":
                raise Refused("All the sources that it was to be written from were declined.")
            try:
                return self._ask(kept, bare=False)
            except Refused as error:
                if not (kept or self.extras):
                    raise AlwaysRefused(str(error)) from None
                if searches == _SOURCES_A_PROMPT:
                    raise
                with turn_at(self.ctx, _search_lock(self.ctx.run_id)):
                    if self._unrefused() == kept and not self._leave_out_one(kept, str(error)):
                        break
        # No one source is to blame, so it was the extras, or chance.
        try:
            result = self._ask(kept, bare=True)
        except Refused as error:
            if kept:
                raise
            raise AlwaysRefused(str(error)) from None
        if self.extras:
            name = self.prompt.template
            text = f"`{name}` was declined, and was then answered without its {', '.join(self.extras)}."
            self.ctx.emit(f"refused/{name}", "warning", text)
        return result

    def _unrefused(self) -> list[int]:
        refused = refused_texts(self.ctx, self.prompt.stage, self.prompt.agent) if self.origins else []
        return [n for n, origin in self.origins.items() if not any(one.covers(origin) for one in refused)]

    def _narrowed(self, kept: Collection[int], *, bare: bool) -> tuple[str, Prompt, list[int]]:
        """Each prompt has a key of its own, so a reply to a probe serves when the same is then asked for."""
        left_out = self.origins.keys() - kept
        places = [n for n in range(len(self.prompt.material)) if n not in left_out]
        is_changed = bare and bool(self.extras or (kept and not left_out))
        if not (left_out or is_changed):
            return self.key, self.prompt, places
        values: dict[str, Any] = {**self.prompt.values, **(self.extras if bare else {})}
        prompt = replace(self.prompt, values=values, material=[self.prompt.material[n] for n in places])
        return f"{self.key}~{key_of(sorted(left_out), is_changed)[:8]}", prompt, places

    def _ask(self, kept: Collection[int], *, bare: bool) -> T:
        return self.ask(*self._narrowed(kept, bare=bare))

    def _is_refused(self, kept: Collection[int]) -> bool:
        with suppress(Refused):
            self.probe(*self._narrowed(kept, bare=True)[:2])
            return False
        return True

    def _leave_out_one(self, kept: Sequence[int], cause: str) -> bool:
        """False if no source is refused by itself."""
        if not kept:
            return False
        if self._is_refused([]):
            raise AlwaysRefused(cause)
        by_source: dict[str, list[int]] = {}
        for n in kept:
            by_source.setdefault(self.origins[n].snapshot_id, []).append(n)
        if not (places := self._refused_group(list(by_source.values()))):
            return False
        ctx, model = self.ctx, self.ctx.model(self.prompt.stage, self.prompt.agent)
        id = self.origins[places[0]].snapshot_id
        page, known = ctx.store.snapshots.get([id])[id], ctx.all(RefusedText, f"{model}/{id}/")
        span, name = Span(0, len(page.text)), shown_name(page.url)
        may_stay = len(page.text) > _LONG_SOURCE_CHARS and len(known) < _PASSAGES_A_SOURCE
        if may_stay and (passage := self._refused_group([[n] for n in places])):
            span = self.origins[passage[0]].span
        text = f"Left out {'' if span == Span(0, len(page.text)) else 'a passage of '}{name}: {cause}"
        record_causes(ctx, text)
        ctx.emit(f"refused/{id}/{span.start}-{span.end}", "warning", text, refused_source=name)
        key = f"{model}/{id}/{span.start}-{span.end}"
        ctx.store.records.put(ctx.run_id, key, RefusedText(snapshot_id=id, span=span))
        return True

    def _refused_group(self, groups: Sequence[list[int]]) -> list[int]:
        """By halving. None is blamed unless it is refused alone; a prompt that was sent already costs nothing."""
        while len(groups) > 1:
            half = len(groups) // 2
            is_in_first = self._is_refused([n for group in groups[:half] for n in group])
            groups = groups[:half] if is_in_first else groups[half:]
        return groups[0] if self._is_refused(groups[0]) else []
