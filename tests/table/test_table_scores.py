"""The benchmark that scores a table against what people took from the same reports."""

from bench.table_scores import KEPT, fields_of, paired, scores
from longdive.core.table.types import Cell, Column, Row, Table

FIELDS = list(fields_of("binary"))


def record(outcome, *numbers):
    names = dict(zip(KEPT, ["trial", outcome, "Drug", "Placebo"], strict=True), outcome_type="binary")
    return names | dict.fromkeys(fields_of("continuous"), "") | dict(zip(FIELDS, numbers, strict=True))


def row(outcome, *numbers):
    values = zip([*KEPT[1:], *FIELDS], [outcome, "Drug", "Placebo", *numbers], strict=True)
    return Row(id=outcome, name="trial", cells={name: Cell(value=value) for name, value in values})


def test_a_record_is_right_only_with_every_number_and_every_gap_and_none_is_given_away():
    records = [record(name, 0, 7341, "", 7342) for name in ("right", "extra", "empty", "lost")]
    rows = [
        row("extra", 0, 7341, 5, 7342),
        row("right", 0, 7341, None, 7342),
        row("empty", None, 7341, None, 9),
    ]
    table = Table(columns=[Column(name=name) for name in [*KEPT[1:], *FIELDS]], rows=rows)

    pairs = paired([*records, records[0] | {"source": "not in the run"}], table)
    printed = "\n".join(scores(pairs))

    assert "all 4 numbers right: 25.0% ± 21.7% (1 of 4)" in printed
    assert "where the record has none: 1 of 3" in printed
    assert "7342" not in printed
    assert "7342" in "\n".join(scores(pairs, show_misses=True))
