"""Which notes are worth keeping, and which say the same."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from longdive.core.evidence import Note, Snapshot, Span
from longdive.core.report.source_names import is_file_url
from longdive.core.sources.editions import setting_of, wording
from longdive.core.text.stopwords import NEGATION
from longdive.core.text.table_headers import headed, header_rows
from longdive.core.text.words import terms

_DIGIT = re.compile(r"\d")
_FIGURE = re.compile(r"[-−]?\d+(?:[.,]\d+)*|[零一二两三四五六七八九十百千万亿]+|[%<>≤≥$€£¥]")
_COMPARISON = re.compile(
    r"\b(?:than|versus|vs|compared|whereas|unlike|twice|als|gegenüber|(?:plus|moins|más|menos|mais) \w+ que|"
    r"rispetto|чем)\b|比|高于|低于|超过|倍|より|보다",
    re.IGNORECASE,
)
_MECHANISM = re.compile(
    r"\b(?:because|due to|causes?|caused|leads? to|results? in|so that|therefore|by \w+ing|weil|dadurch|"
    r"parce|grâce|porque|debido|perché|потому|из-за)\b|因为|由于|导致|通过|因此|从而|ため|により|때문",
    re.IGNORECASE,
)
_EMPTY_PHRASE = re.compile(
    r"\b(?:(?:many|various|several|numerous) (?:factors|aspects|ways|things|reasons|benefits|challenges)|"
    r"plays? an? (?:\w+ )?role|(?:is|are) (?:very |an? )?(?:important|complex|interesting)|it depends|"
    r"(?:this|the) (?:article|page|post|source) (?:discusses|covers|explores|describes)|click here|read more|"
    r"(?:viele|verschiedene) faktoren|wichtige rolle|nombreux facteurs|rôle important|muchos factores|"
    r"papel importante|важную роль)\b|[很非][常]?重要|重要作用|重要意义|"
    r"[多各]种因素|很多因素|本文[介讨]|様々な要因|重要な役割|중요한 역할|다양한 요인",
    re.IGNORECASE,
)
_FILLERS = frozenset(terms("indeed also however moreover furthermore in fact and but so thus overall the a"))


def note_on(
    snapshot: Snapshot, span: Span, *, topic_id: str, point: str, why: str = "", confidence: float = 0.5
) -> Note:
    return Note(topic_id=topic_id, point=point, why=why, confidence=confidence, **_place(snapshot, span))


def moved(note: Note, snapshot: Snapshot, span: Span) -> Note:
    """The same note, quoting another version of its source."""
    return note.model_copy(update=_place(snapshot, span))


def _place(snapshot: Snapshot, span: Span) -> dict[str, Any]:
    spans = [span, *header_rows(snapshot, span)]
    return {"snapshot_id": snapshot.id, "spans": spans, "quote": span.cut(snapshot.text)}


def standalone_point(note: Note, snapshot: Snapshot) -> str:
    """Its point, for where its quote is not shown. A point may be only a copy of a table's row."""
    is_copied = "|" in note.point or wording(note.point) in wording(note.quote)
    point = headed(snapshot, note.span, note.point) if is_copied else note.point
    point += " (Read by a model in an image.)" if snapshot.image else ""
    return f"{point} (Not in the later edition of {note.superseded}.)" if note.superseded else point


def with_points_alone(notes: Sequence[Note], snapshots: Mapping[str, Snapshot]) -> list[Note]:
    return [
        note.model_copy(update={"point": standalone_point(note, snapshots[note.snapshot_id])})
        for note in notes
    ]


def best_notes(notes: Sequence[Note], limit: int | None) -> list[Note]:
    """The most telling notes, best first, without the vague ones."""
    return sorted((note for note in notes if not _is_vague(note)), key=_worth, reverse=True)[:limit]


def in_turns(notes: Sequence[Note]) -> list[Note]:
    """The first for each item and source, then the second for each, so that a list which is cut leaves none out."""
    taken: Counter[object] = Counter()
    turns: list[tuple[int, int, int]] = []
    for note in notes:
        group = note.snapshot_id, *note.answers[:1]
        taken[group] += 1
        taken[note.snapshot_id] += 1
        turns.append((taken[group], taken[note.snapshot_id], len(turns)))
    return [notes[index] for *_, index in sorted(turns)]


def _substance(text: str) -> float:
    signs = [(_DIGIT, 0.15), (_COMPARISON, 0.08), (_MECHANISM, 0.08)]
    return sum(bonus for sign, bonus in signs if sign.search(text))


def _worth(note: Note) -> float:
    return note.confidence * note.relevance * (1 + _substance(f"{note.point} {note.quote}"))


def _is_vague(note: Note) -> bool:
    """Vague is a stock phrase with next to nothing around it. Being short is not."""
    if not any(map(str.isalnum, note.quote)) or not any(map(str.isalnum, note.point)):
        return True
    rest, phrases = _EMPTY_PHRASE.subn(" ", note.point)
    return phrases > 0 and not _substance(f"{note.point} {note.quote}") and len(terms(rest)) < 9


class _Statement(NamedTuple):
    terms: tuple[str, ...]
    facts: tuple[tuple[str, ...], int]  # Its figures in order, and how many negations it has.

    @classmethod
    def of(cls, text: str) -> "_Statement":
        return cls(tuple(terms(text)), (tuple(_FIGURE.findall(text)), len(NEGATION.findall(text))))

    def repeats(self, other: "_Statement", *, loosely: bool) -> bool:
        """One changed word can reverse a sentence, so only a few words more at its ends are forgiven.

        Those may be an exception that an edition has added, so unless `loosely` they must say nothing.
        """
        short, long = sorted([self.terms, other.terms], key=len)
        extra = len(long) - len(short)
        if self.facts != other.facts or not short or extra > len(long) / 4:
            return False
        return any(
            long[skip : skip + len(short)] == short
            and (loosely or _FILLERS.issuperset(long[:skip] + long[skip + len(short) :]))
            for skip in range(extra + 1)
        )


def merge_notes(
    notes: Sequence[Note],
    snapshots: Mapping[str, Snapshot] = MappingProxyType({}),
    *,
    by_source: bool = False,
) -> list[Note]:
    """Each statement once, in order: the first note of it, with the best scores and all that it answers.

    Two sources that make one point in their own words both stay, since each is evidence. So do like rows
    under different headers, like words of which a later edition has dropped only one, and a second point
    from the same words, unless another researcher makes it for the same items. So do like words in two files
    that differ in title, as a clause of two contracts does, or with `by_source` in any two sources.
    """
    kept: list[Note] = []
    alike: dict[object, list[tuple[int, _Statement, _Statement]]] = {}
    for note in notes:
        quote, point = _Statement.of(note.quote), _Statement.of(note.point)
        snapshot = snapshots.get(note.snapshot_id)
        setting = setting_of(snapshot, note.span) if snapshot else ""
        source = note.snapshot_id if by_source else snapshot and is_file_url(snapshot.url) and snapshot.title
        key = quote.facts, point.facts, setting, note.superseded, source or None, note.entry.casefold()
        candidates = alike.setdefault(key, [])
        for index, other_quote, other_point in candidates:
            first = kept[index]
            same_place = first.overlaps(note)
            is_repeat = quote.repeats(other_quote, loosely=same_place) and not _came_back(
                first, note, notes, snapshots
            )
            same_point = same_place and point.repeats(other_point, loosely=True)
            further = [item for item in note.answers if item not in first.answers]
            if same_point or (
                is_repeat and not (same_place and (further or first.topic_id == note.topic_id))
            ):
                best = {
                    name: max(getattr(first, name), getattr(note, name))
                    for name in ("confidence", "relevance")
                }
                kept[index] = first.model_copy(update={**best, "answers": [*first.answers, *further]})
                break
        else:
            candidates.append((len(kept), quote, point))
            kept.append(note)
    return kept


def new_notes(
    saved: Sequence[Note], said: Sequence[Note], snapshots: Mapping[str, Snapshot], *, by_source: bool
) -> list[Note]:
    """What is to be saved of a reply. A saved note that it finds to answer a further item is saved again with that."""
    known = {note.label: note.answers for note in merge_notes(saved, snapshots, by_source=by_source)}
    merged = merge_notes([*saved, *said], snapshots, by_source=by_source)
    return [note.model_copy(update={"label": ""}) for note in merged if known.get(note.label) != note.answers]


def _came_back(first: Note, again: Note, notes: Sequence[Note], snapshots: Mapping[str, Snapshot]) -> bool:
    """Whether an edition between the two was quoted, which the first note's date would make the last word."""
    old, new = snapshots.get(first.snapshot_id), snapshots.get(again.snapshot_id)
    if not (old and new and old.published and new.published and old.published < new.published):
        return False
    return any(
        other.published and old.published < other.published < new.published and other.title == new.title
        for note in notes
        if (other := snapshots.get(note.snapshot_id))
    )
