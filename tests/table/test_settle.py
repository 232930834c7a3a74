"""Several values for one cell, and the rows that names and documents make."""

import pytest

from longdive.core.evidence import Snapshot
from longdive.core.knowledge import Description
from longdive.core.research.named_passages import about_other_things
from longdive.core.table.plan import GivenRow
from longdive.core.table.readings import FoundValue
from longdive.core.table.row_tasks import named_rows, rows_of_documents
from longdive.core.table.settle import settle_cell
from longdive.core.table.types import Column


def settled(kind, *said):
    found = [
        FoundValue(column="c", evidence=[f"E{n}"], **{"verdict": "supported", **one})
        for n, one in enumerate(said, 1)
    ]
    cell = settle_cell(Column(name="c", type=kind), found)
    return cell.status, cell.value, cell.evidence


@pytest.mark.parametrize(
    ("kind", "said", "expected"),
    [
        ("number", [{"value": 40}, {"value": 40}], ("found", 40, ["E1", "E2"])),
        ("number", [{"value": 40, "is_best": True}, {"value": 44}], ("conflict", None, ["E1", "E2"])),
        ("number", [{"value": 40, "verdict": "unsupported"}, {"value": 44}], ("found", 44, ["E2"])),
        ("number", [{"value": 40, "is_superseded": True}, {"value": 44}], ("found", 44, ["E2"])),
        (
            "number",
            [{"value": 40, "date": "2022"}, {"value": 44, "date": "2023", "is_best": True}],
            ("found", 44, ["E2"]),
        ),
        (
            "number",
            [{"value": 40, "date": "2022"}, {"value": 44, "date": "2023"}],
            ("conflict", None, ["E1", "E2"]),
        ),
        (
            "number",
            [{"value": 25, "working": "40 * 62.5 / 100", "verdict": "computed"}],
            ("computed", 25, ["E1"]),
        ),
        ("boolean", [{"value": True}, {"value": False}], ("conflict", None, ["E1", "E2"])),
        (
            "text",
            [{"value": "It helped"}, {"value": "Stays fell", "is_best": True}],
            ("found", "Stays fell", ["E2"]),
        ),
        (
            "text",
            [{"value": "It helped"}, {"value": "It harmed", "is_disputed": True}],
            ("conflict", None, ["E1", "E2"]),
        ),
    ],
)
def test_values_that_stand_make_the_cell(kind, said, expected):
    assert settled(kind, *said) == expected


def documents(*urls):
    return [
        Description(snapshot_id=url, url=url, title="Report", chars=9, language="en", opening="")
        for url in urls
    ]


def test_documents_of_one_name_give_rows_that_can_be_told_apart():
    given = documents(
        "file:///a/x%20y.pdf", "file:///b/x%20y.pdf", "https://a.example/1", "https://a.example/2"
    )

    assert [row.name for row in rows_of_documents(given)] == [
        "a/x y.pdf",
        "b/x y.pdf",
        *(d.url for d in given[2:]),
    ]


def test_one_value_that_is_a_file_name_by_chance_ties_no_row_and_equal_rows_all_stay():
    rows = [
        GivenRow(name=name, values={"rank": rank}) for name, rank in [("A", 1), ("B", 2), ("C", 3), ("C", 3)]
    ]
    tasks = named_rows(
        rows, documents("file:///1.pdf", "file:///z.pdf"), {"b": ["file:///z.pdf"]}, searches_web=False
    )

    assert [(task.documents, task.missing) for task in tasks] == [
        ([], ""),
        (["file:///z.pdf"], ""),
        ([], ""),
        ([], ""),
    ]
    assert len({task.id for task in tasks}) == 4


def test_a_row_that_searches_skips_the_passages_about_other_things():
    parts = [
        f"## {name}\n\n" + f"{name} costs {n} euros a month. " * 12
        for n, name in enumerate(["Ay", "Bee", "Cee", "Dee"])
    ]
    listing = Snapshot(url="https://a.example/", title="Plans", text="\n\n".join(parts))
    own = Snapshot(url="https://b.example/", title="Bee prices", text="It costs 1 euro a month.")

    skipped = about_other_things([listing, own], ["Bee Inc."])
    assert [listing.text[start:].split()[0] for _, start in sorted(skipped)] == ["Ay", "Dee"]
    assert about_other_things([listing, own], ["蜜蜂"]) == set()
