"""What Word, Excel and PowerPoint draw in the same way: text in shapes, charts, SmartArt and embedded objects."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from zipfile import ZipFile

from longdive.adapters.documents import charts, office, rich_text
from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.office import attribute, name_of
from longdive.adapters.documents.word_text import formula_text

KINDS = ("chart", "relIds", "OLEObject", "oleObj", "oleObject")  # The elements that `Drawings.write` takes.


def line_text(paragraph: Element) -> str:
    """Of a paragraph in a shape, without what is struck out."""
    parts = []
    for child in paragraph:
        name, style = name_of(child), child.find("{*}rPr")
        text = child.findtext("{*}t") or ""
        if name == "br":
            parts.append("\n")
        elif name == "m":
            parts.append(formula_text(child))
        elif style is None:
            parts.append(text)
        elif style.get("strike", "noStrike") == "noStrike":
            # Text from U+F020 on is set in the font for symbols.
            font = style.find("{*}sym" if "\uf020" <= text[:1] <= "\uf0ff" else "{*}latin")
            text = rich_text.in_font(text, None if font is None else font.get("typeface"))
            is_raised = float(style.get("baseline", "0").rstrip("%")) > 0
            parts.append(rich_text.raised(text) if is_raised else text)
    return rich_text.plain("".join(parts))


def leave_object_unread(kind: str, where: str, builder: SnapshotBuilder, page: int | None = None) -> None:
    if kind.startswith("Equation"):
        builder.leave_unread(f"a formula{where} is an embedded object, which is not read", page)
    else:
        named = f" ({kind})" if kind else ""
        builder.leave_unread(
            f"an embedded object{named}{where} is not read; save it as a file of its own", page
        )


def leave_chart_unread(title: str, where: str, builder: SnapshotBuilder, page: int | None = None) -> None:
    chart = f'the chart "{title}"' if title else "a chart"
    builder.leave_unread(f"{chart}{where} has no saved data", page)


@dataclass
class Drawings:
    """Those that one part of an archive refers to."""

    archive: ZipFile
    part_name: str
    builder: SnapshotBuilder
    where: str = ""  # Such as " on slide 3".
    page: int | None = None
    cells: charts.Cells = field(default=lambda _: [])

    @cached_property
    def relations(self) -> dict[str, office.Relation]:
        return office.relations(self.archive, self.part_name)

    def related(self, element: Element, key: str) -> Element:
        found = self.relations.get(attribute(element, key) or "")
        return office.part(self.archive, found.target if found else "")

    def write(self, element: Element) -> None:
        if name_of(element) == "chart":
            chart = self.related(element, "id")
            if not charts.write_chart(chart, self.builder, self.cells):
                leave_chart_unread(charts.title_of(chart), self.where, self.builder, self.page)
        elif name_of(element) == "relIds":
            self.diagram(self.related(element, "dm"))
        else:
            kind = element.get("ProgID") or element.get("progId") or ""
            leave_object_unread(kind, self.where, self.builder, self.page)

    def diagram(self, data: Element) -> None:
        """SmartArt, as the outline that it was typed as."""
        texts = {
            point.get("modelId"): rich_text.in_one_cell(map(line_text, point.iterfind("{*}t/{*}p")))
            for point in data.iterfind("{*}ptLst/{*}pt")
        }
        if not texts:
            self.builder.leave_unread(f"a SmartArt diagram{self.where} has no saved text", self.page)
        children: defaultdict[str | None, list[str | None]] = defaultdict(list)
        for link in sorted(data.iterfind("{*}cxnLst/{*}cxn"), key=lambda link: int(link.get("srcOrd", 0))):
            if link.get("type", "parOf") == "parOf":
                children[link.get("srcId")].append(link.get("destId"))
        inner = {child for group in children.values() for child in group}
        pending = [(point, 0) for point in reversed(texts) if point not in inner]
        while pending:
            point, depth = pending.pop()
            text = texts.pop(point, "")
            self.builder.item(text, f"{'  ' * min(depth, 8)}- ")
            pending += [(child, depth + bool(text)) for child in reversed(children.pop(point, []))]
