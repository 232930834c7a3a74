"""The bodies of the HTTP API's requests and errors."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, WithJsonSchema

from longdive.client.start.launch import MAX_QUESTION_CHARS
from longdive.client.start.request_limits import CHOOSABLE
from longdive.core.control import MAX_COMMAND_CHARS, MAX_ID_CHARS
from longdive.core.run_kinds import ResearchMode
from longdive.core.settings import Settings
from longdive.core.table.types import MOST_COLUMNS, MOST_ROWS

MAX_DOCUMENTS = 50
MAX_UPLOAD_MEGABYTES = 30  # Of all the documents in a request.


def _settings_schema() -> dict[str, Any]:
    known = Settings.model_json_schema()["properties"]
    # A default is the operator's, so the schema states none.
    listed = {
        name: {key: value for key, value in known[name].items() if key != "default"} for name in CHOOSABLE
    }
    return {"type": "object", "properties": listed, "additionalProperties": False}


# `allowed_settings` checks these, as it does for MCP.
Chosen = Annotated[dict[str, Any], WithJsonSchema(_settings_schema())]
Question = Annotated[str, Field(min_length=1, max_length=MAX_QUESTION_CHARS)]
Id = Annotated[
    str | None, Field(max_length=MAX_ID_CHARS, description="Makes the request safe to send again.")
]


class Problem(BaseModel):
    detail: str = Field(description="The cause and the fix, in one line.")


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Document(_Body):
    name: str = Field(min_length=1, max_length=255, description="Its suffix tells the format.")
    content: Base64Bytes


class NewResearch(_Body):
    question: Question
    id: Id = None
    kb: list[str] = Field(
        [], max_length=20, description="Knowledge bases. `none` leaves out the default ones."
    )
    documents: list[Document] = Field([], max_length=MAX_DOCUMENTS)
    documents_of: list[str] = Field([], max_length=1, description="A run whose documents are used again.")
    settings: Chosen = {}


class NewRun(NewResearch):
    mode: Literal["deep", "quick", "thorough", "solve"] = "deep"


class NewColumn(_Body):
    name: str
    type: str = Field("text", description="`text`, `number`, `date`, `boolean` or `choice(a,b,…)`.")
    description: str = ""
    formula: str = Field("", description="Arithmetic over other columns, as in `[profit] / [revenue] * 100`.")
    unit: str = Field("", description="Of the formula's result.")


class NewTable(NewResearch):
    mode: ResearchMode = "deep"
    columns: list[NewColumn | str] = Field(
        [],
        max_length=MOST_COLUMNS,
        description="A string is `NAME:TYPE:DESCRIPTION`. With none, they are proposed.",
    )
    rows: list[str] = Field([], max_length=MOST_ROWS, description="Their names.")
    rows_file: Document | None = Field(None, description="CSV or Excel. Its other columns are kept.")
    row_per_document: bool = False


class Start(_Body):
    settings: Chosen = {}
    id: Id = None


class Resumption(Start):
    pass


class NewCheck(Start):
    document: Document


class NewFollowUp(Start):
    question: Question


class BareCommand(_Body):
    id: Id = None


class TextCommand(BareCommand):
    text: str = Field(min_length=1, max_length=MAX_COMMAND_CHARS)


class SteerCommand(TextCommand):
    stay: bool = Field(False, description="At a checkpoint, show the changed plan and wait again.")
