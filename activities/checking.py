"""The first and last steps of checking a manuscript: finding its claims, and settling their verdicts."""

from longdive.activities.judging import casework, known_rulings, make_docket
from longdive.activities.repairing import AGAIN
from longdive.activities.running import run_activity
from longdive.activities.work import Request, Work
from longdive.core.cases import digest_cases
from longdive.core.checks import FAILED, SOUND, Case, Checked, Docket, Ruling
from longdive.core.claims import cite, split_statements
from longdive.core.marks import count_claims
from longdive.core.report import Claim
from longdive.core.research import Manuscript


class Sorting(Request):
    key: str


class Settling(Request):
    key: str
    unjudged: str = ""  # Why a call to the judge failed.


@run_activity
def sort_claims(work: Work, request: Sorting) -> int:
    """Returns how many calls it takes to judge them."""

    def sort() -> Docket:
        manuscript = work.get(request.key, Manuscript)
        if manuscript.digest:
            return Docket(cases=digest_cases(manuscript.body))
        files = casework(work)
        cases = files.cases(manuscript.body, split_statements(manuscript.body))
        return make_docket(work, files, cases)

    return len(work.once(request.key, Docket, sort).batches)


@run_activity
def settle_claims(work: Work, request: Settling) -> None:
    claims = work.once(request.key, Checked, lambda: _settle(work, request)).claims
    if claims:
        repaired = sum(bool(claim.original) for claim in claims)
        text = count_claims(claims, {}, "en") + (f" Repaired: {repaired}." if repaired else "")
        work.say(request.key, "claims", text, claims=len(claims), repaired=repaired)


def _settle(work: Work, request: Settling) -> Checked:
    body, rulings = work.get(request.key, Manuscript).body, known_rulings(work)
    again = work.store.records.get(work.run_id, AGAIN.format(request.key), Docket)
    patches = {case.start: case for case in again.cases} if again else {}
    text, position, claims = "", 0, []
    for case in work.get(request.key, Docket).cases:
        ruling, original = case.outcome(rulings.get(case.key)), ""
        if patch := patches.get(case.start):
            mended = patch.outcome(rulings.get(patch.key))
            if mended.verdict in SOUND or (mended.verdict, ruling.verdict) == FAILED:
                case, ruling, original = patch, mended, case.text if patch.text != case.text else ""
        if ruling.verdict is None:
            continue
        text += body[position : case.start]
        start, text, position = len(text), text + _markdown(case, ruling), case.end
        claim = Claim(
            text=case.text,
            evidence=case.rests_on(ruling) if case.labels or ruling.verdict != "unsupported" else [],
            verdict=ruling.verdict,
            reason=ruling.reason,
            conflict=ruling.conflict,
            original=original,
            start=start,
            end=len(text),
        )
        claims.append(claim)
    return Checked(body=text + body[position:], claims=claims, unjudged=request.unjudged)


def _markdown(case: Case, ruling: Ruling) -> str:
    """A fact that the writer left uncited gets the citation that the judge found for it."""
    if case.labels or ruling.verdict not in ("supported", "computed"):
        return case.markdown
    return cite(case.markdown, case.rests_on(ruling))
