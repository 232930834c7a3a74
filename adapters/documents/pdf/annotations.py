"""What was added on top of a page: the values of a form, typed notes, struck-out marks and links."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pypdfium2 import raw

from longdive.adapters.documents.pdf.page import Rect, Run
from longdive.adapters.documents.pdf.pdfium import Frame

_MAX_ANNOTATIONS = 5000
_SIZE = 10.0
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


@dataclass
class Annotations:
    values: list[tuple[Rect, str]] = field(default_factory=list)
    strikes: list[Rect] = field(default_factory=list)  # As rules through the text.
    links: list[tuple[Rect, str]] = field(default_factory=list)

    def with_values(self, runs: list[Run]) -> list[Run]:
        """Each value goes on the line of its label, and next to it in the order of the file."""
        filled = list(runs)
        for rect, text in self.values:
            level = [run for run in runs if rect.top < run.y - 0.3 * run.size < rect.bottom]
            if any(rect.holds(run) and run.text in text and len(run.text) > len(text) / 2 for run in level):
                continue  # It was printed into the page as well.
            label = min(
                level, key=lambda run: max(rect.left - run.right, run.left - rect.right), default=None
            )
            size = label.size if label else _SIZE
            y = label.y if label else rect.top + min(rect.height, 1.2 * size) - 0.2 * size
            before = [run.order for run in runs if run.y < y - 1 or (run.y < y + 1 and run.left < rect.left)]
            right = min(rect.right, rect.left + 0.5 * size * len(text))
            filled.append(Run(text, rect.left, right, y, size, order=max(before, default=0) + 1, spaced=True))
        return filled


def read_annotations(pdf: Any, page: Any, frame: Frame) -> Annotations:
    found = Annotations()
    for index in range(min(raw.FPDFPage_GetAnnotCount(page), _MAX_ANNOTATIONS)):
        if not (annotation := raw.FPDFPage_GetAnnot(page, index)):
            continue
        kind, area = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
        if raw.FPDFAnnot_GetRect(annotation, area) and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            rect = frame.rect(area.left, area.bottom, area.right, area.top)
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                found.strikes += _strikes(annotation, frame)
            elif kind == raw.FPDF_ANNOT_LINK:
                found.links += (
                    [(rect, url)] if (url := link_address(pdf, raw.FPDFAnnot_GetLink(annotation))) else []
                )
            elif text := " ".join(_value(pdf, annotation, kind).split()):
                found.values.append((rect, text))
        raw.FPDFPage_CloseAnnot(annotation)
    return found


def _value(pdf: Any, annotation: Any, kind: int) -> str:
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if kind != raw.FPDF_ANNOT_WIDGET:
        return ""
    field_type = raw.FPDFAnnot_GetFormFieldType(pdf.formenv, annotation) if pdf.formenv else -1
    if field_type in _TICKED:
        return "☑" if raw.FPDFAnnot_IsChecked(pdf.formenv, annotation) else "☐"
    if field_type in _TYPED:
        is_secret = raw.FPDFAnnot_GetFormFieldFlags(pdf.formenv, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
        return "" if is_secret else _string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, annotation)
    # A page that was copied out of its form keeps its values, though the form is gone.
    return _string(raw.FPDFAnnot_GetStringValue, annotation, b"V") if field_type < 0 else ""


def _string(function: Any, *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(size := function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def link_address(pdf: Any, link: Any) -> str:
    action = raw.FPDFLink_GetAction(link)
    if not action or not (size := raw.FPDFAction_GetURIPath(pdf, action, None, 0)):
        return ""
    raw.FPDFAction_GetURIPath(pdf, action, address := ctypes.create_string_buffer(size), size)
    return address.value.decode(errors="replace")


def _strikes(annotation: Any, frame: Frame) -> Iterator[Rect]:
    corners = raw.FS_QUADPOINTSF()
    for index in range(min(raw.FPDFAnnot_CountAttachmentPoints(annotation), _MAX_ANNOTATIONS)):
        if raw.FPDFAnnot_GetAttachmentPoints(annotation, index, corners):
            xs, ys = ([getattr(corners, f"{axis}{n}") for n in "1234"] for axis in "xy")
            rect = frame.rect(min(xs), min(ys), max(xs), max(ys))
            middle = (rect.top + rect.bottom) / 2
            yield Rect(rect.left, middle, rect.right, middle)
