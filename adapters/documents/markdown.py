"""Markdown, with its front matter."""

import re
import tomllib
from collections import Counter
from datetime import date
from html import escape

import yaml
from lxml.html.defs import tags
from markdown_it import MarkdownIt

from longdive.adapters.documents import markup
from longdive.adapters.documents.builder import MAX_AUTHORS, RawDocument, SnapshotBuilder, stated_date
from longdive.core.evidence import Document, Reference

_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(\w[\w-]*[ \t]*[:=].*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL
)
# People write `title: A: b` and `author: @anna` without the quotes that YAML wants. A block scalar needs none.
_UNQUOTED = re.compile(r"^([\w-]+):[ \t]+(?=.*: |[@`%])([^\s\"'\[{|>&*!#].*)", re.MULTILINE)
_MAX_FRONT_MATTER_CHARS = 50_000
_TAG = re.compile(r"</?([A-Za-z][\w-]*)[^<>]*>")
_KNOWN_TAGS = tags | markup.BLOCKS | {"picture", "svg", "path"}


def read(document: RawDocument) -> list[Document]:
    text, fields = document.decode(), {}
    if front := _FRONT_MATTER.match(text):
        text, fields = text[front.end() :], _fields(front[1], front[2])
    html = MarkdownIt("commonmark").enable("table").render(text)
    # In prose, List<String> and <your name> are text, not tags.
    root = markup.parse(
        _TAG.sub(lambda tag: tag[0] if tag[1].lower() in _KNOWN_TAGS else escape(tag[0]), html)
    )
    _add_anchors(root)
    builder = SnapshotBuilder(document.url)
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


def _add_anchors(root: markup.Element) -> None:
    """The ids that GitHub and most site generators give to headings."""
    seen: Counter[str] = Counter()
    for heading in root.iter(*markup.HEADINGS):
        slug = re.sub(r"[^\w\- ]", "", markup.text_of(heading).strip().lower()).replace(" ", "-")
        if not markup.anchor_of(heading):
            heading.set("id", f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1


def _fields(fence: str, front: str) -> dict[str, object]:
    """Empty if the front matter is not valid, since the text under it is still worth reading."""
    front = front[:_MAX_FRONT_MATTER_CHARS]
    try:
        lenient = _UNQUOTED.sub(r"\1: >-\n \2", front)
        # This loader makes only strings, lists and dicts, and an alias is never copied out.
        fields = tomllib.loads(front) if fence == "+++" else yaml.load(lenient, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return {}
    return {name.lower(): value for name, value in fields.items()} if isinstance(fields, dict) else {}


def _text(value: object) -> str:
    """Never of a list or a dict, which aliases can make vast."""
    return str(value) if isinstance(value, str | int | date) else ""
