"""A page's characters as runs of words, each with its place and its font."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from ctypes import addressof, byref, c_double, c_int, c_uint, c_ulong, c_void_p, create_string_buffer
from functools import lru_cache
from itertools import groupby, repeat, takewhile
from string import ascii_lowercase, digits
from typing import Any

from pypdfium2 import raw

from longdive.adapters.documents.pdf.page import Font, Rect, Run
from longdive.adapters.documents.pdf.pdfium import Frame, address, bare, collect
from longdive.adapters.documents.pdf.right_to_left import RIGHT_TO_LEFT, glyph_text
from longdive.adapters.documents.pdf.strikes import Strikes
from longdive.adapters.documents.pdf.symbol_fonts import DINGBATS, sign_of
from longdive.adapters.documents.pdf.tex_symbols import MATH_FONT, UNKNOWN, hangs, tex_symbol

_WORD = re.compile(r"[^ \r\n\t\xa0\u2002-\u200b\u3000]+")
_NUMBER_OR_SIGN = re.compile(r"[\d$€£¥₹%]|\.\.|^\W+$")
_PLAIN = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\x02": "-", "\ufffe": "-"})
_LIGATURES_BY_CODE = {
    11: "ff",
    12: "fi",
    13: "fl",
    14: "ffi",
    15: "ffl",
    27: "ff",
    28: "fi",
    29: "fl",
    30: "ffi",
}
_BOLD = re.compile(r"bold|black|heavy|demi|-medi\b|-mediital|CMB[X\d]|SFBX", re.IGNORECASE)
_FIXED = re.compile(r"courier|mono(?!type)|consol|menlo|typewriter|CM\w{0,2}TT|SFTT|NimbusMon", re.IGNORECASE)
_END_OF_NUMBER = re.compile(r"[0-9](?![0-9])(?:[a-z](?![a-z]))?")
_LEAST_LIFT = {**dict.fromkeys("()[],.", 0.12), **dict.fromkeys("+-−–", 0.38)}  # In font sizes.
_SAMPLE = 40


class TextLayer:
    def __init__(self, page: Any, layer: Any) -> None:
        self._layer, self._handle, count = layer, address(layer), max(layer.count_chars(), 0)
        self.text = _characters(layer, count)
        self._matrix, self._name = raw.FS_MATRIX(), create_string_buffer(128)
        self._get_matrix = bare("FPDFText_GetMatrix", c_int, c_void_p, c_int, c_void_p)
        self._get_size = bare("FPDFText_GetFontSize", c_double, c_void_p, c_int)
        self._get_font = bare("FPDFText_GetFontInfo", c_ulong, c_void_p, c_int, c_void_p, c_ulong, c_void_p)
        self._is_unmapped = bare("FPDFText_HasUnicodeMapError", c_int, c_void_p, c_int)
        self._sample = [n for n in range(0, count, count // _SAMPLE + 1) if not self.text[n].isspace()]
        directions = Counter(self._direction(index)[0] for index in self._sample)
        turns = max(range(4), key=lambda turn: (directions[turn], turn * 90 == page.get_rotation()))
        self.frame = Frame._make([*page.get_bbox(), turns])
        get_box = bare("FPDFText_GetLooseCharBox", c_int, c_void_p, c_int, c_void_p)
        self._edges = collect(get_box, [repeat(self._handle), range(count)], count, 1, 4)
        self.sideways: list[Run] = []  # Filled by `runs`, as is the next.
        self.has_unknown_symbols = False

    @property
    def is_garbled(self) -> bool:
        """A font that does not name its characters gives their codes, and those are right only by luck."""
        unmapped = [index for index in self._sample if self._is_unmapped(self._handle, index) == 1]
        lower = sum(self.text[index].islower() and self.text[index].isascii() for index in unmapped)
        plain = [font for font in map(self._font, unmapped) if not (font.math or font.dingbats)]
        return len(plain) > len(self._sample) / 2 and lower < len(unmapped) * 0.35

    @property
    def is_invisible(self) -> bool:
        """As the text is that a scanner's own OCR lays over its picture."""
        objects = (raw.FPDFText_GetTextObject(self._layer, index) for index in self._sample)
        modes = [raw.FPDFTextObj_GetTextRenderMode(handle) for handle in objects if handle]
        return modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) > len(modes) / 2

    def runs(self, rules: Sequence[Rect], apart: bool = False) -> list[Run]:
        """Words that one of the rules strikes out are left out. With `apart`, each word is a run."""
        text, frame, (width, height) = self.text, self.frame, self.frame.size
        starts, ends, tops = (self._edges[(side - frame.turns) % 4] for side in (0, 2, 1))
        origin, sign = (
            (frame.left, frame.bottom, frame.right, frame.top)[frame.turns],
            1 if frame.turns < 2 else -1,
        )
        rule_tops = [rule.top for rule in rules]
        runs: list[Run] = []
        crossed, raised = Strikes(), self._raised_glyphs()
        for index in raised:
            tops[index] = -1  # So that they are words of their own.
        run: Run | None = None  # The one that the next word may join.
        level, last, previous_end = math.inf, 0, 0
        font, size, y, upright, strikes = Font(), 0.0, 0.0, True, rules[:0]
        has_right_to_left = RIGHT_TO_LEFT.search(text) is not None
        for start, end in self._words(tops, has_right_to_left):
            word, spaced = text[start:end], text[start - 1] == " " and text[start - 2 : start - 1] != "\n"
            left, right = sign * (starts[start] - origin), sign * (ends[end - 1] - origin)
            if has_right_to_left and RIGHT_TO_LEFT.match(word):
                word, spaced = glyph_text(word, starts[start:end], ends[start:end]), False
                edges = [sign * (edge - origin) for edge in (*starts[start:end], *ends[start:end])]
                left, right = min(edges), max(edges)
            is_alone = apart or has_right_to_left or (not word.isalpha() and _NUMBER_OR_SIGN.search(word))
            is_level = abs(level - tops[start]) < 0.01
            if (
                run
                and is_level
                and not (is_alone or strikes)
                and -0.2 * size < left - run.right < 0.42 * size
            ):
                is_apart = start > previous_end and (
                    left - run.right > 0.04 * size or self._is_gap(start - 1)
                )
                run.text += f" {word}" if is_apart else word
                run.right, last, previous_end = right, start, end
                continue
            self._close(run, last)
            run, font, previous_end = None, self._font(start), end
            if not is_level or start in raised:
                level, (turns, size) = tops[start], self._direction(start)
                y, upright = self._baseline(start), turns == frame.turns
                strikes = rules[
                    bisect_left(rule_tops, y - 0.45 * size) : bisect_left(rule_tops, y - 0.2 * size)
                ]
            if right < 0 or left > width or not 0 <= y <= height + size or size < 0.5:
                continue
            new = Run(word, left, max(left, right), y, size, font, start, spaced)
            if start in raised:
                new.y, new.size, is_alone = y - 0.35 * size, 0.65 * size, True
            if font.math or font.dingbats or not word.isprintable():
                self._decode(new, start, end)
            if not upright:
                new.spaced = text[start - 1].isspace()
                self.sideways.append(new)
            elif new.text:
                runs.append(new)
                if strikes and not font.math:
                    middles = [sign * ((starts[n] + ends[n]) / 2 - origin) for n in range(start, end)]
                    crossed.note(new, middles, strikes)
                run, last = None if is_alone or font.math or font.dingbats else new, start
        self._close(run, last)
        runs = crossed.without_struck(runs)
        _make_plain([*runs, *self.sideways])
        return runs

    def _raised_glyphs(self) -> set[int]:
        """A font may have raised digits and letters of its own. They stand on the line, and only their ink shows it."""
        text, side = self.text, (3 - self.frame.turns) % 4
        lasts = [match.end() - 1 for match in _END_OF_NUMBER.finditer(text)]
        get_box = bare("FPDFText_GetCharBox", c_int, c_void_p, c_int, *[c_void_p] * 4)
        left, right, bottom, top = collect(get_box, [repeat(self._handle), lasts], len(lasts), 4, code="d")
        bottoms, tops = self._edges[side], self._edges[(side + 2) % 4]
        raised: set[int] = set()
        for last, ink in zip(lasts, (left, top, right, bottom)[side], strict=True):
            if abs(ink - bottoms[last]) > 0.4 * abs(tops[last] - bottoms[last]) and self._is_raised(last):
                raised.update(takewhile(self._is_raised, range(last, -1, -1)))
                raised.update(takewhile(self._is_raised, range(last + 1, len(text))))
        return raised

    def _is_raised(self, index: int) -> bool:
        least = _LEAST_LIFT.get(
            self.text[index], 0.2 if self.text[index] in ascii_lowercase + digits else math.inf
        )
        return self._baseline(index) - self._ink(index).bottom > least * self._direction(index)[1]

    def _ink(self, index: int) -> Rect:
        left, right, bottom, top = edges = [c_double() for _ in range(4)]
        raw.FPDFText_GetCharBox(self._layer, index, *map(byref, edges))
        return self.frame.rect(left.value, bottom.value, right.value, top.value)

    def _close(self, run: Run | None, last_word: int) -> None:
        """A run is bold only if it ends so, too."""
        if run and run.font.bold and last_word != run.order and not self._font(last_word).bold:
            run.font = run.font._replace(bold=False)

    def _words(self, tops: Sequence[float], has_right_to_left: bool) -> Iterator[tuple[int, int]]:
        """A word is cut where its baseline, its font or its direction changes."""
        for match in _WORD.finditer(self.text):
            start, end = match.span()
            if has_right_to_left and RIGHT_TO_LEFT.search(match[0]):
                for part in re.finditer(
                    rf"{RIGHT_TO_LEFT.pattern}+|(?:(?!{RIGHT_TO_LEFT.pattern})\w)+|.", match[0]
                ):
                    yield start + part.start(), start + part.end()
            elif tops[start:end].count(tops[start]) == end - start:
                yield start, end
            else:
                for _, same in groupby(range(start, end), lambda n: round(tops[n], 1)):
                    indexes = list(same)
                    yield indexes[0], indexes[-1] + 1

    def _decode(self, run: Run, start: int, end: int) -> None:
        characters = list(run.text)
        for offset, index in enumerate(range(start, end)):
            font, code = self._font(index), ord(self.text[index])
            is_unmapped = not code or self._is_unmapped(self._handle, index) == 1
            if is_unmapped and font.math:
                characters[offset] = tex_symbol(font.name, code)
            elif is_unmapped and code < 32:
                characters[offset] = _LIGATURES_BY_CODE.get(code, "")
            else:
                characters[offset] = sign_of(font.name, characters[offset])
        run.text = "".join(characters)
        self.has_unknown_symbols |= UNKNOWN in run.text
        if run.font.math and hangs(run.font.name, run.text):
            ink = self._ink(start)
            run.y = (ink.top + ink.bottom) / 2 + 0.25 * run.size

    def _is_gap(self, index: int) -> bool:
        """The box of a slanted f reaches over the gap beside it. PDFium sees the gap, and puts a space there."""
        return bool(raw.FPDFText_IsGenerated(self._layer, index) == 1)

    def _baseline(self, index: int) -> float:
        x, y = c_double(), c_double()
        raw.FPDFText_GetCharOrigin(self._layer.raw, index, x, y)
        return self.frame.point(x.value, y.value)[1]

    def _direction(self, index: int) -> tuple[int | None, float]:
        """The quarter turns that set a character upright, or None if it is slanted, and its size."""
        matrix = self._matrix
        self._get_matrix(self._handle, index, addressof(matrix))
        a, b, size = matrix.a, matrix.b, self._get_size(self._handle, index)
        turns = math.atan2(b * size, a * size) / (math.pi / 2)
        height = abs(size * (a * matrix.d - b * matrix.c)) / (math.hypot(a, b) or 1)
        return round(turns) % 4 if abs(turns - round(turns)) < 0.1 else None, height

    def _font(self, index: int) -> Font:
        length = self._get_font(self._handle, index, addressof(self._name), len(self._name), None)
        return _font_named(self._name.value if 0 < length <= len(self._name) else b"")


def _make_plain(runs: Sequence[Run]) -> None:
    """Splits ligatures, and joins the halves in which PDFium gives a character past U+FFFF."""
    for run in runs:
        if not (run.text.isascii() and run.text.isprintable()):
            run.text = (
                run.text.translate(_PLAIN).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            )


def _characters(layer: Any, count: int) -> str:
    """One for each index. Asking for all at once is far quicker, but then those that it cannot print are left out."""
    text: str = layer.get_text_range()
    if len(text) == count:
        return text
    codes = map(bare("FPDFText_GetUnicode", c_uint, c_void_p, c_int), repeat(address(layer)), range(count))
    return "".join(map(chr, map(min, codes, repeat(0x10FFFF))))


@lru_cache(maxsize=1000)
def _font_named(stated: bytes) -> Font:
    name = stated.decode("latin-1").rpartition("+")[2]
    return Font(name, *(pattern.search(name) is not None for pattern in (_BOLD, _FIXED, MATH_FONT, DINGBATS)))
