"""PDF: the text layer, a mark to a page."""

import re
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from typing import Any

import pypdfium2

from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder, stated_date
from longdive.adapters.documents.lines import wrap_width, write_lines
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference

MAX_PAGES = 3000

_PDFIUM = threading.Lock()  # The library is not thread-safe, even across documents.
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_LINE_END_HYPHEN = re.compile(r"[\x02\ufffe](?:\r\n)?")
_NOT_A_TITLE = re.compile(r"untitled|^microsoft word - |\.(docx?|dvi|indd|pdf|tex)$", re.IGNORECASE)


def read(document: RawDocument, page_text: Callable[[Any, Any], str] | None = None) -> list[Document]:
    """`page_text` gets each page and its text layer, for a caller that wants more than the text."""
    texts, stated = _extract(document.data, page_text)
    pages = _without_running_lines([_lines(text) for text in texts])
    builder = SnapshotBuilder(document.url)
    for number, lines in enumerate(pages, 1):
        if lines:
            builder.mark(page=number)
            write_lines(lines, wrap_width(lines), builder)
    if not builder.length:
        raise StepFailed("the PDF has no text, so it is probably a scan; run OCR on it first")
    title = stated.get("Title", "")
    about = Reference(
        url=document.url,
        title="" if _NOT_A_TITLE.search(title) else title,
        published=stated_date(stated.get("CreationDate", "").removeprefix("D:")[:8]),
        authors=stated.get("Author", "").split(";"),
    )
    return [builder.finish(about)]


def _extract(data: bytes, page_text: Callable[[Any, Any], str] | None) -> tuple[list[str], dict[str, str]]:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise StepFailed(f"the PDF has more than {MAX_PAGES} pages; split it")
            texts = []
            for index in range(len(pdf)):
                with closing(pdf[index]) as page, closing(page.get_textpage()) as layer:
                    texts.append(page_text(page, layer) if page_text else layer.get_text_bounded())
            try:
                return texts, pdf.get_metadata_dict()
            except UnicodeError:
                return texts, {}
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise StepFailed("the PDF is encrypted; save a copy without a password") from None
        raise StepFailed("it is damaged, or not a PDF") from None


def _lines(text: str) -> list[str]:
    text = _LINE_END_HYPHEN.sub("", text).translate(_LIGATURES)
    return [line for line in text.splitlines() if line.strip()]


def _without_running_lines(pages: list[list[str]]) -> list[list[str]]:
    """Drops headers, footers and page numbers: the first or last lines that most pages share."""

    def shapes(line: str, number: int) -> set[tuple[str, int | None]]:
        # A figure may differ from page to page only by counting along with them.
        counters = re.finditer(r"\d{1,6}", line[:200])
        return {(line, None), *((line[: n.start()] + line[n.end() :], int(n[0]) - number) for n in counters)}

    seen = Counter(
        shape
        for number, lines in enumerate(pages)
        for shape in {shape for line in lines[:1] + lines[-1:] for shape in shapes(line, number)}
    )
    often = max(3, len(pages) * 0.4)
    return [
        [
            line
            for index, line in enumerate(lines)
            if 0 < index < len(lines) - 1
            or len(lines) == 1
            or all(seen[shape] < often for shape in shapes(line, number))
        ]
        for number, lines in enumerate(pages)
    ]
