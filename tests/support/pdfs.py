"""PDFs for tests: drawn piece by piece, or set by a real typesetter. Lengths are points from the top left."""

import io
from functools import cache

import pypdfium2
import typst

HEIGHT = 792
FONTS = {
    "plain": "Helvetica",
    "bold": "Helvetica-Bold",
    "fixed": "Courier",
    "dingbats": "Wingdings",
    "math": "CMSY10",
}
_DIGIT = 0.556  # Its width in Helvetica, as a share of the size.


def text(x, y, words, size=10, font="plain"):
    return f"BT /{font} {size} Tf {x} {HEIGHT - y} Td ({_escaped(words)}) Tj ET\n"


def raised(x, y, before, mark, after=""):
    return (
        f"BT /plain 10 Tf {x} {HEIGHT - y} Td ({_escaped(before)}) Tj /plain 6 Tf 4 Ts ({_escaped(mark)}) Tj "
        f"/plain 10 Tf 0 Ts ({_escaped(after)}) Tj ET\n"
    )


def lines(x, y, *texts, **style):
    return "".join(text(x, y + 12 * index, words, **style) for index, words in enumerate(texts))


def rows(y, *cells, rights=(300, 380, 460), font="plain"):
    """A label at the left margin, and figures that end at `rights`. None leaves a cell empty."""
    drawn = ""
    for index, (label, *figures) in enumerate(cells):
        drawn += text(50, y + 14 * index, label, font=font) if label else ""
        for right, figure in zip(rights, figures, strict=False):
            if figure:
                width = sum(0.3 if sign in ",.() " else _DIGIT for sign in figure) * 10
                drawn += text(right - width, y + 14 * index, figure, font=font)
    return drawn


def rule(left, top, right, bottom):
    return f"0.5 w {left} {HEIGHT - top} m {right} {HEIGHT - bottom} l S\n"


def box(left, top, right, bottom):
    return f"{left} {HEIGHT - bottom} {right - left} {bottom - top} re f\n"


def picture():
    return "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID ff> EI Q\n"


def drawn(*pages, info="", annotations=(), page_keys=""):
    """The annotations go on the first page, and those that are fields into the form."""
    first = 4 + len(annotations)
    notes = " ".join(f"{number} 0 R" for number in range(4, first))
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    form = f"/AcroForm << /Fields [{notes}] >>" if any("/FT" in note for note in annotations) else ""
    fonts = " ".join(
        f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /{name} /Encoding /WinAnsiEncoding >>"
        for key, name in FONTS.items()
    )
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {form} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        f"<< {info} >>",
        *(f"<< /Type /Annot {note} >>" for note in annotations),
    ]
    for index, stream in enumerate(pages):
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 {HEIGHT}] /Resources << /Font << {fonts} >> >> "
            f"/Contents {len(objects) + 2} 0 R /Annots [{'' if index else notes}] {page_keys} >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R /Info 3 0 R >>\n%%EOF".encode("cp1252")


def typeset(source):
    return typst.compile(source.encode(), font_paths=_fonts())


def scanned(data, pages, turn=0):
    """The same PDF with these pages, counted from 1, as pictures of themselves."""
    source, copy, saved = pypdfium2.PdfDocument(data), pypdfium2.PdfDocument.new(), io.BytesIO()
    for index in range(len(source)):
        if index + 1 not in pages:
            copy.import_pages(source, [index])
            continue
        bitmap = source[index].render(scale=2, rotation=turn)
        page, image = copy.new_page(bitmap.width / 2, bitmap.height / 2), pypdfium2.PdfImage.new(copy)
        image.set_bitmap(bitmap)
        image.set_matrix(pypdfium2.PdfMatrix().scale(*page.get_size()))
        page.insert_obj(image)
        page.gen_content()
    copy.save(saved)
    return saved.getvalue()


@cache
def _fonts():
    return typst.Fonts(include_system_fonts=False)


def _escaped(words):
    return words.replace("(", r"\(").replace(")", r"\)")
