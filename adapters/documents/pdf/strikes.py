"""Takes out the letters that a rule strikes through. A correction often follows them with no space."""

from collections import defaultdict
from collections.abc import Sequence

from longdive.adapters.documents.pdf.page import Rect, Run


class Strikes:
    def __init__(self) -> None:
        self._crossed: defaultdict[Rect, dict[Run, list[int]]] = defaultdict(dict)

    def note(self, run: Run, middles: Sequence[float], rules: Sequence[Rect]) -> None:
        """`middles` are those of its letters, and the rules are at the height of a strike."""
        if len(middles) != len(run.text):
            middles = [(run.left + run.right) / 2] * len(run.text)
        for rule in rules:
            if letters := [n for n, middle in enumerate(middles) if rule.left < middle < rule.right]:
                self._crossed[rule][run] = letters

    def without_struck(self, runs: list[Run]) -> list[Run]:
        struck: defaultdict[Run, set[int]] = defaultdict(set)
        for rule, own in self._crossed.items():
            covered = sum(
                (run.right - run.left) * len(letters) / len(run.text) for run, letters in own.items()
            )
            # A line of a chart may cross a word too, but it goes on far beyond it.
            if covered > 0.6 * rule.width:
                for run, letters in own.items():
                    struck[run].update(letters)
        if not struck:
            return runs
        for run, after in zip(runs, [*runs[1:], None], strict=True):
            if run in struck:
                run.text = "".join(letter for n, letter in enumerate(run.text) if n not in struck[run])
                if (
                    not run.text
                    and after
                    and after.y == run.y
                    and abs(after.left - run.right) < 0.1 * run.size
                ):
                    after.left, after.spaced = run.left, run.spaced
        return [run for run in runs if run.text]
