"""Makes one cell of all the values that were found for it."""

from collections.abc import Sequence

from longdive.core.table.readings import FoundValue
from longdive.core.table.types import Cell, Column, Value
from longdive.core.table.values import are_alike
from longdive.core.verdicts import Verdict
from longdive.core.verification.types import FAILED

_BEST_FIRST: list[tuple[Verdict, ...]] = [
    ("supported", "computed"),
    ("unchecked",),
    ("partial",),
    ("unsupported",),
]
_SOURCES_A_VALUE = 3


def settle_cell(column: Column, found: Sequence[FoundValue]) -> Cell:
    """Each of `found` has its verdict. Only those with the best verdict count, and only they can conflict."""
    standing = next(filter(None, ([one for one in found if one.verdict in rank] for rank in _BEST_FIRST)))
    standing = [one for one in standing if not one.is_superseded] or standing
    groups: list[list[FoundValue]] = []
    for one in sorted(standing, key=lambda one: (not one.is_best, bool(one.working))):
        if group := next((group for group in groups if are_alike(column, group[0], one)), None):
            group.append(one)
        else:
            groups.append([one])
    best, *others = map(_merged, groups)
    if rivals := [_merged(group) for group in groups[1:] if _disagree(column, groups[0][0], group[0])]:
        evidence = [label for side in [best, *rivals] for label in side.evidence]
        verdict = "supported" if best.verdict == "computed" else best.verdict
        return Cell(
            status="conflict", verdict=verdict, evidence=list(dict.fromkeys(evidence)), values=[best, *rivals]
        )
    status = "computed" if best.working else "found"
    return Cell(**dict(best), status=status, values=[] if column.kind == "text" else others)


def _disagree(column: Column, best: FoundValue, other: FoundValue) -> bool:
    """Two wordings need not, so there the judge says. Two figures do, unless the judge chose one by its date."""
    if best.verdict in FAILED:
        return False
    if column.kind == "text":
        return other.is_disputed
    return other.is_disputed or not (best.is_best and best.date and other.date and best.date != other.date)


def _merged(group: Sequence[FoundValue]) -> Value:
    evidence = [label for one in group[:_SOURCES_A_VALUE] for label in one.evidence]
    own = group[0].model_dump(include=set(Value.model_fields))
    remark = "; ".join(words.rstrip(".") for words in (group[0].remark, group[0].aside) if words)
    return Value(**own | {"evidence": list(dict.fromkeys(evidence)), "remark": remark})
