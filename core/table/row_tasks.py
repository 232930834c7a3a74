"""Makes a table's rows from documents or from names, and ties each row to the documents that it names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from longdive.core.knowledge import Description
from longdive.core.report.source_names import shown_urls
from longdive.core.table.plan import GivenRow, RowTask, row_id
from longdive.core.text.sanitize import one_line
from longdive.core.urls import is_web_url

_QUALIFIER_CHARS = 100


def rows_of_documents(documents: Sequence[Description]) -> list[RowTask]:
    """A file is known by its name, and a page by its title."""
    shown, titles = shown_urls(d.url for d in documents), Counter(d.title for d in documents)

    def name(document: Description) -> str:
        if is_web_url(document.url):
            return document.title if document.title and titles[document.title] == 1 else document.url
        return unquote(shown[document.url])

    return [
        RowTask(id=row_id(d.url), name=one_line(name(d), 200), documents=[d.snapshot_id], document=d.url)
        for d in documents
    ]


def named_rows(
    rows: Sequence[GivenRow],
    documents: Sequence[Description],
    chosen: Mapping[str, Sequence[str]],
    *,
    searches_web: bool,
) -> list[RowTask]:
    """`chosen` has the snapshots that a planner gave to some names, in lower case. A file's name counts for more."""
    by_name, urls = _by_name(documents), {d.snapshot_id: d.url for d in documents}
    fields = [{"": row.name} | {name: str(value) for name, value in row.values.items()} for row in rows]
    matches = Counter(name for own in fields for name, value in own.items() if value.casefold() in by_name)
    # One value that happens to be a file's name ties nothing. It takes a column that is mostly such names.
    tie = next((name for name, count in matches.most_common(1) if 2 * count >= len(rows)), None)
    tasks, seen = [], Counter[str]()
    for row, own, qualifier in zip(rows, fields, _qualifiers(rows), strict=True):
        wanted = own.get(tie or "", "")
        ids = list(by_name.get(wanted.casefold()) or chosen.get(row.name.casefold(), []))
        seen[identity := row_id(row.name.casefold(), row.values)] += 1
        tasks.append(
            RowTask(
                **dict(row),
                id=identity if seen[identity] == 1 else row_id(identity, seen[identity]),
                qualifier=qualifier,
                documents=ids,
                document=urls[ids[0]] if len(ids) == 1 else "",
                urls=[
                    value for value in own.values() if searches_web and is_web_url(value) and " " not in value
                ],
                missing="" if ids or tie is None or searches_web else wanted,
            )
        )
    return tasks


def _qualifiers(rows: Sequence[GivenRow]) -> list[str]:
    """For rows that share a name, the values of the first columns that tell them apart, or else a number."""
    namesakes: dict[str, list[int]] = {}
    for place, row in enumerate(rows):
        namesakes.setdefault(row.name.casefold(), []).append(place)
    qualifiers = [""] * len(rows)
    for places in namesakes.values():
        said: list[tuple[str, ...]] = [()] * len(places)
        for name in dict.fromkeys(name for place in places for name in rows[place].values):
            values = (one_line(str(rows[place].values.get(name, "")), _QUALIFIER_CHARS) for place in places)
            counts = Counter(said)
            longer = [
                (*own, value) if counts[own] > 1 else own for own, value in zip(said, values, strict=True)
            ]
            said = longer if len(set(longer)) > len(counts) else said
        counts = Counter(said)
        for number, (place, own) in enumerate(zip(places, said, strict=True), 1):
            qualifiers[place] = "; ".join(filter(None, [*own, str(number) if counts[own] > 1 else ""]))
    return qualifiers


def _by_name(documents: Sequence[Description]) -> dict[str, list[str]]:
    """By each of their names in lower case: address, title, and any end of the path, with its extension or without."""
    found: dict[str, list[str]] = {}
    for document in documents:
        steps = [] if is_web_url(document.url) else unquote(document.url).partition(":")[2].split("/")
        ends = ["/".join(steps[start:]) for start in range(len(steps))]
        names = {document.url, document.title, *ends, *(end.rpartition(".")[0] for end in ends)}
        for name in {name.casefold() for name in names if name}:
            found.setdefault(name, []).append(document.snapshot_id)
    return found
