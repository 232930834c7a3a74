"""OpenDocument: texts, spreadsheets and presentations, each read as its Microsoft counterpart is."""

from zipfile import ZipFile

from longdive.adapters.documents import office, sheets, slides
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.office import attribute, name_of
from longdive.adapters.documents.opendocument_cells import grid
from longdive.adapters.documents.opendocument_styles import Styles
from longdive.adapters.documents.opendocument_text import Writer
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document

_ON_EVERY_SLIDE = ("page-number", "date-time", "header", "footer")


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    with office.opened(document.data, "LibreOffice", "OpenDocument") as archive:
        body, writer = _body(archive, builder)
        stated = office.part(archive, "meta.xml")
        title, authors = (stated.findtext(f"*/{{*}}{name}") or "" for name in ("title", "initial-creator"))
        about = office.reference(document.url, title, authors)
        if name_of(body) == "spreadsheet":
            for table in body.iterchildren("{*}table"):
                _write_sheet(table, writer)
            return [office.finish_workbook(builder, about)]
        if name_of(body) == "text":
            writer.blocks(body)
            writer.write_notes()
        else:
            titles = [_write_slide(page, n, writer) for n, page in enumerate(body.iterchildren("{*}page"), 1)]
            about.title = about.title or "".join(titles[:1]) or builder.file_name
        return [office.finish(builder, about)]


def read_sheets(document: RawDocument, builder: SnapshotBuilder) -> list[sheets.Sheet]:
    with office.opened(document.data, "LibreOffice", "OpenDocument") as archive:
        body, writer = _body(archive, builder)
        return [sheet for table in body.iterchildren("{*}table") if (sheet := _sheet(table, writer))]


def _body(archive: ZipFile, builder: SnapshotBuilder) -> tuple[Element, Writer]:
    if office.part(archive, "META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise StepFailed(office.ENCRYPTED)
    content = office.part(archive, "content.xml")
    [body] = content.iterfind("{*}body/*")
    return body, Writer(archive, body, Styles(office.part(archive, "styles.xml"), content), builder)


def _sheet(table: Element, writer: Writer) -> sheets.Sheet | None:
    """None if it is hidden."""
    name = attribute(table, "name") or ""
    if writer.styles.of("table", attribute(table, "style-name")).get("display") == "false":
        sheets.leave_hidden_sheet(name, writer.builder)
        return None
    writer.where = f' on the sheet "{name}"'
    sheet = grid(table, writer.styles, writer.cell_text)
    sheet.name = name
    return sheet


def _write_sheet(table: Element, writer: Writer) -> None:
    builder, before = writer.builder, writer.builder.length
    if not (sheet := _sheet(table, writer)):
        return
    sheets.write_sheet(sheet, builder)
    if builder.length == before and table.find(".//{*}frame") is not None:
        builder.heading(sheet.name, 2)
    writer.anchored(table)


def _write_slide(page: Element, number: int, writer: Writer) -> str:
    """Returns its title."""
    builder = writer.builder
    if writer.styles.of("drawing-page", attribute(page, "style-name")).get("visibility") == "hidden":
        slides.leave_hidden(number, builder)
        return ""
    writer.where, writer.page = f" on slide {number}", number
    shapes = [s for s in page if name_of(s) != "notes" and attribute(s, "class") not in _ON_EVERY_SLIDE]
    heading = next((shape for shape in shapes if attribute(shape, "class") == "title"), None)
    title = "" if heading is None else " ".join(map(writer.text, heading.iter("{*}p"))).strip()
    slides.begin(number, title, builder)
    before = builder.length
    pictures = [s for s in shapes if len(s) and name_of(s) == "frame" and name_of(s[0]) == "image"]
    writer.blocks(shape for shape in shapes if shape is not heading and shape not in pictures)
    if pictures and builder.length == before:
        slides.leave_picture_unread(number, builder)
    writer.blocks(pictures)
    notes = (s for s in page.iterfind("{*}notes/*") if attribute(s, "class") not in _ON_EVERY_SLIDE)
    slides.write_notes((writer.text(line) for shape in notes for line in shape.iter("{*}p")), builder)
    return title
