"""The blocks of all pages as one text: what a page or a column broke is joined, and headings are told apart."""

import re
from collections.abc import Iterable, Sequence

from longdive.adapters.documents.lines import CAPTION, is_unfinished, stands_alone
from longdive.adapters.documents.pdf.blocks import Block, Style, Text, ends_sentence, opens_block
from longdive.adapters.documents.pdf.grid import Cell, Column, Table
from longdive.core.text.table_scales import scale_words

_FLOATS = 12  # How many captions, notes and tables may stand between the halves of a paragraph.
_HEADING_CHARS = 140
_HEADINGS_IN_A_ROW = 4
_NUMBERING = re.compile(r"(?:\w+ )?[A-Z]?\d[\d.]*[A-Z]?[.:)]? ")
_FACT = re.compile(r"[$€£%=@]|\d[.,]\d|\b(?!(?:1[89]|20)\d\d\b)\d{3}|://|: \d")


def joined_up(pages: Iterable[Sequence[Block]], style: Style) -> list[Block]:
    blocks: list[Block] = []
    for own in pages:
        _mark_headings(own, style)
        for block in own:
            if isinstance(block, Text) and (earlier := _first_half(blocks, block)):
                earlier.lines += block.lines
                earlier.is_open = block.is_open
            elif not (isinstance(block, Table) and _continue_table(blocks, block, style)):
                blocks.append(block)
    return blocks


def _mark_headings(blocks: Sequence[Block], style: Style) -> None:
    """A heading cannot be quoted, so a line that states something stays a paragraph, however it is set."""
    row: list[Text] = []
    for block in blocks:
        if isinstance(block, Text) and _looks_like_heading(block, style):
            row.append(block)
            continue
        if isinstance(block, Text) and block.kind == "aside":
            continue
        for heading in row if len(row) <= _HEADINGS_IN_A_ROW else row[-1:]:
            heading.kind = "heading"
        row = []
    if len(row) == 1 and len(blocks) > 1 and row[0].size > 1.15 * style.size:
        row[0].kind = "heading"


def _looks_like_heading(block: Text, style: Style) -> bool:
    stands_out = block.size > 1.15 * style.size or (
        block.bold and not style.bold and block.size > 0.85 * style.size
    )
    if (
        not stands_out
        or block.kind != "paragraph"
        or len(block.lines) > 3
        or len(text := block.text) > _HEADING_CHARS
    ):
        return False
    numbering = _NUMBERING.match(text)
    words = text[numbering.end() :] if numbering else text
    return (
        words[:1].isalnum()
        and not words[0].islower()
        and sum(map(str.isalpha, words)) > max(1, len(words) / 2)
        and not (words.endswith((".", "!", "。", ",", ";")) and not (numbering and len(words) < 110))
        and not _FACT.search(words)
        and not CAPTION.match(text)
    )


def _floats(block: Block, size: float) -> bool:
    """Whether it is set where there was room, and not where it is read."""
    if not isinstance(block, Text) or block.kind == "aside":
        return True
    return block.kind == "paragraph" and (
        block.size < 0.95 * size or block.text.startswith("^") or _is_caption(block)
    )


def _is_caption(block: Text) -> bool:
    return bool(CAPTION.match(block.text)) and not re.match(r"\S+ \S*\d [a-z]", block.text)


def _first_half(blocks: Sequence[Block], block: Text) -> Text | None:
    """The paragraph that this one is the rest of."""
    if block.kind != "paragraph" or opens_block(block.lines[0].text) or _is_caption(block):
        return None
    between: list[Block] = []
    for earlier in reversed(blocks[-_FLOATS:]):
        if not _floats(earlier, block.size):
            return earlier if isinstance(earlier, Text) and _reads_on(earlier, block, between) else None
        between.append(earlier)
    return None


def _reads_on(earlier: Text, block: Text, between: Sequence[Block]) -> bool:
    last, first = earlier.lines[-1], block.lines[0]
    if earlier.kind != "paragraph" or abs(earlier.size - block.size) >= 0.04 * block.size:
        return False
    is_broken = last.page is not first.page or first.rect.top < last.rect.top or between
    if not is_broken or first.page.number - last.page.number > 2:
        return False
    if ends_sentence(last.text) or stands_alone(last.text, first.text):
        return False
    is_long = len(earlier.lines) > 1 or (len(last.text) > 60 and not last.text[-1].isdigit())
    is_prose = is_long and (earlier.is_open or is_unfinished(last.text))
    if first.text[0].islower():
        return is_prose or all(isinstance(other, Text) and other.kind == "aside" for other in between)
    return (
        is_prose
        and not block.is_indented
        and block.bold == earlier.bold
        and all(isinstance(other, Text) for other in between)
        and (len(block.lines) > 1 or ends_sentence(first.text))
    )


def _continue_table(blocks: list[Block], table: Table, style: Style) -> bool:
    """A table with the columns of the one before, and no other header, is more of it."""
    between: list[Text] = []
    for earlier in reversed(blocks[-6:]):
        if isinstance(earlier, Table):
            break
        if not isinstance(earlier, Text):
            return False
        between.insert(0, earlier)
    else:
        return False
    labels = [block for block in between if block.kind != "aside" and not block.text.startswith("^")]
    if any(table.header):
        if labels or table.page is earlier.page or _texts(table.header) != _texts(earlier.header):
            return False
        places: list[int] | None = list(range(len(table.columns)))
    elif len(labels) > 2 or not all(map(_is_label, labels)) or table.page.number - earlier.page.number > 1:
        return False
    else:
        places = _same_columns(earlier.columns, table.columns, style.size, table.page is not earlier.page)
    if not places:
        return False
    width = len(earlier.columns)
    earlier.rows += [[label.lines, *([] for _ in range(width - 1))] for label in labels]
    for row in table.rows:
        cells = dict(zip(places, row, strict=True))
        earlier.rows.append([cells.get(index, []) for index in range(width)])
    earlier.page = table.page
    blocks[-6:] = [block for block in blocks[-6:] if not any(block is label for label in labels)]
    return True


def _is_label(block: Text) -> bool:
    text = block.text
    return (
        len(block.lines) <= 2
        and not text.endswith(".")
        and not CAPTION.match(text)
        and not scale_words(text)
        and not (block.kind == "heading" and block.lines[0].rect.height > 14)
    )


def _texts(cells: Sequence[Cell]) -> list[str]:
    return [" ".join(line.text for line in cell) for cell in cells]


def _same_columns(
    earlier: Sequence[Column], later: Sequence[Column], size: float, is_new_page: bool
) -> list[int] | None:
    """Which of the earlier columns each of the later ones is. A facing page may have other margins."""
    shifts = (
        [0.0, later[-1].right - earlier[-1].right] if is_new_page and len(earlier) == len(later) else [0.0]
    )
    for shift in shifts:
        under = [
            [
                n
                for n, own in enumerate(earlier)
                if own.left + shift < column.right and column.left < own.right + shift
            ]
            for column in later
        ]
        places = [own[0] for own in under if own]
        is_aligned = all(
            len(own) == 1
            and min(
                abs(earlier[own[0]].right + shift - column.right),
                abs(earlier[own[0]].left + shift - column.left),
                abs(earlier[own[0]].middle + shift - column.middle),
            )
            < size
            for own, column in zip(under[1:], later[1:], strict=True)
        )
        if is_aligned and len(set(places)) == len(later):
            return places
    return None
