"""The data that a chart of Word, Excel or PowerPoint keeps with it, as a table."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.number_formats import EPOCH, MAC_EPOCH, shown
from longdive.adapters.documents.office import name_of
from longdive.adapters.documents.sheets import check_cell_count

Points = dict[int, str]
Cells = Callable[[str], list[str]]  # The values of a range, such as "Sheet1!$B$2:$B$5".


class _Series(NamedTuple):
    name: str
    labels: Points
    values: Points


def write_chart(root: Element, builder: SnapshotBuilder, cells: Cells) -> bool:
    """False if it has no data. A script saves only the addresses of a chart's cells."""
    chart = _Chart(root, cells)
    series = [found for element in root.iter("{*}ser", "{*}series") for found in chart.series(element)]
    if not (series := [one for one in series if one.values]):
        return False
    # A row is a label and its count so far, since series may each have their own labels, and repeat them.
    rows: dict[tuple[str, int], dict[int, str]] = {}
    for column, one in enumerate(series):
        seen = Counter[str]()
        for index in sorted(one.values.keys() | one.labels.keys()):
            label = one.labels.get(index, "" if one.labels else str(index + 1))
            seen[label] += 1
            rows.setdefault((label, seen[label]), {})[column] = one.values.get(index, "")
    check_cell_count(len(rows) * len(series))
    builder.paragraph(caption(title_of(root)))
    body = [[label, *(row.get(n, "") for n in range(len(series)))] for (label, _), row in rows.items()]
    builder.table([[chart.label_title, *(one.name for one in series)], *body])
    return True


def caption(title: str) -> str:
    return f"Chart: {title}" if title else "Chart"


def title_of(root: Element) -> str:
    return _words(root.find("{*}chart/{*}title"))


def _words(element: Element | None) -> str:
    if element is None:
        return ""
    lines = ["".join(run.text or " " for run in line.iter("{*}t", "{*}br")) for line in element.iter("{*}p")]
    return " ".join(lines).strip() or " ".join(value.text or "" for value in element.iter("{*}v"))


def _setting(parent: Element, name: str) -> str:
    return "" if (found := parent.find(f"{{*}}{name}")) is None else found.get("val", "1")


class _Chart:
    def __init__(self, root: Element, cells: Cells) -> None:
        self.root, self.cells = root, cells
        self.epoch = MAC_EPOCH if _setting(root, "date1904") in ("1", "true") else EPOCH
        self.axes = {_setting(axis, "axId"): axis for axis in root.iter("{*}catAx", "{*}dateAx", "{*}valAx")}
        self.label_title = ""

    def series(self, element: Element) -> list[_Series]:
        # A series that is filtered out of the chart is kept in an extension.
        if (plot := element.getparent()) is None or name_of(plot).startswith("filtered"):
            return []
        name = _words(source := element.find("{*}tx")) or " ".join(self.points(source).values())
        if name_of(element) == "series":  # The newer kinds, such as waterfalls, keep their data apart.
            found = (d for d in self.root.iter("{*}data") if d.get("id") == _setting(element, "dataId"))
            data = next(found, element)
            return [_Series(name, self.points(data.find("{*}strDim")), self.points(data.find("{*}numDim")))]
        axes = [self.axes.get(axis.get("val", "")) for axis in plot.iterchildren("{*}axId")]
        titles = ["" if axis is None else _words(axis.find("{*}title")) for axis in (*axes, None, None)]
        self.label_title = self.label_title or titles[0]
        name = f"{name} ({titles[1]})" if name and titles[1] and name != titles[1] else name or titles[1]
        labels = self.points(next(element.iterchildren("{*}cat", "{*}xVal"), None))
        values = self.points(next(element.iterchildren("{*}val", "{*}yVal"), None))
        sizes = self.points(element.find("{*}bubbleSize"))
        return [_Series(name or "Value", labels, values), _Series(f"{name} (size)", labels, sizes)]

    def points(self, source: Element | None) -> Points:
        if source is None:
            return {}
        if next(source.iter("{*}pt"), None) is None:
            return {n: cell for n, cell in enumerate(self.cells(source.findtext(".//{*}f") or "")) if cell}
        is_number = (
            name_of(source) == "numDim" or next(source.iter("{*}numRef", "{*}numLit"), None) is not None
        )
        levels = []
        for level in list(source.iter("{*}lvl")) or [source]:
            code = level.get("formatCode") or source.findtext(".//{*}formatCode") or ""
            texts = {}
            for point in level.iter("{*}pt"):
                text = point.findtext("{*}v") or point.text or ""
                own_code = point.get("formatCode", code)
                texts[int(point.get("idx", 0))] = self.number(text, own_code) if is_number else text
            levels.append(texts)
        # The innermost level of labels comes first. An outer one names only the first point of each group.
        points, groups = {}, [""] * len(levels)
        for index in sorted({index for level in levels for index in level}):
            groups = [level.get(index, groups[n] if n else "") for n, level in enumerate(levels)]
            points[index] = " ".join(reversed(groups)).strip()
        return points

    def number(self, text: str, code: str) -> str:
        try:
            return shown(float(text), code, self.epoch) or text
        except ValueError:  # Such as #N/A.
            return text
