"""The templates, which escape everything that they are given, and their filters."""

import re
from typing import get_args
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from longdive.client.cli.describing import clock, dollars, short_count
from longdive.client.web.rendering import render_markdown
from longdive.core.marks import word
from longdive.core.phrases import phrase
from longdive.core.report import Verdict
from longdive.core.urls import host_of, is_web_url
from longdive.core.wording import counted


def place(url: str) -> str:
    """Where a source is, in short: its host, or its file's name."""
    if is_web_url(url):
        return host_of(url)
    if url.startswith(("file:", "upload:")):
        return unquote(url.partition("#")[0].rpartition("/")[2])
    return url


def without_commands(text: str) -> str:
    """A question or a checkpoint, less its last line: how to reply in a terminal."""
    said, _, how = text.rpartition("\n")
    return f"{said}\n{how.rpartition('`.')[2]}".strip() if said and "`longdive " in how else text


def message(text: str) -> Markup:
    """Longdive's messages put commands in backticks."""
    parts = re.split(r"`([^`\n]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in enumerate(parts))


TEMPLATES = Environment(
    loader=PackageLoader("longdive.client.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters.update(
    place=place,
    message=message,
    without_commands=without_commands,
    markdown=render_markdown,
    clock=clock,
    dollars=dollars,
    short_count=short_count,
    counted=counted,
)
TEMPLATES.tests["web_url"] = is_web_url
TEMPLATES.globals.update(phrase=phrase, word=word, VERDICTS=get_args(Verdict))
