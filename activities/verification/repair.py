"""Has a model repair failed claims one by one, with a better citation, a correction or a qualification."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from longdive.activities.llm.calls import ask_json, fits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.report.write import BatchInput, DraftInput
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.verification.judge import (
    asked,
    claim_preparer,
    known_judgments,
    make_batches,
    show,
    split_to_fit,
)
from longdive.core.report.sections import ReportDraft
from longdive.core.report.source_addresses import SourceAddresses
from longdive.core.text.markdown import cited_labels
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import estimate_tokens
from longdive.core.verification.passage_search import Quote
from longdive.core.verification.patches import only_drops, patched
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.run_notes import RELATED
from longdive.core.verification.statements import cite, plain
from longdive.core.verification.types import (
    FAILED,
    ClaimToJudge,
    JudgeBatches,
    OfferedQuote,
    Patches,
    Repair,
    Repairs,
)

AGAIN = "{}/again"  # The key of the batches of a draft's patches.
_MOST_REPAIRS = 36
_REPAIRS_A_CALL = 12
_ADDED_QUOTES = 3  # To as many as a claim had.
_AROUND_CHARS = 1500  # Of its paragraph, on either side.
_ECHO = 0.6  # The share of a failed claim's terms that a sentence of the opening has if it repeats it.


class ClaimRepair(BaseModel):
    claim: int
    text: str = ""
    passages: list[int] = []


class RepairReply(BaseModel):
    repairs: list[ClaimRepair]


@run_activity
def plan_repairs(ctx: RunContext, request: DraftInput) -> int | None:
    """Returns how many calls they take, or None if no claim has failed. An earlier draft's patches take none."""
    cases = ctx.get(request.key, JudgeBatches).cases
    if not ctx.has_model("review") or not (faults := _faults(ctx, cases)):
        return None

    def plan() -> Repairs:
        files, tried = claim_preparer(ctx), _patches(ctx)
        files.read_language(cases)
        body = ctx.get(request.key, ReportDraft).body
        new = {cases[index].key: index for index in faults if cases[index].key not in tried}
        repairs = [
            Repair(
                case=index,
                reason=faults[index],
                offers=_offers(files, cases[index]),
                paragraph=_paragraph(body, cases[index]),
            )
            for index in list(new.values())[:_MOST_REPAIRS]
        ]

        def has_room(batch: Sequence[Repair]) -> bool:
            return len(batch) <= _REPAIRS_A_CALL and fits(ctx, _prompt(ctx, files, cases, batch))

        return Repairs(batches=list(split_to_fit(repairs, has_room)))

    return len(ctx.get_or_create(request.key, Repairs, plan).batches)


@run_activity
def repair_claims(ctx: RunContext, request: BatchInput) -> None:
    def repair() -> Patches:
        cases, files = ctx.get(request.key, JudgeBatches).cases, claim_preparer(ctx)
        batch = ctx.get(request.key, Repairs).batches[request.index]
        quotes = _quotes(files, batch)
        files.read_language(cases)

        def use(reply: RepairReply) -> Patches:
            patches = {cases[item.case].key: "" for item in batch}
            for fix in reply.repairs:
                cited = [quotes[n - 1] for n in dict.fromkeys(fix.passages) if 1 <= n <= len(quotes)]
                if cited and 1 <= fix.claim <= len(batch):
                    case = cases[batch[fix.claim - 1].case]
                    patches[case.key] = _patch(
                        files, case, fix.text, cited[: len(case.labels) + _ADDED_QUOTES]
                    )
            return Patches(patches=patches)

        return ask_json(ctx, key, _prompt(ctx, files, cases, batch), RepairReply, use)

    key = f"{request.key}/{request.index:03}"
    ctx.get_or_create(key, Patches, repair)


@run_activity
def check_repairs(ctx: RunContext, request: DraftInput) -> int:
    """Makes cases of the patches, and returns how many calls it takes to judge them."""

    def sort() -> JudgeBatches:
        cases, patches, files = ctx.get(request.key, JudgeBatches).cases, _patches(ctx), claim_preparer(ctx)
        files.read_language(cases)
        again = []
        for case in cases:
            if (markdown := patches.get(case.key)) and (statement := case.reworded(markdown)).labels:
                again.append(files.case(statement, statement.labels, case.before))
                # A heading gains no citation, and a cell none that its row has for it already.
                is_bare = not cited_labels(case.markdown) and (
                    case.kind == "heading" or set(statement.labels) == set(case.labels)
                )
                again[-1].markdown = cite(markdown, []) if is_bare else markdown
        return make_batches(ctx, files, again)

    return len(ctx.get_or_create(AGAIN.format(request.key), JudgeBatches, sort).batches)


def _patch(files: ClaimPreparer, case: ClaimToJudge, words: str, quotes: Sequence[Quote]) -> str:
    """Empty if the words do not fit the claim's place, or only say less."""
    addresses = SourceAddresses(quote.page.snapshot for quote in [*quotes, *map(files.quote, case.evidence)])
    if not (draft := patched(case.markdown, words, [], addresses)):
        return ""
    quoted = "\n".join(quote.text for quote in quotes)
    if only_drops(files.wording(case), files.wording(case.reworded(draft)), quoted):
        return ""
    return patched(case.markdown, words, files.note(quotes), addresses)


def _paragraph(body: str, case: ClaimToJudge) -> str:
    """Or its list, if that is set tight. Empty if the claim is all of it."""
    if case.kind != "sentence":
        return ""
    before = body[: case.start].rpartition("\n\n")[2][-_AROUND_CHARS:]
    after = body[case.end :].partition("\n\n")[0][:_AROUND_CHARS]
    whole = plain(before + body[case.start : case.end] + after)
    return whole if whole.lstrip("-*+> ") != case.text else ""


def _patches(ctx: RunContext) -> dict[str, str]:
    return {key: patch for record in reversed(ctx.all(Patches)) for key, patch in record.patches.items()}


def _faults(ctx: RunContext, cases: Sequence[ClaimToJudge]) -> dict[int, str]:
    """By index, what is wrong with each claim to repair: the failed ones, and their echoes in the opening."""
    judgments = known_judgments(ctx)
    outcomes = [case.outcome(judgments.get(case.key)) for case in cases]
    failed = {index: outcome.reason for index, outcome in enumerate(outcomes) if outcome.verdict in FAILED}
    echoes = {}
    if failed:
        files = claim_preparer(ctx)
        files.read_language(cases)
        opening = {
            i: files.wording(c).content for i, c in enumerate(cases) if not c.heading and outcomes[i].verdict
        }
        for index, reason in failed.items():
            wanted = files.wording(cases[index]).content
            for other, content in opening.items():
                same_evidence = set(cases[other].evidence) & set(cases[index].evidence)
                if cases[index].heading and same_evidence and len(wanted & content) > _ECHO * len(wanted):
                    echoes[other] = f"It may repeat a claim that failed: {reason}"
    return dict(sorted((echoes | failed).items()))


def _offers(files: ClaimPreparer, case: ClaimToJudge) -> list[OfferedQuote]:
    """What it cites, then more of the same sources, then the run's other notes."""
    quotes = [
        *map(files.quote, case.labels or case.evidence[:3]),
        *files.wider(case, case.evidence, 2)[:3],
        *map(files.quote, files.alike(case, RELATED)[:2]),
    ]
    offers: list[OfferedQuote] = []
    for page, span in quotes:
        own = [offer.span for offer in offers if offer.snapshot_id == page.snapshot.id]
        if not any(other.start <= span.start and span.end <= other.end for other in own):
            offers.append(OfferedQuote(snapshot_id=page.snapshot.id, span=span))
    return offers


def _quotes(files: ClaimPreparer, batch: Sequence[Repair]) -> list[Quote]:
    places = dict.fromkeys((offer.snapshot_id, offer.span) for item in batch for offer in item.offers)
    return [Quote(files.page(id), span) for id, span in places]


def _prompt(
    ctx: RunContext, files: ClaimPreparer, cases: Sequence[ClaimToJudge], batch: Sequence[Repair]
) -> Prompt:
    quotes = _quotes(files, batch)
    numbers = {(quote.page.snapshot.id, quote.span): n for n, quote in enumerate(quotes, 1)}
    claims = [
        {
            "case": cases[item.case],
            "paragraph": item.paragraph,
            "markdown": one_line(re.sub(r"\n[ \t>]*", " ", cite(cases[item.case].markdown, []))),
            "reason": item.reason,
            "passages": [numbers[offer.snapshot_id, offer.span] for offer in item.offers],
        }
        for item in batch
    ]
    values = {
        "question": asked(ctx),
        "claims": claims,
        "passages": [show(str(n), quote) for n, quote in enumerate(quotes, 1)],
    }
    tokens = 300 + sum(40 + 2 * estimate_tokens(cases[item.case].markdown) for item in batch)
    return Prompt("review", "repair", tokens, values, use_reserve=True)
