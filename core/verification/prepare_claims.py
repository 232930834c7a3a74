"""Making statements ready for the judge: what each is held against, and what code makes of it."""

import re
from collections.abc import Iterator, Sequence

from longdive.core.hashing import key_of
from longdive.core.report.background import background_spans
from longdive.core.text.markdown import blocks, cited_labels
from longdive.core.text.table_headers import headed
from longdive.core.text.words import word_count
from longdive.core.verification.comparison import REFERS_BACK, ClaimComparison, describe
from longdive.core.verification.fact_match import missing, parse_text
from longdive.core.verification.other_passages import (
    OFFERED,
    completed_labels,
    conflicting_note,
    offered_labels,
)
from longdive.core.verification.run_notes import RELATED, RunNotes
from longdive.core.verification.statements import Statement, cite, plain
from longdive.core.verification.types import ClaimToJudge, Judgment

# As in "Part 1: Costs" and "What Python 3.14 changes".
_NUMBERED_NAME = re.compile(
    r"(?:\b[A-ZА-Я]\w+ |第)\d{1,2}(?:\.\d+)*(?![\d%]|[.,]\d| ?(?:%|[mb]illion|[A-Z]{2}))"
)
_BORROWED = 10  # From neighbours. A conclusion may rest on a whole table.


class ClaimPreparer(RunNotes):
    """Makes cases from a run's notes."""

    def cases(self, body: str, statements: Sequence[Statement]) -> list[ClaimToJudge]:
        """Of a draft."""
        found, background = [], background_spans(body)

        def is_background(statement: Statement) -> bool:
            return any(span.start <= statement.start < span.end for span in background)

        for statement, before, borrowed in self.possible_claims(statements):
            if is_background(statement):
                continue
            markdown = body[statement.start : statement.end]
            if not statement.labels:
                own_subject = self.alike(statement, RELATED)[:OFFERED]
                case = self.case(statement, list(dict.fromkeys([*own_subject, *borrowed])), before)
            else:
                if (labels := completed_labels(self, statement, before)) != statement.labels:
                    markdown, statement = (
                        cite(markdown, labels),
                        statement.model_copy(update={"labels": labels}),
                    )
                case = self.case(
                    statement, labels, before, offered_labels(self, statement) if self.judged else []
                )
                case.rival = conflicting_note(self, case) if self.judged else ""
            case.markdown = markdown
            found.append(case)
        marks = {span.start for span in background}
        found += [_background_case(body, s) for s in statements if is_background(s) and s.block not in marks]
        return sorted(found, key=lambda case: case.start)

    def possible_claims(self, statements: Sequence[Statement]) -> Iterator[tuple[Statement, str, list[str]]]:
        """Each with the text of the statement before it and, if it cites nothing, the labels that it borrows."""
        self.read_language(statements)
        cited = [(statement, self.wording(statement).content) for statement in statements if statement.labels]
        for index, statement in enumerate(statements):
            if self._may_be_claim(statement):
                before = statements[index - 1].said if index else ""
                yield statement, before, [] if statement.labels else self._borrowed(statement, cited)

    def _may_be_claim(self, statement: Statement) -> bool:
        """Only a judge can tell advice or an assumption from a claim, so it sees all but the plainest."""
        if statement.labels or self._has_figures(statement):
            return True
        if statement.text.endswith(("?", "？")):
            return False
        is_sentence = word_count(statement.text) > 3 and not statement.text.endswith((":", "："))
        if statement.kind == "heading":  # A year or a name there may only give the topic.
            return self.judged and is_sentence
        return (self.judged and (is_sentence or bool(statement.subject))) or self._is_factual(statement)

    def case(
        self, statement: Statement, evidence: Sequence[str], before: str = "", offered: Sequence[str] = ()
    ) -> ClaimToJudge:
        """The judge may find that the claim also rests on the `offered` notes."""
        before = before if statement.kind == "sentence" and REFERS_BACK.match(statement.text) else ""
        comparison = self.compare(statement, [self.quote(label) for label in evidence], before)
        # Which passages an uncited claim rests on is not known yet, so only its own arithmetic can bar it.
        conflicts = (comparison if statement.labels else self.compare(statement, [])).conflicts
        shown = [*evidence, *offered]
        passages = [
            (q.page.snapshot.url, str(q.page.snapshot.published), q.text, q.page.passage(q.span))
            for q in map(self.quote, shown)
        ]
        computed = [label for label in shown if self.quote(label).page.snapshot.computed]
        read = [label for label in shown if computed and statement.subject and label not in computed]
        setting = filter(None, [statement.subheading, statement.lead_in, statement.row])
        key = key_of(statement.text, statement.header, before, bool(statement.labels), passages, *setting)
        return ClaimToJudge(
            **statement.model_dump(include=set(Statement.model_fields)),
            evidence=shown,
            offered=list(offered),
            before=before,
            key=key[:24],
            by_code=self._by_code(statement, comparison, judged=self.judged),
            bar=describe(conflicts),
            bar_if_inferred=describe([fact for fact in conflicts if fact.certain]),
            unfound=[f.text for f in comparison.unfound if statement.labels and (f.firm or f.kind != "name")],
            works_out=any(fact.kind == "figure" for fact in comparison.absent),
            has_figures=self._has_figures(statement),
            computed=computed,
            quoted_in=[label for label in read if self._has_value(label, statement)],
        )

    def without_judge(self, case: ClaimToJudge) -> Judgment:
        comparison = self.compare(case, [self.quote(label) for label in case.cited], case.before)
        return self._by_code(case, comparison, judged=False)

    def _has_value(self, label: str, cell: Statement) -> bool:
        """Only the quote and its header count, since the text around may have a result's digits by chance."""
        page, span = quote = self.quote(label)
        text = headed(page.snapshot, span, quote.text)
        stated = parse_text(text, page.language, dateline=page.dateline([text]))
        alone = cell.model_copy(
            update={"text": f"| {cell.text[len(cell.subject) + 3 :]}"}
        )  # Without its row's name.
        value = self.wording(alone)
        if value.figures or value.dates:
            return not missing(value, stated, figures_only=True)
        return bool(value.content) and value.content <= stated.terms

    def _borrowed(self, statement: Statement, cited: Sequence[tuple[Statement, set[str]]]) -> list[str]:
        """The labels that an uncited statement most likely rests on: of like statements, and of near ones."""
        content = self.wording(statement).content

        def fit(pair: tuple[Statement, set[str]]) -> float:
            other, others = pair
            gap = max(other.start - statement.end, statement.start - other.end)
            near = (0.5 if other.block == statement.block else 0.2) / (1 + gap / 200)
            return len(content & others) / (len(content) or 1) + near

        best = [other for other, _ in sorted(cited, key=fit, reverse=True)[:4]]
        tables = {other.block for other in best if other.kind == "cell"}
        best += [other for other, _ in cited if other.block in tables]
        return list(dict.fromkeys(label for other in best for label in other.labels))[:_BORROWED]

    def _has_figures(self, statement: Statement) -> bool:
        """Years and small counts in words aside, and those that only name a row's subject or a heading's."""
        own = statement.text[len(statement.subject) :].lstrip(" |")
        own = _NUMBERED_NAME.sub("", own) if statement.kind == "heading" else own
        figures = parse_text(own, self.wording(statement).language).figures
        return any(not figure.loose and figure.measure not in ("year", "decade") for figure in figures)

    def _is_factual(self, statement: Statement) -> bool:
        claim = self.wording(statement)
        is_exact = any(not figure.loose for figure in claim.figures)
        return is_exact or bool(claim.dates) or any(certain for _, certain in claim.names)

    def _by_code(self, statement: Statement, comparison: ClaimComparison, *, judged: bool) -> Judgment:
        if not statement.labels:
            factual = (
                self._has_figures(statement) if statement.kind == "heading" else self._is_factual(statement)
            )
            return Judgment(verdict="unchecked" if factual else None, reason="It cites nothing.")
        if statement.row and (whole := self.compare(statement.whole_row, comparison.quotes)).verbatim:
            comparison = whole
        # A writer paraphrases, so where there is a judge, only what code is sure of counts without it.
        if judged and not (comparison.conflicts or comparison.verbatim or comparison.is_a_cell):
            return Judgment(verdict="unchecked", reason="The judge gave no verdict.")
        verdict, reason = comparison.verdict()
        return Judgment(verdict=verdict, reason=reason)


def _background_case(body: str, statement: Statement) -> ClaimToJudge:
    """With no evidence, it goes to no judge and no repair, and can gain no citation."""
    return ClaimToJudge(
        **statement.model_dump(),
        markdown=body[statement.start : statement.end],
        by_code=Judgment(verdict="unchecked", reason="It is general knowledge, with no source."),
        background=True,
    )


def digest_cases(body: str) -> list[ClaimToJudge]:
    """A digest's quotes were cut from their sources by code."""
    found = []
    for block in blocks(body):
        markdown = body[block.start : block.end].rstrip()
        if block.kind == "blockquote" and block.depth == 0 and (labels := cited_labels(markdown)):
            case = ClaimToJudge(
                start=block.start,
                end=block.start + len(markdown),
                text=plain(re.sub(r"(?m)^> ?(?:```.*)?", "", markdown)),
                markdown=markdown,
                labels=labels,
                evidence=labels,
                by_code=Judgment(verdict="supported", reason="The source says this word for word."),
            )
            found.append(case)
    return found
