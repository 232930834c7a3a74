"""Reading the citations of anyone's report: numbers, footnotes, authors and years, and links all become labels."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from longdive.core.text.markdown import HIDDEN, LABEL, blocks, mask, splice, sub_prose
from longdive.core.text.sanitize import one_line, printable
from longdive.core.urls import canonical_url
from longdive.core.verification.external.author_year import find_author_years, named_in, works_of
from longdive.core.verification.external.bare_numbers import find_bare_numbers
from longdive.core.verification.external.inline_html import as_seen
from longdive.core.verification.external.own_downloads import without_marks
from longdive.core.verification.external.reference_lists import (
    ADDRESS,
    BARE_ADDRESS,
    LINK,
    LINK_TEXT,
    Entry,
    SourceList,
    link_address,
    source_lists,
    take_definitions,
    take_loose_entries,
    trimmed,
)
from longdive.core.verification.external.tables import with_bracketed_columns, with_citations_in_place
from longdive.core.verification.raised_text import find_raised, with_carets
from longdive.core.verification.statements import plain
from longdive.core.verification.types import ExternalReport, cited_page

_LONGEST_RANGE = 50
_NAME_TIMES = 3
_NUMBERS = r"\d{1,4}(?: ?[,，、;–-] ?\d{1,4}){0,30}"
_KIND = r"(?:web|cite|citation|source|ref): ?(?=\d)"
_MARKER = re.compile(
    rf"(?<![!\\])\[(?P<text>(?!\^|E?\d+\]|{_KIND})[^\[\]\n]+)\]\[(?P<name>(?!E\d+\])[^\[\]\n]*)\]|\[(?P<note>\^[^\]\s]+)\]"
    rf"|\^?\\?[\[【](?:{_KIND})?(?P<numbers>{_NUMBERS})(?:†[^\]】\n]*|, pp?\. ?{_NUMBERS})?\\?[\]】](?:\^(?!\w))?"
    # What a chat's own window would have shown as a citation. The copy has no address for it.
    r"|(?P<token>\ue200?(?:file)?cite(?:\ue202?turn\d+[a-z]+\d+)+\ue201?|:contentReference\[oaicite:\d+\]\{index=\d+\})"
)
_RAISED = re.compile(r"\^[\d,–^-]*\d\^?|[⁰¹²³⁴-⁹]+(?:[,˒⁻–-][⁰¹²³⁴-⁹]+)*")
_PLACEHOLDER = re.compile(
    r"[\W\d_]*|(?:source|link|ref|来源)s?\W*\d*|\S+\.[a-z]{2,}(?:/\S*)?(?: ?\+\d+)?", re.IGNORECASE
)
_LINKS_ASIDE = re.compile(
    r"[(（](?:(?:see|sources?|via|来源)[:： ]*)?"
    rf"((?:\[{LINK_TEXT}\]\((?:[^\s()]|\([^\s()]*\))*\)[ ,;，、]*)+)[)）]",
    re.IGNORECASE,
)
_LABELS_ASIDE = re.compile(
    r"[(（](?:(?:see|sources?|via|来源)[:： ]*)?((?:\[E\d+\][ ,;，、]*)+)[)）]|((?:\[E\d+\][ ,;，、]*)+\[E\d+\])",
    re.IGNORECASE,
)
_SAME_AGAIN = re.compile(r"(?:ibid|id|ebd)\b", re.IGNORECASE)


def read_citations(markdown: str, url: str) -> ExternalReport:
    """`url` is the report's own, which relative links start from. The title is empty if it has none."""
    text = "\n".join(printable(markdown).replace(HIDDEN, "").splitlines()) + "\n"
    text, quotes = without_marks(re.sub(r"\A---\n(?:\w+:.*\n(?:[ -].*\n)*?)+---\n", "", text))
    text, notes = take_definitions(as_seen(sub_prose(LABEL, lambda label: f"({label[1]})", text)), url)
    lists = list(source_lists(text, url))
    reader = _Reader(url, notes, lists)
    body = "".join(reader.label(part, numbered) for part, numbered in _parts(text, lists))
    title = next((plain(block.content) for block in blocks(body) if block.rank == 1), "")
    quoted: dict[str, list[str]] = {}
    for reference, number in reader.labels:
        if number in quotes:
            quoted.setdefault(reference, []).extend(quotes[number])
    return ExternalReport(
        title=one_line(title, 300),
        body=with_citations_in_place(body),
        references=[reference for reference, _ in reader.labels],
        printed=[number for _, number in reader.labels],
        highest=reader.highest,
        quotes=quoted,
        authors=reader.authors,
    )


def _parts(text: str, lists: Sequence[SourceList]) -> Iterator[tuple[str, dict[str, Entry]]]:
    """The text without its lists, and what its numbers mean. Chapters may each have a list that starts at 1."""
    ranked = sorted(lists, key=lambda found: (not found.is_numbered, found.is_aside))
    main = [found for found in ranked if found.is_numbered and not found.is_aside] or ranked[:1]
    borders = [0, *(found.end for found in main[:-1]), len(text)]
    for index, (start, end) in enumerate(pairwise(borders)):
        numbered: dict[str, Entry] = {}
        for found in [*main[index:], *main[:index], *(other for other in ranked if other.is_numbered)]:
            numbered = found.by_number() | numbered
        cuts = [(found.start - start, found.end - start, "") for found in lists if start <= found.start < end]
        yield splice(text[start:end], cuts), numbered


class _Reader:
    def __init__(self, url: str, notes: Mapping[str, Entry], lists: Sequence[SourceList]) -> None:
        self.url = url
        self.works = works_of([entry for found in lists for entry in found.entries])
        self.notes = self._followed(notes)
        self.entries: dict[str, list[str]] = {}  # By number or name, what it refers to.
        self.cited: dict[tuple[str, int | None], str] = {}  # The first spelling of each address.
        self.labels: dict[tuple[str, str], str] = {}  # By reference and printed number.
        self.numbers: dict[tuple[str, int | None], str] = {}  # Under which the list at hand has an address.
        self.highest = 0
        self.authors: dict[str, list[str]] = {}

    def label(self, text: str, numbered: Mapping[str, Entry]) -> str:
        text, loose = take_loose_entries(text, self.url)
        is_printed = any(entry.number for entry in numbered.values())
        listed = {**loose, **numbered} if is_printed else {**numbered, **loose}
        self.entries = self._followed(listed) | self.notes
        self.numbers = {_key(e.targets[0]): e.number for e in reversed(listed.values())}
        names = [*(name for name, entry in listed.items() if entry.number), *self.notes]
        self.highest = max([self.highest, *(int(_printed(name) or 0) for name in names)])
        linked = self._label_links(with_bracketed_columns(text) if self.entries else text)
        titles = " ".join(entry.words for entry in listed.values())
        text = self._label_numbers(linked, titles)
        text = self._label_authors(text, len(LABEL.findall(text)) - len(LABEL.findall(linked)))
        return sub_prose(_LABELS_ASIDE, lambda match: "".join(re.findall(r"\[E\d+\]", match[0])), text)

    def _followed(self, entries: Mapping[str, Entry]) -> dict[str, list[str]]:
        """A note with no address may point on: to the note before it, or to the list by author and year."""
        targets, last = {}, list[str]()
        for name, entry in entries.items():
            if entry.addresses:
                last = entry.addresses
            elif not (last and _SAME_AGAIN.match(entry.words)):
                works = [work for work in named_in(entry.words, self.works) if work.addresses]
                last = [url for work in works for url in work.addresses] or entry.targets
            targets[name] = last
        return targets

    def _label_links(self, text: str) -> str:
        def links_alone(match: re.Match[str]) -> str:
            return "".join(map(self._cite_link, LINK.finditer(match[1])))

        # An address that a PDF also links is cited once, by the link, which no line break has cut.
        text = sub_prose(re.compile(rf"(?<![(<]){BARE_ADDRESS}(?: \S+?)?(?=\[\]\(<)"), lambda _: "", text)
        text = sub_prose(re.compile(rf"\[{_NUMBERS}\](?=\[\]\(<)"), lambda _: "", text)
        text = sub_prose(LINK, self._link, sub_prose(_LINKS_ASIDE, links_alone, text))
        return sub_prose(ADDRESS, self._address, text)

    def _label_numbers(self, text: str, titles: str) -> str:
        """A report keeps to one style, so a doubtful number counts only if no other style is more common."""
        prose = mask(text)
        markers = list(_MARKER.finditer(prose))
        bracketed = sum(bool(match["note"] or self._is_listed(match["numbers"] or "")) for match in markers)
        raised = [match for match in _RAISED.finditer(prose) if self._is_raised_citation(match)]
        named = Counter(
            map(_with_word, raised)
        )  # A name, such as Transformer², has the same number each time.
        raised = [m for m in raised if named[name := _with_word(m)] < _NAME_TIMES or not name[0].isupper()]
        bare = find_bare_numbers(prose, titles, self._is_listed)
        if len(raised) < max(bracketed, len(bare)):  # After a word, it may be part of a name.
            raised = [match for match in raised if not prose[match.start() - 1].isalnum()]
        if len(bare) <= max(bracketed, len(raised), len(LABEL.findall(prose))):
            bare = [n for n in bare if n.form == "after stop" and n.is_clear and len(bare) >= bracketed]
        found = [*((*match.span(), with_carets(match[0])) for match in raised), *(n[:3] for n in bare)]
        edits = [
            (start, end, self._listed(numbers))
            for start, end, numbers in sorted(found)
            if not re.search(r"\[[^\]]*\Z", prose[max(0, start - 20) : start])
        ]
        return sub_prose(_MARKER, self._marker, splice(text, edits))

    def _label_authors(self, text: str, by_number: int) -> str:
        found, edits = list(find_author_years(mask(text), self.works)), []
        if len(found) < by_number:  # Then "Paris (2024)" does not cite the numbered entry that opens so.
            found = list(find_author_years(mask(text), [w for w in self.works if not w.entry.number]))
        for cited in sorted(found):
            targets = [target for entry in cited.entries for target in entry.targets]
            kept = f" ({cited.kept})" if cited.kept and HIDDEN not in cited.kept else ""
            edits.append((cited.start, cited.end, f"{kept} {self._cite(targets)}"))
            for target in targets if cited.credited else ():
                credited = self.authors.setdefault(self.cited[_key(target)], [])
                credited += [] if (names := plain(cited.credited)) in credited else [names]
        return splice(text, edits)

    def _is_raised_citation(self, match: re.Match[str]) -> bool:
        before = with_carets(match.string[max(0, match.start() - 60) : match.start()])
        around = before + with_carets(match[0]) + match.string[match.end() : match.end() + 3]
        own = [found.kind for found in find_raised(around) if found.start == len(before)]
        return own == ["mark"] and self._is_listed(with_carets(match[0]))

    def _cite(self, references: list[str], number: str = "") -> str:
        """`number` is the one that the text prints."""
        labels = ""
        for reference in filter(None, references):
            key = _key(reference)
            cited = self.cited.setdefault(key, reference), (number or self.numbers.get(key, "")).lstrip("0")
            labels += self.labels.setdefault(cited, f"[E{len(self.labels) + 1}]")
        return labels

    def _cite_link(self, link: re.Match[str]) -> str:
        number = re.fullmatch(r"\W*(\d{1,3})\W*", link["text"])
        return self._cite(link_address(link, self.url), number[1] if number else "")

    def _link(self, link: re.Match[str]) -> str:
        if link["image"]:
            return ""
        label, text = self._cite_link(link), link["text"]
        if not label and re.fullmatch(r"\[?\d+\]?", text):  # A jump to the list of references.
            return f"[{text.strip('[]')}]"
        is_marker = _PLACEHOLDER.fullmatch(text) and not re.search(r"\d{4}|\d[.,]\d|[%$€£\x1a]", text)
        return label if label and (is_marker or ADDRESS.fullmatch(text)) else text + label

    def _address(self, match: re.Match[str]) -> str:
        if re.search(r"(?:\": ?|=|\()\"\Z", match.string[max(0, match.start() - 4) : match.start()]):
            return match[0]  # A value in code that has lost its fence.
        url = match["url"].rstrip(".,;:!?*_'”’")
        return self._cite([trimmed(url)]) + match["url"][len(url) :]

    def _marker(self, match: re.Match[str]) -> str:
        if match["text"]:
            known = self.notes.get(name := (match["name"] or match["text"]).casefold())
            if re.fullmatch(_NUMBERS, match["text"]):
                return self._listed(match["text"]) + self._listed(match["name"])
            if not known:  # As in "[sic][1]".
                return f"[{match['text']}]" + _MARKER.sub(self._marker, f"[{match['name']}]")
            is_aside = match.string[match.start() - 1] + match.string[match.end() :][:1] in ("()", "(,", " )")
            return ("" if is_aside else match["text"]) + self._cite(known, _printed(name))
        if match["token"]:
            return self._cite(["[{}]".format(" ".join(re.findall(r"turn\w+|oaicite:\d+", match["token"])))])
        if note := match["note"]:
            known = self.entries.get(note.casefold()) or self.entries.get(note[1:])
            return self._cite(known or [match[0]], _printed(note))
        numbers = match["numbers"]
        return (
            self._listed(numbers)
            if self._is_listed(numbers) or not re.match(r"0|\d{4}", numbers)
            else match[0]
        )

    def _look_up(self, numbers: str) -> dict[str, list[str] | None]:
        """What each number of "1, 3-5" refers to."""
        names: list[str] = []
        for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", numbers):
            names += map(str, range(int(first), min(int(last or first), int(first) + _LONGEST_RANGE) + 1))
        return {name: self.entries.get(name) or self.entries.get(f"^{name}") for name in names}

    def _is_listed(self, numbers: str) -> bool:
        return bool(found := self._look_up(numbers)) and all(found.values())

    def _listed(self, numbers: str) -> str:
        return "".join(
            self._cite(urls or [f"[{name}]"], name) for name, urls in self._look_up(numbers).items()
        )


def _with_word(raised: re.Match[str]) -> str:
    return re.split(r"\W", raised.string[max(0, raised.start() - 40) : raised.start()])[-1] + raised[0]


def _printed(name: str) -> str:
    """The number in the name of an entry or a note: 3, ^3, or ^1_3 where several texts each count from one."""
    return number[1] if (number := re.search(r"(?:^\^?|_)(\d{1,4})$", name)) else ""


def _key(reference: str) -> tuple[str, int | None]:
    return canonical_url(reference), cited_page(reference)
