"""Fractions, roots and the limits of sums are set in two dimensions. This writes each on one line."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from longdive.adapters.documents.pdf.page import Font, Rect, Run
from longdive.adapters.documents.pdf.scripts import attach_scripts, text_of

_TAKES_LIMITS = re.compile(r"[∑∏∐⋃⋂⋀⋁⨁⨂∫]|(?:arg ?)?(?:lim|max|min|sup|inf)$")
_SIMPLE = re.compile(r"[\d.]+|\w")
_AXIS = 0.25  # How far above the baseline the bar of a fraction lies, in font sizes.
_MAX_BARS = 400


def fold_formulas(runs: list[Run], rules: Sequence[Rect]) -> list[Run]:
    """The runs are in the order of the file, which draws a numerator just before its denominator."""
    if not any(run.font.math for run in runs):
        return runs
    runs = list(runs)
    for sign in [run for run in runs if _TAKES_LIMITS.match(run.text)]:
        if sign in runs:
            _fold_limits(runs, runs.index(sign))
    for bar in sorted(rules, key=lambda rule: rule.width)[:_MAX_BARS]:
        _fold_bar(runs, bar)
    return runs


def _stretch(runs: Sequence[Run], start: int, step: int, belongs: Callable[[Run], bool]) -> list[Run]:
    found = []
    while 0 <= start < len(runs) and belongs(runs[start]):
        found.append(runs[start])
        start += step
    return found[::step]


def _written(runs: Sequence[Run]) -> str:
    copies = [replace(run) for run in runs]
    attach_scripts(copies)
    text = text_of(sorted(copies, key=lambda run: run.left))
    return text if _SIMPLE.fullmatch(text) else f"({text})"


def _fold_limits(runs: list[Run], index: int) -> None:
    sign = runs[index]

    def limit(start: int, step: int, side: int) -> list[Run]:
        return _stretch(
            runs,
            start,
            step,
            lambda run: run.size < 0.9 * sign.size and 0.45 < side * (run.y - sign.y) / sign.size < 2.2,
        )

    def if_centred(found: list[Run]) -> list[Run]:
        is_centred = found and abs(found[0].left + found[-1].right - sign.left - sign.right) < sign.size
        return found if is_centred else []

    # PDFium may put the sign in the middle of a limit that begins further left.
    before = limit(index - 1, -1, -1)
    after = limit(index + 1, 1, -1) if before else []
    upper = if_centred([*before, *after])
    lower = if_centred(limit(index + 1 + len(after if upper else ()), 1, 1))
    if not lower:  # Beside an integral sign, they stand further from the line than other scripts.
        beside = _stretch(
            runs, index + 1, 1, lambda run: run.size < 0.9 * sign.size and abs(run.y - sign.y) < 2 * sign.size
        )
        if upper or not beside or sign.text.isascii():
            return
        upper, lower = [run for run in beside if run.y < sign.y], [run for run in beside if run.y >= sign.y]
    parts = [sign, *upper, *lower]
    text = sign.text + "".join(f"{mark}{_written(own)}" for mark, own in (("_", lower), ("^", upper)) if own)
    first = min(map(runs.index, parts))
    runs[first : first + len(parts)] = [
        replace(sign, text=text, left=min(run.left for run in parts), right=max(run.right for run in parts))
    ]


def _fold_bar(runs: list[Run], bar: Rect) -> None:
    def lies(run: Run, side: int) -> bool:
        height = side * (run.y - bar.top) / run.size
        return bar.left - 1 <= run.left and run.right <= bar.right + 1 and 0 < height < 2.4

    below = [
        index for index, run in enumerate(runs) if index and lies(run, 1) and not lies(runs[index - 1], 1)
    ]
    for index in below:
        under, before = _stretch(runs, index, 1, lambda run: lies(run, 1)), runs[index - 1]
        over = _stretch(runs, index - 1, -1, lambda run: lies(run, -1))
        size = max(run.size for run in (*under, *over))
        if before.text == "√" and abs(before.right - bar.left) < 2:
            y = max(under, key=lambda run: run.size).y
            runs[index - 1 : index + len(under)] = [
                replace(before, text=f"√{_written(under)}", right=bar.right, y=y)
            ]
            return
        if over and _fills(bar, over, under, size):
            text = f"{_written(over)}/{_written(under)}"
            host = _host(runs, index - len(over) - 1, index + len(under), bar) or over[0]
            size = host.size if abs(host.y - _AXIS * host.size - bar.top) < 0.15 * host.size else size
            fraction = Run(
                f"({text})", bar.left, bar.right, bar.top + _AXIS * size, size, Font(math=True), over[0].order
            )
            runs[index - len(over) : index + len(under)] = [fraction]
            return


def _fills(bar: Rect, over: Sequence[Run], under: Sequence[Run], size: float) -> bool:
    """A fraction's bar is as wide as the wider of its parts, and both are centred on it."""
    edges = [(min(run.left for run in part), max(run.right for run in part)) for part in (over, under)]
    return (
        all(abs(left + right - bar.left - bar.right) < 0.8 * size for left, right in edges)
        and max(right - left for left, right in edges) > bar.width - 0.7 * size
    )


def _host(runs: Sequence[Run], before: int, after: int, bar: Rect) -> Run | None:
    beside = [runs[index] for index in (before, after) if 0 <= index < len(runs)]
    return min(beside, key=lambda run: abs(run.y - _AXIS * run.size - bar.top), default=None)
