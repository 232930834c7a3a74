"""Calculations and charts in research runs."""

import re
from pathlib import Path

import pytest

from longdive.core.report.types import Claim
from longdive.core.solve.computation import ChartFile, Computation, show_figures
from longdive.core.verification.fact_match import ParsedText, missing
from tests.support.problems import output
from tests.support.runs import QUESTION
from tests.support.scripts.research import topic


@pytest.fixture
def ordered(new_client, model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 1)]})
    model.on("supervise", lambda _, reply: reply | {"calculations": ["Project the growth, with a chart."]})
    return new_client(sandbox="monty", max_react_tool_calls=1)


@pytest.mark.slow
async def test_a_report_gets_a_computed_table_and_a_chart(ordered, model):
    def write(call, reply):
        label, table = re.search(
            r"^\[(E\d+)\] Growth\. Inputs: base is .*?«(.*?)»", call.prompt, re.M | re.S
        ).groups()
        head, rule, *rows = table.splitlines()
        return "\n".join([reply, "\n## Growth\n", head, rule, *(f"{row[:-1]}[{label}] |" for row in rows)])

    model.on(
        "calculate", lambda call, reply: None if "failed" in call.prompt else reply | {"code": "base / 0"}
    )
    model.on("write", lambda call, reply: write(call, re.sub(r"\| Year.*?\[E\d+\]\.", "", reply)))
    run = await ordered.start(QUESTION)
    result, report = await run.result(), await run.report()

    assert result.status == "complete"
    assert "] |\n\n![Growth \\<by> year](artifacts/growth-by-year.svg)\n" in result.report
    assert "Growth &lt;by&gt; year" in (Path(result.output_dir) / "artifacts/growth-by-year.svg").read_text()
    assert "It doubles each year." in model.asked("write")[0].prompt
    assert [claim.verdict for claim in report.claims[-3:]] == ["computed"] * 3
    [calculation] = output(result, "calculations.json")
    assert ["ZeroDivisionError" in attempt["error"] for attempt in calculation["runs"]] == [True, False]

    refreshed = await (await ordered.refresh(run.id)).result()
    assert "(artifacts/growth-by-year.svg)" in refreshed.report
    assert (Path(refreshed.output_dir) / "artifacts/growth-by-year.svg").exists()


@pytest.mark.slow
async def test_a_calculation_that_lacks_a_figure_is_named_as_a_limit(ordered, model):
    model.on("calculate", lambda *_: {"missing": "No note gives the price."})
    result = await (await ordered.start(QUESTION)).result()

    assert "could not be made. No note gives the price." in result.report


@pytest.mark.slow
async def test_with_code_switched_off_none_is_offered_or_run(ordered, model):
    await (await ordered.start(QUESTION, disabled_tools="code")).result()

    assert "calculations" not in model.asked("supervise")[0].system
    assert not model.asked("calculate")


def test_a_figure_follows_the_working_and_claims_keep_their_places():
    body = "It is 4 [E1].\n\n## Sum\n\nSo 4 [E1].\n## More\n\nAnd 5 [E2]."
    claims = [Claim(text=m[0], start=m.start(), end=m.end()) for m in re.finditer(r"\w[\w ]+\[E\d\]\.", body)]
    figure = ChartFile(name="a.svg", caption="A](http://x.test) <b>", is_image=True)
    run = Computation(id="c", title="", code="", sandbox="", label="E1", figures=[figure])
    shown, moved = show_figures(body, claims, [run])

    assert shown == body.replace("So 4 [E1].", f"So 4 [E1].\n\n{figure.markdown}\n")
    assert figure.markdown == "![A&#93;(`http://x.test`) \\<b>](artifacts/a.svg)"
    assert [shown[claim.start : claim.end] for claim in moved] == [claim.text for claim in claims]


@pytest.mark.parametrize(
    ("claim", "printed", "lacks"),
    [
        (r"$\{4,6,9\}$", "[4, 6, 9]", []),
        ("$y=[0,1,2.5,4,1.5]$", "[0.0, 1.0, 2.5, 4.0, 1.5]", []),
        ("$y=[0,1,2.6,4,1.5]$", "[0.0, 1.0, 2.5, 4.0, 1.5]", ["2.6"]),
        ("$(1,-2,3)$", "(1, -2, 3)", []),
        ("$12{,}500$ (1,200,000)", "12500 1200000", []),
    ],
)
def test_a_vector_is_checked_value_by_value(claim, printed, lacks):
    assert [fact.text for fact in missing(ParsedText(claim, "en"), ParsedText(printed, "en"))] == lacks
