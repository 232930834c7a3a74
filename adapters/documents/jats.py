"""JATS, the XML of journal articles. It is turned into HTML, whose tables it shares."""

import re
from contextlib import suppress
from datetime import date
from html.entities import html5

from lxml import etree

from longdive.adapters.documents import markup
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.markup import Element, text_of
from longdive.adapters.documents.mathml import as_latex
from longdive.adapters.documents.struck import erase_struck
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference

_TAGS = {
    **dict.fromkeys(
        ("sec", "abstract", "trans-abstract", "ack", "app", "notes", "glossary", "boxed-text"), "section"
    ),
    **dict.fromkeys(("ref-list", "fn-group", "sub-article", "response", "app-group"), "section"),
    **dict.fromkeys(
        ("fig", "table-wrap", "table-wrap-foot", "supplementary-material", "statement", "fn"), "div"
    ),
    **dict.fromkeys(("disp-formula", "disp-quote", "def-item", "aff", "attrib", "funding-statement"), "div"),
    **dict.fromkeys(("verse-line", "speech", "kwd-group", "body", "back", "caption"), "div"),
    "list-item": "li",
    "ref": "p",
    **dict.fromkeys(("preformat", "code"), "pre"),
    "list": "ul",
    "break": "br",
    "monospace": "code",
    "ext-link": "a",
    "uri": "a",
    "term": "p",
}
_HEADED = {"abstract": "Abstract", "ack": "Acknowledgments", "ref-list": "References", "fn-group": "Notes"}
_FLOATS = ("fig", "table-wrap", "supplementary-material")
_UNSHOWN = (
    "object-id",
    "alt-text",
    "institution-id",
    "contrib-id",
    "permissions",
    "front-stub",
    "journal-meta",
)
_ENTITY = re.compile(rb"&([A-Za-z]\w{1,30};)")
_TEX_BODY = re.compile(r"\\begin\{document\}(.*)\\end\{document\}", re.DOTALL)


def read(document: RawDocument) -> list[Document]:
    articles = _articles(document.data)
    if len(articles) == 1:
        return [_read_article(articles[0], document.url)]
    return [_read_article(article, f"{document.url}#{number}") for number, article in enumerate(articles, 1)]


def _articles(data: bytes) -> list[Element]:
    # The names of characters are in a DTD, which is never fetched.
    data = _ENTITY.sub(
        lambda name: b"".join(b"&#%d;" % ord(char) for char in html5.get(name[1].decode(), "")) or name[0],
        data,
    )
    parser = etree.XMLParser(resolve_entities="internal", remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise StepFailed(f"it is not valid XML at line {error.lineno}") from None
    for element in root.iter("*"):
        element.tag = str(element.tag).rpartition("}")[2]
    if articles := [article for article in root.iter("article") if article.find("front") is not None]:
        return articles
    raise StepFailed("it is XML but not a JATS article; save it as .html or .json")


def _read_article(article: Element, url: str) -> Document:
    builder = SnapshotBuilder(url)
    erase_struck(article)
    for formula in list(article.iter("inline-formula", "disp-formula", "math")):
        _spell_formula(formula, builder)
    about = _describe(article, url)
    page = etree.Element("div")
    etree.SubElement(page, "h1").text = about.title
    etree.SubElement(page, "p").text = ", ".join(about.authors)
    for name in ("aff", "abstract", "trans-abstract", "kwd-group"):
        page.extend(article.findall(f"front//{name}"))
    for body in article.findall("body"):  # Without a heading, its start would read as more of the abstract.
        page.append(body if len(body) and body[0].tag == "sec" else _section("Main text", [body]))
    if floats := [*article.findall("floats-group"), *article.findall("floats-wrap")]:
        page.append(_section("Tables and figures", floats))
    if notes := [*article.findall("front//funding-statement"), *article.findall("front//author-notes/fn")]:
        page.append(_section("Funding and authors' notes", notes))
    page.extend([part for part in article if part.tag in ("back", "sub-article", "response")])
    if page.find(".//body") is None:
        builder.leave_unread("the file has the article's front matter, but not its text")
    etree.strip_elements(page, *_UNSHOWN, with_tail=False)
    _spell_references(page)
    _place_labels(page, builder)
    _rename(page)
    markup.write(page, builder)
    return builder.finish(about)


def _section(title: str, parts: list[Element]) -> Element:
    section = etree.Element("div")
    etree.SubElement(section, "h2").text = title
    section.extend(parts)
    return section


def _words(element: Element | None) -> str:
    return "" if element is None else " ".join(text_of(element).split())


def _describe(article: Element, url: str) -> Reference:
    title = article.find("front/article-meta/title-group/article-title")
    if title is not None:
        etree.strip_elements(title, "xref", "fn", with_tail=False)
    authors = article.findall("front/article-meta/contrib-group/contrib")
    dates = []
    for stated in article.iterfind("front/article-meta/pub-date"):
        with suppress(ValueError, OverflowError):  # Only a whole date is one.
            dates.append(date(*(int(stated.findtext(part, "")) for part in ("year", "month", "day"))))
    return Reference(
        url=url,
        title=_words(title),
        authors=[
            name
            for author in authors
            if author.get("contrib-type", "author") == "author" and (name := _name(author))
        ],
        published=min(dates, default=None),
        venue=_words(article.find("front/journal-meta//journal-title")),
        doi=_words(article.find("front/article-meta/article-id[@pub-id-type='doi']")),
    )


def _name(author: Element) -> str:
    if (group := author.find("collab")) is not None:
        etree.strip_elements(group, "contrib-group", "xref", with_tail=False)
        return _words(group)
    parts = (_words(author.find(f".//{part}")) for part in ("given-names", "surname", "suffix"))
    return " ".join(filter(None, parts)) or _words(author.find("string-name"))


def _spell_formula(formula: Element, builder: SnapshotBuilder) -> None:
    number, math = _words(formula.find("label")).strip("()"), next(formula.iter("math"), None)
    source = formula.findtext(".//tex-math", "")
    source = (body[1] if (body := _TEX_BODY.search(source)) else source).strip().strip("$")
    source = source or ("" if math is None else as_latex(math))
    if source:
        formula.clear(keep_tail=True)
        formula.text = f"${source} \\tag{{{number}}}$" if number else f"${source}$"
        formula.tag = "p" if formula.tag == "disp-formula" else "span"
    elif next(formula.iter("graphic", "inline-graphic"), None) is not None:
        formula.text = "[formula]"
        builder.leave_unread("formulas that are only pictures were not read")
    elif number:
        etree.strip_elements(formula, "label", with_tail=False)
        etree.SubElement(formula, "span").text = f" ({number})"


def _spell_references(page: Element) -> None:
    for link in list(page.iter("xref")):
        raised = next(link.iterancestors("sup"), None)
        before = link.getprevious()
        parent = link.getparent()
        lead = (before.tail if before is not None else parent.text if parent is not None else "") or ""
        if link.get("ref-type") not in ("bibr", "fn", "table-fn"):
            continue
        # A raised number would read as an exponent, and a level one as more digits.
        mark = raised if raised is not None else link
        if (
            raised is not None
            or link.find("sup") is not None
            or lead[-1:].isalnum()
            or lead[-1:] in (".", "%")
        ) and (text := _words(mark).strip("[]")):
            mark.clear(keep_tail=True)
            mark.tag, mark.text = "span", f" [{text}]"
    for group in page.iter("kwd-group"):
        words = "; ".join(map(_words, group.iter("kwd")))
        group.clear()
        group.text = f"Keywords: {words}" if words else ""
    for citation in page.iter("element-citation", "mixed-citation", "citation", "nlm-citation"):
        for part in citation.iterdescendants():
            if part.tag in ("italic", "bold", "sup", "sub", "sc", "span") or part.getnext() is None:
                continue
            if not (part.tail or "").strip():  # The punctuation is left to a style sheet.
                part.tail = {"surname": " ", "fpage": "-"}.get(str(part.tag), ", ")


def _place_labels(page: Element, builder: SnapshotBuilder) -> None:
    """ "Table 2" goes before its caption, and "3.1" before its heading, in one block."""
    for choice in page.iter("alternatives"):
        choice[:] = choice.findall("table")[:1] or choice[:1]
    for table in page.iter("table-wrap"):
        if table.find(".//table") is None:
            builder.leave_unread(f"{_words(table.find('label')) or 'a table'} is only a picture")
    if page.find(".//fig//graphic") is not None:
        builder.leave_unread("its figures are in other files, so only their captions were read")
    for label in list(page.iter("label")):
        owner = label.getparent()
        if owner is None:
            continue
        text = _words(label)
        text = f"{text.rstrip('.:')}." if text and owner.tag in (*_FLOATS, "statement") else text
        text = f"[{text.strip('[].')}]" if text and owner.tag == "ref" else text
        label.clear(keep_tail=True)
        first = next(
            (found for path in ("title", "caption/*", "p") if (found := owner.find(path)) is not None), label
        )
        first.text = f"{text} {first.text or ''}"
    for caption in page.iter("caption"):  # Its title and its legend are one caption.
        for part in caption:
            part.tag, part.tail = "span", " " if _words(part).endswith((".", ":", "?")) else ". "
    # A float inside a paragraph would cut its sentence in two.
    for floating in reversed(list(page.iter(*_FLOATS))):
        if (parent := floating.getparent()) is not None and parent.tag == "p":
            gap = etree.Element("span")
            gap.tail, floating.tail = floating.tail, None
            parent.replace(floating, gap)
            parent.addnext(floating)


def _rename(page: Element) -> None:
    for element in list(page.iter()):
        tag, parent = str(element.tag), element.getparent()
        if tag in _HEADED and element.find("title") is None:
            element.insert(0, heading := etree.Element("h2"))
            heading.text = _HEADED[tag]
        if tag == "title":
            depth = sum(1 for _ in element.iterancestors("section"))
            element.tag = f"h{min(depth + 1, 6)}" if parent is not None and parent.tag == "section" else "p"
        elif tag == "list" and element.get("list-type") == "order":
            element.tag = "ol"
        else:
            element.tag = _TAGS.get(tag, tag)
        if element.tag == "a":
            element.set("href", element.get("{http://www.w3.org/1999/xlink}href", ""))
