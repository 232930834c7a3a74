"""What all groups of settings share."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Group(BaseModel):
    """A field is the one definition of a setting: its flag, variable, file key, argument and docs row."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _split_commas(value: object) -> object:
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        return value
    return [name.strip() for part in parts for name in part.split(",") if name.strip()]


HOLDS_COMMAS = object()  # Marks a list whose items may have commas, so that its own validator divides a text.
JSON_ONLY = object()  # Marks a table whose values have types, which `name=value` could not tell.

Names = Annotated[list[str], BeforeValidator(_split_commas)]
