"""Word: the text as it reads with its tracked changes accepted, and its footnotes at the end."""

import re
from collections import Counter
from collections.abc import Iterator
from zipfile import ZipFile

from longdive.adapters.documents import office
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.markup import Element
from longdive.core.evidence import Document

_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rt", "txbxContent"}
_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formulas are written out in a line. Each field is a child of the element.
_FORMULAS = {
    "f": "({num})/({den})",
    "sSup": "{e}^({sup})",
    "sSub": "{e}_({sub})",
    "sSubSup": "{e}_({sub})^({sup})",
    "rad": "{deg}√({e})",
    "nary": "{sign}_({sub})^({sup}) {e}",
    "limLow": "{e}_({lim})",
    "func": "{fName} {e}",
}
_NEEDLESS_BRACKETS = re.compile(r"[_^]\(\)|(?<=[_^/])\((\w)\)|(?<![\w_^√])\((\w)\)(?=/)")
_MAX_SPAN = 50


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    with office.opened(document.data, "Word", ".docx") as archive:
        writer = _Writer(archive, builder)
        # Word on the web calls the main part document2.xml.
        main = min(name for name in archive.namelist() if re.fullmatch(r"word/document\d*\.xml", name))
        writer.blocks(office.part(archive, main))
        for kind in "footnote", "endnote":
            notes = office.part(archive, f"word/{kind}s.xml")
            if texts := [text for note in notes if (text := _text(note).strip())]:
                builder.heading(f"{kind.capitalize()}s", 2)
                for text in texts:
                    builder.paragraph(text)
        return [builder.finish(office.describe(archive, document.url))]


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Element | None, name: str = "val") -> str | None:
    """By its name alone, since strict and transitional files use different namespaces."""
    pairs = [] if element is None else element.items()
    return next((value for key, value in pairs if key.endswith(f"}}{name}")), None)


def _value(parent: Element, path: str) -> str | None:
    return _attribute(parent.find("/".join(f"{{*}}{step}" for step in path.split("/"))))


def _text(element: Element) -> str:
    name = _name(element)
    if name == "t":
        return element.text or ""
    if name in _UNSEEN or name in _SIGNS:
        return _SIGNS.get(name, "")
    if name in _FORMULAS:
        fields = dict.fromkeys(("num", "den", "e", "sup", "sub", "deg", "lim", "fName"), "")
        fields |= {_name(child): _text(child) for child in element}
        return _FORMULAS[name].format_map(fields | {"sign": _value(element, "naryPr/chr") or "∫"})
    if name == "d":
        opening, closing = _value(element, "dPr/begChr"), _value(element, "dPr/endChr")
        inside = ", ".join(map(_text, element.iterchildren("{*}e")))
        return f"{'(' if opening is None else opening}{inside}{')' if closing is None else closing}"
    text = {"m": "; ", "mr": ", ", "eqArr": "; "}.get(name, "").join(filter(None, map(_text, element)))
    if name == "oMath":
        return _NEEDLESS_BRACKETS.sub(lambda match: match[1] or match[2] or "", text)
    if name == "r" and element.find("{*}rPr") is not None:
        hidden = element.find("{*}rPr/{*}vanish")
        if hidden is not None and _attribute(hidden) not in ("0", "false"):
            return ""
        if _value(element, "rPr/vertAlign") == "superscript" and any(map(str.isdigit, text)):
            return f"^{text}"
    return f"{text}\n" if name == "p" else text


def _within(parent: Element, *names: str) -> Iterator[Element]:
    """The nearest descendants of these kinds, whatever controls and revisions wrap them."""
    for child in parent:
        if _name(child) in names:
            yield child
        elif _name(child) not in _UNSEEN:
            yield from _within(child, *names)


class _Writer:
    def __init__(self, archive: ZipFile, builder: SnapshotBuilder) -> None:
        self.draft = builder
        self.styles = {
            _attribute(style, "styleId"): style for style in office.part(archive, "word/styles.xml")
        }
        numbering = office.part(archive, "word/numbering.xml")
        schemes = {
            _attribute(scheme, "abstractNumId"): scheme for scheme in numbering.findall("{*}abstractNum")
        }
        self.levels = {
            (_attribute(number, "numId"), int(_attribute(level, "ilvl") or 0)): level
            for number in numbering.findall("{*}num")
            for level in schemes.get(_value(number, "abstractNumId"), number).findall("{*}lvl")
        }
        self.counts: Counter[tuple[str | None, int]] = Counter()

    def blocks(self, parent: Element) -> None:
        for block in _within(parent, "p", "tbl"):
            if _name(block) == "tbl":
                self.table(block)
                continue
            self.paragraph(block)
            for box in _within(block, "txbxContent"):
                self.blocks(box)

    def paragraph(self, paragraph: Element) -> None:
        holders = [paragraph]  # Of its properties: itself, its style, and the styles that this is based on.
        style = _value(paragraph, "pPr/pStyle")
        while style and style in self.styles and len(holders) < 10:
            holders.append(self.styles[style])
            style = _value(holders[-1], "basedOn")

        def setting(path: str) -> str:
            return next((found for holder in holders if (found := _value(holder, path))), "")

        text, style = _text(paragraph), (setting("name") or setting("pPr/pStyle")).lower()
        if not text.strip() or re.fullmatch(r"toc ?\d|table of figures", style):
            return
        depth = min(int(setting("pPr/numPr/ilvl") or 0), 8)
        number = self.number(setting("pPr/numPr/numId"), depth)
        named = re.fullmatch(r"heading ?([1-9])|title", style)
        level = int(named[1] or 1) if named else int(setting("pPr/outlineLvl") or 9) + 1
        if 1 <= level <= 9:
            self.draft.heading(f"{number.strip('-')} {text}", min(level, 6))
        elif re.fullmatch(r"-|\d+[.)]", number):
            self.draft.item(text, f"{'  ' * depth}{number} ")
        elif re.search(r"\bcode\b|preformatted", style):
            self.draft.code(text)
        else:
            self.draft.paragraph(f"{number} {text}")

    def number(self, id: str, depth: int) -> str:
        """What Word shows before a paragraph of a list, such as "2." or "Theorem 3.1"."""
        if (level := self.levels.get((id, depth))) is None:
            return ""
        self.counts[id, depth] += 1
        for deeper in range(depth + 1, 9):
            self.counts[id, deeper] = 0
        if _value(level, "numFmt") == "bullet":
            return "-"

        def counter(place: re.Match[str]) -> str:
            key = id, int(place[1]) - 1
            own = self.levels.get(key, level)
            count = max(self.counts[key], 1) + int(_value(own, "start") or 1) - 1
            first = {"lowerLetter": "a", "upperLetter": "A"}.get(_value(own, "numFmt") or "")
            return chr(ord(first) + (count - 1) % 26) if first else str(count)

        return re.sub(r"%([1-9])", counter, _value(level, "lvlText") or "")

    def table(self, table: Element) -> None:
        cells = [list(_within(row, "tc")) for row in _within(table, "tr")]
        if len(cells) < 2 or max(map(len, cells)) < 2:  # A frame, or a formula beside its number.
            for row in cells:
                if len(row) > 1:
                    self.draft.paragraph(" ".join(map(_text, row)))
                elif row:
                    self.blocks(row[0])
            return
        rows: list[list[str]] = []
        for row in cells:
            line: list[str] = []
            for cell in row:
                text, merged = _text(cell), cell.find("{*}tcPr/{*}vMerge")
                if merged is not None and _attribute(merged) != "restart" and rows:
                    text = "".join(rows[-1][len(line) : len(line) + 1])
                span = min(int(_value(cell, "tcPr/gridSpan") or 1), _MAX_SPAN)
                line += [text, *["" if rows else text] * (span - 1)]
            rows.append(line)
        if rows := [row for row in rows if "".join(row).strip()]:
            self.draft.table(rows)
