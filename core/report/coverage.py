"""How much of its checklist and of the given documents a report covers. Code counts it; a reviewer can lower it."""

from collections.abc import Collection, Mapping, Sequence

from longdive.core.evidence import Note
from longdive.core.i18n import phrase
from longdive.core.report.sections import Section
from longdive.core.report.types import ItemCoverage, ItemStatus
from longdive.core.text.sanitize import one_line

_NAMED = 10
_EXPLAINED = 6  # Items that get a line of their own.
ITEM_CHARS = 90


def checklist_coverage(
    checklist: Sequence[str],
    sections: Sequence[Section],
    notes: Mapping[str, Note],
    grades: Mapping[str, ItemStatus],
    unfinished: Collection[str] = (),
) -> list[ItemCoverage]:
    """An item is answered only if a claim that has not failed cites a note for it.

    `unfinished` are the lists that searches were still adding to.
    """
    answered = [
        {item for label in _standing(section) for item in notes[label].answers} for section in sections
    ]
    noted = {
        item for note in notes.values() for item in note.answers
    }  # None, from a model that names no items.
    coverage = []
    for item in checklist:
        places = [section for section, items in zip(sections, answered, strict=True) if item in items]
        status = grades.get(item, "answered" if places else "open")
        if noted and item not in noted:
            status = "open"
        elif status == "answered" and (item in unfinished or not places):
            status = "partly"
        headings = dict.fromkeys(section.heading for section in places if section.heading)
        coverage.append(ItemCoverage(item=item, status=status, sections=list(headings)))
    return coverage


def describe_checklist(
    coverage: Sequence[ItemCoverage], lacking: Mapping[str, str], unmet: Sequence[str], language: str
) -> list[str]:
    still_open = [entry.item for entry in coverage if entry.status == "open"]
    partly = [entry.item for entry in coverage if entry.status == "partly"]
    explained = [
        f"{one_line(item, ITEM_CHARS)} ({lacking[item].rstrip('.。')})"
        for item in partly
        if lacking.get(item)
    ]
    groups = [
        *(("items_open", [item]) for item in still_open[:_EXPLAINED]),
        ("items_open", still_open[_EXPLAINED:]),
        *(("items_partly", [text]) for text in explained[:_EXPLAINED]),
        ("items_partly", [*explained[_EXPLAINED:], *(item for item in partly if not lacking.get(item))]),
        ("demands_unmet", list(unmet)),
    ]
    return [line for key, texts in groups for line in naming(language, key, texts, len(texts))]


def naming(language: str, key: str, names: Sequence[str], most: int = _NAMED) -> list[str]:
    """The line with that label which lists them, or no line if there are none."""
    listed = [name.rstrip(".。") for name in names[:most]]
    listed += [phrase(language, "and_more", count=f"{len(names) - most:,}")] if names[most:] else []
    line = phrase(language, "label_and_value", label=phrase(language, key), value="; ".join(listed))
    return [line] if names else []


def _standing(section: Section) -> set[str]:
    claims = section.claims or []
    failed = {label for claim in claims if claim.verdict == "unsupported" for label in claim.evidence}
    sound = {label for claim in claims if claim.verdict != "unsupported" for label in claim.evidence}
    return set(section.notes) - (failed - sound)
