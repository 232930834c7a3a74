"""The many ways in which models write a label, brought to the one that a report is built from."""

import re
from collections.abc import Collection

from longdive.core.text.markdown import HIDDEN, URL, as_citations, mask, splice, sub_prose

_LONGEST_RANGE = 50

_SPACE = r"[^\S\n]"
_DASH = rf"{_SPACE}?[-‐‑–—~～]{_SPACE}?"
_ITEM = rf"\^?E ?([0-9]{{1,9}})(?:{_DASH}E?([0-9]{{1,9}}))?"
_SEE = r"see(?: also)?|cf\.|e\.g\.,?|sources?|evidence|notes?|来源|见"
_JOINT = rf"(?:{_SPACE}|[,;，、；،؛&/*和と]|\b(?:and|und|et|y|и)\b|{_SEE})*+"
_PAD = rf"(?:{_SPACE}|[*_])*+"
_ITEMS = rf"{_ITEM}(?:{_JOINT}{_ITEM})*(?:†[^\]】\n]*|, pp?\. ?[\d–-]+)?{_PAD}"
_GROUP = rf"{_PAD}(?:(?:{_SEE})[:：]?{_PAD})?{_ITEMS}"
_NAMED = rf"{_PAD}[^\W\d_]{{1,20}}{_SPACE}?[:：]{_PAD}{_ITEMS}"  # "Source:", in whatever language.
_CITATION = re.compile(
    rf"\[\[{_GROUP}\]\]|\[{_GROUP}\]{_DASH}\[{_GROUP}\]|[\[【［〔](?:{_GROUP}|{_NAMED})[\]】］〕]"
    rf"|(?P<round>[(（]{_GROUP}[)）])"
    r"|[\[【［〔](?P<remark>[^\[\]【】［］〔〕\n\x1a]{1,300})[\]】］〕](?!\(http)",
    re.IGNORECASE,
)
_IN_REMARK = re.compile(rf"(?<![A-Za-z0-9])(?=E[0-9]){_ITEM}(?![A-Za-z0-9])")
_ESCAPED = re.compile(rf"(?<!\\)\\++\[({_GROUP}|{_NAMED})\\?\]", re.IGNORECASE)
_LISTED = re.compile(r"[(（]((?:\[E\d+\][ ,;，、]*)+)[)）]|((?:\[E\d+\][ ,;，、]*)+\[E\d+\])")


def normalise_citations(text: str, labels: Collection[str]) -> str:
    """Rewrite [E1, E2], [E1-E3], (E1), 【E1】, [Quelle: E1] and the like as [E1][E2].

    Other words between the brackets stay: [E1, for 2019 only] becomes ([E1], for 2019 only).
    """
    escaped = _ESCAPED.finditer(mask(text, keep_maths=True))
    text = splice(text, ((*match.span(), f"[{match[1]}]") for match in escaped))
    prose = URL.sub(lambda url: HIDDEN * len(url[0]), mask(text))
    text = splice(text, _rewritten(prose, labels))
    return sub_prose(_LISTED, lambda match: as_citations(re.findall(r"E\d+", match[0])), text)


def _rewritten(prose: str, labels: Collection[str]) -> list[tuple[int, int, str]]:
    edits, position = [], 0
    while match := _CITATION.search(prose, position):
        position = match.end()
        if remark := match["remark"]:
            if _cites(remark, labels):
                cited_in_place = _IN_REMARK.sub(lambda item: as_citations(_labels(item[0], labels)), remark)
                edits.append((*match.span(), f"({cited_in_place.strip()})"))
            else:
                position = match.start() + 1
            continue
        cited = _labels(re.sub(r"[\[\]]|†.*", "", match[0]), labels)
        # In round brackets, E621 may be a food additive.
        if HIDDEN not in match[0] and (not match["round"] or any(label in labels for label in cited)):
            edits.append((*match.span(), as_citations(cited)))
    return edits


def _cites(remark: str, labels: Collection[str]) -> bool:
    """Not so in [the E6 motorway], where a word follows, or in [additive E621], which no note has."""
    items = list(_IN_REMARK.finditer(remark))
    if not items or re.match(r"\s*[\w)）]", remark[items[-1].end() :]):
        return False
    opens = not remark[: items[0].start()].strip(" *_")
    return opens or any(label in labels for item in items for label in _labels(item[0], labels))


def _labels(items: str, known: Collection[str]) -> list[str]:
    cited = []
    for first, last in re.findall(_ITEM, items, re.IGNORECASE):
        low, high = int(first), int(last or first)
        between = range(low + 1, high) if high - low <= _LONGEST_RANGE else ()
        cited += [f"E{low}", *(f"E{n}" for n in between if f"E{n}" in known), f"E{high}"]
    return cited
