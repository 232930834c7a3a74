"""The pages that a citation names, and how to recognise them in a published report."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from longdive.core.evidence import PAGE_LABEL, Snapshot, Span
from longdive.core.i18n import catalogue, phrase
from longdive.core.report.types import Evidence

_SLIDES = (".pptx", ".pptm", ".ppsx", ".odp")


def pages_of(snapshot: Snapshot, span: Span) -> dict[str, Any]:
    """The fields of `Evidence` that say on which pages a quote stands."""
    marks = sorted((mark for mark in snapshot.marks if mark.page), key=lambda mark: mark.offset)
    first = next((mark for mark in reversed(marks) if mark.offset <= span.start), None)
    last = next((mark for mark in reversed(marks) if mark.offset < span.end), None)
    runs_on = last if first and last and (last.page or 0) > (first.page or 0) else None
    return {
        "page": first and first.page,
        "printed_page": first and first.printed_page,
        "last_page": runs_on and runs_on.page,
        "last_printed_page": runs_on and runs_on.printed_page,
        "slide": bool(first) and urlsplit(snapshot.url).path.lower().endswith(_SLIDES),
    }


def by_source(labels: Sequence[str], evidence: Mapping[str, Evidence]) -> dict[int, list[Evidence]]:
    found: dict[int, list[Evidence]] = {}
    for item in (evidence[label] for label in dict.fromkeys(labels) if label in evidence):
        found.setdefault(item.source, []).append(item)
    return found


def cited_pages(items: Iterable[Evidence], language: str) -> str:
    """Of quotes from one source: "p. 55", "pp. 55–56, 59", "slide 3" or nothing.

    Where the pages carry other numbers than their places in the file, it has both: "p. 53, PDF p. 55".
    If one of them carries none, the two lists would not match, so it has only the places: "PDF pp. 55, 59".
    """
    paged = [item for item in items if item.page]
    if not paged:
        return ""
    runs: list[list[int]] = []
    printed: dict[int | None, str | None] = {}
    for item in sorted(paged, key=lambda item: item.page or 0):
        first = item.page or 0
        printed |= {first: item.printed_page, item.last_page: item.last_printed_page}
        if runs and first <= runs[-1][1]:
            runs[-1][1] = max(runs[-1][1], item.last_page or first)
        else:
            runs.append([first, item.last_page or first])
    key = "slide" if paged[0].slide else "page"
    in_file = _named(key, [[str(page) for page in run] for run in runs], language)
    if all(label is None for label in printed.values()):
        return in_file
    if "" in printed.values():
        return f"PDF {in_file}"
    on_paper = _named(key, [[printed[page] or str(page) for page in run] for run in runs], language)
    return phrase(language, "comma").join([on_paper, f"PDF {in_file}"])


def _named(key: str, runs: Sequence[Sequence[str]], language: str) -> str:
    pages = ", ".join("–".join(dict.fromkeys(run)) for run in runs)
    return phrase(language, key if pages == runs[0][0] else f"{key}s", pages=pages)


@cache
def pages_pattern() -> str:
    """Matches what `cited_pages` gives, in any language."""
    numbers = rf"(?:{PAGE_LABEL.pattern})(?:(?:–|,\s?)(?:{PAGE_LABEL.pattern}))*"
    wordings = {
        numbers.join(
            re.escape(part).replace(r"\ ", r"\s?") for part in language.phrases[key].split("{pages}")
        )
        for language in catalogue().values()
        for key in ("page", "pages", "slide", "slides")
    }
    named = "|".join(sorted(wordings))
    return rf"(?:PDF\s?)?(?:{named})(?:[,，،]\s?PDF\s?(?:{named}))?"
