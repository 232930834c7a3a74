"""Text that a page shows struck out. It is left out, since a quote of it would read as if it still held."""

import re
from collections.abc import Iterator
from contextlib import suppress

from lxml import etree

_STRUCK = re.compile(r"text-decoration(?:-line)?\s*:[^;}]{0,100}line-through", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_BRACES = re.compile(r"([{}])")
# Rules that hold only now and then, or on paper.
_CONDITIONAL = re.compile(r"@(?:media\s+print|(?:-\w+-)?keyframes)", re.IGNORECASE)
_MAX_SELECTORS = 200


def erase_struck(root: etree._Element, style_sheet: str = "") -> None:
    """Only the words go, so that the other cells of a table and the numbers of a list stay in place."""
    struck = [*root.iter("s", "del", "strike")]
    struck += [
        element for element in root.iterfind(".//*[@style]") if _STRUCK.search(element.get("style", ""))
    ]
    sheets = [style_sheet, *(style.text or "" for style in root.iter("style"))]
    selectors = dict.fromkeys(
        found for sheet in sheets if _STRUCK.search(sheet) for found in _selectors(sheet)
    )
    for selector in list(selectors)[:_MAX_SELECTORS]:
        # An element's own style outranks the sheet.
        struck += [
            found for found in _select(root, selector) if "text-decoration" not in found.get("style", "")
        ]
    for element in struck:
        etree.strip_attributes(element, "href", "alttext", "alt", "aria-label")
        element.text = None
        for part in element.iterdescendants():
            part.text = part.tail = None


def _selectors(sheet: str) -> Iterator[str]:
    """Those of the rules that strike text out."""
    opened: list[str] = []
    pieces = _BRACES.split(_COMMENT.sub("", sheet))
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            opened.append(text.rpartition(";")[2].strip())
        elif opened:
            if _STRUCK.search(text) and not any(map(_CONDITIONAL.match, opened[-3:])):
                yield from re.split(r",(?![^()]{0,200}\))", opened[-1])
            opened.pop()


def _select(root: etree._Element, selector: str) -> list[etree._Element]:
    from cssselect import HTMLTranslator, SelectorError  # Few pages have such a rule.

    # As for `::after`, which is no text of the page.
    with suppress(SelectorError, etree.XPathError, ValueError):
        found: list[etree._Element] = root.xpath(HTMLTranslator().css_to_xpath(selector))
        return found
    return []
