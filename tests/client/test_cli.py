"""The command line, as scripts use it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from longdive.adapters.temporal.binary import find_binary
from longdive.adapters.temporal.server import server_address
from longdive.client.cli.command_table import SECTIONS
from longdive.core.settings import Settings
from tests.scripted_model import error
from tests.support.commands import Commands, asks_back
from tests.support.runs import KEY, QUESTION, until

SMALL = ("--mode", "quick", "--max-results", "1")


@pytest.fixture
def longdive(environment):
    with Commands(environment) as commands:
        yield commands


def test_help_names_every_command_and_loads_nothing_heavy(longdive):
    done = longdive("--help", PYTHONPROFILEIMPORTTIME="1")
    assert all(f"  {name} " in done.stdout for rows in SECTIONS.values() for name, _, _ in rows)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"pydantic", "rich", "sqlalchemy", "temporalio", "asyncio"}


def test_every_setting_has_a_flag_under_its_group(longdive):
    text = longdive("ask", "--help").stdout
    for group in Settings.__bases__:
        section = text.partition(f"\n{group.__doc__}:\n")[2].partition("\n\n")[0]
        assert all(f"--{name.replace('_', '-')} " in section for name in group.model_fields)
    assert "--no-allow-clarification" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", " "], "question is empty"),
        (["ask", QUESTION, "--max-results", "99"], "from 1 to 20"),
        (["ask", QUESTION, "--docs", "no\nwhere"], "Cannot read no where"),
        (["ask", QUESTION, "--max-result", "3"], "--max-results"),
        (["ask", QUESTION, "--config", "lost.toml"], "lost.toml"),
        (["ask"], "QUESTION"),
        (["stauts"], "Did you mean status?"),
    ],
)
def test_bad_usage_is_one_line_and_starts_nothing(longdive, tmp_path, arguments, cause):
    done = longdive(*arguments, code=2, LONGDIVE_HOME=str(tmp_path / "home"))
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_ask_prints_the_report_alone_and_waits_for_no_answer(longdive, model):
    asks_back(model)
    done = longdive("ask", QUESTION, *SMALL, "--out", "out", PYTHONPROFILEIMPORTTIME="1")
    assert done.stdout.strip() == Path("out/report.md").read_text().strip()
    assert "Models: openai:scripted" in done.stderr
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not loaded & {"rich", "prompt_toolkit"}


@pytest.mark.slow
async def test_a_finished_run_can_be_listed_shown_exported_and_deleted(longdive, client):
    result = await (await client.start(QUESTION, mode="quick", id="kept-run", max_results=1)).result()

    assert "kept-run" in longdive("runs").stdout
    assert json.loads(longdive("show", "kept", "--json").stdout)["report"] == result.report
    assert "report" not in json.loads(longdive("status", "last", "--json").stdout)
    assert "copy/notes.json" in longdive("export", "kept", "--out", "copy").stdout
    assert "/workflows/kept-run?token=" in longdive("inspect", "kept").stdout
    assert "too late" in longdive("steer", "kept", "Shorter", code=1).stdout
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken" not in longdive("show", "kept", stdout=writer).stderr
    os.close(writer)
    longdive("delete", "kept")
    longdive("status", "kept", code=2)


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
async def test_an_interrupted_run_says_how_to_resume_and_does(longdive, model, how):
    gate, id = model.hold("write"), f"parked-{how.name}"
    process = longdive.start("ask", QUESTION, *SMALL, "--id", id)
    await until(lambda: model.asked("write"))
    process.send_signal(how)
    out, err = process.communicate()
    assert (process.returncode, out) == (130, "")
    assert f"longdive resume {id}" in err.splitlines()[-1]
    assert "Traceback" not in err
    if how == signal.SIGINT:
        assert "No worker" in longdive("watch", id, code=5).stderr
    gate.set()
    assert "## Sources" in longdive("resume", id).stdout
    assert len(model.asked("plan")) == 1


@pytest.mark.slow
def test_a_question_and_a_checkpoint_exit_5_and_commands_go_on_from_there(longdive, model):
    asks_back(model, "For \x1b[2Jwhich [bold]house?")
    flags = "--allow-clarification", "--enable-steering", "--id", "asked"
    assert longdive("ask", QUESTION, *SMALL, *flags, code=5).stderr.count("For which [bold]house?") == 1
    assert "applied" in longdive("answer", "asked", "An old one").stdout
    assert "The plan is ready" in longdive("watch", "asked", code=5).stderr
    longdive("continue", "asked")
    assert "An old one" in json.loads(longdive("watch", "asked", "--json").stdout)["brief"]


@pytest.mark.slow
async def test_a_detached_run_has_a_worker_and_can_be_paused_and_cancelled(longdive, model, client):
    model.hold("plan")
    run = await client.attach(longdive("ask", QUESTION, "--detach").stdout.strip())
    try:
        assert (await run.status()).status == "running"
        assert json.loads(longdive("pause", run.id, "--json").stdout)["outcome"] == "applied"
    finally:
        longdive("cancel", run.id)
    assert "cancelled" in longdive("show", run.id, code=1).stderr


@pytest.mark.slow
def test_doctor_tries_the_model_and_names_a_bad_key(longdive, model, web):
    assert all(line.startswith("ok") for line in longdive("doctor").stdout.splitlines())
    assert (len(model.calls), len(web.searches)) == (1, 1)
    model.on("*", lambda *_: error(401, "invalid_api_key"))
    text = longdive("doctor", code=1).stdout
    [failed] = [line for line in text.splitlines() if line.startswith("FAIL")]
    assert "OPENAI_API_KEY" in failed
    assert KEY not in text


@pytest.mark.slow
async def test_temporals_own_command_steers_with_a_plain_string(client, model):
    gate = model.hold("read")
    run = await client.start(QUESTION, mode="quick", max_results=1)
    await until(lambda: model.asked("read"))
    place = ["--address", server_address(client.config), "-n", (await client._session.temporal()).namespace]
    what = ["--workflow-id", run.id, "--name", "steer", "--input", '"Only cold climates"']
    subprocess.run([find_binary(client.config), "workflow", "signal", *place, *what], check=True)
    await until(lambda: model.asked("revise_brief"))
    gate.set()
    assert "Only cold climates" in (await run.result()).steering_history[0].brief_after


@pytest.mark.slow
def test_verbose_adds_the_log_and_says_each_line_once(longdive):
    done = longdive("ask", QUESTION, *SMALL, "--id", "cli-verbose", "--verbose")
    assert "plan_run took" in done.stderr
    log = (Path(longdive.variables["LONGDIVE_HOME"]) / "logs/cli-verbose.log").read_text().splitlines()
    said = [line.partition(" INFO ")[2] for line in log if " INFO " in line]
    assert any(text in done.stderr for text in said)
    assert [text for text in said if done.stderr.count(text) > sum(text in other for other in said)] == []


def test_a_warning_of_a_library_goes_to_the_log_of_the_run_that_is_followed(environment, tmp_path):
    script = """
import pathlib, warnings
from longdive.client.cli.invocation import Invocation, route_logs
from longdive.core.config import load_config
call = Invocation(load_config(), verbose=False)
call.log_path = pathlib.Path("run.log")
route_logs(call)
warnings.warn("Cannot find it")
"""
    with Commands(environment, program=[sys.executable, "-P", "-c", script]) as python:
        assert python().stderr == ""
    assert "Cannot find it" in (tmp_path / "run.log").read_text()
