"""What is written for each slide, whichever program made it. A slide is cited as a page."""

from collections.abc import Iterable

from longdive.adapters.documents.builder import SnapshotBuilder


def leave_hidden(number: int, builder: SnapshotBuilder) -> None:
    builder.leave_unread(f"slide {number} is hidden, so it is left out; unhide it to have it read", number)


def begin(number: int, title: str, builder: SnapshotBuilder) -> None:
    """A slide with no title gets a heading too, or it would stand under that of the slide before."""
    builder.mark(page=number)
    builder.heading(title.strip() or f"Slide {number}", 2)


def leave_picture_unread(number: int, builder: SnapshotBuilder) -> None:
    builder.leave_unread(f"slide {number} shows a picture in place of text, which is not read", number)


def write_notes(paragraphs: Iterable[str], builder: SnapshotBuilder) -> None:
    if notes := [text for text in paragraphs if text.strip()]:
        builder.heading("Speaker notes", 3)
        for text in notes:
            builder.paragraph(text)
