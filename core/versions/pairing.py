"""Finds which of the old sections, paragraphs, rows or columns each new one is."""

import math
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence, Set
from typing import Generic, NamedTuple, TypeVar

from longdive.core.text.words import terms

T = TypeVar("T")

_ALIKE = 0.45
_MOST_COMPARISONS = 250_000


class Pair(NamedTuple, Generic[T]):
    old: T | None
    new: T | None
    moved: bool = False


def paired(
    old: Sequence[T],
    new: Sequence[T],
    keys: Sequence[Callable[[T], Hashable]],
    words: Sequence[Callable[[T], Set[Hashable]]] = (),
) -> list[Pair[T]]:
    """In the new order, with each removed one where it stood.

    They are matched by each of `keys` in turn, and what is left by how many of each of `words` they share.
    """
    matches: dict[int, int] = {}  # By new place, the old one.

    def unmatched() -> tuple[list[int], list[int]]:
        taken = set(matches.values())
        return [i for i in range(len(old)) if i not in taken], [
            j for j in range(len(new)) if j not in matches
        ]

    for key in keys:
        (olds, news), waiting = unmatched(), defaultdict[Hashable, deque[int]](deque)
        for i in olds:
            waiting[key(old[i])].append(i)
        matches |= {j: same.popleft() for j in news if (same := waiting.get(key(new[j])))}
    for words_of in words:
        olds, news = unmatched()
        if 0 < len(olds) * len(news) <= _MOST_COMPARISONS:
            matches |= _most_alike({i: words_of(old[i]) for i in olds}, {j: words_of(new[j]) for j in news})

    staying, removed = _in_order([matches[j] for j in sorted(matches)]), deque(unmatched()[0])
    pairs, next_staying = list[Pair[T]](), deque([*sorted(staying), len(old)])
    for j, one in enumerate(new):
        while removed and removed[0] < next_staying[0]:
            pairs.append(Pair(old[removed.popleft()], None))
        if (was := matches.get(j)) in staying:
            next_staying.popleft()
        pairs.append(Pair(None, one) if was is None else Pair(old[was], one, was not in staying))
    return [*pairs, *(Pair(old[i], None) for i in removed)]


def words_in(text: str) -> set[str]:
    return set(terms(text))


def _most_alike(old: dict[int, Set[Hashable]], new: dict[int, Set[Hashable]]) -> dict[int, int]:
    scores = [
        (-score, abs(i - j), i, j)
        for i, before in old.items()
        for j, now in new.items()
        if before and now and (score := len(before & now) / math.sqrt(len(before) * len(now))) >= _ALIKE
    ]
    matches, taken = {}, set()
    for *_, i, j in sorted(scores):
        if j not in matches and i not in taken:
            matches[j] = i
            taken.add(i)
    return matches


def _in_order(places: Sequence[int]) -> set[int]:
    """The longest rising subsequence, so that as few as possible count as moved."""
    ends, before = list[int](), dict[int, int | None]()
    for place in places:
        length = bisect_left(ends, place)
        before[place] = ends[length - 1] if length else None
        ends[length : length + 1] = [place]
    found, last = set[int](), ends[-1] if ends else None
    while last is not None:
        found.add(last)
        last = before[last]
    return found
