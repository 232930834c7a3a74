"""HTML: the main content of a page, without what surrounds it."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from lxml import etree

from longdive.adapters.documents import markup, web_charts
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.main_content import guess_content
from longdive.adapters.documents.markup import Element, text_of
from longdive.adapters.documents.metadata import describe
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document

_MAIN_MARKS = (".//*[@itemprop='articleBody']", ".//article", ".//*[@role='main']", ".//main")
_FURNITURE_TAGS = {"nav", "footer"}
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog"}
_FURNITURE_CLASS = re.compile(
    r"(?<![a-z])(ads?|advert\w*|breadcrumbs?|comments?|consent|cookies?|footer|menu|nav(bar|box|header|footer)?"
    r"|newsletter|noprint|pagination|promo|related|share|sharing|social|subscribe|tags)(?![a-z])"
)


def read(document: RawDocument) -> list[Document]:
    html = document.decode()
    root = markup.parse(html)
    about = describe(root, document.url)
    builder = SnapshotBuilder(document.url)
    if (base := root.find("head/base[@href]")) is not None:
        with suppress(ValueError):
            builder.base_url = urljoin(document.url, base.get("href"))
    has_scripts = root.find(".//script") is not None
    web_charts.mark(root)
    etree.strip_elements(root, "script", "style", "svg", "template", with_tail=False)

    content = _marked_content(root)
    if content is None and not _is_bare(root):
        content = guess_content(html, root)
    else:
        _drop_furniture(root if content is None else content)
    content = root if content is None else content
    markup.write(content, builder)
    web_charts.name(content, builder)
    if not builder.length and has_scripts and not builder.unread:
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
    return _between_bars(root)


def _between_bars(root: Element) -> Element | None:
    """A page of a manual is one titled part, with only bars of links beside it."""
    parts = [part for part in root.iterfind("body/*") if _size(part)]
    own = [part for part in parts if not _is_furniture(part)]
    if len(own) != 1 or len(parts) == 1 or root.xpath("body/text()[normalize-space()]"):
        return None
    title = next(own[0].iter(*markup.HEADINGS), None)
    is_titled = (
        title is not None and _size(title) and text_of(own[0]).lstrip().startswith(text_of(title).strip())
    )
    return own[0] if is_titled and _linked_size(own[0]) < _size(own[0]) / 4 else None


def _linked_size(element: Element) -> int:
    return sum(_size(link) for link in element.iter("a") if not link.get("href", "#").startswith("#"))


def _is_bare(root: Element) -> bool:
    """A document with next to no links has no site around it."""
    return _linked_size(root) <= _size(root) / 50


def _is_furniture(element: Element) -> bool:
    classes, role = element.get("class", "").lower(), element.get("role")
    return bool(
        element.tag in _FURNITURE_TAGS
        or role in _FURNITURE_ROLES
        or (element.tag == "aside" and not role and not re.search("note|topic|admonition", classes))
        or (classes and _FURNITURE_CLASS.search(classes))
    )


def _drop_furniture(content: Element) -> None:
    most = _size(content) / 2  # A wrapper may be named after a part of it, as in "post has-comments".
    for element in list(
        content.iterdescendants("nav", "footer", "aside", "div", "section", "ul", "form", "p")
    ):
        if (
            _is_furniture(element)
            and _size(element) < most
            and next(element.iterancestors("pre"), None) is None
        ):
            element.clear(keep_tail=True)
