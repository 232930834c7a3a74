"""Word: the text as it reads with its tracked changes accepted, and its footnotes at the end."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from longdive.adapters.documents import drawings, office, rich_text, sheets
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.office import attribute, name_of
from longdive.adapters.documents.word_numbering import Numbering
from longdive.adapters.documents.word_text import LiveText, value
from longdive.core.evidence import Document

_MAX_SPAN = 63  # Word's most columns.


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    with office.opened(document.data, "Word", ".docx") as archive:
        # Word on the web calls the main part document2.xml.
        main = min(name for name in archive.namelist() if re.fullmatch(r"word/document\d*\.xml", name))
        writer, body = _Writer(archive, main, builder), office.part(archive, main)
        writer.blocks(body)
        for kind in "footnote", "endnote":
            writer.notes(kind, body, office.part(archive, f"word/{kind}s.xml"))
        return [office.finish(builder, office.describe(archive, document.url))]


class _Writer:
    def __init__(self, archive: ZipFile, main: str, builder: SnapshotBuilder) -> None:
        self.builder, self.drawings = builder, drawings.Drawings(archive, main, builder)
        self.text = LiveText(
            {attribute(style, "styleId"): style for style in office.part(archive, "word/styles.xml")}
        )
        self.numbering = Numbering(office.part(archive, "word/numbering.xml"))

    def blocks(self, parent: Element) -> None:
        for block in self.text.within(parent, "p", "tbl", "altChunk"):
            if name_of(block) == "altChunk":
                self.builder.leave_unread(
                    "a part in another format is not read; open the file in Word and save it"
                )
            elif name_of(block) == "tbl":
                self.table(block)
            else:
                self.paragraph(block)
                for picture in self.pictures(block):
                    self.builder.paragraph(picture)
                self.anchored(block)

    def anchored(self, block: Element) -> None:
        """The text boxes, charts and objects that hang on a block."""
        if next(block.iter("{*}drawing", "{*}pict", "{*}object"), None) is None:
            return
        for found in self.text.within(block, "txbxContent", *drawings.KINDS):
            if name_of(found) == "txbxContent":
                self.blocks(found)
            else:
                self.drawings.write(found)

    def pictures(self, paragraph: Element) -> list[str]:
        if paragraph.find(".//{*}docPr") is None:
            return []
        return [rich_text.picture(found.get("descr", "")) for found in self.text.within(paragraph, "docPr")]

    def notes(self, kind: str, body: Element, notes: Element) -> None:
        """A note goes when its mark is deleted or struck out."""
        if dead := {attribute(mark, "id") for mark in body.iter(f"{{*}}{kind}Reference")}:
            dead -= {attribute(mark, "id") for mark in self.text.within(body, f"{kind}Reference")}
        kept = [note for note in notes if attribute(note, "id") not in dead]
        if texts := [text for note in kept if (text := self.text.of(note).strip())]:
            self.builder.heading(f"{kind.capitalize()}s", 2)
            for text in texts:
                self.builder.paragraph(text)

    def setting(self, paragraph: Element, path: str) -> str:
        holders = [paragraph, *self.text.lineage(value(paragraph, "pPr/pStyle"))]
        return next((found for holder in holders if (found := value(holder, path))), "")

    def list_place(self, paragraph: Element) -> tuple[str, int]:
        """Its number and depth. This counts the paragraph, so it is asked once."""
        depth = min(int(self.setting(paragraph, "pPr/numPr/ilvl") or 0), 8)
        return self.numbering.next(self.setting(paragraph, "pPr/numPr/numId"), depth), depth

    def paragraph(self, paragraph: Element) -> None:
        text = self.text.of(paragraph)
        style = (self.setting(paragraph, "name") or self.setting(paragraph, "pPr/pStyle")).lower()
        # A clause that is struck out still takes up its number.
        is_counted = paragraph.find(".//{*}t") is not None
        if not (is_counted or text.strip()) or re.fullmatch(r"toc ?\d|table of figures", style):
            return
        number, depth = self.list_place(paragraph)
        if not text.strip():
            return
        named = re.fullmatch(r"heading ?([1-9])|title", style)
        level = int(named[1] or 1) if named else int(self.setting(paragraph, "pPr/outlineLvl") or 9) + 1
        if 1 <= level <= 9:
            self.builder.heading(f"{number.strip('-')} {text}", min(level, 6))
        elif re.fullmatch(r"-|\d+[.)]", number):
            self.builder.item(text, f"{'  ' * depth}{number} ")
        elif re.search(r"\bcode\b|preformatted", style):
            self.builder.code(text)
        else:
            self.builder.paragraph(f"{number} {text}")

    def table(self, table: Element) -> None:
        cells = [list(self.text.within(row, "tc")) for row in self.text.within(table, "tr")]
        if len(cells) > 1 and max(map(len, cells)) > 1:
            sheets.write_table(self.grid(table), self.builder)
            self.anchored(table)
            return
        for row in cells:  # A frame, or a formula beside its number.
            if len(row) > 1 and all(cell.find("{*}tbl") is None for cell in row):
                self.builder.paragraph(" ".join(map(self.text.of, row)))
                for cell in row:
                    self.anchored(cell)
            else:
                for cell in row:
                    self.blocks(cell)

    def grid(self, table: Element) -> sheets.Sheet:
        sheet = sheets.Sheet()
        open_areas: dict[int, sheets.Area] = {}  # The last cell that began in each column.
        for top, row in enumerate(self.text.within(table, "tr")):
            left = min(int(value(row, "trPr/gridBefore") or 0), _MAX_SPAN)
            if row.find("{*}trPr/{*}tblHeader") is not None:
                sheet.header_rows.add(top)
            for cell in self.text.within(row, "tc"):
                right = left + min(max(int(value(cell, "tcPr/gridSpan") or 1), 1), _MAX_SPAN) - 1
                merged = cell.find("{*}tcPr/{*}vMerge")
                if merged is not None and attribute(merged) != "restart" and left in open_areas:
                    open_areas[left] = open_areas[left]._replace(bottom=top)
                else:
                    sheet.merged += [open_areas[left]] if left in open_areas else []
                    open_areas[left] = sheets.Area(top, left, top, right)
                    sheet.put(top, left, rich_text.in_one_cell(self.cell_lines(cell)))
                left = right + 1
        sheet.merged += open_areas.values()
        return sheet

    def cell_lines(self, cell: Element) -> Iterator[str]:
        for block in self.text.within(cell, "p", "tbl"):
            if name_of(block) == "tbl":
                yield sheets.in_a_line(self.grid(block))
                continue
            text = self.text.of(block).strip()
            # An empty paragraph may be there for its number, as in a table's first column.
            number = self.list_place(block)[0].strip("-")
            yield f"{number} {text}" if text or block.find(".//{*}t") is None else ""
            yield from self.pictures(block)
