"""The commands of `longdive kb`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from longdive.client.cli.invocation import Invocation, command
from longdive.core.text.sanitize import counted, one_line

if TYPE_CHECKING:
    from longdive.core.knowledge import Extract

kb = typer.Typer(help="Make, fill, list, search and remove knowledge bases.", rich_markup_mode=None)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The knowledge base.")]
_NOTHING_FOUND = 4


@kb.command("create")
@command()
async def create(call: Invocation, name: Name) -> None:
    """Make an empty knowledge base. `kb add` also makes one if there is none."""
    base = await call.client.kb.create(name)
    call.show(base, f"{base.name}: {counted(base.files, 'file')}.")


@kb.command("add")
@command()
async def add(
    call: Invocation,
    name: Name,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    list_unread: Annotated[
        bool, typer.Option("--list-unread", help="List every file and every part of one that was not read.")
    ] = False,
) -> None:
    """Index documents. Adding them again reads only what changed, and forgets what was deleted."""
    call.farewell = "Interrupted. The same command goes on from here."
    indexed = await call.client.kb.add(name, *paths)
    others = {"read only in part": len(indexed.partly_read), "passed over": len(indexed.passed_over)}
    summary = (
        f"{indexed.name}: {counted(indexed.read, 'file')} read, {indexed.unchanged:,} unchanged, "
        f"{indexed.removed:,} removed, {len(indexed.skipped):,} skipped"
        f"{''.join(f', {count:,} {what}' for what, count in others.items() if count)}."
    )
    unread = [
        *(f"{file.path}: {file.reason}" for file in indexed.skipped),
        *(f"{file.path}: {part.reason}" for file in indexed.partly_read for part in file.unread),
        *(f"{path}: passed over" for path in indexed.passed_over),
    ]
    call.show(indexed, "\n".join([*(unread if list_unread else []), summary]))


@kb.command("list")
@command()
async def list_(
    call: Invocation,
    unnamed: Annotated[bool, typer.Option("--unnamed", help="Include those that --docs made.")] = False,
) -> None:
    """List the knowledge bases."""
    found = await call.client.kb.list(unnamed=unnamed)
    rows = [[base.name, f"{base.files:,}", f"{base.passages:,}"] for base in found]
    hint = "No knowledge bases yet. Make one with `longdive kb add NAME PATH`."
    call.show_table(found, ["NAME", "FILES", "PASSAGES"], rows, if_empty=hint)


@kb.command("files")
@command()
async def files(
    call: Invocation,
    name: Name,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Words of a path or title.")] = "",
    unread: Annotated[
        bool, typer.Option("--unread", help="Those that could not be read, with the cause.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many to list.")] = 100,
    offset: Annotated[int, typer.Option(min=0, metavar="N", help="How many to skip.")] = 0,
) -> None:
    """List the files of a knowledge base."""
    found = await call.client.kb.files(name, search=search, unread=unread, limit=limit, offset=offset)
    rows = [
        [file.path, one_line(file.unread)]
        if unread
        else [file.path, str(file.pages or ""), str(file.published or ""), one_line(file.title, 100)]
        for file in found.files
    ]
    header = ["PATH", "CAUSE"] if unread else ["PATH", "PAGES", "DATE", "TITLE"]
    call.show_table(found, header, rows, if_empty="No such files.")
    if offset + limit < found.matching:
        call.say(f"There are {found.matching:,} in all. --offset {offset + limit} lists the next.")
    if found.unread and not unread:
        call.say(f"{counted(found.unread, 'file')} could not be read. --unread says why.")


@kb.command("search")
@command()
async def search(
    call: Invocation,
    name: Name,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="Words or a question, in quotes.")],
    limit: Annotated[int, typer.Option(metavar="N", help="How many passages to print.")] = 10,
) -> None:
    """Print the passages that best match a query."""
    _print(call, await call.client.kb.search(name, query, limit=limit), "No passage matches.")


@kb.command("item")
@command()
async def item(
    call: Invocation,
    name: Name,
    label: Annotated[list[str], typer.Argument(metavar="LABEL", help='Such as "Theorem 2.1" or "Figure 5".')],
) -> int:
    """Print a numbered item whole. Exits with 4 when no document states it."""
    found = await call.client.kb.item(name, wanted := " ".join(label))
    _print(call, found, f"No document in {name} states {one_line(wanted)}. Try `longdive kb search`.")
    return 0 if found else _NOTHING_FOUND


@kb.command("remove")
@command()
async def remove(
    call: Invocation,
    name: Name,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Forget only these files and folders.")
    ] = None,
) -> None:
    """Forget a knowledge base, or a part of it. Your files stay, and reports keep their quotes."""
    removed = await call.client.kb.remove(name, *paths or ())
    call.show({"name": name, "removed": removed}, f"{name}: {counted(removed, 'file')} removed.")


def _print(call: Invocation, found: "list[Extract]", otherwise: str) -> None:
    if found or call.as_json:
        call.show(found, "\n\n".join(map(_shown, found)))
    if not found:
        call.say(otherwise)


def _shown(extract: "Extract") -> str:
    place = dict.fromkeys([extract.title, extract.heading, f"page {extract.page}" if extract.page else ""])
    mark = " (read by OCR)" if extract.read_by == "ocr" else ""
    lines = [*extract.table_header.splitlines(), *extract.text.splitlines()]
    text = "\n".join(f"    {line}".rstrip() for line in lines)
    return f"{', '.join(filter(None, place))}{mark}\n{extract.url}\n{text}"
