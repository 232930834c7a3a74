"""Checks the rows and columns that a table is asked with."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from longdive.core.config import Config
from longdive.core.errors import StepFailed, UsageError
from longdive.core.knowledge import UPLOADED
from longdive.core.run_kinds import RUN_KINDS, ResearchMode
from longdive.core.table.columns import (
    MOST_NAME_CHARS,
    AskedColumn,
    asked_columns,
    check_column_count,
)
from longdive.core.table.formulas import check_formulas
from longdive.core.table.plan import GivenRow, TableRequest
from longdive.core.table.row_list import RowList, request_from
from longdive.core.table.types import MOST_ROWS, Column
from longdive.core.text.sanitize import cause_of, counted, one_line
from longdive.store import Store

MOST_FILE_BYTES = 5_000_000
MOST_ROW_NAME_CHARS = 500
MOST_VALUE_CHARS = 10_000
_FOR_PEOPLE = re.compile(r"(?:note|comment|remark)s?", re.IGNORECASE)
# A table is one kind of run at any depth, so its mode stands for these settings.
MODE_SETTINGS: dict[ResearchMode, dict[str, object]] = {
    "deep": {},
    "quick": {"max_react_tool_calls": 1},
    "thorough": {**RUN_KINDS["thorough"].defaults, "short_source_chars": 1_000_000_000},
}


def table_request(
    config: Config,
    notify: Callable[[str], None],
    question: str,
    *,
    columns: Sequence[AskedColumn] | str,
    rows: Sequence[str] | str,
    file: str | Path | None,
    content: bytes | None,
    row_per_document: bool,
) -> TableRequest:
    asked, names = asked_columns(columns), [rows] if isinstance(rows, str) else rows
    has_file = file is not None or content is not None
    if row_per_document and (names or has_file):
        raise UsageError(
            "--row-per-document makes the rows, so it goes with neither --row nor --rows. Leave one out."
        )
    check_row_count(len(names))
    request, notice = TableRequest(row_per_document=row_per_document), ""
    if has_file:
        request, notice = _from_file(Path(file or "rows.csv"), content, question)
    request.columns = _joined(request, asked)
    check_column_count(len(request.columns))
    check_formulas(request.columns)
    in_file = {row.name for row in request.rows}
    request.rows += [GivenRow(name=name) for name in map(row_name, names) if name not in in_file]
    request.rows = list({row.model_dump_json(): row for row in request.rows}.values())
    check_row_count(len(request.rows))
    for row in request.rows:
        row.name = config.redact(row_name(row.name), spare_words=True)
    for column in request.columns:
        column.description = config.redact(column.description, spare_words=True)
    if notice:
        notify(notice)
    return request


def check_documents_given(
    store: Store, paths: Sequence[Path], bases: Sequence[str], urls: Sequence[str]
) -> None:
    """For a row per document, from a count of the files before any is read."""
    from longdive.client.folder_scan import scan_folder

    if not (paths or bases or urls):
        raise UsageError("--row-per-document needs documents. Give --docs PATH, --kb NAME or --url URL.")
    files = {url for name in bases for url in store.index.documents(name)} | set(urls)
    for root in (path.expanduser().resolve() for path in paths):
        files |= {file.as_uri() for file in (scan_folder(store, root).files if root.is_dir() else [root])}
    check_row_count(len(files), "Give fewer documents.")


def check_documents_indexed(store: Store, collections: Sequence[str]) -> None:
    """One file may hold many documents, as a mailbox does."""
    check_row_count(len(store.index.descriptions(collections)), "Give fewer documents.")


def check_row_count(count: int, fix: str = "Split it into several tables.") -> None:
    if count > MOST_ROWS:
        raise UsageError(f"A table has at most {MOST_ROWS:,} rows, and this one would have {count:,}. {fix}")


def row_name(text: str) -> str:
    if not isinstance(text, str) or not (name := one_line(text)):
        raise UsageError("A row has no name. Give each as text, as in --row Acme.")
    if len(name) > MOST_ROW_NAME_CHARS:
        raise UsageError(
            f"The row {one_line(name, 40)!r} has a name of over {MOST_ROW_NAME_CHARS} characters. Shorten it."
        )
    return name


def _from_file(file: Path, content: bytes | None, question: str) -> tuple[TableRequest, str]:
    """With a line that says how it was understood."""
    from longdive.adapters.documents.parsing import parse_row_list

    try:
        if content is None:
            with file.expanduser().open("rb") as opened:  # It may be a pipe, which has no size.
                content = opened.read(MOST_FILE_BYTES + 1)
        if len(content) > MOST_FILE_BYTES:
            raise StepFailed(f"it is larger than {MOST_FILE_BYTES // 1_000_000} MB; keep only the list in it")
        listed = parse_row_list(content, f"{UPLOADED}{quote(one_line(file.name))}", question)
        check_column_count(max(len(listed.header), sum(map(any, zip(*listed.lines, strict=True)))) - 2)
        request = request_from(listed)
        _check_lengths(request)
    except (OSError, ValueError, RuntimeError, StepFailed) as error:
        raise UsageError(one_line(f"Cannot read the rows in {file}: {cause_of(error)}.")) from None
    return request, _understood(file.name, listed, request)


def _check_lengths(request: TableRequest) -> None:
    for heading in request.row_heading, *(column.name for column in request.columns):
        if len(heading) > MOST_NAME_CHARS:
            raise StepFailed(
                f"the heading {one_line(heading, 40)!r} has over {MOST_NAME_CHARS} characters; shorten it"
            )
    for row in request.rows:
        if any(len(str(value)) > MOST_VALUE_CHARS for value in row.values.values()):
            raise StepFailed(
                f"a value of {one_line(row.name, 40)!r} has over {MOST_VALUE_CHARS:,} characters; shorten it"
            )


def _understood(name: str, listed: RowList, request: TableRequest) -> str:
    sheet = f", sheet {listed.sheet!r}" if listed.sheet else ""
    heading = f"under {request.row_heading!r}" if request.row_heading else "with no heading"
    rows = len({row.model_dump_json() for row in request.rows})
    first, last = (one_line(request.rows[at].name, 40) for at in (0, -1))
    parts = [f"{counted(rows, 'row')} {heading}, from {first!r} to {last!r}"]
    if repeats := len(request.rows) - rows:
        parts.append(f"{counted(repeats, 'repeated line')} left out")
    return one_line(f"Rows from {name}{sheet}: {'; '.join([*parts, *listed.remarks])}.")


def _joined(request: TableRequest, asked: Sequence[Column]) -> list[Column]:
    """The file's columns, then those that are asked for. One of these takes the place of an empty one of its name.

    With none asked for, the file is a form, and its empty columns are filled.
    """
    filled = {name.casefold() for row in request.rows for name in row.values} | {
        request.row_heading.casefold()
    }
    for column in asked:
        if column.name.casefold() in filled:
            raise UsageError(
                f"The file of rows already has values under {one_line(column.name, 40)!r}. "
                "Give --column another name, or empty that column in the file."
            )
    empty = [
        c.name
        for c in request.columns
        if c.name.casefold() not in filled and not _FOR_PEOPLE.fullmatch(c.name)
    ]
    columns = [*request.columns, *(asked or [Column(name=name) for name in empty])]
    return list({column.name.casefold(): column for column in columns}.values())
