"""Reading what a writer makes of a revision's instruction."""

import re

from longdive.core.text.markdown import LABEL, cited_labels
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import word_count

_NOT_DONE = re.compile(r"^[ \t>*_-]*NOT DONE[*_]*[:：][*_]*(.*)$", re.M)
_LABELS = re.compile(rf" ?{LABEL.pattern}")
_SHORTER = 0.95


def split_not_done(reply: str) -> tuple[str, list[str]]:
    """The text, and what its writer says that it could not do."""
    said = (one_line(_LABELS.sub("", line), 400) for line in _NOT_DONE.findall(reply))
    text = _NOT_DONE.sub("", reply).strip()
    return "NONE" if text.strip(".*`") in ("", "NONE") else text, [
        line for line in said if line.strip(".").casefold() not in ("", "none", "nothing")
    ]


def length_of(text: str) -> int:
    return word_count(_LABELS.sub("", text))


def is_still_long(before: str, now: str, words: int) -> bool:
    """Whether a text that was to be cut to so many words has hardly become shorter."""
    return 0 < words < _SHORTER * length_of(before) < length_of(now)


def revision_flaws(before: str, now: str, words: int) -> list[str]:
    flaws = [f"It has {length_of(now)} words. Cut it to about {words}."] * is_still_long(before, now, words)
    if cited_labels(before) and not cited_labels(now):
        flaws.append("It has lost its labels. Each statement of fact keeps those that prove it.")
    return flaws
