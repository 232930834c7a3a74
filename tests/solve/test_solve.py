"""Whole runs of `solve`."""

import json
import sys
from pathlib import Path

import pytest

from longdive.core.errors import UsageError
from tests.solve.test_sandbox import sandbox_named
from tests.support.commands import Commands
from tests.support.problems import ANSWER, PROBLEM, about, asked, book, output, plans, steps
from tests.support.runs import until
from tests.support.scripts.solve import block, call_of

FILES = "final_answer.md investigate_memory.json solve_chain.json citation_memory.json cost_report.json"
REFUSAL = {"corrections": ["The second sequence was left out."], "passed": False}


@pytest.fixture
def client(new_client):
    return new_client(sandbox="monty")


async def solved(client, question=PROBLEM, **given):
    return await (await client.solve(question, **given)).result()


async def test_plain_arithmetic_is_cheap_and_rests_on_the_computation_alone(client, model):
    result = await solved(client, search_api="none")

    assert (result.status, result.short_answer) == ("complete", f"The result is ${ANSWER}$.")
    assert asked(model) == dict.fromkeys(
        ["frame_problem", "solve_step", "write_step", "check_step", "answer_problem"], 1
    )
    assert result.final_answer.index(ANSWER) < result.final_answer.index(r"$$y[n] = \sum_{k} x[k]\,h[n-k]$$")
    assert [
        (source.url[:9], item.quote) for source, item in zip(result.sources, result.evidence, strict=True)
    ] == [("computed:", ANSWER)]
    assert {claim.verdict for claim in result.claims} == {"computed"}
    assert (result.analysis_iterations, result.solve_steps, result.total_steps) == (1, 1, 1)
    assert result.coverage_rate is None
    folder = Path(result.output_dir)
    assert {path.name for path in folder.iterdir()} == {*FILES.split(), "performance_report.json"}
    assert (folder / "final_answer.md").read_text() == result.final_answer


@pytest.mark.slow
async def test_a_solution_cites_a_numbered_theorem_and_shows_its_chart(client, model, tmp_path):
    def with_chart(_, reply):
        reply["calls"][0]["input"] += "\nchart('Output [y]', range(5), y, kind='stem')\nsave('y.csv', y)"

    model.on("solve_step", with_chart)
    model.on("investigate", lambda _, reply: reply | {"open": ["Theorem 7"]})
    links = "See [the proof](https://proofs.test/1) and [more](https://invented.test/)."
    model.on("write_step", lambda _, reply: f"{reply}\n\n{links}")
    docs = book(tmp_path)
    docs.write_text(f"Proofs are at https://proofs.test/1 too.\n\n{docs.read_text()}")
    question = f"{PROBLEM} Use Theorem 1 and Theorem 7."
    result = await solved(client, question, docs=docs, agents="note_taker.model=openai:small")

    assert result.status == "complete"
    assert "N + M - 1" in result.final_answer
    assert "See [the proof](https://proofs.test/1) and more (link removed)" in result.final_answer
    assert not any("circular shift" in item.quote for item in result.evidence)
    assert (
        "\n\n![Output &#91;y&#93;](artifacts/output-y.svg)\n\n[y.csv](artifacts/y.csv)\n"
        in result.final_answer
    )
    assert (Path(result.output_dir) / "artifacts/output-y.svg").read_text().count("<circle") == 5
    assert (result.analysis_iterations, result.coverage_rate) == (2, pytest.approx(2 / 3, abs=0.001))
    assert output(result, "investigate_memory.json")["remaining_questions"] == ["Theorem 7"]
    assert "Nothing usable was found on “Theorem 7”" in result.final_answer
    used = [note for note in output(result, "citation_memory.json")["citations"] if note["source"]]
    assert result.avg_confidence == pytest.approx(
        sum(note["confidence"] for note in used) / len(used), abs=0.001
    )
    assert {call.kind for call in model.calls if call.request["model"] == "small"} == {"read"}
    assert [row.state for row in result.researchers] == ["done"] * 5


@pytest.mark.slow
async def test_a_wrong_step_is_caught_and_both_tries_are_kept(client, model):
    wrong = {"calls": [call_of("code", "A slip", "print('y =', [1, 2, 3])")], "enough": True}
    model.on("solve_step", lambda call, _: None if REFUSAL["corrections"][0] in call.prompt else wrong)
    model.on("check_step", lambda call, _: None if ANSWER in call.tag("report") else REFUSAL)
    result = await solved(client)

    assert (result.status, [item.quote for item in result.evidence]) == ("complete", [ANSWER])
    first, second = steps(result)[0]["tries"]
    assert (first["tool_calls"][0]["result"], first["check"]) == ("y = [1, 2, 3]", REFUSAL)
    assert (second["tool_calls"][0]["result"], second["check"]["passed"]) == (ANSWER, True)


@pytest.mark.slow
async def test_a_step_that_is_never_right_ends_bounded_and_marked_in_the_users_language(client, model):
    model.on("check_step", lambda *_: REFUSAL)
    result = await solved(client, "求 [1,2,3] 与 [0,1,0.5] 的线性卷积", max_solve_correction_iterations=1)

    assert (result.status, result.solve_steps, result.total_steps) == ("partial", 0, 1)
    assert (asked(model)["check_step"], steps(result)[0]["status"]) == (2, "failed")
    assert "## 解答 (未通过检查)" in result.final_answer
    assert REFUSAL["corrections"][0] in result.gaps[0]
    assert "FAILED ITS CHECK" in model.asked("answer_problem")[0].prompt


@pytest.mark.slow
async def test_independent_blocks_run_at_once_and_a_dependent_one_sees_both(new_client, model):
    plans(model, block("Left", one_step=False), block("Right"), block("Sum", after=[1, 2, 3, 9]))
    gate = model.hold("write_step", about("Left, first"))
    run = await new_client(sandbox="monty", history_events=20).solve(PROBLEM, check_steps=False)
    await until(lambda: any(map(about("Right"), model.answered("write_step"))))
    assert not any(map(about("Sum"), model.calls))
    gate.set()
    result = await run.result()

    assert (result.status, result.solve_steps, asked(model)["solve_step"]) == ("complete", 4, 4)
    headings = [line for line in result.final_answer.splitlines() if line.startswith("## ")]
    assert headings[2:6] == ["## 1. Left, first", "## 2. Left, second", "## 3. Right", "## 4. Sum"]
    assert model.asked("solve_step")[-1].tag("report").count("## ") == 3
    assert "check_step" not in asked(model)


@pytest.mark.slow
async def test_the_investigation_is_bounded_and_keeps_what_remains(client, model, web):
    def more(*_):
        return {"open": ["The gain"], "calls": [call_of("web", "The gain?", f"gain {len(model.calls)}")]}

    model.on("frame_problem", lambda _, reply: reply | {"calls": more()["calls"]})
    model.on("investigate", more)
    off = {"precision_answer": False, "check_steps": False, "disabled_tools": "code"}
    result = await solved(client, max_analysis_iterations=2, **off)

    assert (result.status, result.analysis_iterations, len(web.searches)) == ("complete", 2, 2)
    assert output(result, "investigate_memory.json")["remaining_questions"] == ["The gain"]
    assert (result.short_answer, asked(model)["answer_problem"]) == (None, 0)
    assert not any(source.url.startswith("computed:") for source in result.sources)


async def test_a_solution_that_rests_on_nothing_says_so(client):
    result = await solved(client, disabled_tools="code", check_steps=False, precision_answer=False)

    assert (result.status, result.sources, result.avg_confidence) == ("complete", [], None)
    assert "No source or run of code backs this solution." in result.final_answer


async def test_a_tool_that_is_switched_off_cannot_be_used(client, model, web):
    model.on("solve_step", lambda *_: {"calls": [call_of("web", "Anything?", "anything")]})
    result = await solved(client, disabled_tools="web")

    assert (result.status, web.searches) == ("failed", [])
    assert "No step could be solved" in result.message
    assert steps(result)[0]["status"] == "lost"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["monty", "bubblewrap"])
async def test_code_that_fails_goes_back_to_the_solver_and_the_run_goes_on(
    client, model, web, tmp_path, name
):
    sandbox_named(name)
    (secret := tmp_path / "secret.txt").write_text("canary")
    programs = [
        "while True:\n    pass",
        "print(len('a' * 10**10))",
        "while True:\n    print('x' * 100_000)",
        f"print(open({str(secret)!r}).read())",
        f"import urllib.request\nprint(urllib.request.urlopen('{web.url}/search?q=x&format=json').read())",
    ]
    bad = {"calls": [call_of("code", "A try", code) for code in programs], "enough": True}
    model.on("solve_step", lambda call, _: None if "Error: " in call.prompt else bad)
    result = await solved(client, sandbox=name, code_timeout_seconds=2)

    assert (result.status, result.short_answer) == ("complete", f"The result is ${ANSWER}$.")
    calls = steps(result)[0]["tries"][0]["tool_calls"]
    assert [bool(call["error"]) for call in calls] == [True] * 5 + [False]
    assert all(call["error"] in model.asked("solve_step")[1].prompt for call in calls)
    assert not web.searches
    assert not any("canary" in call.prompt for call in model.calls)


@pytest.mark.slow
async def test_the_solver_calls_an_mcp_tool_and_cites_its_result(new_client, model, tmp_path):
    script, journal = str(Path(__file__).parents[1] / "support/tool_server.py"), tmp_path / "journal"
    stock = {"command": sys.executable, "args": [script], "env": {"JOURNAL": str(journal)}}
    lookup = call_of("stock.lookup", "What does a monobloc heat pump cost?", '{"query": "monobloc"}')
    model.on("solve_step", lambda *_: {"calls": [lookup], "enough": True})
    result = await solved(
        new_client(mcp_servers={"stock": stock}, sandbox="monty"), "What do two heat pumps cost?"
    )

    assert (result.status, journal.read_text().split()) == ("complete", ["lookup"])
    assert "costs 4,200 euros" in result.evidence[0].quote


async def test_with_no_model_nothing_is_started(client):
    with pytest.raises(UsageError, match="needs a model"):
        await client.solve(PROBLEM, model="none")


@pytest.mark.slow
def test_the_command_prints_the_figures_and_needs_a_model(environment):
    with Commands(environment) as longdive:
        assert "needs a model" in longdive("solve", PROBLEM, "--model", "none", code=2).stderr
        result = json.loads(longdive("solve", PROBLEM, "--json").stdout)

    assert result["final_answer"] == (Path(result["output_dir"]) / "final_answer.md").read_text()
    assert ANSWER in result["short_answer"]
    figures = ["analysis_iterations", "solve_steps", "total_steps", "coverage_rate", "avg_confidence"]
    assert [result[name] for name in figures] == [1, 1, 1, None, 1]
