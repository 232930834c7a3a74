"""What a row's reader finds, and the cells that are made of it."""

from pydantic import BaseModel

from longdive.core.records import Record
from longdive.core.runs import TopicEnding
from longdive.core.table.types import Cell, Column, Value


class RowPass(Record, kind="row_pass"):
    """One reading of a row's sources. A steer that adds a column leads to another, for that column alone."""

    id: str  # Also that of its topic.
    row: str
    version: int  # Of the brief.
    columns: list[Column]
    split_by: str = ""


class FoundValue(Value):
    """One reader's answer for one cell."""

    column: str  # Its key.
    split: str = ""  # Which of a document's rows it is for. If empty, for all.
    place: str = ""  # Its row and column in the source's table.
    refused: str = ""  # Why code did not accept it. It then has no value.


class FoundValues(Record, kind="found_values"):
    """From one call."""

    values: list[FoundValue]
    queries: list[str] = []


class SplitCells(BaseModel):
    split: str = ""
    cells: dict[str, Cell]  # By column key.


class FilledRow(Record, kind="filled_row"):
    """What came of one pass."""

    row: str
    version: int
    ending: TopicEnding
    reason: str = ""  # Why it was lost.
    unjudged: str = ""  # Why no model judged its cells.
    # The first has no `split`: it is the row itself, or what all the rows of its document share.
    splits: list[SplitCells]


def filled_key(row: str, version: int) -> str:
    return f"{row}/{version:03}"
