"""Rows that researchers find."""

import re
from itertools import count

import pytest

from longdive.activities.table.merge_candidates import MergeReply, decisions_from
from longdive.adapters.temporal.connection import connect
from longdive.core.errors import UnusableReply
from longdive.core.evidence import Link, Snapshot
from longdive.core.research.checklist import entry_key
from longdive.core.table.candidates import Candidate, own_pages
from tests.scripted_model import error
from tests.support.loopback import Response
from tests.support.runs import until
from tests.support.scripts.discovery import numbered
from tests.support.scripts.research import note, sources_in, topic
from tests.support.scripts.table import row_name

QUESTION = "Which open-source vector databases exist, and how do they compare?"
ONE_STEP = {"columns": ["licence"], "max_react_tool_calls": 1, "query_variants": 1}


def lists(model, web, *rounds):
    """Each search of a researcher finds a page with the next names, which link to pages of their own."""
    rounds, numbers = [*rounds], count()

    def serve(request):
        kind, _, name = request.path[1:].partition("/")
        if kind == "search" and "vector" in request.query["q"] and "?" not in request.query["q"]:
            return Response({"results": [{"url": f"{web.url}/list/{next(numbers)}", "title": "Databases"}]})
        if kind == "list":
            names = rounds[min(int(name), len(rounds) - 1)]
            body = "".join(
                f"<p><a href='/own/{one}'>{one}</a> is on list {name} of what people store vectors in.</p>"
                for one in names
            )
        elif kind == "own":
            body = f"<p>The licence of {name} lets anyone use it, change it and pass it on.</p>"
        else:
            return None
        page = f"<html><title>Databases</title><body><article>{body}</article></body></html>"
        return Response(page, headers={"Content-Type": "text/html"})

    def read(call, reply):
        lines = [pair for some in sources_in(call).values() for pair in some if " is on list" in pair[1]]
        new = [note(n, line, []) | {"entry": line.partition(" is ")[0]} for n, line in lines]
        most = int(re.search(r"(?:up to|Stop at) (\d+)", call.system)[1])
        return reply | {"notes": [one for one in new if f"- {one['point']}" not in call.prompt][:most]}

    web.hooks.append(serve)
    model.on("read", read)
    model.on("read_part", read)


def names(rows):
    return [row.name for row in rows]


@pytest.mark.parametrize(
    "spellings",
    [
        ["pg_dump", "PG dump", "`pgdump`"],
        ["GPT-4", "gpt4", "ＧＰＴ ４"],
        ["Lay's™", "Lay’s"],
        ["A 1-2", "a 1 2"],
    ],
)
def test_plain_variants_of_a_name_are_one_candidate(spellings):
    assert len(set(map(entry_key, spellings))) == 1


def test_names_that_differ_by_a_sign_or_a_figure_stay_apart():
    spellings = [
        "C",
        "C#",
        "C++",
        "A-",
        "A+",
        "A",
        ".NET",
        "NET",
        "1.10",
        "11.0",
        "1-10",
        "110",
        "北京",
        "南京",
    ]
    assert len(set(map(entry_key, spellings))) == len(spellings)


def test_groups_that_overlap_are_one_thing_and_a_row_keeps_its_name():
    reply = MergeReply(
        same=[
            {"numbers": [1, 2], "name": "PostgreSQL"},
            {"numbers": [3, 2], "name": "PG"},
            {"numbers": [4, 7], "name": "Renamed"},
        ],
        rejected=[{"number": 4, "reason": "A slip."}, {"number": 5, "reason": "A heading."}],
    )
    decided = decisions_from(reply, ["Postgres", "pgsql", "PG", "Maria", "Tools", "MySQL"], ["MariaDB"])
    assert [(one.name, one.rejected) for one in decided] == [
        *[("PostgreSQL", "")] * 3,
        ("MariaDB", ""),
        ("Tools", "A heading."),
        ("MySQL", ""),
    ]
    with pytest.raises(UnusableReply, match="number 7"):
        decisions_from(reply, ["a", "b", "c", "d", "e"], [])


def test_a_row_begins_with_the_pages_that_bear_one_of_its_names():
    texts = ["21.9. Peer Authentication", "Peer review", "peer", "Next"]
    links = [Link(url=f"https://docs.example/{n}", text=text) for n, text in enumerate(texts)]
    listing = Snapshot(url="https://docs.example/", title="Methods", text="", links=links)
    assert own_pages(Candidate(["Peer authentication", "peer"]), [listing]) == [links[0].url, links[2].url]


@pytest.mark.slow
async def test_a_question_alone_gives_filled_rows_that_cite_why_they_belong(client):
    result = await (await client.table(QUESTION)).result()

    quotes = {item.id: item.quote for item in result.evidence}
    assert (result.status, len(result.table.rows)) == ("complete", 5)
    for row in result.table.rows:
        assert row.name.lower() in quotes[row.evidence[0]]
        assert {cell.status for cell in row.cells.values()} == {"found"}


@pytest.mark.slow
async def test_the_search_goes_on_until_nothing_is_new_and_each_thing_has_one_row(new_client, model, web):
    def merge(call, reply):
        reason = {"number": numbered(call, "candidates")["Overview"], "reason": "It is a heading."}
        return reply | {"rejected": [reason]}

    lists(model, web, ["Berg", "Aalto", "Overview"], ["aalto", "Bergs", "Cole"], ["COLE"])
    model.on("plan_table", lambda _, reply: reply | {"rows": [{"name": "cole"}]})
    model.on("merge_candidates", merge)
    client = new_client(LONGDIVE_HISTORY_EVENTS="40")
    run = await client.table(QUESTION, **ONE_STEP | {"max_react_tool_calls": 2}, enable_steering=True)
    shown = await run.result()
    assert (shown.waiting_for, len(model.asked("supervise_rows"))) == ("checkpoint", 3)

    await run.steer("Add the row Bergs; add the row Overview; drop the row Aalto")
    result = await run.result()
    table = result.table
    assert "Berg\n- licence: The licence of Berg lets" in shown.message
    assert (result.status, names(table.rows), table.left_out) == (
        "complete",
        ["cole", "Berg", "Overview"],
        [],
    )
    assert (table.rows[1].other_names, len(table.rows[1].evidence)) == (["Bergs"], 2)
    assert not [query for query in web.searches if "Berg licence" in query]
    history = await (await client._session.temporal()).get_workflow_handle(run.id).fetch_history()
    assert history.events[0].workflow_execution_started_event_attributes.continued_execution_run_id


@pytest.mark.slow
async def test_hundreds_of_candidates_are_merged_across_batches_and_the_surplus_is_named(
    client, model, web, monkeypatch
):
    def merge(call, reply):
        heading = numbered(call, "candidates").get("Overview")
        return reply | {"rejected": [{"number": heading, "reason": "It is a heading."}] * bool(heading)}

    things = [f"Base{n:03}" for n in range(200)]
    lists(model, web, ["Overview", *things, "Base000s"])
    monkeypatch.setattr("longdive.activities.table.discover.MOST_ROWS", 199)
    model.on("merge_candidates", merge)
    model.on("supervise_rows", lambda _, reply: reply | {"is_closed": True})
    run = await client.table(QUESTION, **ONE_STEP, enable_steering=True)
    shown = await run.result()
    await run.finish()
    result = await run.result()

    table, quotes = result.table, {item.id: item.quote for item in result.evidence}
    assert (len(table.rows), table.rows[0].other_names) == (199, ["Base000s"])
    [missing] = set(things) - set(names(table.rows))
    assert f"Found, but beyond the limit of 2,000 rows: {missing}" in " ".join(result.gaps)
    assert re.search(r"^Other rows found: Base003; Base004; .*; and 96 more$", shown.message, re.M)
    [heading] = table.left_out
    assert (heading.reason, quotes[heading.evidence[0]].split()[0]) == ("It is a heading.", "Overview")
    assert 1 < len(model.asked("merge_candidates")) < 5


@pytest.mark.slow
async def test_an_endless_list_leaves_budget_for_its_rows_and_is_said_to_be_unfinished(client, model, web):
    lists(model, web, *([f"Base{n}"] for n in range(20)))
    model.on("merge_candidates", lambda *_: "No.")
    settings = ONE_STEP | {"max_tokens": 45_000, "max_researcher_iterations": 10}
    result = await (await client.table(QUESTION, **settings)).result()

    assert 0 < len(result.table.rows) < 8
    assert {row.cells["licence"].status for row in result.table.rows} == {"found"}
    gaps = " ".join(result.gaps)
    assert "so the table may lack some" in gaps and "one thing may have several rows" in gaps
    assert "max_tokens" not in gaps


@pytest.mark.slow
async def test_steers_during_and_after_the_search_neither_end_it_nor_bring_a_row_back(client, model, web):
    def revise(call, reply):
        wider = {"discover": "all vector databases", "topics": [topic("closed vector", "list", 1)]}
        return reply | wider if "closed" in call.tag("steer") else reply

    lists(model, web, ["Aalto"], ["Berg", "Cole"], ["Berg"], ["Aalto", "Cole", "Dahl"])
    model.on("revise_table", revise)
    supervising, filling = model.hold("supervise_rows"), model.hold("judge_cells")
    run = await client.table(QUESTION, **ONE_STEP, max_researcher_iterations=10)
    await until(lambda: model.asked("supervise_rows"))
    await run.steer("Drop the row Cole")
    await until(lambda: model.answered("revise_table"))
    supervising.set()
    await until(lambda: model.asked("judge_cells"))
    assert names((await run.table()).rows) == ["Aalto", "Berg"]

    await run.steer("List closed ones too")
    filling.set()
    result = await run.result()
    assert (result.status, names(result.table.rows)) == ("complete", ["Aalto", "Berg", "Dahl"])
    assert sorted(map(row_name, model.asked("judge_cells"))) == ["Aalto", "Berg", "Dahl"]


@pytest.mark.slow
async def test_finish_during_a_paused_search_publishes_the_rows_so_far(client, model, web):
    lists(model, web, ["Aalto", "Berg"], ["Cole"])
    gate = model.hold("supervise_rows")
    run = await client.table(QUESTION, **ONE_STEP)
    await until(lambda: model.asked("supervise_rows"))
    await run.pause()
    gate.set()
    await until(lambda: model.answered("supervise_rows"))
    await run.finish()
    result = await run.result()

    assert (result.status, names(result.table.rows)) == ("partial", ["Aalto", "Berg"])
    assert "so the table may lack some" in " ".join(result.gaps)


@pytest.mark.slow
async def test_a_workflow_that_starts_again_from_the_store_merges_what_was_listed(new_client, model, web):
    lists(model, web, ["Aalto", "Aaltos"])
    failures = iter([error(429, "insufficient_quota")])
    model.on("merge_candidates", lambda _, reply: next(failures, reply))
    async with new_client() as client:
        run = await client.table(QUESTION, **ONE_STEP)
        assert (await run.result()).waiting_for == "credit"
    client, read = new_client(), len(model.asked("read"))
    await (await connect(client.config)).get_workflow_handle(run.id).terminate()
    result = await (await (await client.attach(run.id)).resume()).result()

    assert (result.status, names(result.table.rows), len(model.asked("read"))) == (
        "complete",
        ["Aalto"],
        read,
    )
