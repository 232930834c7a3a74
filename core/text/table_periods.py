"""The period of a row in a table whose columns name none: the rows around it give it."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from longdive.core.evidence import Span

YEAR_DIGITS = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?!\d)")
_DAY = re.compile(r"\b\d\d?(?:st|nd|rd|th|\.)?[ ,./]+(?:\w{1,9}[ ,./]+)?(?:1[89]|20)\d\d\b")
_DATED_ROW = re.compile(rf"^\| ((?=[^|\n]*{YEAR_DIGITS.pattern})[^|\n]{{4,80}}) \|(.*)", re.MULTILINE)


class Periods(NamedTuple):
    rows: list[Span]
    labels: list[str]
    opens_part: list[bool]  # It has no other cell, as "Year ended June 30, 2023".

    @classmethod
    def of(cls, text: str, body: Span) -> "Periods":
        found = cls([], [], [])
        for row in _DATED_ROW.finditer(text, *body):
            label, opens_part = row[1], not row[2].strip("| ")
            is_dated = (
                YEAR_DIGITS.fullmatch(label.rstrip(":)")[-4:])
                if opens_part
                else label[0].isalpha() and _DAY.search(label)
            )
            if is_dated:
                found.rows.append(Span(*row.span()))
                found.labels.append(label.rstrip(":"))
                found.opens_part.append(opens_part)
        return found

    def around(self, rows: Span) -> tuple[str, ...]:
        """The label of their part, or the balances that they lead from and to."""
        above = bisect_right(self.rows, rows.start, key=lambda row: row.start) - 1
        below = bisect_left(self.rows, rows.end, key=lambda row: row.end)
        if above < 0 or rows.start < self.rows[above].end:
            return ()
        if self.opens_part[above]:
            return (self.labels[above],)
        if below == len(self.rows) or self.opens_part[below]:
            return ()
        return (f"{self.labels[above]} → {self.labels[below]}",)
