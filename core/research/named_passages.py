"""Which passages are about one named thing, so that a table's row is not read from those about others."""

from collections.abc import Sequence

from longdive.core.evidence import Snapshot
from longdive.core.text.sentences import split_passages
from longdive.core.text.table_headers import table_header
from longdive.core.text.words import keyword_terms, terms

_OPENING_CHARS = 300  # A page that names the thing here, or in its title or address, is about it throughout.


def about_other_things(snapshots: Sequence[Snapshot], names: Sequence[str]) -> set[tuple[str, int]]:
    """The snapshot and start of each passage that does not name the thing, and follows none that does.

    It is empty if no passage names it, since then the sources call it something else.
    """
    if not (wanted := [found for name in names if (found := set(keyword_terms(name)))]):
        return set()

    def is_named(text: str) -> bool:
        words = set(terms(text))
        return any(2 * len(name & words) >= len(name) for name in wanted)

    others, is_known = set[tuple[str, int]](), False
    for page in snapshots:
        if is_named(f"{page.title} {page.url} {page.text[:_OPENING_CHARS]}"):
            is_known = True
            continue
        goes_on = False
        for passage in split_passages(page):
            header = table_header(page, passage.span)
            names_it = is_named(f"{passage.heading} {header} {passage.span.cut(page.text)}")
            if not (names_it or goes_on):
                others.add((page.id, passage.span.start))
            goes_on, is_known = names_it, is_known or names_it
    return others if is_known else set()
