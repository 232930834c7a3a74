"""The numbers that pages carry, where they are not the pages' places in the file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from longdive.adapters.documents.pdf.page import Row
from longdive.core.evidence import PAGE_LABEL

_STEADY_PAGES = 3
_LONGEST_GAP = 12
# Set apart from the rest of its line, so that "Table 3" and "Form 10" are none.
_FOLIO = re.compile(
    r"(?:^|[|·•–—] ?|(?:^| )- |\b(?:page|seite|página|p\.) ?|第 ?)"
    r"(?:(?P<series>[A-Z]{1,2}-|S)?(?P<number>[0-9]{1,4})|(?P<roman>x{0,3}(?:ix|iv|v?i{0,3}))(?<=[ivx]))"
    r"(?=(?: ?(?:/|of|von|de) ?\d{1,4})?(?:$| ?[|·•–—页]| -))",
    re.IGNORECASE,
)
_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = ["x" * tens + one for tens in range(4) for one in _ONES]


def stated_labels(pdf: Any) -> dict[int, str]:
    """What a viewer shows for each page. A name such as "Cover" cannot be cited, and counts as none."""
    try:
        labels = {index + 1: pdf.get_page_label(index).strip() for index in range(len(pdf))}
    except UnicodeError:
        return {}
    return _differing(
        {page: label for page, label in labels.items() if PAGE_LABEL.fullmatch(label)}, len(pdf)
    )


def printed_folios(lines: Iterable[tuple[int, Row]], page_count: int) -> dict[int, str]:
    """From the running heads and feet of each page. Only numbers that count along with the pages are believed."""
    pages_with: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
    for page, row in lines:
        for found in (found for phrase in row for found in _FOLIO.finditer(phrase.text)):
            number = _ROMAN.index(found["roman"].lower()) if found["roman"] else int(found["number"])
            pages_with["roman" if found["roman"] else found["series"] or "", number - page].add(page)
    runs = [(run, *key) for key, pages in pages_with.items() for run in _runs(sorted(pages))]
    labels = {}
    for run, series, shift in sorted(runs, key=lambda run: len(run[0])):  # The longest has the last word.
        if len(run) >= max(2, min(_STEADY_PAGES, page_count)):
            for page in range(run[0], run[-1] + 1):
                labels[page] = _ROMAN[page + shift] if series == "roman" else f"{series}{page + shift}"
    return _differing(labels, page_count)


def _runs(pages: list[int]) -> Iterator[list[int]]:
    """A page that opens a chapter or holds a picture or a table may give no number."""
    run: list[int] = []
    for page in pages:
        if run and page - run[-1] > _LONGEST_GAP:
            yield run
            run = []
        run.append(page)
    yield run


def _differing(labels: dict[int, str], page_count: int) -> dict[int, str]:
    """If any page has another number, one with none gets "", so that its place is not taken for its number."""
    other = {page: label for page, label in labels.items() if label.lstrip("0") != str(page)}
    return other and other | {page: "" for page in range(1, page_count + 1) if page not in labels}
