"""What a table was asked to be, what its plan makes of that, and the rows that are to be filled."""

from pydantic import BaseModel

from longdive.core.hashing import key_of
from longdive.core.records import Record
from longdive.core.table.types import Column, Named, Scalar

TABLE = "table"  # The key of a run's `TableRequest`.
CONDITION = "Belongs in the table"


class GivenRow(BaseModel):
    name: str
    values: dict[str, Scalar] = {}  # By the name of a given column. An empty cell is left out.


class TableRequest(Record, kind="table_request"):
    columns: list[Column] = []  # Those of the file of rows come first.
    rows: list[GivenRow] = []
    row_heading: str = ""  # From the file of rows.
    row_per_document: bool = False


class TablePlan(BaseModel):
    """Part of a brief, so each steer makes the next."""

    row_heading: str
    columns: list[Column]
    searches: dict[str, str] = {}  # By column name, the keywords that follow a row's name in a query.
    subject: str = ""  # Keywords that tell a row from other things of its name.
    condition: str = ""
    split_by: str = ""  # A document gives a row for each of these, such as "outcome".
    discover: str = ""  # The things that researchers are to list, each of which becomes a row.
    per_document: bool = False
    removed: list[str] = []  # The ids of rows that a steer has taken out.
    void: list[str] = []  # The labels of quotes whose source was dropped. A cell that has one is empty.
    asked_in: int = 1  # The last version of the brief that asked something new of every row.
    quotes_only: bool = False

    @property
    def screen(self) -> Column | None:
        """The condition is read and judged like any other cell."""
        return Column(name=CONDITION, type="boolean", description=self.condition) if self.condition else None

    @property
    def asked(self) -> list[Column]:
        """The columns that sources are read for."""
        read = [column for column in self.columns if not (column.given or column.formula)]
        return [*filter(None, [self.screen]), *read]


class RowTask(GivenRow, Named, Record, kind="row"):
    """One child workflow's work, under its id. It gives several rows where the plan splits documents."""

    id: str
    documents: list[str] = []  # Snapshots. If there are any, it reads no other source.
    document: str = ""  # The URL, if there is just one.
    missing: str = ""  # The name of its document, if there is none of that name.
    urls: list[str] = []  # Pages to begin with.
    other_names: list[str] = []
    reason: str = ""  # Why discovery lists it.
    evidence: list[str] = []


def row_id(*identity: object) -> str:
    """The same in a retry, and in a refresh."""
    return f"row-{key_of(*identity)[:12]}"


def row_of(id: str) -> str:
    """The id of the `RowTask` that a row or a topic comes from. Empty for any other topic."""
    return id[: len(row_id())] if id.startswith("row-") else ""
