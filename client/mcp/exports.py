"""The tool that gives a report in a citation style, or its references for a reference manager."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from longdive.client.exports import exported
from longdive.client.mcp.tools import RunId, Tools


class TextFile(BaseModel):
    name: str
    text: str


class ExportTools(Tools):
    async def export(
        self,
        run_id: RunId,
        format: Literal["md", "bibtex", "ris"] = "md",
        style: Annotated[
            str | None,
            Field(
                description="For `md`: apa, vancouver or another CSL style's name, or the content of a CSL file."
            ),
        ] = None,
    ) -> TextFile:
        """A finished report as a file to hand on, or its sources for a reference manager."""
        file = await exported(await self._run(run_id), format, style=style)
        return TextFile(name=file.name, text=file.data.decode())
