"""Markdown, with its front matter as properties."""

import re
import tomllib
from collections import Counter
from contextlib import suppress
from datetime import date
from html import escape

import yaml
from lxml.html.defs import tags

from longdive.adapters.documents import markup
from longdive.adapters.documents.builder import MAX_AUTHORS, RawDocument, SnapshotBuilder, stated_date
from longdive.adapters.documents.markdown_rules import renderer, without_wiki_links
from longdive.adapters.documents.records import write_value
from longdive.core.evidence import Document, Reference

_FRONT_MATTER = re.compile(
    r"""\s*(---|\+\+\+)[ \t]*\n(["']?\w[\w./()%-]*(?P<words>(?: [\w./()%-]+){1,4})?["']?[ \t]*[:=].*?)"""
    r"\n(?:\1|\.\.\.)[ \t]*(?:\n|$)",
    re.DOTALL,
)
# People write `title: A: b` and `author: @anna` without the quotes that YAML wants. A block scalar needs none.
_UNQUOTED = re.compile(
    r"^(\w[\w -]*):[ \t]+(?=.*: |[@`%]|\[\[.*\]\])((?:\[\[|[^\s\"'\[{|>&*!#]).*)", re.MULTILINE
)
_MAX_FRONT_MATTER_CHARS = 50_000
_TAG = re.compile(r"</?([A-Za-z][\w-]*)[^<>]*>")
_KNOWN_TAGS = tags | markup.BLOCKS | {"picture", "svg", "path", "mark"}


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    text, properties = document.decode(), dict[str, object]()
    if front := _FRONT_MATTER.match(text):
        properties = _properties(front[1], front[2])
        if properties:
            text = text[front.end() :]
        elif not front["words"]:  # Else it is prose between two rules.
            text = text[front.end() :]
            builder.leave_unread("its properties are too long, or are not valid YAML or TOML")
    fields = {name.lower(): value for name, value in properties.items()}
    root = as_html(text, of_notes=True)
    _add_anchors(root)
    if markup.text_of(root).strip():  # Else its title may be all that it has.
        properties = {name: value for name, value in properties.items() if name.lower() != "title"}
    if properties:
        _write_top_heading(root, builder)
        section = builder.section
        _write_properties(properties, builder)
        builder.return_to(section)
    markup.write(root, builder)
    authors = fields.get("authors") or fields.get("author")
    about = Reference(
        url=document.url,
        title=_text(fields.get("title")),
        published=stated_date(_text(fields.get("date"))),
        authors=[_text(name) for name in authors[:MAX_AUTHORS]]
        if isinstance(authors, list)
        else [_text(authors)],
    )
    return [builder.finish(about)]


def as_html(text: str, *, of_notes: bool) -> markup.Element:
    html = renderer(of_notes=of_notes).render(text)
    # In prose, List<String> and <your name> are text, not tags. So is an <s> that nothing closes.
    unclosed = {tag for tag in ("s", "del") if html.count(f"<{tag}>") > html.count(f"</{tag}>")}
    known = _KNOWN_TAGS - unclosed
    return markup.parse(
        "<body>" + _TAG.sub(lambda tag: tag[0] if tag[1].lower() in known else escape(tag[0]), html)
    )


def _write_top_heading(root: markup.Element, builder: SnapshotBuilder) -> None:
    """It names the thing that the properties are of, so they go under it."""
    if (top := root.find("body/*")) is not None and top.tag == "h1":
        builder.heading(markup.text_of(top), 1, markup.anchor_of(top))
        top.clear(keep_tail=True)


def _write_properties(properties: dict[str, object], builder: SnapshotBuilder) -> None:
    left = _MAX_FRONT_MATTER_CHARS * 2

    def plain(value: object) -> object:
        nonlocal left
        if (left := left - 1 - len(_text(value))) < 0:  # Aliases can make a few lines vast.
            raise OverflowError
        if isinstance(value, dict):
            return {key: plain(inner) for key, inner in value.items()}
        if isinstance(value, list):  # To YAML, a [[link]] without quotes is a list in a list.
            return (
                plain(value[0]) if len(value) == 1 and isinstance(value[0], list) else list(map(plain, value))
            )
        return without_wiki_links(value) if isinstance(value, str) else value

    try:
        write_value(plain(properties), builder)
    except (OverflowError, RecursionError):
        builder.leave_unread("its properties are too large to be read")


def _add_anchors(root: markup.Element) -> None:
    """The ids that GitHub and most site generators give to headings."""
    seen: Counter[str] = Counter()
    for heading in root.iter(*markup.HEADINGS):
        slug = re.sub(r"[^\w\- ]", "", markup.text_of(heading).strip().lower()).replace(" ", "-")
        if not markup.anchor_of(heading):
            heading.set("id", f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1


def _properties(fence: str, front: str) -> dict[str, object]:
    """Empty if the front matter is not valid, since the text under it is still worth reading."""
    fields: object = None
    if len(front) <= _MAX_FRONT_MATTER_CHARS:
        with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
            lenient = _UNQUOTED.sub(r"\1: >-\n \2", front)
            # This loader makes only strings, lists and dicts, and an alias is never copied out.
            fields = tomllib.loads(front) if fence == "+++" else yaml.load(lenient, yaml.BaseLoader)
    return fields if isinstance(fields, dict) else {}


def _text(value: object) -> str:
    """Never of a list or a dict, which aliases can make vast."""
    return str(value) if isinstance(value, str | int | date) else ""
