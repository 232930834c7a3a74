"""LaTeX, turned into HTML. Formulas stay as they are written, and so does a command that is not known."""

import logging
import re
from html import escape, unescape
from itertools import takewhile
from typing import Any

from pylatexenc import latexwalker
from pylatexenc.latex2text import LatexNodes2Text

from longdive.adapters.documents import latex_commands as commands
from longdive.adapters.documents import markup
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder, stated_date
from longdive.adapters.documents.latex_numbers import Numbers, Theorem
from longdive.adapters.documents.latex_source import KEPT, prepare
from longdive.adapters.documents.latex_tables import as_html, name_of, split
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference

logging.getLogger("pylatexenc").setLevel(logging.CRITICAL)

_SYMBOLS = LatexNodes2Text()
_BREAK = "<br>"
_LEADING_BREAKS = re.compile(rf"^(?:\s|{_BREAK})+")
_REFERENCE = re.compile("\ue002(\\w+) ([^\ue003]*)\ue003")  # Filled in at the end, since it may point ahead.
_LABEL = re.compile(r"\\label\s*\{([^{}]*)\}")
_TAG = re.compile(r"\\tag\*?\s*\{([^{}]*)\}")
_UNNUMBERED = re.compile(r"\\(?:nonumber|notag)\b")
# Arguments that are not in braces, which the parser would take for text.
_UNBRACED = re.compile(
    r"(?<=\\cmidrule)\s*\([lr]*(?:\{[^{}]*\})?[lr]*\)"
    r"|\\(?:[vh]skip|kern|itemsep|tabcolsep|parindent|parskip)\s*=?\s*-?[\d.]+\s*(?:pt|em|ex|cm|mm|in)"
)
_DRAWINGS = ("tikzpicture", "picture", "pspicture", "axis")
_LISTS = {"enumerate": "ol"} | dict.fromkeys(
    ("itemize", "compactitem", "description", "thebibliography"), "ul"
)


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    try:
        source, kept = prepare(document.decode(), commands.STRUCTURAL)
        source = _UNBRACED.sub("", re.sub(r"\\input\s+([\w./-]+)", r"\\input{\1}", source))
        converter = _Converter(source, builder)
        html = converter.convert()
    except RecursionError:
        raise StepFailed("its commands are nested too deeply") from None

    def literal(mark: re.Match[str]) -> str:
        text, is_block = kept[int(mark[1])]
        return f"<pre>{escape(text)}</pre>" if is_block else escape(text)

    markup.write(markup.parse("<body>" + KEPT.sub(literal, html)), builder)
    about = Reference(
        url=document.url,
        title=_plain(converter.title),
        authors=[_plain(KEPT.sub("", name)) for name in converter.authors],
        published=stated_date(_plain(converter.date)),
    )
    return [builder.finish(about)]


def _plain(html: str) -> str:
    return " ".join(unescape(re.sub("<[^<>]*>", " ", html)).split())


def _line(html: str) -> str:
    return escape(_plain(html))


def _source(node: Any) -> str:
    """An argument as it is written, without its braces or brackets."""
    text: str = node.latex_verbatim() if node else ""
    return (text[1:-1] if hasattr(node, "delimiters") else text).strip()


class _Converter:
    def __init__(self, source: str, builder: SnapshotBuilder) -> None:
        self.source, self.builder = source, builder
        self.numbers = Numbers(has_chapters=re.search(r"\\chapter\s*[{\[]", source) is not None)
        declared = re.findall(r"\\newtheorem\*?\s*\{([^{}]+)\}", source)
        self.context = commands.context([*self.numbers.theorems, *declared])
        self.title = self.date = ""
        self.authors: list[str] = []
        self.footnotes: list[str] = []
        self.floating = "figure"  # What a caption here is of.
        self.group: list[str] = []  # In subequations: their number, then those that are given out.

    def convert(self) -> str:
        preamble, begin, body = self.source.partition("\\begin{document}")
        if begin:
            self.parse(preamble)
        html = self.parse(body.partition("\\end{document}")[0] if begin else preamble) + self.end_paragraph()
        if not begin and self.numbers.values:
            self.builder.leave_unread(
                "it is part of a larger document, in which its numbers may be different"
            )
        top = f"<h1>{_line(self.title)}</h1><p>{', '.join(map(_line, self.authors))}</p><p>{self.date}</p>"
        return _REFERENCE.sub(self.resolve, top + html)

    def parse(self, source: str) -> str:
        walker = latexwalker.LatexWalker(source, latex_context=self.context, tolerant_parsing=True)
        parts, at = [], 0
        while at < len(source):  # It stops at a brace or an \end too many.
            nodes, start, length = walker.get_latex_nodes(at)
            parts.append(self.nodes(nodes))
            at = max(start + length, at + 1)
        return "".join(parts)

    def resolve(self, reference: re.Match[str]) -> str:
        macro, named = reference[1], []
        for key in map(str.strip, reference[2].split(",")):
            if macro == "cite":
                named.append(self.numbers.labels.get(f"cite {key}", ("", key))[1])
            elif self.numbers.labels.get(key, ("", ""))[1] and macro != "pageref":
                kind, number = self.numbers.labels[key]
                number = (
                    f"({number})" if macro == "eqref" or (macro != "ref" and kind == "Equation") else number
                )
                named.append(number if macro in ("ref", "eqref") else f"{kind} {number}")
            else:
                named.append(f"[{key}]")
        return escape(", ".join(named))

    def end_paragraph(self) -> str:
        notes, self.footnotes = self.footnotes, []
        return _BREAK + "".join(f"<p>Footnote: {note}</p>" for note in notes)

    def nodes(self, nodes: list[Any]) -> str:
        parts, is_argument = [], False
        for node in filter(None, nodes):
            is_argument = is_argument and isinstance(node, latexwalker.LatexGroupNode)
            if is_argument:  # Of a command that is not known.
                parts.append(f"{{{inside}}}" if (inside := self.node(node)) else "")
            else:
                parts.append(self.node(node))
                is_argument = hasattr(node, "macroname") and parts[-1].startswith(f"\\{node.macroname}")
        return "".join(parts)

    def node(self, node: Any) -> str:
        if isinstance(node, latexwalker.LatexCharsNode):
            return re.sub(r"\n\s*\n", lambda _: self.end_paragraph(), escape(node.chars))
        if isinstance(node, latexwalker.LatexGroupNode):
            return self.nodes(node.nodelist)
        if isinstance(node, latexwalker.LatexMathNode):
            if node.displaytype == "display":
                return self.formulas([node.nodelist], is_numbered=False)
            return _formula("".join(part.latex_verbatim() for part in node.nodelist if part))
        if isinstance(node, latexwalker.LatexEnvironmentNode):
            return self.environment(node)
        if isinstance(node, latexwalker.LatexMacroNode):
            return self.macro(node) + " " * bool(node.macro_post_space and node.macroname in commands.WORDS)
        return escape(_SYMBOLS.node_to_text(node)) if node else ""

    def macro(self, node: Any) -> str:
        name: str = node.macroname
        arguments = (node.nodeargd.argnlist if node.nodeargd else None) or [None] * 5
        last = arguments[-1]
        if name in commands.SILENT:
            return ""
        if name in commands.WORDS:
            return commands.WORDS[name]
        if name in commands.WRAPPERS:
            return self.node(last)
        if name in commands.SECTIONS:
            level = commands.SECTIONS.index(name) + 1
            is_numbered = not arguments[0] and level <= (3 if self.numbers.top == "chapter" else 4)
            number = self.numbers.step(name) if is_numbered else ""
            level = min(level + (self.numbers.top == "chapter"), 6)
            return f"{self.end_paragraph()}<h{level}>{number} {_line(self.node(last))}</h{level}>"
        if name in commands.REFERENCES:
            return f"\ue002{name} {_source(last)}\ue003"
        if name in commands.CITATIONS:
            notes = "".join(f", {self.node(note)}" for note in arguments[1:3] if _source(note))
            return f" [\ue002cite {_source(last)}\ue003{notes}]"
        if name in commands.OTHER_FILES:
            file = "".join(_source(one) for one in arguments if one and one.latex_verbatim()[0] != "[")
            shifts = ", and numbers after it may differ from the printed ones" * (
                name in ("input", "include", "subfile")
            )
            self.builder.leave_unread(
                f"\\{name}{{{file}}} is another file, which is not read with it{shifts}"
            )
            return f" [\\{name}{{{escape(file)}}}] "
        if self.declare(name, arguments):
            return ""
        shown = self.shown(name, arguments)
        if shown is not None:
            return shown
        if _SYMBOLS.latex_context.get_macro_spec(name) and node.nodeargd is not None:
            return escape(_SYMBOLS.node_to_text(node))
        return escape(node.latex_verbatim())

    def declare(self, name: str, arguments: list[Any]) -> bool:
        """Follows a command that only changes what comes later, or returns False."""
        numbers, first, last = self.numbers, _source(arguments[0]), _source(arguments[-1])
        match name:
            case "label":
                numbers.labels[last] = numbers.current
            case "appendix":
                numbers.begin_appendix()
            case "setcounter" | "addtocounter":
                if re.fullmatch(r"-?\d{1,6}", last):
                    numbers.values[first] = int(last) + numbers.values[first] * (name == "addtocounter")
            case "numberwithin" | "counterwithin":
                numbers.within[first] = last
            case "counterwithout":
                numbers.within.pop(first, None)
            case "newtheorem":
                kind, shared = _source(arguments[1]), _source(arguments[2])
                counter = numbers.theorems[shared].counter if shared in numbers.theorems else shared or kind
                numbers.theorems[kind] = Theorem(_line(self.node(arguments[3])), None if first else counter)
                if last:
                    numbers.within[kind] = last
            case "title":
                self.title = self.node(arguments[-1])
            case "date":
                self.date = self.node(arguments[-1])
            case "author":
                for author in split(getattr(arguments[-1], "nodelist", []), "and", "And", "AND"):
                    names, *places = self.nodes(author).split(_BREAK)
                    names = re.sub(r"\$[^$]*\$|\^\S*", "", names)
                    self.authors += filter(str.strip, re.split(r",(?! *Jr)|\band\b", names))
                    self.footnotes += [", ".join([names.strip(), *places])] if "".join(places).strip() else []
            case "footnote" | "footnotetext" | "thanks":
                waiting, self.footnotes = self.footnotes, []
                self.footnotes = [*waiting, _line(self.node(arguments[-1]))]
            case "includegraphics":
                self.builder.leave_unread("its pictures are other files, so only their captions were read")
            case _:
                return False
        return True

    def shown(self, name: str, arguments: list[Any]) -> str | None:
        last = arguments[-1]
        match name:
            case "\\" | "newline" | "linebreak" | "tabularnewline":
                return _BREAK
            case "par":
                return self.end_paragraph()
            case "item":
                self.numbers.current = ("", "")  # A label here is not that of the section.
                return f"<li>{self.node(arguments[0])} "
            case "bibitem":
                number = _line(self.node(arguments[0])) or self.numbers.step("bibitem")
                self.numbers.labels[f"cite {_source(last)}"] = ("", unescape(number))
                return f"<li>[{number}] "
            case "caption" | "captionof":
                kind = _source(arguments[0]) if name == "captionof" else self.floating
                is_numbered = kind and (name == "captionof" or not arguments[0])
                label = f"{escape(kind.title())} {self.numbers.step(kind)}: " if is_numbered else ""
                return f"<p>{label}{_line(self.node(last))}</p>"
            case "part" | "frametitle" | "subtitle":
                return f"<h2>{_line(self.node(last))}</h2>"
            case "keywords":
                return f"<p>Keywords: {_line(self.node(last)).replace(' ,', ',')}</p>"
            case "textsuperscript":
                return f"<sup>{self.node(last)}</sup>"
            case "ensuremath":
                return _formula(_source(last))
            case "url" | "si" | "unit":
                return escape(_source(last))
            case "SI" | "qty":
                return escape(
                    f"{_source(arguments[1])} {_source(last)}".replace("\\percent", "%").replace("\\%", "%")
                )
            case "nicefrac" | "sfrac":
                return f" {self.node(arguments[0])}/{self.node(last)}"
            case "enquote":
                return f"“{self.node(last)}”"
            case "replaced" | "texorpdfstring":
                return self.node(arguments[-2])
        return None

    def environment(self, node: Any) -> str:
        full, nodes, numbers = node.environmentname, [one for one in node.nodelist if one], self.numbers
        name = full.rstrip("*")
        if name in commands.FORMULAS:
            rows = split(nodes, "\\") if name in commands.FORMULAS_IN_ROWS else [nodes]
            return self.formulas(rows, is_numbered=full == name != "displaymath")
        if full in commands.TABLES:
            return self.table(nodes)
        if name in _DRAWINGS:
            self.builder.leave_unread("its drawings and plots were not read, only their captions")
            return ""
        outer = numbers.current, self.floating, self.group
        top = ""
        if name in numbers.theorems:
            title, counter = numbers.theorems.get(full) or (numbers.theorems[name].title, None)
            label = f"{title} {numbers.step(counter, title)}" if counter else title
            top = f"{label} ({option}). " if (option := self.option(node)) else f"{label}. "
        elif name == "proof":
            top = f"{self.option(node) or 'Proof'}. "
        elif name == "frame":  # A slide opens with its title and subtitle.
            titles = list(takewhile(lambda one: isinstance(one, latexwalker.LatexGroupNode), nodes[:2]))
            top, nodes = "".join(f"<h2>{_line(self.node(one))}</h2>" for one in titles), nodes[len(titles) :]
        elif name in ("abstract", "thebibliography"):
            top = f"<h2>{'Abstract' if name == 'abstract' else 'References'}</h2>"
        elif name == "subequations":
            self.group = [numbers.step("equation")]
        elif name == "appendices":
            numbers.begin_appendix()
        elif kind := re.fullmatch("(sub)?(?:wrap|sideways)?(figure|table|algorithm|listing)", name):
            self.floating = "" if kind[1] else kind[2]
        inside = self.nodes(nodes)
        numbers.current, self.floating, self.group = outer
        if name in _LISTS:
            return f"{top}<{_LISTS[name]}>{inside}</{_LISTS[name]}>"
        return f"<div>{top}{_LEADING_BREAKS.sub('', inside)}</div>"

    def option(self, environment: Any) -> str:
        return _line(self.nodes(environment.nodeargd.argnlist if environment.nodeargd else []))

    def formulas(self, rows: list[list[Any]], *, is_numbered: bool) -> str:
        """A block for each number. A row without one belongs to the next that has one."""
        blocks, waiting = [], []
        for row in rows:
            source = "".join(" " if name_of(node) == "&" else node.latex_verbatim() for node in row if node)
            if not source.strip():
                continue
            waiting.append(_TAG.sub("", _UNNUMBERED.sub("", _LABEL.sub("", source))).strip())
            if tag := _TAG.search(source):
                number = tag[1]
            elif not is_numbered or _UNNUMBERED.search(source):
                continue
            elif self.group:
                self.group.append(number := self.group[0] + chr(ord("a") + (len(self.group) - 1) % 26))
            else:
                section, number = self.numbers.current, self.numbers.step("equation")
                self.numbers.current = section
            self.numbers.labels |= dict.fromkeys(_LABEL.findall(source), ("Equation", number))
            blocks.append(" \\\\ ".join(waiting) + f" \\tag{{{number}}}")
            waiting = []
        return "".join(f"<p>{_formula(block)}</p>" for block in [*blocks, " \\\\ ".join(waiting)])

    def table(self, nodes: list[Any]) -> str:
        outer, self.floating = self.floating, "table"
        captions = [node for node in nodes if name_of(node) == "caption"]  # A long table holds its own.
        top = self.nodes(captions[:1])
        rest = [node for node in nodes if name_of(node) != "caption"]
        table = as_html(rest, lambda cell: _line(self.nodes(cell).replace("<sup>", "^")))
        self.floating = outer
        return top + table


def _formula(source: str) -> str:
    return f"${escape(' '.join(source.split()))}$" if source.strip() else ""
