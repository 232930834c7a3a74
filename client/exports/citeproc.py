"""Has Pandoc's CSL processor set citations and a bibliography. Both ways, text travels as data and is never parsed."""

import json
import logging
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from longdive.adapters.conda_programs import Program
from longdive.client.exports.references import Entry, Piece
from longdive.core.errors import LongdiveError, UsageError
from longdive.core.text.sanitize import one_line
from longdive.core.urls import is_web_url

PANDOC = Program("pandoc", "pandoc", "3.9.0.2", download_megabytes=22, disk_megabytes=162)
_SECONDS = 120
_LIMITS = ["+RTS", "-M2g", "-K64m", "-RTS"]
_LOOKS = {"Emph": "italic", "Strong": "bold", "Superscript": "raised"}
_QUOTES = {"DoubleQuote": ("“", "”"), "SingleQuote": ("‘", "’")}

Json = dict[str, Any]


class Cite(NamedTuple):
    source: int
    locator: str = ""  # Page numbers, which the style words as it likes.
    suffix: str = ""  # Text that follows as it is.


def process(
    style: bytes, items: Sequence[Json], citations: Sequence[Sequence[Cite]], language: str
) -> tuple[list[list[Piece]], list[Entry]]:
    """The text of each citation, and the entries of all items in the style's order."""
    if cause := PANDOC.install(logging.getLogger("longdive").info):
        raise LongdiveError(
            f"A citation style needs Pandoc, which could not be installed from conda-forge ({one_line(cause, 300)}). "
            "Try again, or choose the style numbered."
        )
    references = [_meta(item) for item in items]
    everything = {"t": "MetaInlines", "c": [_cite([Cite(int(item["id"])) for item in items])]}
    meta = {"references": {"t": "MetaList", "c": references}, "nocite": everything, "lang": _meta(language)}
    document = {
        "pandoc-api-version": [1, 23],
        "meta": meta | {"link-citations": {"t": "MetaBool", "c": True}},
        "blocks": [{"t": "Para", "c": [_cite(cites)]} for cites in citations],
    }
    command = [str(PANDOC.path), *_LIMITS, "--sandbox", "-f", "json", "-t", "json", "--citeproc"]
    with TemporaryDirectory(prefix="longdive-") as folder:
        Path(folder, "style.csl").write_bytes(style)
        try:
            done = subprocess.run(
                [*command, "--csl", "style.csl"],
                input=json.dumps(document).encode(),
                cwd=folder,
                env={},
                capture_output=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise UsageError(f"The citation style cannot be used: it took over {_SECONDS} seconds.") from None
    if done.returncode:
        cause = one_line(done.stderr.decode(errors="replace"), 200)
        raise UsageError(f"The citation style cannot be used: {cause}")
    blocks = json.loads(done.stdout)["blocks"]
    listed = [entry for block in blocks[len(citations) :] for entry in block["c"][1]]
    return [_merged(_pieces(block["c"], Piece(""))) for block in blocks[: len(citations)]], list(
        map(_entry, listed)
    )


def _meta(value: Any) -> Json:
    if isinstance(value, Mapping):
        return {"t": "MetaMap", "c": {key: _meta(part) for key, part in value.items()}}
    if isinstance(value, list):
        return {"t": "MetaList", "c": list(map(_meta, value))}
    return {"t": "MetaInlines", "c": _words(str(value))}


def _words(text: str) -> list[Json]:
    return [
        {"t": "Space"} if word == " " else {"t": "Str", "c": word} for word in re.findall("[^ ]+| ", text)
    ]


def _cite(cites: Sequence[Cite]) -> Json:
    """Pandoc takes the numbers that open a suffix for its locator. After empty braces it looks for none."""
    cited = [
        {
            "citationId": str(cite.source),
            "citationPrefix": [],
            "citationSuffix": _words(
                (f", {cite.locator}" if cite.locator else cite.suffix and "{}") + cite.suffix
            ),
            "citationMode": {"t": "NormalCitation"},
            "citationNoteNum": 0,
            "citationHash": 0,
        }
        for cite in cites
    ]
    return {"t": "Cite", "c": [cited, []]}


def _entry(block: Json) -> Entry:
    (id, _, _), paragraphs = block["c"]
    inlines = [inline for paragraph in paragraphs for inline in paragraph["c"]]
    has_label = bool(inlines) and inlines[0]["t"] == "Span" and "csl-left-margin" in inlines[0]["c"][0][1]
    label = "".join(piece.text for piece in _pieces(inlines[:has_label], Piece("")))
    return Entry(
        int(id.removeprefix("ref-")), label.strip(), _merged(_pieces(inlines[has_label:], Piece("")))
    )


def _pieces(inlines: Sequence[Json], look: Piece) -> Iterator[Piece]:
    for inline in inlines:
        kind, content = inline["t"], inline.get("c", [])
        if kind == "Str":
            yield replace(look, text=content)
        elif kind in ("Space", "SoftBreak", "LineBreak"):
            yield replace(look, text=" ")
        elif kind in _LOOKS:
            flag: Json = {_LOOKS[kind]: True}
            yield from _pieces(content, replace(look, **flag))
        elif kind == "Link":
            target = content[2][0]
            source = int(target.removeprefix("#ref-")) if re.fullmatch(r"#ref-[0-9]+", target) else 0
            yield from _pieces(content[1], replace(look, source=source, url=target * is_web_url(target)))
        elif kind == "Quoted":
            opening, closing = _QUOTES[content[0]["t"]]
            yield from (replace(look, text=opening), *_pieces(content[1], look), replace(look, text=closing))
        elif kind in ("Cite", "Span"):
            is_block = kind == "Span" and {"csl-block", "csl-indent", "csl-right-inline"} & {*content[0][1]}
            yield from [replace(look, text=" ")] if is_block else []
            yield from _pieces(content[1], look)
        elif kind in ("SmallCaps", "Subscript", "Underline"):
            yield from _pieces(content, look)


def _merged(pieces: Iterator[Piece]) -> list[Piece]:
    merged: list[Piece] = []
    for piece in pieces:
        if piece.text == " " and (not merged or merged[-1].text.endswith(" ")):
            continue
        if merged and replace(merged[-1], text=piece.text) == piece:
            piece = replace(piece, text=merged.pop().text + piece.text)
        merged.append(piece)
    return merged
