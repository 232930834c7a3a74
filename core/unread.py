"""Says briefly what readers left out of documents, be it one page or hundreds."""

from collections.abc import Sequence
from itertools import groupby

from longdive.core.evidence import Unread
from longdive.core.text.sanitize import counted, one_line

LIST_THEM = "`longdive kb add NAME PATH --list-unread` lists them all."
_DOCUMENTS = 10
_REASONS = 3
_RANGES = 8


def warn_of_unread(documents: Sequence[tuple[str, Sequence[Unread]]]) -> list[str]:
    """A line for each of the first documents, given by name, and one for the rest."""
    lines = [
        one_line(f"Read only part of {name}: {describe_unread(parts)}.")
        for name, parts in documents[:_DOCUMENTS]
    ]
    if rest := len(documents[_DOCUMENTS:]):
        lines.append(f"Read only part of {counted(rest, 'more document')}. {LIST_THEM}")
    return lines


def describe_unread(parts: Sequence[Unread]) -> str:
    """A reason that differs only in its page is given once, with the other pages."""
    alike: dict[str, list[Unread]] = {}
    for part in parts:
        alike.setdefault(part.reason.replace(str(part.page), "", 1), []).append(part)
    groups, said = list(alike.values()), []
    for first, *others in groups[:_REASONS]:
        pages = sorted({part.page for part in others if part.page and part.page != first.page})
        said.append(first.reason.rstrip(".") + (f" (likewise {_pages(pages)})" if pages else ""))
    if rest := sum(map(len, groups[_REASONS:])):
        said.append(f"and {counted(rest, 'more part')}")
    return "; ".join(said)


def without_remedy(reason: str) -> str:
    """For a report's reader, who cannot act on it. A reason gives what to do about it after a semicolon."""
    return reason.partition("; ")[0]


def _pages(pages: Sequence[int]) -> str:
    runs = [[page for _, page in run] for _, run in groupby(enumerate(pages), lambda pair: pair[1] - pair[0])]
    shown = ", ".join(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs[:_RANGES])
    more = f" and {rest:,} more" if (rest := sum(map(len, runs[_RANGES:]))) else ""
    return f"page{'s' if pages[1:] else ''} {shown}{more}"
