"""The HTTP API of knowledge bases and memory."""

from fastapi import APIRouter, HTTPException

from longdive.client.start.request_limits import allowed_kb
from longdive.client.web.context import Limit, TheClient, Words
from longdive.core.knowledge import Extract, KnowledgeBase
from longdive.core.memory import Memory
from longdive.core.text.sanitize import one_line

router = APIRouter(tags=["knowledge and memory"])


@router.get("/kb")
async def list_knowledge_bases(client: TheClient) -> list[KnowledgeBase]:
    return await client.kb.list()


@router.get("/kb/{name}/search")
async def search_knowledge_base(
    client: TheClient, name: str, query: Words, limit: Limit = 10
) -> list[Extract]:
    """The best passages."""
    return await client.kb.search(allowed_kb([name])[0], query, limit=limit)


@router.get("/memory")
async def list_memories(client: TheClient, search: Words = "", limit: Limit = 20) -> list[Memory]:
    """Those of the server's owner: the newest, or the best for a search."""
    return await (client.memory.search(search, limit=limit) if search else client.memory.list(limit=limit))


@router.delete("/memory/{memory_id}", status_code=204)
async def forget_memory(client: TheClient, memory_id: str) -> None:
    if not await client.memory.forget([one_line(memory_id, 100)]):
        raise HTTPException(404, "There is no such memory. It may have been forgotten already.")


@router.post("/memory/{memory_id}/restore", status_code=204)
async def restore_memory(client: TheClient, memory_id: str) -> None:
    """Brings back a memory that this server forgot in the last 30 minutes."""
    await client.memory.restore(memory_id)
