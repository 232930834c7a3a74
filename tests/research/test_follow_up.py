"""Asking more of an earlier run."""

import pytest

from tests.support.earlier_runs import finished, first_run, forget_requests
from tests.support.runs import QUESTION


@pytest.mark.slow
async def test_a_follow_up_that_old_evidence_answers_makes_no_search_and_few_calls(client, model, web):
    first = await finished(client.start(QUESTION))
    forget_requests(model, web)
    # Sentences in new words, so that no earlier verdict spares the judge.
    model.on("write", lambda _, reply: reply.replace("A survey of", "One survey of"))

    run = await client.follow_up(first.id, "Tell me more of the mechanism")
    await (await client.attach(first.id)).delete()
    result = await run.result()

    assert (result.status, result.mode, web.requests) == ("complete", "follow-up", [])
    assert sorted(call.kind for call in model.calls) == ["follow_up", "judge", "review", "write"]
    assert result.usage.calls <= first.usage.calls / 3
    assert QUESTION in model.asked("follow_up")[0].prompt
    assert {claim.verdict for claim in result.claims} == {"supported"}
    assert all("mechanism" in source.url for source in result.sources)
    assert (await run.surroundings()).keys() == {item.id for item in result.evidence} != set()


@pytest.mark.slow
async def test_a_chain_researches_what_is_missing_and_keeps_all_its_evidence(client, model, web):
    first = await first_run(client, model, web, max_react_tool_calls=1, report_title="Only the first")

    second = await finished(client.follow_up(first.id, "What about noise"))

    assert web.searches == ["What about noise news overview"]
    assert {"noise" in source.url for source in second.sources} == {True, False}
    assert "Only the first" not in second.report

    third = await finished(client.follow_up(second.id, "And at night, the noise"))
    for earlier in first, second:
        await (await client.attach(earlier.id)).delete()
    fourth = await finished(client.follow_up(third.id, "Remind me of the costs"))

    assert len(web.searches) == 1
    assert {source.url for source in fourth.sources} == {source.url for source in first.sources}
    assert not (await finished(client.refresh(fourth.id))).changes.changed
    assert web.searches[1:] == ["heat pump costs overview"]


@pytest.mark.slow
async def test_with_no_model_a_follow_up_searches_only_if_the_notes_lack_its_words(new_client, web):
    client = new_client(LONGDIVE_MODEL="none")
    first = await finished(client.start("survey of heat pump cases", max_react_tool_calls=1))
    web.requests.clear()

    assert (await finished(client.follow_up(first.id, "heat pump survey"))).evidence
    assert web.searches == []
    await finished(client.follow_up(first.id, "survey of boiler noise"))
    assert web.searches
