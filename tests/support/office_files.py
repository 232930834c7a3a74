"""Office files made in code."""

import zipfile
from io import BytesIO

from openpyxl import Workbook
from openpyxl.styles import Font

_WORD = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
)


def zipped(parts):
    with zipfile.ZipFile(data := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def parts_of(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved(file):
    """Of a workbook or a presentation."""
    file.save(data := BytesIO())
    return data.getvalue()


def docx(body, **parts):
    parts = {"document": f"<w:body>{body}</w:body>", **parts}
    return zipped({f"word/{name}.xml": f"<w:{name} {_WORD}>{xml}</w:{name}>" for name, xml in parts.items()})


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{text if text.startswith('<') else run(text)}</w:p>"


def workbook(rows, merged=""):
    """Rows are parted by "/" and cells by commas. One that begins with "!" is bold."""
    book = Workbook()
    for row, line in enumerate(rows.split("/"), 1):
        for column, text in enumerate(line.removeprefix("!").split(","), 1):
            cell = book.active.cell(row, column, int(text) if text.isdecimal() else text or None)
            cell.font = Font(bold=line.startswith("!"))
    for area in merged.split():
        book.active.merge_cells(area)
    return book


def blocks(document):
    """Its paragraphs, and its tables written as `workbook` takes them."""

    def short(block):
        rows = (line[2:-2].split(" | ") for line in block.splitlines() if not line.startswith("| ---"))
        return "/".join(map(",".join, rows))

    return [short(block) if block.startswith("|") else block for block in document.text.split("\n\n")]


def reasons(document):
    return [part.reason for part in document.unread]
