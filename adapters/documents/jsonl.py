"""JSON Lines of `{id, title, text}`: a document a line."""

import json
from urllib.parse import quote

from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.text import write_text
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference


def read(document: RawDocument) -> list[Document]:
    """A record without an id goes by its line number. One with blank text is left out."""
    snapshots = []
    first_lines: dict[str, int] = {}
    # Not splitlines(): a JSON string may hold U+2028 unescaped.
    for number, line in enumerate(document.decode().split("\n"), 1):
        if not line.strip():
            continue
        record_id, title, text = _record(line, number)
        if first_lines.setdefault(record_id, number) != number:
            raise StepFailed(
                f"line {number} repeats the id of line {first_lines[record_id]}; make ids unique"
            )
        fragment = quote(record_id, safe="/:@!$&'*+,;=?", errors="replace")
        builder = SnapshotBuilder(f"{document.url.partition('#')[0]}#{fragment}")
        write_text(text, builder)
        if builder.length:
            snapshots.append(builder.finish(Reference(url=builder.url, title=title)))
    if not snapshots:
        raise StepFailed("it has no text")
    return snapshots


def _record(line: str, number: int) -> tuple[str, str, str]:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        raise StepFailed(f"line {number} is not JSON; put one {{id, title, text}} on each line") from None
    if not isinstance(record, dict) or not isinstance(record.get("text", 0), str | None):
        raise StepFailed(f'line {number} has no "text" string; put one {{id, title, text}} on each line')
    record_id = record.get("id")
    return (
        str(number if record_id in (None, "") else record_id),
        str(record.get("title") or ""),
        record["text"] or "",
    )
