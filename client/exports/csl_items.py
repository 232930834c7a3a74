"""A source as a bibliography describes it, in the terms of CSL-JSON. Citation styles and RIS both start from this."""

import re
from datetime import date
from typing import Any

from longdive.core.report.types import Report, Source
from longdive.core.text.sanitize import one_line
from longdive.core.text.stopwords import FUNCTION_WORDS
from longdive.core.urls import is_web_url

_LONGEST_NAME = 5
_SHORT_WORDS = 4
_BODY = re.compile(
    r"[\d&@/(]|\b(?:of|for|and|the|on|für|und|inc|ltd|llc|plc|gmbh|corp|company|agency|administration|association|"
    r"authority|bank|board|bureau|cent(?:er|re)s?|collaborat\w+|commission|committee|consortium|council|department|"
    r"foundation|fund|group|institut\w*|investigators|ministry|nations|network|news|office|organi[sz]ation|press|"
    r"services?|society|staff|team|union|universit\w+)\b",
    re.IGNORECASE,
)
_INITIALS = re.compile(r"(?:[A-Z]\.?-?){1,3}")


def works_cited(report: Report) -> list[Source]:
    """For a reference manager. A code run is no publication, and a cited image is a part of its document."""
    by_url = {source.url: source for source in sorted(report.sources, key=lambda one: not one.image_page)}
    return [
        one for one in report.sources if not one.computed and (not one.image_page or by_url[one.url] is one)
    ]


def csl_item(source: Source) -> dict[str, Any]:
    on_web, title = is_web_url(source.url), one_line(source.title or source.url)
    is_article = bool(source.venue and (source.doi or (source.authors and not on_web)))
    item = {
        "id": str(source.n),
        "type": "article-journal" if is_article else "webpage" if on_web else "report",
        "title": title,
        "title-short": _short(title),
        "author": [_name(name) for name in map(one_line, source.authors) if name],
        "container-title": one_line(source.venue),
        "issued": _date(source.published),
        "accessed": source.accessed and {"date-parts": [list(source.accessed.timetuple()[:3])]},
        "DOI": one_line(source.doi),
        "URL": one_line(source.url) if on_web else "",
    }
    return {field: value for field, value in item.items() if value}


def _short(title: str) -> str:
    """What a citation says in the place of a missing author. Empty if that is the whole title."""
    opening = re.split(r": | [|–—] ", title)[0]
    words = (opening if " " in opening else title).split()
    if words[_SHORT_WORDS + 1 :]:
        words = words[:_SHORT_WORDS]
        while words[1:] and any(words[-1].casefold() in some for some in FUNCTION_WORDS.values()):
            words.pop()
    return "" if (short := " ".join(words).rstrip(",;:")) == title else short


def _date(day: date | None) -> dict[str, Any] | None:
    """A bare year is kept as its first day."""
    if not day:
        return None
    return {"date-parts": [[day.year] if (day.month, day.day) == (1, 1) else [day.year, day.month, day.day]]}


def _name(name: str) -> dict[str, str]:
    """Of "Ada van Berg", "Berg, Ada" or "Berg AK". The name of a body stays whole, as does one of a single word."""
    words = name.split()
    if _BODY.search(name) or not 1 < len(words) <= _LONGEST_NAME or name.count(",") > 1:
        return {"literal": name}
    family, comma, given = (part.strip() for part in name.partition(","))
    if comma:
        return {"family": family, "given": given} if family and given else {"literal": name}
    if _INITIALS.fullmatch(words[-1]) and not words[0].isupper():
        initials = " ".join(f"{letter}." for letter in words[-1] if letter.isalpha())
        return {"family": " ".join(words[:-1]), "given": initials}
    start = next((at for at, word in enumerate(words) if at and word.islower()), len(words) - 1)
    return {"family": " ".join(words[start:]), "given": " ".join(words[:start])}
