"""The citations of our own reports, in any style, as plain numbers.

Whatever its words, a citation is a link to its entry: `[Berg, 2021](#source-3)`.
The entry opens with `<a id="source-3"></a>`.
"""

import re

from longdive.core.report.cited_pages import pages_pattern
from longdive.core.text.markdown import sub_prose

_ENTRY = re.compile(
    r'^<a id="source-(?P<id>\d{1,4})"></a> ?(?P<label>(?P<bracket>\\?\[)?\(?(?P<n>\d{1,4})\\?[\].)]?\s+)?',
    re.MULTILINE,
)
_PART = re.compile(r"(?<!\\)\[(?P<text>(?:\\.|[^\[\]\\\n]){0,2000}+)\](?:\(#source-(?P<id>\d{1,4})\))?")
_LINK = r"(?<!\\)\[(?:\\.|[^\[\]\\\n]){0,2000}+\]\(#source-\d{1,4}\)"
_NUMBER = r"(?<!\\)\[\d{1,4}\](?!\()"
_CITATION = re.compile(rf"(?:{_NUMBER})?{_LINK}(?:\s?(?:{_LINK}|{_NUMBER}))*")
_NO_IMAGE = re.compile(r"!(?=\[\d{1,4}\]\[\d{1,4}\])")  # As in "It works![1][2]".


def with_plain_numbers(report: str) -> str:
    """An entry keeps the number that it shows, or else is counted."""
    report = _without_pages(report)
    numbers: dict[str, int] = {}

    def entry(found: re.Match[str]) -> str:
        shown = int(found["n"] or 0)
        number = numbers.setdefault(found["id"], shown if found["bracket"] and shown else len(numbers) + 1)
        return f"[{number}] {found['label'] if shown not in (0, number) else ''}"

    def citation(found: re.Match[str]) -> str:
        cited: list[int] = []
        is_range = False
        for part in _PART.finditer(found[0]):
            number = numbers.get(part["id"], int(part["id"])) if part["id"] else int(part["text"])
            cited += range(cited[-1], number) if is_range else []
            cited.append(number)
            is_range = re.sub("</?sup>", "", part["text"]) == "–"
        return "".join(f"[{number}]" for number in dict.fromkeys(cited))

    report = _ENTRY.sub(entry, report)
    report = sub_prose(_CITATION, citation, report) if numbers else report
    return sub_prose(_NO_IMAGE, lambda _: "! ", report)


def _without_pages(report: str) -> str:
    """The page in "[2] (p. 55)" or "[2, p. 55]" is no figure of the claim."""
    pages = pages_pattern()
    after = rf"(?<=\d\])[ \xa0]\((?:{pages})\)|(?<=\d)[,，،]\s?(?:{pages})(?=\])"
    return sub_prose(re.compile(after), lambda _: "", report)
