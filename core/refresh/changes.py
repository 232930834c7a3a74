"""What a refresh found to have changed."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, computed_field

from longdive.core.records import Record
from longdive.core.report.types import ReadBy
from longdive.core.table.types import CellStatus, Scalar


class ChangedClaim(BaseModel):
    """A claim of the earlier report, once for each of its quotes that is no longer on its page, or no longer used."""

    text: str
    support: Literal["changed", "vanished", "excluded"]
    url: str
    old_quote: str
    new_quote: str | None = None
    old_table_header: str = ""
    new_table_header: str = ""
    old_read_by: ReadBy = "code"
    new_read_by: ReadBy = "code"


class NewFinding(BaseModel):
    text: str
    url: str
    quote: str
    table_header: str = ""
    read_by: ReadBy = "code"


class ChangedCell(BaseModel):
    """A cell of a table that says something else now. A conflict has no value, and both its sides as text."""

    row: str
    column: str
    old_value: Scalar | None = None
    new_value: Scalar | None = None
    old_unit: str = ""
    new_unit: str = ""
    old_status: CellStatus
    new_status: CellStatus
    old_text: str = ""  # As the report prints it.
    new_text: str = ""
    old_quote: str | None = None
    new_quote: str | None = None
    old_urls: list[str] = []
    new_urls: list[str] = []
    old_read_by: ReadBy = "code"
    new_read_by: ReadBy = "code"


class DeadLink(BaseModel):
    """A cited source that could not be read again. Its claims stay, and rest on the saved copy."""

    url: str
    reason: str
    gone: bool  # For good, as after a 404. Otherwise it may be back.
    new: bool = True  # The earlier report did not list it.
    claims: list[str] = []


class WhatChanged(Record, kind="changes"):
    earlier: str  # The run that was refreshed.
    since: datetime
    claims: list[ChangedClaim] = []
    new_findings: list[NewFinding] = []
    cells: list[ChangedCell] = []
    rows_added: list[str] = []
    rows_removed: list[str] = []
    dead_links: list[DeadLink] = []
    skipped: list[str] = []  # Sources with no page to read again: snippets, abstracts and results of tools.
    sources_read: int | None = None  # How many cited sources could be read again.

    @property
    def unreachable(self) -> list[DeadLink]:
        """Those that may be back, and may have changed."""
        return [link for link in self.dead_links if not link.gone]

    @property
    def outcome(self) -> str:
        """The key of the phrase that opens the list of changes, if the list does not speak for itself."""
        if self.sources_read == 0 and (self.dead_links or self.skipped):
            return "nothing_read"
        return "" if self.changed else "nothing_changed_in_read" if self.unreachable else "nothing_changed"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def changed(self) -> bool:
        listed = self.claims, self.new_findings, self.cells, self.rows_added, self.rows_removed
        return any(listed) or any(link.gone and link.new for link in self.dead_links)
