"""Which models a run gets, and what is known of them beforehand."""

import subprocess
import sys

import pytest

from longdive.adapters.llm.client import Models
from longdive.adapters.llm.model_choice import check_model_names, choose_models
from longdive.adapters.llm.providers import PROVIDERS
from longdive.core.config import load_config
from longdive.core.errors import UsageError
from longdive.core.settings import Settings
from longdive.core.settings.agents import AGENTS
from longdive.core.settings.models import without_own_models

STAGES = ["research", "summarization", "compression", "final_report", "review"]
SOL, LUNA = "openai:gpt-6.2-sol", "openai:gpt-6-luna"
SONNET, HAIKU = "anthropic:claude-sonnet-5-6", "anthropic:claude-haiku-5-5"
A, B = "openai:a", "openai:b"
LOCAL = {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}


@pytest.mark.parametrize(
    ("settings", "environment", "chosen"),
    [
        ({}, {"OPENAI_API_KEY": " "}, ["none"] * 5),
        ({}, {"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}, [SOL, LUNA, LUNA, SOL, SOL]),
        ({}, LOCAL | {"ANTHROPIC_API_KEY": "k"}, [SONNET, HAIKU, HAIKU, SONNET, SONNET]),
        ({}, LOCAL, [SOL, LUNA, LUNA, SOL, SOL]),
        ({"model": "none", "fallback_model": A}, {"OPENAI_API_KEY": "k"}, ["none"] * 5),
        ({}, {"GOOGLE_API_KEY": "k", "AWS_ACCESS_KEY_ID": "k", "OLLAMA_API_KEY": "k"}, ["none"] * 5),
        ({"model": A, "agents": {"review.model": B}}, {}, [A, A, A, A, B]),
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
        ("llama3:8b", "ollama:llama3:8b"),
        ("tiny:1b", "openai:tiny:1b"),
        ("None", "none"),
    ],
)
@pytest.mark.parametrize("setting", ["model", "review_model"])
def test_a_wrong_name_is_refused_with_a_right_one(setting, name, meant):
    with pytest.raises(UsageError, match=f"Did you mean '{meant}'"):
        check_model_names(Settings(**{setting: name}))
    check_model_names(Settings(**{setting: meant}))


@pytest.mark.parametrize("provider", [p for p in PROVIDERS.values() if p.strong_model], ids=lambda p: p.name)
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
        ("ollama:a", {}, {}, 0),
        (A, {"input_price": 1, "output_price": 5, "fallback_model": A}, {}, None),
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
    [
        (SONNET, None, 1_000_000),
        (A, None, 32_000),
        (A, 2048, 2048),
        (SOL, 4096, 4096),
        ("ollama:gpt-oss", None, 4096),
    ],
)
def test_limits_leave_room_for_a_prompt(model, setting, window):
    limits = Models({}).limits(model, Settings(context_window=setting))
    assert limits.window_tokens == window
    assert limits.thinking_tokens < limits.max_output_tokens <= window / 2


@pytest.mark.slow
def test_choosing_loads_no_sdk_and_connecting_loads_only_the_one_in_use():
    script = f"""
import sys
from longdive.adapters.llm.client import Models
from longdive.adapters.llm.model_choice import choose_models
from longdive.core.settings import Settings
def loaded(): print(sorted({{"openai", "anthropic", "genai_prices"}} & set(sys.modules)))
choose_models(Settings(), {LOCAL})
Models.limits("none", Settings())
loaded()
Models({LOCAL}).connect("{SOL}")
Models.limits("{SOL}", Settings())
loaded()
"""
    printed = subprocess.check_output([sys.executable, "-P", "-c", script], text=True)
    assert printed.splitlines() == ["[]", "['genai_prices', 'openai']"]


def test_an_agent_overrides_its_stage(monkeypatch):
    monkeypatch.setitem(AGENTS, "judge", "review")
    given = f"review.effort=low,review.temperature=0,judge.effort=high,judge.model={B}"
    settings = load_config(environment={"LONGDIVE_AGENTS": given}, model=A).settings
    options = settings.options("review", "judge")
    assert (options.effort, options.temperature, settings.options("review").effort) == ("high", 0, "low")
    assert choose_models(settings, {}) == dict.fromkeys(STAGES, A) | {"judge": B}


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("reviw.effort=low", "no stage or agent reviw"),
        ("review.efort=low", "Did you mean effort"),
        ("review.temperature=9", "from 0 to 2"),
        ("review=low", "at review"),
        ("low", "must be a table"),
        ("review.context_window=4096", "but no model"),
    ],
)
def test_wrong_options_are_refused_by_name(given, said):
    with pytest.raises(UsageError, match=said):
        check_model_names(load_config(environment={}, agents=given).settings)


def test_a_later_model_replaces_those_of_stages_but_not_the_fallback():
    kept = {"fallback_model": B, "agents": {"fallback": {"input_price": 1}, "review": {"effort": "low"}}}
    review = {"model": A, "input_price": 2, "effort": "low"}
    stored = kept | {"research_model": A, "agents": kept["agents"] | {"review": review}}
    assert without_own_models(stored) == kept
