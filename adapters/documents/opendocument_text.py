"""The paragraphs, lists, tables, forms and drawings of an OpenDocument file, with tracked changes accepted."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from zipfile import ZipFile

from longdive.adapters.documents import charts, drawings, office, rich_text, sheets
from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.office import attribute, name_of
from longdive.adapters.documents.opendocument_cells import grid
from longdive.adapters.documents.opendocument_styles import Styles

# Deleted text is kept under `tracked-changes`, apart from the body's own.
_UNSEEN = {
    *("tracked-changes", "annotation", "forms", "table-of-content", "illustration-index", "table-index"),
    *("ruby-text", "number", "title", "desc", "script", "binary-data"),
}
_DRAWN = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_SIGNS = {"s": " ", "tab": "\t", "line-break": "\n"}


def _is_dead(style: dict[str, str]) -> bool:
    lines = {style.get(f"text-line-through-{key}") for key in ("style", "type")}
    return (bool(lines - {None}) and "none" not in lines) or style.get("display") == "none"


class Writer:
    def __init__(self, archive: ZipFile, body: Element, styles: Styles, builder: SnapshotBuilder) -> None:
        self.archive, self.styles, self.builder = archive, styles, builder
        self.where = ""  # Such as " on slide 3".
        self.page: int | None = None
        self.controls = {attribute(c, "id"): c for forms in body.iter("{*}forms") for c in forms.iter()}
        self.notes: dict[str, list[Element]] = {"footnote": [], "endnote": []}
        self.counts: Counter[tuple[str | None, int]] = Counter()

    def blocks(self, elements: Iterable[Element]) -> None:
        for element in elements:
            name = name_of(element)
            if name in ("p", "h"):
                self.paragraph(element)
            elif name == "list":
                for paragraph, number, depth in self.items(element):
                    self.paragraph(paragraph, number, depth)
            elif name == "table":
                self.table(element)
            elif name == "control":
                self.builder.paragraph(self.control(element))
            elif name in ("object", "object-ole"):
                self.embedded(element)
            elif name not in _UNSEEN and attribute(element, "display") != "none":
                self.blocks(element)
                if name == "frame" and len(element) and name_of(element[0]) == "image":
                    described = element.findtext("{*}desc") or element.findtext("{*}title") or ""
                    self.builder.paragraph(rich_text.picture(described))

    def paragraph(self, paragraph: Element, number: str = "", depth: int = 0) -> None:
        text = self.text(paragraph)
        names = self.styles.of("paragraph", attribute(paragraph, "style-name"))["names"]
        if not text.strip():
            pass
        elif name_of(paragraph) == "h":
            level = min(max(int(attribute(paragraph, "outline-level") or 1), 1), 10)
            if not number and attribute(paragraph, "is-list-header") != "true":
                number = self.number("", level - 1)
            self.builder.heading(f"{number.strip('-')} {text}", min(level, 6))
        elif "Title" in names.split():
            self.builder.heading(text, 1)
        elif re.fullmatch(r"-|\d+[.)]", number):
            self.builder.item(text, f"{'  ' * depth}{number} ")
        elif "Preformatted" in names:
            self.builder.code(text)
        else:
            self.builder.paragraph(f"{number} {text}")
        self.anchored(paragraph)

    def items(
        self, parent: Element, style: str | None = None, depth: int = 0
    ) -> Iterator[tuple[Element, str, int]]:
        """Each paragraph of a list, with its number and depth."""
        style = attribute(parent, "style-name") or style
        goes_on = attribute(parent, "continue-numbering") == "true" or attribute(parent, "continue-list")
        if not depth and not goes_on:
            self.counts = Counter({key: count for key, count in self.counts.items() if key[0] != style})
        for item in parent:
            for index, child in enumerate(item.iterchildren("{*}p", "{*}h", "{*}list")):
                if name_of(child) == "list":
                    yield from self.items(child, style, min(depth + 1, 9))
                elif index or name_of(item) == "list-header":
                    yield child, "", depth
                else:
                    own = "" if name_of(child) == "h" and not style else style
                    yield child, self.number(own, depth, attribute(item, "start-value")), depth

    def number(self, style: str | None, depth: int, start: str | None = None) -> str:
        """What is shown before an item, such as "2." or "Article 3.1". Headings have the style ""."""
        level = self.styles.list_level(style, depth)
        if level is None or name_of(level) in ("list-level-style-bullet", "list-level-style-image"):
            return "-"
        first = int(attribute(level, "start-value") or 1)
        self.counts[style, depth] = int(start) - first + 1 if start else self.counts[style, depth] + 1
        for deeper in range(depth + 1, 10):
            self.counts[style, deeper] = 0
        if not attribute(level, "num-format"):
            return ""
        numbers = []
        for place in range(max(depth + 1 - int(attribute(level, "display-levels") or 1), 0), depth + 1):
            own = self.styles.list_level(style, place)
            count = (self.counts[style, place] or 1) + int(attribute(own, "start-value") or 1) - 1
            numbers.append(rich_text.numeral(count, attribute(own, "num-format") or ""))
        return (
            f"{attribute(level, 'num-prefix') or ''}{'.'.join(numbers)}{attribute(level, 'num-suffix') or ''}"
        )

    def table(self, table: Element) -> None:
        rows = [row.findall("{*}table-cell") for row in table.iter("{*}table-row")]
        if max(map(len, rows), default=0) < 2:  # A frame.
            self.blocks(
                cell for cell in table.iter("{*}table-cell") if next(cell.iterancestors("{*}table")) is table
            )
            return
        sheets.write_table(grid(table, self.styles, self.cell_text), self.builder)
        self.anchored(table)

    def cell_text(self, cell: Element, style: dict[str, str]) -> str:
        lines = []
        for block in cell:
            name = name_of(block)
            if name in ("p", "h"):
                lines.append(self.text(block, style))
            elif name == "list":
                items = ((number.strip("-"), self.text(line, style)) for line, number, _ in self.items(block))
                lines += [f"{number} {text}" for number, text in items if text.strip()]
            elif name == "table":
                lines.append(sheets.in_a_line(grid(block, self.styles, self.cell_text)))
            elif name == "section" and attribute(block, "display") != "none":
                lines.append(self.cell_text(block, style))
        return rich_text.in_one_cell(lines)

    def text(self, paragraph: Element, inherited: dict[str, str] | None = None) -> str:
        style = (inherited or {}) | self.styles.of("paragraph", attribute(paragraph, "style-name"))
        return rich_text.plain(self._inline(paragraph, style))

    def _inline(self, parent: Element, style: dict[str, str]) -> str:
        def own(text: str | None) -> str:
            if not text or _is_dead(style):
                return ""
            return rich_text.raised(text) if re.match("super|[1-9]", style.get("text-position", "")) else text

        parts = [own(parent.text)]
        for child in parent:
            name = name_of(child)
            if name in _SIGNS:
                parts.append(_SIGNS[name])
            elif name == "note":
                if not _is_dead(style):
                    self.notes.setdefault(attribute(child, "note-class") or "footnote", []).append(child)
            elif name == "control":
                parts.append(f" {self.control(child)} ")
            elif name == "frame":
                parts.append(self.formula(child))
            elif name == "fieldmark":
                states = {attribute(state, "name"): attribute(state, "value") for state in child}
                parts.append({"true": "☒", "false": "☐"}.get(states.get("Checkbox_Checked") or "", ""))
            elif name not in (*_UNSEEN, "hidden-text") and not str(child.tag).startswith(_DRAWN):
                parts.append(
                    self._inline(child, style | self.styles.of("text", attribute(child, "style-name")))
                )
            parts.append(own(child.tail))
        return "".join(parts)

    def control(self, shape: Element) -> str:
        """A form's label, or what was entered in its field."""
        if (control := self.controls.get(attribute(shape, "control") or "")) is None:
            return ""
        name, label = name_of(control), attribute(control, "label") or ""
        if name in ("checkbox", "radio"):
            state = attribute(control, "current-state") or attribute(control, "current-selected")
            return f"{'☒' if state in ('checked', 'true') else '☐'} {label}"
        if name == "listbox":
            chosen = (option for option in control if attribute(option, "current-selected") == "true")
            return ", ".join(attribute(option, "label") or "" for option in chosen)
        if name in ("password", "hidden", "button"):
            return ""
        entered = attribute(control, "current-value") or " ".join(map(self.text, control.iter("{*}p")))
        # A field that floats over the page may stand far from its label.
        if entered and attribute(shape, "anchor-type") != "as-char" and attribute(control, "name"):
            return f"({attribute(control, 'name')}: {entered})"
        return label or entered

    def write_notes(self) -> None:
        for kind, notes in list(self.notes.items()):
            texts = [" ".join(map(self.text, note.iter("{*}p"))) for note in dict.fromkeys(notes)]
            if any(map(str.strip, texts)):
                self.builder.heading(f"{kind.capitalize()}s", 2)
                for text in texts:
                    self.builder.paragraph(text)

    def anchored(self, parent: Element) -> None:
        """The text boxes, charts and objects that hang on a block."""
        for child in parent:
            if not str(child.tag).startswith(_DRAWN):
                if len(child) and name_of(child) not in _UNSEEN:
                    self.anchored(child)
            elif name_of(child) != "control" and not self.formula(child):
                self.blocks([child])

    def object_part(self, element: Element) -> Element:
        folder = attribute(element, "href") or "missing"
        return office.part(self.archive, posixpath.normpath(f"{folder}/content.xml"))

    def formula(self, frame: Element) -> str:
        """As it was typed, such as "a over b"."""
        found = frame.find("{*}object")
        if found is None or name_of(math := self.object_part(found)) != "math":
            return ""
        return math.findtext(".//{*}annotation") or ""

    def embedded(self, element: Element) -> None:
        chart = self.object_part(element).find("{*}body/{*}chart/{*}chart")
        if chart is None:
            drawings.leave_object_unread("", self.where, self.builder, self.page)
            return
        title, *axes = (
            " ".join(map(self.text, holder.iterfind("{*}title/{*}p")))
            for holder in (chart, *chart.iter("{*}axis"))
        )
        cells: dict[int, dict[int, str]] = {}
        for table in chart.iterchildren("{*}table"):
            cells = grid(table, Styles(), self.cell_text).cells
        if len(cells) < 2:
            drawings.leave_chart_unread(title, self.where, self.builder, self.page)
            return
        self.builder.paragraph(
            charts.caption(title) + (f" ({', '.join(filter(None, axes))})" if any(axes) else "")
        )
        columns = sorted({0, *(column for row in cells.values() for column in row)})
        sheets.check_cell_count(len(cells) * len(columns))
        rows = [
            [cells.get(number, {}).get(column, "") for column in columns] for number in sorted({0, *cells})
        ]
        self.builder.table([["" if cell == "#NUM!" else cell for cell in row] for row in rows])
