"""A comparison as plain text, with [-removed-] and {+added+} words as git marks them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from longdive.core.report.source_names import shown_name
from longdive.core.text.sanitize import counted, one_line
from longdive.core.versions.types import BlockDiff, CellDiff, Piece, ReportDiff, SectionDiff, TableDiff


def _marked(change: str, text: str) -> str:
    return {"added": f"{{+{text}+}}", "removed": f"[-{text}-]"}.get(change, text)


def summary(diff: ReportDiff) -> str:
    counts = defaultdict[str, list[str]](list)
    for count, noun, word in diff.counts:
        counts[noun].append(f"{count:,} {word}" if counts[noun] else f"{counted(count, noun)} {word}")
    if not counts:
        return "Only the notices differ." if diff.changed else "Nothing has changed."
    return " ".join(f"{', '.join(some)}." for some in counts.values())


def section_name(section: SectionDiff) -> str:
    return {"opening": "Opening", "notices": "Notices and gaps"}.get(section.kind, section.heading)


def diff_text(diff: ReportDiff) -> str:
    """What has not changed is left out."""
    parts = [f"From {diff.old.id} to {diff.new.id}: {summary(diff)}"]
    if any(piece.change != "same" for piece in diff.title):
        parts.append(f"# {_text(diff.title)}")
    for section in (section for section in diff.sections if section.changes):
        name = _text(section.heading_pieces) or section_name(section)
        parts.append(f"## {name} ({', '.join(section.changes)})")
        parts += [_block(block) for block in section.blocks if block.change != "same" or block.moved]
        parts += [f"Verdict {one.old} → {one.new}: {one_line(one.claim)}" for one in section.verdicts]
    for word, sources in ("added", diff.sources_added), ("dropped", diff.sources_dropped):
        lines = [one_line(f"[{source.n}] {source.title} ({shown_name(source.url)})") for source in sources]
        parts += ["\n".join([f"## Sources {word}", "", *lines])] if lines else []
    return "\n\n".join(parts)


def _said(piece: Piece) -> str:
    return f"[{piece.text}{piece.pages and f', {piece.pages}'}]" if piece.evidence else piece.text


def _text(pieces: Sequence[Piece]) -> str:
    return "".join(
        _marked(change, "".join(map(_said, some)))
        for change, some in groupby(pieces, lambda piece: piece.change)
    )


def _block(block: BlockDiff) -> str:
    if block.table:
        return "\n".join(["(moved)"] * block.moved + list(_table(block.table)))
    lead = "> " * block.quoted + "  " * (block.depth - 1) + ("### " if block.kind == "heading" else "")
    return f"{lead}{block.marker and f'{block.marker} '}{_text(block.pieces)}{' (moved)' * block.moved}"


def _table(table: TableDiff) -> Iterator[str]:
    def cell(one: CellDiff) -> str:
        return _text(one.pieces).replace("|", "\\|") + (
            f" ({' → '.join(one.verdicts)})" if one.verdicts else ""
        )

    yield f"| {' | '.join(cell(column) + ' (moved)' * column.moved for column in table.columns)} |"
    for row in table.rows:
        if row.change != "same" or row.moved:
            yield f"| {' | '.join(map(cell, row.cells))} |{' (moved)' * row.moved}"
