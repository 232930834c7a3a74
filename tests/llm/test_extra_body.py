"""Fields that a user adds to the requests to a model."""

import json

import pytest

from longdive.client.start.request_limits import CHOOSABLE
from longdive.core.config import with_settings
from longdive.core.errors import UsageError, UserActionRequired
from longdive.core.settings import Settings
from longdive.core.settings.needs_trust import exposures_of_settings
from longdive.core.settings.validation import GivenValue
from tests.support.providers import answer, error, request_to, serving

FIELDS = {"enable_thinking": False, "reasoning": {"max_tokens": 500}, "seed": None}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_the_fields_are_sent_and_one_that_is_rejected_is_named(provider):
    def respond(request):
        return error(400, "Unknown parameter: 'top_x'") if "top_x" in request.json else answer(provider)

    async with serving(respond) as (models, requests):
        await models.complete(request_to(provider, extra_body=FIELDS))
        with pytest.raises(UserActionRequired, match="`top_x` in extra_body"):
            await models.complete(request_to(provider, extra_body=FIELDS | {"top_x": 1}))
    assert requests[0].json.items() >= FIELDS.items()


def test_each_level_overrides_by_field_and_another_providers_fallback_gets_only_its_own():
    agents = {"review": {"extra_body": {"b": 2}}, "fallback": {"extra_body": {"c": 3}}}
    settings = with_settings(Settings(), {"extra_body": '{"a": 1, "b": 1}', "agents": json.dumps(agents)})
    assert settings.added_fields("research", None, "ollama:a", "ollama:a") == {"a": 1, "b": 1}
    assert settings.added_fields("review", None, "ollama:a", "ollama:a") == {"a": 1, "b": 2}
    assert settings.added_fields("review", None, "ollama:a", "ollama:b") == {"a": 1, "b": 2, "c": 3}
    assert settings.added_fields("review", None, "ollama:a", "openai:b") == {"c": 3}


@pytest.mark.parametrize(
    "text",
    [
        *(
            json.dumps({name: 9})
            for name in ("max_tokens", "Max_Completion_Tokens", "n_predict", "model", "n")
        ),
        *(json.dumps({name: 9}) for name in ("service_tier", "messages", "stream", "plugins", "api_key")),
        '{"options": {"num_predict": -1}}',
        '{"extra_body": {"generationConfig": {"maxOutputTokens": 9}}}',
        '{"top_p": NaN}',
        "[1]",
        "enable_thinking=false",
    ],
)
def test_what_would_get_round_a_cap_or_is_not_json_is_refused(text):
    for given in {"extra_body": text}, {"agents": {"review": {"extra_body": text}}}:
        with pytest.raises(UsageError, match=r"cannot set|JSON object"):
            with_settings(Settings(), given)


@pytest.mark.parametrize(
    ("name", "value"),
    [("extra_body", {"store": True}), ("agents", {"review": {"extra_body": {"store": True}}})],
)
def test_a_folders_file_needs_trust_for_it_and_a_request_cannot_set_it(name, value):
    [exposure] = exposures_of_settings({name: GivenValue(value, name)}, {})
    assert (exposure.name, exposure.effect) == (name, "adds store to requests to your models")
    assert name not in CHOOSABLE
