"""Choosing, by rule, the part of a passage to quote and how well it answers."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from longdive.core.evidence import Note, Passage, Sentence, Snapshot, Span
from longdive.core.no_model.query_match import Question, heading_terms, names_in, subject_of
from longdive.core.report.source_names import is_file_url
from longdive.core.research.document_card import label_of
from longdive.core.text.sentences import HEADING_JOINT, layout_of, line_at
from longdive.core.text.table_headers import cells_of
from longdive.core.text.words import terms, words

QUOTE_CHARS = 480
_STUB_CHARS = 60
_OPENING_CHARS = 300
LEANS_BACK = re.compile(
    r"(?:This|That|These|Those|It|Its|They|Their|He|His|She|Her|However|But|Also|And|So|Thus|Therefore|"
    r"Otherwise|Instead|Such|Here|Then|For example|In this|Dies\w{0,2}|Sie|Er|Dabei|Daher|Il|Elle|Cela|Esto|"
    r"Это|Он|Она|Однако)\b|这|它|其|该|此|因此|但|他|她|これ|それ|この|その|しかし|이것|그러나"
)
_STATEMENT_END = re.compile(r"""[.!。！।:：|]["'”’」)）`]{0,2}(?:\s|$)|[。！]""")


def _is_a_file(snapshot: Snapshot) -> bool:
    """As against a web page, or one record of many in a file."""
    return is_file_url(snapshot.url) and "#" not in snapshot.url


def known_as(snapshot: Snapshot) -> str:
    """Words that say which document is meant, so that none of its passages has to repeat them.

    A file is also known by the names that it opens with, as a contract is by its parties.
    """
    lines = snapshot.text[:_OPENING_CHARS].splitlines() if _is_a_file(snapshot) else []
    opening = next((line for line in lines if line and not line.startswith("#")), "")
    return " ".join([label_of(snapshot), *([] if opening.startswith("|") else names_in(opening))])


def implied_words(asked: Question, quote: str, snapshot: Snapshot) -> frozenset[str]:
    """In the very file that a question names, half of a compound stands for it: "notice" for "notice period"."""
    label, names = set(terms(known_as(snapshot))), terms(" ".join(names_in(asked.text)))
    if not (names and _is_a_file(snapshot) and label.issuperset(names)):
        return frozenset()
    said = set(terms(quote)) - label
    held = {keyword.word for keyword in asked.keywords if keyword.terms <= said}
    return frozenset(word for pair in pairwise(words(asked.text)) if held.intersection(pair) for word in pair)


def best_quote(passage: Passage, snapshot: Snapshot, asked: Sequence[Question]) -> Span:
    """The run of sentences that holds most of what was asked and can be read alone."""
    text = snapshot.text
    # A few words on a line of their own, such as a byline, are not where the passage opens.
    prose = (
        unit
        for unit in passage.sentences
        if unit.end - unit.start >= _STUB_CHARS or line_at(text, unit.start) != unit[:2]
    )
    opening = next(prose, passage.span)

    def worth(span: Span) -> float:
        found = set(terms(span.cut(text)))
        held = sum(question.coverage(found) for question in asked) / len(asked)
        opens = span.start == opening.start
        is_stub = span.end - span.start < _STUB_CHARS
        has_example = "```" in span.cut(text)
        lacks_lead_in = text.startswith("```", span.start)
        return (
            held
            + 0.15 * opens
            + 0.2 * (has_example and not lacks_lead_in)
            - 0.2 * is_stub
            - 0.15 * bool(LEANS_BACK.match(text, span.start))
        )

    return max(_windows(passage.sentences, snapshot), key=worth)


def _windows(sentences: Sequence[Sentence], snapshot: Snapshot) -> Iterator[Span]:
    text, is_code = snapshot.text, layout_of(snapshot).is_code
    for first, opening in enumerate(sentences):
        if first and is_code(opening.start):
            continue  # An example comes with its lead-in.
        last = first
        for following in sentences[first + 1 :]:
            if following.header and any(
                unit.header not in (None, following.header) for unit in sentences[first : last + 1]
            ):
                break  # A quote has one table's header and scale.
            promised = text[sentences[last].end - 1] in ":：`" or is_code(following.start)
            if following.end - opening.start > QUOTE_CHARS * (2.5 if promised else 1):
                break
            last += 1
        while last > first and text[sentences[last].end - 1] in ":：":
            last -= 1  # It announces something that is not in the quote.
        yield Span(opening.start, sentences[last].end)


def named_rows(question: Question, passage: Passage, snapshot: Snapshot) -> list[Span]:
    """The rows with a cell that the question names, if it leaves hardly a word unexplained.

    A row has no sentence around its values, so it cannot repeat the verb: Bob "earns" what is under "salary".
    """
    rows = []
    for unit in passage.sentences:
        if unit.header:
            row = unit.span.cut(snapshot.text)
            named = [cell for cell in cells_of(row) if any(map(str.isalpha, cell)) and question.names(cell)]
            if named:
                held = set(
                    terms(f"{known_as(snapshot)} {passage.heading} {unit.header.cut(snapshot.text)} {row}")
                )
                if question.telling.weight - question.telling.held(held) < 1.5:
                    rows.append(unit.span)
    return rows


def answer_score(question: Question, passage: Passage, snapshot: Snapshot, span: Span) -> float:
    """From 0 to 1. The question's words count in the quote, more so in one sentence, and in its headings."""
    text, layout = snapshot.text, layout_of(snapshot)
    inside = layout.overlapping(span)
    sentences = [terms(text[layout.sentences[i].start : layout.sentences[i].end]) for i in inside]
    said = [term for sentence in sentences for term in sentence]
    heading = passage.heading.rpartition(HEADING_JOINT)[2] or subject_of(snapshot)
    above = {*terms(known_as(snapshot)), *heading_terms(passage.heading)}
    named, on_topic = _topic(question, heading)
    earlier = layout.sentences[inside.start - 1] if inside.start else None
    opens_section = not earlier or layout.path_at(span.start) != layout.path_at(earlier.start)
    neighbours = set(pairwise(said))
    score = (
        0.35 * question.coverage({*said, *above, *named})
        + 0.1 * question.coverage({*said, *named})
        + 0.15 * max(question.coverage({*sentence, *named}) for sentence in sentences)
        + (0.3 if opens_section else 0.2) * on_topic
        + 0.1 * sum(pair in neighbours for pair in question.pairs) / max(2, len(question.pairs))
    )
    stands_alone = 0.9 if LEANS_BACK.match(text, span.start) and not opens_section else 1.0
    return score * _prose_share(span, snapshot) * stands_alone


def _topic(question: Question, heading: str) -> tuple[set[str], float]:
    """The question's terms that a heading has, and from 0 to 1 how nearly the two are about one thing."""
    if set(heading_terms(heading)) - set(terms(heading)) >= question.terms:
        return set(question.terms), 1.0
    about = Question(re.sub(r"^[\d.]+ ", "", heading))
    # Identifiers clip their words: DictReader reads dictionaries.
    alike = [
        (asked, term)
        for asked in question.terms
        for term in about.terms
        if asked == term
        or (
            min(len(asked), len(term)) > 3
            and " " not in heading
            and (asked.startswith(term) or term.startswith(asked))
        )
    ]
    named = {asked for asked, _ in alike}
    matched = {term for _, term in alike}
    # A dotted name is about its last part: subprocess.TimeoutExpired.output is not about timeouts.
    is_member = " " not in heading and matched.isdisjoint(terms(heading.rpartition(".")[2]))
    on_topic = math.sqrt(question.coverage(named) * about.coverage(matched))
    return (set(), 0.5 * on_topic) if is_member else (named, on_topic)


def _prose_share(span: Span, snapshot: Snapshot) -> float:
    """From 0.5 to 1. Menus, tables of contents and bare code repeat a question's words and say little."""
    layout = layout_of(snapshot)
    units = [layout.sentences[index] for index in layout.overlapping(span)]
    prose = [snapshot.text[unit.start : unit.end] for unit in units if not layout.is_code(unit.start)]
    stated = sum(
        len(unit) * (0.5 if unit.startswith("|") else 1)
        for unit in prose
        if _STATEMENT_END.search(unit[-4:]) or len(unit) > 160
    )
    share = min(1.0, 1.5 * stated / max(1, sum(map(len, prose))))
    has_example = 0 < len(prose) < len(units)
    return 0.5 + 0.5 * share * min(1.0, 0.2 + 0.6 * has_example + stated / 150)


def is_example_for(note: Note, best: Note, snapshots: Mapping[str, Snapshot]) -> bool:
    """Whether it quotes code from the same section as the best note."""
    if note.snapshot_id != best.snapshot_id or "```" not in note.quote:
        return False
    path_at = layout_of(snapshots[note.snapshot_id]).path_at
    return path_at(note.span.start) == path_at(best.span.start)
