"""A report as a plain tree, which the Word and PDF writers both set."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from itertools import islice

from longdive.client.exports.appendix import not_shown, quotes_of
from longdive.client.exports.direction import set_directions
from longdive.client.exports.html_nodes import HtmlReader, piece_nodes
from longdive.client.exports.nodes import Node, clean, text_node
from longdive.client.exports.references import References, numbered_references
from longdive.client.exports.tables import EVIDENCE, fit_tables
from longdive.client.output_files.redaction import Handout
from longdive.client.web.report_html import render_report
from longdive.core.artifacts import Artifact
from longdive.core.i18n import phrase
from longdive.core.i18n.locales import long_date
from longdive.core.report.digest_notices import digest_notices
from longdive.core.report.types import Evidence, Report
from longdive.core.runs import RunRecord
from longdive.core.text.markdown import parse
from longdive.core.text.sanitize import one_line

_CONTENTS_FROM_BYTES, _CONTENTS_FROM_HEADINGS = 9000, 4  # About four pages, in any script.
_CONTENTS_LINES = 30  # With more, only the main headings are listed.
_SHARED_PAGE_LINES = 18  # After more, the text starts on a new page.
_NAME_CHARS = 150


@dataclass(frozen=True)
class Paper:
    """What a Word or PDF file has besides the report."""

    question: str = ""
    day: date | None = None
    references: References | None = None  # None for numbers.
    quotes: bool = False
    # A check or a solution is read for its verdicts and its workings. They open it, and it has its quotes.
    shows_workings: bool = False


@dataclass
class ReportLayout:
    name: str  # The title as plain text.
    subject: str
    language: str
    rtl: bool
    blocks: list[Node]
    images: list[tuple[str, bytes]]  # Media types and data; figures count them.


def paper_of(
    run: RunRecord, made: Handout, references: References | None = None, *, quotes: bool = False
) -> Paper:
    """A check asks no question, and a solution states its problem itself."""
    shows_workings = run.kind.outputs in ("check", "solve")
    question = "" if shows_workings else made.question
    return Paper(question, run.today, references, quotes, shows_workings)


def lay_out(report: Report, artifacts: Sequence[Artifact], paper: Paper) -> ReportLayout:
    rendered = render_report(report, artifacts, problems_only=True)
    language, rtl = rendered.language, rendered.direction == "rtl"
    references = paper.references or numbered_references(report)
    reader, question = HtmlReader(references), one_line(paper.question)
    body = reader.blocks(rendered.notices + rendered.body)
    if span := report.table_span:
        before = sum(block.kind == "table" for block in parse(report.labelled[: span.start]).blocks)
        next(
            islice((node for block in body for node in block.walk() if node.kind == "table"), before, None)
        ).text = EVIDENCE
    about = [] if paper.shows_workings else _take_notices(body, report.language)
    if question and question != one_line(report.title):
        about.insert(0, Node("paragraph", _question(question, report.language, reader)))
    front = [
        Node("title", reader.inline(rendered.title)),
        Node("dateline", [text_node(long_date(paper.day, language) if paper.day else "")]),
    ]
    body += _section("about_report", about, report.language)
    is_long = sum(len(block.words.encode()) for block in body) >= _CONTENTS_FROM_BYTES
    quoted = (
        report.evidence if paper.quotes else not_shown(report.evidence, body) if paper.shows_workings else []
    )
    body += _sources(report, references, quoted, reader)
    front += _contents(body, report.language) if is_long else []
    blocks = [*front, *fit_tables(body, rtl=rtl)]
    set_directions(blocks, rtl=rtl)
    return ReportLayout(clean(one_line(report.title)), clean(question), language, rtl, blocks, reader.images)


def _section(key: str, blocks: Sequence[Node], language: str, style: str = "") -> list[Node]:
    heading = Node("heading", [text_node(phrase(language, key))], number=1, style=style)
    return [heading, *blocks] if blocks else []


def _question(question: str, language: str, reader: HtmlReader) -> list[Node]:
    label = phrase(language, "label_and_value", label=phrase(language, "head_question"), value="\0")
    # The letter keeps a question that opens with "1." or "#" from being read as a list or a heading.
    first, *rest = reader.markdown(f"x {question}")
    words = first.children if not rest else [text_node(f"x {question}")]
    words[0].text = words[0].text[2:]
    return [Node("strong", [text_node(label.partition("\0")[0])]), *words]


def _take_notices(body: list[Node], language: str) -> list[Node]:
    """Takes the counts and the assumptions from the opening. That it is incomplete or a digest is still said there."""
    staying = digest_notices(language)
    taken, at, counted = list[Node](), 0, False
    while at < len(body):
        block, kinds = body[at], [node.kind for node in body[at].walk()]
        is_notice = (
            kinds[:2] == ["paragraph", "emph"] and len(block.children) == 1 and "citation" not in kinds
        )
        if is_notice and not counted and block.words not in staying:
            counted = block.words.startswith(phrase(language, "claims"))
            taken.append(Node("paragraph", body.pop(at).children[0].children))
        elif (is_notice and not counted) or (
            block.kind == "quote" and not at
        ):  # A refresh opens with its changes.
            at += 1
        else:
            break
    return taken


def _sources(
    report: Report, references: References, quoted: Sequence[Evidence], reader: HtmlReader
) -> list[Node]:
    """A citation leads to its source's quotes where the file has them, and from there a link leads to the entry."""
    cited, sources = defaultdict[int, list[Evidence]](list), {source.n: source for source in report.sources}
    for item in quoted:
        cited[item.source].append(item)
    entries, appendix = [], []
    widest = max((len(entry.label) for entry in references.entries), default=0)
    for entry in references.entries:
        source, anchor = sources[entry.source], f"source_{entry.source}"
        if quotes := quotes_of(source, cited[source.n], report, reader):
            name = one_line(source.title or source.url, _NAME_CHARS)
            link = Node("jump", [text_node(f"{entry.label} {name}".strip())], anchor=f"entry_{source.n}")
            appendix.append(Node("quoted", [Node("paragraph", [link], keep=True), *quotes], anchor=anchor))
            anchor = link.anchor
        indent = max(24, 6.5 * widest + 6)
        entries.append(Node("reference", piece_nodes(entry.pieces), entry.label, anchor=anchor, size=indent))
    return [
        *_section("sources", entries, report.language),
        *_section("appendix_quotes", appendix, report.language, "new_page"),
    ]


def _contents(body: Sequence[Node], language: str) -> list[Node]:
    headings = [block for block in body if block.kind == "heading" and block.number <= 2]
    if len(headings) > _CONTENTS_LINES:
        headings = [heading for heading in headings if heading.number == 1] or headings
    if len(headings) < _CONTENTS_FROM_HEADINGS:
        return []
    lines = []
    for count, heading in enumerate(headings, 1):
        heading.anchor = (
            f"_Toc9{count:08}"  # Word knows its own by this name, and replaces them in an update.
        )
        words = [deepcopy(node) for node in heading.children if node.kind not in ("citation", "verdict")]
        for node in (node for word in words for node in word.walk() if node.kind in ("link", "jump")):
            node.kind = "span"
        lines.append(Node("line", words, number=heading.number, anchor=heading.anchor))
    style = "own_page" if len(lines) > _SHARED_PAGE_LINES else ""
    depth = max(line.number for line in lines)
    return [Node("contents", lines, phrase(language, "contents"), style, depth)]
