"""An evidence table as its user sees it."""

from typing import Literal

from pydantic import BaseModel

from longdive.core.hashing import key_of
from longdive.core.verdicts import Verdict

MOST_ROWS = 2000
MOST_COLUMNS = 50

ColumnKind = Literal["text", "number", "date", "boolean", "choice"]
# `not_reported` says that the row's sources were read whole. Any other empty cell is `not_read`.
CellStatus = Literal["found", "not_reported", "not_read", "conflict", "computed"]
# A number is in ones, and 7.5% is 7.5. A date is 2024-03-05, 2024-03 or 2024.
Scalar = bool | int | float | str


class Column(BaseModel):
    name: str
    type: str = "text"  # text, number, date, boolean or choice(a,b)
    description: str = ""
    formula: str = ""  # Arithmetic over other columns, as in `[profit] / [revenue] * 100`.
    unit: str = ""  # Of the formula's result, or of the given values.
    given: bool = False  # It is kept from the user's file of rows, so it has no quotes.

    @property
    def kind(self) -> ColumnKind:
        kinds: tuple[ColumnKind, ...] = ("number", "date", "boolean", "choice")
        return next((kind for kind in kinds if self.type.startswith(kind)), "text")

    @property
    def choices(self) -> list[str]:
        return self.type.removeprefix("choice(")[:-1].split(",") if self.kind == "choice" else []

    @property
    def key(self) -> str:
        """Of what it asks, so a column that a steer changes is read again."""
        return key_of(self.name, self.type, self.description)[:12]


class Value(BaseModel):
    """What some quotes give for a cell."""

    value: Scalar | None = None
    unit: str = ""
    date: str = ""  # When it held, or the period that it is for, as its source says it.
    verdict: Verdict | None = None  # None where there is nothing to judge.
    evidence: list[str] = []
    reason: str = ""  # For the verdict, or why the cell is empty.
    remark: str = ""  # What a reader must know to use the value.
    working: str = ""  # The arithmetic of a computed value, with its inputs' figures.


class Cell(Value):
    status: CellStatus = "not_read"
    # In a conflict, each side, and the cell has no value of its own. Otherwise, values for earlier dates.
    values: list[Value] = []


class Named(BaseModel):
    name: str
    qualifier: str = ""  # The given values that tell it from other rows of its name.

    @property
    def label(self) -> str:
        """For wherever the row is named without its cells."""
        return f"{self.name} ({self.qualifier})" if self.qualifier else self.name


class Row(Named):
    id: str
    cells: dict[str, Cell] = {}  # By column name. Every column has one.
    document: str = ""  # The URL of the one document that it is read from.
    other_names: list[str] = []
    reason: str = ""  # Why it belongs, or why it is left out.
    evidence: list[str] = []  # For that reason.
    filled: bool = True  # False while it waits for its turn, and if the run ended before that.
    unconfirmed: bool = False  # Its sources do not show whether it meets the table's condition.


class Table(BaseModel):
    row_heading: str = ""  # What each row is, such as "Trial".
    columns: list[Column] = []
    rows: list[Row] = []
    condition: str = ""  # That a row must meet.
    left_out: list[Row] = []  # Those that do not. They have no cells.
    quotes_only: bool = False  # With no model, a cell's value is its best quote, whatever the column's type.
