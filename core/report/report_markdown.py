"""A report as Markdown that stands alone: labels become source numbers with pages, and the sources are listed."""

import re
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import quote, unquote

from longdive.core.evidence import Span
from longdive.core.i18n import phrase
from longdive.core.report.calculations import how_computed
from longdive.core.report.cited_pages import by_source, cited_pages
from longdive.core.report.read_by import how_read
from longdive.core.report.source_names import is_file_url, shown_title, shown_urls
from longdive.core.report.types import Evidence, Report, Source
from longdive.core.text.markdown import CITATIONS, LABEL, cited_labels, escape, link_text, sub_prose
from longdive.core.text.sanitize import one_line

_MAX_AUTHORS = 3
_CITATIONS_AND_NEXT = re.compile(rf"{CITATIONS.pattern}(?P<next>[(:])?")


def report_markdown(report: Report) -> str:
    evidence = {item.id: item for item in report.evidence}
    markdown = with_citations(report, lambda labels: numbered(labels, evidence, report.language))
    if not (sources := report.sources):
        return markdown
    urls, quoted = shown_urls(source.url for source in sources), by_source(list(evidence), evidence)
    # Markdown counts a list's items itself, whatever numbers they are written with.
    marker = "{}. " if sources[-1].n == len(sources) else "- [{}] "
    entries = "\n".join(
        marker.format(source.n) + _entry(source, urls[source.url], quoted.get(source.n, []), report.language)
        for source in sources
    )
    return f"{markdown}\n## {phrase(report.language, 'sources')}\n\n{entries}\n"


def numbered(labels: Sequence[str], evidence: Mapping[str, Evidence], language: str) -> str:
    """As in "[1][2] (p. 55) [3]". The marks stay whole, for programs that look for them."""
    pages = {n: cited_pages(items, language) for n, items in by_source(labels, evidence).items()}
    return "".join(f"[{n}] ({named}) " if named else f"[{n}]" for n, named in pages.items()).rstrip()


def with_citations(report: Report, cite: Callable[[list[str]], str]) -> str:
    """Its text, with what `cite` gives for each group of labels."""

    def in_prose(match: re.Match[str]) -> str:
        """Nothing may be read as `[1](a link)` or `[1]: a definition`."""
        following = match["next"] or ""
        line = match.string[match.string.rfind("\n", 0, match.start()) + 1 : match.start()]
        if following == "(":
            following = " ("
        elif following and not any(character.isalpha() for character in line):
            following = "\\:"
        return cite(LABEL.findall(match[0])) + following

    before, grid, after = _around(report.labelled, report.table_span)
    return (
        sub_prose(_CITATIONS_AND_NEXT, in_prose, before)
        + CITATIONS.sub(lambda match: cite(LABEL.findall(match[0])), grid)
        + sub_prose(_CITATIONS_AND_NEXT, in_prose, after)
    )


def labels_in(text: str, table: Span | None) -> list[str]:
    before, grid, after = _around(text, table)
    return [*cited_labels(before), *LABEL.findall(grid), *cited_labels(after)]


def _around(text: str, table: Span | None) -> tuple[str, str, str]:
    """A table that code wrote has no label in code or maths, so it need not be parsed, which takes long."""
    return (text[: table.start], table.cut(text), text[table.end :]) if table else (text, "", "")


def _entry(source: Source, url: str, quoted: list[Evidence], language: str) -> str:
    """A file is named and not linked, since it does not lie beside the report and its path is private."""
    authors = ", ".join(source.authors[:_MAX_AUTHORS]) + (" et al." if source.authors[_MAX_AUTHORS:] else "")
    pages = sorted({item.page for item in quoted if item.page is not None})
    details = [
        authors,
        source.venue,
        source.published.isoformat() if source.published else "",
        source.doi and f"DOI {source.doi}",
        "" if source.image_page or pages == source.ocr_pages else cited_pages(quoted, language),
        how_read(source, language),
        phrase(language, f"{source.extent}_only") if quoted and source.extent != "full" else "",
        source.failure and f"⚠ {source.failure}",
    ]
    url = unquote(url) if is_file_url(source.url) else url
    title = one_line(shown_title(source)) or one_line(url)
    name = escape(title)
    if re.match(r"https?://", source.url, re.IGNORECASE):
        name = f"[{link_text(title)}]({link_destination(url)})"
    elif source.computed:
        details.insert(0, how_computed(source, language))
    elif title != one_line(url):
        details.insert(0, url)
    return " · ".join([name, *(escape(text) for text in map(one_line, details) if text)])


def link_destination(url: str) -> str:
    encoded = re.sub(r"[\s<>\\`\"\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: quote(m[0]), url)
    return re.sub(r"[()]|&(?=#?\w+;)", r"\\\g<0>", encoded)
