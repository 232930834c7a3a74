"""The HTTP API of memory."""

from fastapi import APIRouter, HTTPException

from longdive.client.web.context import Limit, TheClient, Words
from longdive.core.memory import Memory
from longdive.core.text.sanitize import one_line

router = APIRouter(tags=["knowledge and memory"])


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
