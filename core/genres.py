"""Text that repeats a question's words and seldom answers it: release notes and remarks on versions."""

import re

from longdive.core.evidence import Snapshot

_RELEASE_NOTES = (
    r"what[’']?s[ _-]?new|change[ _-]?logs?|release[ _-]?notes|version history|änderungsprotokoll|"
    r"更新日志|更新记录|变更日志|发行说明|変更履歴|リリースノート"
)
_TITLE = re.compile(_RELEASE_NOTES, re.IGNORECASE)
_PATH = re.compile(rf"/(?:(?i:{_RELEASE_NOTES})|CHANGES|HISTORY|NEWS)(?:\.\w+|/[^/]*)?$")
_ABOUT_VERSIONS = re.compile(
    rf"{_RELEASE_NOTES}|\b(?:new (?:in|features?)|what is new|change[ds]|added|introduced|removed|"
    r"deprecated|releases?d?|versions?|latest|upgrad\w+|neu\w{0,2})\b|\d\.\d|版本|新增|更新|新功能|新特性",
    re.IGNORECASE,
)
_RETIRED = re.compile(r"\b(?:is|been) deprecated\b|Deprecated since|\bis being retained\b|已弃用|已废弃")
ASIDE = re.compile(
    r"(?:(?:New|Added|Changed) in version|Deprecated since|Source code:|See also\b|Availability:|"
    r"Raises an auditing|Part of the Stable ABI|\((?:Contributed|Patch)|Last updated)"
)


def is_about_versions(question: str) -> bool:
    return _ABOUT_VERSIONS.search(question) is not None


def genre_weight(question: str, snapshot: Snapshot) -> float:
    """Under 1 for a source that tells how things used to be, unless the question asks for that."""
    if is_about_versions(question):
        return 1.0
    if _TITLE.search(snapshot.title) or _PATH.search(snapshot.url):
        return 0.6
    return 0.8 if _RETIRED.search(snapshot.text, 0, 500) else 1.0
