"""A prompt that a model declines goes to the fallback once, and is never paid for again."""

import pytest

from longdive.core.errors import Refused, TransientError, UnusableReply
from tests.support.asking import Asker, worker_on
from tests.support.loopback import Loopback
from tests.support.providers import answer, error


@pytest.fixture
async def played(one_store, tmp_path):
    """A worker, each model's response by its name, and the names that were asked."""
    responses, asked = {}, []

    def respond(request):
        if request.method == "GET":
            return error(404)
        asked.append(name := request.json["model"])
        return responses[name].pop(0) if isinstance(responses[name], list) else responses[name]

    with Loopback(respond) as server:
        async with worker_on(one_store, server.url, tmp_path) as services:
            yield services, responses, asked


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
async def test_a_refusal_goes_to_the_fallback_and_so_does_the_repair_of_its_reply(played, sdk):
    services, responses, asked = played
    responses |= {"shy": answer(sdk, "", "refused"), "spare": [answer(sdk, "Bad."), answer(sdk, "Good.")]}
    run = Asker(services, model=f"{sdk}:shy", fallback_model=f"{sdk}:spare")

    def use(text):
        if text == "Bad.":
            raise UnusableReply("It is bad.")
        return text

    assert [await run.ask("a", use=use), await run.ask("a", use=use)] == ["Good."] * 2
    assert asked == ["shy", "spare", "spare"]
    assert f"{sdk}:shy refused the prompt. It goes to {sdk}:spare." in run.events("retry")[0].text


@pytest.mark.parametrize("spare", [None, answer("openai", "", "refused"), error(401, "No.")])
async def test_with_no_model_that_will_answer_the_step_is_refused_and_pays_once(played, spare):
    services, responses, asked = played
    responses |= {"shy": answer("openai", "", "refused"), "spare": spare}
    run = Asker(services, model="openai:shy", fallback_model=spare and "openai:spare")
    for _ in range(2):
        with pytest.raises(Refused, match="openai:shy refused"):
            await run.ask("a")

    assert asked.count("shy") == 1
    assert run.store.ledger.usage([run.id])[run.id].calls == (2 if spare and spare.status == 200 else 1)


async def test_a_model_that_is_chosen_after_a_refusal_is_asked(played):
    services, responses, asked = played
    responses |= {"shy": answer("openai", "", "refused"), "bold": answer("openai")}
    run = Asker(services, model="openai:shy")
    with pytest.raises(Refused):
        await run.ask("a")
    changes = {"settings": {"model": "openai:bold"}, "models": {}}
    run.store.runs.change_setup(run.id, lambda setup: setup.model_copy(update=changes))

    assert (await run.ask("a"), asked) == ("Because.", ["shy", "bold"])


REFUSED_FOR_CYBER = answer("anthropic", "", "refused")
REFUSED_FOR_CYBER.body["stop_details"] = {"type": "refusal", "category": "cyber"}
VERDICTS = {"content_filter_result": {"violence": {"filtered": True}, "hate": {"filtered": False}}}


@pytest.mark.parametrize(
    ("sdk", "response", "category"),
    [
        ("anthropic", REFUSED_FOR_CYBER, "cyber"),
        ("openai", error(400, "No.", code="content_filter", innererror=VERDICTS), "violence"),
    ],
)
async def test_the_category_is_shown_and_a_filter_is_not_tried_again(played, sdk, response, category):
    services, responses, asked = played
    responses |= {"shy": response, "spare": [error(503, "Busy."), answer(sdk)]}
    run = Asker(services, model=f"{sdk}:shy", fallback_model=f"{sdk}:spare")
    with pytest.raises(TransientError):
        await run.ask("a")

    assert (await run.ask("a"), asked) == ("Because.", ["shy", "spare", "spare"])
    assert [category in event.text for event in run.events("retry")] == [True]
