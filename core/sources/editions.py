"""Sources that are mostly one text: which are mere copies, and where the others differ."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cached_property, lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from longdive.core.evidence import Note, Snapshot, Span
from longdive.core.sources.fingerprints import may_share_text
from longdive.core.text.sentences import TextStructure, layout_of
from longdive.core.text.stopwords import NEGATION
from longdive.core.text.table_headers import head_of, table_header
from longdive.core.text.words import terms

# Two sources are one text if they share this much of the shorter: under one title, and under any.
_SHARED_UNDER_A_TITLE, _SHARED = 0.5, 0.8
_REVISED = 0.5  # The share of its terms that a sentence keeps when it is revised.
_MARGIN_CHARS = 1000
_SHORT_CHARS = 80
_TYPOGRAPHY = str.maketrans("‘’“”‐‑", "''\"\"--")
_BOILERPLATE = re.compile(
    r"\W*(?:(?:advertisement|share|print|subscribe|read more|back to top)\W*$|share (?:this|on)\b|follow us\b|"
    r"(?:subscribe to|sign up for) our\b|(?:we|this (?:web)?site) uses? cookies|(?:copyright )?©|copyright \d{4}|"
    r"all rights reserved|(?:this \w+ (?:was )?)?(?:originally|first) (?:published|appeared) (?:on|in|at|by)\b|"
    r"(?:mirrored|reposted|republished) (?:from|by|with)\b)",
    re.IGNORECASE,
)


def wording(text: str) -> str:
    """A sentence as it is compared."""
    return " ".join((text if text.isascii() else text.translate(_TYPOGRAPHY)).split())


def name_of(snapshot: Snapshot) -> str:
    """Its title without figures, since a title often has the edition's year."""
    return re.sub(r"[\W\d_]+", "", snapshot.title).casefold()


def setting_of(snapshot: Snapshot, span: Span) -> str:
    """What must be the same too for a like quote to say the same: a row's header, or a few words' heading."""
    is_short = span.end - span.start < _SHORT_CHARS
    heading = "".join(layout_of(snapshot).path_at(span.start)[-1:]) if is_short else ""
    return wording(f"{'' if heading in snapshot.title else heading} {table_header(snapshot, span)}")


# One step compares its sources several times. These last as long as the layout is cached.
_wordings: WeakKeyDictionary[TextStructure, tuple[list[str], set[str], int]] = WeakKeyDictionary()


class Edition:
    """A snapshot as the sentences that it says."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.name = snapshot, name_of(snapshot)

    @cached_property
    def layout(self) -> TextStructure:
        return layout_of(self.snapshot)

    @cached_property
    def _text(self) -> tuple[list[str], set[str], int]:
        if self.layout not in _wordings:
            wordings = [wording(self.snapshot.text[start:end]) for start, end, _ in self.layout.sentences]
            # A note's `date` property tells editions apart, and is no change in what they say.
            dateline = f"date: {self.snapshot.published}"
            wordings = ["date:" if text.lstrip("- ").lower() == dateline else text for text in wordings]
            _wordings[self.layout] = wordings, (said := set(wordings)), sum(map(len, said))
        return _wordings[self.layout]

    @property
    def wordings(self) -> list[str]:
        return self._text[0]

    @property
    def said(self) -> set[str]:
        return self._text[1]

    @property
    def size(self) -> int:
        return self._text[2]

    def is_like(self, other: "Edition") -> bool:
        if not may_share_text(self.snapshot, other.snapshot):
            return False
        share = _SHARED_UNDER_A_TITLE if self.name and self.name == other.name else _SHARED
        return sum(map(len, self.said & other.said)) >= share * min(self.size, other.size) > 0

    def supersedes(self, other: "Edition") -> bool:
        """Whether it is a later edition. An excerpt is none, and nor is a like text under another title."""
        this, that = self.snapshot, other.snapshot
        is_later = bool(this.published and that.published and this.published > that.published)
        is_whole = this.extent == "full" and self.size >= other.size / 2
        return is_later and is_whole and self.name == other.name and self.is_like(other)

    def place_of(self, other: "Edition", index: int) -> int | None:
        """Which sentence here says what that one of the other does: the same words, in the same setting."""
        if not (places := self._places.get(other.wordings[index])):
            return None
        heading, head = other._setting(index)
        alike = (
            place
            for (own_heading, own_head), place in places.items()
            if own_head == head and (own_heading == heading or not (own_heading and heading))
        )
        return next(alike, None)

    def places_of(self, said: str) -> list[int]:
        return list(self._places.get(said, {}).values())

    def lacks(self, other: "Edition", indexes: Iterable[int]) -> list[int]:
        """Those of the other's sentences that this does not say, boilerplate aside."""
        return [
            index
            for index in indexes
            if self.place_of(other, index) is None and not _BOILERPLATE.match(other.wordings[index])
        ]

    def covers(self, other: "Edition") -> bool:
        return not self.lacks(other, range(len(other.wordings)))

    def head_at(self, index: int) -> str:
        return wording(head_of(self.snapshot, self.layout.sentences[index].span).text)

    @cached_property
    def _places(self) -> dict[str, dict[tuple[str, str], int]]:
        places: dict[str, dict[tuple[str, str], int]] = {}
        for index, said in enumerate(self.wordings):
            places.setdefault(said, {}).setdefault(self._setting(index), index)
        return places

    def _setting(self, index: int) -> tuple[str, str]:
        """A sentence may mean something else under another heading, and a row under another header."""
        heading = "".join(self.layout.path_at(self.layout.sentences[index].start)[-1:])
        return "" if heading in self.snapshot.title else wording(heading), self.head_at(index)


def families(snapshots: Iterable[Snapshot]) -> list[list[Edition]]:
    """The sources grouped by the text that they share, all in the order given."""
    found: list[list[Edition]] = []
    for edition in map(Edition, {snapshot.id: snapshot for snapshot in snapshots}.values()):
        if family := next((family for family in found if any(map(edition.is_like, family))), None):
            family.append(edition)
        else:
            found.append([edition])
    return found


def newest_first(family: Sequence[Edition]) -> list[Edition]:
    """Those that have no date keep their places."""
    dated = [edition for edition in family if edition.snapshot.published]
    newest = iter(sorted(dated, key=lambda edition: edition.snapshot.published or date.min, reverse=True))
    return [next(newest) if edition.snapshot.published else edition for edition in family]


def in_reading_order(family: Sequence[Edition]) -> list[Edition]:
    """The first is read in full, and the others where they differ.

    That is the newest, unless the others only add to the first: a mirror is often dated after its original.
    """
    order = list(family) if all(other.covers(family[0]) for other in family[1:]) else newest_first(family)
    longest = max(edition.size for edition in family)
    return sorted(order, key=lambda edition: edition.size < longest / 2)


def without_copies(family: Sequence[Edition]) -> list[Edition]:
    """Without those that say nothing more than one that is read before them."""
    kept: list[Edition] = []
    for edition in in_reading_order(family):
        if not any(other.covers(edition) for other in kept):
            kept.append(edition)
    return kept


def first_editions(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    """One source for each text: the one that is read in full."""
    return [in_reading_order(family)[0].snapshot for family in families(snapshots)]


def drop_mirrors(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    """Without those that say nothing of their own. The edition to read in full takes its family's best place."""
    places = {snapshot.id: place for place, snapshot in enumerate(snapshots)}
    kept = {
        places[member.snapshot.id]: edition.snapshot
        for family in families(snapshots)
        for member, edition in zip(family, without_copies(family), strict=False)
    }
    return [kept[place] for place in sorted(kept)]


class Difference(NamedTuple):
    """Where sentences that the leading edition lacks would stand in it."""

    counterpart: int  # The offset in the leading edition of what stands in their place, or else next to it.
    is_at_edge: bool  # They only open or close a copy of the same date, as a site's own words do.
    changes_a_fact: bool  # They are like the counterpart, but for a figure or a negation.


def difference(lead: Edition, other: Edition, own: Sequence[int]) -> Difference:
    """`own` holds the indexes of the other's sentences."""

    def shared(indexes: range) -> int | None:
        return next((p for index in indexes[:200] if (p := lead.place_of(other, index)) is not None), None)

    before, after = shared(range(own[0] - 1, -1, -1)), shared(range(own[-1] + 1, len(other.wordings)))
    between = range(0 if before is None else before + 1, len(lead.wordings) if after is None else after)
    said = [other.wordings[index] for index in own]
    # Words that are the same, under another header or heading, need no search.
    likeness = {place: 1.0 for sentence in said for place in lead.places_of(sentence)[:1]}
    for place in [] if likeness else other.lacks(lead, between[:20]):
        likeness[place] = max(_likeness(lead.wordings[place], sentence) for sentence in said)
    place = max(likeness, key=likeness.__getitem__, default=(after or 0) if before is None else before)
    dates = {lead.snapshot.published, other.snapshot.published} - {None}
    sentences = [other.layout.sentences[index] for index in own]
    opens = before is None and sentences[-1].end < _MARGIN_CHARS
    closes = after is None and len(other.snapshot.text) - sentences[0].start < _MARGIN_CHARS
    is_revised = likeness.get(place, 0) >= _REVISED
    changes_a_fact = is_revised and all(_facts(sentence) != _facts(lead.wordings[place]) for sentence in said)
    return Difference(
        lead.layout.sentences[place].start, (opens or closes) and len(dates) < 2, changes_a_fact
    )


class Editions:
    """Answers questions about quotes from sources among which there may be editions of one text."""

    def __init__(self, snapshots: Collection[Snapshot]) -> None:
        self._families = {
            edition.snapshot.id: (edition, family)
            for family in families(snapshots)
            if len(family) > 1
            for edition in family
        }

    def __bool__(self) -> bool:
        """Whether there are any."""
        return bool(self._families)

    def superseded(self, snapshot_id: str, span: Span) -> date | None:
        """The date of the newest edition, if that no longer says all of the quote."""
        if not (newest := self._successors.get(snapshot_id)):
            return None
        edition = self._families[snapshot_id][0]
        return newest.snapshot.published if newest.lacks(edition, edition.layout.overlapping(span)) else None

    @cached_property
    def _successors(self) -> dict[str, Edition | None]:
        return {
            id: next((other for other in newest_first(family) if other.supersedes(edition)), None)
            for id, (edition, family) in self._families.items()
        }

    def rivals(self, note: Note, others: Iterable[Note]) -> list[Note]:
        """Those that quote what another edition says in this note's place."""
        return [other for other in others if self.differ(note, other)]

    def differ(self, one: Note, another: Note) -> bool:
        """Whether two quotes are the same place in two editions, which do not say the same there."""
        ids = one.snapshot_id, another.snapshot_id
        if ids[0] == ids[1] or any(id not in self._families for id in ids):
            return False
        (first, family), (second, other_family) = (self._families[id] for id in ids)
        these, those = first.layout.overlapping(one.span), second.layout.overlapping(another.span)
        if family is not other_family or not (second.lacks(first, these) or first.lacks(second, those)):
            return False
        return any(_likeness(first.wordings[a], second.wordings[b]) >= _REVISED for a in these for b in those)


def _facts(text: str) -> tuple[list[str], int]:
    return re.findall(r"\d+", text), len(NEGATION.findall(text))


@lru_cache(maxsize=256)
def _terms_of(sentence: str) -> frozenset[str]:
    return frozenset(terms(sentence))


def _likeness(one: str, other: str) -> float:
    first, second = _terms_of(one), _terms_of(other)
    return len(first & second) / max(len(first), len(second), 1)
