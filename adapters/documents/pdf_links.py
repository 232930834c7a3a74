"""A PDF report as Markdown that keeps its links and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from longdive.adapters.documents import pdf
from longdive.adapters.documents.builder import RawDocument, link_destination
from longdive.adapters.documents.pdf.page import Rect, Run
from longdive.adapters.documents.pdf.phrases import on_baselines
from longdive.adapters.documents.pdf.scripts import attach_scripts
from longdive.core.evidence import Snapshot
from longdive.core.report.strip_source_lists import is_source_title

# Private characters hold the places of links, breaks and joints while the layout is found.
_FIRST_PLACEHOLDER = 0xF0000
_BREAK, _JOINT = "\U00100000", "\U00100001"
_MAX_LINKS = 60_000
_NUMBER = r"\d{1,4}|[ivxlc]{1,8}"  # Endnotes have Roman numbers unless they are told otherwise.
_FOOTNOTE = re.compile(rf"^\^\(?({_NUMBER})\)? ", re.MULTILINE)
_ADDRESS_APART = re.compile(rf"({_FOOTNOTE.pattern}(?:(?!://).)*)\n\n(?=https?://\S+$)", re.MULTILINE)
_MARKS = re.compile(rf"(?<!^)\^(\()?((?:{_NUMBER})(?:,(?:{_NUMBER}))*)(?(1)\)|(?!\w))", re.MULTILINE)


def read_linked(document: RawDocument) -> Snapshot:
    urls: list[str] = []
    awaited: dict[str, float] = {}

    def mark_links(words: list[Run], links: Sequence[tuple[Rect, str]]) -> None:
        words[:] = _whole(words)
        _mark_notes(words, awaited)
        for rect, url in links[: _MAX_LINKS - len(urls)]:
            if under := [word for word in words if _is_under(word, rect)]:
                under[-1].text += chr(_FIRST_PLACEHOLDER + len(urls))
                urls.append(url)
        lines = on_baselines(words, 0.25)
        _join_addresses(lines)
        # The title of the references must not be taken for a wrapped line.
        for word, *others in lines:
            if not others and is_source_title(word.text):
                word.text = f"{_BREAK}{word.text}{_BREAK}"

    [read] = pdf.read(document, mark_links)
    links = {_FIRST_PLACEHOLDER + index: f"[]{link_destination(url)}" for index, url in enumerate(urls)}
    text = _with_footnotes(re.sub(rf"{_JOINT}\s*", "", read.text)).translate(links).replace(_BREAK, "\n\n")
    return Snapshot(url=read.url, text=text, unread=read.unread)


def _whole(runs: Sequence[Run]) -> list[Run]:
    """With some fonts, a word comes in pieces."""
    words = list(runs[:1])
    for run in runs[1:]:
        last = words[-1]
        is_alike = (last.y, last.size, last.font) == (run.y, run.size, run.font) and not run.font.math
        touches = not run.spaced and -0.25 * run.size < run.left - last.right < 0.13 * run.size
        if is_alike and touches and (last.text + run.text).isascii():
            last.text, last.right = last.text + run.text, run.right
        else:
            words.append(run)
    return words


def _mark_notes(words: list[Run], awaited: dict[str, float]) -> None:
    """Some programs set a note's number level with its text, and then the notes look like a table.

    `awaited` has the raised numbers that no note has answered yet, each with the size of the text that it is in.
    """
    copies = {replace(word): word for word in words}
    attach_scripts(list(copies))
    lines = on_baselines(copies, 0.25)
    for index, (first, *rest) in enumerate(lines):
        touching = re.fullmatch(r"(\d{2,4})([^\W\d].*)", first.text)  # A long number fills its indent.
        if first.script:
            awaited.pop(first.text, None)
        elif rest and first.text in awaited and _is_at_the_foot(lines[index:], awaited[first.text]):
            number = copies[first]
            number.text, number.right = f"^{first.text}", rest[0].left - 0.25 * first.size
            del awaited[first.text]
        elif touching and touching[1] in awaited and _is_at_the_foot(lines[index:], awaited[touching[1]]):
            copies[first].text = f"^{touching[1]} {touching[2]}"
            del awaited[touching[1]]
        for word in rest:
            if word.script == "^":
                awaited |= dict.fromkeys(re.findall(_NUMBER, word.text), first.size)


def _is_at_the_foot(lines: Sequence[Sequence[Run]], body_size: float) -> bool:
    """Whether the first is prose in small type, with only small type under it. The last may be the page's footer."""
    note = lines[0][1:] or lines[0]
    is_prose = all(after.left - word.right < 1.5 * word.size for word, after in pairwise(note))
    return is_prose and all(line[-1].size < 0.95 * body_size for line in (note, *lines[1:-1]))


def _join_addresses(lines: Sequence[Sequence[Run]]) -> None:
    """An address is broken after a hyphen or a slash, or wherever the margin falls if it fills the line."""
    margin, is_cut = max((line[-1].right for line in lines), default=0), False
    for (*others, word), (rest, *further) in pairwise(lines):
        is_address = "://" in word.text or (is_cut and not others)
        room, is_plain = margin - word.right, re.fullmatch(r"[^\W\d_]+[.,:]?", rest.text)
        is_broken = (not others and room < word.size) or (
            room < rest.right - rest.left + word.size
            and (
                word.text.endswith("-") or (word.text.endswith("/") and re.search(r"\w[-_/.=%]\w", rest.text))
            )
        )
        is_cut = bool(
            is_address
            and is_broken
            and rest.left > [*others, word][0].left - word.size / 2
            and not re.match(r"[(\[^]|\d{1,3}[.)]$|\w+://", rest.text)
            and not (is_plain and (further or not rest.text.islower()))
            and not (rest.text.isdigit() and (further or rest.y - word.y > 2 * word.size))
        )
        word.text += _JOINT * is_cut


def _is_under(word: Run, link: Rect) -> bool:
    overlap = min(word.right, link.right) - max(word.left, link.left)
    return (
        link.top <= word.y - 0.3 * word.size <= link.bottom
        and overlap > min(word.right - word.left, link.width) / 2
    )


def _with_footnotes(text: str) -> str:
    """A raised number is a footnote's mark if a note begins with it. Numbers may start again on each page."""
    text = _ADDRESS_APART.sub(r"\1 ", text)
    notes = list(_FOOTNOTE.finditer(text))

    def mark(found: re.Match[str]) -> str:
        own = [
            next((note for note in notes if note[1] == number and note.start() > found.start()), None)
            for number in found[2].split(",")
        ]
        is_power = re.search(
            r"(?:\b10|\b[a-zA-Z]|\b[kcm]m)$", text[max(0, found.start() - 4) : found.start()]
        )
        return (
            "".join(f"[^{note.start()}_{note[1]}]" for note in own if note)
            if all(own) and not is_power
            else found[0]
        )

    starts = (note.start() for note in notes)
    return _FOOTNOTE.sub(lambda note: f"[^{next(starts)}_{note[1]}]: ", _MARKS.sub(mark, text))
