"""Whole runs against servers with ways of their own."""

import json

import pytest

from tests.scripted_model import error
from tests.support.runs import QUESTION
from tests.support.scripts.research import topic

pytestmark = pytest.mark.slow
THOUGHT = "I am not sure, maybe I should just say it works [E1]."


async def test_a_server_that_only_streams_and_misplaces_its_thinking_gives_a_clean_report(client, model):
    def oddly(call, reply):
        if not call.request.get("stream"):
            return error(400, "parameter.enable_thinking must be set to false for non-streaming calls")
        if isinstance(reply, str):
            return f"[THINK]{THOUGHT}[/THINK]{reply}"
        completion = model.completion(call, "")
        completion.body["choices"][0]["message"]["reasoning_content"] = json.dumps(reply)
        return completion

    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 1)]})
    model.on("*", oddly)
    added = {"extra_body": {"top_k": 5}, "agents": {"final_report": {"extra_body": {"top_k": 9}}}}
    result = await (
        await client.start(QUESTION, mode="quick", max_results=2, report_words=200, **added)
    ).result()

    assert result.status == "complete" and result.report.startswith("# ") and "not sure" not in result.report
    assert len(model.asked("plan")) == 1
    assert [model.asked(kind)[0].request["top_k"] for kind in ("read", "write")] == [5, 9]
