"""Plain text, with the headings, lists and code that people lay out in it."""

import re
from textwrap import dedent

from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.lines import wrap_width, write_lines
from longdive.core.evidence import Document

_RULE = re.compile(r"\s*([=\-~*^#_])\1{2,}\s*")
_HASH_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_FENCED = re.compile(r"^```[^`\n]*\n(.*?)^```[ \t]*$", re.MULTILINE | re.DOTALL)
_COLUMNS = re.compile(r"\S(\t| {3,})\S|^\s*[|+].*[|+]$")
_CODE = re.compile(r"^\s*(>>>|\$) |[;{}]$|\w\(.*\):?$|\w ?= ?\S")


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    write_text(document.decode(), builder)
    return [builder.finish()]


def write_text(text: str, builder: SnapshotBuilder) -> None:
    width = wrap_width(text.splitlines())
    for index, part in enumerate(_FENCED.split(text)):
        if index % 2:
            builder.code(part)
            continue
        for block in re.split(r"\n\s*\n", part):
            _write_block([line.rstrip() for line in block.splitlines() if line.strip()], width, builder)


def _write_block(lines: list[str], width: int, builder: SnapshotBuilder) -> None:
    if len(lines) == 3 and _RULE.fullmatch(lines[0]) and _RULE.fullmatch(lines[2]):
        lines = lines[1:]
    if len(lines) > 1 and _RULE.fullmatch(lines[1]) and not _COLUMNS.search(lines[0]):
        builder.heading(lines[0], 1 if "=" in lines[1] else 2)
        lines = lines[2:]
    elif lines and (heading := _HASH_HEADING.fullmatch(lines[0])):
        builder.heading(heading[2], len(heading[1]))
        lines = lines[1:]
    if _is_laid_out(lines):
        builder.code(dedent("\n".join(lines)))
    else:
        write_lines(["" if _RULE.fullmatch(line) else line for line in lines], width, builder)


def _is_laid_out(lines: list[str]) -> bool:
    """Whether the spacing carries meaning, as in columns or indented code."""
    if len(lines) < 2 or max(map(len, lines)) > 200:
        return False
    if sum(bool(_COLUMNS.search(line)) for line in lines) > len(lines) / 2:
        return True
    is_indented = any(line[0].isspace() for line in lines)
    return is_indented and sum(bool(_CODE.search(line)) for line in lines) >= len(lines) / 2
