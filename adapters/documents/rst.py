"""reStructuredText. Docutils would drop Sphinx's directives, which hold most of a manual, so this reads blocks."""

import csv
import re
from itertools import pairwise
from textwrap import dedent

from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document

_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1+")
_DIRECTIVE = re.compile(r"\.\. +([\w:.+-]+?) ?::(?: +(.*))?")
_FOOTNOTE = re.compile(r"\.\. +\[[^\]]+\] +")
_OPTION = re.compile(r":([\w -]+):(?: +(.*))?")
_ITEM = re.compile(r"([-*+•]|#\.|\d{1,3}[.)]) +")
_SIMPLE_BORDER = re.compile(r"=+( +=+)+")
_GRID_BORDER = re.compile(r"\+([-=]+\+)+")
_INLINE = re.compile(
    r"``(?P<code>.{1,500}?)``|(?::(?P<role>[\w:.+-]{1,40}):)?`(?P<text>[^`]{1,500})`_{0,2}"
    r"|(?<![\w*])(?P<stars>\*\*?)(?P<stressed>[^\s*][^*]{0,500})(?<! )(?P=stars)(?![\w*])"
    r"| ?\[(?:#[\w-]*|\d+|\*)\]_|\\(?P<escaped>.)"
)
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "parsed-literal", "productionlist"}
_UNSEEN = {"toctree", "index", "image", "include", "literalinclude", "raw", "contents", "highlight", "meta"}
_UNSEEN |= {"module", "currentmodule", "moduleauthor", "sectionauthor", "testsetup", "testcleanup", "role"}
_ENTRIES = {"function", "class", "method", "attribute", "data", "exception", "decorator", "option", "envvar"}
_ENTRIES |= {"classmethod", "staticmethod", "property", "macro", "type", "member", "var", "confval"}
_LEAD_INS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "deprecated": "Deprecated since version",
    "seealso": "See also:",
    **{
        name: f"{name.capitalize()}:" for name in ("note", "warning", "caution", "danger", "important", "tip")
    },
}


def read(document: RawDocument) -> list[Document]:
    writer = _Writer(SnapshotBuilder(document.url))
    try:
        writer.blocks([line.rstrip() for line in document.decode().expandtabs().split("\n")])
    except RecursionError:
        raise StepFailed("its blocks are nested too deeply") from None
    return [writer.draft.finish()]


def _inline(text: str) -> str:
    def plain(match: re.Match[str]) -> str:
        if match["code"]:
            return f"`{match['code']}`"
        if not (inside := match["text"]):
            return match["stressed"] or (match["escaped"] or "").strip()
        if match["role"] == "math":
            return f"${inside}$"
        inside = inside.partition(" <")[0].lstrip("!")
        return inside.rpartition(".")[2].lstrip("~") if inside.startswith("~") else inside

    return _INLINE.sub(plain, text)


def _indented(lines: list[str], start: int) -> tuple[list[str], int]:
    """The indented lines from `start`, moved to the margin, and the index after them."""
    end = start
    while end < len(lines) and not lines[end][:1].strip():
        end += 1
    return dedent("\n".join(lines[start:end])).split("\n"), end


def _rows(directive: str, options: dict[str, str], body: list[str]) -> list[list[str]]:
    """Of a table that is written as a list of lists or as CSV. Empty if it has no two rows."""
    rows: list[list[str]] = []
    if directive == "csv-table":
        delimiter = {"tab": "\t", "space": " "}.get(given := options.get("delim") or ",", given[0])
        try:
            rows += csv.reader([options.get("header") or ""], skipinitialspace=True)
            rows += csv.reader((f"{line}\n" for line in body), delimiter=delimiter, skipinitialspace=True)
        except (csv.Error, ValueError):
            return []
    else:
        for item in _items(body):
            rows.append([" ".join(cell) for cell in _items(item)])
    rows = [row for row in rows if any(row)]
    return rows if len(rows) > 1 else []


def _items(lines: list[str]) -> list[list[str]]:
    """The lines of each item of a bullet list, moved to the margin."""
    items: list[list[str]] = []
    indent = 0
    for line in dedent("\n".join(lines)).split("\n"):
        if bullet := re.match(r"[-*+](?: +|$)", line):
            indent = max(2, bullet.end())
            items.append([line[indent:]])
        elif items:
            items[-1].append(line.removeprefix(" " * indent))
    return items


class _Writer:
    def __init__(self, builder: SnapshotBuilder) -> None:
        self.draft = builder
        self.adornments: list[str] = []  # A heading's level is the order in which its style first appears.
        self.marker = ""  # Of the list item whose first paragraph is yet to come.

    def blocks(self, lines: list[str]) -> None:
        at = 0
        while at < len(lines):
            at = self.block(lines, at) if lines[at] else at + 1

    def block(self, lines: list[str], at: int) -> int:
        """Writes the block that starts at this line, and returns the index after it."""
        line, second, third = [*lines[at : at + 3], "", ""][:3]
        if line.startswith(" "):
            body, end = _indented(lines, at)
            self.blocks(body)
        elif line.startswith(".. ") or line == "..":
            body, end = _indented(lines, at + 1)
            if directive := _DIRECTIVE.fullmatch(line):
                self.directive(directive[1].rpartition(":")[2].lower(), directive[2] or "", body)
            elif footnote := _FOOTNOTE.match(line):
                self.blocks([line[footnote.end() :], *body])
        elif _ADORNMENT.fullmatch(line) and second and third == line:
            self.heading(second, line[:2])
            end = at + 3
        elif _ADORNMENT.fullmatch(second) and len(second) >= min(len(line), 3):
            self.heading(line, second[0])
            end = at + 2
        elif _ADORNMENT.fullmatch(line) and line != "::":
            end = at + 1
        elif _GRID_BORDER.fullmatch(line) or _SIMPLE_BORDER.fullmatch(line):
            end = self.table(lines, at)
        elif item := _ITEM.match(line):
            body, end = _indented(lines, at + 1)
            self.marker = f"{item[1]} " if item[1][0].isdigit() else "- "
            self.blocks([line[item.end() :], *body])
            self.marker = ""
        else:
            end = self.paragraph(lines, at)
        return end

    def heading(self, text: str, adornment: str) -> None:
        if adornment not in self.adornments:
            self.adornments.append(adornment)
        self.draft.heading(_inline(text).replace("`", ""), min(self.adornments.index(adornment) + 1, 6))

    def paragraph(self, lines: list[str], at: int) -> int:
        end, is_code = at + 1, lines[at].startswith(">>>")
        while end < len(lines) and lines[end] and (is_code or lines[end][0] != " "):
            end += 1
        if is_code:
            self.draft.code("\n".join(lines[at:end]))
            return end
        text = " ".join(lines[at:end])
        shown = _inline(re.sub(r"(?:^| )::$|(?<=:):$", "", text))
        if self.marker:
            self.draft.item(shown, self.marker)
            self.marker = ""
        else:
            self.draft.paragraph(shown)
        if text.endswith("::"):
            body, end = _indented(lines, end)
            self.draft.code("\n".join(body))
        return end

    def directive(self, name: str, argument: str, body: list[str]) -> None:
        head = body.index("") if "" in body else len(body)
        options = {match[1]: match[2] for line in body[:head] if (match := _OPTION.fullmatch(line))}
        body = [*(line for line in body[:head] if not _OPTION.fullmatch(line)), *body[head:]]
        if name in _CODE:
            self.draft.code("\n".join(body))
        elif name == "math":
            self.draft.paragraph(f"$$ {' '.join([argument, *body])} $$")
        elif name in ("list-table", "csv-table") and (rows := _rows(name, options, body)):
            self.draft.paragraph(_inline(argument))
            self.draft.table([[_inline(cell) for cell in row] for row in rows])
        elif name in _ENTRIES:
            outer = self.draft.section
            self.draft.mark(heading=argument.partition("(")[0])
            self.draft.paragraph(f"`{argument}`")
            self.blocks(body)
            self.draft.return_to(outer)
        elif name not in _UNSEEN:
            first = "" if name in ("figure", "only", "container") else argument
            self.draft.paragraph(_inline(options.get("caption") or ""))
            self.blocks([f"{_LEAD_INS.get(name, '')} {first}".strip(), *body])

    def table(self, lines: list[str], at: int) -> int:
        is_grid = lines[at][0] == "+"
        end = at + 1
        # A simple table may have blank lines inside it, so it ends only at a border.
        while end < len(lines) and (lines[end] or not (is_grid or _SIMPLE_BORDER.fullmatch(lines[end - 1]))):
            end += 1
        edges = [match.start() for match in re.finditer(r"\+" if is_grid else "=+", lines[at])]
        columns = list(pairwise(edges if is_grid else [*edges, max(map(len, lines[at:end]))]))
        rows: list[list[str]] = []
        is_new = True
        for line in lines[at + 1 : end]:
            if not line.strip("+-= "):
                is_new = True
                continue
            cells = [line[left + is_grid : right].strip() for left, right in columns]
            if is_grid and line.count("|") == len(edges):  # Wide characters shift the columns.
                cells = [cell.strip() for cell in line.split("|")[1:-1]]
            if is_new or (cells[0] and not is_grid):
                rows.append(cells)
            else:
                rows[-1] = [f"{above} {cell}" for above, cell in zip(rows[-1], cells, strict=True)]
            is_new = False
        rows = [[_inline(cell) for cell in row] for row in rows]
        if len(rows) > 1:
            self.draft.table(rows)
        elif rows:
            self.draft.paragraph(" ".join(rows[0]))
        return end
