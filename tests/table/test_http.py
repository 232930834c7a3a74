"""Tables over HTTP, and what the grid is sent."""

import httpx2
import pytest

from longdive.core.table.plan import CONDITION, row_id
from longdive.core.table.types import MOST_ROWS, Column
from tests.support.stored_tables import MARKUP, StoredTable, trials
from tests.support.web_app import origin, pages_only


@pytest.fixture
async def site(new_client, tmp_path):
    client = new_client(LONGDIVE_DATABASE_URL=f"sqlite:///{tmp_path}/own.db")
    async with (
        pages_only(client) as url,
        httpx2.AsyncClient(base_url=url, timeout=120, trust_env=False) as http,
    ):
        yield http, await client._session.store()


async def test_a_table_and_its_quotes_are_the_same_before_and_after_it_is_published(site):
    http, store = site
    run, alpha, answers = trials(store, "t"), row_id("Alpha"), []
    for _ in range(2):
        table = (await http.get("/api/v1/runs/t/table")).json()
        one = (await http.get("/api/v1/runs/t/table", params={"row": alpha})).json()
        cell = (await http.get(f"/api/v1/runs/t/table/evidence?row={alpha}&column=share")).json()
        answers.append((table, one, cell))
        report = run.publish()

    assert answers[0] == answers[1] and table == report.table.model_dump()
    assert (one["rows"], one["left_out"]) == (table["rows"][:1], [])
    assert [column["name"] for column in cell["columns"]] == ["share", "patients", "deaths"]
    quotes = {item["quote"]: item for item in cell["evidence"]}
    assert set(quotes) == {"| All | 1000 |", "The Alpha trial gives 50."}
    assert quotes["| All | 1000 |"]["page"] == 3 and "Randomised" in quotes["| All | 1000 |"]["table_header"]
    why = (await http.get("/api/v1/runs/t/table/evidence", params={"row": row_id("Mice")})).json()
    assert why["left_out"] and [item["quote"] for item in why["evidence"]] == ["We enrolled mice."]
    for path in f"t/table/evidence?row={alpha}&column=x", "t/table/evidence?row=x", "other/table":
        assert (await http.get(f"/api/v1/runs/{path}")).status_code == 404
    http.cookies.clear()
    assert (await http.get(f"{origin(http.base_url)}/api/v1/runs/t/table")).status_code == 401


async def test_the_grid_is_sent_only_the_rows_that_changed_until_the_plan_does(site):
    http, store = site
    run, cursor = trials(store, "t"), ""

    async def news():
        nonlocal cursor
        sent = (await http.get("/runs/t/grid", params={"cursor": cursor})).json()
        cursor = sent["cursor"]
        return sent["tasks"], [row["cells"][0][0] for row in sent["rows"]]

    assert await news() == (None, ["Alpha", "Béta", f"Gamma {MARKUP}", "Waiting"])
    assert await news() == ([], [])
    run.fill("Waiting", {CONDITION: run.found("Waiting", True)})
    assert await news() == ([row_id("Waiting")], ["Waiting"])
    run.add_row("Late")
    assert (await news())[1][3:] == ["Waiting", "Late"]
    run.replan(2, run.plan.model_copy(update={"removed": [row_id("Alpha")]}))
    assert await news() == (None, ["Béta", f"Gamma {MARKUP}", "Waiting", "Late"])
    assert (await http.get("/runs/t/grid", params={"cursor": "1-1-0:x"})).status_code == 422


async def test_a_formula_shows_the_same_decimals_in_every_row(site):
    http, store = site
    run = trials(store, "t")
    given = {"patients": run.found("Waiting", 300), "deaths": run.found("Waiting", 4)}
    run.fill("Waiting", given | {CONDITION: run.found("Waiting", True)})

    rows = (await http.get("/runs/t/grid")).json()["rows"]
    assert [row["cells"][3][0] for row in rows] == ["5.00%", "", "", "1.33%"]


async def test_each_kind_of_cell_is_told_apart_in_words(site):
    http, store = site
    run = trials(store, "t")

    async def labels(id="t"):
        rows = (await http.get(f"/runs/{id}/grid")).json()["rows"]
        return [[cell[2] for cell in row["cells"]] for row in rows]

    assert await labels() == [
        ["", "", "", "", "unsupported"],
        ["", "", "not reported", "not calculable", ""],
        ["not confirmed", "", "sources disagree", "not calculable", "not read"],
        ["waiting", "", "", "", ""],
    ]
    run.replan(2, run.plan.model_copy(update={"columns": [*run.plan.columns, Column(name="added")]}))
    assert (await labels())[0][-1] == "waiting"
    run.publish()
    assert (await labels())[3] == [
        "not reached",
        "not read",
        "not read",
        "not calculable",
        "not read",
        "not read",
    ]
    digest = StoredTable(store, "d", [Column(name="patients", type="number")], ["A"], quotes_only=True)
    digest.fill("A", {"patients": digest.found("A", "We enrolled 9.", verdict="unchecked")})
    assert await labels("d") == [["", "best quote"]]


async def test_the_reader_leaves_the_table_to_the_grid_and_the_download_holds_it(site):
    http, store = site
    run = trials(store, "t")
    label = run.quote("Alpha", "It was the largest.")[0]
    run.publish(f"Alpha is the largest [{label}].\n\n## Later\n\nIt still is [{label}].")
    page = (await http.get("/runs/t")).text
    saved = (await http.get("/api/v1/runs/t/export?format=html")).text

    places = [page.index(text) for text in ("Alpha is the largest", 'class="grid"', "It still is")]
    assert places == sorted(places) and "No effect" not in page and "We enrolled mice." in page
    assert "<td>No effect" in saved and "<mark>The Béta trial gives 90.</mark>" in saved
    assert "<script" not in saved and "<img src=x" not in page + saved


async def test_a_bad_table_is_refused_and_starts_no_run(site):
    http, _ = site
    for body, status, said in [
        ({"columns": ["size:huge"]}, 400, "is not a type"),
        ({"columns": [{"name": "size", "given": True}]}, 422, "given"),
        ({"rows": ["a"] * (MOST_ROWS + 1)}, 422, "at most 2000"),
        ({"rows_file": "rows.csv"}, 422, "rows_file"),
        ({"settings": {"allow_hosts": ["a"]}}, 400, "cannot set"),
    ]:
        reply = await http.post("/api/v1/tables", json={"question": "Which trials?"} | body)
        assert (reply.status_code, said in reply.json()["detail"]) == (status, True), reply.text
    assert (await http.get("/api/v1/runs")).json() == []
