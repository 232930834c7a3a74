"""How a report shows what checking found: marks on claims, a line of counts, and limits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from longdive.core.evidence import Snapshot
from longdive.core.i18n import labelled, phrase
from longdive.core.report.background import MARK, background_label, background_spans
from longdive.core.report.types import Claim
from longdive.core.sources.editions import families
from longdive.core.text.markdown import as_citations, splice
from longdive.core.text.words import terms
from longdive.core.verdicts import Verdict
from longdive.core.verification.drop_claims import drop_claims, moved_by
from longdive.core.verification.fact_match import ParsedText, missing
from longdive.core.verification.statements import end_of_words
from longdive.core.verification.types import FAILED

_CONFLICTS_NAMED = 8
_THIN_CITED = 50


def mark_claims(
    body: str, claims: Sequence[Claim], language: str, *, strict: bool
) -> tuple[str, list[Claim], list[Claim]]:
    """The body with its failed claims and background marked, or dropped; the claims in it; and the dropped ones."""
    spans = background_spans(body)
    if strict:
        edits = [(start, len(body) - len(body[end:].lstrip("\n")), "") for start, end in spans]
    else:
        edits = [(start, start + len(MARK), f"> {background_label(language)}") for start, _ in spans]
    unsourced = [claim for claim in claims if strict and claim.background]
    body, claims = splice(body, edits), moved_by(edits, [claim for claim in claims if claim not in unsourced])
    failed = [claim for claim in claims if strict and claim.verdict in FAILED and claim.kind != "heading"]
    body, claims = drop_claims(body, failed, [claim for claim in claims if claim not in failed])
    marks, marked, added = [], [], 0
    for claim in claims:
        mark = written_mark(claim, language) if claim.verdict in FAILED else ""
        marked.append(claim.moved(added).model_copy(update={"end": claim.end + added + len(mark)}))
        if mark:
            at = claim.start + end_of_words(body[claim.start : claim.end])
            marks.append((at, at, mark))
            added += len(mark)
    return splice(body, marks), marked, [_dropped(claim) for claim in failed + unsourced]


def written_mark(claim: Claim, language: str) -> str:
    return f" ⚠ ({phrase(language, claim.verdict)})"


def checked_title(title: str, claims: Sequence[Claim], question: str, language: str) -> str:
    """Empty if it has a figure or a date that neither the question nor a claim which stood gives."""
    known = "\n".join([question, *(claim.text for claim in claims if claim.verdict not in FAILED)])
    return (
        "" if missing(ParsedText(title, language), ParsedText(known, language), figures_only=True) else title
    )


def was_repaired(objection: str, claims: Sequence[Claim]) -> bool:
    """Whether a reviewer, who reads the draft while it is checked, names the very words that a repair replaced."""
    named = set(terms(objection))
    for claim in claims:
        was = set(terms(claim.original))
        gone = was.difference(terms(claim.text))
        if gone and gone <= named and len(named & was) > len(gone):
            return True
    return False


def count_claims(claims: Sequence[Claim], sources: Mapping[str, Snapshot], language: str) -> str:
    """One line. `sources` has the snapshot of each label."""
    counts = Counter(claim.verdict for claim in claims if not claim.background)
    listed = [f"{counts[name]} {phrase(language, name)}" for name in get_args(Verdict) if counts[name]]
    if background := sum(claim.background for claim in claims):
        listed.append(f"{background} {phrase(language, 'unchecked')} ({phrase(language, 'background')})")
    if not listed:
        return ""
    line = labelled(language, "claims", phrase(language, "comma").join(listed))
    alone = sum(_is_one_source(_read(claim, sources)) for claim in claims)
    return f"{line} {labelled(language, 'one_source', alone)}" if alone else line


def claim_limits(
    claims: Sequence[Claim],
    dropped: Sequence[Claim],
    sources: Mapping[str, Snapshot],
    language: str,
    unjudged: str,
) -> list[str]:
    conflicts = {claim.conflict: claim for claim in claims if claim.conflict}
    limits = [labelled(language, "conflict", text) for text in list(conflicts)[:_CONFLICTS_NAMED]]
    thin = [c for c in claims if (read := _read(c, sources)) and all(s.extent != "full" for s in read)]
    if thin:
        labels = as_citations(label for claim in thin[:_THIN_CITED] for label in claim.evidence)
        limits.append(labelled(language, "excerpt", f"{len(thin)} {labels}"))
    unchecked = sum(claim.verdict == "unchecked" and not claim.background for claim in claims)
    if unjudged and unchecked:
        limits.append(labelled(language, "unjudged", unchecked))
    if dropped:
        limits.append(labelled(language, "dropped", len(dropped)))
    return limits


def _dropped(claim: Claim) -> Claim:
    return claim.model_copy(update={"start": 0, "end": 0, "evidence": []})


def _read(claim: Claim, sources: Mapping[str, Snapshot]) -> list[Snapshot]:
    """What a sound claim rests on, code runs aside."""
    found = [sources[label] for label in claim.evidence if label in sources and claim.verdict not in FAILED]
    return [snapshot for snapshot in found if not snapshot.computed]


def _is_one_source(read: Sequence[Snapshot]) -> bool:
    """Mirrors and editions of one text do not bear each other out."""
    return len({snapshot.url for snapshot in read}) == 1 or len(families(read)) == 1
