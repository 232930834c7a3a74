"""A server's window, its output limit and its model's need to think are learnt from what it does, and kept."""

import asyncio
import time
from functools import partial

import pytest
from sqlalchemy import select, update

from longdive.activities.llm.calls import ask_text
from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.refused_sources import in_halves
from longdive.core.errors import Refused, RequestRejected, UserActionRequired
from longdive.store.model_facts import model_facts
from tests.support.asking import Asker, worker_on
from tests.support.documents import RESULT, write_trials
from tests.support.loopback import Loopback, Response
from tests.support.providers import answer, error
from tests.support.runs import QUESTION

LINE = "The ferry carried more people in that year than in any of the years before it, the owner said. " * 4
slow = partial(pytest.param, marks=pytest.mark.slow)
BOTH_SDKS = pytest.mark.parametrize("sdk", ["openai", slow("anthropic")])
WORDINGS = {
    "sizes": {
        "code": 20015,
        "message": "max_total_tokens (8037) must be less than or equal to max_seq_len (4096)",
    },
    "loaded": {
        "error": "Trying to keep the first 7976 tokens ... loaded with context length of only 4096 tokens"
    },
    "no hint": {"error": {"message": "输入过长", "request_id": 1234}},
}


def lines(tokens):
    return [LINE] * (tokens * 4 // len(LINE))


class Server(Loopback):
    """Counts a token for four characters, and says nothing of itself unless it `tells`."""

    window, most_output, thinks, tells = 10**6, 10**6, 0, False
    counts_output, objects_to, words = True, None, WORDINGS["no hint"]

    def __init__(self):
        super().__init__()
        self.rejected, self.answered, self.cut_off = [], [], []

    def respond(self, request):
        if request.method == "GET":
            told = {"data": [{"id": "local", "max_model_len": self.window}]}
            return Response(told) if self.tells and request.path.endswith("/models") else error(404)
        body, sdk = request.json, "anthropic" if request.path.endswith("/messages") else "openai"
        text, limit = body["messages"][-1]["content"], body.get("max_tokens") or body["max_completion_tokens"]
        too_long = len(text) // 4 + 20 + limit * self.counts_output > self.window
        if too_long or limit > self.most_output or (self.objects_to is not None and self.objects_to in text):
            self.rejected.append(text)
            return Response(self.words, 400)
        is_cut = limit < self.thinks + 100 and bool(self.thinks)
        (self.cut_off if is_cut else self.answered).append(text)
        response = answer(sdk, "", "cut_off") if is_cut else answer(sdk)
        name = "output_tokens" if sdk == "anthropic" else "completion_tokens"
        thought = min(limit, self.thinks)
        details = {"thinking_tokens": thought, "reasoning_tokens": thought}
        response.body["usage"] |= dict.fromkeys(["input_tokens", "prompt_tokens"], len(text) // 4)
        response.body["usage"] |= {name: thought + 7 * (not is_cut), f"{name}_details": details}
        return response


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
async def worker(one_store, server, tmp_path):
    async with worker_on(one_store, server.url, tmp_path) as services:
        yield services


def an_hour_passes(store):
    with store.database.write() as db:
        db.execute(update(model_facts).values(learnt_at=time.time() - 3600))


@BOTH_SDKS
@pytest.mark.parametrize(
    ("words", "counts_output"), [("sizes", True), slow("loaded", False), slow("no hint", True)]
)
async def test_a_400_in_any_words_teaches_the_window_to_other_workers_and_later_runs(
    worker, server, tmp_path, sdk, words, counts_output
):
    server.window, server.words, server.counts_output = 4096, WORDINGS[words], counts_output
    run = Asker(worker, model=f"{sdk}:Local")
    assert await asyncio.gather(*(run.ask(key, lines(8000)) for key in "abc")) == ["Because."] * 3
    assert 3400 < (await run.limits()).window_tokens <= 4200
    assert len(server.answered) <= 3 + 4  # One of the three has measured it.

    server.rejected.clear()
    async with worker_on(worker.store, server.url, tmp_path) as other:
        assert await Asker(other, model=f"{sdk}:local").ask("a", lines(8000)) == "Because."
        assert (await Asker(other, model=f"{sdk}:another").limits()).window_tokens == 32_000
    assert server.rejected == []


@BOTH_SDKS
async def test_a_400_that_no_size_cures_teaches_nothing_and_costs_few_requests(worker, server, sdk):
    server.objects_to = ""
    run = Asker(worker, model=f"{sdk}:local")
    with pytest.raises(RequestRejected, match="400"):
        await run.ask("a", lines(8000))

    assert (await run.limits()).window_tokens == 32_000
    assert len(server.rejected) <= 9  # Three requests, each in up to three forms.


@BOTH_SDKS
@pytest.mark.parametrize("window", [32_000, 8000], ids=["far from the window", "at the window"])
async def test_a_filter_in_unknown_words_is_not_taken_for_a_small_window(worker, server, sdk, window):
    server.objects_to, server.window = "stabbed", window
    run = Asker(worker, model=f"{sdk}:local", context_window=window)
    with pytest.raises(Refused, match="content"):
        await run.ask("a", [*lines(6500), "Two were stabbed."])

    assert (await run.limits()).window_tokens == window
    assert await run.ask("b", lines(6500)) == "Because."


async def test_a_size_that_has_just_passed_is_not_paid_for_again(worker, server):
    server.objects_to = "stabbed"
    run = Asker(worker, model="openai:local")
    await run.ask("a", lines(8000))
    with pytest.raises(Refused):
        await run.ask("b", [*lines(3000), "Two were stabbed."])

    assert max(map(len, server.answered[1:])) < 100


@BOTH_SDKS
async def test_an_output_limit_that_is_too_high_is_lowered_and_no_material_goes(worker, server, sdk):
    server.most_output = 2048
    run = Asker(worker, model=f"{sdk}:local")
    await run.ask("a", lines(8000), output_tokens=6000)
    limits = await run.limits()

    assert server.answered[-1].count(LINE.strip()) == len(lines(8000))
    assert (limits.window_tokens, 1700 < limits.max_output_tokens <= 2048) == (32_000, True)


@pytest.mark.parametrize("tells", [True, slow(False)])
async def test_a_prompt_that_cannot_fit_waits_and_goes_on_with_a_larger_server(worker, server, tells):
    server.window, server.tells = 2048, tells
    run = Asker(worker, model="compatible:local")
    with pytest.raises(UserActionRequired, match="--context-window"):
        await run.ask("a", [LINE * 30])
    server.window = 16_000

    assert await run.ask("a", [LINE * 30]) == "Because."


async def test_a_batch_to_check_that_proves_too_long_is_asked_in_parts(worker, server):
    def check(ctx):
        def ask(part):
            prompt = Prompt("review", "condense", 300, material=[LINE * 10 * len(part)])
            return ask_text(ctx, str(part), prompt, lambda _: list(part))

        return in_halves(range(4), ask)

    server.window, server.words = 4096, WORDINGS["sizes"]
    assert await Asker(worker, model="openai:local").step(check) == ([[0, 1], [2, 3]], "")


async def test_a_window_that_is_told_is_used_at_once_and_asked_for_again_by_the_next_run(worker, server):
    server.window, server.tells = 4096, True
    await Asker(worker, model="compatible:local").ask("a", lines(8000))
    server.window = 65_536

    assert (await Asker(worker, model="compatible:local").limits()).window_tokens == 65_536
    assert server.rejected == []


@pytest.mark.parametrize(
    "settings", [{"model": "openai:local", "context_window": 9000}, {"model": "openai:gpt-4o"}]
)
async def test_a_server_is_not_asked_for_a_window_that_is_stated_or_listed(worker, server, settings):
    await Asker(worker, **settings).ask("a")
    assert [request.method for request in server.requests] == ["POST"]


@pytest.mark.slow
async def test_a_measured_window_yields_to_a_stated_one_and_to_a_server_that_has_grown(worker, server):
    async def later_window(**settings):
        an_hour_passes(worker.store)
        await (run := Asker(worker, model="compatible:local", **settings)).ask("a")
        return (await run.limits()).window_tokens

    server.window, server.words = 4096, WORDINGS["sizes"]
    await Asker(worker, model="compatible:local").ask("a", lines(8000))

    assert [await later_window(), await later_window(context_window=32_000)] == [4096, 32_000]
    server.window = 65_536
    assert await later_window() == 32_000


async def test_a_stated_window_that_the_server_lacks_is_corrected_for_that_run(worker, server):
    server.window = 4096
    assert await Asker(worker, model="compatible:local", context_window=16_000).ask("a", lines(8000))
    assert (
        await Asker(worker, model="compatible:local", context_window=16_000).limits()
    ).window_tokens == 16_000


@pytest.mark.parametrize(("window", "warnings"), [(2500, 1), (16_000, 0)])
async def test_a_window_that_starves_reading_is_warned_of_once(worker, server, window, warnings):
    server.window, server.tells = window, True
    run = Asker(worker, model="compatible:local")
    for key in "ab":
        await run.ask(key, lines(8000))

    assert ["--context-window" in event.text for event in run.events("warning")] == [True] * warnings


@BOTH_SDKS
@pytest.mark.parametrize(("thinks", "cut_offs"), [(3000, 1), slow(7000, 2)])
async def test_a_model_that_thinks_is_given_room_from_then_on(worker, server, sdk, thinks, cut_offs):
    server.thinks = thinks
    for run in Asker(worker, model=f"{sdk}:local"), Asker(worker, model=f"{sdk}:local"):
        assert [await run.ask(key) for key in "abc"] == ["Because."] * 3

    assert len(server.cut_off) == cut_offs
    assert not any("shorter" in text for text in server.answered)


async def test_a_known_thinker_is_known_in_any_case(worker, server):
    server.thinks = 3000
    await Asker(worker, model="compatible:Qwen/Qwen3-32B").ask("a")
    assert server.cut_off == []


async def test_what_is_kept_is_by_server_and_holds_no_part_of_its_address(store, server, tmp_path):
    server.thinks = 3000
    address = f"{server.url.replace('//', '//ann:hunter2@')}/path-key"
    async with worker_on(store, server.url, tmp_path, COMPATIBLE_BASE_URL=address) as worker:
        await Asker(worker, model="compatible:local").ask("a")
        assert (await Asker(worker, model="compatible:local").limits()).thinking_tokens > 3000
        assert (await Asker(worker, model="openai:local").limits()).thinking_tokens == 0
    with store.database.read() as db:
        kept = str(db.execute(select(model_facts)).all())

    assert "thinking" in kept
    assert not any(secret in kept for secret in ("hunter2", "path-key", "secret"))


@pytest.mark.slow
async def test_a_run_on_a_small_server_that_says_too_long_in_its_own_words_completes(client, model, web):
    web.page_chars = 12_000
    model.on("*", lambda call, _: Response(WORDINGS["loaded"], 400) if call.chars > 4 * 4096 else None)
    result = await (await client.start(QUESTION, mode="quick")).result()

    assert (result.status, result.gaps) == ("complete", [])
    assert result.sources
    assert len(model.answered("other")) <= 3


def too_long_over(tokens, name=None):
    def hook(call, _):
        is_over = call.chars // 4 + call.request["max_completion_tokens"] > tokens
        return (
            Response(WORDINGS["no hint"], 400) if is_over and name in (None, call.request["model"]) else None
        )

    return hook


@pytest.mark.slow
async def test_a_thorough_run_reads_all_within_the_window_that_it_has_measured(client, model, tmp_path):
    results = write_trials(tmp_path / "docs", "ab", results=40, padding=8)
    model.on("*", too_long_over(8000, "reader"))
    settings = {"summarization_model": "openai:reader", "short_source_chars": 100}
    result = await (await client.start("Which results?", mode="thorough", docs="docs", **settings)).result()
    read = {found for call in model.answered("read_part") for found in RESULT.findall(call.prompt)}

    assert len(model.asked("read_part")) > len(model.answered("read_part"))
    assert (result.status, read) == ("complete", set(results))
    assert {document.read for document in result.coverage.documents} == {1}


@pytest.mark.slow
async def test_a_writer_that_proves_small_writes_in_sections(client, model):
    model.on("*", too_long_over(4096, "writer"))
    run = await client.start(QUESTION, max_react_tool_calls=1, final_report_model="openai:writer")
    result = await run.result()

    assert [len(model.answered(kind)) for kind in ("write", "write_section")] == [0, 4]
    assert result.status == "complete"


@pytest.mark.slow
async def test_a_run_whose_model_thinks_is_cut_off_once(client, model):
    def think(call, _):
        if call.request["max_completion_tokens"] >= 3200:
            return None
        cut_off.append(call)
        completion = model.completion(call, "", "length")
        completion.body["usage"]["completion_tokens"] = call.request["max_completion_tokens"]
        return completion

    cut_off = []
    model.on("*", think)
    result = await (await client.start(QUESTION, max_react_tool_calls=1)).result()

    assert result.status == "complete"
    assert 1 <= len(cut_off) <= 4 < len(model.answered("read")) + 1  # Four readers may begin together.
