"""The sentence that best fits a column of a table, where no model can read a value from it."""

from collections.abc import Sequence

from longdive.core.evidence import Snapshot, Span
from longdive.core.reading.spans import passages_in
from longdive.core.table.types import Column
from longdive.core.text.table_headers import table_header
from longdive.core.text.words import keyword_terms, terms

_AROUND = 0.5  # What a word counts for if it is only in the heading, or in a table's header.
_LONG_SENTENCE_TERMS = 200


def best_quote(
    sources: Sequence[Snapshot], column: Column, names: Sequence[str]
) -> tuple[Snapshot, Span] | None:
    """With `names`, the sentence, its heading or its source's title must name the row."""
    wanted = set(keyword_terms(f"{column.name} {column.description} {' '.join(column.choices)}"))
    named = [found for name in names if (found := set(terms(name)))]
    best, most = None, 0.0
    for source in sources:
        title = set(terms(source.title))
        for passage in passages_in(source, [Span(0, len(source.text))]):
            heading = set(terms(passage.heading))
            for sentence in passage.sentences:
                text = sentence.span.cut(source.text)
                if column.kind in ("number", "date") and not any(map(str.isdigit, text)):
                    continue
                own = set(terms(text))
                around = heading | set(terms(table_header(source, sentence.span)) if sentence.header else ())
                if named and not any(name <= own | around | title for name in named):
                    continue
                score = len(wanted & own) + _AROUND * len(wanted & around - own)
                if (score := score / (1 + len(own) / _LONG_SENTENCE_TERMS)) > most:
                    best, most = (source, sentence.span), score
    return best
