"""No run is beyond rescue: not after an error that nobody expected, a hang or a failure."""

import errno
import threading
from pathlib import Path

import pytest
from docx import Document

from longdive.activities import lifecycle
from longdive.activities.report import publish
from longdive.activities.research import search
from longdive.core.errors import UsageError
from tests.scripted_model import Fault, error
from tests.support.loopback import Response
from tests.support.problems import PROBLEM
from tests.support.runs import KEY, QUESTION, until

pytestmark = pytest.mark.usefixtures("one_topic")


@pytest.fixture
def spoil(monkeypatch):
    """Makes a function meet each fault of the returned list in turn: an exception, or an event to hang on."""
    gates = []

    def spoil(owner, name, faults):
        function = getattr(owner, name)
        gates.extend(fault for fault in faults if isinstance(fault, threading.Event))

        def spoilt(*arguments, **options):
            fault = faults.pop(0) if faults else None
            if isinstance(fault, Exception):
                raise fault
            if fault:
                fault.wait()
            return function(*arguments, **options)

        monkeypatch.setattr(owner, name, spoilt)
        return faults

    yield spoil
    for gate in gates:
        gate.set()


def no_room():
    return OSError(errno.ENOSPC, "No space left on device")


async def test_one_error_at_publishing_costs_nothing(client, model, spoil):
    left = spoil(publish, "build_report", [no_room()])
    result = await (await client.start(QUESTION, mode="quick")).result()

    assert (result.status, left, len(model.asked("write"))) == ("complete", [], 1)


@pytest.mark.slow
async def test_an_error_that_lasts_makes_the_run_wait_with_its_draft_to_export(client, model, spoil):
    faults = spoil(publish, "build_report", [no_room() for _ in range(20)])
    run = await client.start(QUESTION, mode="quick")
    waiting = await run.result()
    assert (waiting.status, waiting.waiting_for, len(faults)) == ("waiting", "error", 15)
    assert "publish_report (OSError: No space left on device)" in waiting.message

    await run.export("so-far")
    [word] = await run.export("so-far.docx", format="docx")
    for text in Path("so-far/report.md").read_text(), "\n".join(p.text for p in Document(word).paragraphs):
        assert "draft" in text.lower() and waiting.draft.sections[1].heading in text

    faults.clear()
    calls = len(model.calls)
    result = await (await run.resume()).result()
    assert (result.status, len(model.calls)) == ("complete", calls)
    await run.export("so-far")
    assert Path("so-far/report.md").read_text() == result.report


@pytest.mark.slow
async def test_an_error_in_a_researcher_loses_no_topic_and_shows_no_text(client, spoil):
    faults = spoil(search, "rank_passages", [KeyError("words of a page") for _ in range(5)])
    run = await client.start(QUESTION, mode="quick")
    waiting = await run.result()
    assert (waiting.waiting_for, faults) == ("error", [])
    assert "KeyError" in waiting.message and "words of a page" not in waiting.message

    assert (await (await run.resume()).result()).status == "complete"


@pytest.mark.slow
async def test_a_run_that_cannot_be_opened_waits_too(client, spoil):
    spoil(lifecycle, "warn_of_unread_documents", [no_room() for _ in range(5)])
    run = await client.start(QUESTION, mode="quick")
    assert (await run.result()).waiting_for == "error"

    assert (await (await run.resume()).result()).status == "complete"


@pytest.mark.slow
@pytest.mark.parametrize("hangs", [1, 2])
async def test_a_step_that_hangs_is_tried_again_and_then_waited_for(new_client, spoil, hangs):
    spoil(publish, "build_report", [threading.Event() for _ in range(hangs)])
    async with new_client(stall_seconds=3) as client:
        result = await (await client.start(QUESTION, mode="quick")).result()

    assert (result.status, result.waiting_for) == [("complete", None), ("waiting", "error")][hangs - 1]
    assert ("publish_report showed no progress for 3 s" in result.message) == (hangs == 2)


@pytest.mark.slow
async def test_a_model_that_takes_its_time_is_no_hang(new_client, model):
    model.on("write", lambda *_: threading.Event().wait(6) or None)
    run = await new_client(stall_seconds=3).start(QUESTION, mode="quick")

    assert ((await run.result()).status, len(model.asked("write"))) == ("complete", 1)


@pytest.mark.slow
async def test_a_run_whose_topics_all_failed_researches_them_when_resumed(client, model, web):
    web.hooks.append(lambda request: Response("No.", 400) if request.path == "/search" else None)
    run = await client.start(QUESTION, mode="quick")
    failed = await run.result()
    assert failed.status == "failed" and f"longdive resume {run.id}" in failed.message
    web.hooks.clear()
    assert (await (await client.start(QUESTION, mode="quick", id=run.id)).result()).status == "failed"
    with pytest.raises(UsageError):
        await run.resume(max_results=-1)
    result = await (await run.resume(report_title="Again")).result()

    assert (result.status, result.gaps, len(model.asked("plan"))) == ("complete", [], 1)
    assert [one.state for one in result.researchers] == ["done"]
    assert Path(result.output_dir, "report.md").read_text().startswith("# Again\n")


@pytest.mark.slow
async def test_the_replies_that_made_a_run_fail_are_asked_for_anew(client, model):
    model.on("solve_step", lambda *_: "No." if not resumed else None)
    resumed = False
    run = await client.solve(PROBLEM, disabled_tools="code")
    assert (await run.result()).status == "failed"
    resumed, plans = True, len(model.asked("plan_blocks"))
    result = await (await run.resume()).result()

    assert (result.status, len(model.asked("plan_blocks"))) == ("complete", plans)


@pytest.mark.slow
async def test_a_table_whose_rows_all_failed_fills_them_when_resumed(client, web):
    web.hooks.append(lambda request: Response("No.", 400) if request.path == "/search" else None)
    run = await client.table(QUESTION, columns=["Price:number:What it costs"], rows=["Acme", "Borg"])
    assert (await run.result()).status == "failed"
    web.hooks.clear()
    result = await (await run.resume()).result()

    assert result.status == "complete"
    assert [row.cells["Price"].status for row in result.table.rows] == ["found", "found"]


@pytest.mark.slow
async def test_a_researcher_under_way_follows_the_settings_of_a_resume(client, model):
    more = {"queries": ["heat pump cost again"]}
    failures = iter([error(429, "insufficient_quota")])
    model.on("read", lambda _, reply: next(failures, None) or reply | more)
    run = await client.start(QUESTION, max_react_tool_calls=4)
    assert (await run.result()).waiting_for == "credit"
    result = await (await run.resume(max_react_tool_calls=1)).result()

    assert [one.steps for one in result.researchers] == [1]
    assert "This is your last step." in model.answered("read")[0].prompt


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name"), [("write", "openai"), ("write", "anthropic"), ("review", "openai")]
)
async def test_a_steer_closes_the_stream_that_it_outdates(new_client, model, kind, name):
    model.on(kind, lambda call, _: None if "Norway" in call.prompt else Fault.STALL)
    gate = model.hold(kind, lambda call: "Norway" in call.prompt)
    client = new_client(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY=KEY)
    run = await client.start(QUESTION, mode="quick", model=f"{name}:scripted")
    await until(lambda: model.asked(kind))
    await run.steer("Only Norway")
    await until(lambda: model.asked(kind)[0].closed)
    gate.set()
    result = await run.result()

    assert (result.status, result.brief.endswith("Only Norway")) == ("complete", True)
    assert (len(model.asked(kind)), result.usage.lost_attempts > 0) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openai", "anthropic"])
async def test_cancel_closes_the_stream(new_client, model, name):
    model.on("write", lambda *_: Fault.STALL)
    client = new_client(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY=KEY)
    async with client.serving():  # Its worker stays, so it is not the worker's end that closes the stream.
        run = await client.start(QUESTION, mode="quick", model=f"{name}:scripted")
        await until(lambda: model.asked("write"))
        assert not model.asked("write")[0].closed
        await run.cancel()
        await until(lambda: model.asked("write")[0].closed)


@pytest.mark.slow
@pytest.mark.parametrize("billed", [False, True])
async def test_a_question_that_a_filter_declined_is_sent_again_when_resumed(client, model, billed):
    model.on(
        "*",
        lambda call, _: (
            model.completion(call, "No.", "content_filter") if billed else error(400, "content_filter")
        ),
    )
    run = await client.start(QUESTION, mode="quick")
    assert (await run.result()).status == "failed"
    model.hooks.pop()

    assert (await (await run.resume()).result()).status == "complete"
