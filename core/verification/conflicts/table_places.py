"""A figure that a table has, but in another row or column than the claim names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from longdive.core.verification.conflicts.mentions import Mention, label_terms, mentions_in
from longdive.core.verification.conflicts.rivals import allows, has_same_digits
from longdive.core.verification.fact_match import ParsedText, parse_text
from longdive.core.verification.table_cells import Cell

# What ties a figure to the name after it: "437 in 2023", "12% with placebo".
_TIE = re.compile(
    r"\)? ?(?:\([^()]*\) )?(?:(?!than|and|but|from|vs|as )[\w-]+ ){0,2}?(?:in|for|at|as of|with|on|among|under|during) "
)
_CLAUSE_END = re.compile(
    r"[;,:()]|\b(?:and|but|while|whereas|than|versus|vs|against|compared|from|to|up|down)\b"
)
_ELSEWHERE = re.compile(r"\b(?:from|than|versus|vs\.?|against|compared (?:with|to)|by) (?:\w+ )?$")
_NOT_WHEN = re.compile(
    r"\b(?:since|before|after|until|into|entering|start of|beginning of) ¦|¦ (?:\w+ )?(?:report|filing|10-|release)"
)
_RELATIVE = re.compile(r"\b(?:earlier|before|prior|previous\w*|later|after|following|ago|next|last)\b")


def misplaced(
    mention: Mention, claim: ParsedText, matches: Sequence[Mention], claimed: Sequence[Mention]
) -> str:
    """The cell that the claim names, if each place where the source has its figure is another one."""
    if not mention.amounts or mention.amounts[0].loose or not all(match.cell for match in matches):
        return ""
    right = []
    for cell in dict.fromkeys(match.cell for match in matches if match.cell):
        named = _named_column(mention, claim, cell, claimed) or _named_row(mention, claim, cell, claimed)
        is_same_sort = named and ("%" in named.value) == ("%" in cell.value)
        if not (named and is_same_sort) or _holds(named, [mention], claim.language):
            return ""
        right.append(named)
    words = label_terms(f"{claim.caption} ; {claim.text}", claim.language)
    return max(right, key=lambda cell: len(words & label_terms(cell.label, claim.language))).described


def at_named_place(mention: Mention, claim: ParsedText, quoted: Sequence[Mention]) -> str:
    """The cell whose row and column are all that a report's cell says of itself, if that has another figure."""
    label = claim.text.partition(" | ")[0]
    if not mention.header or mention.start < len(label) or " | " not in claim.text:
        return ""
    words = label_terms(f"{label} ; {mention.header}", claim.language)
    cells = []
    for cell in dict.fromkeys(other.cell for other in quoted if other.cell and other.amounts):
        own = label_terms(f"{cell.label} ; {cell.header}", claim.language)
        if own <= words <= own | label_terms(f"{cell.about} ; {cell.part}", claim.language):
            cells.append(cell)
    # A cell with more figures than the source's has worked some out, and one in other units has converted them.
    mine = [other for other in mentions_in(claim) if other.start > len(label)]
    for cell in cells:
        theirs = [other for other in quoted if other.cell == cell]
        if len(mine) != len(theirs) or any(allows(mention, o) or has_same_digits(mention, o) for o in theirs):
            return ""
        if not any(a.measure == b.measure for a in mention.amounts[:1] for o in theirs for b in o.amounts):
            return ""
    return cells[0].described if cells else ""


def misdated(date: Mention, claimed: Sequence[Mention], matches: Mapping[Mention, Sequence[Mention]]) -> str:
    """The header over the claim's figures, if they all stand under another date than its only one."""
    places = [match for mention in claimed if not mention.dates for match in matches[mention]]
    headers = {match.cell.header: None for match in places if match.cell}
    if not headers or not all(match.cell for match in places) or sum(bool(m.dates) for m in claimed) > 1:
        return ""
    if _ELSEWHERE.search(date.before) or _NOT_WHEN.search(f"{date.before}¦{date.after}"):
        return ""
    for header in headers:
        dates = [mention for mention in mentions_in(parse_text(header, "en")) if mention.dates]
        is_fiscal = not date.dates[0].month and date.anchor in label_terms(header, "en")
        if not dates or is_fiscal or any(map(date.says, dates)):
            return ""
    return next(iter(headers))


def _named_column(mention: Mention, claim: ParsedText, cell: Cell, claimed: Sequence[Mention]) -> Cell | None:
    cells = [other for other in cell.table.cells(cell.row) if re.search(r"\d", other.value)]
    names = {other: label_terms(other.header, claim.language) for other in cells}
    return _named(mention, claim, cell, names, claimed, wholly=False)


def _named_row(mention: Mention, claim: ParsedText, cell: Cell, claimed: Sequence[Mention]) -> Cell | None:
    names = {other: label_terms(other.label, claim.language) for other in cell.table.column(cell.column)}
    return _named(mention, claim, cell, names, claimed, wholly=True)


def _named(
    mention: Mention,
    claim: ParsedText,
    cell: Cell,
    names: dict[Cell, frozenset[str]],
    claimed: Sequence[Mention],
    *,
    wholly: bool,
) -> Cell | None:
    """Another cell of the same row or column that the claim's words fit, where they do not fit this one."""
    if cell not in names:
        return None
    tie = _TIE.match(mention.after)
    tied = _CLAUSE_END.split(re.sub(r"(?<=\d), (?=\d{4})", " ", mention.after[tie.end() :]))[0] if tie else ""
    rest = f"{claim.caption} ; {claim.text[: mention.start]} ; {claim.text[mention.end :]}"
    everywhere = label_terms(rest, claim.language)
    for words, is_tied in ((label_terms(tied, claim.language), True), (everywhere, False)):
        own = names[cell] & words
        # A name must say more than this cell's does, and leave out nothing of what the claim has of that.
        fitting = [
            other
            for other, name in names.items()
            if name & words > own and _is_meant(name, names[cell], words, wholly=wholly)
        ]
        if not fitting:
            continue
        best = max(fitting, key=lambda other: (len(names[other] & words), -len(names[other])))
        if is_tied and not _RELATIVE.search(tied):
            return best
        others = [other for other in claimed if other is not mention]
        is_elsewhere = _ELSEWHERE.search(mention.before) or _RELATIVE.search(mention.after[:30])
        if is_elsewhere or any(_holds(other, others, claim.language) for other in fitting):
            return None
        telling = (names[best] - names[cell]) & words
        is_year = not wholly and any(re.fullmatch(r"#\d{4}", term) for term in telling)
        return best if is_year or claim.caption or _is_subject(mention, telling, cell, claim) else None
    return None


def _is_meant(name: frozenset[str], own: frozenset[str], words: frozenset[str], *, wholly: bool) -> bool:
    """A row's label must be there whole. Of a header, a year or most of what tells it from the other will do."""
    if wholly:
        return name <= words
    telling = name - own
    years = {term for term in telling if re.fullmatch(r"#\d{4}", term)}
    if years and any(re.fullmatch(r"#\d{4}", term) for term in own):
        return years <= words
    telling = frozenset(term for term in telling if not term.startswith("#") and len(term) > 1) or telling
    return len(telling & words) * 2 > len(telling) and bool(own - name)


def _is_subject(mention: Mention, name: frozenset[str], cell: Cell, claim: ParsedText) -> bool:
    """Whether hardly any other word stands nearer to the figure, which could name its own cell in other words."""
    nearest = max((mention.near.get(term, 0) for term in name), default=0)
    placing = label_terms(f"{cell.label} ; {cell.header} ; {cell.about} ; {cell.part}", claim.language)
    others = label_terms(mention.before, claim.language) - placing - name
    nearer = [term for term in others if mention.near.get(term, 0) > nearest and not term.startswith("#")]
    return nearest > 0 and len(nearer) <= 1


def _holds(cell: Cell, claimed: Sequence[Mention], language: str) -> bool:
    written = mentions_in(parse_text(cell.value, language))
    stated = [replace(mention, figures=cell.readings(mention.figures)) for mention in written]
    return not stated or any(mine.says(theirs) for mine in claimed for theirs in stated)
