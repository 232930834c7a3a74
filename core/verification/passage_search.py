"""Finding what in a source bears on a claim."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import takewhile
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.report.source_names import file_words
from longdive.core.text.name_keys import YEAR
from longdive.core.text.sentences import layout_of, line_at, widened
from longdive.core.text.table_headers import cells_of, head_of, headed_context
from longdive.core.text.words import detect_language, terms
from longdive.core.verification.conflicts.mentions import Mention, mentions_in, row_mentions
from longdive.core.verification.fact_match import Fact, ParsedText, missing, parse_text
from longdive.core.verification.quantities import with_captions
from longdive.core.verification.table_cells import Table

CONTEXT_CHARS = 200
_CANDIDATES = 30
_FACT_WORTH = 6.0  # About that of a term which one sentence of a long page has.
_NAMING_WORTH = 0.1  # What is left of the worth of a term that names the document.
_COVER_LINES = 3
_SCALED = re.compile(r"\bin (?:thousands|[mb]illions)\b|['’]000|单位", re.IGNORECASE)


class IndexedPage:
    """A snapshot, indexed for finding the sentences that bear on a claim."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.sentences = snapshot, layout_of(snapshot).sentences
        middle = max(0, len(snapshot.text) // 2 - 750)
        self.language = detect_language(snapshot.text[middle : middle + 1500])
        self._mentions: dict[Span, list[Mention]] = {}
        self._units: dict[Span, ParsedText] = {}
        self._passages: dict[Span, str] = {}

    @cached_property
    def terms(self) -> list[set[str]]:
        return [set(terms(self.snapshot.text[start:end])) for start, end, _ in self.sentences]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter({term: len(places) for term, places in self._places.items()})

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """By term, the indexes of its sentences."""
        places = defaultdict(list)
        for index, found in enumerate(self.terms):
            for term in found:
                places[term].append(index)
        return dict(places)

    @cached_property
    def _with_digits(self) -> list[int]:
        return sorted(
            {index for term, places in self._places.items() if term[0].isdigit() for index in places}
        )

    def passage(self, span: Span) -> str:
        """A quote with all that a reader would take as given: its surroundings, headings and title."""
        if span not in self._passages:
            self._passages[span] = self._passage(span)
        return self._passages[span]

    def _passage(self, span: Span) -> str:
        snapshot, layout = self.snapshot, layout_of(self.snapshot)
        if snapshot.computed:
            return snapshot.text
        before, after = headed_context(snapshot, span, CONTEXT_CHARS)
        about = [snapshot.title, file_words(snapshot.url), snapshot.venue, *snapshot.authors]
        host = re.sub(r"^\w+://([^/:]*).*", lambda url: re.sub(r"\d", "", url[1]), snapshot.url)
        parts = [*about, host, *layout.path_at(span.start), self.caption(span)]
        return "\n".join(filter(None, [*parts, before, span.cut(snapshot.text), after]))

    def dateline(self, passages: Sequence[str]) -> str:
        """As much of the publication date as these passages leave unsaid."""
        published = str(self.snapshot.published or "")
        # With the arguments of a comparison, which then finds the text parsed.
        if not published or (said := parse_text("\n".join(passages), self.language, dateline="")).years:
            return ""
        return " ".join(map(str, ParsedText(published, "en").years)) if said.dates else published

    def caption(self, span: Span) -> str:
        """The line above the table that the span lies in, which often gives its unit."""
        inside = layout_of(self.snapshot).overlapping(span)
        header = self.sentences[inside.start].header if inside else None
        above = self.snapshot.text[max(0, header.start - 300) : header.start] if header else ""
        line = above.rstrip().rpartition("\n")[2]
        return "" if line.endswith("|") else line  # The last row of another table is no caption.

    def setting(self, span: Span) -> str:
        """The title, headings and caption that a row stands under."""
        return "\n".join(
            [self.snapshot.title, *layout_of(self.snapshot).path_at(span.start), self.caption(span)]
        )

    def locate(self, claim: ParsedText, limit: int, lacks: Sequence[Fact] | None = None) -> list[Span]:
        """The few sentences that together hold most of the claim, best first. With `lacks`, most of those."""
        if self.snapshot.computed:  # Only its output is a result, and that is quoted whole.
            return []
        worth = self._worth(claim)
        digits = {term for term in claim.terms if term[0].isdigit()}
        fits: dict[int, float] = defaultdict(float)
        for term, value in worth.items():
            for index in self._places[term]:
                fits[index] += value
        ranks = defaultdict(float, fits)
        for term in sorted(digits):
            for index in self._places.get(term, ()):
                ranks[index] += _FACT_WORTH
        foreign = claim.language != self.language
        # A figure may be written otherwise, and across languages only figures can lead the way.
        others = self._with_digits if foreign else range(min(len(self.sentences), 2 * _CANDIDATES))
        order = sorted({*ranks, *others}, key=lambda index: (-ranks[index], index))
        wanted = set(claim.facts if lacks is None else lacks)
        left, chosen = order[: _CANDIDATES * (20 if foreign else 1)], list[Span]()

        @cache
        def holds(index: int) -> set[Fact]:
            facts = self._facts_held(claim, self.sentences[index].span) if wanted else set()
            return {fact for fact in facts if not foreign or fact.kind in ("figure", "date")}

        def gain(index: int, facts: set[Fact]) -> float:
            new = sum(worth[t] for t in sorted(worth.keys() & self.terms[index])) if lacks is None else 0
            return new + _FACT_WORTH * len(facts) + (fits[index] / 4 if new or facts else 0)

        while len(chosen) < limit:
            best, most = None, 0.0
            for index in left:
                # Reading facts is slow, so it is spared a sentence that would lose even with all of them.
                if gain(index, wanted) > most and (own := gain(index, holds(index) & wanted)) > most:
                    best, most = index, own
            if best is None:
                break
            chosen.append(self.sentences[best].span)
            left.remove(best)
            wanted -= holds(best)
            worth = {term: value for term, value in worth.items() if term not in self.terms[best]}
        return chosen

    def bearing(self, claim: ParsedText, span: Span) -> float:
        """How far a sentence is about what the claim says, and not just about whom and when, as a cover is."""
        text = span.cut(self.snapshot.text)
        said = claim.content.intersection(terms(text))
        is_heading = text.startswith("|") and sum(map(bool, cells_of(text))) == 1  # Of the rows below it.
        words = sum(
            worth * (_NAMING_WORTH if is_heading or term in self._naming else 1)
            for term, worth in self._worth(claim).items()
            if term in said
        )
        facts = [f for f in self._facts_held(claim, span) if f.kind != "name" and not YEAR.fullmatch(f.text)]
        return words + _FACT_WORTH * len(facts)

    @cached_property
    def _naming(self) -> set[str]:
        """The terms of its title, of its file's name, and of the lines that it opens with."""
        opening = (unit.span.cut(self.snapshot.text) for unit in self.sentences[:_COVER_LINES])
        cover = takewhile(lambda line: not line.endswith(tuple(".!?。！？|")), opening)
        return set(terms(" ".join([self.snapshot.title, file_words(self.snapshot.url), *cover])))

    def _worth(self, claim: ParsedText) -> dict[str, float]:
        return {
            t: math.log(1 + len(self.sentences) / n) for t in sorted(claim.content) if (n := self.counts[t])
        }

    @cached_property
    def gives_scales(self) -> bool:
        """Whether it says anywhere that figures are in thousands or the like."""
        return _SCALED.search(self.snapshot.text) is not None

    def mentions(self, span: Span) -> list[Mention]:
        """The figures and dates of the sentences and rows that a span touches."""
        layout, text = layout_of(self.snapshot), self.snapshot.text
        units = (self.sentences[index].span for index in layout.overlapping(span))
        whole = dict.fromkeys(line_at(text, u.start) if layout.table_at(u.start) else u for u in units)
        for unit in (unit for unit in whole if unit not in self._mentions):
            if layout.table_at(unit.start) and (cells := Table(self.snapshot, unit).cells(unit)):
                self._mentions[unit] = list(row_mentions(cells, self.language))
            else:
                self._mentions[unit] = self._in_prose(unit)
        return [mention for unit in whole for mention in self._mentions[unit]]

    def mentions_around(self, span: Span) -> list[Mention]:
        """Those that a reader would take as given with a quote: near it, in its headings, and the day of issue."""
        snapshot = self.snapshot
        near = Span(0, len(snapshot.text)) if snapshot.computed else widened(snapshot, span, CONTEXT_CHARS)
        lines = [*self.setting(span).split("\n"), file_words(snapshot.url)]
        about = [mention for line in lines for mention in mentions_in(parse_text(line, self.language))]
        dateline = self.dateline([self.passage(span)]) if snapshot.published else ""
        issued = mentions_in(parse_text(dateline, "en"))
        return [*self.mentions(near), *about, *issued]

    def _in_prose(self, sentence: Span) -> list[Mention]:
        """Figures that a reader of PDFs left outside their table are still in its scale."""
        found = mentions_in(parse_text(sentence.cut(self.snapshot.text), self.language))
        above = widened(self.snapshot, sentence, CONTEXT_CHARS).cut(self.snapshot.text) if found else ""
        return [replace(mention, figures=with_captions(mention.figures, above)) for mention in found]

    def _facts_held(self, claim: ParsedText, span: Span) -> set[Fact]:
        if span not in self._units:
            above = f"{self.caption(span)} {head_of(self.snapshot, span).scale_line}"
            self._units[span] = ParsedText(f"{above}\n{span.cut(self.snapshot.text)}", self.language)
        return set(claim.facts).difference(missing(claim, self._units[span]))


class Quote(NamedTuple):
    page: IndexedPage
    span: Span

    @property
    def text(self) -> str:
        return self.span.cut(self.page.snapshot.text)
