"""JSON of any shape. Numbers stay as they are written."""

import json
import re

from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.records import write_value
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference

_SPACE = re.compile(r"\s*")


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    try:
        value = _parse(document.decode())
        write_value(value, builder)
    except json.JSONDecodeError as error:
        raise StepFailed(f"it is not valid JSON at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise StepFailed("its values are nested too deeply") from None
    title = value.get("title") if isinstance(value, dict) else None
    return [
        builder.finish(
            Reference(url=document.url, title=title if isinstance(title, str) else builder.file_name)
        )
    ]


def _parse(text: str) -> object:
    """Several values in a row, as logs and exports have them, are a list."""
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_keep_repeats, strict=False
    )
    values, at = [], 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        values.append(value)
    return values[0] if len(values) == 1 else values


def _keep_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for number, (key, value) in enumerate(pairs, 1):
        fields[f"{key} (again, as field {number})" if key in fields else key] = value
    return fields
