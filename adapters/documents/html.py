"""HTML: the main content of a page, without what surrounds it."""

import re
import warnings
from contextlib import suppress
from urllib.parse import urljoin

from lxml import etree

from longdive.adapters.documents import markup
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.markup import HEADINGS, Element, text_of
from longdive.adapters.documents.metadata import describe
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document
from longdive.core.text.sanitize import one_line

_MAIN_MARKS = (".//*[@itemprop='articleBody']", ".//article", ".//*[@role='main']", ".//main")
_FURNITURE_TAGS = {"nav", "footer"}
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog"}
_FURNITURE_CLASS = re.compile(
    r"(?<![a-z])(ads?|advert\w*|breadcrumbs?|comments?|consent|cookies?|footer|menu|nav|navbar|navbox|newsletter"
    r"|noprint|pagination|promo|related|share|sharing|social|subscribe|tags)(?![a-z])"
)
_TRAFILATURA_TAGS = {"list": "ul", "item": "li", "row": "tr", "lb": "br", "quote": "blockquote", "ref": "a"}

# Importing trafilatura makes urllib3 warn of a proxy feature that is never used here.
warnings.filterwarnings("ignore", message="SOCKS support in urllib3")


def read(document: RawDocument) -> list[Document]:
    html = document.decode()
    root = markup.parse(html)
    about = describe(root, document.url)
    builder = SnapshotBuilder(document.url)
    if (base := root.find("head/base[@href]")) is not None:
        with suppress(ValueError):
            builder.base_url = urljoin(document.url, base.get("href"))
    has_scripts = root.find(".//script") is not None
    etree.strip_elements(root, "script", "style", "svg", "template", with_tail=False)

    content = _marked_content(root)
    if content is None and not _is_bare(root):
        content = _guessed_content(html, root)
    else:
        _drop_furniture(root if content is None else content)
    markup.write(root if content is None else content, builder)
    if not builder.length and has_scripts:
        raise StepFailed("it shows no text without JavaScript")
    return [builder.finish(about)]


def _size(element: Element) -> int:
    text = text_of(element)
    return len(text) - sum(text.count(space) for space in " \n\t\xa0\u3000" if space in text)


def _marked_content(root: Element) -> Element | None:
    """The narrowest element that the page calls its content, unless it is too small to be that."""
    mains = [main for path in _MAIN_MARKS[2:] for main in root.findall(path)]
    page = _size(root)
    whole = max(map(_size, mains), default=0) or page
    for path in _MAIN_MARKS:
        sized = [(_size(element), element) for element in root.findall(path)]
        size, element = max(sized, key=lambda pair: pair[0], default=(0, root))
        has_peers = sum(other > size / 2 for other, _ in sized) > 1  # As in a thread or a list of posts.
        if size > whole / 3 and size > page / 20 and not has_peers:
            return element
    return None


def _is_bare(root: Element) -> bool:
    """A document with next to no links has no site around it."""
    links = [link for link in root.iter("a") if not link.get("href", "#").startswith("#")]
    return sum(map(_size, links)) <= _size(root) / 50


def _drop_furniture(content: Element) -> None:
    most = _size(content) / 2  # A wrapper may be named after a part of it, as in "post has-comments".
    for element in list(
        content.iterdescendants("nav", "footer", "aside", "div", "section", "ul", "form", "p")
    ):
        classes, role = element.get("class", "").lower(), element.get("role")
        is_furniture = (
            element.tag in _FURNITURE_TAGS
            or role in _FURNITURE_ROLES
            or (element.tag == "aside" and not role and not re.search("note|topic|admonition", classes))
            or (classes and _FURNITURE_CLASS.search(classes))
        )
        if is_furniture and _size(element) < most and next(element.iterancestors("pre"), None) is None:
            element.clear(keep_tail=True)


def _guessed_content(html: str, root: Element) -> Element | None:
    """Trafilatura's choice, turned back into HTML. None when it finds nothing."""
    from trafilatura import bare_extraction
    from trafilatura.settings import Document as Extracted

    extracted = bare_extraction(html, include_comments=False, include_links=True)
    if not isinstance(extracted, Extracted) or not _size(extracted.body):
        return None
    anchors = {one_line(text_of(h)).rstrip("¶# "): markup.anchor_of(h) for h in root.iter(*HEADINGS)}
    for element in extracted.body.iter():
        tag, parent = str(element.tag), element.getparent()
        if tag == "head":
            element.tag = level if (level := element.get("rend", "")) in HEADINGS else "h3"
            element.set("id", anchors.get(one_line(text_of(element)).rstrip("¶# "), ""))
        elif tag == "cell":
            element.tag = "th" if element.get("role") == "head" else "td"
        elif tag == "code" and ("\n" in text_of(element).strip() or parent is extracted.body):
            element.tag = "pre"
        elif tag in _TRAFILATURA_TAGS:
            element.tag = "ol" if element.get("rend") == "ol" else _TRAFILATURA_TAGS[tag]
            element.set("href", element.get("target", ""))
    return extracted.body
