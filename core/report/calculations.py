"""What a report shows of a calculation: its entry among the sources, its inputs and its assumptions."""

from collections.abc import Callable, Mapping, Sequence

from longdive.core.evidence import CheckedInput, Working
from longdive.core.i18n import phrase
from longdive.core.report.cited_pages import cited_pages
from longdive.core.report.types import Evidence, Source

DOUBTS = (
    "weak_input",
    "assumed_input",
    "unchecked_input",
)  # The phrases that open the limits which it can add.

_FIGURES_NAMED = 12


def with_their_inputs(items: Sequence[Evidence], evidence: Mapping[str, Evidence]) -> list[Evidence]:
    """These, and after them the quotes that their calculations rest on."""
    found = list(items)
    for item in found:
        ids = dict.fromkeys(one.evidence for one in item.calculation.inputs) if item.calculation else {}
        found += [evidence[id] for id in ids if id and evidence[id] not in found]
    return found


def input_origin(given: CheckedInput, evidence: Mapping[str, Evidence], language: str) -> str:
    """Its cell, the number of its source, and its page."""
    if not (item := evidence.get(given.evidence)):
        return phrase(language, "in_question")
    page = cited_pages([item], language)
    return " · ".join(filter(None, [given.cell, f"[{item.source}] {page}".strip()]))


def assumption_lines(working: Working) -> list[str]:
    """The model's own words, then each line of code with the figures that it assumes."""
    by_line: dict[str, list[str]] = {}
    for one in working.assumed:
        by_line.setdefault(one.line, []).append(one.figure)
    lines = [f"{'; '.join(figures)} ({line})" for line, figures in by_line.items()]
    return list(filter(None, [working.assumptions, *lines]))


def how_computed(source: Source, language: str, named: Callable[[int], str] = str) -> str:
    """For its entry in a list of sources, in the place of an address. `named` cites a source by its number."""
    if source.sums_up_table:
        return phrase(language, "computed_from_table")
    numbers = source.inputs_from or []
    key = (
        "computed_from_sources" if numbers[1:] else "computed_from_source" if numbers else "computed_by_code"
    )
    parts = [phrase(language, key, sources=phrase(language, "comma").join(map(named, numbers)))]
    if source.inputs_from is None:
        parts.append(phrase(language, "inputs_unchecked"))
    if source.assumed:
        parts.append(phrase(language, "assumed_figures", figures=listed_figures(source.assumed, language)))
    return " · ".join(parts)


def listed_figures(figures: Sequence[str], language: str) -> str:
    more = len(figures[_FIGURES_NAMED:])
    return "; ".join(figures[:_FIGURES_NAMED]) + (
        f" {phrase(language, 'and_more', count=more)}" if more else ""
    )
