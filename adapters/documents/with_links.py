"""A report as Markdown that keeps its links and footnotes, which a snapshot drops.

They are written into the document as text, and then the usual reader takes it.
"""

import re
from collections.abc import Callable
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

from lxml import etree

from longdive.adapters.documents import markup, office, own_downloads
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder, link_destination
from longdive.adapters.documents.formats import JATS, PDF, check_size, format_by_content, read_document
from longdive.adapters.documents.markup import Element, text_of
from longdive.core.errors import StepFailed
from longdive.core.evidence import Snapshot

_MARKDOWN = ("", ".md", ".markdown", ".txt", ".text")
_LOSE_THEIR_NOTES = (".odt", ".epub", ".tex", ".ltx", ".latex", *JATS.suffixes)
_EMBEDDED = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")  # Pictures would count as a report's length.
_FIELD_LINK = re.compile(r'HYPERLINK\s+"([^"]+)"')


def read_linked(data: bytes, url: str, progress: Callable[[str], None] = lambda _: None) -> Snapshot:
    """Only its text and its unread parts count. A `StepFailed` gives the cause alone."""
    check_size(len(data), url)
    suffix = PurePosixPath(url).suffix.lower()
    if not data.strip():
        raise StepFailed("it is empty")
    if format_by_content(data) is PDF:
        from longdive.adapters.documents import own_pdf, pdf_links

        if own := own_pdf.read_own_pdf(data, url):
            return Snapshot(url=url, text=own)
        return pdf_links.read_linked(RawDocument(data, url, progress=progress))
    if suffix == ".docx":
        return read_document(_word(data), url)[0]
    if suffix in (".html", ".htm", ".xhtml"):
        return _html(RawDocument(data, url))
    if suffix in _LOSE_THEIR_NOTES:
        raise StepFailed(f"the citations of {suffix} files cannot be followed; save it as PDF or Word")
    if suffix in _MARKDOWN:
        return Snapshot(url=url, text=_EMBEDDED.sub("data:,", RawDocument(data, url).decode()))
    return read_document(data, url, progress=progress)[0]


def _html(document: RawDocument) -> Snapshot:
    root = markup.parse(document.decode())
    etree.strip_elements(root, "script", "style", "nav", with_tail=False)
    if own_downloads.is_own_page(root):
        own_downloads.spell_out_page(root)
    targets = {element.get("id") or element.get("name"): element for element in root.iter()}
    notes: dict[str, Element] = {}
    written = []
    for link in root.iter("a"):
        href, text = link.get("href", ""), " ".join(text_of(link).split())
        if href and not href.startswith("#"):
            written.append((link, f"[{text}]{link_destination(href)}"))
        elif re.fullmatch(r"\[?\d{1,4}\]?", text) and (note := targets.get(href[1:])) is not None:
            while note.tag not in markup.BLOCKS and (parent := note.getparent()) is not None:
                note = parent
            # A footnote's own link leads back up to the text.
            if note.tag not in (*markup.HEADINGS, "body") and not any(
                above in notes.values() or above is note for above in link.iterancestors()
            ):
                name = re.sub(r"[\s\]]", "_", href[1:]) + f"_{text.strip('[]')}"
                notes[name] = note
                written.append((link, f"[^{name}]"))
    for link, text in written:
        link.clear(keep_tail=True)
        link.tag, link.text = "span", text
        for raised in link.iterancestors("sup"):
            raised.tag = "span"
    definitions = [f"[^{name}]: {' '.join(text_of(note).split())}" for name, note in notes.items()]
    for note in notes.values():
        note.clear(keep_tail=True)
    markup.write(root, builder := SnapshotBuilder(document.url))
    page = builder.finish()
    return Snapshot(url=page.url, text="\n\n".join([page.text, *definitions]), unread=page.unread)


def _word(data: bytes) -> bytes:
    changed = BytesIO()
    with office.opened(data, "Word", ".docx") as archive, ZipFile(changed, "w") as copy:
        numbers: dict[str, int] = {}  # Of the notes, as Word counts them. The text comes before them by name.
        for name in sorted(set(archive.namelist())):
            if part := re.fullmatch(r"word/((?:document\d*|footnotes|endnotes)\.xml)", name):
                root, relations = (
                    office.part(archive, name),
                    office.part(archive, f"word/_rels/{part[1]}.rels"),
                )
                if own_downloads.is_own_word(root):
                    own_downloads.spell_out_word(root)
                _spell_out(root, {item.get("Id", ""): item.get("Target", "") for item in relations}, numbers)
                copy.writestr(name, etree.tostring(root))
            elif not office.PICTURES_AND_OBJECTS.match(name):
                copy.writestr(name, archive.read(name))
    return changed.getvalue()


def _spell_out(root: Element, targets: dict[str, str], numbers: dict[str, int]) -> None:
    def text(words: str) -> Element:
        element = etree.Element(f"{{{etree.QName(root).namespace}}}t")
        element.text = words
        return element

    def attribute(element: Element, name: str) -> str:
        return office.attribute(element, name) or ""

    def note(kind: str, element: Element) -> str:
        name = kind + attribute(element, "id")
        return f"[^{name}_{numbers.setdefault(name, 1 + sum(other[0] == kind for other in numbers))}]"

    field = ""  # The code of the field that is open.
    for element in list(root.iter("{*}*")):
        name, run = etree.QName(element).localname, element.getparent()
        if name in ("hyperlink", "fldSimple"):
            coded = _FIELD_LINK.search(attribute(element, "instr"))
            if url := coded[1] if coded else targets.get(attribute(element, "id")):
                url += f"#{anchor}" if (anchor := attribute(element, "anchor")) else ""
                element.insert(0, text("["))
                element.append(text(f"]{link_destination(url)}"))
        elif name in ("footnoteReference", "endnoteReference") and run is not None:
            run.addnext(text(note(name[0], element)))
        elif name in ("footnote", "endnote") and not attribute(element, "type"):
            element.insert(0, text(f"{note(name[0], element)}: "))
        elif name == "instrText":
            field += element.text or ""
        elif name == "fldChar" and attribute(element, "fldCharType") == "end" and run is not None:
            if coded := _FIELD_LINK.search(field):
                run.addnext(text(f"[]{link_destination(coded[1])}"))
            field = ""
