"""From a model's reply to a result: fix what code can fix, and tell the model the rest."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from longdive.core.errors import UnusableReply
from longdive.core.llm.thinking import split_thinking
from longdive.core.llm.types import ModelReply
from longdive.core.text.sanitize import encodable, one_line

M = TypeVar("M", bound=BaseModel)

_JSON_START = re.compile(r"""(?:\[\s*)?\{\s*(?:["'“}/]|\w+\s*:)""")
_STRING_OR_BRACKET = re.compile(
    r""""(?:[^"\\]|\\.)*+"?|(?<!\w)'(?:[^'\\\n]|\\.)*+'(?=\s*[,:\]}])|[\[\]{}]""", re.S
)
_WRAPPED = re.compile(r"(`{3,}|~{3,})[ \t]*(markdown|md|text|)[ \t]*\r?\n(.*?)\s*\1", re.S | re.I)
_FIX_PASSES = 4  # One fix can uncover another: a number becomes a list, and then its item a string.
_FAULTS_SHOWN = 5


def up_to(count: int) -> Any:
    """A list field. The bound stops a small model from looping; a longer list is not refused."""
    return Field([], json_schema_extra={"maxItems": count})


def lines(texts: Iterable[str], limit: int = 20, chars: int = 400) -> list[str]:
    """A model's list of strings, without blanks, repeats or excess."""
    return list(dict.fromkeys(line for text in texts if (line := one_line(text, chars))))[:limit]


def parse_reply(reply: ModelReply, schema: type[M]) -> M:
    """The JSON object in a reply, validated. Raises UnusableReply with what the model should fix."""
    text = _whole_text(reply)
    fields = [field.alias or name for name, field in schema.model_fields.items()]
    wanted = f"Reply with one JSON object that has the fields {', '.join(fields)}, and nothing else."
    try:
        values = list(_json_values(text))
    except (ValueError, RecursionError):
        raise UnusableReply(f"The reply's JSON is unfinished or broken. {wanted}") from None
    if not values:
        raise UnusableReply(f"The reply is not JSON. {wanted}")
    # Where fields have defaults, any object at all would pass for an empty answer.
    objects = [value for value in values if isinstance(value, dict) and value.keys() & fields]
    objects = [value for value in objects if not (value.get("type") == "object" and "properties" in value)]
    if not objects:
        raise UnusableReply(f"The reply's JSON is not the object that was asked for. {wanted}")
    # Of equals the last, since drafts and examples come before the answer.
    return _validated(max(reversed(objects), key=lambda value: len(value.keys() & fields)), schema)


def prose_reply(reply: ModelReply) -> str:
    """A reply's text, out of any fence around the whole. Raises UnusableReply as `parse_reply` does."""
    text = _whole_text(reply)
    if wrapped := _WRAPPED.fullmatch(text):
        fence, language, inside = wrapped.groups()
        inner_fences = re.findall(rf"^{fence}(.*)", inside, re.M)
        # Otherwise the reply merely begins with one code block and ends with another.
        paired = len(inner_fences) % 2 == 0 and not "".join(inner_fences[1::2]).strip()
        if not inner_fences or (paired and (language or inner_fences[0].strip())):
            return _whole_text(ModelReply(text=split_thinking(inside)[1]))
    return text


def _whole_text(reply: ModelReply) -> str:
    if reply.stop == "cut_off":
        raise UnusableReply("The reply was cut off at the length limit. Give a shorter, complete one.")
    if reply.stop == "refused":
        raise UnusableReply("The reply was a refusal. Do as much of the task as you can, in the form asked.")
    if not (text := reply.text.strip()):
        raise UnusableReply("The reply was empty. Give the full reply, in the form asked.")
    return text


def _json_values(text: str) -> Iterator[Any]:
    """Each outermost object or list of objects. One left open is an error: closing it would hide a loss."""
    position = 0
    while start := _JSON_START.search(text, position):
        depth = 0
        for token in _STRING_OR_BRACKET.finditer(text, start.start()):
            depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
            if depth == 0:
                position = token.end()
                break
        else:
            raise ValueError("unclosed JSON")
        value = _loads(text[start.start() : position])
        yield value[0] if isinstance(value, list) and len(value) == 1 else value


def _loads(source: str) -> Any:
    try:
        value = json.loads(source, strict=False, parse_constant=lambda _: None)
    except ValueError:
        import json_repair

        value = json_repair.loads(source, skip_json_loads=True)
    # Escapes can spell half a surrogate pair or a NUL, which neither UTF-8 nor PostgreSQL can hold.
    clean = encodable(json.dumps(value, ensure_ascii=False))
    return json.loads(re.sub(r"(\\\\)|\\u0000", lambda escape: escape[1] or "", clean))


def _validated(data: dict[str, Any], schema: type[M]) -> M:
    for _ in range(_FIX_PASSES):
        try:
            return schema.model_validate(data)
        except ValidationError as error:
            faults = error.errors()
        # Backwards, so that removing an item leaves the other faults' positions true.
        if not sum(_fix(data, fault) for fault in reversed(faults)):
            break
    listed = "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'the object'}: {fault['msg']}"
        for fault in faults[:_FAULTS_SHOWN]
    )
    raise UnusableReply(f"The reply's JSON is invalid ({listed}). Send the whole object again, corrected.")


def _fix(data: Any, fault: ErrorDetails) -> bool:
    """Fix one fault in place, where its meaning is beyond doubt."""
    value, kind = fault["input"], fault["type"]
    try:
        *path, key = fault["loc"]
        for step in path:
            data = data[step]
        if data[key] is not value:
            return False
    except (LookupError, TypeError, ValueError):
        return False
    if value is None or kind == "extra_forbidden":
        del data[key]
    elif kind == "list_type":
        data[key] = [] if value == "" else [value]
    elif kind == "string_type" and type(value) in (int, float):
        data[key] = str(value)
    elif kind in ("literal_error", "enum") and isinstance(value, str) and value != value.strip().lower():
        data[key] = value.strip().lower()
    else:
        return False
    return True
