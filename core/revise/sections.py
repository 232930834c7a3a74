"""A report's sections as its reader counts and names them."""

from collections.abc import Sequence
from dataclasses import dataclass

from longdive.core.errors import UsageError
from longdive.core.report.sections import ReportDraft, Section, heading_key
from longdive.core.text.markdown import blocks
from longdive.core.text.sanitize import one_line
from longdive.core.verification.statements import plain

TABLE_PLACE = -1  # Code writes the evidence table's section, so the draft has no place for it.
_NAMED = 15


@dataclass
class NumberedSections:
    title: str
    sections: list[Section]  # The opening is first, even if it is empty.
    table_heading: str = ""  # Empty if the report has no evidence table.

    @classmethod
    def of(cls, draft: ReportDraft, table_heading: str) -> "NumberedSections":
        has_opening = bool(draft.sections and not draft.sections[0].heading)
        return cls(draft.title, [Section(claims=[])] * (not has_opening) + draft.sections, table_heading)

    @property
    def places(self) -> list[int]:
        """By number. The opening has 0, and the table comes straight after it."""
        return [0, *[TABLE_PLACE] * bool(self.table_heading), *range(1, len(self.sections))]

    def heading(self, place: int) -> str:
        return self.table_heading if place == TABLE_PLACE else plain(self.sections[place].heading)

    def named(self, names: Sequence[str]) -> list[int]:
        """The places of the sections with these headings, parts of headings, subheadings or numbers."""
        return list(
            dict.fromkeys(place for name in names for place in self._find(one_line(name).lstrip("# ")))
        )

    def _find(self, name: str) -> list[int]:
        key, places = heading_key(name), self.places[1:]
        if exact := [place for place in places if self.heading(place) == name]:
            return exact
        if name.isdecimal() and len(name) < 3 and int(name) < len(self.places):
            return [self.places[int(name)]]
        whole = [place for place in places if key == heading_key(self.heading(place))]
        opening = [0] * (key in ("opening", heading_key(self.title)))
        below = [place for place in self.places if key in self._subheadings(place)]
        partly = [place for place in places if name and key in heading_key(self.heading(place))]
        found = whole or opening or below or partly
        if len(found) == 1:
            return found
        listed = [f"“{one_line(self.heading(place), 80)}”" for place in (found or places)[:_NAMED]]
        if found:
            raise UsageError(f"“{one_line(name, 80)}” could be any of {', '.join(listed)}. Name one in full.")
        raise UsageError(
            f"The report has no section “{one_line(name, 80)}” that can be revised. "
            f"It has {', '.join(['“opening”', *listed])}."
        )

    def _subheadings(self, place: int) -> list[str]:
        text = "" if place == TABLE_PLACE else self.sections[place].text
        return [heading_key(plain(block.content)) for block in blocks(text) if block.rank > 2]
