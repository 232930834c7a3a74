"""A run's report as one file, in any of several formats."""

import asyncio
import base64
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from longdive.client.launching import check_writable
from longdive.client.outputs import write_file
from longdive.core.artifacts import Artifact
from longdive.core.errors import UsageError
from longdive.core.markdown import sub_prose
from longdive.core.text import one_line

if TYPE_CHECKING:
    from longdive.client.run import Run

Format = Literal["md", "json", "html", "docx", "pdf", "bibtex"]


class FileType(NamedTuple):
    label: str
    suffix: str
    media_type: str


FORMATS: dict[str, FileType] = {
    "html": FileType("Web page, with evidence", ".html", "text/html"),
    "pdf": FileType("PDF", ".pdf", "application/pdf"),
    "docx": FileType(
        "Word", ".docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
    ),
    "md": FileType("Markdown", ".md", "text/markdown"),
    "bibtex": FileType("BibTeX", ".bib", "application/x-bibtex"),
    "json": FileType("JSON", ".json", "application/json"),
}
_FILE_LINK = re.compile(r"\]\(artifacts/([^()\s]+)\)")


class NoReport(UsageError):
    """The run has written none, or none yet."""


@dataclass(frozen=True)
class Exported:
    name: str
    media_type: str
    data: bytes
    warnings: Sequence[str] = ()  # What the file cannot show, and the fix.


async def exported(run: "Run", format: Format) -> Exported:
    if format not in FORMATS:
        raise UsageError(
            f"There is no format {one_line(str(format), 40)!r}. Choose from: {', '.join(FORMATS)}."
        )
    if not (report := await run.report()):
        raise NoReport(f"The run {run.id} has no report. `longdive status {run.id}` says why.")
    artifacts, warnings = await run.artifacts(), list[str]()
    content: str | bytes
    match format:
        case "md":
            content = _with_files(report.markdown, artifacts)
        case "json":
            result = (await run.result(wait=False)).model_dump(mode="json")
            if artifacts:
                result["artifacts"] = [
                    {"name": file.name, "media_type": file.media_type, "data": _base64(file)}
                    for file in artifacts
                ]
            content = json.dumps(result, ensure_ascii=False, indent=2) + "\n"
        case "html":
            from longdive.client.web.reader import run_html

            content = await run_html(run)
        case "bibtex":
            from longdive.client.exports.bibtex import report_bibtex

            content = report_bibtex(report)
        case "docx":
            from longdive.client.exports.word import report_docx

            content = await asyncio.to_thread(report_docx, report, artifacts, warnings.append)
        case "pdf":
            from longdive.client.exports.pdf import report_pdf

            content = await asyncio.to_thread(report_pdf, report, artifacts, warnings.append)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    kind = FORMATS[format]
    return Exported(run.id + kind.suffix, kind.media_type, data, list(dict.fromkeys(warnings)))


async def export_file(
    run: "Run", format: Format, place: Path, warn: Callable[[str], None], *, named: bool
) -> Path:
    """`place` is a folder, unless the user `named` it and it ends as a format's files do."""
    file = await exported(run, format)
    suffixes = [kind.suffix for kind in FORMATS.values()]
    if not (named and place.suffix.lower() in suffixes):
        place /= file.name
    elif place.suffix.lower() != FORMATS[format].suffix:
        raise UsageError(f"--out ends in {place.suffix}, but the format is {format}. Change one of them.")
    path = await asyncio.to_thread(write_file, check_writable(place, "--out", folder=False), file.data)
    for warning in file.warnings:
        warn(warning)
    return path


def _with_files(markdown: str, artifacts: Sequence[Artifact]) -> str:
    """One file has no `artifacts` folder beside it, so the figures go inside."""
    urls = {file.name: f"](data:{file.media_type};base64,{_base64(file)})" for file in artifacts}
    return sub_prose(_FILE_LINK, lambda match: urls.get(match[1], match[0]), markdown) if urls else markdown


def _base64(file: Artifact) -> str:
    return base64.b64encode(file.data).decode()
