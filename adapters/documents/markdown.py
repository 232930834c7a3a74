"""Markdown, with its front matter."""

import re
from collections import Counter
from html import escape

from lxml.html.defs import tags
from markdown_it import MarkdownIt

from longdive.adapters.documents import markup
from longdive.adapters.documents.draft import Document, Draft, stated_date
from longdive.core.evidence import Reference, Snapshot

_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(\w[\w-]*[ \t]*[:=].*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL
)
_FIELD = re.compile(r"^(\w+)[ \t]*[:=][ \t]*(.*(?:\n[ \t]*- .*)*)", re.MULTILINE)
_TAG = re.compile(r"</?([A-Za-z][\w-]*)[^<>]*>")
_KNOWN_TAGS = tags | markup.BLOCKS | {"picture", "svg", "path"}


def read(document: Document) -> list[Snapshot]:
    text, fields = document.decode(), {}
    if front := _FRONT_MATTER.match(text):
        text, fields = text[front.end() :], {name.lower(): value for name, value in _FIELD.findall(front[2])}
    html = MarkdownIt("commonmark").enable("table").render(text)
    # In prose, List<String> and <your name> are text, not tags.
    root = markup.parse(
        _TAG.sub(lambda tag: tag[0] if tag[1].lower() in _KNOWN_TAGS else escape(tag[0]), html)
    )
    _add_anchors(root)
    draft = Draft(document.url)
    markup.write(root, draft)
    about = Reference(
        url=document.url,
        title=fields.get("title", "").strip().strip("\"'"),
        published=stated_date(fields.get("date", "")),
        authors=_listed(fields.get("authors") or fields.get("author", "")),
    )
    return [draft.finish(about)]


def _add_anchors(root: markup.Element) -> None:
    """The ids that GitHub and most site generators give to headings."""
    seen: Counter[str] = Counter()
    for heading in root.iter(*markup.HEADINGS):
        slug = re.sub(r"[^\w\- ]", "", markup.text_of(heading).strip().lower()).replace(" ", "-")
        if not markup.anchor_of(heading):
            heading.set("id", f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1


def _listed(value: str) -> list[str]:
    names = value.strip("[] ").split(",") if value.startswith("[") else re.split(r"\n\s*- ", value)
    return [name.strip().strip("\"'") for name in names]
