"""The tools that fill and list knowledge bases. They take content, and never read or write a path."""

import base64
from typing import Annotated

from pydantic import Field

from longdive.client.api import Client
from longdive.client.start.request_limits import allowed_kb
from longdive.core.errors import UsageError
from longdive.core.knowledge import AddedFile, FileList, IfTaken, KnowledgeBase


class KnowledgeTools:
    def __init__(self, client: Client) -> None:
        self._kb = client.kb

    async def create_kb(self, kb: str) -> KnowledgeBase:
        """Makes an empty knowledge base. If the name is taken, it returns that one as it is."""
        return await self._kb.create(kb)

    async def add_to_kb(
        self,
        kb: str,
        name: Annotated[str, Field(description="Such as 2025/minutes.md. Its ending tells the format.")],
        text: Annotated[str | None, Field(description="The content of a text file.")] = None,
        content_base64: Annotated[str | None, Field(description="That of any other, such as a PDF.")] = None,
        if_taken: Annotated[IfTaken, Field(description="If another file has this name.")] = "refuse",
    ) -> AddedFile:
        """Adds a document to a knowledge base. Sending the same one again adds nothing."""
        if (text is None) == (content_base64 is None):
            raise UsageError("Give the document as either `text` or `content_base64`.")
        try:
            encoded = "".join((content_base64 or "").split())
            data = text.encode(errors="replace") if text else base64.b64decode(encoded, validate=True)
        except ValueError:
            raise UsageError("`content_base64` is not Base64.") from None
        return await self._kb.add_file(allowed_kb([kb])[0], name, data, if_taken=if_taken)

    async def list_kb(
        self,
        kb: str,
        search: Annotated[str, Field(description="Words of a path or title.")] = "",
        unread: Annotated[
            bool, Field(description="The files that could not be read, with the cause.")
        ] = False,
        limit: Annotated[int, Field(ge=1, le=100)] = 30,
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> FileList:
        """The files of a knowledge base."""
        return await self._kb.files(
            allowed_kb([kb])[0], search=search, unread=unread, limit=limit, offset=offset
        )

    async def remove_from_kb(
        self, kb: str, file_id: Annotated[str, Field(description="The `id` that `list_kb` gives.")]
    ) -> FileList:
        """Removes one file for good, and says how many are left. Reports keep their quotes."""
        await self._kb.remove_files(name := allowed_kb([kb])[0], file_id)
        return await self._kb.files(name, limit=0)
