"""What checking a report decides and saves."""

import re

from pydantic import BaseModel

from longdive.core.evidence import Span
from longdive.core.records import Record
from longdive.core.report.types import ADVICE, Claim
from longdive.core.verdicts import Verdict
from longdive.core.verification.statements import Statement

FAILED: tuple[Verdict, ...] = ("partial", "unsupported")
SOUND: tuple[Verdict, ...] = ("supported", "inferred", "computed")


def overruled(*, is_certain: bool) -> Verdict:
    """What a conflict makes of a claim that the judge accepted."""
    return "unsupported" if is_certain else "partial"


class Judgment(BaseModel):
    """A verdict of None means that the statement is no claim."""

    verdict: Verdict | None
    reason: str = ""
    used: list[int] = []  # Which of the evidence that it does not cite it rests on.
    conflict: str = ""  # How sources disagree on it.
    contradicted: bool = False  # Asked only where a part of its source was not read.


class ClaimToJudge(Statement):
    """A statement made ready for the judge."""

    markdown: str = ""  # What goes in its place in the body.
    evidence: list[str] = []  # What it is held against: its own labels, then others that may bear it out.
    # The label of another source's note that seems to give other figures, or is another edition's.
    rival: str = ""
    before: str = ""  # The statement before it, which says what its "it" or "this" is.
    key: str = ""  # Of its words and passages, so it is the same in any draft and any run.
    by_code: Judgment = Judgment(verdict="unchecked")  # Stands if no model judges it.
    bar: str = ""  # What its sources give otherwise, so that they do not state it.
    # The conflicts that hold for a conclusion or for advice too, whose figures may rightly differ from the source's.
    bar_if_inferred: str = ""
    unfound: list[str] = []  # What code looked for in vain, and asks the judge about.
    has_figures: bool = False
    works_out: bool = False  # It has a figure that none of its passages has.
    computed: list[str] = []  # Those of its evidence that are code runs.
    quoted_in: list[str] = []  # Of a cell with such evidence: the other labels whose quotes have its value.
    background: bool = False
    unread: str = ""  # The parts of its sources that were not read, and so may hold it.
    contradicted: bool = False  # Code found that what was read says otherwise.
    authors: dict[str, str] = {}  # By label, whom the report credits with that source.
    offered: list[str] = []  # Those of its evidence that it does not cite, though it has citations.

    @property
    def cited(self) -> list[str]:
        return [label for label in self.evidence if label not in self.offered] if self.labels else []

    def rests_on(self, judgment: Judgment) -> list[str]:
        return list(dict.fromkeys([*self.cited, *(self.evidence[index] for index in judgment.used)]))

    def claim(self, judgment: Judgment) -> Claim | None:
        """None if the judgment is that it is no claim."""
        if judgment.verdict is None:
            return None
        evidence = self.rests_on(judgment) if self.labels or judgment.verdict != "unsupported" else []
        if self._is_quoted(judgment):
            evidence = [label for label in evidence if label not in self.computed]
        return Claim(
            text=self.said,
            kind=self.kind,
            evidence=evidence,
            verdict=judgment.verdict,
            reason=judgment.reason,
            conflict=judgment.conflict,
            background=self.background,
        )

    def _is_quoted(self, judgment: Judgment) -> bool:
        """A source states it, so a calculation that its row cites is for other cells."""
        return judgment.verdict == "supported" and not set(self.quoted_in).isdisjoint(self.rests_on(judgment))

    def outcome(self, judged: Judgment | None) -> Judgment:
        """The model's judgment, as far as code lets it stand."""
        found = self._barred(judged)
        is_refuted = found.verdict in FAILED and (self.contradicted or found.contradicted)
        if not self.unread or found.verdict in (None, *SOUND) or is_refuted:
            return found
        rest = f" Of what was read: {found.reason}" if found.reason else ""
        return found.model_copy(update={"verdict": "unchecked", "reason": self.unread + rest})

    def _barred(self, judged: Judgment | None) -> Judgment:
        if judged is not None and judged.verdict in FAILED:
            return judged
        if judged is None and self.labels:
            return self.by_code
        if bar := self.bar if judged is None or judged.verdict == "supported" else self.bar_if_inferred:
            verdict = overruled(is_certain=bool(self.bar_if_inferred))
            return (judged or self.by_code).model_copy(update={"verdict": verdict, "reason": bar})
        if judged is None:
            return self.by_code
        if judged.verdict is None:
            return self._without_claim(judged)
        if self._is_quoted(judged) or (judged.verdict == "inferred" and self.works_out):
            return judged
        if set(self.computed).intersection(self.rests_on(judged)):
            return judged.model_copy(update={"verdict": "computed"})
        return judged

    def _without_claim(self, judged: Judgment) -> Judgment:
        """Where the judge saw no claim. A figure or a cited sentence is still counted."""
        if self.by_code.verdict in SOUND:
            return self.by_code
        if self.has_figures or (self.labels and self.kind == "sentence"):
            return Judgment(verdict="unchecked", reason=ADVICE)
        return judged


class JudgeBatches(Record, kind="docket"):
    """A body's cases, and the indexes of those that each of the judge's calls takes."""

    cases: list[ClaimToJudge]
    batches: list[list[int]] = []


class Judgments(Record, kind="rulings"):
    """By the keys of cases, what a model made of them."""

    rulings: dict[str, Judgment] = {}
    # Where it gave no usable reply: why, and what code makes of the cases. A later draft asks the model again.
    failure: str = ""
    by_rules: dict[str, Judgment] = {}


class OfferedQuote(BaseModel):
    """A quote that a repair may cite. It becomes a note only if one does."""

    snapshot_id: str
    span: Span


class Repair(BaseModel):
    case: int
    reason: str
    offers: list[OfferedQuote]
    paragraph: str = ""


class Repairs(Record, kind="repairs"):
    """The claims that each repairing call takes."""

    batches: list[list[Repair]]


class Patches(Record, kind="patches"):
    """By the keys of cases, the Markdown to put in their place. It is empty where a model found no repair."""

    patches: dict[str, str] = {}


class ExternalReport(Record, kind="submitted"):
    """A report that `check` was given. Its body cites the first of `references` as [E1], and so on."""

    title: str
    body: str
    references: list[str]  # URLs, or the words of a reference that has none.
    printed: list[str] = []  # For each reference, the number that the report gives it, if any.
    highest: int = 0  # Of the numbers in its lists, cited or not.
    quotes: dict[str, list[str]] = {}  # By reference, what one of our own downloads quotes from it.
    authors: dict[str, list[str]] = {}  # By reference, whom the report's sentences credit with it.
    # By reference, the URLs of the further documents that it covers, such as a message's attachments.
    parts: dict[str, list[str]] = {}
    unread: list[str] = []  # Its own parts that could not be read, so that their claims are missing.


def cited_page(reference: str) -> int | None:
    """The page that an address such as `report.pdf#page=3` opens."""
    return int(page[1]) if (page := re.search(r"#(?:.*&)?page=(\d{1,6})\b", reference)) else None
