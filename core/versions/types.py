"""How one report differs from another."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from longdive.core.report.types import Source
from longdive.core.verdicts import Verdict
from longdive.core.versions.family import Relative

Change = Literal["same", "added", "removed", "changed"]
BlockKind = Literal["paragraph", "heading", "item", "code", "table"]


class Piece(BaseModel):
    """Words in one style. Without the added pieces a text is the old one, and without the removed ones the new."""

    text: str
    change: Literal["same", "added", "removed"] = "same"
    style: tuple[str, ...] = Field((), description="Of `strong`, `em`, `s`, `code`, `maths` and `citation`.")
    evidence: str = Field("", description="Of a citation, whose text is its source's number in its version.")

    pages: str = Field("", description="Of a citation, as in `p. 55`.")


class CellDiff(BaseModel):
    change: Change
    pieces: list[Piece]
    verdicts: tuple[Verdict, Verdict] | None = Field(None, description="Old and new, if they differ.")


class ColumnDiff(CellDiff):
    moved: bool = False


class RowDiff(BaseModel):
    change: Change
    moved: bool = False
    cells: list[CellDiff]


class TableDiff(BaseModel):
    """Of a large table, only the rows that differ, and only the columns that they differ in."""

    columns: list[ColumnDiff]
    rows: list[RowDiff]
    rows_not_shown: int = 0
    columns_not_shown: int = 0


class BlockDiff(BaseModel):
    kind: BlockKind
    change: Change
    moved: bool = False
    marker: str = ""  # Of a list's item.
    depth: int = 0  # In lists.
    quoted: bool = False
    pieces: list[Piece] = []
    table: TableDiff | None = None


class VerdictChange(BaseModel):
    claim: str  # In its new words.
    old: Verdict
    new: Verdict
    reason: str = ""


class SectionDiff(BaseModel):
    kind: Literal["opening", "section", "notices"] = Field(
        description="`notices` are the lines and the gaps under the title."
    )
    heading: str
    old_heading: str | None = Field(None, description="If it is renamed.")
    change: Change = Field(
        description="Of its text and verdicts. One that is the same may be moved or renamed."
    )
    moved: bool = False
    heading_pieces: list[Piece] = []
    blocks: list[BlockDiff] = []
    verdicts: list[VerdictChange] = []

    @property
    def changes(self) -> list[str]:
        """In words, all that has happened to it."""
        happened = {"moved": self.moved, "renamed": self.old_heading is not None}
        return [word for word, has in {self.change: self.change != "same", **happened}.items() if has]


class ReportDiff(BaseModel):
    old: Relative
    new: Relative
    language: str
    title: list[Piece]
    sections: list[SectionDiff] = Field(description="In the new order, with removed ones where they stood.")
    sources_added: list[Source]
    sources_dropped: list[Source] = Field(description="With their old numbers.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def changed(self) -> bool:
        return bool(self.counts) or any(section.changes for section in self.sections)

    @property
    def counts(self) -> list[tuple[int, str, str]]:
        """How many of what had what happen to them, as in (2, "section", "changed")."""
        sections = [section for section in self.sections if section.kind != "notices"]
        tables = [b.table for s in sections for b in s.blocks if b.table and b.change == "changed"]
        rows = [row for table in tables for row in table.rows]
        cells = [cell for row in rows for cell in row.cells]
        found = [("title", "changed")] * any(piece.change != "same" for piece in self.title)
        found += [("section", word) for section in sections for word in section.changes]
        found += [("row", row.change) for row in rows if row.change in ("added", "removed")]
        found += [("column", c.change) for table in tables for c in table.columns if c.change != "same"]
        found += [("cell", "changed") for cell in cells if cell.change == "changed"]
        found += [("verdict", "changed") for cell in cells if cell.verdicts]
        found += [("verdict", "changed") for section in sections for _ in section.verdicts]
        found += [("source", "added")] * len(self.sources_added)
        found += [("source", "dropped")] * len(self.sources_dropped)
        return [(count, *what) for what, count in Counter(found).items()]
