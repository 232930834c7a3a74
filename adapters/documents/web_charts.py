"""The charts of a page. A table that stands in for one is read, and any other is named as unread."""

import re

from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.markup import Element, text_of

MARK = "data-unread-chart"
_CHART = re.compile(
    r"(?<![a-z])(?:(?:high|e|am|apex|bar|line|pie)?charts?|graph|plot(?:ly)?|datawrapper|vega)(?![a-z])"
)
_FOR_SCREEN_READERS = {"sr-only", "visually-hidden"}
_LABELS_OF_A_CHART = 3
_MAX_NAMED = 20


def mark(root: Element) -> None:
    """Call it before the drawings are stripped. Each leaves an empty element that says what it was."""
    for table in root.iter("table"):
        for element in (table, *list(table.iterancestors())[:1]):
            if not _FOR_SCREEN_READERS.isdisjoint(element.get("class", "").split()):
                element.set("class", "")
    for element in list(root.iter("svg", "canvas", "iframe", "img", "div")):
        if element.tag == "canvas" and element.find(".//table") is not None:
            element.tag = "div"
        elif _is_chart(element) and not _has_table_beside(element):
            label = _label(element)
            element.clear(keep_tail=True)
            element.tag = "span"
            element.set(MARK, label)


def name(content: Element, builder: SnapshotBuilder) -> None:
    for chart in content.findall(f".//*[@{MARK}]")[:_MAX_NAMED]:
        label = chart.get(MARK)
        builder.leave_unread(
            f'the chart "{label}" is drawn, so its values were not read'
            if label
            else "a chart is drawn, so its values were not read"
        )


def _is_chart(element: Element) -> bool:
    if element.tag == "svg":  # An icon or a logo has no numbers on it.
        figures = [label for label in element.iter("text") if re.search(r"\d", text_of(label))]
        return len(figures) >= _LABELS_OF_A_CHART
    if element.tag == "div":  # A script fills it.
        if len(element) or (element.text or "").strip():
            return False
        said: tuple[str, ...] = ("id", "class")
    else:
        said = ("alt",) if element.tag == "img" else ("id", "class", "title", "aria-label", "src")
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", " ".join(element.get(name, "")[:300] for name in said)).lower()
    return bool(_CHART.search(words)) or (element.tag == "canvas" and element.get("role") == "img")


def _has_table_beside(chart: Element) -> bool:
    figure = next(chart.iterancestors("figure"), None)
    return figure is not None and figure.find(".//table") is not None


def _label(chart: Element) -> str:
    figure = next(chart.iterancestors("figure"), None)
    captions = [*([] if figure is None else figure.iter("figcaption")), *chart.iterchildren("title")]
    labels = [*map(text_of, captions), *(chart.get(name, "") for name in ("aria-label", "title", "alt"))]
    return " ".join(next(filter(str.strip, labels), "").split())[:150]
