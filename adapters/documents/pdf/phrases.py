"""Runs into phrases, and phrases into rows."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

from longdive.adapters.documents.pdf.page import Phrase, Printed, Rect, Row, Run
from longdive.adapters.documents.pdf.right_to_left import RIGHT_TO_LEFT
from longdive.adapters.documents.pdf.scripts import attach_scripts, text_of

BULLETS = "•◦▪‣●○■□➢➤►·∙\uf0b7\uf0a7\uf0d8\uf0fc"
_CURRENCY = re.compile(r"\(?[A-Z]{0,3}[$€£¥₹]\(?")
_CLOSING = re.compile(r"[)%]+")
_AMOUNT = re.compile(r"[(\-−–+$€£¥]*\d[\d.,]*[)%]*|[—–-]+%?")
_LEADER = re.compile(r"(?: ?[.·…_]){4,} ?")
_MARKER = re.compile(rf"[{BULLETS}*†‡☐☑☒✓✗o–-]|\(?(?:\d{{1,2}}|[a-z]|[ivx]{{1,4}})[.)]|\[\w{{1,8}}\]")

P = TypeVar("P", bound=Printed)


def on_baselines(texts: Iterable[P], tolerance: float) -> list[list[P]]:
    """From top to bottom, and each from left to right. The tolerance is in font sizes."""
    rows: list[list[P]] = []
    for text in sorted(texts, key=lambda text: text.y):
        if rows and text.y - rows[-1][0].y <= tolerance * min(text.size, rows[-1][0].size):
            rows[-1].append(text)
        else:
            rows.append([text])
    for row in rows:
        row.sort(key=lambda text: text.left)
    return rows


def rows_of(phrases: Iterable[Phrase]) -> list[Row]:
    return on_baselines(phrases, 0.42)


def phrase_of(runs: list[Run]) -> Phrase:
    first = runs[0]
    if len(runs) == 1:
        return Phrase(runs, text_of(runs), first.left, first.right, first.y, first.size, first.order)
    main = max(runs, key=lambda run: 0 if run.script else run.right - run.left)
    right, order = max([run.right for run in runs]), min([run.order for run in runs])
    return Phrase(runs, text_of(runs), first.left, right, main.y, main.size, order)


def joined(row: Sequence[Phrase]) -> Phrase:
    return row[0] if len(row) == 1 else phrase_of([run for phrase in row for run in phrase.runs])


def phrases_of(runs: Sequence[Run], walls: Sequence[Rect] = ()) -> list[Phrase]:
    """`walls` are the upright rules, which part cells however close they stand."""
    attach_scripts(runs)
    phrases: list[Phrase] = []
    for line in on_baselines(runs, 0.25):
        crossing = (
            [wall.left for wall in walls if wall.top < line[0].y - 2 < wall.bottom] if len(line) > 1 else []
        )
        phrases += map(phrase_of, _parted(_without_leaders(line), crossing))
    return phrases


def _without_leaders(line: list[Run]) -> list[Run]:
    """The dots that lead the eye from a label to its figure."""
    if sum([run.text.count(".") + 3 * run.text.count("…") for run in line]) < 5:
        return line
    kept: list[Run] = []
    dots: list[Run] = []
    for run in line:
        if not run.text.strip(". ·…"):
            dots.append(run)
            continue
        kept += dots if sum(len(dot.text) for dot in dots) < 5 else []
        dots = []
        if (leader := _LEADER.search(run.text)) and leader.end() == len(run.text):
            run.right -= min(len(leader[0]) * 0.27 * run.size, run.right - run.left)
            run.text = run.text[: leader.start()]
        kept.append(run)
    return kept + (dots if sum(len(dot.text) for dot in dots) < 5 else [])


def _parted(line: list[Run], walls: Sequence[float]) -> list[list[Run]]:
    if not line:
        return []
    groups, right = [[line[0]]], line[0].right
    stretched = _stretched_space(line)
    for index in range(1, len(line)):
        before, run = line[index - 1], line[index]
        gap, size = run.left - right, max(run.size, before.size)
        if gap < 0.15 * size or (run.script and gap < 0.5 * size):
            is_apart = False
        elif walls and any(right - 1.5 < wall < run.left + 0.5 for wall in walls):
            is_apart = not _CLOSING.fullmatch(run.text)
        elif _CURRENCY.fullmatch(before.text) and _AMOUNT.match(run.text) and len(groups[-1]) == 1:
            is_apart, run.spaced = False, False
            before.right = run.left  # Accountants set the sign at the far side of the column.
        elif _CLOSING.fullmatch(run.text) and gap < 1.6 * size and _AMOUNT.fullmatch(before.text):
            is_apart, run.left = False, right
        elif _CURRENCY.fullmatch(run.text) and _is_amount(groups[-1]):
            is_apart = index + 1 < len(line) and _AMOUNT.match(line[index + 1].text) is not None
        elif (
            gap > 0.45 * size
            and not run.font.fixed
            and _AMOUNT.fullmatch(run.text)
            and _is_amount(groups[-1])
        ):
            is_apart = True
        elif index == 1 and gap < 4 * size and _opens_item(before, run):
            is_apart = False
        elif run.order > before.order + len(before.text) + 30 and not RIGHT_TO_LEFT.search(
            before.text + run.text
        ):
            is_apart = gap > 0.6 * size  # It was drawn later, as the next column is.
        else:
            widest = 1.3 if run.font.fixed or run.font.math or before.text[-1:] in ".:" else 0.85
            is_apart = gap > max(widest * size, stretched)
        if is_apart:
            groups.append([])
        groups[-1].append(run)
        right = max(right, run.right)
    return groups


def _is_amount(group: Sequence[Run]) -> bool:
    return (
        len(group) <= 4
        and _AMOUNT.fullmatch("".join([run.text for run in group if not run.script])) is not None
    )


def _opens_item(marker: Run, run: Run) -> bool:
    return bool(marker.script or _MARKER.fullmatch(marker.text)) and not _AMOUNT.fullmatch(run.text)


def _stretched_space(line: Sequence[Run]) -> float:
    """The width of a space, a little over, in a justified line whose words stand far apart."""
    if len(line) < 4:
        return 0
    gaps = sorted(
        after.left - before.right
        for before, after in pairwise(line)
        if after.text[:1].islower() and after.left - before.right > 0.4 * after.size
    )
    if len(gaps) < 2 or gaps[0] > 2.5 * line[0].size:
        return 0
    return 1.1 * gaps[1] if gaps[1] < 1.04 * gaps[0] else 0
