"""The numbers of Word's lists and headings, which it counts as it shows them and does not save."""

import re
from collections import defaultdict

from longdive.adapters.documents import rich_text
from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.office import attribute
from longdive.adapters.documents.word_text import value

_SERIES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


def _depth(element: Element) -> int:
    return int(attribute(element, "ilvl") or 0)


class Numbering:
    """Lists of one scheme count on from each other, unless one of them sets its own start."""

    def __init__(self, root: Element) -> None:
        schemes = {attribute(found, "abstractNumId"): found for found in root.iterfind("{*}abstractNum")}
        # A scheme may only point to the one that defines its list style.
        by_style = {name: found for found in schemes.values() if (name := value(found, "styleLink"))}
        self.schemes: dict[str, Element] = {}
        self.levels: dict[str, dict[int, Element]] = {}
        self.restarts: dict[tuple[str, int], int] = {}
        self.counts: defaultdict[Element, dict[int, int]] = defaultdict(dict)  # By scheme and depth.
        for found in root.iterfind("{*}num"):
            list_id = attribute(found, "numId") or ""
            scheme = schemes.get(value(found, "abstractNumId"), found)
            self.schemes[list_id] = scheme = by_style.get(value(scheme, "numStyleLink") or "", scheme)
            self.levels[list_id] = {
                _depth(one): one for one in (*scheme.iter("{*}lvl"), *found.iter("{*}lvl"))
            }
            for override in found.iterfind("{*}lvlOverride"):
                if start := value(override, "startOverride"):
                    self.restarts[list_id, _depth(override)] = int(start)

    def next(self, list_id: str, depth: int) -> str:
        """What Word shows before the next paragraph of a list, such as "2." or "Theorem 3.1"."""
        levels = self.levels.get(list_id, {})
        if (level := levels.get(depth)) is None:
            return ""
        counts = self.counts[self.schemes[list_id]]
        for above in range(depth):
            counts.setdefault(above, _start(levels.get(above, level)))
        following = counts[depth] + 1 if depth in counts else _start(level)
        counts[depth] = self.restarts.pop((list_id, depth), following)
        for deeper in range(depth + 1, 9):
            counts.pop(deeper, None)
        if value(level, "numFmt") == "bullet":
            return "-"

        def counter(place: re.Match[str]) -> str:
            own_depth = int(place[1]) - 1
            count, series = counts.get(own_depth, 1), value(levels.get(own_depth, level), "numFmt") or ""
            if series == "decimalZero":
                return f"{count:02}"
            is_legal = level.find("{*}isLgl") is not None  # Article IV has section 4.1.
            return rich_text.numeral(count, "1" if is_legal else _SERIES.get(series, "1"))

        return re.sub(r"%([1-9])", counter, value(level, "lvlText") or "")


def _start(level: Element) -> int:
    return int(value(level, "start") or 1)
