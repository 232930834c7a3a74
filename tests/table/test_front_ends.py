"""A table from the command line and over MCP: its start, its progress and its result."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import mcp
import pytest

from longdive.activities.report.publish import PublishInput, checked_report
from longdive.client import Column, Event, RunResult, RunStatus, UsageError
from longdive.client.cli.format import status_lines
from longdive.client.cli.render import ansi, board
from longdive.client.cli.report_view import print_markdown
from longdive.client.mcp.replies import progress_of, result_of
from longdive.client.mcp.server import create_server
from longdive.client.mcp.table_pages import PAGE_CHARS
from longdive.core.report.sections import VerifiedDraft
from longdive.core.runs import ResearcherProgress
from longdive.core.table.progress import RowCounter
from tests.client.test_mcp import at_rest, call, refusal
from tests.support.commands import Commands
from tests.support.table_runs import RUN, TableRun, services_in

QUESTION = "How large is each plant?"
STAFF = "Staff:number:how many people it employs"
PLANTS = {"Harlow": 120, "Leeds": 45, "Derby": 300, "Bath": 18}
FILES = {f"{name}.md": f"The {name} plant employs {n} people.".encode() for name, n in PLANTS.items()}
STATE = {"id": RUN, "mode": "table", "question": QUESTION, "created_at": datetime.now(UTC)}


def test_a_thousand_rows_show_as_a_count_and_those_at_work():
    events = [Event(kind="plan", text="", data={"rows": rows}) for rows in (900, 1000)]
    events += [Event(kind="row", text="", data={"row": f"row-{n % 212}"}) for n in range(300)]
    rows = [ResearcherProgress(topic_id=f"row-{n}-v1", title=f"Plant {n}", state="done") for n in range(213)]
    rows[-1].state = "running"
    run = RunStatus(**STATE, status="running", researchers=rows, rows=RowCounter(events).count)

    for text in "\n".join(status_lines(run)), ansi(board(run, width=80, height=30), 80, color=False):
        assert "212 of 1,000 rows" in text
        assert text.count("Plant ") == text.count("Plant 212") == 1
    assert progress_of(run).topics == {"Plant 212": "running"}


@pytest.mark.parametrize("columns", [2, 5, 6, 12])
def test_a_terminal_cuts_no_figure_of_a_wide_table(columns, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = [
        ["Plant", *["Revenue"] * columns],
        ["---"] * (columns + 1),
        ["Harlow", *["1,234,567.89 USD"] * columns],
    ]
    print_markdown("\n".join(f"| {' | '.join(line)} |" for line in lines))
    shown = capsys.readouterr().out
    assert shown.count("1,234,567.89") == shown.count("Revenue") == columns


@pytest.mark.slow
@pytest.mark.parametrize(("evidence", "qualifier"), [(False, ""), (True, ""), (False, "north")])
async def test_an_agent_gets_a_long_table_in_pages_with_their_own_sources(tmp_path, evidence, qualifier):
    async with services_in(tmp_path, {}) as services:
        run = TableRun(services, [Column(name="Work")])
        for n in range(30):
            text = f"Plant {n} makes {'pumps and ' * 100}valves."
            run.row(
                f"Plant {n}",
                {"Work": run.found(text, text, verdict="partial" if n == 29 else "supported")},
                qualifier=qualifier,
            )
        report = checked_report(run.ctx, PublishInput(run_id=RUN), VerifiedDraft(sections=[]), [], [])
    parts = {name: getattr(report, name) for name in ("sources", "evidence", "claims", "table")}
    result = RunResult(**STATE, **parts, status="complete", report=report.markdown)

    pages = [result_of(result, report, report.table, 0, evidence=evidence)]
    while first := pages[-1].table.next_row:
        assert f"first_row {first}" in pages[-1].next
        pages.append(result_of(result, report, report.table, first, evidence=evidence))

    assert [row["name"] for page in pages for row in page.table.rows] == [f"Plant {n}" for n in range(30)]
    assert "pumps" not in pages[0].report and pages[1].report is None
    assert [len(page.claims) for page in pages] == [0] * (len(pages) - 1) + [1]
    for page in pages:
        cells = [row["cells"]["Work"] for row in page.table.rows]
        assert len(page.model_dump_json()) < 1.5 * PAGE_CHARS
        assert [source.n for source in page.sources] == [n for cell in cells for n in cell["sources"]]
        assert len(page.evidence) == (len(cells) if evidence else len(page.claims))


@pytest.mark.slow
def test_the_command_fills_a_file_of_rows_after_a_look_at_the_first(environment):
    Path("plants").mkdir()
    for name, content in FILES.items():
        Path("plants", name).write_bytes(content)
    lines = ["Plant;Staff;Wages", *(f"{name};;{n * 2},5" for name, n in PLANTS.items())]
    Path("rows.csv").write_text("\n".join(lines), encoding="utf-16")
    table = ["table", QUESTION, "--docs", "plants", "--rows", "rows.csv", "--id", "plants", "--column", STAFF]
    table += ["--column", "Twice:number:=[Wages] * 2"]

    with Commands(environment) as longdive:
        waiting = longdive(*table, "--enable-steering", code=5)
        assert "4 rows under 'Plant'" in waiting.stderr and "- Staff: 300" in waiting.stderr
        assert "3 of 4 rows" in waiting.stderr
        assert "other columns or rows" in longdive(*table, "--row", "York", code=2).stderr
        longdive("continue", "plants")
        done = longdive(*table, "--json")

    rows = json.loads(done.stdout)["table"]["rows"]
    assert {row["name"]: [cell["value"] for cell in row["cells"].values()] for row in rows} == {
        name: [n, n * 2 + 0.5, n * 4 + 1] for name, n in PLANTS.items()
    }


@pytest.mark.slow
async def test_an_agent_fills_a_row_from_each_document(client):
    await client.kb.upload("works", FILES)
    asked = {"question": QUESTION, "kb": ["works"], "id": "works", "row_per_document": True}
    try:
        async with mcp.Client(create_server(client)) as agent:
            assert "is not a type" in await refusal(agent, "table", **asked, columns=["Staff:count"])
            assert "cannot set 'url'" in await refusal(agent, "table", **asked, settings={"url": "a"})
            column = {"name": "Staff", "type": "number", "description": "how many people it employs"}
            await call(agent, "table", **asked, columns=[column], mode="quick")
            assert (await at_rest(agent, "works"))["rows"] == {"done": 4, "total": 4}
            result = await call(agent, "result", run_id="works")
        run = await client.attach("works")
        assert (await run.settings()).max_react_tool_calls == 1
        assert await run.table() == (await run.result()).table
    finally:
        with suppress(UsageError):
            await (await client.attach("works")).cancel()
        await client.kb.remove("works")

    found = {row["name"]: row["cells"]["Staff"]["value"] for row in result["table"]["rows"]}
    assert found == {f"{name}.md": n for name, n in PLANTS.items()}
    assert "| Staff" in result["report"]
