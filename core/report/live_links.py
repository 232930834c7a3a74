"""The address that leads to a quote's own words on the live web."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from longdive.core.evidence import Snapshot, Span
from longdive.core.privacy import without_credentials
from longdive.core.text.sentences import place_of

_WHOLE_CHARS = 80  # A longer quote is named by its two ends.
_END_CHARS = 25
_LONGEST_END = 200
# What a browser's text has not, or cannot match across: the edges of blocks and cells, the signs of Markdown,
# formulas, raised marks, and what a search snippet leaves out.
_BREAK = re.compile(
    r"^(?:#+|[-*+•]|\d+[.)]) |^```.*|\n|\\?\||`|\$\$.+?\$\$|\$[^\s\d$][^$\n]*\$"
    r"|\[\^?\d+\]|[\^_]\([^()\n]*\)|\^\S+|\.{3}|…",
    re.MULTILINE,
)
# A match must begin and end with a word. Where words have no spaces, only punctuation is sure to end one.
_WORD = re.compile(r"[^\s，。、；：！？]+[，。、；：！？]*")


def live_url(snapshot: Snapshot, span: Span) -> str:
    """With `#page=N` for a paged file, and else a text fragment. Empty for a private source."""
    if snapshot.private:
        return ""
    address, _, fragment = without_credentials(snapshot.url).partition("#")
    if page := place_of(snapshot, span.start).page:
        return f"{address}#page={page}"
    anchor, ends = fragment.partition(":~:")[0], _ends(snapshot.text, span)
    directive = ",".join(quote(end, safe="", errors="replace").replace("-", "%2D") for end in ends)
    return f"{address}#{anchor}:~:text={directive}" if ends else f"{address}#{anchor}".removesuffix("#")


def _ends(text: str, span: Span) -> list[str]:
    """A browser takes the first match of each, so each grows until that is the quote's own."""
    if not (runs := list(_runs(text, span))):
        return []
    first, last = runs[0], runs[-1]
    if first == last and first.end - first.start <= _WHOLE_CHARS:
        return [first.cut(text)]
    start = Span(first.start, first.start)
    for word in _WORD.finditer(text, *first):
        start = Span(first.start, word.end())
        if _is_enough(text, start, 0):
            break
    end = None
    for word in reversed(list(_WORD.finditer(text, max(last.start, start.end), last.end))):
        end = Span(word.start(), last.end)
        if _is_enough(text, end, start.end):
            break
    return [part.cut(text) for part in (start, end) if part]


def _is_enough(text: str, part: Span, after: int) -> bool:
    length = part.end - part.start
    return length >= _LONGEST_END or (length >= _END_CHARS and text.find(part.cut(text), after) == part.start)


def _runs(text: str, span: Span) -> Iterator[Span]:
    """The stretches that a page has just as they are saved."""
    start = span.start
    for end, following in [*(found.span() for found in _BREAK.finditer(text, *span)), (span.end, span.end)]:
        run = text[start:end]
        if any(map(str.isalnum, run)):
            yield Span(start + len(run) - len(run.lstrip()), start + len(run.rstrip()))
        start = following
