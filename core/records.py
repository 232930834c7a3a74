"""The base of everything that a step saves."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Stored as JSON under its `kind`, so a kind is never renamed and a new field has a default."""

    model_config = ConfigDict(defer_build=True)

    kind: ClassVar[str]
