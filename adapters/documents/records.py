"""Nested values as text: like records make a table, and any other value stands under its whole path."""

import re
from collections.abc import Iterator
from itertools import islice

from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.text import write_text

Path = tuple[str, ...]

_MAX_CELL_CHARS = 500
_MAX_COLUMNS = 60
_NAMES = ("title", "name", "id", "key")
_ENCODED = re.compile(r"(?:data:[\w/+.;=-]+,)?[A-Za-z0-9+/=_\n-]{1000,}")


def write_value(value: object, builder: SnapshotBuilder, path: Path = ()) -> None:
    """Short values come first, so that none of them stands under the heading of a table."""
    parts = []
    for below, leaf in _leaves(value, ()):
        if (text := _short(leaf)) is None:
            parts.append(((*path, *below), leaf))
        elif text:
            builder.item(f"{_label((*path, *below))}: {text}" if path or below else text)
    for whole, part in parts:
        if isinstance(part, str) and _ENCODED.fullmatch(part):
            builder.leave_unread(f"{_label(whole) or 'a value'} is encoded data, which was not read")
            continue
        if isinstance(part, str):
            _heading(whole, builder)
            write_text(part, builder)
        elif rows := _table(part):
            _heading(whole, builder)
            builder.table(rows)
        elif isinstance(part, list):
            for number, item in enumerate(part, 1):
                named = (*whole, _name(item, number))
                _heading(named, builder)
                write_value(item, builder, named)


def _label(path: Path) -> str:
    return " > ".join(path)


def _heading(path: Path, builder: SnapshotBuilder) -> None:
    builder.heading(_label(path), 2)


def _name(record: object, number: int) -> str:
    names = (record.get(key) for key in _NAMES) if isinstance(record, dict) else ()
    return next((name for name in names if isinstance(name, str) and 0 < len(name) < 80), f"item {number}")


def _leaves(value: object, path: Path) -> Iterator[tuple[Path, object]]:
    if isinstance(value, dict) and not _table(value):
        for key, inner in value.items():
            yield from _leaves(inner, (*path, str(key)))
    else:
        yield path, value


def _short(value: object) -> str | None:
    """None for what does not fit a line or a cell."""
    if isinstance(value, dict):
        return None if value else ""
    if isinstance(value, list):
        if any(isinstance(item, dict | list) for item in value):
            return None
        texts = [text for text in map(_short, value) if text is not None]
        return (
            ("; " if any("," in text for text in texts) else ", ").join(texts)
            if len(texts) == len(value)
            else None
        )
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    return text if len(text := str(value)) <= _MAX_CELL_CHARS else None


def _table(value: object) -> list[list[str]] | None:
    """With its header. Of records in a list or under their names, or of a list of rows."""
    items = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(items, list) or len(items) < (3 if isinstance(value, dict) else 2):
        return None
    if isinstance(value, list) and all(
        isinstance(row, list) and len(row) == len(items[0]) > 1 for row in items
    ):
        return _rows(items)
    if not all(isinstance(item, dict) for item in items):
        return None
    records = []
    for item in items:
        cells = {_label(path): _short(leaf) for path, leaf in islice(_fields(item, ()), _MAX_COLUMNS + 1)}
        if None in cells.values():
            return None
        records.append(cells)
    columns = list(dict.fromkeys(column for record in records for column in record))
    if not 0 < len(columns) <= _MAX_COLUMNS or sum(map(len, records)) * 2 <= len(columns) * len(records):
        return None
    rows = [columns, *([record.get(column) or "" for column in columns] for record in records)]
    if isinstance(value, dict):
        return [[str(name), *row] for name, row in zip(["", *value], rows, strict=True)]
    return rows


def _fields(record: dict[object, object], path: Path) -> Iterator[tuple[Path, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, (*path, str(key)))
        else:
            yield (*path, str(key)), value


def _rows(given: list[list[object]]) -> list[list[str]] | None:
    """The first row is the header only if it has words where the next has a figure."""
    rows = [[text for text in map(_short, row) if text is not None] for row in given]
    if any(len(row) < len(given[0]) for row in rows):
        return None
    first, second = ([cell.lstrip("-")[:1].isdigit() for cell in row] for row in rows[:2])
    return rows if sum(first) < sum(second) else [[], *rows]
