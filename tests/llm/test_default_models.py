"""The models that a key alone chooses exist, and a key that cannot use them is told what it can."""

import re
from typing import get_args

import pytest
from anthropic.types import Model
from openai.types import ChatModel

from longdive.adapters.llm import catalog
from longdive.adapters.llm.providers import PROVIDERS
from longdive.core.errors import TransientError, UserActionRequired
from tests.support.providers import error, failure_from
from tests.support.runs import QUESTION

WITH_DEFAULTS = [provider for provider in PROVIDERS.values() if provider.strong_model]


@pytest.mark.parametrize("provider", WITH_DEFAULTS, ids=lambda provider: provider.name)
def test_the_price_list_and_the_makers_sdk_know_each_default_by_its_exact_name(provider):
    in_sdks = {*get_args(ChatModel), *get_args(get_args(Model)[0])}
    for name in provider.strong_model, provider.cheap_model:
        _, listed = catalog.price_entry(f"{provider.name}:{name}")
        assert (listed.id, bool(listed.deprecated), bool(listed.context_window)) == (name, False, True)
        if own := re.search(r"(claude-|gpt-\d).*", name):
            assert own[0] in in_sdks


def test_the_default_claude_is_the_newest_of_its_family():
    for name in PROVIDERS["anthropic"].strong_model, PROVIDERS["anthropic"].cheap_model:
        family = re.match(r"claude-[a-z]+-", name)[0]
        assert name == max(known for known in get_args(get_args(Model)[0]) if known.startswith(family))


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
async def test_a_cost_cap_works_with_the_default_models(new_client, model):
    names = {
        "LONGDIVE_MODEL": "",
        "OPENAI_API_KEY": "",
        "ANTHROPIC_API_KEY": "key",
        "ANTHROPIC_BASE_URL": model.url,
    }
    result = await (await new_client(**names).start(QUESTION, mode="quick", max_cost=1)).result()

    defaults = {PROVIDERS["anthropic"].strong_model, PROVIDERS["anthropic"].cheap_model}
    assert {call.request["model"] for call in model.calls} == defaults
    assert result.status == "complete" and 0 < result.usage.cost_usd < 1


async def test_a_free_gemini_key_is_told_the_model_that_it_can_use():
    said = "You exceeded your current quota. * Quota exceeded for metric: free_tier_requests, limit: {}, model: a"
    failure, _ = await failure_from("google", error(429, said.format(0)))
    assert isinstance(failure, UserActionRequired) and failure.need == "model"
    assert catalog.price_entry(re.search(r"--model (\S+)\.$", str(failure))[1])

    failure, _ = await failure_from("google", error(429, said.format(10)))
    assert isinstance(failure, TransientError)
