"""What a revision is asked to do, what its plan makes of that, and what came of it."""

from pydantic import BaseModel

from longdive.core.records import Record
from longdive.core.table.types import Column

REVISION = "revision"  # The key of a run's `RevisionRequest` and of its `Revision`.
MOST_SELECTION_CHARS = 10_000


class RevisionRequest(Record, kind="revision_request"):
    instruction: str
    sections: list[str] = []  # As the user named them. If there are any, no other may change.
    selection: str = ""  # Words of the report that the instruction is about.
    columns: list[Column] = []
    rows: list[str] = []
    # Settings that this very run was given.
    words: int = 0
    language: str = ""


class SectionEdit(BaseModel):
    """One section of the revised report."""

    place: int | None = None  # In the earlier report, whose opening has 0. None if it is new.
    heading: str = ""
    instruction: str = ""  # For its writer. With none, its text stays.
    words: int = 0  # With 0, about as many as it has.
    sums_up: bool = False  # It compares or concludes from other sections, so it is written after them.


class OrderedCalculation(BaseModel):
    order: str
    replaces: str = ""  # The label of an earlier one's output.


class Revision(Record, kind="revision"):
    """What a revision did, each thing in a line."""

    done: list[str] = []
    not_followed: list[str] = []
