"""A PDF report as Markdown that keeps its links."""

import ctypes
from collections.abc import Iterator
from typing import Any

from longdive.adapters.documents import pdf
from longdive.adapters.documents.builder import RawDocument, link_destination
from longdive.core.report.strip_source_lists import is_source_title

_FIRST_PLACEHOLDER = (
    0xF0000  # Private characters hold the places of a PDF's links while its lines are rejoined.
)
_BREAK = "\U00100000"


def read_linked(document: RawDocument) -> str:
    urls: list[str] = []

    def with_links(page: Any, layer: Any) -> str:
        text, start = "", 0
        for end, url in sorted(_pdf_links(page, layer)):
            text += layer.get_text_range(start, end - start) if end > start else ""
            text, start = text + chr(_FIRST_PLACEHOLDER + len(urls) % 60_000), end
            urls.append(url)
        text += layer.get_text_range(start) if start < layer.count_chars() else ""
        lines = text.splitlines()  # The title of the references must not be taken for a wrapped line.
        return "\n".join(f"{_BREAK}{line}{_BREAK}" if is_source_title(line) else line for line in lines)

    text = pdf.read(document, with_links)[0].text
    links = {
        _FIRST_PLACEHOLDER + index: f"[]{link_destination(url)}" for index, url in enumerate(urls[:60_000])
    }
    return text.translate(links).replace(_BREAK, "\n\n")


def _pdf_links(page: Any, layer: Any) -> Iterator[tuple[int, str]]:
    """Where the text under each link ends, and the link's address."""
    from pypdfium2 import raw

    position, link, boxes = ctypes.c_int(0), raw.FPDF_LINK(), None
    while raw.FPDFLink_Enumerate(page, ctypes.byref(position), ctypes.byref(link)):
        action, area = raw.FPDFLink_GetAction(link), raw.FS_RECTF()
        size = raw.FPDFAction_GetURIPath(page.pdf, action, None, 0) if action else 0
        if size and raw.FPDFLink_GetAnnotRect(link, area):
            raw.FPDFAction_GetURIPath(page.pdf, action, address := ctypes.create_string_buffer(size), size)
            boxes = boxes or [layer.get_charbox(index) for index in range(layer.count_chars())]
            low, high = sorted([area.bottom, area.top])
            under = [
                index
                for index, (left, bottom, right, top) in enumerate(boxes)
                if left < right
                and area.left <= (left + right) / 2 <= area.right
                and low <= (bottom + top) / 2 <= high
            ]
            if under:
                yield under[-1] + 1, address.value.decode(errors="replace")
