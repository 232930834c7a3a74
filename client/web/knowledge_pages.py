"""The pages of knowledge bases."""

import asyncio
import html
import re
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from markupsafe import Markup, escape

from longdive.adapters.documents.formats import FORMATS, SAVE_AS
from longdive.client.file_list import shown_paths
from longdive.client.folder_scan import NOT_WRITTEN_BY_HAND
from longdive.client.knowledge import MAX_RESULTS
from longdive.client.web.context import TheClient, Words
from longdive.client.web.knowledge_api import TheBase
from longdive.client.web.pages import PageNumber, form_values, show
from longdive.client.web.report_html import render_extract
from longdive.core.text.name_keys import query_terms
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import places_of_terms

router = APIRouter(include_in_schema=False)

_FILES_A_PAGE = 50
_HITS_AT_A_TIME = 20
_NOT_PROSE = re.compile(r"(<math\b.*?</math>|<[^>]*>)", re.DOTALL)
_UPLOAD_RULES = {
    "megabytes": {suffix: row.max_megabytes for row in FORMATS for suffix in row.suffixes},
    "refused": list(SAVE_AS),  # They are sent, so that the knowledge base knows what it lacks.
    "ignored": sorted(NOT_WRITTEN_BY_HAND),
}


@router.get("/kb")
async def knowledge_bases(client: TheClient) -> Response:
    return show("knowledge.html", bases=await client.kb.list())


@router.get("/kb/{name}")
async def knowledge_base(
    client: TheClient,
    name: TheBase,
    search: Words = "",
    filter: Words = "",
    view: Annotated[Literal["read", "unread"], Query(alias="show")] = "read",
    page: PageNumber = 1,
) -> Response:
    if search:
        return await _hits(client, name, search, page)
    unread, offset = view == "unread", (page - 1) * _FILES_A_PAGE
    found = await client.kb.files(name, search=filter, unread=unread, limit=_FILES_A_PAGE, offset=offset)
    return show(
        "knowledge_base.html",
        name=name,
        found=found,
        filter=filter,
        view=view,
        page=page,
        pages=-(-found.matching // _FILES_A_PAGE),
        rules=_UPLOAD_RULES,
        **await form_values(client, [name]),
    )


@router.get("/kb/{name}/files/{file_id}")
async def parts_of_file(client: TheClient, name: TheBase, file_id: str, page: PageNumber = 1) -> Response:
    parts, end = await client.kb.parts(name, file_id), page * _FILES_A_PAGE
    values = {"parts": parts[end - _FILES_A_PAGE : end], "page": page, "more": len(parts) > end}
    return show("knowledge_file.html", name=name, url=parts[0].url if parts else name, **values)


async def _hits(client: TheClient, name: str, search: str, page: int) -> Response:
    """A longer search may rank anew, so a page has the hits of those before it too, and none falls between two."""
    most = min(page * _HITS_AT_A_TIME, MAX_RESULTS)
    found = await client.kb.search(name, search, limit=min(most + 1, MAX_RESULTS))
    paths = await client._session.use(lambda store: shown_paths(store.index.documents(name)))

    def render() -> Response:
        terms = set(query_terms(search))
        hits = [
            (hit, _marked(escape(one_line(hit.title, 200)), terms), _marked(render_extract(hit), terms))
            for hit in found[:most]
        ]
        values = {"hits": hits, "paths": paths, "page": page, "more": len(found) > most}
        return show("knowledge_hits.html", name=name, search=search, **values)

    return await asyncio.to_thread(render)


def _marked(rendered: Markup, terms: set[str]) -> Markup:
    pieces = _NOT_PROSE.split(str(rendered))
    for index in range(0, len(pieces), 2):
        text, marked, position = html.unescape(pieces[index]), Markup(), 0
        for start, end in places_of_terms(text, terms):
            marked += Markup("{}<mark>{}</mark>").format(text[position:start], text[start:end])
            position = end
        pieces[index] = marked + text[position:]
    return Markup("".join(pieces))
