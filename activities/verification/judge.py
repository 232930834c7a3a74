"""Puts claims before the judge, a few sections to a call, and keeps every judgment for later drafts."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, TypeVar

from pydantic import BaseModel

from longdive.activities.llm.by_rules import announce_rules, unless_failing
from longdive.activities.llm.calls import ask_json, fits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.refused_sources import in_halves
from longdive.activities.report.findings import barred_sources
from longdive.activities.report.write import BatchInput
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.errors import StepFailed, UnusableReply
from longdive.core.evidence import Note
from longdive.core.report.read_by import ocr_pages_of
from longdive.core.report.sections import ReportDraft
from longdive.core.report.source_names import file_words
from longdive.core.table.plan import row_of
from longdive.core.text.earlier_mail import heading_at
from longdive.core.text.markdown import LABEL
from longdive.core.text.sanitize import one_line
from longdive.core.text.table_headers import headed_context, quote_lines
from longdive.core.verdicts import Verdict
from longdive.core.verification.comparison import describe
from longdive.core.verification.passage_search import CONTEXT_CHARS, Quote
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.types import SOUND, ClaimToJudge, JudgeBatches, Judgment, Judgments, overruled

T = TypeVar("T")

_CLAIMS_A_CALL = 30  # A cell counts as half a claim, since a row shares its passages.
_QUESTION_CHARS = 2000
_RIVALS_A_CALL = 3
_SOURCES_OF_ROWS = 30
_TOKENS_A_VERDICT = 70


class VerdictReply(BaseModel):
    claim: int
    reason: str = ""
    verdict: Literal["supported", "partial", "unsupported", "inferred", "none"]
    passages: list[str] = []
    conflict: str = ""


class JudgeReply(BaseModel):
    verdicts: list[VerdictReply]


class PartlyReadVerdictReply(VerdictReply):
    contradicted: bool = False


class PartlyReadJudgeReply(BaseModel):
    verdicts: list[PartlyReadVerdictReply]


class ShownQuote(NamedTuple):
    """A quote as the judge sees it."""

    label: str
    source: str
    text: str


def claim_preparer(ctx: RunContext) -> ClaimPreparer:
    notes = _notes_in_play(ctx)
    snapshots = ctx.store.snapshots.get(note.snapshot_id for note in notes.values())
    outdated = [id for id, snapshot in snapshots.items() if snapshot.sums_up_table][:-1]  # Since a steer.
    return ClaimPreparer(
        notes,
        snapshots,
        lambda new: ctx.store.notes.add(ctx.run_id, new),
        judged=ctx.has_model("review"),
        given=ctx.run.question,
        barred={*barred_sources(ctx, snapshots), *outdated},
    )


def _notes_in_play(ctx: RunContext) -> dict[str, Note]:
    """Of the sources of a large table's rows, only the first few and those that a draft cites."""
    notes = ctx.store.notes.all(ctx.run_id)
    of_rows = list(dict.fromkeys(note.snapshot_id for note in notes.values() if row_of(note.topic_id)))
    if not (spare := set(of_rows[_SOURCES_OF_ROWS:])):
        return notes
    cited = {label for draft in ctx.all(ReportDraft) for section in draft.sections for label in section.notes}
    spare -= {
        note.snapshot_id for label, note in notes.items() if label in cited or not row_of(note.topic_id)
    }
    return {label: note for label, note in notes.items() if note.snapshot_id not in spare}


def asked(ctx: RunContext) -> str:
    """The user's question, whose figures a claim may use. A report that is only checked answers none."""
    return "" if ctx.run.kind.outputs == "check" else one_line(ctx.run.question, _QUESTION_CHARS)


def known_judgments(ctx: RunContext) -> dict[str, Judgment]:
    """The first judgment of a claim stands."""
    records = ctx.all(Judgments)
    return {key: judgment for record in reversed(records) for key, judgment in record.rulings.items()}


def make_batches(ctx: RunContext, files: ClaimPreparer, cases: list[ClaimToJudge]) -> JudgeBatches:
    """Each case that needs a model is in one batch, however often the report repeats it."""
    if not files.judged:
        return JudgeBatches(cases=cases)
    known, first = known_judgments(ctx), dict[str, int]()
    for index, case in enumerate(cases):
        if case.evidence and case.key not in known:
            first.setdefault(case.key, index)

    def is_few(batch: Sequence[int]) -> bool:
        return sum(0.5 if cases[index].subject else 1 for index in batch) <= _CLAIMS_A_CALL

    packed: list[list[int]] = []
    for _, indexes in groupby(first.values(), key=lambda index: cases[index].heading):
        section = list(indexes)
        if packed and is_few([*packed[-1], *section]):
            packed[-1] += section
        else:
            packed.append(section)

    def has_room(batch: Sequence[int]) -> bool:
        return is_few(batch) and fits(ctx, _prompt(ctx, files, [cases[i] for i in batch]))

    return JudgeBatches(
        cases=cases, batches=[part for batch in packed for part in split_to_fit(batch, has_room)]
    )


def split_to_fit(items: list[T], has_room: Callable[[Sequence[T]], bool]) -> Iterator[list[T]]:
    """Parts that each have room. An item that has none alone is left out."""
    if items and has_room(items):
        yield items
    elif len(items) > 1:
        yield from split_to_fit(items[: len(items) // 2], has_room)
        yield from split_to_fit(items[len(items) // 2 :], has_room)


def show(label: str, quote: Quote, authors: str = "") -> ShownQuote:
    snapshot, span = quote.page.snapshot, quote.span
    if snapshot.sums_up_table:
        about_table = (
            "worked out by code over all rows of the report's own table, from cells that were checked"
        )
        return ShownQuote(label, f"{snapshot.title} | {about_table}", f"«{quote.text}»")
    if snapshot.computed:  # What a figure means is in the inputs and the code, whose lines must stay lines.
        text = f"{snapshot.text[: span.start]}«{quote.text}»{snapshot.text[span.end :]}"
        return ShownQuote(label, f"{one_line(snapshot.title, 120)} | a run of code", text)
    before, after = headed_context(snapshot, span, CONTEXT_CHARS)
    about = [
        snapshot.title or snapshot.url,
        authors and f"by {authors}",
        file_words(snapshot.url),
        snapshot.image and f"what a model read in a chart, picture or scan on page {snapshot.image.page}",
        "read by OCR" if ocr_pages_of(snapshot, span) else "",
        heading_at(snapshot, span.start),
        quote.page.caption(span),
        str(snapshot.published or ""),
    ]
    source = " | ".join(dict.fromkeys(one_line(part, 120) for part in about if part))
    return ShownQuote(label, source, "\n".join(quote_lines(f"{before} «{quote.text}» {after}")))


@run_activity
def judge_claims(ctx: RunContext, request: BatchInput) -> None:
    """Raises StepFailed if rules had to check some of them."""
    key = f"{request.key}/{request.index:03}"
    if failure := ctx.get_or_create(key, Judgments, lambda: _judge(ctx, request, key)).failure:
        raise StepFailed(failure)


def _judge(ctx: RunContext, request: BatchInput, key: str) -> Judgments:
    batches, files = ctx.get(request.key, JudgeBatches), claim_preparer(ctx)
    files.read_language(batches.cases)
    batch = [batches.cases[index] for index in batches.batches[request.index]]

    def ask(cases: Sequence[ClaimToJudge]) -> dict[str, Judgment]:
        def use(reply: JudgeReply | PartlyReadJudgeReply) -> dict[str, Judgment]:
            found = {cases[f.claim - 1].key: f for f in reply.verdicts if 1 <= f.claim <= len(cases)}
            if len(found) * 2 <= len(cases):
                raise UnusableReply(f"Verdicts are missing. Give one for each claim, 1 to {len(cases)}.")
            return {c.key: _judgment(files, c, found[c.key]) for c in cases if c.key in found}

        own = key if len(cases) == len(batch) else f"{key}/{cases[0].key}+{len(cases)}"
        if any(case.unread for case in cases):
            return ask_json(ctx, own, _prompt(ctx, files, cases), PartlyReadJudgeReply, use)
        return ask_json(ctx, own, _prompt(ctx, files, cases), JudgeReply, use)

    try:
        parts, failure = unless_failing(ctx, "checking", key, lambda: in_halves(batch, ask))
    except UnusableReply as error:
        parts, failure = [], str(error)
    done = Judgments(rulings={k: judgment for part in parts for k, judgment in part.items()}, failure=failure)
    if failure:
        announce_rules(ctx, "checking", failure)
        done.by_rules = {
            case.key: files.without_judge(case) for case in batch if case.key not in done.rulings
        }
    return done


def with_rules(ctx: RunContext, cases: Sequence[ClaimToJudge]) -> list[ClaimToJudge]:
    """A case that the judge has failed at gets the verdict that it would have with no model."""
    found = {key: judgment for record in ctx.all(Judgments) for key, judgment in record.by_rules.items()}
    return [
        case.model_copy(update={"by_code": found[case.key]}) if case.key in found else case for case in cases
    ]


def _prompt(ctx: RunContext, files: ClaimPreparer, cases: Sequence[ClaimToJudge]) -> Prompt:
    labels = dict.fromkeys(label for case in cases for label in case.evidence)
    rivals = [case.rival for case in cases if case.rival and case.rival not in labels][:_RIVALS_A_CALL]
    authors = {label: names for case in cases for label, names in case.authors.items()}
    partly_read = [number for number, case in enumerate(cases, 1) if case.unread]
    passages = [
        show(label, files.quote(label), authors.get(label, "")) for label in dict.fromkeys([*labels, *rivals])
    ]
    # Nothing is `material`, which may be cut: a verdict on a claim that was not shown would be worthless.
    values = {"cases": cases, "passages": passages, "partly_read": partly_read, "question": asked(ctx)}
    template = "judge_partly_read" if partly_read else "judge"
    return Prompt("review", template, 300 + _TOKENS_A_VERDICT * len(cases), values, use_reserve=True)


def _judgment(files: ClaimPreparer, case: ClaimToJudge, finding: VerdictReply) -> Judgment:
    named = {label.strip("[] ") for label in finding.passages}
    used = [index for index, label in enumerate(case.evidence) if label in named and label not in case.cited]
    verdict: Verdict | None = None if finding.verdict == "none" else finding.verdict
    reason = one_line(finding.reason, 300)
    if not case.labels and verdict in SOUND:
        used = used or _likeliest(files, case)
        found = files.compare(case, [files.quote(case.evidence[index]) for index in used]).conflicts
        if conflicts := [fact for fact in found if fact.certain or verdict == "supported"]:
            verdict, reason = overruled(is_certain=any(f.certain for f in conflicts)), describe(conflicts)
    return Judgment(
        verdict=verdict,
        reason=reason,
        used=used,
        contradicted=isinstance(finding, PartlyReadVerdictReply) and finding.contradicted,
        # A judgment outlives the run, and its labels would not.
        conflict=one_line(LABEL.sub("", finding.conflict), 300) if len(finding.conflict) > 10 else "",
    )


def _likeliest(files: ClaimPreparer, case: ClaimToJudge) -> list[int]:
    """For an uncited claim that a judge accepts without saying on what."""
    claim = files.wording(case)
    bearing = [quote.page.bearing(claim, quote.span) for quote in map(files.quote, case.evidence)]
    return [index for index, value in enumerate(bearing) if value >= max(bearing) * 0.75]
