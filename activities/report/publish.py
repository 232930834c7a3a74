"""Turns the last draft into the report, with all that it lacks said plainly."""

from collections.abc import Callable, Mapping, Sequence

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.llm.by_rules import rules_gap, steps_by_rules
from longdive.activities.reading.already_read import usable_documents
from longdive.activities.report.causes import record_causes, recorded_causes
from longdive.activities.report.coverage import cited_documents, report_coverage
from longdive.activities.report.shown_table import own_documents, reported_table, row_gaps
from longdive.activities.report.unseen_figures import failed_looks, unoffered_figures
from longdive.activities.research.calculate import failed_calculations
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.sources.describe import describe_filters, describe_limits, unread_urls
from longdive.core.budget import UNAVAILABLE, caps, describe_cap
from longdive.core.evidence import Snapshot
from longdive.core.i18n import catalogue, language_code, phrase
from longdive.core.reading.document_list import languages_of
from longdive.core.reading.types import Shown
from longdive.core.report.citations import build_report
from longdive.core.report.draft_flaws import flaw_gaps
from longdive.core.report.read_by import count_image_claims, mark_image_claims
from longdive.core.report.sections import VerifiedDraft
from longdive.core.report.types import Claim, Report
from longdive.core.research.types import (
    PublishedReport,
    Review,
    SearchResults,
    Step,
    StepSources,
    Topic,
    TopicEnd,
)
from longdive.core.solve.computation import Computation, show_figures
from longdive.core.solve.input_notes import with_input_notes
from longdive.core.table.cell_claims import cell_limits
from longdive.core.table.cell_text import table_labels
from longdive.core.table.coverage import column_coverage
from longdive.core.table.markdown import with_table
from longdive.core.table.plan import row_of
from longdive.core.table.readings import FilledRow
from longdive.core.text.markdown import cited_labels
from longdive.core.text.sanitize import counted, one_line
from longdive.core.text.words import detect_language
from longdive.core.verification.computed_claims import with_inputs
from longdive.core.verification.verdict_marks import (
    checked_title,
    claim_limits,
    count_claims,
    mark_claims,
    was_repaired,
)

_QUERIES_NAMED = _SOURCES_NAMED = 8


class PublishInput(ActivityInput):
    key: str = ""  # Of the draft; empty when there is none.
    cap: str = ""
    finished_early: bool = False
    failure: str = ""  # Why the last model call came to nothing: the review, the short answer or the judge.


@run_activity
def publish_report(ctx: RunContext, request: PublishInput) -> RunOutcome:
    def summary(report: Report) -> str:
        return (
            f"The {'digest' if report.digest else 'report'} cites {counted(len(report.sources), 'source')}."
        )

    if not request.key:
        return without_evidence(ctx, request, "Nothing usable was found, so no report was written.")
    return save_report(ctx, lambda: _build(ctx, request), summary)


def save_report(ctx: RunContext, build: Callable[[], Report], summary: Callable[[Report], str]) -> RunOutcome:
    """A report with gaps ends its run as `partial`."""
    if not ctx.store.records.keys(ctx.run_id, PublishedReport):
        ctx.store.records.put_all(ctx.run_id, {"report": PublishedReport(report=build())})
    report = ctx.get("report", PublishedReport).report  # Only now, so that a large one is not held twice.
    message = " ".join([summary(report), *report.gaps, *recorded_causes(ctx)])
    return RunOutcome(run_id=ctx.run_id, status="partial" if report.gaps else "complete", message=message)


def topic_gaps(ctx: RunContext, language: str) -> list[str]:
    ends = [end for end in _topic_ends(ctx) if end.ending in ("lost", "unfinished")]
    gaps = [phrase(language, f"topic_{end.ending}", topic=end.title) for end in ends]
    record_causes(ctx, *(end.reason for end in ends))
    warnings = ctx.store.events.after(ctx.run_id, kinds=["warning"])
    lost = {end.topic_id for end in ctx.all(TopicEnd) if end.ending == "lost" and row_of(end.topic_id)}
    if failed := [e.data for e in warnings if "failure" in e.data and e.topic_id not in lost]:
        gaps.append(
            phrase(language, "topic_lost", topic=_listed([data["source"] for data in failed], language))
        )
        record_causes(ctx, failed[0]["failure"])
    return gaps


def _listed(names: Sequence[str], language: str) -> str:
    more = phrase(language, "and_more", count=len(names) - _SOURCES_NAMED) if names[_SOURCES_NAMED:] else ""
    return f"{'; '.join(one_line(name, 100) for name in names[:_SOURCES_NAMED])} {more}".strip()


def _refused_sources(ctx: RunContext, language: str) -> list[str]:
    warnings = ctx.store.events.after(ctx.run_id, kinds=["warning"])
    names = list(dict.fromkeys(name for event in warnings if (name := event.data.get("refused_source"))))
    return [phrase(language, "sources_refused", sources=_listed(names, language))] if names else []


def page_gaps(ctx: RunContext, language: str) -> list[str]:
    """For the pages that the run was given, and could not read."""
    unread = unread_urls(ctx)
    record_causes(ctx, *(f"Could not read {url}: {cause}" for url, cause in unread.items()))
    return [phrase(language, "page_unread", url=url) for url in unread]


def _warned_gaps(ctx: RunContext, language: str) -> list[str]:
    """A warning's `gap` is the key of the report's phrase for it, or true if it is in the reader's words itself."""
    gaps = []
    for event in ctx.store.events.after(ctx.run_id, kinds=["warning"]):
        if gap := event.data.get("gap"):
            gaps.append(event.text if gap is True else phrase(language, gap))
            record_causes(ctx, "" if gap is True else event.text)
    return gaps


def _topic_ends(ctx: RunContext) -> list[TopicEnd]:
    """Without those of a table's rows, which the table and `row_gaps` account for."""
    return [end for end in ctx.all(TopicEnd) if not row_of(end.topic_id)]


def _build(ctx: RunContext, request: PublishInput) -> Report:
    language, draft = ctx.require_brief().language, ctx.get(request.key, VerifiedDraft)

    def words(key: str, **values: object) -> str:
        return phrase(language, key, **values)

    gaps = topic_gaps(ctx, language)
    gaps += page_gaps(ctx, language)
    fruitful = {step.topic_id for step in ctx.all(Step) if step.labels}
    fruitful |= {note.topic_id for note in ctx.store.notes.all(ctx.run_id).values()}
    empty = [end for end in _topic_ends(ctx) if end.ending == "done" and end.topic_id not in fruitful]
    review = ctx.store.records.get(ctx.run_id, request.key, Review)
    covered = report_coverage(ctx, draft, review)
    gaps += covered.gaps
    # One that was sent after items has its outcome in their coverage.
    with_items = {topic.id for topic in ctx.all(Topic) if topic.items}
    limits = [
        *covered.limits,
        *(words("topic_empty", topic=end.title) for end in empty if end.topic_id not in with_items),
    ]
    if review:
        limits += [words("reviewed_in_part")] if review.abridged else []
        limits += [
            words("unsupported_point", text=gap)
            for gap in review.support_gaps
            if not was_repaired(gap, draft.claims)
        ]
        if not review.approved:
            limits += [words("weak_section", section=heading) for heading in review.weak_sections]
            limits.append(review.assessment)
    elif request.failure:
        limits.append(words("not_reviewed"))
    gaps += failed_calculations(ctx, language, gaps=True)
    limits += failed_calculations(ctx, language, gaps=False)
    limits += unoffered_figures(ctx, cited_documents(ctx, draft, ctx.store.notes.all(ctx.run_id)), language)
    is_unavailable = request.cap == UNAVAILABLE or "writing" in steps_by_rules(ctx)
    why_digest = "digest_unavailable" if is_unavailable else "digest_budget"
    why_digest = why_digest if ctx.has_model("final_report") else "digest_no_model"
    report = checked_report(ctx, request, draft, gaps, limits, [words(why_digest)] if draft.digest else [])
    covered.coverage.checklist[:0] = column_coverage(report.table, language)
    return report.model_copy(update={"coverage": covered.coverage})


def checked_report(
    ctx: RunContext,
    request: PublishInput,
    draft: VerifiedDraft,
    gaps: Sequence[str],
    limits: Sequence[str],
    notices: Sequence[str] = (),
    lay_out: Callable[[str, list[Claim]], tuple[str, list[Claim]]] | None = None,
) -> Report:
    """The report with its claims, marks and counts, and with the gaps and limits that any kind of run can have."""
    brief, notes = ctx.require_brief(), ctx.store.notes.all(ctx.run_id)
    draft, language = ctx.store.records.put(ctx.run_id, "report", draft), brief.language
    body, claims, dropped = mark_claims(draft.body, draft.claims, language, strict=ctx.settings.strict)
    body, claims = show_figures(body, claims, ctx.all(Computation))
    body, claims = lay_out(body, claims) if lay_out else (body, claims)
    title = checked_title(draft.title, claims, ctx.run.question, language_code(language))
    (table, failed), table_span = reported_table(ctx), None
    dropped += failed
    if table:
        quoted = ctx.store.snapshots.on_demand(note.snapshot_id for note in notes.values())
        body, claims, table_span = with_table(body, claims, table, notes, quoted, language)
        record_causes(ctx, next((done.unjudged for done in ctx.all(FilledRow) if done.unjudged), ""))
        gaps = [*row_gaps(ctx, table), *gaps]
        limits = [*cell_limits(table, language), *limits]
    labels = [*cited_labels(draft.body), *(table_labels(table) if table else [])]
    cited = with_input_notes([notes[label] for label in labels], notes.values())
    snapshots = ctx.store.snapshots.on_demand(note.snapshot_id for note in cited)
    claims, doubts = with_inputs(claims, notes, snapshots, language)
    ids = {label: note.snapshot_id for label, note in notes.items() if note.snapshot_id in snapshots}
    sources: Mapping[str, Snapshot] = snapshots.under(ids)
    claims = mark_image_claims(claims, sources, language, digest=draft.digest)
    sources = {} if draft.digest else sources

    def when(condition: object, key: str, **values: object) -> list[str]:
        return [phrase(language, key, **values)] if condition else []

    cap = request.cap or cap_that_cut_a_prompt(ctx)
    record_causes(ctx, cap, request.failure, draft.unjudged)
    gaps = [
        *when(cap, "finished_unavailable" if cap == UNAVAILABLE else "budget_reached"),
        *when(request.finished_early, "finished_early"),
        *gaps,
        *(phrase(language, "section_lost", section=heading) for heading in draft.lost),
        *flaw_gaps(draft, language),
        *_warned_gaps(ctx, language),
        *rules_gap(ctx, language),
        *_refused_sources(ctx, language),
    ]
    limits = [
        *claim_limits(claims, dropped, sources, language, draft.unjudged),
        *doubts,
        *limits,
        *failed_looks(ctx, language),
        *when(draft.removed, "sentences_removed", count=len(draft.removed)),
    ]
    # A row that is read from its own document has one source by design.
    compared = {} if table and own_documents(ctx) else sources
    assumptions = when(brief.assumptions, "assumptions", text=brief.assumptions)
    report = build_report(
        title=ctx.settings.report_title or title or brief.title,
        body=body,
        notes=notes,
        snapshots=snapshots,
        language=language,
        notices=[
            *notices,
            *assumptions,
            " ".join(describe_limits(ctx, language)),
            f"{count_claims(claims, compared, language)} {count_image_claims(claims, language)}",
        ],
        gaps=list(dict.fromkeys(gaps)),
        limits=list(dict.fromkeys(limits)),
        digest=draft.digest,
        claims=claims,
        table=table,
        table_span=table_span,
    )
    return report.model_copy(update={"dropped": dropped})


def cap_that_cut_a_prompt(ctx: RunContext) -> str:
    warnings = ctx.store.events.after(ctx.run_id, kinds=["warning"])
    return next((str(event.data["cap"]) for event in warnings if "cap" in event.data), "")


def described_cap(ctx: RunContext, cap: str) -> str:
    return describe_cap(cap, ctx.settings) if cap in caps(ctx.settings) else cap


def _language_name(code: str) -> str:
    known = catalogue().get(code)
    return known.names[0].capitalize() if known else f"“{code}”"


def without_evidence(ctx: RunContext, request: PublishInput, opening: str) -> RunOutcome:
    if lost := [end for end in ctx.all(TopicEnd) if end.ending == "lost"]:
        message = f"No evidence was gathered, and {counted(len(lost), 'topic')} failed. {lost[0].reason}"
        return RunOutcome(run_id=ctx.run_id, status="failed", message=message)
    results = ctx.all(SearchResults)
    queries = list(dict.fromkeys(f"“{found.query}”" for found in results))
    sources = {id for gathered in ctx.all(StepSources) for id in gathered.snapshot_ids}
    sources |= {id for shown in ctx.all(Shown) for id in shown.spans}
    parts = [opening]
    if queries:
        more = f" and {len(queries) - _QUERIES_NAMED} more" if len(queries) > _QUERIES_NAMED else ""
        parts.append(
            f"Searched {', '.join(ctx.run.backends)} for {', '.join(queries[:_QUERIES_NAMED])}{more}."
        )
    parts += [f"Could not read {url}: {cause}." for url, cause in unread_urls(ctx).items()]
    parts += [*failed_looks(ctx, "en"), *unoffered_figures(ctx, set(), "en")]
    parts += [*recorded_causes(ctx), *describe_filters(ctx)]
    asked_in, given_in = detect_language(ctx.run.question), languages_of(usable_documents(ctx))
    if given_in and asked_in not in given_in:
        parts.append(
            f"The documents are in {_language_name(given_in[0])} and the question is in {_language_name(asked_in)}. "
            f"Search matches words, so ask in {_language_name(given_in[0])}, or give --mode thorough and a model."
        )
    if request.finished_early or request.cap == UNAVAILABLE:
        parts.append("The run was told to finish before it had any notes.")
    elif cap := request.cap or cap_that_cut_a_prompt(ctx):
        parts.append(f"The run reached {described_cap(ctx, cap)} first; raise it.")
    elif sources:
        parts.append(
            f"Read {counted(len(sources), 'source')} and kept no note. "
            "Try other words, other sources, or a lower --relevance-threshold."
        )
    else:
        parts.append("No search had a result. Try other words or other sources.")
    return RunOutcome(run_id=ctx.run_id, status="no_evidence", message=" ".join(parts))
