"""Images over both wire protocols, and which models are sent any."""

import base64

import pytest

from longdive.adapters.llm.catalog import limits
from longdive.core.errors import ImageRefused, TransientError, UserActionRequired
from longdive.core.llm.types import Image
from longdive.core.settings import Settings
from tests.support.providers import answer, error, request_to, serving

PNG = Image(data=b"\x89PNG" + bytes(range(250)), pixels=1_000_000)
ENCODED = base64.b64encode(PNG.data).decode()


@pytest.mark.parametrize(
    ("provider", "part"),
    [
        ("openai", {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}}),
        (
            "anthropic",
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}},
        ),
    ],
)
async def test_an_image_goes_before_the_prompt_and_is_counted_where_the_server_does_not(provider, part):
    async with serving(lambda _: answer(provider, usage=False)) as (models, requests):
        reply = await models.complete(request_to(provider, prompt="What is it?", image=PNG))
    assert requests[0].json["messages"][-1]["content"] == [part, {"type": "text", "text": "What is it?"}]
    assert 2500 < reply.input_tokens < 2550


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (error(400, "unknown variant `image_url`, expected `text`"), ImageRefused),
        (error(422, f"Input should be a valid string: data:image/png;base64,{ENCODED}"), ImageRefused),
        (error(404, "No endpoints found that support image input"), ImageRefused),
        (error(500, "image input is not supported"), ImageRefused),
        (error(413, "Request too large"), ImageRefused),
        (error(429, "Too many images a minute"), TransientError),
        (error(500, "Oops"), TransientError),
        (error(401, "Bad key"), UserActionRequired),
    ],
)
async def test_a_refused_image_is_told_from_an_outage_and_from_a_bad_key(response, kind):
    async with serving(lambda _: response) as (models, _):
        with pytest.raises(kind) as caught:
            await models.complete(request_to("openai", image=PNG))
    assert ENCODED[:40] not in str(caught.value)


@pytest.mark.parametrize(
    ("model", "settings", "takes"),
    [
        ("openai:gpt-6-luna", {}, True),
        ("bedrock:global.anthropic.claude-haiku-5-5", {}, True),
        ("google:gemini-3.5-flash-lite", {}, True),
        ("groq:openai/gpt-oss-20b", {}, False),
        ("deepseek:deepseek-flash", {}, False),
        ("ollama:llava", {}, False),
        ("ollama:llava", {"takes_images": True}, True),
        ("openai:gpt-6-luna", {"takes_images": False}, False),
        (
            "ollama:llava",
            {"agents": {"figure_reader": {"model": "ollama:llava", "takes_images": True}}},
            True,
        ),
        ("ollama:qwen3", {"takes_images": True, "fallback_model": "ollama:qwen3"}, False),
    ],
)
def test_a_model_takes_images_only_if_it_is_known_or_said_to(model, settings, takes):
    assert limits(model, Settings(**settings)).takes_images is takes
