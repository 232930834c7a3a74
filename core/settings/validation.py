"""Turning what a user wrote into validated settings, with errors in the user's own spelling."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from longdive.core.errors import UsageError
from longdive.core.settings.base import HOLDS_COMMAS, JSON_ONLY

Model = TypeVar("Model", bound=BaseModel)

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_RANGE_ERRORS = {"greater_than", "greater_than_equal", "less_than", "less_than_equal"}


@dataclass(frozen=True)
class GivenValue:
    """A value, and how to point the user to it: `LONGDIVE_MAX_RESULTS in .env`."""

    value: object
    label: str
    place: str = ""  # What a message about it begins with: `Line 3: `.


def validate(model: type[Model], given: Mapping[str, GivenValue], kept: Mapping[str, object] = {}) -> Model:
    """Build `model` from its fields in `given` on top of `kept`, or raise a one-line UsageError."""
    given = {name: item for name, item in given.items() if name in model.model_fields}
    values = {name: _parse(model.model_fields[name], item) for name, item in given.items()}
    try:
        return model.model_validate({**kept, **values})
    except ValidationError as error:
        # Without the chain, because pydantic's own message quotes the input, which may be a secret.
        raise UsageError(_explain(model, given, error)) from None


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown"."""
    spellings = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), spellings, n=1, cutoff=0.5)
    return f"Did you mean {spellings[nearest[0]]}?" if nearest else "Remove it."


def quotable(text: object) -> str:
    """Short enough and plain enough for a one-line message."""
    line = repr(str(text))[1:-1]
    return line if len(line) <= 80 else f"{line[:77]}..."


def is_trusted(field: FieldInfo) -> bool:
    """Whether the setting, or any part of it, may come only from the user's own places."""
    extra = field.json_schema_extra
    marked = isinstance(extra, dict) and bool(extra.get("trusted"))
    return marked or any(is_trusted(part) for _, part in nested_fields(field))


def kinds_of(annotation: Any) -> list[Any]:
    """The members of a union but None, without their `Annotated` wrappers."""
    if get_origin(annotation) is Annotated:
        return kinds_of(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in kinds_of(member)]
    return [] if annotation is NoneType else [annotation]


def _is_a(annotation: Any, *kinds: type) -> bool:
    kind = get_origin(annotation) or annotation
    return isinstance(kind, type) and issubclass(kind, kinds)


def nested_fields(field: FieldInfo) -> Iterator[tuple[str, FieldInfo]]:
    pending = [field.annotation]
    while pending:
        annotation: Any = pending.pop()
        pending += get_args(annotation)
        if _is_a(annotation, BaseModel):
            for name, part in annotation.model_fields.items():
                yield name, part
                yield from nested_fields(part)


def _parse(field: FieldInfo, given: GivenValue) -> object:
    """Variables and flags are flat text, so lists and tables have a spelling of their own there."""
    kinds = kinds_of(field.annotation)
    if isinstance(given.value, bool) and bool not in kinds:
        raise UsageError(f"{given.place}{given.label} takes a value, not true or false.")
    if not isinstance(given.value, str):
        return given.value
    text = given.value.strip()
    table = any(_is_a(kind, Mapping, BaseModel) for kind in kinds)
    sequence = any(_is_a(kind, list, tuple, set, frozenset) for kind in kinds)
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if (table and text.startswith("{")) or (sequence and text.startswith(('["', "[{", "[ ", "[]", "[\n"))):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{given.place}{given.label} is not valid JSON: {error}.") from None
    if table and "=" in text and JSON_ONLY not in field.metadata:
        pairs = [part.partition("=") for part in parts]
        return {key.strip(): value.strip() for key, _, value in pairs}
    return parts if sequence and str not in kinds and HOLDS_COMMAS not in field.metadata else given.value


def _explain(model: type[BaseModel], given: Mapping[str, GivenValue], error: ValidationError) -> str:
    problems = error.errors()
    name = str(problems[0]["loc"][0]) if problems[0]["loc"] else ""
    # A union reports once for each member; the deepest report is about the member that was meant.
    problem = max(
        (p for p in problems if p["loc"][:1] == problems[0]["loc"][:1]), key=lambda p: len(p["loc"])
    )
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must").rstrip(".")
    if name not in given:
        return f"The settings do not fit together: {reason}."
    field, label = model.model_fields[name], given[name].place + given[name].label
    kinds = kinds_of(field.annotation)
    path = problem["loc"][1 if len(kinds) == 1 else 2 :]
    if path:
        label += f", at {quotable('.'.join(map(str, path)))},"
        nested = dict(nested_fields(field))
        if problem["type"] == "extra_forbidden":
            return f"{label} has an unknown key. {suggest(str(path[-1]), nested)}"
        field = nested.get(str(path[-1]), field)
    elif len(kinds) > 1 and any(_is_a(kind, Mapping) for kind in kinds):
        words = [str(word) for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        reason = f"it must be {' or '.join([*words, 'a table such as a.com=2,b.org=0.5'])}"
    if problem["type"] in _RANGE_ERRORS and (allowed := _range(field)):
        reason = f"it must be {allowed}"
    if problem["type"] in ("float_parsing", "int_parsing"):
        example = "number such as 2 or 2.5" if problem["type"] == "float_parsing" else "whole number"
        reason = f"it must be a {example}, with no unit or comma"
    value = problem["input"]
    # Only numbers are repeated back: text may be a secret pasted into the wrong place.
    shown = f"is {quotable(value)}, out of range" if problem["type"] in _RANGE_ERRORS else "is not valid"
    return f"{label} {shown}: {reason[:1].lower()}{reason[1:]}."


def _range(field: FieldInfo) -> str:
    bounds = {
        key: f"{getattr(rule, key):.12g}" for rule in field.metadata for key in _BOUNDS if hasattr(rule, key)
    }
    if bounds.keys() == {"ge", "le"}:
        return f"from {bounds['ge']} to {bounds['le']}"
    return " and ".join(f"{words} {bounds[key]}" for key, words in _BOUNDS.items() if key in bounds)
