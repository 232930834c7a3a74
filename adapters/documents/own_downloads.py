"""Our own HTML and Word downloads, written out as the Markdown download is.

A citation is `[1]` or a link to its entry, and all other text is literal. An entry of the sources opens with an
anchor, and its quotes follow as quote blocks. Nothing else that a reader sees is left out, so a sentence that someone
added is checked with the rest.
"""

import re

from lxml import etree

from longdive.adapters.documents import office
from longdive.adapters.documents.builder import link_destination
from longdive.adapters.documents.markup import Element, text_of
from longdive.adapters.documents.word_text import value

LINE_BREAK = "<br>"  # In a quote, where its table's header may end.
_SOURCE = re.compile(r"(?:source|entry)_(\d+)")  # A bookmark in Word.
NUMBERED = re.compile(r"\[\d+(?:[,，،][^\[\]]*)?\]")
_ENTRIES = ("Bibliography", "QuotedSource", "Source")  # Word styles. The last is that of release 0.1.0.


def literal(text: str) -> str:
    return re.sub(r"[\\`*_\[<~$]|&(?=#?\w+;)", r"\\\g<0>", text)


def citation(source: int | str, text: str = "") -> str:
    """A number in brackets is read as it stands, since someone may have changed it. A dash stands for a range."""
    text = text.strip("\u2060 \xa0")
    return text if NUMBERED.fullmatch(text) else f"[{text if text == '–' else ''}](#source-{source})"


def anchor(source: int | str) -> str:
    return f'<a id="source-{source}"></a>'


def is_own_page(root: Element) -> bool:
    return root.find(".//meta[@name='generator'][@content='Longdive']") is not None


def spell_out_page(root: Element) -> None:
    quotes: dict[str, list[str]] = {}
    for popup in _with_class(root, "aside", "evidence"):
        number = ""
        for element in popup.iter("h3", "figure"):
            if element.tag == "h3":
                number = element.get("data-source") or text_of(element).partition(".")[0].strip()
            else:
                quote = element.get("data-quote") or " ".join(map(text_of, element.iter("mark")))
                quotes.setdefault(number, []).append(" ".join(quote.split()))
        popup.clear(keep_tail=True)
    for unsaid in (*_with_class(root, "p", "tally"), *_with_class(root, "span", "figure")):
        unsaid.clear(keep_tail=True)
    for element in root.iter("*"):
        parent = element.getparent()
        if element.text and not _is_verbatim(element):
            element.text = literal(element.text)
        if element.tail and parent is not None and not _is_verbatim(parent):
            element.tail = literal(element.tail)
    for button in (*_with_class(root, "button", "cite"), *_with_class(root, "label", "cite")):
        cited = "".join(map(citation, button.get("data-sources", "").split())) or f"[{button.text}]"
        button.clear(keep_tail=True)
        button.tag, button.text = "span", cited
    for sources in (*_with_class(root, "ol", "sources"), *_with_class(root, "ul", "sources")):
        sources.tag = "div"
        for entry in sources.findall("li[@value]") or sources.findall("li[@data-source]"):
            number, link = entry.get("value") or entry.get("data-source", ""), entry.find("a[@href]")
            opening = f"[{number}] " if entry.get("value") else anchor(number)
            address = "" if link is None else f" []{link_destination(link.get('href', ''))}"
            words = text_of(entry) + address
            entry.clear()
            entry.tag = "div"
            for text in (
                opening + words.lstrip(),
                *(f"> {quote}" for quote in dict.fromkeys(quotes.get(number, []))),
            ):
                etree.SubElement(entry, "p").text = text
    etree.strip_tags(root, "a")


def _with_class(root: Element, tag: str, name: str) -> list[Element]:
    return [element for element in root.iter(tag) if name in element.get("class", "").split()]


def _is_verbatim(element: Element) -> bool:
    return any(holder.tag in ("code", "pre", "math") for holder in (element, *element.iterancestors()))


def is_own_word(root: Element) -> bool:
    marks = (office.attribute(mark, "name") or "" for mark in root.iter("{*}bookmarkStart"))
    styles = {office.attribute(style) for style in root.iter("{*}pStyle")}
    return not styles.isdisjoint(_ENTRIES) and any(re.fullmatch(r"source_\d+", name) for name in marks)


def spell_out_word(root: Element) -> None:
    """Its links are left for the caller."""

    def text(words: str) -> Element:
        element = etree.Element(f"{{{etree.QName(root).namespace}}}t")
        element.text = words
        return element

    for paragraph in list(root.iter("{*}p")):
        kind = value(paragraph, "pPr/pStyle")
        if kind == "Evidence":
            paragraph.insert(1, text("> "))
            for line_end in list(paragraph.iter("{*}br")):
                line_end.addprevious(text(LINE_BREAK))
        elif kind == "Caption":
            paragraph.clear()
        elif kind != "Code":
            marks = (office.attribute(mark, "name") or "" for mark in paragraph.iter("{*}bookmarkStart"))
            entry = next(filter(None, map(_SOURCE.fullmatch, marks)), None) if kind in _ENTRIES else None
            for index, run in enumerate(paragraph.findall(".//{*}r")):
                if index or entry or kind not in _ENTRIES:
                    _spell_out_run(run)
            if entry:
                paragraph.insert(1, text(anchor(entry[1])))
            for link in [] if kind in _ENTRIES else paragraph.findall(".//{*}hyperlink"):
                if cited := _SOURCE.fullmatch(office.attribute(link, "anchor") or ""):
                    link[:] = [text(citation(cited[1], "".join(t.text or "" for t in link.iter("{*}t"))))]
            for formula in list(paragraph.iter("{*}oMath")):
                formula.addprevious(text("$"))
                formula.addnext(text("$"))


def _spell_out_run(run: Element) -> None:
    style, is_maths = value(run, "rPr/rStyle"), next(run.iterancestors("{*}oMath"), None) is not None
    if style == "Citation":
        etree.strip_elements(run, "{*}rPr")  # It would be read as raised.
    elif not is_maths:
        for words in run.iter("{*}t"):
            said = words.text or ""
            words.text = f"`{said}`" if style == "InlineCode" and "`" not in said else literal(said)
