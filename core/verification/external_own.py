"""Our own reports, as `check` is given them again."""

import re
from typing import get_args

from longdive.core.i18n import catalogue, phrase
from longdive.core.report.background import without_background_marks
from longdive.core.report.types import Verdict


def without_marks(report: str) -> str:
    """One of our own reports without what it says of itself, which its sources cannot bear out.

    Anyone can call a claim background, so in any report those marks go, and what they covered is checked.
    """
    report = without_background_marks(report)
    for language in catalogue():
        verdicts = "|".join(phrase(language, verdict) for verdict in get_args(Verdict))
        counts = re.compile(rf"^\*{phrase(language, 'claims')}[:：] ?\d+ (?:{verdicts}).*\*$", re.MULTILINE)
        if found := counts.search(report):
            title, body = report.partition("\n")[0], report[found.end() :]
            limits, sources = phrase(language, "limits"), phrase(language, "sources")
            body = re.sub(rf"\n## {limits}\n\n(?:- .*\n)+(?=\n## {sources}\n)", "", body)
            body = re.sub(rf"\A\n\n> \*\*{phrase(language, 'gaps')}\*\*(?:\n> - .*)*", "", body)
            return title + re.sub(rf" ⚠ \((?:{verdicts})\)", "", body)
    return report
