"""Finds the file of a prompt: in the user's folder if it has one of that name, else among Longdive's own."""

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from longdive.core.errors import LongdiveError, UserActionRequired
from longdive.core.settings.validation import suggest
from longdive.core.text.decoding import decode_text
from longdive.core.text.sanitize import one_line
from longdive.core.unread import describe_unread

if TYPE_CHECKING:
    from jinja2 import Environment

# Parts a template's system message from the rest.
DIVIDER = "\0"
_MAX_PROMPT_BYTES = 200_000
_FENCE = re.compile(
    r"<(?=\s*/?\s*(?:source|notes|links|brief|checklist|question|topic|report|findings|steer|data|documents|results|contents"
    r"|rows?|columns|cells)\b)",
    re.IGNORECASE,
)


class _Divider:
    """The one value that may print the divider."""


def fill(folder: Path | None, name: str, values: Mapping[str, object]) -> str:
    """A fault in a user's prompt makes the run wait, and `resume` reads the fixed file."""
    templates = _templates(folder)
    if folder:
        _check_names(folder)
    try:
        return templates.get_template(name).render(values, end_of_system=_Divider())
    except Exception as error:
        if not folder or isinstance(error, UserActionRequired):
            raise
        line = f", line {number}" if (number := getattr(error, "lineno", None)) else ""
        cause = f"{getattr(error, 'name', None) or name}{line}: {str(error).rstrip('.')}"
        raise UserActionRequired(
            one_line(f"Fix a prompt in {folder} ({cause}).", 500), need="setup"
        ) from None


def compile_ahead(folder: Path | None, *names: str) -> None:
    for name in names:
        _templates(folder).get_template(f"{name}.md")


def _as_data(value: object) -> str:
    """No text that is filled in can close the fence around it, or open another."""
    return DIVIDER if isinstance(value, _Divider) else _FENCE.sub("‹", str(value).replace(DIVIDER, ""))


@cache
def _templates(folder: Path | None) -> "Environment":
    from jinja2 import ChoiceLoader, Environment, FunctionLoader, PackageLoader, PrefixLoader, StrictUndefined

    own = PackageLoader("longdive.activities", "prompts")
    users = [FunctionLoader(partial(_read, folder)), PrefixLoader({"longdive": own})] if folder else []
    templates = Environment(
        loader=ChoiceLoader([*users, own]),
        undefined=StrictUndefined,
        finalize=_as_data,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=bool(folder),
    )
    templates.filters["describe_unread"] = describe_unread
    templates.filters["address"] = _short_address
    return templates


def _short_address(url: str, chars: int) -> str:
    """A web page is known by its host, and a file by its name and nearest folders."""
    if len(url) <= chars:
        return url
    if url.startswith("file:"):
        return f"file:...{one_line(unquote(url.removeprefix('file:')))[8 - chars :]}"
    return f"{url[: chars - 3]}..."


@cache
def _names() -> list[str]:
    return _templates(None).list_templates()


def _check_names(folder: Path) -> None:
    """A misspelt name would leave the prompt as it was, unnoticed."""
    if not folder.is_dir():
        raise UserActionRequired(one_line(f"There is no folder {folder}. Fix prompts_dir."), need="setup")
    for path in sorted(folder.glob("[!.]*.md")):
        if path.name not in [*_names(), "README.md"]:
            raise UserActionRequired(
                one_line(f"{path} replaces no prompt. {suggest(path.name, _names())}"), need="setup"
            )


def _read(folder: Path, name: str) -> tuple[str, None, Callable[[], bool]] | None:
    def stamp() -> int | None:
        return path.stat().st_mtime_ns if path.is_file() else None

    path = folder / name
    if (read_at := stamp()) is None:
        return None
    try:
        if path.stat().st_size > _MAX_PROMPT_BYTES:
            raise ValueError(f"it is over {_MAX_PROMPT_BYTES:,} bytes")
        text = decode_text(path.read_bytes())
    except (OSError, ValueError, LongdiveError) as error:
        raise UserActionRequired(one_line(f"Cannot read the prompt {path}: {error}."), need="setup") from None
    return text, None, lambda: stamp() == read_at
