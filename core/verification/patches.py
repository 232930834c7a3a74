"""A model's new words for a claim: whether they may take its place, and where its citations go in them."""

import re
from collections.abc import Container, Sequence
from difflib import SequenceMatcher

from longdive.core.i18n import phrase
from longdive.core.report.clean_draft import clean_draft
from longdive.core.text.markdown import CELL_BORDER, CITATIONS, URL, blocks, mask, splice
from longdive.core.text.sanitize import one_line
from longdive.core.verification.dates import same_date
from longdive.core.verification.fact_match import ParsedText, squash
from longdive.core.verification.quantities import same_quantity
from longdive.core.verification.statements import cite, end_of_words

_WORDS_CUT = 2  # As when "always" or "in every case" goes, which qualifies a claim.
_WORD = re.compile(r"\w+|[^\w\s]")


def patched(old: str, new: str, labels: Sequence[str], addresses: Container[str] = ()) -> str:
    """The new words, citing `labels` where the old ones did. Empty unless they can stand in their place.

    They may give the `addresses` of its sources, but no others, and may lose none of its links.
    """
    words = cite(one_line(new, 2 * len(old) + 200), [])
    new = clean_draft(words, (), addresses).body
    removed = phrase("en", "link_removed")
    if new.count(removed) > words.count(removed):
        return ""
    if _count_links(new) < max(_count_links(old), _count_links(words)):
        return ""
    # A stray backtick or dollar could pair with one in the next sentence, and hide what lies between.
    stray = re.search(r"(?<!\\)`|\$\$|\\[\[(]|\\$", mask(new))
    is_one_piece = [block.kind for block in blocks(new)] == ["paragraph"] and "\n" not in new
    if stray or not is_one_piece or not any(map(str.isalnum, new)):
        return ""
    if len(CELL_BORDER.findall(new)) != len(CELL_BORDER.findall(old)):
        return ""
    return cite(_with_citations_of(old, new), labels)


def only_drops(old: ParsedText, new: ParsedText, quoted: str) -> bool:
    """Whether the new words leave out a figure, a date, a name or a clause, and put nothing in its place.

    A rounder figure or a vaguer date takes its place only if the `quoted` passages give it so.
    """
    lost = _not_in(old, new)
    gained = [
        text for text in _not_in(new, old) if not _is_vague(text, new, old) or squash(text) in squash(quoted)
    ]
    return (
        len(lost) > len(gained)
        or len(_names_not_in(old, new)) > len(_names_not_in(new, old))
        or (new.terms <= old.terms and len(old.content - new.content) > _WORDS_CUT)
    )


def _count_links(markdown: str) -> int:
    return len(URL.findall(markdown))


def _not_in(text: ParsedText, other: ParsedText) -> set[str]:
    """The figures and dates that the other text does not give just as exactly."""
    figures = {(figure.value, figure.measure, figure.size) for figure in other.figures}
    figures |= {(date.year, "year", 1) for date in other.dates}
    dates = {(date.year, date.month, date.day) for date in other.dates}
    same = {f.text for f in text.figures if (f.value, f.measure, f.size) in figures}
    same |= {d.text for d in text.dates if (d.year, d.month, d.day) in dates}
    return ({f.text for f in text.figures} | {d.text for d in text.dates}) - same


def _is_vague(words: str, new: ParsedText, old: ParsedText) -> bool:
    """Whether a figure or date of the new text is a count in words, or one of the old text put less exactly."""
    return any(
        figure.loose
        or any(same_quantity(figure, other) for other in old.figures if other.size == figure.size)
        for figure in new.figures
        if figure.text == words
    ) or any(
        same_date(date, other, old.years) for date in new.dates for other in old.dates if date.text == words
    )


def _names_not_in(text: ParsedText, other: ParsedText) -> set[str]:
    """Those of which the other text lacks a word."""
    words = set(re.findall(r"\w+", other.text.casefold()))
    names = (" ".join(name).casefold() for name, _ in text.names)
    return {name for name in names if not words.issuperset(re.findall(r"\w+", name))}


def _with_citations_of(old: str, new: str) -> str:
    """A citation in the middle of a sentence stays after the words that it followed."""
    citations = [found for found in CITATIONS.finditer(mask(old)) if found.end() < end_of_words(old)]
    if not citations:
        return new
    words = list(_WORD.finditer(CITATIONS.sub(lambda found: " " * len(found[0]), old)))
    new_words, prose = list(_WORD.finditer(new)), mask(new)
    changes = SequenceMatcher(None, [w[0] for w in words], [w[0] for w in new_words], autojunk=False)
    follows = {}  # By the number of old words before a place, that of new ones.
    for kind, first, last, new_first, new_last in changes.get_opcodes():
        follows[last] = new_last
        if kind == "equal":
            follows |= {first + n: new_first + n for n in range(1, last - first)}
    edits = []
    for found in citations:
        if count := follows.get(sum(word.end() <= found.start() for word in words)):
            at = new_words[count - 1].end()
            if prose[at : at + 1] in (" ", ",", ";", "，", "；"):
                edits.append((at, at, f" {found[0]}"))
    marked = splice(new, edits)
    closing = [found[0] for found in CITATIONS.finditer(mask(old)) if found.end() >= end_of_words(old)]
    at = end_of_words(marked)
    return splice(marked, [(at, at, f" {''.join(closing)}")] if closing else [])
