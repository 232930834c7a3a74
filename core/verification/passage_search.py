"""Finding what in a source bears on a claim, and what can be said of the two without a model."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, takewhile
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.report.source_names import file_words
from longdive.core.report.types import Verdict
from longdive.core.text.markdown import blank
from longdive.core.text.name_keys import YEAR
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import layout_of, split_sentences
from longdive.core.text.table_headers import cells_of, head_of, headed_context
from longdive.core.text.words import detect_language, is_unspaced, terms
from longdive.core.verification.fact_match import Fact, ParsedText, missing, parse_text, underived
from longdive.core.verification.raised_text import with_carets, without_note_marks
from longdive.core.verification.table_cells import states_cell

CONTEXT_CHARS = 200
_CANDIDATES = 30
_FACT_WORTH = 6.0  # About that of a term which one sentence of a long page has.
_NAMING_WORTH = 0.1  # What is left of the worth of a term that names the document.
_COVER_LINES = 3
# Shares of a claim's terms that its passages hold. Under the first it is flagged, under the second unsupported.
_ENOUGH, _TOO_LITTLE = 0.55, 0.3
_NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no(?!\.)|never|neither|nor|none|cannot|nicht|kein\w{0,2}|nie|pas|jamais|nunca|não|"
    r"не)\b|n['’]t\b|不(?![仅但同过少断久到足])|[没沒]|未(?!来)|[无無](?![论线])|并非",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:without|un(?:able|like|known)\w*|fail\w*|lack\w*|refus\w*|den(?:y|ie)\w*)\b")
REFERS_BACK = re.compile(
    r"(?:\w+,? ){0,2}(?:it|its|they|their|this|that|these|those|he|she|his|her|both|such)\b|[它其这這该該此他她]",
    re.IGNORECASE,
)
_BULLET_OR_FOOTNOTE = re.compile(r"^(?:> ?)*(?:[-*+•]|\d{1,3}[.)]) |(?<=[.,;:!?”。])(?:\[\d{1,3}\])+")
_MARK_AFTER_STOP = re.compile(r"(?<=[.!?”\"])(?:\^\w[\w,–-]*|[⁰¹²³⁴-⁹]+)(?=\s)")
_EMPHASIS = re.compile(r"(\*\*|(?<!\w)(?:\*|__?))(?=\S)(.{1,700}?)(?<=\S)\1", re.DOTALL)
# After a digit, a straight quotation mark may be feet or inches, and an exclamation mark a factorial.
_QUOTATION_MARK = re.compile(r"""[`“”„‘’«»「」『』]|(?<!\d)["']""")
_PUNCTUATION = re.compile(r"(?:[.,;:…]|(?<!\d)!)+(?=[\s)]|$)|[。，、；：！]")
_CLAUSE_END = re.compile(r"[,;:，；：。]|\b(?:but|and|while|although|because|which|who)\b")


class IndexedPage:
    """A snapshot, indexed for finding the sentences that bear on a claim."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.sentences = snapshot, layout_of(snapshot).sentences
        middle = max(0, len(snapshot.text) // 2 - 750)
        self.language = detect_language(snapshot.text[middle : middle + 1500])

    @cached_property
    def terms(self) -> list[set[str]]:
        return [set(terms(self.snapshot.text[start:end])) for start, end, _ in self.sentences]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(term for found in self.terms for term in found)

    def passage(self, span: Span) -> str:
        """A quote with all that a reader would take as given: its surroundings, headings and title."""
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
        published, said = str(self.snapshot.published or ""), parse_text("\n".join(passages), self.language)
        if not published or said.years:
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
        fits = [sum(worth[t] for t in sorted(worth.keys() & found)) for found in self.terms]
        ranks = [fit + _FACT_WORTH * len(digits & found) for fit, found in zip(fits, self.terms, strict=True)]
        foreign = claim.language != self.language
        order = sorted(range(len(fits)), key=lambda index: -ranks[index])
        if foreign:  # Only figures can lead the way, and they may be written otherwise.
            order = [i for i in order if ranks[i] or any(term[0].isdigit() for term in self.terms[i])]
        wanted = set(claim.facts if lacks is None else lacks)
        holds = {}
        for index in order[: _CANDIDATES * (20 if foreign else 1)]:
            facts = wanted & self._facts_held(claim, self.sentences[index].span) if wanted else set()
            holds[index] = {fact for fact in facts if not foreign or fact.kind in ("figure", "date")}
        chosen: list[Span] = []

        def gain(index: int) -> float:
            new = sum(worth[t] for t in sorted(worth.keys() & self.terms[index])) if lacks is None else 0
            facts = len(holds[index] & wanted)
            return new + _FACT_WORTH * facts + (fits[index] / 4 if new or facts else 0)

        while holds and len(chosen) < limit and gain(best := max(holds, key=gain)):
            chosen.append(self.sentences[best].span)
            wanted -= holds.pop(best)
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

    def _facts_held(self, claim: ParsedText, span: Span) -> set[Fact]:
        above = f"{self.caption(span)} {head_of(self.snapshot, span).scale_line}"
        sentence = ParsedText(f"{above}\n{span.cut(self.snapshot.text)}", self.language)
        return set(claim.facts).difference(missing(claim, sentence))


class Quote(NamedTuple):
    page: IndexedPage
    span: Span

    @property
    def text(self) -> str:
        return self.span.cut(self.page.snapshot.text)


class ClaimComparison:
    """A claim held against its quotes.

    `given` is text whose figures the claim may also use, and `before` is the statement before the claim.
    """

    def __init__(self, claim: ParsedText, quotes: Sequence[Quote], given: str = "", before: str = "") -> None:
        self.claim, self.quotes, self._given, self._before = claim, quotes, given, before
        by_language: dict[str, dict[IndexedPage, list[str]]] = {}
        for page, span in quotes:
            by_language.setdefault(page.language, {}).setdefault(page, []).append(page.passage(span))
        self.computed = any(page.snapshot.computed for page, _ in quotes)
        self.passages = [
            parse_text(
                "\n".join([*chain(*pages.values()), given if self.computed else ""]),
                language,
                dateline="; ".join(page.dateline(texts) for page, texts in pages.items()),
            )
            for language, pages in (by_language or {claim.language: {}}).items()
        ]
        self.comparable = not self.computed and set(by_language) <= {claim.language}

    @cached_property
    def lacks(self) -> list[Fact]:
        first, *others = (missing(self.claim, p, figures_only=self.computed) for p in self.passages)
        lacks = underived(self.claim, [fact for fact in first if all(fact in other for other in others)])
        # A figure that the user stated needs no source, but only a judge can tell if the claim uses it so.
        unstated = missing(self.claim, parse_text(self._given, self.claim.language)) if lacks else []
        excused = [
            f for f in lacks if self._is_named_elsewhere(f) or (f.kind == "figure" and f not in unstated)
        ]
        return [fact._replace(firm=False) if fact in excused else fact for fact in lacks]

    def _is_named_elsewhere(self, fact: Fact) -> bool:
        """A source does not name its subject in every sentence, so only a judge can tell if a quote is about it."""
        words = set(terms(fact.text)) if fact.kind == "name" and fact.firm else set()
        return bool(words) and any(words <= page.counts.keys() for page, _ in self.quotes)

    @property
    def conflicts(self) -> list[Fact]:
        """What rules out `supported`, whatever a judge says."""
        return [fact for fact in self.lacks if fact.firm]

    @property
    def unfound(self) -> list[Fact]:
        """What code merely failed to find. The judge is asked about it."""
        return [fact for fact in self.lacks if fact not in self.conflicts]

    @property
    def conflicts_if_inferred(self) -> list[Fact]:
        """A conclusion may also work out a figure from those that are quoted."""
        if not self.conflicts:
            return []
        quoted = [f for quote in self.quotes for f in ParsedText(quote.text, quote.page.language).figures]
        return underived(self.claim, self.conflicts, [figure for figure in quoted if not figure.loose])

    @cached_property
    def coverage(self) -> float:
        found = set[str]().union(*(passage.terms for passage in self.passages))
        return len(self.claim.content & found) / len(self.claim.content) if self.claim.content else 1.0

    @property
    def verbatim(self) -> bool:
        """Whole sentences only, since a part of one can say the opposite of the whole."""
        wanted = _verbatim(self.claim.written)
        for quote in self.quotes if wanted else ():
            parts = [(0, len(quote.text)), *sentence_spans(quote.text)]
            for start, end in parts:
                span = Span(quote.span.start + start, quote.span.start + end)
                said = quote.text[start:end]
                is_same = wanted in (_verbatim(said), _verbatim(without_note_marks(said)))
                if is_same and self._same_setting(quote.page, span):
                    return True
        return False

    @cached_property
    def is_a_cell(self) -> bool:
        """Whether it says what one cell of a quoted row does, and nothing more."""
        return self.comparable and any(
            states_cell(self.claim, page.snapshot, span, page.setting(span)) for page, span in self.quotes
        )

    def _same_setting(self, page: IndexedPage, span: Span) -> bool:
        """The same words say something else under another header, or when "it" is something else."""
        text, inside = page.snapshot.text, layout_of(page.snapshot).overlapping(span)
        if self.claim.caption:
            header = page.sentences[inside.start].header if inside else None
            return header is not None and _verbatim(header.cut(text)) == _verbatim(self.claim.caption)
        if not REFERS_BACK.match(self.claim.text):
            return True
        previous = page.sentences[inside.start - 1].span.cut(text) if inside.start else ""
        return _verbatim(self._before) in (_verbatim(previous), _verbatim(without_note_marks(previous)))

    def verdict(self) -> tuple[Verdict, str]:
        """Without a model. Code can flag a claim or find it word for word or in a cell, and no more."""
        if self.verbatim:
            return "computed" if self.computed else "supported", "The source says this word for word."
        if self.is_a_cell:
            return "supported", "A table of the source has this figure in this row and column."
        if self.comparable and self.coverage < _TOO_LITTLE:
            return "unsupported", "Little of this is in the source."
        if lacks := self.lacks if self.comparable else self.conflicts:
            grave = any(fact.firm and self._is_grave(fact) for fact in lacks)
            return "unsupported" if grave else "partial", describe(lacks)
        if self.comparable and negation_differs(self.claim, [quote.text for quote in self.quotes]):
            return "partial", "Only one of the claim and its source has a negation here."
        if self.comparable and self.coverage < _ENOUGH:
            return "partial", "Much of this wording is not in the source."
        return "unchecked", "Code found nothing amiss, which proves nothing."

    def _is_grave(self, fact: Fact) -> bool:
        """A date that the source is silent on is a detail; one that it gives otherwise is an error."""
        if fact.kind != "date" or not self.quotes:
            return fact.kind != "name"
        best = ParsedText(self.quotes[0].text, self.quotes[0].page.language)
        return any(other.kind == "date" for other in missing(best, self.claim, figures_only=True))


def sentence_spans(quote: str) -> list[Span]:
    """A note's mark after a full stop does not hide it."""
    return [sentence.span for sentence in split_sentences(_MARK_AFTER_STOP.sub(blank, quote))]


def negation_differs(claim: ParsedText, quotes: Sequence[str]) -> bool:
    sentences = [quote[a:b] for quote in quotes for a, b in sentence_spans(quote)]
    near = sorted(sentences, key=lambda text: -len(claim.content.intersection(terms(text))))
    denials = [words for text in near for words in _denied(text, claim.language, _NEGATION, _DENIAL)]
    if mine := _denied(claim.text, claim.language, _NEGATION):
        return not all(any(words & other or not other for other in denials) for words in mine if words)
    theirs = _denied(near[0], claim.language, _NEGATION) if near and not _DENIAL.search(claim.text) else []
    return any(len(words & claim.content) * 2 > len(words) for words in theirs)


def describe(lacks: Sequence[Fact]) -> str:
    named = ", ".join(f"the {fact.kind} “{one_line(fact.text, 60)}”" for fact in lacks[:4])
    return f"Not found in the cited text: {named}."


def _denied(text: str, language: str, *signs: re.Pattern[str]) -> list[set[str]]:
    """For each negation, the terms that follow it in its clause."""
    clauses = [_CLAUSE_END.split(text[match.end() :])[0] for sign in signs for match in sign.finditer(text)]
    starts = [clause[:8] if is_unspaced(clause) else " ".join(clause.split()[:6]) for clause in clauses]
    return [ParsedText(start, language).content for start in starts]


def _verbatim(text: str) -> list[str]:
    """Its words and signs, without spacing, quotation marks, emphasis or the punctuation of a sentence."""
    text = _BULLET_OR_FOOTNOTE.sub("", unicodedata.normalize("NFC", with_carets(one_line(text))).strip("| "))
    text = _EMPHASIS.sub(r"\2", _EMPHASIS.sub(r"\2", text))  # Bold may hold italics.
    return re.findall(r"\d+|[^\W\d]+|\S", _PUNCTUATION.sub(" ", _QUOTATION_MARK.sub("", text)))
