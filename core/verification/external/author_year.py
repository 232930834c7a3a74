"""Citations by author and year, in brackets as "(Alder, 2019)" or in the sentence as "Alder et al. (2019)"."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longdive.core.text.words import fold, is_unspaced
from longdive.core.verification.dates import MONTHS
from longdive.core.verification.external.reference_lists import Entry

_YEAR = r"(?:(?:1[5-9]|20)\d\d(?:[a-z]\b)?(?![\d%])|n\. ?d\.(?:-[a-z]\b)?|in press|forthcoming)"
_YEARS = rf"\[?{_YEAR}\]?(?:[,;，] ?(?:{_YEAR}|(?<=[a-z],)[a-z]\b(?!\.)|(?<=[a-z], )[a-z]\b(?!\.)))*"
_PAGES = (
    r"(?:(?:, ?(?:(?:pp?|ch|chap|chapter|sec|section|para|table|figure|fig|S)\.? ?)?|: ?)"
    r"\d{1,4}(?:\.\d+)?(?: ?[–-] ?\d{1,4})?(?: ?ff?\.)?)?"
)
_NAME = r"(?:d['’]|al-)?[^\W\d_a-zß-ÿа-я][^\W\d_]*+(?:[-'’.][^\W\d_]++)*+\.?"
_OTHERS = r"[*_]?(?:et\.?\sal\b\.?|and\s(?:colleagues|others|co-?workers)|u\.\s?a\.|и\sдр\.)[*_]?\.?"
_JOINT = r"(?:,?\s(?:and|\\?&|&amp;|und|et|y|e|и|of|for|on|the|van|von|de[rnl]?|da|di|la|le)(?=\s))*,?\s|、"
_NAMES = rf"(?<![^\W\d_])(?P<names>{_NAME}(?:(?:{_JOINT}){_NAME}){{0,9}})(?P<others>,?\s{_OTHERS})?"
_BRACKETS = re.compile(r"\\?[(（\[]((?:[^()（）\[\]]|\[\w{2,12}\]){4,600}?)\\?[)）\]]")
_INSIDE = re.compile(
    rf"(?:\b(?:van|von|de[rnl]?|da|di|la|le)\s)*{_NAMES}(?:\s\[[A-Z]+\])?[,，]?\s?(?P<years>{_YEARS}){_PAGES}"
)
_BEFORE = re.compile(rf"{_NAMES}(?:['’]s?)?[*_]*(?:\s\([A-Z]+\))?\s?\Z")
_ONLY_YEARS = re.compile(rf"(?:[A-Z]{{2,}}, )?(?P<years>{_YEARS}){_PAGES}")
_UNBRACKETED = re.compile(rf"{_OTHERS}(?P<cut>,?\s(?P<years>{_YEAR}))")
_FILLER = re.compile(
    r"\b(?:see|also|e\.g|i\.e|cf|and|but|for example|compare|sources?|as cited in|cited in|reviewed in|vgl)\b"
    r"|[\W_]",
    re.IGNORECASE,
)
_ENTRY_YEAR = re.compile(rf"(?:[(（]|[.,，。] ?)(?:[A-Z][a-z]+\.? (?:\d\d?, )?)?({_YEAR})")
_AUTHORS_END = re.compile(r"(?<=[^\W\d_]{2})\.\s|[“\"。]")
_NEXT_AUTHOR = re.compile(r"[,;&，、]|\s(?:and|und)\s")
_LOOK_BACK = 160


class Work(NamedTuple):
    """An entry of the list, as a citation would name it."""

    entry: Entry
    first: list[str]  # The words of its first author.
    names: set[str]
    authors: int
    year: str


class Cited(NamedTuple):
    """What to cut from the text, and the entries that it names. `kept` are other words of the same brackets."""

    start: int
    end: int
    entries: list[Entry]
    kept: str = ""
    credited: str = ""  # The authors, where the sentence itself names them.


def works_of(entries: Sequence[Entry]) -> list[Work]:
    works: list[Work] = []
    for entry in entries:
        if not (year := _ENTRY_YEAR.search(entry.words)):
            continue
        head = entry.words[: year.start()]
        if works and not any(map(str.isalpha, head)):  # A rule stands for the authors above.
            works.append(works[-1]._replace(entry=entry, year=_year(year[1])))
            continue
        authors = [
            words for part in _NEXT_AUTHOR.split(_AUTHORS_END.split(head)[0]) if (words := _words(part))
        ]
        if authors:
            # An organisation is also cited by its initials, stated or not.
            whole = _words(re.sub(r"[(\[].*", "", _AUTHORS_END.split(head)[0]))
            short = {"".join(word[0] for word in whole), *map(fold, re.findall(r"[(\[]([A-Z]{2,})", head))}
            first = [*authors[0], *(name for name in short if len(name) > 2 or name.upper() in head)]
            count = 3 if re.search(_OTHERS, head) else len(authors)
            works.append(Work(entry, first, {*_words(head), *first}, count, _year(year[1])))
    return works


def find_author_years(prose: str, works: Sequence[Work]) -> Iterator[Cited]:
    """A name and a year are a citation only if the list has them, or if nothing else is written that way."""
    if not works:
        return
    brackets = list(_BRACKETS.finditer(prose))
    for match in brackets:
        start = match.start() - (prose[match.start() - 1 : match.start()] == " ")
        if years := _ONLY_YEARS.fullmatch(match[1]):
            yield from _in_sentence(prose, start, match.end(), years["years"], works)
        elif found := _in_brackets(match[1], works):
            yield Cited(start, match.end(), *found)
    for match in _UNBRACKETED.finditer(prose):
        if not any(other.start() < match.start() < other.end() for other in brackets):
            yield from _in_sentence(prose, *match.span("cut"), match["years"], works)


def named_in(words: str, works: Sequence[Work]) -> list[Entry]:
    """What a footnote such as "Alder (2019), p. 4" refers to."""
    found = _in_brackets(re.sub(r"[()]", "", words), works)
    return found[0] if found else []


def _in_sentence(prose: str, start: int, end: int, years: str, works: Sequence[Work]) -> Iterator[Cited]:
    if not (before := _BEFORE.search(prose[max(0, start - _LOOK_BACK) : start])):
        return
    # The capitals may begin before the authors do: "In Norway, Birch and Cedar (2021)".
    for name in re.finditer(_NAME, before["names"]):
        if re.search(r"(?:\band|&) \Z", before["names"][: name.start()]):
            continue
        names = before["names"][name.start() :]
        if entries := _listed(names, bool(before["others"]), years, works):
            yield Cited(start, end, entries, credited=names + (before["others"] or ""))
            return
    if before["others"]:
        yield Cited(start, end, [_unlisted(before["names"].split()[-1] + before["others"], years)])


def _in_brackets(inside: str, works: Sequence[Work]) -> tuple[list[Entry], str] | None:
    found = []
    for match in _INSIDE.finditer(inside):
        names = re.sub(r"^(?:See|Cf\.|E\.g\.,?|Sources?|Compare)\s", "", match["names"])
        found.append((match, _listed(names, bool(match["others"]), match["years"], works)))
    any_listed = any(listed for _, listed in found)
    entries, rest = [], inside
    for match, listed in found:
        words = _words(match["names"])
        is_author = any(words[:1] == work.first[:1] for work in works) and "," in match[0]
        is_citation = match["others"] or "&" in match["names"] or is_author or any_listed
        if listed or (is_citation and words and words[-1] not in MONTHS):
            entries += listed or [_unlisted(match["names"] + (match["others"] or ""), match["years"])]
            rest = rest.replace(match[0], "", 1)
    kept = rest.strip(" ,;") if _FILLER.sub("", rest) else ""
    return (entries, re.sub(r"[;,]? ?\b(?:see(?: also)?|cf\.)$", "", kept)) if entries else None


def _listed(names: str, has_others: bool, years: str, works: Sequence[Work]) -> list[Entry]:
    """An entry for each year. None at all if the list has none of them."""
    words = _words(re.sub(r"['’]s$", "", names))
    if is_unspaced(names):  # No space shows where a name begins.
        has_others = names.endswith(("等", "等人"))
        own = re.sub("等人?$", "", names)
        theirs = [work for work in works if work.first[0] in own and own.endswith(tuple(work.names))]
    else:
        theirs = [work for work in works if words and words[0] in work.first and work.names.issuperset(words)]
    count = 3 if has_others else min(3, len([part for part in _NEXT_AUTHOR.split(names) if _words(part)]))
    entries, any_listed, last = [], False, ""
    for written in re.findall(rf"{_YEAR}|\b[a-z]\b", years):
        year = last = last[:4] + written if len(written) == 1 else _year(written)
        # Without its letter, a year may mean any of that year's works.
        dated = [w for w in theirs if w.year == year] or [w for w in theirs if w.year[:4] == year]
        fitting = [work for work in dated if min(3, work.authors) == count] or dated
        entries += [work.entry for work in fitting] or [_unlisted(names, year)]
        any_listed |= bool(fitting)
    return entries if any_listed else []


def _unlisted(names: str, years: str) -> Entry:
    return Entry(f"[{' '.join(names.split())}, {years}]", [])


def _year(written: str) -> str:
    return written.replace(" ", "")


def _words(names: str) -> list[str]:
    """Those with a capital, without initials."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"\b(?:[A-Z]\.-?)+|(?<=[a-z] )[A-Z]{1,2}\b", " ", names))
    return [fold(word) for word in words if len(word) > 1 and not word.islower()]
