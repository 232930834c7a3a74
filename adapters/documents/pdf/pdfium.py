"""PDFium's C interface, as the other modules need it."""

import ctypes
import threading
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, Literal, NamedTuple

import pypdfium2
from pypdfium2 import raw

from longdive.adapters.documents.pdf.page import Rect
from longdive.core.errors import StepFailed

_LOCK = threading.Lock()  # The library is not thread-safe, even across documents.


@contextmanager
def opened(data: bytes) -> Iterator[Any]:
    """Damage that shows inside the block is a `StepFailed` too."""
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(data)) as pdf:
            pdf.init_forms()
            yield pdf
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise StepFailed("the PDF is encrypted; save a copy without a password") from None
        raise StepFailed("it is damaged, or not a PDF") from None


def address(handle: Any) -> int:
    return ctypes.cast(handle.raw, ctypes.c_void_p).value or 0


@cache
def bare(name: str, result: Any, *arguments: Any) -> Any:
    """A function that takes addresses as plain numbers. A page needs thousands of calls, and this halves their cost."""
    return ctypes.PYFUNCTYPE(result, *arguments)(ctypes.cast(getattr(raw, name), ctypes.c_void_p).value or 0)


def collect(
    function: Any,
    inputs: Sequence[Iterable[int]],
    count: int,
    outputs: int,
    width: int = 1,
    code: Literal["f", "d"] = "f",
) -> "list[array[float]]":
    """Calls a function `count` times, which writes `width` floats to each of its `outputs`. Each float gives a list."""
    numbers = outputs * width
    values = array(code, [0.0]) * (count * numbers)
    start, size = values.buffer_info()[0], values.itemsize
    targets = [
        range(start + n * width * size, start + len(values) * size, numbers * size) for n in range(outputs)
    ]
    deque(map(function, *inputs, *targets), maxlen=0)
    return [values[n::numbers] for n in range(numbers)]


class Frame(NamedTuple):
    """The visible part of a page in the file's own coordinates, and the quarter turns that set its text upright."""

    left: float
    bottom: float
    right: float
    top: float
    turns: int

    @property
    def size(self) -> tuple[float, float]:
        width, height = max(self.right - self.left, 1), max(self.top - self.bottom, 1)
        return (height, width) if self.turns % 2 else (width, height)

    def point(self, x: float, y: float) -> tuple[float, float]:
        if self.turns == 0:
            return x - self.left, self.top - y
        if self.turns == 1:
            return y - self.bottom, x - self.left
        return (self.right - x, y - self.bottom) if self.turns == 2 else (self.top - y, self.right - x)

    def rect(self, left: float, bottom: float, right: float, top: float) -> Rect:
        (x0, y0), (x1, y1) = self.point(left, top), self.point(right, bottom)
        return Rect(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
