"""What a run takes from earlier runs, and leaves for later ones."""

import re

from pydantic import Field, field_validator

from longdive.core.settings.base import Group

PLACEHOLDER = re.compile(r"\{(owner|thread_id|topic_hash)\}")


class MemorySettings(Group):
    """Memory and caches"""

    owner: str | None = Field(
        None, min_length=1, max_length=200, description="Whose run this is. Unset: your login name."
    )
    thread_id: str | None = Field(
        None, min_length=1, max_length=200, description="A name for a series of related runs."
    )
    memory_enabled: bool = Field(False, description="Plan with what earlier runs found, and add to it.")
    memory_namespace_template: str = Field(
        "memory.owner.{owner}",
        min_length=1,
        max_length=200,
        description="Which runs share a memory. It may use {owner}, {thread_id} and {topic_hash}.",
    )
    memory_retrieval_top_k: int = Field(8, ge=1, le=100, description="Memories recalled for a plan.")
    memory_retrieval_tokens: int = Field(
        1000, ge=50, le=50_000, description="Limit on the length of the memories recalled."
    )
    cache_enabled: bool = Field(True, description="Share pages and search results with other runs.")
    cache_hours: float = Field(
        24, gt=0, le=720, description="Age up to which a cached page or search result is used."
    )

    @field_validator("memory_namespace_template")
    @classmethod
    def _known_placeholders(cls, template: str) -> str:
        if {"{", "}"} & set(PLACEHOLDER.sub("", template)):
            raise ValueError("its only placeholders are {owner}, {thread_id} and {topic_hash}")
        return template
