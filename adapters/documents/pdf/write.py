"""Writes the blocks of a PDF into a snapshot, with the place of each line."""

from collections.abc import Sequence

from longdive.adapters.documents.builder import Printed, SnapshotBuilder
from longdive.adapters.documents.lines import NUMBERED
from longdive.adapters.documents.pdf.blocks import BULLET, Block, Text
from longdive.adapters.documents.pdf.figures import Drawing
from longdive.adapters.documents.pdf.grid import Table
from longdive.adapters.documents.pdf.hyphens import Hyphens
from longdive.adapters.documents.pdf.page import Piece, rect_of
from longdive.adapters.documents.pdf.phrases import rows_of

_LEVELS = 4


def write_blocks(blocks: Sequence[Block], producer: str, builder: SnapshotBuilder) -> None:
    texts = [block for block in blocks if isinstance(block, Text)]
    hyphens = Hyphens(([line.text for line in block.lines] for block in texts), producer)
    sizes = sorted({round(block.size) for block in texts if block.kind == "heading"})
    for block in blocks:
        if isinstance(block, Table):
            _write_table(block, hyphens, builder)
        elif isinstance(block, Drawing):
            _write_drawing(block, builder)
        elif block.kind == "code":
            builder.code("\n".join(line.text for line in block.lines))
            builder.place(_printed(block.lines, [line.text for line in block.lines]))
        else:
            lines = hyphens.join([line.text for line in block.lines])
            if block.kind == "heading":
                builder.heading(
                    "".join(lines), max(1, min(len(sizes), _LEVELS) - sizes.index(round(block.size)))
                )
            elif bullet := BULLET.match(lines[0]):
                lines[0] = lines[0][bullet.end() :]
                builder.item("".join(lines))
            elif NUMBERED.match(lines[0]):
                builder.item("".join(lines), marker="")
            else:
                builder.paragraph("".join(lines))
            builder.place(_printed(block.lines, lines))


def _printed(pieces: Sequence[Piece], texts: Sequence[str]) -> list[Printed]:
    return [
        Printed(text, piece.page.number, piece.page.box(piece.rect))
        for piece, text in zip(pieces, texts, strict=True)
    ]


def _write_table(table: Table, hyphens: Hyphens, builder: SnapshotBuilder) -> None:
    rows, printed = [], []
    for row in table.header, *table.rows:
        cells = [hyphens.join([line.text for line in cell]) for cell in row]
        rows.append(["".join(lines) for lines in cells])
        printed += [line for cell, lines in zip(row, cells, strict=True) for line in _printed(cell, lines)]
    builder.table(rows)
    builder.place(printed)


def _write_drawing(drawing: Drawing, builder: SnapshotBuilder) -> None:
    page = drawing.page
    builder.figure(page.number, page.box(drawing.rect), drawing.caption)
    # Which number belongs to which bar shows only in the picture, so they are not set side by side as a row.
    if labels := [
        Piece(label.text, page, rect_of(label)) for row in rows_of(drawing.labels) for label in row
    ]:
        builder.paragraph(f"[Labels in a figure, in no order: {'; '.join(label.text for label in labels)}]")
        builder.place(_printed(labels, [label.text for label in labels]))
