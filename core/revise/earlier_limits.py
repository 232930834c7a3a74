"""Which of the earlier report's gaps and limits still hold for its revision."""

from collections.abc import Collection, Sequence

from longdive.core.i18n import phrase
from longdive.core.refresh.types import EarlierRun
from longdive.core.report.coverage import ITEM_CHARS, describe_checklist, naming
from longdive.core.report.draft_flaws import flaw_gaps
from longdive.core.report.source_names import shown_name
from longdive.core.report.types import ItemCoverage
from longdive.core.text.sanitize import one_line

_OF_ITEMS = ("items_open", "items_partly")
_OF_DOCUMENTS = (
    *(
        f"documents_{name}"
        for name in ("read", "unread", "partly", "searched", "skipped", "left_out", "empty")
    ),
    "parts_unread",
)


class EarlierLimits:
    def __init__(self, earlier: EarlierRun) -> None:
        self._earlier, self._language = earlier, earlier.brief.language if earlier.brief else "en"
        # These come from the draft, so they are worked out again.
        anew = {*flaw_gaps(earlier.draft, self._language), *self._about(earlier.draft.lost, "section_lost")}
        self.gaps = [gap for gap in earlier.gaps if gap not in anew]
        self.limits = list(earlier.limits)

    @property
    def remarks(self) -> list[str]:
        """Those that code cannot work out again, so that only a planner can tell if they are being mended."""
        return [line for line in [*self.gaps, *self.limits] if not self._is(line, *_OF_ITEMS, *_OF_DOCUMENTS)]

    def remove(self, lines: Collection[str]) -> None:
        self.gaps = [gap for gap in self.gaps if gap not in lines]
        self.limits = [limit for limit in self.limits if limit not in lines]

    def remove_sections(self, headings: Sequence[str]) -> None:
        self.remove(self._about(headings, "weak_section"))

    def remove_documents(self) -> None:
        self.remove([line for line in [*self.gaps, *self.limits] if self._is(line, *_OF_DOCUMENTS)])

    def remove_images_of(self, urls: Collection[str]) -> None:
        """A source that is no longer cited leaves the lists of images that were not read."""
        entries = tuple(f"{one_line(shown_name(url), 100)} (" for url in urls)
        for key in "images_unread", "images_unseen":
            lead, _, end = naming(self._language, key, ["\0"])[0].partition("\0")
            for line in [line for line in self.limits if line.startswith(lead)]:
                listed = line.removeprefix(lead).removesuffix(end).split("; ")
                kept, place = [one for one in listed if not one.startswith(entries)], self.limits.index(line)
                self.limits[place : place + 1] = naming(self._language, key, kept, len(kept))

    def update_items(self, items: Sequence[ItemCoverage], language: str) -> None:
        """A line stays, with the reviewer's reason, if each item that it names stands as it did."""
        now, said = {entry.item: entry.status for entry in items}, set[str]()
        before = self._earlier.coverage.checklist if self._earlier.coverage else []
        for line in [line for line in [*self.gaps, *self.limits] if self._is(line, *_OF_ITEMS)]:
            named = [
                entry
                for entry in before
                if entry.status != "answered" and one_line(entry.item, ITEM_CHARS).rstrip(".。…") in line
            ]
            if language == self._language and all(now.get(one.item) == one.status for one in named):
                said |= {entry.item for entry in named}
            else:
                self.remove([line])
        self.limits[:0] = describe_checklist([one for one in items if one.item not in said], {}, [], language)

    def _about(self, headings: Sequence[str], key: str) -> list[str]:
        return [phrase(self._language, key, section=heading) for heading in headings]

    def _is(self, line: str, *keys: str) -> bool:
        blanks = dict.fromkeys(("whole", "partly", "unread"), "\0")
        return line.startswith(tuple(phrase(self._language, key, **blanks).split("\0")[0] for key in keys))
