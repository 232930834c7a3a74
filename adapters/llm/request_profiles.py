"""Finds the best form of request that each model takes, and remembers it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from longdive.adapters.llm.protocol import ApiProtocol, ReplyFormat, RequestProfile
from longdive.core.llm.types import ModelReply, ModelRequest

_NAMES_FORMAT = re.compile(
    r"response[_ .]format|json[_ ](object|mode)|output_(config|format)|structured[_ ]output|schema|grammar"
    r"|\btool",
    re.I,
)
# How a rejection names each option that a call can do without.
_NAMES_OPTION = {"effort": r"effort|reasoning|thinking", "temperature": r"temperature"}
_NAMES_FIELD = {"prompt_cache_options": r"prompt_cache", "stream_options": r"stream_options|include_usage"}
_NAMES_STREAM = re.compile(r"(?<![\w-])stream(ing)?\b|ResponseStream", re.I)
_EARLY_ENDS = 2


@dataclass
class _Known:
    """Of one model."""

    best: RequestProfile
    has_answered: bool = False
    took: set[ReplyFormat] = field(default_factory=set)
    gave_json: set[ReplyFormat] = field(default_factory=set)
    early_ends: int = 0


class RequestProfiles:
    def __init__(self) -> None:
        self._known: dict[str, _Known] = {}

    def search(self, request: ModelRequest, protocol: ApiProtocol) -> "ProfileSearch":
        first = RequestProfile(protocol.reply_formats[0], protocol.limit_fields[0])
        return ProfileSearch(self._known.setdefault(request.model, _Known(first)), request, protocol)


class ProfileSearch:
    """One call's way through ever plainer forms. Only a form that gets a reply is remembered."""

    def __init__(self, known: _Known, request: ModelRequest, protocol: ApiProtocol) -> None:
        self._known, self._request, self._protocol = known, request, protocol
        self.profile = known.best
        self.is_guessing = False
        self._guesses: Iterator[RequestProfile] | None = None
        # Some servers never say that a stream is whole. A plain reply shows it by itself.
        self._doubts_stream = known.early_ends >= _EARLY_ENDS and not known.has_answered
        if self._doubts_stream:
            self.profile = _without(self.profile, "stream")

    def rejected(self, body: dict[str, Any], rejection: str) -> bool:
        """Moves on to another form, if there is one: without what the rejection names, or else by trial."""
        if self._doubts_stream:
            self._doubts_stream, self._known.early_ends, self.profile = False, 0, self._known.best
            return True
        # A validator may go on to quote the whole request, which names everything.
        other = self._without_named(body, re.split(r"\binput\\?['\"]: ", rejection)[0])
        if not other:
            self._guesses = self._guesses or self._unproven(self.profile, body)
            other, self.is_guessing = next(self._guesses, None), True
        self.profile = other or self.profile
        return other is not None

    def forbidden(self, body: dict[str, Any], rejection: str) -> bool:
        """Leave to call a model is not always leave to stream it."""
        if names_stream := bool(body.get("stream") and _NAMES_STREAM.search(rejection)):
            self.profile = _without(self.profile, "stream")
        return names_stream

    def ended_early(self) -> None:
        self._known.early_ends += 1

    def accepted(self, reply: ModelReply) -> None:
        """Some servers accept a format and then ignore it. The repair of such a reply tries the next."""
        known, profile, protocol = self._known, self.profile, self._protocol
        known.has_answered = True
        if self._request.reply_schema:
            known.took.add(profile.reply_format)
            if reply.text.startswith("{"):
                known.gave_json.add(profile.reply_format)
            elif profile.reply_format not in known.gave_json and (
                reply.stop == "done" or (reply.text and reply.stop == "cut_off")
            ):
                profile = self._next_format() or profile
        # Calls overlap, so one that began earlier must not undo what another has learnt since.
        known.best = RequestProfile(
            max(known.best.reply_format, profile.reply_format, key=protocol.reply_formats.index),
            max(known.best.limit_field, profile.limit_field, key=protocol.limit_fields.index),
            known.best.left_out | profile.left_out,
        )

    def _without_named(self, body: dict[str, Any], rejection: str) -> RequestProfile | None:
        profile, request, last_limit = self.profile, self._request, self._protocol.limit_fields[-1]
        if profile.limit_field != last_limit and profile.limit_field in rejection:
            return replace(profile, limit_field=last_limit)
        for name, pattern in _NAMES_FIELD.items():
            if name in body and re.search(pattern, rejection):
                return _without(profile, name)
        if body.get("stream") and _NAMES_STREAM.search(rejection):
            return _without(profile, "stream")
        options = [one for one in _NAMES_OPTION if getattr(request, one) is not None]
        for option in [one for one in options if one not in profile.left_out]:
            # `output_config` may be rejected whole, and the effort is a part of it.
            is_part = option == "effort" and "output_config:" in rejection
            if is_part or re.search(_NAMES_OPTION[option], rejection, re.I):
                return _without(profile, option)
        return self._next_format() if request.reply_schema and _NAMES_FORMAT.search(rejection) else None

    def _unproven(self, profile: RequestProfile, body: dict[str, Any]) -> Iterator[RequestProfile]:
        """Without the parts that the model has never been seen to take, the least needed first."""
        plain = profile
        if not self._known.has_answered:
            if extras := body.keys() & _NAMES_FIELD:
                yield (plain := _without(plain, *extras))
            if body.get("stream"):
                yield (plain := _without(plain, "stream"))
        if self._request.reply_schema and profile.reply_format not in {"prompt", *self._known.took}:
            for one in dict.fromkeys([profile, plain]):
                yield replace(one, reply_format="prompt")

    def _next_format(self) -> RequestProfile | None:
        formats = self._protocol.reply_formats
        later = formats[formats.index(self.profile.reply_format) + 1 :]
        return replace(self.profile, reply_format=later[0]) if later else None


def _without(profile: RequestProfile, *parts: str) -> RequestProfile:
    return replace(profile, left_out=profile.left_out.union(parts))
