"""PowerPoint: each slide's title, then its shapes in the file's reading order, then the speaker's notes."""

from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from zipfile import ZipFile

from pptx import Presentation
from pptx.exc import PythonPptxError
from pptx.slide import Slide

from longdive.adapters.documents import drawings, office, rich_text, sheets, slides
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.drawings import line_text
from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.office import name_of
from longdive.core.evidence import Document

_ON = ("1", "true")
_ON_EVERY_SLIDE = ("sldNum", "dt", "hdr", "sldImg")


def read(document: RawDocument) -> list[Document]:
    builder, footers = SnapshotBuilder(document.url), set[str]()
    with office.opened(document.data, "PowerPoint", ".pptx") as archive:
        about = office.describe(archive, document.url)
        try:
            deck = Presentation(_without_media(archive))
            # Asking for the slides renames their parts.
            parts = [relation.target_part for relation in deck.part.rels.values() if not relation.is_external]
            names = {part: part.partname.lstrip("/") for part in parts}
            for number, slide in enumerate(deck.slides, 1):
                if slide.element.get("show", "1") not in _ON:
                    slides.leave_hidden(number, builder)
                    continue
                drawn = drawings.Drawings(archive, names[slide.part], builder, f" on slide {number}", number)
                title = _SlideWriter(drawn, number, footers).write(slide)
                about.title = about.title or (title if number == 1 else "")
        except (PythonPptxError, AttributeError) as error:
            raise ValueError from error
    about.title = about.title or builder.file_name
    return [office.finish(builder, about)]


def _without_media(archive: ZipFile) -> BytesIO:
    """python-pptx unpacks every part, and pictures and films are under no limit."""
    with ZipFile(data := BytesIO(), "w") as copy:
        for name in archive.NameToInfo:
            copy.writestr(name, b"" if office.PICTURES_AND_OBJECTS.match(name) else archive.read(name))
    return data


def _shapes(parent: Element) -> Iterator[Element]:
    """python-pptx's own list leaves out the shapes that hold a formula or a newer kind of chart."""
    for child in parent:
        name, about = name_of(child), child.find("*/{*}cNvPr")
        if about is not None and about.get("hidden") in _ON:
            continue
        if name in ("sp", "pic", "graphicFrame"):
            yield child
        elif name in ("cSld", "spTree", "grpSp"):
            yield from _shapes(child)
        elif name == "AlternateContent" and len(child):
            yield from _shapes(child[0])


def _role(shape: Element) -> str:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else placeholder.get("type", "body")


def _lines(shape: Element) -> list[str]:
    return [line_text(paragraph) for paragraph in shape.iterfind("{*}txBody/{*}p")]


class _SlideWriter:
    def __init__(self, drawn: drawings.Drawings, number: int, footers: set[str]) -> None:
        self.drawn, self.builder, self.number, self.footers = drawn, drawn.builder, number, footers

    def write(self, slide: Slide) -> str:
        """Returns its title."""
        shapes = [shape for shape in _shapes(slide.element) if _role(shape) not in _ON_EVERY_SLIDE]
        heading = next((shape for shape in shapes if _role(shape) in ("title", "ctrTitle")), None)
        title = "" if heading is None else " ".join(_lines(heading)).strip()
        slides.begin(self.number, title, self.builder)
        before = self.builder.length
        for shape in shapes:
            if name_of(shape) == "graphicFrame":
                self.frame(shape)
            elif shape is not heading and _role(shape) != "ftr":
                self.text(shape)
        pictures = [shape for shape in shapes if name_of(shape) == "pic"]
        if pictures and self.builder.length == before:
            slides.leave_picture_unread(self.number, self.builder)
        for described in (found for shape in pictures for found in shape.iterfind("*/{*}cNvPr")):
            self.builder.paragraph(rich_text.picture(described.get("descr", "")))
        for footer in (" ".join(_lines(shape)) for shape in shapes if _role(shape) == "ftr"):
            if footer not in self.footers:
                self.footers.add(footer)
                self.builder.paragraph(footer)
        if slide.has_notes_slide:
            notes = (
                s for s in _shapes(slide.notes_slide.element) if _role(s) not in (*_ON_EVERY_SLIDE, "ftr")
            )
            slides.write_notes((line for shape in notes for line in _lines(shape)), self.builder)
        return title

    def text(self, shape: Element) -> None:
        counts = Counter[int]()
        for paragraph in shape.iterfind("{*}txBody/{*}p"):
            if not (text := line_text(paragraph)).strip():
                continue
            settings = {name_of(setting): setting for setting in paragraph.iterfind("{*}pPr/*")}
            depth = min(sum(int(found.get("lvl", 0)) for found in paragraph.iterfind("{*}pPr")), 8)
            counts = Counter({level: count for level, count in counts.items() if level <= depth})
            counts[depth] = counts[depth] + 1 if "buAutoNum" in settings else 0
            if counts[depth]:
                start = int(settings["buAutoNum"].get("startAt", 1))
                self.builder.item(text, f"{'  ' * depth}{start + counts[depth] - 1}. ")
            elif "buChar" in settings or (_role(shape) in ("body", "obj") and "buNone" not in settings):
                self.builder.item(text, f"{'  ' * depth}- ")
            else:
                self.builder.paragraph(text)

    def frame(self, frame: Element) -> None:
        found = next(frame.iter("{*}tbl", *(f"{{*}}{kind}" for kind in drawings.KINDS)), None)
        if found is None:
            drawings.leave_object_unread("", self.drawn.where, self.builder, self.number)
        elif name_of(found) == "tbl":
            sheets.write_table(_grid(found), self.builder)
        else:
            self.drawn.write(found)


def _grid(table: Element) -> sheets.Sheet:
    sheet = sheets.Sheet()
    for top, row in enumerate(table.iterchildren("{*}tr")):
        for left, cell in enumerate(row.iterchildren("{*}tc")):
            if cell.get("hMerge") not in _ON and cell.get("vMerge") not in _ON:
                sheet.put(top, left, rich_text.in_one_cell(_lines(cell)))
                height, width = int(cell.get("rowSpan", 1)), int(cell.get("gridSpan", 1))
                sheet.merged.append(sheets.Area(top, left, top + height - 1, left + width - 1))
    return sheet
