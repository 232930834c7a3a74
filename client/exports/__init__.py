"""A run's report as one file, in any of several formats."""

from typing import TYPE_CHECKING

from longdive.client.exports import formats

if TYPE_CHECKING:
    from longdive.client.run import Run


async def exported(
    run: "Run", format: formats.Format, *, style: str | None = None, quotes: bool = False
) -> formats.Exported:
    """The file, which is written nowhere. `style` is a citation style's name or a CSL file's content, never a path."""
    return await run._session.use(
        lambda store: formats.export_report(store, run.id, format, style=style, quotes=quotes)
    )
