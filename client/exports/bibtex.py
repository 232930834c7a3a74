"""A report's sources as BibTeX entries."""

import re
import unicodedata
from collections import Counter
from urllib.parse import quote

from longdive.client.exports.csl_items import works_cited
from longdive.core.report.types import Report, Source
from longdive.core.text.sanitize import one_line
from longdive.core.urls import is_web_url

# BibTeX counts even an escaped brace, so braces are spelt out.
_SPELT = {
    "\\": "backslash",
    "{": "braceleft",
    "}": "braceright",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}
_ESCAPES = str.maketrans(
    {sign: rf"\text{name}{{}}" for sign, name in _SPELT.items()}
    | {sign: rf"\{sign}" for sign in "#$%&_"}
    | {"@": "{@}"}
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def report_bibtex(report: Report) -> str:
    """In the report's order, each under a comment with its number there."""
    entries, taken = [], Counter[str]()
    for source in works_cited(report):
        taken[key := _key(source)] += 1
        entries.append(_entry(source, f"{key}-{taken[key]}" if taken[key] > 1 else key))
    return "\n".join(entries) or "% The report cites no page or document.\n"


def _entry(source: Source, key: str) -> str:
    date, article = source.published, bool(source.doi and source.venue and source.authors)
    fields = {
        "author": " and ".join(_name(name) for name in source.authors if one_line(name)),
        "title": f"{{{_literal(source.title or source.url)}}}",  # The inner braces keep its capitals.
        "journal" if article else "howpublished": _literal(source.venue),
        "year": str(date.year) if date else "",
        "doi": _address(source.doi),
        "url": _address(source.url) if is_web_url(source.url) else "",
        "note": "" if is_web_url(source.url) else _literal(source.url),
    }
    lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items() if value]
    if date and (date.month, date.day) != (1, 1):  # A bare year is kept as its first day.
        lines.append(f"  month = {_MONTHS[date.month - 1]},\n")
    return f"% [{source.n}]\n@{'article' if article else 'misc'}{{{key},\n{''.join(lines)}}}\n"


def _key(source: Source) -> str:
    """As in `lindqvist2021heat`."""
    family = _words(source.authors[0].partition(",")[0])[-1:] if source.authors else []
    topic = [word for word in _words(source.title) if len(word) > 3][: 1 if family else 2]
    year = str(source.published.year) if source.published else ""
    return "".join([*family, year, *topic] if family else [*(topic or ["source"]), year])


def _words(text: str) -> list[str]:
    return re.findall(
        "[a-z]{1,20}", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    )


def _name(name: str) -> str:
    """Braces keep in one piece what BibTeX would split into several people, or refuse."""
    text = _literal(name)
    whole = re.search(r"\band\b|,.*,|^,|,$|^others$", text, re.IGNORECASE)
    return f"{{{text}}}" if whole else text


def _literal(text: str) -> str:
    return one_line(text).translate(_ESCAPES)


def _address(text: str) -> str:
    """Styles set these fields verbatim, so what TeX would act on is percent-encoded."""
    return quote(text, safe="/:?#[]@!&'()*+,;=%", errors="replace")
