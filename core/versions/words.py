"""Which words and figures differ between two texts, in any script."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

from longdive.core.text.words import is_unspaced
from longdive.core.versions.types import Piece

# A figure is one word, so 4,500 to 4,900 is not shown as 500 to 900.
_TOKEN = re.compile(r"\s+|(?:(?<![\w%)])[-−+])?[$€£¥]?\d+(?:[.,:٫٬]\d+)*%?|.", re.DOTALL)
_LONG = 2000  # Tokens. In a longer text the commonest are not matched on their own, which would take minutes.


class Text(NamedTuple):
    """Words in one style, or a citation."""

    text: str
    style: tuple[str, ...] = ()
    url: str = ""  # Of a citation's source, which stays the same when its number does not.
    evidence: str = ""
    pages: str = ""

    @property
    def key(self) -> tuple[str, tuple[str, ...], str]:
        return self.url or self.text, self.style, self.pages


Line = tuple[Text, ...]


def line_key(line: Line) -> tuple[object, ...]:
    return tuple(part.key for part in line)


def plain(line: Line) -> str:
    """Without its citations."""
    return " ".join("".join(part.text for part in line if not part.url).split())


def diff_words(old: Line | None, new: Line | None) -> list[Piece]:
    if old is None or new is None:
        return [*_pieces(old or (), "removed"), *_pieces(new or (), "added")]
    if line_key(old) == line_key(new):
        return _pieces(new, "same")
    before, now = list(_tokens(old)), list(_tokens(new))
    pieces, kept, at = list[Piece](), list[Text](), (0, 0)
    for (i, j), after in [*_shared(before, now), ((len(before), len(now)), (len(before), len(now)))]:
        removed, added, space = before[at[0] : i], now[at[1] : j], list[Text]()
        if removed and added and removed[0].text.isspace() and removed[0].text == added[0].text:
            kept, removed, added = [*kept, added[0]], removed[1:], added[1:]
        if removed and added and removed[-1].text.isspace() and removed[-1].text == added[-1].text:
            space, removed, added = added[-1:], removed[:-1], added[:-1]
        if removed or added:
            pieces += [*_pieces(kept, "same"), *_pieces(removed, "removed"), *_pieces(added, "added")]
            kept = []
        kept, at = [*kept, *space, *now[j : after[1]]], after
    return [*pieces, *_pieces(kept, "same")]


def _shared(before: Sequence[Text], now: Sequence[Text]) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Where each stretch that both have begins in the two, and where it ends."""
    olds, news = ([n for n, token in enumerate(side) if not token.text.isspace()] for side in (before, now))
    keys = [before[n].key for n in olds], [now[n].key for n in news]
    *found, _ = SequenceMatcher(None, *keys, autojunk=len(news) > _LONG).get_matching_blocks()
    ends = [(0, 0), *((i + size, j + size) for i, j, size in found)]
    starts = [*((i, j) for i, j, _ in found), (len(olds), len(news))]
    gaps = [max(start[0] - end[0], start[1] - end[1]) for start, end in zip(starts, ends, strict=True)]
    for n, (i, j, size) in enumerate(found):
        # A stray "the" that two rewritten passages share would only chop them up.
        if size > 2 or min(gaps[n], gaps[n + 1]) <= size + 1:
            yield (olds[i], news[j]), (olds[i + size - 1] + 1, news[j + size - 1] + 1)


def _tokens(line: Line) -> Iterator[Text]:
    """A character of a script that has no spaces is a word. So is a formula."""
    for part in line:
        if part.url or "maths" in part.style:
            yield part
            continue
        for in_word, some in groupby(_TOKEN.findall(part.text), _is_letter):
            yield from (Text(token, part.style) for token in (["".join(some)] if in_word else some))


def _is_letter(token: str) -> bool:
    kind = unicodedata.category(token[0])[0]
    return kind in "LM" and not is_unspaced(token)


def _pieces(parts: Iterable[Text], change: Literal["same", "added", "removed"]) -> list[Piece]:
    pieces = []
    for style, some in groupby(parts, lambda part: part.style):
        if "citation" in style:
            cited = sorted(some, key=lambda part: int(part.text))
            pieces += [
                Piece(text=c.text, change=change, style=style, evidence=c.evidence, pages=c.pages)
                for c in cited
            ]
        elif "maths" in style:
            pieces += [Piece(text=part.text, change=change, style=style) for part in some]
        elif text := "".join(part.text for part in some):
            pieces.append(Piece(text=text, change=change, style=style))
    return pieces
