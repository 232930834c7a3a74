"""EPUB: the chapters in reading order, as one document."""

import posixpath
import zlib
from io import BytesIO
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from lxml import etree

from longdive.adapters.documents import markup, web_charts
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder, stated_date
from longdive.adapters.documents.markup import HEADINGS, Element, text_of
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference
from longdive.core.text.decoding import decode_text

MAX_UNPACKED_MEGABYTES = 100
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, LookupError, ValueError)
_NOT_OF_THE_SENTENCE = {"noteref": "doc-noteref", "pagebreak": "doc-pagebreak"}


class _Book:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.names = set(archive.namelist())
        self._left = MAX_UNPACKED_MEGABYTES * 1_000_000

    def bytes_of(self, name: str) -> bytes:
        self._left -= self.archive.getinfo(name).file_size
        if self._left < 0:
            raise StepFailed(f"it unpacks to more than {MAX_UNPACKED_MEGABYTES} MB; split it")
        return self.archive.read(name)

    def xml(self, name: str) -> Element:
        """An empty element if there is no such part."""
        parser = etree.XMLParser(resolve_entities=False, recover=True)
        root = etree.fromstring(self.bytes_of(name).lstrip(), parser) if name in self.names else None
        return etree.Element("missing") if root is None else root


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    try:
        with ZipFile(BytesIO(document.data)) as archive:
            book = _Book(archive)
            path = book.xml("META-INF/container.xml").findall(".//{*}rootfile")[0].get("full-path", "")
            package = book.xml(path)
            _write_chapters(book, path, package, builder)
    except _DAMAGE:
        raise StepFailed("it is damaged, or is not an EPUB") from None

    def stated(name: str) -> list[str]:
        return [text_of(element).strip() for element in package.iterfind(f"{{*}}metadata//{{*}}{name}")]

    about = Reference(
        url=document.url,
        title=next(iter(stated("title")), ""),
        authors=stated("creator"),
        published=next(filter(None, map(stated_date, stated("date"))), None),
        venue=next(iter(stated("publisher")), ""),
    )
    return [builder.finish(about)]


def _beside(path: str, href: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(href.partition("#")[0])))


def _write_chapters(book: _Book, path: str, package: Element, builder: SnapshotBuilder) -> None:
    items = {item.get("id"): item for item in package.iter("{*}item")}
    paths = {key: _beside(path, item.get("href", "")) for key, item in items.items()}
    contents = [
        paths[key]
        for key, item in items.items()
        if "nav" in item.get("properties", "").split() or "ncx" in item.get("media-type", "")
    ]
    titles = {name: title for part in contents for name, title in reversed(_titles(book.xml(part), part))}
    locked = {
        unquote(part.get("URI", ""))
        for part in book.xml("META-INF/encryption.xml").iter("{*}CipherReference")
    }
    sheets = {
        name: decode_text(book.bytes_of(name))
        for name in paths.values()
        if name.endswith(".css") and name in book.names - locked
    }
    spine = [paths.get(entry.get("idref"), entry.get("idref", "")) for entry in package.iter("{*}itemref")]
    if not locked.isdisjoint(spine):
        raise StepFailed("it is encrypted (DRM); get a copy without that")
    for number, name in enumerate(dict.fromkeys(spine)):
        label = titles.get(name) or posixpath.basename(name)
        if name not in book.names:
            builder.leave_unread(f'the chapter "{label}" is missing from the file')
        elif name not in contents:
            html, before = decode_text(book.bytes_of(name)), builder.length
            own = "\n".join(sheet for at, sheet in sheets.items() if posixpath.basename(at) in html)
            root = markup.parse(html.strip() or "<body>", own)
            has_pictures = next(root.iter("img", "svg"), None) is not None
            _write_chapter(root, titles.get(name, ""), builder)
            if has_pictures and builder.length == before and number:  # The first is the cover.
                builder.leave_unread(f'the chapter "{label}" is only pictures')


def _titles(contents: Element, path: str) -> list[tuple[str, str]]:
    """The files that a table of contents leads to, in either version's form."""
    links = [(link.get("href", ""), text_of(link)) for link in contents.iter("{*}a")]
    for point in contents.iter("{*}navPoint"):
        links += [
            (target.get("src", ""), point.findtext("{*}navLabel/{*}text", ""))
            for target in point.iterfind("{*}content")
        ]
    return [(_beside(path, href), title.strip()) for href, title in links]


def _write_chapter(root: Element, title: str, builder: SnapshotBuilder) -> None:
    for element in root.iter("a", "span"):
        if role := _NOT_OF_THE_SENTENCE.get(element.get("epub:type", "")):
            element.set("role", role)
    web_charts.mark(root)
    etree.strip_elements(root, "title", "style", "script", with_tail=False)
    if next(root.iter(*HEADINGS), None) is None and text_of(root).strip():
        builder.heading(title, 1)
    markup.write(root, builder)
    web_charts.name(root, builder)
