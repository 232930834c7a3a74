"""Recognises the text in a picture of a page. It needs the extra `ocr`."""

import math
import re
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

from longdive.adapters.documents.lines import text_width

if TYPE_CHECKING:
    from PIL.Image import Image

_SURE = 0.8  # Below this score, a line is more often nonsense than not.
_WIDEST_LETTER = 0.7  # On average over a line, as a share of the height of its box.
_GREEK = re.compile("[α-ω]")
_SIZE_OF_BOX = 0.75  # A font's size, as a share of the height of the box that is found around its line.


class Line(NamedTuple):
    """In pixels of the upright page."""

    text: str
    left: float
    right: float
    baseline: float
    size: float


class Reading(NamedTuple):
    lines: list[Line]
    width: int
    height: int
    turns: int  # Quarter turns clockwise that set the picture upright.
    doubtful: bool  # Some of its text was left out, since it could not be made out.


class _Found(NamedTuple):
    corners: list[list[float]]  # Clockwise from the top left.
    text: str
    score: float

    @property
    def width(self) -> float:
        return math.dist(self.corners[0], self.corners[1])

    @property
    def height(self) -> float:
        return math.dist(self.corners[0], self.corners[3])

    @property
    def is_read(self) -> bool:
        """The model passes over letters that it does not know, and is sure of the rest. That leaves a line short."""
        length = text_width(self.text.strip())
        is_short = (length + 2) * _WIDEST_LETTER * self.height < self.width
        is_greek = len(_GREEK.findall(self.text)) > max(length / 3, 3)  # It knows only those of formulas.
        return self.score >= _SURE and length > 0 and not (is_short or is_greek)


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def read_picture(picture: "Image") -> Reading:
    """A page that went through the scanner sideways or upside down is turned."""
    found, turns = _recognise(picture), 0
    is_sideways = sum(line.height - line.width for line in found) > 0
    if is_sideways or _sureness(found) < 0.5:
        for turn in (1, 3) if is_sideways else (2,):
            turned = _recognise(picture.rotate(-90 * turn, expand=True))
            if (is_sideways and not turns) or _sureness(turned) > _sureness(found):
                found, turns = turned, turn
            if _sureness(found) > 0.8:
                break
    width, height = picture.size[:: -1 if turns % 2 else 1]
    sure = [line for line in found if line.is_read]
    # Specks and signatures are small or few.
    lost = [line for line in found if not line.is_read and line.width > 3 * line.height]
    if sum(line.width for line in lost) > sum(line.width for line in sure):
        sure = []  # Figures without their words would only mislead.
    return Reading(_level(sure, width), width, height, turns, doubtful=len(lost) > 0.05 * len(sure))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # Its own guess at which lines are upside down turns some upright ones, and a page has only one way up.
    params = {"Global.log_level": "critical", "Global.text_score": 0.0, "Global.use_cls": False}
    # It would take a thread for each core, and those that wait spin, which counts against the limit on CPU time.
    return RapidOCR(params={**params, "EngineConfig.onnxruntime.intra_op_num_threads": 4})


def _recognise(picture: "Image") -> list[_Found]:
    result = _engine()(picture)
    if not getattr(result, "txts", None):
        return []
    return list(map(_Found, result.boxes.tolist(), result.txts, result.scores))


def _sureness(found: list[_Found]) -> float:
    total = sum(line.width for line in found)
    return sum(line.width for line in found if line.score > 0.9 and line.is_read) / total if total else 1


def _level(found: list[_Found], width: int) -> list[Line]:
    """Undoes the tilt of a scan, so that the cells of a row share a baseline."""
    if not found:
        return []
    long = [line.corners for line in found if line.width > 6 * line.height]
    tilt = median((b[1] - a[1]) / (b[0] - a[0] or 1) for a, b, *_ in long) if long else 0
    usual = median(line.height for line in found)
    lines = []
    for line in found:
        # A box's height varies with the letters in it.
        size = _SIZE_OF_BOX * (usual if 0.6 < line.height / usual < 1.5 else line.height)
        x, y = (sum(axis) / 4 for axis in zip(*line.corners, strict=True))
        reach = max(line.width - 0.3 * size, 1) / 2
        lines.append(
            Line(line.text.strip(), x - reach, x + reach, y - tilt * (x - width / 2) + 0.3 * size, size)
        )
    return lines
