"""Where evidence comes from."""

from pydantic import Field

from longdive.core.settings.base import Group, Names


class SourceSettings(Group):
    """Sources"""

    search_api: Names | None = Field(
        None,
        description="Search backends, comma-separated. Unset: `duckduckgo`, or `none` with documents.",
    )
    default_kb: Names = Field([], description="Knowledge bases for runs that give neither --kb nor --docs.")
    max_results: int = Field(5, ge=1, le=20, description="Results a query.")
    allow_hosts: Names = Field(
        [], description="Private hosts whose pages may be read, without the politeness limits."
    )
