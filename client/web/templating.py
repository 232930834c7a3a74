"""The templates, which escape everything that they are given, and their filters."""

import re
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from longdive.client.cli.format import (
    clock,
    how_far,
    item_notes,
    items_answered,
    rows_done,
    short_count,
    stage_name,
)
from longdive.client.web.inline_text import inline_html, inline_plain
from longdive.client.web.report_html import render_extract
from longdive.client.web.wording import (
    asked_in_app_words,
    event_in_app_words,
    in_app_words,
    report_in_app_words,
)
from longdive.core.budget import describe_lost
from longdive.core.evidence import COMPUTED
from longdive.core.i18n import phrase
from longdive.core.report.calculations import assumption_lines, how_computed, input_origin, with_their_inputs
from longdive.core.report.cited_pages import cited_pages
from longdive.core.report.read_by import how_read
from longdive.core.text.quoted_rows import quote_parts
from longdive.core.text.sanitize import counted, dollars
from longdive.core.urls import host_of, is_web_url

_CODE = re.compile(r"\n*^```\w*\n(?P<block>.+?)\n```$\n*|`(?P<span>[^`\n]+)`", re.DOTALL | re.MULTILINE)
_FENCE = re.compile(r"^```\w*$\n?", re.MULTILINE)  # Of a block that a quote begins or ends in.


def place(url: str) -> str:
    """Where a source is, in short: its host, or its file's name."""
    if is_web_url(url):
        return host_of(url)
    if url.startswith(("file:", "upload:")):
        return unquote(url.partition("#")[0].rpartition("/")[2])
    return "computed by code" if url.startswith(COMPUTED) else url


def without_rows(text: str) -> str:
    """A table's checkpoint, less the paragraph that the grid shows better."""
    return text.rpartition("\n\n")[2]


def with_code(text: str) -> Markup:
    """Plain text with its code set as code. Messages and saved passages mark that with backticks."""
    html, position = Markup(), 0
    for match in _CODE.finditer(text):
        code = Markup('<code class="block">{}</code>' if match["block"] else "<code>{}</code>")
        html += _FENCE.sub("", text[position : match.start()]) + code.format(match["block"] or match["span"])
        position = match.end()
    return html + _FENCE.sub("", text[position:])


TEMPLATES = Environment(
    loader=PackageLoader("longdive.client.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters.update(
    inline=inline_html,
    plain=inline_plain,
    place=place,
    with_code=with_code,
    in_app_words=in_app_words,
    asked_in_app_words=asked_in_app_words,
    event_in_app_words=event_in_app_words,
    report_in_app_words=report_in_app_words,
    without_rows=without_rows,
    clock=clock,
    dollars=dollars,
    describe_lost=describe_lost,
    short_count=short_count,
    counted=counted,
)
TEMPLATES.tests["web_url"] = is_web_url
TEMPLATES.tests["row"] = lambda topic_id: topic_id.startswith("row-")
TEMPLATES.globals.update(
    phrase=phrase,
    stage_name=stage_name,
    how_far=how_far,
    rows_done=rows_done,
    items_answered=items_answered,
    item_notes=item_notes,
    how_read=how_read,
    how_computed=how_computed,
    input_origin=input_origin,
    assumption_lines=assumption_lines,
    with_their_inputs=with_their_inputs,
    cited_pages=cited_pages,
    quote_parts=quote_parts,
    render_extract=render_extract,
)
