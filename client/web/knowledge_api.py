"""The HTTP API of knowledge bases."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from pydantic import BaseModel

from longdive.client.knowledge import MAX_RESULTS
from longdive.client.start.request_limits import allowed_kb
from longdive.client.web.context import TheClient, Words
from longdive.client.web.uploads import Uploads
from longdive.core.knowledge import (
    AddedFile,
    Description,
    Extract,
    FileList,
    IfTaken,
    KnowledgeBase,
    NameTaken,
)

router = APIRouter(tags=["knowledge and memory"])

STREAMED = r"PUT /api/v1/kb/[^/]+/files"  # It reads its own body, under the limit of the file's format.
_RAW_BODY = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}

Many = Annotated[int, Query(ge=1, le=MAX_RESULTS)]
Offset = Annotated[int, Query(ge=0)]


async def _base(client: TheClient, name: str) -> str:
    if name not in await client.kb.names():
        raise HTTPException(404, "There is no knowledge base of this name. It may have been removed.")
    return name


TheBase = Annotated[str, Depends(_base)]


class NewKnowledgeBase(BaseModel, extra="forbid"):
    name: str


@router.get("/kb")
async def list_knowledge_bases(client: TheClient) -> list[KnowledgeBase]:
    return await client.kb.list()


@router.post("/kb")
async def create_knowledge_base(client: TheClient, body: NewKnowledgeBase) -> KnowledgeBase:
    """Makes an empty one. If the name is taken, it returns that one as it is."""
    return await client.kb.create(body.name)


@router.delete("/kb/{name}", status_code=204)
async def remove_knowledge_base(client: TheClient, name: TheBase) -> None:
    """With all that it holds. Reports keep their quotes."""
    await client.kb.remove(name)


@router.get("/kb/{name}/search")
async def search_knowledge_base(
    client: TheClient, name: str, query: Words, limit: Many = 10
) -> list[Extract]:
    """The best passages."""
    return await client.kb.search(allowed_kb([name])[0], query, limit=limit)


@router.get("/kb/{name}/files")
async def list_files(
    client: TheClient,
    name: TheBase,
    search: Words = "",
    unread: bool = False,
    limit: Many = 100,
    offset: Offset = 0,
) -> FileList:
    """`search` has words of a path or title. With `unread`, the files that could not be read."""
    return await client.kb.files(name, search=search, unread=unread, limit=limit, offset=offset)


@router.put("/kb/{name}/files", openapi_extra={"requestBody": _RAW_BODY})
async def add_file(
    client: TheClient,
    request: Request,
    name: TheBase,
    path: Annotated[
        str, Query(description="What to call it, such as `2025/minutes.md`. No path on the server.")
    ],
    if_taken: IfTaken = "refuse",
) -> AddedFile:
    """The body is the file. Sending it again adds nothing, and another file of the same path gets a 409."""
    uploads: Uploads = request.app.state.uploads
    async with uploads.received(request, name, path) as data:
        progress = partial(uploads.tell, name, path)
        try:
            return await client.kb.add_file(name, path, data, if_taken=if_taken, progress=progress)
        except NameTaken as error:
            raise HTTPException(409, str(error)) from None


@router.get("/kb/{name}/reading")
async def files_being_read(request: Request, name: TheBase) -> dict[str, str]:
    """By path, how far this server has come with each file that it has received."""
    uploads: Uploads = request.app.state.uploads
    return {path: step for (base, path), step in uploads.reading.copy().items() if base == name}


@router.get("/kb/{name}/files/{file_id}/parts")
async def list_parts(
    client: TheClient, name: TheBase, file_id: str, limit: Many = 100, offset: Offset = 0
) -> list[Description]:
    """The documents in a file, such as the messages of a mailbox."""
    return (await client.kb.parts(name, file_id))[offset : offset + limit]


@router.delete("/kb/{name}/files/{file_id}", status_code=204)
async def remove_file(client: TheClient, name: TheBase, file_id: str) -> None:
    """Reports keep their quotes, and no file on a disk is touched."""
    await client.kb.remove_files(name, file_id)
