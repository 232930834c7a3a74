"""How the user describes an MCP server."""

from typing import Annotated, Self

from pydantic import Field, SecretStr, StringConstraints, model_validator

from longdive.core.settings.base import Group, Names

ServerName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,40}$")]


class McpServer(Group):
    """In `url`, `token` and the values of `env`, `${NAME}` stands for one of the worker's variables."""

    command: str | None = Field(None, description="The program of a stdio server.")
    args: list[str] = Field([], description="Its arguments.")
    env: dict[str, SecretStr] = Field({}, description="Its variables, beside HOME, PATH and the like.")
    url: SecretStr | None = Field(None, description="The address of an HTTP server.")
    token: SecretStr | None = Field(None, description="Its bearer token.")
    tools: Names | None = Field(
        None, description="The tools that may be called, or `*`. Unset: those declared read-only."
    )
    repeatable: Names = Field([], description="Tools that may be repeated though not declared read-only.")
    timeout_seconds: float = Field(60, gt=0, le=3600, description="Time limit of one call.")

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if self.token if self.command else self.args or self.env:
            raise ValueError("`args` and `env` go with `command`, and `token` with `url`")
        return self
