"""Which models a run gets, and what is known of them beforehand."""

import subprocess
import sys

import pytest

from longdive.adapters.models import Models, check_model_names, choose_models
from longdive.adapters.models.providers import PROVIDERS
from longdive.core.errors import UsageError
from longdive.core.settings import Settings

STAGES = ["research", "summarization", "compression", "final_report", "review"]
SOL, LUNA = "openai:gpt-6.2-sol", "openai:gpt-6-luna"
SONNET, HAIKU = "anthropic:claude-sonnet-5-5", "anthropic:claude-haiku-5-5"
A, B = "openai:a", "openai:b"
LOCAL = {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}


@pytest.mark.parametrize(
    ("settings", "environment", "chosen"),
    [
        ({}, {"OPENAI_API_KEY": " "}, ["none"] * 5),
        ({}, {"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}, [SOL, LUNA, LUNA, SOL, SOL]),
        ({}, LOCAL | {"ANTHROPIC_API_KEY": "k"}, [SONNET, HAIKU, HAIKU, SONNET, SONNET]),
        ({}, LOCAL, [SOL, LUNA, LUNA, SOL, SOL]),
        ({"model": "none"}, {"OPENAI_API_KEY": "k"}, ["none"] * 5),
        ({"model": A, "review_model": B}, {"OPENAI_API_KEY": "k"}, [A, A, A, A, B]),
        ({"review_model": B}, {"OPENAI_API_KEY": "k"}, [SOL, LUNA, LUNA, SOL, B]),
        ({"final_report_model": A, "summarization_model": B}, LOCAL, [A, B, B, A, A]),
        ({"research_model": "none", "review_model": A}, {}, ["none", A, A, A, A]),
    ],
)
def test_each_stage_gets_a_model(settings, environment, chosen):
    assert choose_models(Settings(**settings), environment) == dict(zip(STAGES, chosen, strict=True))


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("gpt-6-luna", LUNA),
        ("claude-haiku-5-5", HAIKU),
        ("antropic:claude-haiku-5-5", HAIKU),
        ("OpenAI:gpt-6-luna", LUNA),
        ("openai/gpt-6-luna", LUNA),
        ("openai:", SOL),
        ("llama3:8b", "openai:llama3:8b"),
        ("None", "none"),
    ],
)
@pytest.mark.parametrize("setting", ["model", "review_model"])
def test_a_wrong_name_is_refused_with_a_right_one(setting, name, meant):
    with pytest.raises(UsageError, match=f"Did you mean '{meant}'"):
        check_model_names(Settings(**{setting: name}))
    check_model_names(Settings(**{setting: meant}))


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=list(PROVIDERS))
def test_default_models_are_priced_and_the_reader_is_cheaper(provider):
    chosen = choose_models(Settings(), {provider.key_variable: "k"})
    reader, writer = (
        Models({}).cost_usd(chosen[stage], Settings(), input_tokens=1000, output_tokens=100)
        for stage in ("summarization", "final_report")
    )
    assert 0 < reader < writer


@pytest.mark.parametrize(
    ("model", "settings", "cache", "dollars"),
    [
        (SOL, {"input_price": 99, "output_price": 99}, {}, 0.3),
        (SOL, {}, {"cached_tokens": 500_000}, 0.11),
        (SOL, {}, {"cache_write_tokens": 100_000}, 0.35),
        (A, {}, {}, None),
        (A, {"input_price": 1}, {}, None),
        (A, {"input_price": 1, "output_price": 5}, {}, 0.15),
    ],
)
def test_a_cost_is_known_or_none(model, settings, cache, dollars):
    cost = Models({}).cost_usd(
        model, Settings(**settings), input_tokens=100_000, output_tokens=10_000, **cache
    )
    assert cost == pytest.approx(dollars)


@pytest.mark.parametrize(
    ("model", "setting", "window"),
    [(SONNET, None, 1_000_000), (A, None, 32_000), (A, 2048, 2048), (SOL, 4096, 4096)],
)
def test_limits_leave_room_for_a_prompt(model, setting, window):
    limits = Models({}).limits(model, Settings(context_window=setting))
    assert limits.window_tokens == window
    assert limits.thinking_tokens < limits.max_output_tokens <= window / 2


def test_choosing_loads_no_sdk_and_warming_up_loads_only_the_one_in_use():
    script = f"""
import sys
from longdive.adapters.models import Models, choose_models
from longdive.core.settings import Settings
def loaded(): print(sorted({{"openai", "anthropic", "genai_prices"}} & set(sys.modules)))
choose_models(Settings(), {LOCAL})
Models({{}}).warm_up("none")
loaded()
Models({LOCAL}).warm_up("{SOL}")
loaded()
"""
    printed = subprocess.check_output([sys.executable, "-P", "-c", script], text=True)
    assert printed.splitlines() == ["[]", "['genai_prices', 'openai']"]
