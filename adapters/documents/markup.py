"""Turning a tree of HTML into the blocks of a draft."""

import re
from itertools import pairwise, zip_longest
from typing import TypeAlias

from lxml import etree

from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.icons import spell_icons
from longdive.adapters.documents.mathml import as_latex
from longdive.adapters.documents.struck import erase_struck
from longdive.core.errors import StepFailed

Element: TypeAlias = etree._Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = {
    *HEADINGS,
    *("body", "main", "article", "section", "header", "footer", "aside", "nav", "div", "center", "hr"),
    *("p", "pre", "blockquote", "address", "figure", "figcaption", "details", "summary"),
    *("ul", "ol", "li", "dl", "dt", "dd", "form", "fieldset", "legend"),
    *("table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"),
}
# Not `head`: where a page leaves out <body>, the parser may put its content there.
_UNSEEN = {
    *("title", "script", "noscript", "style", "template", "button", "select", "textarea", "dialog"),
    *("audio", "video", "canvas", "svg", "iframe", "object", "rp", "rt"),
}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HIDDEN_CLASSES = {"headerlink", "linenos", "lineno", "mw-editsection", "sr-only", "visually-hidden"}
_PERMALINK_SIGNS = {"¶", "#", "§", "🔗", "\u200b"}
_PAGE_END = re.compile(rb"</(?i:body|html)\s*>")
_FULL_NAME = re.compile(r"(?:c\.)?(?!_CPP)([\w.]+)")
_MAX_SPAN = 50
_MAX_HEADER_ROWS = 4
MAX_CELL_CHARS = 1500  # A table with a longer cell lays out the page.


def parse(html: str, style_sheet: str = "") -> Element:
    """The tree of a page, without the text that it or this style sheet strikes out."""
    # A parser serves one thread at a time. Without `huge_tree` it silently drops what is deeply nested.
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # Browsers read on past these end tags, and pages rely on it.
    data = _PAGE_END.sub(b"", html.encode(errors="replace").replace(b"\0", b""))
    root: Element | None = etree.fromstring(data, parser) if data.strip() else None
    if root is None:
        raise StepFailed("it has no text")
    erase_struck(root, style_sheet)
    spell_icons(root)
    return root


def text_of(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def anchor_of(heading: Element) -> str:
    """The id that leads to a heading: its own, one inside it, or that of the section it opens."""
    for element in heading.iter():
        if anchor := element.get("id") or element.get("name"):
            return anchor
    parent = heading.getparent()
    if parent is not None and (parent.tag == "section" or "section" in parent.get("class", "")):
        return parent.get("id", "") if next(parent.iter(*HEADINGS), None) is heading else ""
    return ""


def write(root: Element, builder: SnapshotBuilder) -> None:
    writer = _Writer(root, builder)
    try:
        writer.children(root)
    except RecursionError:
        raise StepFailed("its markup is nested too deeply") from None
    writer.flush()


def _is_hidden(element: Element) -> bool:
    if element.tag in _UNSEEN:
        return True
    for name, value in element.items():
        if name == "class":
            if not _HIDDEN_CLASSES.isdisjoint(value.split()):
                return True
        elif (
            (name == "hidden" and value != "until-found")
            or (name, value) in (("aria-hidden", "true"), ("role", "doc-noteref"), ("role", "doc-pagebreak"))
            or (name == "style" and _HIDDEN_STYLE.search(value))
        ):
            return True
    return False


class _Writer:
    def __init__(self, root: Element, builder: SnapshotBuilder) -> None:
        self.draft = builder
        self.holds_blocks: set[Element] = set()
        for block in root.iter(*BLOCKS, "br"):
            for ancestor in block.iterancestors():
                if ancestor in self.holds_blocks:
                    break
                self.holds_blocks.add(ancestor)
        self.pending: list[str] = []
        self.marker = ""  # Of the list item whose first text is yet to come.
        self.list_depth = 0

    def flush(self) -> None:
        text = "".join(self.pending)
        self.pending.clear()
        if not text or text.isspace():
            return
        if self.marker:
            self.draft.item(text, self.marker)
            self.marker = ""
        else:
            self.draft.paragraph(text)

    def children(self, parent: Element) -> None:
        self.pending.append(parent.text or "")
        for element in parent:
            if element.tag in BLOCKS:
                self.flush()
                if not _is_hidden(element) and not self.special_block(element):
                    self.children(element)
                    self.flush()
            elif element.tag == "br":
                self.flush()
            elif element in self.holds_blocks:
                if not _is_hidden(element):
                    self.children(element)
            else:
                self.pending.append(self.inline(element))
            self.pending.append(element.tail or "")

    def special_block(self, element: Element) -> bool:
        """Writes a block that is more than a run of paragraphs, or returns False."""
        tag = str(element.tag)
        if tag in HEADINGS:
            self.draft.heading(self.inside(element, plain=True), int(tag[1]), anchor_of(element))
        elif tag == "pre":
            self.draft.code(self.inside(element, plain=True, verbatim=True))
        elif tag in ("ul", "ol"):
            self.items(element)
        elif tag == "dl" and next(element.iter(*HEADINGS), None) is None:
            outer = self.draft.section
            self.children(element)
            self.flush()
            self.draft.return_to(outer)
        elif tag == "dt" and (anchor := element.get("id")):
            term = " ".join(self.inside(element, plain=True).split())
            is_signature = "sig" in element.get("class", "").split()
            # Sphinx's id is a function's full name, but for an option it is only an id.
            name = _FULL_NAME.fullmatch(anchor) if is_signature else None
            self.draft.mark(heading=name[1] if name else term, anchor=anchor)
            self.draft.paragraph(f"`{term}`" if is_signature else term)
        else:
            return tag == "table" and self.table(element)
        return True

    def items(self, parent: Element) -> None:
        number = _number(parent, "start", 1_000_000)
        indent = "  " * self.list_depth
        self.list_depth += 1
        self.pending.append(parent.text or "")
        for element in parent:
            self.flush()
            if not _is_hidden(element):
                if element.tag == "li":
                    number = _number(element, "value", 1_000_000) if element.get("value") else number
                    self.marker = f"{indent}{number}. " if parent.tag == "ol" else f"{indent}- "
                    number += 1
                if not self.special_block(element):
                    self.children(element)
                self.flush()
                self.marker = ""
            self.pending.append(element.tail or "")
        self.flush()
        self.list_depth -= 1

    def table(self, table: Element) -> bool:
        """Returns False for a table that only lays out the page."""
        rows = [
            [cell for cell in row.iterchildren("td", "th") if not _is_hidden(cell)]
            for row in table.iter("tr")
            if not _is_hidden(row)
        ]
        rows = [row for row in rows if row]
        if len(rows) < 2 or max(map(len, rows)) < 2 or table.get("role") == "presentation":
            return False
        if next(table.iterdescendants("table", "h1", "h2", "h3"), None) is not None:
            return False
        if any(len(text_of(cell)) > MAX_CELL_CHARS for row in rows for cell in row):
            return False
        for caption in table.iterchildren("caption"):
            self.draft.paragraph(self.inside(caption))
        grid, count = self.grid(rows), _count_header_rows(rows)
        columns = zip_longest(*grid[:count], fillvalue="")
        header = [" ".join(dict.fromkeys(map(str.strip, column))) for column in columns]
        grid = [line for line in (header, *grid[count:]) if any(cell.strip() for cell in line)]
        labels_are_at_left = rows[0][0].tag == "th" and rows[0][-1].tag == "td" and count == 1
        if grid:
            self.draft.table([[], *grid] if labels_are_at_left else grid)
        return True

    def grid(self, rows: list[list[Element]]) -> list[list[str]]:
        """Spreads merged cells, so that a row quoted alone keeps its values under the right headers."""
        grid: list[dict[int, str]] = [{} for _ in rows]
        for top, row in enumerate(rows):
            left = 0
            for cell in row:
                while left in grid[top]:
                    left += 1
                text, width = self.inside(cell), _number(cell, "colspan", _MAX_SPAN)
                repeats = _is_header(cell) and len(row) > 1
                for line in grid[top : top + _number(cell, "rowspan", _MAX_SPAN)]:
                    line.update({left + step: text if repeats or not step else "" for step in range(width)})
        return [[line.get(column, "") for column in range(max(line) + 1)] for line in grid]

    def inside(self, parent: Element, *, plain: bool = False, verbatim: bool = False) -> str:
        parts = [parent.text or ""]
        for element in parent:
            parts += self.inline(element, plain=plain, verbatim=verbatim), element.tail or ""
        return "".join(parts)

    def inline(self, element: Element, *, plain: bool = False, verbatim: bool = False) -> str:
        tag = element.tag
        if tag == "br":
            return "\n"
        if _is_hidden(element):
            # Sites that show a formula as a picture keep its source in a hidden element.
            return _formula(element[0]) if len(element) == 1 and element[0].tag == "math" else ""
        if tag == "math":
            return _formula(element)
        is_code = tag in ("code", "tt", "kbd", "samp")
        text = element.text or ""
        if len(element):
            text = self.inside(element, plain=plain or is_code, verbatim=verbatim)
        if tag == "a" and (href := element.get("href")):
            if text.strip() in _PERMALINK_SIGNS and "#" in href:
                return ""
            self.draft.link(href, text.replace("`", ""))
        elif tag == "sup" and (raised := text.strip()):
            if element.find(".//a[@href]") is not None:  # A footnote's number would read as a figure.
                return ""
            if not (raised.isalpha() and len(raised) > 1) and any(map(str.isalnum, raised)):
                return f"^{text}"
        elif is_code and not plain and text.strip() and "`" not in text:
            return text.replace(text.strip(), f"`{text.strip()}`")
        elif tag in BLOCKS:
            return text.removesuffix("\n") + "\n" if verbatim else f" {text} "
        return text


def _is_header(cell: Element) -> bool:
    return cell.tag == "th" or next(cell.iterancestors("thead"), None) is not None


def _count_header_rows(rows: list[list[Element]]) -> int:
    """A row of headers joins the one above it where that groups its columns."""
    count = 1
    for above, row in pairwise(rows[: min(_MAX_HEADER_ROWS, len(rows) - 1)]):
        is_grouped = any(_number(cell, "colspan", 2) > 1 for cell in above)
        are_headers = all(_is_header(cell) or not text_of(cell).strip() for cell in (*above, *row))
        names_columns = any(text_of(cell).strip() for cell in row[1:])  # Else it opens a part of the table.
        if not (is_grouped and are_headers and names_columns and len(above) > 1):
            break
        count += 1
    return count


def _formula(math: Element) -> str:
    source = math.get("alttext") or math.findtext(".//annotation") or as_latex(math)
    if not source:
        return ""
    styled = re.fullmatch(r"\{\\(?:display|text)style (.*)\}", source.strip(), re.DOTALL)
    return f"${(styled[1] if styled else source).strip()}$"


def _number(element: Element, attribute: str, most: int) -> int:
    value = element.get(attribute, "").strip()[:9]
    return min(max(int(value), 1), most) if value.isdecimal() else 1
