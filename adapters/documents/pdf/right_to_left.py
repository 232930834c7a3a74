"""Arabic and Hebrew. A PDF stores them as they look, and they are to be kept as they are read."""

import re
from collections.abc import Sequence
from itertools import groupby
from unicodedata import combining

from longdive.adapters.documents.pdf.page import Run

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_IN_ORDER = re.compile(
    "ل[اأإآ]|ا?لله"
)  # PDFium splits these ligatures itself when the file names them as such.


def glyph_text(word: str, lefts: Sequence[float], rights: Sequence[float]) -> str:
    """PDFium turns a word round letter by letter, and with it a ligature, or a letter and its vowel sign."""
    order = list(range(len(word)))
    for n in range(len(word) - 1):
        is_sign = combining(word[n]) and not combining(word[n + 1]) and lefts[n] not in lefts[n + 1 : n + 2]
        if is_sign and (not n or (lefts[n] + rights[n]) / 2 < lefts[n - 1]):
            order[n : n + 2] = n + 1, n
    glyphs = ("".join(word[n] for n in same) for _, same in groupby(order, lefts.__getitem__))
    return "".join(glyph if _IN_ORDER.fullmatch(glyph) else glyph[::-1] for glyph in glyphs)


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and 3 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def reading_order(runs: Sequence[Run], from_right: bool) -> list[Run]:
    """The runs are given from left to right. Stretches in the other direction than the line's keep their own."""
    ordered = list(reversed(runs) if from_right else runs)

    def is_against(run: Run) -> bool:
        return any(map(str.isalnum, run.text)) and (RIGHT_TO_LEFT.search(run.text) is None) == from_right

    def is_word(run: Run) -> bool:
        return any(map(str.isalpha, run.text))

    start = 0
    while start < len(ordered):
        end = start
        if is_against(ordered[start]):
            for index in range(start + 1, len(ordered)):
                run = ordered[index]
                if is_word(run) and not is_against(run):
                    break
                # Numbers with a space between them follow the line, unless a word of the other direction leads them.
                if is_against(run) and (is_word(run) or _touch(ordered[start : index + 1])):
                    end = index
            ordered[start : end + 1] = reversed(ordered[start : end + 1])
        start = end + 1
    return ordered


def _touch(runs: Sequence[Run]) -> bool:
    width = max(run.right for run in runs) - min(run.left for run in runs)
    return width - sum(run.right - run.left for run in runs) < 0.1 * runs[0].size
