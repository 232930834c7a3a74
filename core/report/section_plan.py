"""Which notes each planned section is written from, how long it is, and how it is divided among calls."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

from longdive.core.evidence import Note, Span
from longdive.core.research.checklist import entries_of
from longdive.core.research.outline import PlannedSection
from longdive.core.research.types import Brief, Topic
from longdive.core.run_kinds import RunKind
from longdive.core.text.words import terms

SHORT_REPORT_WORDS = 1500  # Up to this, one call writes it.
_SHORTEST_SECTION = 50
_ONE_FACT_CHARS = 400
_MOST_WORDS = 50_000  # As the setting allows.
_SECTIONS_SHARE = 0.85  # Of a length that the user asked for. The opening has the rest.
# What a section can be made of its notes: at most, and at least where every finding is asked for.
_WORDS_WITHOUT_NOTES, _MOST_WORDS_A_NOTE, FEWEST_WORDS_A_NOTE = 120, 70, 30


def place_notes(
    outline: Sequence[PlannedSection],
    notes: Sequence[Note],
    topics: Mapping[str, Topic],
    titles: Mapping[str, str],
) -> list[list[Note]]:
    """For each of its items a note goes to the one section that has that item, and to any that sums it up.

    Its words decide among several such sections, and for a note that answers no item. `titles` are by snapshot.
    """
    placed: list[list[Note]] = [[] for _ in outline]
    own = [index for index, section in enumerate(outline) if not section.sums_up] or list(range(len(outline)))
    words = [set(terms(f"{section} {' '.join(section.items)}")) for section in outline]
    uses = Counter(term for some in words for term in some)
    planned = {item for section in outline for item in section.items}
    told: dict[tuple[str, Span], Note] = {}
    covered: set[str] = set()

    for note in notes:
        topic = topics.get(note.topic_id)
        found = set(
            terms(f"{note.point} {note.why} {titles[note.snapshot_id]} {topic.title if topic else ''}")
        )
        fits = [sum(1 / uses[term] for term in sorted(found & some)) for some in words]

        def owners(items: Sequence[str]) -> list[int]:
            return [index for index in own if set(items) & set(outline[index].items)]

        if items := [item for item in note.answers if item in planned]:
            places = {max(some, key=fits.__getitem__) for item in items if (some := owners([item]))}
            places |= {i for i, s in enumerate(outline) if s.sums_up and set(items) & set(s.items)}
        else:
            near = owners(topic.items if topic else []) or own
            places = {max(near, key=lambda index: (fits[index], -len(placed[index])))}
        # Two researchers who found one short quote would have it told in two sections.
        first = told.setdefault((note.snapshot_id, note.span), note)
        if first.topic_id != note.topic_id and len(note.quote) < _ONE_FACT_CHARS and set(items) <= covered:
            continue
        covered.update(items)
        for index in places:
            placed[index].append(note)
    return placed


def section_words(
    brief: Brief,
    outline: Sequence[PlannedSection],
    placed: Sequence[Sequence[Note]],
    kind: RunKind,
    given: int | None,
) -> list[int]:
    """The plan's lengths, held to the notes that are `placed` in each. A `given` total is shared out in proportion."""
    wanted = []
    for section, notes in zip(outline, placed, strict=True):
        words = section.words or kind.report_words // len(outline)
        if not section.sums_up and (notes or section.items):
            owed = len(notes) if brief.each_document else len(entries_of(notes))
            words = max(words, FEWEST_WORDS_A_NOTE * owed)
            words = min(words, _WORDS_WITHOUT_NOTES + _MOST_WORDS_A_NOTE * len(notes))
        wanted.append(max(1, words))
    most = min(_MOST_WORDS, brief.most_words) * _SECTIONS_SHARE if brief.most_words else kind.most_words
    # A length that was asked for goes to the sections that have the notes for it.
    planned = sum(section.words for section in outline) if brief.most_words else 0
    scale = (given or min(most, max(planned, sum(wanted)))) / sum(wanted)
    return [max(_SHORTEST_SECTION, round(words * scale)) for words in wanted]


def divide(
    notes: Sequence[Note],
    count: int,
    group_of: Callable[[Note], tuple[int, ...]],
    size_of: Callable[[Note], int],
) -> list[list[Note]]:
    """About so many shares of equal size. A group stays together unless it is more than a share."""
    share = math.ceil(sum(map(size_of, notes)) / max(1, count))
    shares: list[list[Note]] = [[]]
    used = 0
    for _, members in groupby(sorted(notes, key=lambda note: (group_of(note), note.span)), key=group_of):
        group = list(members)
        for unit in [group] if sum(map(size_of, group)) <= share else [[note] for note in group]:
            size = sum(map(size_of, unit))
            if shares[-1] and used + size > share * 1.15:
                shares, used = [*shares, []], 0
            shares[-1] += unit
            used += size
    return shares
