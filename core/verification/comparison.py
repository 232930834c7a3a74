"""A claim held against its quotes: what conflicts, what was not found, and the verdict without a model."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from longdive.core.evidence import Span
from longdive.core.text.markdown import blank
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import layout_of, split_sentences
from longdive.core.text.words import is_unspaced, terms
from longdive.core.verdicts import Verdict
from longdive.core.verification.conflicts.alignment import Alignment
from longdive.core.verification.conflicts.mentions import Mention, mentions_in
from longdive.core.verification.conflicts.rivals import Stated
from longdive.core.verification.fact_match import Fact, ParsedText, missing, parse_text
from longdive.core.verification.passage_search import IndexedPage, Quote
from longdive.core.verification.raised_text import with_carets, without_note_marks
from longdive.core.verification.table_cells import states_cell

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


class ClaimComparison:
    """A claim held against its quotes.

    `given` is text whose figures and dates need no source, and `before` is the statement before the claim.
    """

    def __init__(self, claim: ParsedText, quotes: Sequence[Quote], given: str = "", before: str = "") -> None:
        self.claim, self.quotes, self._given, self._before = claim, quotes, given, before
        by_language: dict[str, dict[IndexedPage, list[str]]] = {}
        for page, span in quotes:
            by_language.setdefault(page.language, {}).setdefault(page, []).append(page.passage(span))
        self.computed = any(page.snapshot.computed for page, _ in quotes)
        self.passages = [
            parse_text(
                "\n".join(chain(*pages.values())),
                language,
                dateline="; ".join(page.dateline(texts) for page, texts in pages.items()),
            )
            for language, pages in (by_language or {claim.language: {}}).items()
        ]
        self.comparable = not self.computed and set(by_language) <= {claim.language}

    @property
    def conflicts(self) -> list[Fact]:
        """What the cited text gives otherwise, and wrong arithmetic. It overrules the judge."""
        return self._alignment.conflicts if self.claim.figures or self.claim.dates else []

    @cached_property
    def unfound(self) -> list[Fact]:
        """What code merely failed to find. The judge is asked about it."""
        amounts = any(fact.kind in ("figure", "date") for fact in self.absent)
        settled = self._alignment.known | {fact.text for fact in self.conflicts} if amounts else set()
        return [
            fact._replace(firm=False) if self._is_named_elsewhere(fact) else fact
            for fact in self.absent
            if fact.text not in settled
        ]

    @property
    def lacks(self) -> list[Fact]:
        return [*self.conflicts, *self.unfound]

    @cached_property
    def absent(self) -> list[Fact]:
        """What no passage has, though it may be known or worked out."""
        first, *others = (missing(self.claim, p, figures_only=self.computed) for p in self.passages)
        return [fact for fact in first if all(fact in other for other in others)]

    @cached_property
    def _alignment(self) -> Alignment:
        stated: dict[Mention, Stated] = {}
        for page, span in self.quotes:
            snapshot = page.snapshot
            wordless = snapshot.computed or page.language != self.claim.language
            quoted = page.mentions(span)
            for mention in [*quoted, *page.mentions_around(span)]:
                if mention in quoted or mention not in stated:
                    unsure = snapshot.computed or mention.cell is not None or page.gives_scales
                    stated[mention] = Stated(mention, mention in quoted, wordless, unsure)
        given = mentions_in(parse_text(self._given, self.claim.language))
        return Alignment(self.claim, list(stated.values()), given, {fact.text for fact in self.absent})

    def _is_named_elsewhere(self, fact: Fact) -> bool:
        """A source does not name its subject in every sentence, so only a judge can tell if a quote is about it."""
        words = set(terms(fact.text)) if fact.kind == "name" and fact.firm else set()
        return bool(words) and any(words <= page.counts.keys() for page, _ in self.quotes)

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
        if self.comparable and self.coverage < _TOO_LITTLE and not self.conflicts:
            return "unsupported", "Little of this is in the source."
        if lacks := [fact for fact in self.lacks if self.comparable or fact.firm]:
            grave = any(fact.instead or (fact.firm and self._is_grave(fact)) for fact in lacks)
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
    """For the reader and the repairer: each conflict, and then what was only not found."""
    said = [
        f"{one_line(fact.working, 80)} gives {fact.instead}, not {fact.text}."
        if fact.working
        else f"The source gives “{one_line(fact.instead, 160)}”, not “{one_line(fact.text, 60)}”."
        for fact in lacks[:4]
        if fact.instead
    ]
    named = ", ".join(
        f"the {fact.kind} “{one_line(fact.text, 60)}”" for fact in lacks[:4] if not fact.instead
    )
    return " ".join([*said, f"Not found in the cited text: {named}."] if named else said)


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
