"""The rules, boxes, curves and images of a page."""

from ctypes import addressof, c_int, c_ulong, c_void_p
from itertools import repeat

from pypdfium2 import PdfMatrix, raw

from longdive.adapters.documents.pdf.page import Graphics, Rect
from longdive.adapters.documents.pdf.pdfium import Frame, bare, collect

_MAX_OBJECTS = 50_000  # A map has millions, and these show that it is a drawing.
_MAX_DEPTH = 6
_THIN = 3.0
_MAX_GRID_SEGMENTS = 2000


def read_graphics(page: int, frame: Frame) -> Graphics:
    graphics = Graphics()
    count = min(bare("FPDFPage_CountObjects", c_int, c_void_p)(page), _MAX_OBJECTS)
    objects = list(map(bare("FPDFPage_GetObject", c_void_p, c_void_p, c_int), repeat(page), range(count)))
    _add(objects, None, frame, graphics, 0)
    graphics.across = _joined(graphics.across)
    return graphics


def _add(objects: list[int], matrix: PdfMatrix | None, frame: Frame, graphics: Graphics, depth: int) -> None:
    kinds = map(bare("FPDFPageObj_GetType", c_int, c_void_p), objects)
    drawn = {
        handle: kind for handle, kind in zip(objects, kinds, strict=True) if kind != raw.FPDF_PAGEOBJ_TEXT
    }
    bounds = collect(bare("FPDFPageObj_GetBounds", c_int, *[c_void_p] * 5), [drawn], len(drawn), 4)
    count_segments = bare("FPDFPath_CountSegments", c_int, c_void_p)
    for (handle, kind), *edges in zip(drawn.items(), *bounds, strict=True):
        rect = frame.rect(*(matrix.on_rect(*edges) if matrix else edges))
        if kind == raw.FPDF_PAGEOBJ_FORM and depth < _MAX_DEPTH:
            count = min(bare("FPDFFormObj_CountObjects", c_int, c_void_p)(handle), _MAX_OBJECTS)
            inner = map(
                bare("FPDFFormObj_GetObject", c_void_p, c_void_p, c_ulong), repeat(handle), range(count)
            )
            _add(list(inner), _matrix(handle, matrix), frame, graphics, depth + 1)
        elif _add_rule(rect, graphics):
            continue
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            graphics.images.append(rect)
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            if 4 <= (count := count_segments(handle)) <= 5:
                graphics.boxes.append(rect)
            elif count > _MAX_GRID_SEGMENTS or not _add_grid(
                handle, count, _matrix(handle, matrix), frame, graphics
            ):
                graphics.shapes.append(rect)


def _add_rule(rect: Rect, graphics: Graphics) -> bool:
    left, top, right, bottom = rect
    if bottom - top <= _THIN:
        if right - left > 1.5 * (bottom - top):
            graphics.across.append(rect)
    elif right - left <= _THIN:
        graphics.down.append(rect)
    else:
        return False
    return True


def _add_grid(path: int, count: int, matrix: PdfMatrix, frame: Frame, graphics: Graphics) -> bool:
    """Some programs draw all the rules of a table, or all the bars of a chart, as one path."""
    segment_at = bare("FPDFPath_GetPathSegment", c_void_p, c_void_p, c_int)
    segments = list(map(segment_at, repeat(path), range(count)))
    kinds = list(map(bare("FPDFPathSegment_GetType", c_int, c_void_p), segments))
    if raw.FPDF_SEGMENT_BEZIERTO in kinds:
        return False
    xs, ys = collect(bare("FPDFPathSegment_GetPoint", c_int, *[c_void_p] * 3), [segments], count, 2)
    strokes: list[list[tuple[float, float]]] = []
    for kind, x, y in zip(kinds, xs, ys, strict=True):
        x, y = matrix.on_point(x, y)
        if kind == raw.FPDF_SEGMENT_MOVETO or not strokes:
            strokes.append([])
        elif min(abs(x - strokes[-1][-1][0]), abs(y - strokes[-1][-1][1])) > 1:
            return False
        strokes[-1].append((x, y))
    for points in strokes:
        across, up = zip(*points, strict=True)
        if not _add_rule(rect := frame.rect(min(across), min(up), max(across), max(up)), graphics):
            graphics.boxes.append(rect)
    return True


def _matrix(handle: int, outer: PdfMatrix | None) -> PdfMatrix:
    own = raw.FS_MATRIX()
    bare("FPDFPageObj_GetMatrix", c_int, c_void_p, c_void_p)(handle, addressof(own))
    return PdfMatrix.from_raw(own).multiply(outer) if outer else PdfMatrix.from_raw(own)


def _joined(rules: list[Rect]) -> list[Rect]:
    """A rule is often drawn a cell at a time. They come back from top to bottom."""
    joined: list[Rect] = []
    for rule in sorted(rules, key=lambda rule: (round(rule.top), rule.left)):
        if joined and round(joined[-1].top) == round(rule.top) and rule.left <= joined[-1].right + 1:
            joined[-1] = Rect(*joined[-1][:2], max(rule.right, joined[-1].right), joined[-1].bottom)
        else:
            joined.append(rule)
    return sorted(joined, key=lambda rule: rule.top)
