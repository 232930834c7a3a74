"""A PDF report as Markdown that keeps its links and footnotes."""

import re
from collections.abc import Sequence

from longdive.adapters.documents import pdf
from longdive.adapters.documents.builder import RawDocument, link_destination
from longdive.adapters.documents.pdf.page import Rect, Run
from longdive.core.evidence import Snapshot
from longdive.core.report.strip_source_lists import is_source_title

_FIRST_PLACEHOLDER = 0xF0000  # Private characters hold the places of links while the layout is found.
_MAX_LINKS = 60_000
_BREAK = "\U00100000"
_FOOTNOTE = re.compile(r"^\^(\d{1,4}) ", re.MULTILINE)
_MARKS = re.compile(r"(?<!^)\^(\d{1,4}(?:,\d{1,4})*)(?!\w)", re.MULTILINE)


def read_linked(document: RawDocument) -> Snapshot:
    urls: list[str] = []

    def mark_links(words: list[Run], links: Sequence[tuple[Rect, str]]) -> None:
        for rect, url in links[: _MAX_LINKS - len(urls)]:
            if under := [word for word in words if _is_under(word, rect)]:
                under[-1].text += chr(_FIRST_PLACEHOLDER + len(urls))
                urls.append(url)
        # The title of the references must not be taken for a wrapped line.
        for word in words:
            if is_source_title(word.text) and sum(other.y == word.y for other in words) == 1:
                word.text = f"{_BREAK}{word.text}{_BREAK}"

    [read] = pdf.read(document, mark_links)
    links = {_FIRST_PLACEHOLDER + index: f"[]{link_destination(url)}" for index, url in enumerate(urls)}
    text = _with_footnotes(read.text).translate(links).replace(_BREAK, "\n\n")
    return Snapshot(url=read.url, text=text, unread=read.unread)


def _is_under(word: Run, link: Rect) -> bool:
    overlap = min(word.right, link.right) - max(word.left, link.left)
    return (
        link.top <= word.y - 0.3 * word.size <= link.bottom
        and overlap > min(word.right - word.left, link.width) / 2
    )


def _with_footnotes(text: str) -> str:
    """A raised number is a footnote's mark if a note begins with it. Numbers may start again on each page."""
    notes = list(_FOOTNOTE.finditer(text))

    def mark(found: re.Match[str]) -> str:
        own = [
            next((note for note in notes if note[1] == number and note.start() > found.start()), None)
            for number in found[1].split(",")
        ]
        is_power = re.search(
            r"(?:\b10|\b[a-zA-Z]|\b[kcm]m)$", text[max(0, found.start() - 4) : found.start()]
        )
        return (
            "".join(f"[^{notes.index(note) + 1}]" for note in own if note)
            if all(own) and not is_power
            else found[0]
        )

    counts = iter(range(1, len(notes) + 1))
    return _FOOTNOTE.sub(lambda _: f"[^{next(counts)}]: ", _MARKS.sub(mark, text))
