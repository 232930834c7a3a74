"""What a row's reader finds, and the cells that are made of it."""

from pydantic import BaseModel

from longdive.core.control import ChildState
from longdive.core.reading.types import Part, Spans
from longdive.core.records import Record
from longdive.core.research.types import NextActions
from longdive.core.runs import TopicEnding
from longdive.core.table.types import Cell, Column, Value


class RowState(ChildState):
    row: str


class SplitCells(BaseModel):
    split: str = ""
    cells: dict[str, Cell]  # By column key.


class Recheck(BaseModel):
    """What a refresh knows of a row before it reads."""

    kept: list[SplitCells]  # The cells whose quotes still stand.
    closed: list[str] = []  # The keys of the columns that only new text can change.
    revised: Spans = {}  # The new sentences of its sources.
    is_unjudged: bool = False  # The kept values still need their verdicts.
    lead: NextActions | None = None  # Where a row that searches looks for what is new.
    seen: list[str] = []  # Canonical URLs and snapshots that are not.


class RowPass(Record, kind="row_pass"):
    """One reading of a row's sources. A steer that adds a column leads to another, for that column alone."""

    row: str
    version: int  # Of the brief.
    columns: list[Column]
    split_by: str = ""
    splits: list[str] = []  # The rows that earlier passes found in its documents.
    recheck: Recheck | None = None

    @property
    def id(self) -> str:
        """Also that of its topic."""
        return pass_id(self.row, self.version)

    @property
    def key(self) -> str:
        """Of its `FilledRow`."""
        return filled_key(self.row, self.version)


class RowSearch(Record, kind="row_search"):
    """Where one step of a row looks."""

    empty: int  # Columns, before that step.
    next: NextActions


class FoundValue(Value):
    """One reader's answer for one cell."""

    column: str  # Its key.
    split: str = ""  # Which of a document's rows it is for. If empty, for all.
    place: str = ""  # Its row and column in the source's table.
    aside: str = ""  # The reader's remark. It joins that of code unless the judge doubts it.
    refused: str = ""  # Why code did not accept it. It then has no value.
    is_unknowable: bool = False  # It was refused because the source's figures do not settle it.
    is_superseded: bool = False  # A later edition of its source does not say it.
    # The judge's view of it beside the other values of its cell.
    is_best: bool = False
    is_disputed: bool = False


class FoundValues(Record, kind="found_values"):
    """From one call."""

    values: list[FoundValue] = []
    parts: list[Part] = []  # What is left to read: the rest of the text, and figures.
    elsewhere: str = ""
    unusable: bool = False  # The model's replies were.
    next: NextActions = NextActions()


class FilledRow(Record, kind="filled_row"):
    """What came of one pass."""

    row: str
    version: int
    split_by: str = ""
    ending: TopicEnding
    reason: str = ""  # Why it was lost.
    unjudged: str = ""  # Why no model judged its cells.
    had_turn: bool = True  # A revision takes over a row that had none as it is.
    # The first has no `split`: it is the row itself, or what all the rows of its document share.
    splits: list[SplitCells]
    # Where its reader's replies were unusable and cells stayed empty: by column key, the best quotes for those.
    quotes: dict[str, Cell] | None = None


def pass_id(row: str, version: int) -> str:
    return f"{row}-v{version}"


def filled_key(row: str, version: int) -> str:
    return f"{row}/{version:03}"
