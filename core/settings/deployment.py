"""Where Longdive runs. These belong to a process, and are never recorded with a run."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator

from longdive.core.settings.base import Group, Names
from longdive.core.settings.tools import McpServer, ServerName


class Deployment(Group):
    """Deployment"""

    home: Path = Field(
        default_factory=lambda: user_data_path("longdive"),
        description="The folder for the store, the local Temporal server and logs.",
    )
    database_url: SecretStr | None = Field(None, description="The store. Unset: SQLite in `home`.")
    memory_url: SecretStr | None = Field(None, description="A database for memory alone. Unset: the store.")
    temporal_binary: Path | None = Field(
        None, description="The `temporal` program for the local server.", json_schema_extra={"trusted": True}
    )
    embedding_model: str | None = Field(
        None,
        description="For searching documents by meaning: a Hugging Face name, a folder, or `none`. "
        "Unset: a small English model if the extra `rank` is installed.",
    )
    mcp_servers: dict[ServerName, McpServer] = Field(
        {}, description="MCP servers whose tools runs may use, by name.", json_schema_extra={"trusted": True}
    )
    prompts_dir: Path | None = Field(
        None,
        description="A folder whose files replace the prompts of the same name.",
        json_schema_extra={"trusted": True},
    )
    heartbeat_seconds: float | None = Field(
        None,
        ge=1,
        le=600,
        description="Silence after which work moves to another worker. Unset: 3, or 20 in a team.",
    )
    stall_seconds: float = Field(
        300, ge=1, le=86_400, description="How long a step may show no progress before it is taken to hang."
    )
    history_events: int = Field(
        4000, ge=20, le=20_000, description="History length at which a workflow continues as new."
    )
    access_token: SecretStr | None = Field(
        None,
        description="What callers of `serve` and `mcp` over HTTP must present. "
        "Unset: on loopback, one that is made once and kept in `home`.",
    )
    encrypt_histories: bool = Field(
        True,
        description="Encrypt what Temporal keeps of a run. Turn it off only where Temporal keeps others out itself.",
        json_schema_extra={"trusted": True},
    )
    offered_models: Names = Field(
        [], description="More models that a request to `serve` or `mcp` may choose."
    )
    max_activities: int = Field(200, ge=2, le=2000, description="Steps that one worker runs at once.")
    drain_seconds: float | None = Field(
        None,
        ge=0,
        le=86_400,
        description="How long a stopping worker lets the calls in flight go on. Unset: until they end.",
    )
    log_format: Literal["text", "json"] = Field(
        "text", description="A worker's log: a file for each run in `home`, or JSON lines on stderr."
    )
    metrics_address: str | None = Field(
        None,
        description="IP:PORT at which a worker of the shared queue serves Prometheus metrics.",
        json_schema_extra={"trusted": True},
    )
    trace_prompts: bool = Field(
        False, description="Put questions, prompts and replies into traces, except those of private runs."
    )

    @field_validator("home", "temporal_binary", "prompts_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path.expanduser().absolute() if path else None
