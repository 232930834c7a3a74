"""Laying out a report: its parts in order, with the sources and quotes that it cites."""

import re
from collections.abc import Mapping, Sequence

from longdive.core.evidence import TABLE_FIGURES, Note, Reference, Snapshot, Span
from longdive.core.i18n import language_code, phrase
from longdive.core.report.citation_forms import normalise_citations
from longdive.core.report.cited_pages import pages_of
from longdive.core.report.read_by import ocr_pages_of, read_by
from longdive.core.report.report_markdown import labels_in, numbered, report_markdown
from longdive.core.report.source_names import tell_apart
from longdive.core.report.types import LAYOUT, Claim, Evidence, Report, Source
from longdive.core.solve.input_notes import InputNotes
from longdive.core.table.cell_text import table_labels
from longdive.core.table.types import Table
from longdive.core.text.earlier_mail import heading_at
from longdive.core.text.inline import escape_inline
from longdive.core.text.markdown import CITATIONS, LABEL, URL
from longdive.core.text.sanitize import one_line
from longdive.core.text.table_headers import table_header
from longdive.core.urls import is_web_url

_FULLEST_FIRST = ["full", "abstract", "snippet"]


def build_report(
    *,
    title: str,
    body: str,
    notes: Mapping[str, Note],
    snapshots: Mapping[str, Snapshot],
    language: str,
    notices: Sequence[str] = (),
    gaps: Sequence[str] = (),
    limits: Sequence[str] = (),
    digest: bool = False,
    claims: Sequence[Claim] = (),
    unquoted: Sequence[Source] = (),
    given: Mapping[str, int] | None = None,
    table: Table | None = None,
    table_span: Span | None = None,
) -> Report:
    """`body` is a cleaned draft or a digest, and cites only labels of `notes`. Other text is untrusted.

    The offsets of `claims` are into the body. Where someone else has numbered the sources, `given` has each label's
    number. `unquoted` sources are listed too, under their own numbers, unless those are cited. The quotes and
    sources of a cited calculation's inputs follow those that the body cites, and so do the other quotes of `table`,
    which the body has at `table_span`.
    """
    # An image has a number of its own, so that a citation shows whether it is to the text or to a model's reading.
    numbers: dict[tuple[str, int | None], int] = {}
    labels = labels_in(body, table_span)
    labels += table_labels(table) if table else []
    inputs, quoted = InputNotes(notes.values()), dict[int, list[Evidence]]()
    evidence, behind = [], [note.label for note in inputs.behind(notes[label] for label in labels)]
    for label in dict.fromkeys([*labels, *behind]):
        snapshot = snapshots[notes[label].snapshot_id]
        # Runs of code share their addresses with those of an earlier run.
        # The figures of a table are one source, though a revision may keep some of an earlier version.
        place = (
            TABLE_FIGURES if snapshot.sums_up_table else snapshot.id if snapshot.computed else snapshot.url,
            snapshot.image.page if snapshot.image else None,
        )
        number = given[label] if given else numbers.setdefault(place, len(numbers) + 1)
        evidence.append(_evidence(label, notes[label], snapshot, number, inputs))
        quoted.setdefault(number, []).append(evidence[-1])
    cited = {item.id: item.source for item in evidence}
    sources = [_source(n, items, snapshots, cited) for n, items in quoted.items()]
    tell_apart(sources, evidence, snapshots)
    sources += [source for source in unquoted if source.n not in quoted]
    sources.sort(key=lambda source: source.n)

    title = one_line(title) or phrase(language, "report")
    gaps = [gap for gap in map(one_line, gaps) if gap]
    limits = [limit for limit in (_clean_limit(limit, cited) for limit in limits) if limit]
    parts = [
        f"# {escape_inline(title)}",
        *(f"*{line}*" for line in map(escape_inline, map(one_line, notices)) if line),
    ]
    if gaps:
        # As a quote, the list cannot run on into a body that opens with a list or indented code.
        parts.append("\n> - ".join([f"> **{phrase(language, 'gaps')}**", *map(escape_inline, gaps)]))
    shift = sum(len(part) + 2 for part in parts) - (len(body) - len(body.lstrip("\n")))
    parts.append(body.strip("\n"))
    if limits:
        parts += [f"## {phrase(language, 'limits')}", "\n".join(f"- {_escape_limit(x)}" for x in limits)]
    labelled = "\n\n".join(filter(None, parts)) + "\n"

    quotes = {item.id: item for item in evidence}
    report = Report(
        title=title,
        language=language_code(language),
        markdown="",
        labelled=labelled,
        layout=LAYOUT,
        digest=digest,
        gaps=gaps,
        limits=[
            CITATIONS.sub(lambda match: numbered(LABEL.findall(match[0]), quotes, language), limit)
            for limit in limits
        ],
        sources=sources,
        evidence=evidence,
        claims=[_placed(claim, shift, cited) for claim in claims],
        table=table,
        table_span=table_span and table_span.moved(shift),
    )
    report.markdown = report_markdown(report)
    return report


def _placed(claim: Claim, shift: int, cited: Mapping[str, int]) -> Claim:
    labels = [label for label in claim.evidence if label in cited]
    sources = list(dict.fromkeys(cited[label] for label in labels))
    place = {"start": claim.start + shift, "end": claim.end + shift}
    return claim.model_copy(update={"evidence": labels, "sources": sources, **place})


def _evidence(label: str, note: Note, snapshot: Snapshot, number: int, inputs: InputNotes) -> Evidence:
    working = note.working and note.working.model_copy(deep=True)
    for given in working.inputs if working else ():
        given.evidence = source.label if (source := inputs.of(given)) else ""
    return Evidence(
        id=label,
        source=number,
        quote=note.span.cut(snapshot.text),
        snapshot_id=note.snapshot_id,
        start=note.span.start,
        end=note.span.end,
        heading=heading_at(snapshot, note.span.start),
        **pages_of(snapshot, note.span),
        table_header=table_header(snapshot, note.span),
        read_by=read_by(snapshot, note.span),
        box=snapshot.image.box if snapshot.image else None,
        calculation=working,
    )


def _source(
    number: int, quoted: Sequence[Evidence], snapshots: Mapping[str, Snapshot], cited: Mapping[str, int]
) -> Source:
    working = next((item.calculation for item in quoted if item.calculation), None)
    versions = [snapshots[item.snapshot_id] for item in quoted]
    scanned = {
        page
        for item in quoted
        for page in ocr_pages_of(snapshots[item.snapshot_id], Span(item.start, item.end))
    }
    fullest = min(versions, key=lambda snapshot: _FULLEST_FIRST.index(snapshot.extent))
    return Source(
        n=number,
        **fullest.model_dump(include={*Reference.model_fields, "extent"}),
        accessed=fullest.retrieved_at.date() if is_web_url(fullest.url) else None,
        image_page=fullest.image.page if fullest.image else None,
        ocr_pages=sorted(scanned),
        inputs_from=sorted({cited[one.evidence] for one in working.inputs if one.evidence})
        if working
        else None,
        assumed=working.assumed_figures if working else [],
    )


def _clean_limit(limit: str, cited: Mapping[str, int]) -> str:
    """A reviewer's words without its addresses, or labels that the reader could not look up."""
    text = re.sub(r"!?\[([^\[\]]*)\]\(\S*[/.]\S*\)", r"\1", one_line(limit))
    text = re.sub(r"\\+(?=[\[\]])", "", text)
    text = normalise_citations(URL.sub("", text), cited)
    text = re.sub(
        r"(?<![\w\[])E\d+(?![\w\]])", lambda bare: f"[{bare[0]}]" if bare[0] in cited else bare[0], text
    )
    text = one_line(re.sub(r" ?\[(E\d+|(?<!\w\[)\d{1,3})\]", lambda m: m[0] if m[1] in cited else "", text))
    return text if text == limit else _clean_limit(text, cited)


def _escape_limit(limit: str) -> str:
    text = re.sub(r"\\(\[E\d+\])(:?)", lambda m: m[1] + (m[2] and "\\:"), escape_inline(limit))
    return text.replace("](", "] (")
