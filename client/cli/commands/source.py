"""The command that opens a source."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from longdive.client.cli.format import near
from longdive.client.cli.invocation import Invocation, command
from longdive.core.errors import UsageError
from longdive.core.text.sanitize import one_line

if TYPE_CHECKING:
    from longdive.client import OpenSource, SourceText

Holder = Annotated[
    str,
    typer.Argument(metavar="RUN", help="A run's id, a unique prefix, or `last`. With --kb, a snapshot's id."),
]
Number = Annotated[
    int | None, typer.Argument(metavar="[N]", help="The source's number in the report. --quote needs none.")
]
Quote = Annotated[
    str | None, typer.Option("--quote", metavar="ID", help="A quote or note, such as E3. Unset: the first.")
]
Page = Annotated[
    int | None, typer.Option("--page", min=1, metavar="P", help="This page, and not the quote's.")
]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="PATH",
        help="A .png gets the highlighted page. Another file or a folder gets the original.",
    ),
]
Base = Annotated[
    str | None,
    typer.Option(
        "--kb", metavar="NAME", help="Open a document of this knowledge base, by a hit's snapshot_id."
    ),
]


@command()
async def source(
    call: Invocation,
    name: Holder,
    n: Number = None,
    quote: Quote = None,
    page: Page = None,
    out: Out = None,
    kb: Base = None,
) -> None:
    """Print a source's text around a quote, or save its highlighted page or its original file."""
    if kb is None:
        opened = await (await call.client.attach(name)).source(n, quote=quote)
    elif n is None and quote is None:
        opened = await call.client.kb.document(kb, name)
    else:
        raise UsageError("A document of a knowledge base has no number and no quotes. Choose a --page.")
    if out:
        path = await _save(call, opened, page, out)
        call.show({"files": [path]}, near(path))
    else:
        text = await opened.text(page)
        call.show(text, _shown(text, whole_page=page is not None or not text.quote))


async def _save(call: Invocation, opened: "OpenSource", page: int | None, out: Path) -> Path:
    from longdive.client.output_files.overwrite_guard import refuse_to_overwrite, write_whole
    from longdive.client.start.validate import check_writable

    if out.suffix.lower() == ".png" and not out.is_dir():
        data = await opened.image(page)
    elif page is not None:
        raise UsageError("A page is saved as a picture. End --out in .png, or leave out --page.")
    else:
        name, data, is_original = await opened.file()
        if out.is_dir() or not out.suffix:
            out /= name
            refuse_to_overwrite([out] if out.exists() else [], "name the file with --out")
        elif (suffix := Path(name).suffix.lower()) not in ("", out.suffix.lower()):
            raise UsageError(f"--out ends in {out.suffix}, but the source is a {suffix} file.")
        if not is_original:
            call.say("No file of this source was kept, so this is its saved text.")
    # It is not noted as an output, or its twin among the user's documents would be taken for one.
    write_whole(path := check_writable(out, "--out", folder=False), data)
    return path


def _shown(text: "SourceText", *, whole_page: bool) -> str:
    place = f"{'Page' if text.paged else 'Part'} {text.page} of {text.pages}"
    lines = [one_line(text.source.title), one_line(text.live_url or text.source.url), place, ""]
    if whole_page or not (quote := text.quote):
        return "\n".join([*lines, text.text or "No text was read on this page."])
    lines += filter(None, [text.before, *(f"> {line}" for line in quote.quote.split("\n")), text.after])
    lines += ["", f"This is {quote.id}. The source's quotes: {', '.join(text.quotes)}"]
    return "\n".join([*lines, *(f"[{claim.verdict}] {one_line(claim.text)}" for claim in text.claims)])
