"""The steps of `check`: read what a report cites, quote it for each claim, and publish the verdicts."""

from collections import Counter
from collections.abc import Mapping, Sequence

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.report.publish import PublishInput, described_cap, save_report
from longdive.activities.research.search import read_pages
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.verification.judge import claim_preparer, known_judgments, make_batches, with_rules
from longdive.core.errors import StepFailed
from longdive.core.evidence import Hit, Snapshot
from longdive.core.i18n import phrase
from longdive.core.report.citations import build_report
from longdive.core.report.types import CitationCount, Claim, Report
from longdive.core.text.markdown import cited_labels
from longdive.core.text.sanitize import counted
from longdive.core.unread import without_remedy
from longdive.core.urls import canonical_url, is_web_url
from longdive.core.verification.external.numbers import NumberedSources
from longdive.core.verification.external.places import NO_ADDRESS, NO_ENTRY, Places, count_citations
from longdive.core.verification.external.report import (
    CALCULATED,
    SUBMISSION,
    cited_by,
    is_dead,
    quoted_cases,
)
from longdive.core.verification.external.result import list_findings, note_unread_sources, result_language
from longdive.core.verification.external.unread_parts import name_unread
from longdive.core.verification.types import FAILED, ExternalReport, JudgeBatches
from longdive.core.verification.verdict_marks import claim_limits, count_claims

PAGES_A_STEP = 20
_NOT_TRIED = "the check ended first"
_NO_MODEL = (
    "No model judged these claims. Code can only flag a claim, or find it word for word or in a table's cell."
)
_PASSES = "With no model, a claim passes only if its source has it word for word or in a table's cell."
_REASONS_NAMED = 3
_UNPLACED_SHARE = (
    0.25  # With more of its citations unplaced, too little of a report was checked for it to pass.
)


class ReadReferencesInput(ActivityInput):
    step: int


@run_activity
def count_references(ctx: RunContext, request: ActivityInput) -> int:
    if not (submitted := ctx.store.records.get(ctx.run_id, SUBMISSION, ExternalReport)):
        raise StepFailed("The report was not saved before its check began. Check it again.")
    return len(submitted.references)


@run_activity
def read_references(ctx: RunContext, request: ReadReferencesInput) -> None:
    ctx.seconds_left()
    references = ctx.get(SUBMISSION, ExternalReport).references[request.step * PAGES_A_STEP :][:PAGES_A_STEP]
    read_pages(ctx, [Hit(url=url) for url in references if is_web_url(url)])  # The client read the files.
    read, unread = _read(ctx, references)
    sources = {page.url: page.title for page in read.values()}
    failed = f"; {counted(len(unread), 'page')} could not be read" if unread else ""
    if sources or unread:
        text = f"Opened {counted(len(sources), 'cited page')}{failed}"
        ctx.emit(f"{SUBMISSION}/{request.step}", "pages", text, sources=sources, unread=unread)


@run_activity
def quote_references(ctx: RunContext, request: ActivityInput) -> int:
    """Returns how many calls it takes to judge the claims."""

    def sort() -> JudgeBatches:
        submitted, files = ctx.get(SUBMISSION, ExternalReport), claim_preparer(ctx)
        read, _ = _read(ctx, submitted.references)
        read |= _read_parts(ctx, submitted)
        files.snapshots |= {snapshot.id: snapshot for snapshot in read.values()}
        return make_batches(ctx, files, quoted_cases(submitted, read, files))

    return len(ctx.get_or_create(SUBMISSION, JudgeBatches, sort).batches)


@run_activity
def publish_check(ctx: RunContext, request: PublishInput) -> RunOutcome:
    def summary(report: Report) -> str:
        claims = count_claims(report.claims, {}, "en") or "It has no claims."
        return f"{claims} {_placed(report.citations, 'en')}" if report.citations else claims

    return save_report(ctx, lambda: _verdicts(ctx, request), summary)


def _read(ctx: RunContext, references: Sequence[str]) -> tuple[dict[str, Snapshot], dict[str, str]]:
    """By reference: its snapshot, or why there is none."""
    pages = ctx.store.snapshots.pages(ctx.run_id, map(canonical_url, references))
    snapshots = ctx.store.snapshots.get(page.snapshot_id for page in pages.values() if page.snapshot_id)
    read, unread = {}, {}
    for reference in references:
        if (page := pages.get(canonical_url(reference))) and page.snapshot_id:
            read[reference] = snapshots[page.snapshot_id]
        else:
            unread[reference] = page.failure if page else _NOT_TRIED
    return read, unread


def _read_parts(ctx: RunContext, submitted: ExternalReport) -> dict[str, Snapshot]:
    return {url: part for urls in submitted.parts.values() for url, part in _read(ctx, urls)[0].items()}


def _verdicts(ctx: RunContext, request: PublishInput) -> Report:
    submitted, judgments = ctx.get(SUBMISSION, ExternalReport), known_judgments(ctx)
    read, unread = _read(ctx, submitted.references)
    cases = with_rules(ctx, ctx.get(SUBMISSION, JudgeBatches).cases)
    language = result_language([case.text for case in cases])
    places = Places(submitted.body, language)
    numbered = NumberedSources(
        submitted,
        read | _read_parts(ctx, submitted),
        unread,
        ctx.store.notes.all(ctx.run_id),
        lambda notes: ctx.store.notes.add(ctx.run_id, notes),
    )
    claims = []
    for case in cases:
        if claim := case.claim(case.outcome(judgments.get(case.key))):
            _allow_for(claim, [unread[url] for url in cited_by(case, submitted) if url in unread])
            claim.place = places.at(case.start)
            claims.append(numbered.cite(claim, cited_labels(case.markdown), language))
            note_unread_sources(claims[-1], numbered.sources, language)
    citations = count_citations(submitted, cases, unread, places)
    body, claims = list_findings(claims, numbered.sources, citations, numbered.quotes, language)
    sources = {label: snapshot for label, (_, snapshot, _) in numbered.quotes.items()}
    unjudged = described_cap(ctx, request.failure)
    missed = (
        [name_unread("the report", list(map(without_remedy, submitted.unread)))] if submitted.unread else []
    )
    report = build_report(
        title=ctx.settings.report_title or phrase(language, "check_of", title=submitted.title),
        body=body,
        notes={label: note for label, (note, _, _) in numbered.quotes.items()},
        snapshots={snapshot.id: snapshot for snapshot in sources.values()},
        language=language,
        notices=[
            count_claims(claims, sources, language),
            _placed(citations, language),
            "" if ctx.has_model("review") else _NO_MODEL,
        ],
        limits=[*missed, *claim_limits(claims, [], sources, language, unjudged)],
        claims=claims,
        unquoted=numbered.sources,
        given={label: number for label, (_, _, number) in numbered.quotes.items()},
    )
    for claim, listed in zip(claims, report.claims, strict=True):
        listed.sources = claim.sources
    report.citations = citations
    report.gaps = _faults(report.claims, unread, unjudged, strict=ctx.settings.strict)
    if ctx.settings.strict:
        report.gaps += missed + _unchecked(report.claims, has_model=ctx.has_model("review"))
    lost = len(citations.unplaced)
    if lost > (0 if ctx.settings.strict else _UNPLACED_SHARE * (citations.placed + lost)):
        report.gaps.append(f"Found {counted(lost, 'citation')} that could not be placed.")
    return report


def _placed(citations: CitationCount, language: str) -> str:
    count = citations.placed + len(citations.unplaced)
    return phrase(language, "citations_placed", placed=citations.placed, all=count)


def _allow_for(claim: Claim, failures: Sequence[str]) -> None:
    """What could not be read may hold the support that the rest lacks."""
    if failures and claim.verdict in (*FAILED, "unchecked"):
        failure = min(failures, key=lambda failure: not is_dead(failure))
        lead = f"The link is {'dead' if is_dead(failure) else 'unreadable'}"
        lead = "Its source was not read" if failure in (NO_ENTRY, NO_ADDRESS, CALCULATED) else lead
        others = f" Of the other sources: {claim.reason}" if claim.evidence else ""
        claim.verdict = "unchecked"
        claim.reason = f"{lead}: {failure.removesuffix('.')}.{others}"


def _faults(claims: Sequence[Claim], unread: Mapping[str, str], unjudged: str, *, strict: bool) -> list[str]:
    """What makes the check fail."""
    counts = {
        ("unsupported claim", ""): sum(claim.verdict == "unsupported" for claim in claims),
        ("partly supported claim", ""): sum(strict and claim.verdict == "partial" for claim in claims),
        ("dead link", ""): len({canonical_url(url) for url, why in unread.items() if is_dead(why)}),
        ("link that was not tried", "links that were not tried"): list(unread.values()).count(_NOT_TRIED),
    }
    faults = [f"Found {counted(count, *nouns)}." for nouns, count in counts.items() if count]
    return [*faults, f"Some claims could not be judged: {unjudged.rstrip('.')}."] if unjudged else faults


def _unchecked(claims: Sequence[Claim], *, has_model: bool) -> list[str]:
    """A strict check vouches for the report, so what it could not check fails it too."""
    if not claims:
        return ["Nothing was checked, because no claim was found in the report."]
    reasons = [claim.reason for claim in claims if claim.verdict == "unchecked"]
    if not reasons:
        return []
    extent = ", so nothing was checked" if len(reasons) == len(claims) else ""
    why = [reason for reason, _ in Counter(reasons).most_common(_REASONS_NAMED)]
    why += [] if has_model else [_PASSES]
    return [" ".join([f"Found {counted(len(reasons), 'unchecked claim')}{extent}.", *filter(None, why)])]
