"""A small sample of each text, by which most sources are told apart without being split into sentences."""

import re
import threading
import zlib
from bisect import bisect_right
from collections.abc import Sequence

from cachetools import LRUCache, cached

from longdive.core.evidence import Snapshot

_SAMPLE = 96
_FEWEST_TO_TELL = 32
_SHARED = 0.05  # Well under what editions share, since a sample errs.
_STOP = re.compile(r"[.!?|。！？]")
_NO_WORD = re.compile(r"\W+")


def may_share_text(one: Snapshot, other: Snapshot) -> bool:
    """False only where the samples show that neither holds much of the other."""
    share = sampled_share(sample_of(one), sample_of(other))
    return share is None or share >= _SHARED


def sampled_share(*samples: Sequence[int]) -> float | None:
    """About how much of the shorter of two texts the other holds. None if the samples are too small to tell."""
    # Each sample is whole only up to its own largest hash.
    ceiling = min((sample[-1] for sample in samples if len(sample) == _SAMPLE), default=2**32)
    first, second = (sample[: bisect_right(sample, ceiling)] for sample in samples)
    fewest = min(len(first), len(second))
    return len(set(first).intersection(second)) / fewest if fewest >= _FEWEST_TO_TELL else None


@cached(LRUCache(5000), key=lambda snapshot: snapshot.id, lock=threading.Lock())
def sample_of(snapshot: Snapshot) -> tuple[int, ...]:
    """The smallest hashes of its clauses."""
    clauses = (_NO_WORD.sub("", clause) for clause in _STOP.split(snapshot.text))
    return tuple(
        sorted({zlib.crc32(clause.encode(errors="replace")) for clause in clauses if clause})[:_SAMPLE]
    )
