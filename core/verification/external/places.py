"""Where the claims and citations of someone else's report stand."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from longdive.core.i18n import phrase
from longdive.core.report.types import CitationCount, Unplaced
from longdive.core.text.markdown import CELL_BORDER, LABEL, blocks, mask
from longdive.core.text.sanitize import one_line
from longdive.core.verification.external.numbers import source_numbers
from longdive.core.verification.statements import Statement, plain
from longdive.core.verification.types import ExternalReport

NO_ENTRY = "the report does not list this reference"
NO_ADDRESS = "it has no web address"
_HEADING_CHARS, _MARK_CHARS = 60, 80


class Places:
    """Names a place in the body by its heading, and its paragraph or row under that."""

    def __init__(self, body: str, language: str) -> None:
        self._body, self._comma = body, phrase(language, "comma")
        self._starts, self._names = [0], [""]
        self._columns: dict[int, list[str]] = {}
        heading, paragraph, row, columns = "", 0, 0, list[str]()
        for block in blocks(body):
            if block.rank:
                heading, paragraph, within = one_line(plain(block.content), _HEADING_CHARS), 0, ""
            elif block.kind == "paragraph":
                paragraph += 1
                within = phrase(language, "in_paragraph", n=paragraph)
            elif block.kind == "thead":
                row, within, columns = 0, "", CELL_BORDER.split(body[block.start : block.end])
            elif block.kind == "tr":
                row, self._columns[block.start] = row + 1, columns
                within = phrase(language, "in_row", n=row)
            else:
                continue
            self._starts.append(block.start)
            self._names.append(self._comma.join(filter(None, [heading, within])))

    def at(self, offset: int) -> str:
        index = bisect_right(self._starts, offset) - 1
        start = self._starts[index]
        cell = len(CELL_BORDER.findall(self._body, start, offset))
        column = plain("".join(self._columns.get(start, [])[cell : cell + 1]))
        return self._comma.join(filter(None, [self._names[index], one_line(column, _HEADING_CHARS)]))


def count_citations(
    submitted: ExternalReport, claims: Sequence[Statement], unread: Mapping[str, str], places: Places
) -> CitationCount:
    """Each time that the body cites a source counts once. `unread` says why a reference was not read."""
    count, body, numbers = CitationCount(), submitted.body, source_numbers(submitted)
    spans: dict[str, list[tuple[int, int]]] = {}
    for claim in claims:  # A cell may use a citation from anywhere in its row.
        line_end = body.find("\n", claim.end) % (len(body) + 1)
        row = body.rfind("\n", 0, claim.start) + 1, line_end
        for label in claim.labels:
            spans.setdefault(label, []).append(row if claim.header else (claim.start, claim.end))
    for cited in LABEL.finditer(mask(body)):
        index = int(cited[1][1:]) - 1
        reference = submitted.references[index]
        printed = submitted.printed[index] if submitted.printed else ""
        mark, place = f"[{printed or numbers[index]}]", places.at(cited.start())
        if unread.get(reference) == NO_ENTRY:
            count.unplaced.append(Unplaced(mark=reference, reason="no_entry", place=place))
        elif unread.get(reference) == NO_ADDRESS:
            mark = one_line(f"{mark} {reference}", _MARK_CHARS)
            count.unplaced.append(Unplaced(mark=mark, reason="no_address", place=place))
        elif any(start <= cited.start() < end for start, end in spans.get(cited[1], [])):
            count.placed += 1
        else:
            count.unplaced.append(Unplaced(mark=mark, reason="no_sentence", place=place))
    return count
