"""The topics of a run with no model: one for each part of the question."""

from collections.abc import Callable, Sequence

from longdive.core.evidence import Snapshot, Span
from longdive.core.knowledge import Description
from longdive.core.no_model.document_request import read_request, within_reach
from longdive.core.no_model.query_match import Question
from longdive.core.no_model.question_parts import split_question, things_asked
from longdive.core.no_model.quote_selection import known_as
from longdive.core.no_model.researcher import QUERY_CHARS, first_queries
from longdive.core.research.types import Brief, ByDocument, Topic
from longdive.core.runs import RunRecord
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import place_of
from longdive.core.text.words import terms

_WORDS_A_DOCUMENT, _WORDS_BESIDE = 200, 200  # Unless the user gives a length.
_HOLDS = 0.6  # The share of a thing's words that a passage on it has.


def plan_parts(
    run: RunRecord,
    brief: Brief,
    given: Sequence[Description],
    search: Callable[[str], list[str]],
    passages: Callable[[str], list[tuple[Snapshot, Span]]],
) -> Brief:
    """The brief with its topics. `search` gives the snapshots that match a query, and `passages` its best passages."""
    parts = split_question(run.question, run.kind.max_topics)
    apart = [
        one for part in parts for one in (read_request(part, given) and [part]) or _apart(part, passages)
    ]
    parts = apart if len(apart) <= run.kind.max_topics else parts
    topics, owed = [], list[list[Description]]()
    for number, part in enumerate(parts, 1):
        topic = Topic(
            id=f"round1-{number}",
            title=one_line(part, 120),
            question=one_line(part, 2000),
            queries=first_queries(part, run.settings.query_variants),
        )
        if request := read_request(part, given):
            words = run.report_words // len(parts)
            matching = [id for subject in request.subjects for id in search(subject)]
            documents = within_reach(request.named or given, words // max(1, len(request.subjects)), matching)
            if not run.settings.report_words:
                words = min(
                    words,
                    (_WORDS_BESIDE + _WORDS_A_DOCUMENT * len(documents))
                    * max(1 + request.compares, len(request.subjects)),
                )
            topic.documents = [document.snapshot_id for document in documents]
            topic.by_document = ByDocument(
                subjects=request.subjects, compares=request.compares, sums_up=request.sums_up, words=words
            )
            topic.queries = [subject[:QUERY_CHARS] for subject in request.subjects] or topic.queries[:1]
            owed += [request.named] * request.of_each
        elif len(parts) > 1:
            topic.items = [one_line(part, 400).rstrip("?？ ")]
        topics.append(topic)
    changes = {
        "topics": topics,
        "checklist": [item for topic in topics for item in topic.items],
        "each_document": bool(owed),
        "named_documents": [d.snapshot_id for named in owed for d in named] if all(owed) else [],
    }
    return brief.model_copy(update=changes)


def _apart(part: str, passages: Callable[[str], list[tuple[Snapshot, Span]]]) -> list[str]:
    """The things that it asks for, if each is in some document and no document has them all. Or else itself."""

    def holders(thing: str) -> set[str]:
        asked = Question(thing).telling
        return {
            page.id
            for page, span in passages(thing)
            if asked.coverage(
                terms(f"{known_as(page)} {place_of(page, span.start).heading} {span.cut(page.text)}")
            )
            >= _HOLDS
        }

    things = things_asked(part)
    found = list(map(holders, things))
    return things if found and all(found) and not set.intersection(*found) else [part]
