"""Which passages deserve to be read first."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType

from longdive.core.evidence import Passage, Snapshot, Span
from longdive.core.no_model.query_match import heading_terms
from longdive.core.research.document_card import label_of, table_terms
from longdive.core.sources.edition_overlap import find_overlap
from longdive.core.sources.editions import setting_of
from longdive.core.text.sentences import split_passages
from longdive.core.text.words import keyword_terms, terms

_CHARS_A_SURE_LOOK = 1700


def rank_passages(
    snapshots: Sequence[Snapshot],
    queries: Sequence[str],
    *,
    chars: int,
    seen: Collection[tuple[str, int]] = (),
    hinted: Mapping[str, Sequence[Span]] = MappingProxyType({}),
) -> list[Passage]:
    """The best unread passages, best first, within `chars` in all and spread over the sources.

    Snapshots come in search-rank order. `seen` holds the (snapshot id, start) of passages already read, and
    `hinted` the spans that the index matched, which are read first. Scores run from 0 to 1. Of sources that are
    mostly one text, one is read in full and the others where they differ.
    """
    by_id = {snapshot.id: snapshot for snapshot in snapshots}
    passages = [passage for snapshot in by_id.values() for passage in split_passages(snapshot)]
    texts = [passage.span.cut(by_id[passage.snapshot_id].text) for passage in passages]
    asked = [found for query in queries if (found := set(keyword_terms(query)))]
    scores = _match(passages, texts, by_id, asked)
    for index, score in enumerate(list(scores)[:-1]):
        # What follows a match under the same heading tends to go on about it without naming it again.
        this, following = passages[index : index + 2]
        if this.heading and (this.snapshot_id, this.heading) == (following.snapshot_id, following.heading):
            scores[index + 1] = max(scores[index + 1], 0.8 * score)

    def content(passage: Passage) -> tuple[str, str]:
        snapshot = by_id[passage.snapshot_id]
        return setting_of(snapshot, passage.span), passage.span.cut(snapshot.text)

    seen = set(seen)
    read = {
        index
        for index, passage in enumerate(passages)
        if any((passage.snapshot_id, sentence.start) in seen for sentence in passage.sentences)
    }
    shown = {content(passages[index]) for index in read}
    overlap = find_overlap(snapshots, passages, read, set().union(*asked))
    unread: dict[str, list[int]] = {snapshot_id: [] for snapshot_id in by_id}
    matched = set[int]()
    for index, passage in enumerate(passages):
        if index in read or index in overlap.repeated:
            continue
        start, end = passage.span
        unread[passage.snapshot_id].append(index)
        if index in overlap.marginal:
            scores[index] = 0.0
        elif any(hint.start < end and start < hint.end for hint in hinted.get(passage.snapshot_id, ())):
            scores[index] = min(1.0, scores[index] + 0.15)
            matched.add(index)

    turns = []
    for rank, indexes in enumerate(unread.values()):
        # The sort is stable, so a page that shares no word with the queries offers its opening.
        indexes.sort(key=lambda index: (index not in matched, -scores[index], len(texts[index]) < 80))
        for taken, index in enumerate(indexes):
            worth = (scores[index] + 0.05) / (1 + 0.02 * rank) / (1 + 0.15 * taken)
            # The first sources get a look whatever their words; one that matches nothing gets only a look.
            sure = index in matched or (taken == 0 and rank < max(3, chars // _CHARS_A_SURE_LOOK))
            if index in overlap.marginal:
                turns.append((True, 0.0, index))
            elif scores[index] > 0 or taken < 4:
                turns.append((not sure, -worth, index))

    chosen: list[tuple[float, Passage]] = []
    for _, cost, first in sorted(turns):
        # What editions say in one place is read together, or else one of them would pass for the only word.
        rivals = sorted(overlap.rivals.get(first, set()) - read, key=lambda index: (-scores[index], index))
        group = {index: overlap.trimmed.get(index, passages[index]) for index in [first, *rivals]}
        sizes = [passage.span.end - passage.span.start for passage in group.values()]
        if first in read or (sum(sizes[:2]) > chars and chosen):
            continue
        for (index, passage), size in zip(group.items(), sizes, strict=True):
            sentences = [s for s in passage.sentences if s.end - passage.span.start <= chars]
            if sentences and (size <= chars or not chosen) and (said := content(passage)) not in shown:
                shown.add(said)
                read.add(index)
                chars -= sentences[-1].end - sentences[0].start
                update = {"sentences": sentences, "score": scores[index]}
                chosen.append((cost, passage.model_copy(update=update)))
    return [passage for _, passage in sorted(chosen, key=lambda pair: pair[0])]


def _match(
    passages: Sequence[Passage],
    texts: Sequence[str],
    snapshots: Mapping[str, Snapshot],
    asked: Sequence[set[str]],
) -> list[float]:
    """BM25 among these passages, with all that they stand under: mostly the best query's, partly the mean."""
    if not asked or not passages:
        return [0.0] * len(passages)
    wanted = set().union(*asked)
    mean_chars = sum(map(len, texts)) / len(texts)
    above: dict[tuple[str, str], set[str]] = {}
    postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for index, (passage, text) in enumerate(zip(passages, texts, strict=True)):
        section = passage.snapshot_id, passage.heading
        if section not in above:
            above[section] = wanted.intersection(
                [*terms(label_of(snapshots[section[0]])), *heading_terms(passage.heading)]
            )
        under = above[section] | wanted.intersection(table_terms(snapshots[section[0]], passage))
        counts = Counter([*filter(wanted.__contains__, terms(text)), *under])
        damping = 1.2 * (0.5 + 0.5 * len(text) / mean_chars)
        for term, count in counts.items():
            postings[term].append((index, count / (count + damping)))

    rows = []
    for query in asked:
        row = [0.0] * len(passages)
        for term in sorted(query):
            rarity = math.log(1.5 + len(passages) / (1 + len(postings[term])))
            for index, strength in postings[term]:
                row[index] += rarity * strength
        top = max(row) or 1.0
        rows.append([score / top for score in row])
    return [0.6 * max(column) + 0.4 * sum(column) / len(column) for column in zip(*rows, strict=True)]
