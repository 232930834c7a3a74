"""The formats of an export, and which writer makes each."""

import base64
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from longdive.client.exports.references import References
from longdive.client.output_files.overwrite_guard import refuse_to_overwrite, users_files, write_files
from longdive.client.output_files.redaction import draft_handout, handout, handout_json
from longdive.client.start.validate import check_writable
from longdive.core.artifacts import Artifact
from longdive.core.errors import UsageError
from longdive.core.report.types import Report
from longdive.core.runs import RunRecord
from longdive.core.text.markdown import sub_prose
from longdive.core.text.sanitize import one_line
from longdive.store import Store

Format = Literal["md", "json", "html", "docx", "pdf", "bibtex", "ris", "csv", "xlsx"]


class FileType(NamedTuple):
    label: str
    suffix: str
    media_type: str
    needs_table: bool = False
    takes_style: bool = False
    takes_quotes: bool = False


FORMATS: dict[str, FileType] = {
    "html": FileType("Web page, with evidence", ".html", "text/html", takes_style=True),
    "pdf": FileType("PDF", ".pdf", "application/pdf", takes_style=True, takes_quotes=True),
    "docx": FileType(
        "Word",
        ".docx",
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
        takes_style=True,
        takes_quotes=True,
    ),
    "xlsx": FileType(
        "Excel, with evidence",
        ".xlsx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        needs_table=True,
    ),
    "csv": FileType("CSV", ".csv", "text/csv", needs_table=True),
    "md": FileType("Markdown", ".md", "text/markdown", takes_style=True),
    "bibtex": FileType("BibTeX", ".bib", "application/x-bibtex"),
    "ris": FileType("RIS", ".ris", "application/x-research-info-systems"),
    "json": FileType("JSON", ".json", "application/json"),
}
_FILE_LINK = re.compile(r"\]\(artifacts/([^()\s]+)\)")


class NoReport(UsageError):
    """The run has written none, or none yet."""


class NoTable(UsageError):
    """Its report has none."""


@dataclass(frozen=True)
class Exported:
    name: str
    media_type: str
    data: bytes
    warnings: Sequence[str] = ()  # What the file cannot show, and the fix.


def export_report(
    store: Store, run_id: str, format: Format, *, style: str | None = None, quotes: bool = False
) -> Exported:
    if format not in FORMATS:
        raise UsageError(
            f"There is no format {one_line(str(format), 40)!r}. Choose from: {', '.join(FORMATS)}."
        )
    run, kind, warnings = store.runs.get(run_id), FORMATS[format], list[str]()
    if style is not None and not kind.takes_style:
        raise UsageError(f"A citation style is for docx, pdf, html and md, and not for {format}.")
    if quotes and not kind.takes_quotes:
        raise UsageError(f"The appendix of quotes is for docx and pdf, and not for {format}.")
    content: str | bytes | None
    if kind.needs_table:
        content = _tables(store, run, format, warnings.append)
    else:
        content = _report(store, run, format, warnings.append, style, quotes=quotes)
    if content is None:
        raise NoReport(f"The run {run.id} has no report. `longdive status {run.id}` says why.")
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return Exported(run.id + kind.suffix, kind.media_type, data, list(dict.fromkeys(warnings)))


def _tables(store: Store, run: RunRecord, format: Format, warn: Callable[[str], None]) -> bytes | None:
    from longdive.client.exports.sheets.files import run_tables

    if not (tables := run_tables(store, run)):
        return None
    if not tables.grids:
        raise NoTable(
            f"The report of {run.id} has no table, so there is nothing to put in {format}. "
            "Export it as docx, pdf, html or md, or make a table with `longdive table`."
        )
    return tables.csv(warn) if format == "csv" else tables.xlsx(warn)


def _report(
    store: Store,
    run: RunRecord,
    format: Format,
    warn: Callable[[str], None],
    style: str | None,
    *,
    quotes: bool,
) -> str | bytes | None:
    if not (made := handout(store, run)):
        if not (made := draft_handout(store, run)):
            return None
        warn(f"The run {run.id} has no report, so this is its draft.")
    report, artifacts = made.report, store.records.all(run.id, Artifact)
    references = _references(report, style)
    content: str | bytes
    match format:
        case "md" if references:
            from longdive.client.exports.styled_markdown import styled_markdown

            content = _with_files(styled_markdown(report, references), artifacts)
        case "md":
            content = _with_files(report.markdown, artifacts)
        case "json":
            result = handout_json(store, run, made)
            if artifacts:
                result["artifacts"] = [
                    {"name": file.name, "media_type": file.media_type, "data": _base64(file)}
                    for file in artifacts
                ]
            content = json.dumps(result, ensure_ascii=False, indent=2) + "\n"
        case "html":
            from longdive.client.web.reader import embedded_images, passages, report_html

            public = [item for item in report.evidence if item.id not in made.private]
            around = {id: text for id, text in passages(store, report).items() if id not in made.private}
            content = report_html(report, around, artifacts, embedded_images(store, public), references)
        case "bibtex":
            from longdive.client.exports.bibtex import report_bibtex

            content = report_bibtex(report)
        case "ris":
            from longdive.client.exports.ris import report_ris

            content = report_ris(report)
        case "docx":
            from longdive.client.exports.layout import paper_of
            from longdive.client.exports.word import report_docx

            content = report_docx(report, artifacts, warn, paper_of(run, made, references, quotes=quotes))
        case "pdf":
            from longdive.client.exports.layout import paper_of
            from longdive.client.exports.pdf import report_pdf

            content = report_pdf(report, artifacts, warn, paper_of(run, made, references, quotes=quotes))
    return content


def _references(report: Report, style: str | None) -> References | None:
    if style in (None, "numbered"):
        return None
    from longdive.client.exports.csl_styles import load_style
    from longdive.client.exports.styled_references import styled_references

    return styled_references(report, load_style(style or ""))


def write_export(
    store: Store, file: Exported, place: Path, warn: Callable[[str], None], *, named: bool
) -> Path:
    """`place` is a folder, unless the user `named` it and it ends as a format's files do."""
    format = next(name for name, kind in FORMATS.items() if file.name.endswith(kind.suffix))
    is_file = named and place.suffix.lower() in [kind.suffix for kind in FORMATS.values()]
    if is_file and place.suffix.lower() != FORMATS[format].suffix:
        raise UsageError(f"--out ends in {place.suffix}, but the format is {format}. Change one of them.")
    path = check_writable(place if is_file else place / file.name, "--out", folder=False)
    if not is_file:
        refuse_to_overwrite(users_files(store, [path]), "name the file with --out")
    write_files(store, {path: file.data})
    for warning in file.warnings:
        warn(warning)
    return path


def _with_files(markdown: str, artifacts: Sequence[Artifact]) -> str:
    """One file has no `artifacts` folder beside it, so the figures go inside."""
    urls = {file.name: f"](data:{file.media_type};base64,{_base64(file)})" for file in artifacts}
    return sub_prose(_FILE_LINK, lambda match: urls.get(match[1], match[0]), markdown) if urls else markdown


def _base64(file: Artifact) -> str:
    return base64.b64encode(file.data).decode()
