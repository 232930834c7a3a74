"""The report as far as it is written, with the quotes that it cites. It is read from the store alone."""

from collections.abc import Collection, Mapping

from longdive.core.evidence import Note
from longdive.core.i18n import phrase
from longdive.core.report.citations import build_report
from longdive.core.report.draft import Draft, DraftSection
from longdive.core.report.types import Report
from longdive.core.solve.computation import Computation, show_figures
from longdive.core.solve.input_notes import with_input_notes
from longdive.core.text.markdown import CITATIONS, LABEL, cited_labels, escape, sub_prose
from longdive.core.verification.verdict_marks import mark_claims
from longdive.store import Store
from longdive.store.drafts import load_writing, writing_records


def load_draft(store: Store, run_id: str, known: Collection[str] = ()) -> Draft | None:
    """None before any writing has begun, and once there is a report.

    The sections with a `known` version come without their text, claims and quotes.
    """
    if not (written := _written(store, run_id, known)):
        return None
    report, sections = written
    return Draft(**{name: value for name, value in report if name in Draft.model_fields}, sections=sections)


def draft_as_report(store: Store, run_id: str) -> Report | None:
    """For a file. It says that it is a draft, and how far each section has come. None until one has text."""
    report, sections = _written(store, run_id, ()) or (None, [])
    return report if any(section.text for section in sections) else None


def _written(store: Store, run_id: str, known: Collection[str]) -> tuple[Report, list[DraftSection]] | None:
    run = store.runs.get(run_id)
    writing = load_writing(store.records, run_id, writing_records(store.records, run_id))
    if not (writing.brief and writing.sections):
        return None
    language, computations = writing.brief.language, store.records.all(run_id, Computation)
    sections = [DraftSection(**dict(one.progress)) for one in writing.sections]
    for shown, one in zip(sections, writing.sections, strict=True):
        shown.writing &= run.status == "running"
        if shown.version and shown.version not in known:
            text, claims, _ = mark_claims(
                one.section.text, one.section.claims or [], language, strict=run.settings.strict
            )
            shown.text, shown.claims = show_figures(text, claims, computations)
        labels = cited_labels(one.section.text)
        computations = [done for done in computations if done.label not in labels]  # Each figure stands once.

    body = "\n\n".join(filter(None, (_with_its_state(section, language) for section in sections)))
    labels = cited_labels(body)
    notes = store.notes.all(run_id) if labels else {}
    cited = with_input_notes([notes[label] for label in labels], notes.values())
    numbers = _source_numbers(notes)
    report = build_report(
        title=run.settings.report_title or writing.title or writing.brief.title,
        body=body,
        notes=notes,
        snapshots=store.snapshots.get(note.snapshot_id for note in cited),
        language=language,
        notices=[phrase(language, "draft_notice")],
        given=numbers,
    )
    for claim in (claim for section in sections for claim in section.claims):
        claim.evidence = [label for label in claim.evidence if label in labels]
        claim.sources = list(dict.fromkeys(numbers[label] for label in claim.evidence))
    return report, sections


def with_source_numbers(draft: Draft, text: str) -> str:
    """A section's text, citing sources as [1]."""
    numbers = {item.id: f"[{item.source}]" for item in draft.evidence}
    return sub_prose(
        CITATIONS,
        lambda match: "".join(dict.fromkeys(map(numbers.__getitem__, LABEL.findall(match[0])))),
        text,
    )


def _source_numbers(notes: Mapping[str, Note]) -> dict[str, int]:
    """By label. Sources count in the order of their first notes, which no later section can change."""
    numbers: dict[str, int] = {}
    return {label: numbers.setdefault(note.snapshot_id, len(numbers) + 1) for label, note in notes.items()}


def _with_its_state(section: DraftSection, language: str) -> str:
    state = f"*{phrase(language, f'section_{section.state}')}*"
    if not section.heading:
        return section.text and f"{state}\n\n{section.text}"
    line, _, text = (section.text or f"## {escape(section.heading)}").partition("\n")
    return "\n\n".join([line, state, text.lstrip("\n")]).strip()
