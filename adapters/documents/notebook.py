"""Jupyter notebooks: the prose, the code, and the outputs that were saved. Nothing is run."""

import re
import warnings
from typing import Any

import nbformat

from longdive.adapters.documents import markup
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.markdown import as_html
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference

_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\n])", re.MULTILINE)  # As a progress bar draws itself.
_DRAWN = re.compile("image/|plotly|vega|bokeh|holoviews")
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    AssertionError,
    RecursionError,
    nbformat.ValidationError,
)


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    try:
        notebook = _load(document.decode())
        drawn = [str(number) for number, cell in enumerate(notebook.cells, 1) if _write_cell(cell, builder)]
        authors = [
            author.get("name", "") if isinstance(author, dict) else str(author)
            for author in notebook.metadata.get("authors", [])
        ]
        about = Reference(url=document.url, title=notebook.metadata.get("title", ""), authors=authors)
    except _DAMAGE:
        raise StepFailed("it is damaged, or is not a Jupyter notebook") from None
    if drawn:
        cells = f"cell{'s' * (len(drawn) > 1)} {', '.join(drawn)}"
        builder.leave_unread(f"charts and pictures were not read, in the output of {cells}")
    return [builder.finish(about)]


def _load(text: str) -> Any:
    """Not `nbformat.reads`, which spends its time on a schema and logs what it finds."""
    with warnings.catch_warnings(action="ignore"):
        return nbformat.convert(nbformat.reader.reads(text), 4)  # type: ignore[no-untyped-call]


def _write_cell(cell: Any, builder: SnapshotBuilder) -> bool:
    """Returns whether an output is a picture."""
    if cell.cell_type == "markdown":
        markup.write(as_html(cell.source, of_notes=False), builder)
    else:
        builder.code(cell.source)
    outputs = cell.get("outputs", [])
    pictures = [
        output
        for output in outputs
        if any(map(_DRAWN.search, output.get("data", {})))
        and "<table" not in output["data"].get("text/html", "")
    ]
    if shown := [output for output in outputs if output not in pictures]:
        builder.paragraph("Output:")
    for output in shown:
        _write_output(output, builder)
    return bool(pictures)


def _write_output(output: Any, builder: SnapshotBuilder) -> None:
    data, before = output.get("data", {}), builder.length
    if output.output_type == "error":
        builder.code(_COLOURS.sub("", f"{output.ename}: {output.evalue}"))
    elif "text/html" in data:
        markup.write(markup.parse(f"<body>{data['text/html']}"), builder)
    elif "text/markdown" in data:
        markup.write(as_html(data["text/markdown"], of_notes=False), builder)
    elif "text/latex" in data:
        builder.paragraph(data["text/latex"])
    if builder.length == before:
        builder.code(_OVERWRITTEN.sub("", _COLOURS.sub("", output.get("text") or data.get("text/plain", ""))))
