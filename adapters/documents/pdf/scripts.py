"""Raised and lowered text. It is written with ^ and _, so that a footnote's mark never becomes a digit."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from longdive.adapters.documents.pdf.page import Run
from longdive.adapters.documents.pdf.right_to_left import RIGHT_TO_LEFT, is_right_to_left, reading_order

_SMALLER = 0.9
_READS_LEVEL = re.compile(r"st|nd|rd|th|e|er|re|ème|TM|SM|[®™©°º′*∗†‡§,.]+")
_NOTE_MARK = re.compile(r"\(?\w{1,2}\)?")
_ONE_TOKEN = re.compile(r"[-−+]?\d+(?:[.,–-]\d+)*|\w|[a-z](?:,[a-z])+|\([^()]*\)|\[[^\[\]]*\]|\W")
_ACCENTS = dict(
    zip(
        "´`¨ˆ˜¯˘ˇ˙˚¸\u0338",
        "\u0301\u0300\u0308\u0302\u0303\u0304\u0306\u030c\u0307\u030a\u0327\u0338",
        strict=True,
    )
)


def attach_scripts(runs: Sequence[Run]) -> None:
    """Moves each raised or lowered run to the baseline of the text that it touches."""
    by_height = sorted(runs, key=lambda run: run.y)
    heights = [run.y for run in by_height]
    hosts: dict[tuple[float, float], list[Run]] = {}
    previous: tuple[Run, Run] | None = None  # The last run, if it was a script, and its host.
    for index, run in enumerate(runs):
        if (level := (run.y, run.size)) not in hosts:
            near = by_height[
                bisect_left(heights, run.y - 0.7 * run.size) : bisect_left(heights, run.y + 1.2 * run.size)
            ]
            hosts[level] = [host for host in near if _may_carry(host, run)]
        host = next((host for host in hosts[level] if not host.script and _is_beside(host, run)), None)
        host = host or _note_after(runs, index, hosts[level])
        if previous and (not host or host is previous[1] or host.size < previous[1].size):
            script, carrier = previous
            is_near = carrier.left < run.left < script.right + 0.4 * carrier.size
            if is_near and run.size < _SMALLER * carrier.size and abs(run.y - carrier.y) < 0.8 * carrier.size:
                host = carrier if abs(run.y - carrier.y) > 0.08 * carrier.size else None
        if not host and index and _is_raised_mark(runs[index - 1], run):
            host = runs[index - 1]
        previous = (run, host) if host else None
        if host:
            run.lift, run.y = host.y - run.y, host.y
            run.script = "^" if run.lift > 0 else "_"


def _may_carry(host: Run, run: Run) -> bool:
    lift = (host.y - run.y) / host.size
    return 0.35 * host.size < run.size < _SMALLER * host.size and (0.13 < lift < 0.7 or -0.45 < lift < -0.08)


def _is_beside(host: Run, run: Run) -> bool:
    if host.left < run.left < host.right + 0.45 * host.size:
        return run.left > host.right - 0.5 * host.size or len(run.text) <= 4
    return len(run.text) <= 6 and -0.2 * host.size < host.left - run.right < 0.6 * host.size


def _note_after(runs: Sequence[Run], index: int, hosts: Sequence[Run]) -> Run | None:
    """The note in whose margin a mark stands."""
    mark = runs[index]
    if not hosts or index + 1 == len(runs) or not _NOTE_MARK.fullmatch(mark.text):
        return None
    before, note = runs[index - 1], runs[index + 1]
    is_first = not index or before.left > mark.left or abs(before.y - mark.y) > mark.size
    return note if is_first and note in hosts and 0 < note.left - mark.right < 4 * note.size else None


def _is_raised_mark(before: Run, run: Run) -> bool:
    """Some programs raise a mark and leave its size."""
    return (
        0.25 * before.size < before.y - run.y < 0.6 * before.size
        and abs(run.left - before.right) < 0.15 * before.size
        and len(run.text) <= 3
        and not before.script
    )


def text_of(runs: Sequence[Run]) -> str:
    """Of runs on one line, given from left to right."""
    if len(runs) == 1 and not runs[0].script:
        return runs[0].text
    plain = "".join([run.text for run in runs])
    if not plain.isascii() and RIGHT_TO_LEFT.search(plain):
        runs = reading_order(runs, is_right_to_left(plain))
    if any(run.script for run in runs):
        runs = _with_scripts_written(runs)
    parts, before = [runs[0].text], runs[0]
    for run in runs[1:]:
        gap, size = max(run.left - before.right, before.left - run.right), max(run.size, before.size)
        if (
            gap < -0.15 * size and before.text[-1:] in _ACCENTS and parts[-1]
        ):  # TeX sets an accent over its letter.
            parts[-1] = parts[-1][:-1]
            parts.append(run.text[:1] + _ACCENTS[before.text[-1]] + run.text[1:])
        elif gap < -0.15 * size and run.text in _ACCENTS:
            parts.append(_ACCENTS[run.text])
            continue
        else:
            is_apart = gap > 0.13 * size or (run.spaced and gap > 0.04 * size)
            parts.append(f" {run.text}" if is_apart and not (run.script and gap < 0.45 * size) else run.text)
        before = run
    return "".join(parts)


def _with_scripts_written(runs: Sequence[Run]) -> list[Run]:
    groups = [list(group) for _, group in groupby(runs, lambda run: bool(run.script))]
    written: list[Run] = []
    for index, group in enumerate(groups):
        if not group[0].script:
            written += group
            continue
        right, after = (
            max(run.right for run in group),
            groups[index + 1][0] if index + 1 < len(groups) else None,
        )
        runs_on = bool(after and after.text[:1].isalnum() and after.left - right < 0.13 * after.size)
        text = "".join(
            _script(sign, own, written[-1] if written else None, runs_on)
            for sign in "_^"
            if (own := [run for run in group if run.script == sign])
        )
        # A mark that opens a note stands apart from its first word.
        written.append(replace(group[0], text=text + " " * (runs_on and not written), right=right))
    return written


def _script(sign: str, runs: Sequence[Run], host: Run | None, runs_on: bool) -> str:
    level = [replace(run, y=-run.lift, script="", lift=0) for run in runs]
    if len(level) > 1:
        attach_scripts(level)
    text = text_of(level).replace("−", "-")
    is_math = any(run.font.math for run in runs) or bool(host and host.font.math)
    if sign == "_" and not is_math and (not host or host.text[-1:].isalpha()):
        return text  # People search for CO2.
    if sign == "^" and _READS_LEVEL.fullmatch(text) and not (is_math and text.isalpha()):
        return text
    is_bare = _ONE_TOKEN.fullmatch(text) and not (runs_on and host and text[-1].isalnum())
    return f"{sign}{text}" if is_bare else f"{sign}({text})"
