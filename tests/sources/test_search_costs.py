"""Paid searches count toward a run's cost and its cap."""

import json
from pathlib import Path

import pytest

from longdive.adapters.search import BACKENDS
from longdive.client.cli.format import gauges
from longdive.client.start.request_limits import allowed_settings
from longdive.core.config import load_config
from longdive.core.errors import UsageError
from tests.support.earlier_runs import finished, one_topic
from tests.support.loopback import Loopback, Response
from tests.support.problems import PROBLEM, output
from tests.support.runs import QUESTION
from tests.support.scripts.research import topic
from tests.support.scripts.solve import call_of
from tests.support.search_services import SERVICES, sent, variables

FREE_MODEL = {"input_price": 0, "output_price": 0}
slow = pytest.mark.slow


@pytest.fixture
def service(request, web, new_client):
    """A paid service that finds the web's pages. It first gives its `faults`, of which None drops the connection."""
    name = getattr(request, "param", "tavily")

    def respond(request):
        if server.faults:
            return server.faults.pop(0)
        return SERVICES[name].answer((web.hit(f"heat pump cost {len(sent(request))}", 0)["url"], None))

    with Loopback(respond) as server:
        server.faults = []
        server.client = new_client(search_api=name, **variables(name, server), **FREE_MODEL)
        yield server


def ask(service, **settings):
    return finished(service.client.start(QUESTION, mode="quick", **settings))


@pytest.mark.slow
async def test_researchers_that_search_at_once_stop_at_the_cap_and_the_report_says_so(service, model):
    topics = [topic("heat pump", aspect, 3) for aspect in ("cost", "noise", "size")]
    model.on("plan", lambda _, reply: reply | {"topics": topics})
    result = await ask(service, max_cost=0.04)

    assert (len(service.requests), result.usage.cost_usd) == (5, 0.04)
    assert result.status == "partial" and result.sources and "max_cost 0.04" in result.message
    costs = output(result, "cost_report.json")
    assert result.usage.calls == costs["calls"] == len(model.calls)
    assert (costs["paid_searches"], costs["by_stage"]["search"]["cost_usd"]) == (5, 0.04)


@pytest.mark.slow
async def test_a_run_with_no_model_keeps_to_the_cap_and_shows_what_it_spent(service):
    question = "What does a heat pump cost? How loud is a heat pump? How long does a heat pump last?"
    result = await finished(service.client.start(question, mode="quick", model="none", max_cost=0.01))

    assert (len(service.requests), result.usage.calls) == (1, 0)
    assert "$0.0080 of $0.01" in gauges(result) and "max_cost 0.01" in result.message


@pytest.mark.slow
async def test_a_lost_reply_counts_and_a_refusal_or_a_cached_search_does_not(service, model):
    one_topic(model)
    # The first refusal is of the search before planning, which the second run makes and the third finds cached.
    service.faults += [Response(status=429), Response(status=429), None]
    first, _, third = await ask(service), await ask(service), await ask(service)

    assert (len(service.requests), first.usage.cost_usd, third.usage.cost_usd) == (5, 0.016, 0)
    assert output(first, "cost_report.json")["lost"]["cost_usd"] == 0.008


@slow
async def test_a_search_that_a_gateway_keeps_losing_is_sent_five_times_and_then_the_run_waits(service, model):
    one_topic(model)
    service.faults += [Response(status=504)] * 30
    result = await ask(service, outage_minutes=0.1)

    assert result.waiting_for == "outage" and "sent 5 times" in result.message
    assert result.usage.lost_attempts == len(service.requests)
    assert result.usage.cost_usd == pytest.approx(0.008 * len(service.requests))


@slow
async def test_lost_replies_use_up_the_cap(service, model):
    one_topic(model)
    service.faults += [None] * 9
    result = await ask(service, max_cost=0.02)
    assert (len(service.requests), result.status) == (2, "no_evidence") and "max_cost 0.02" in result.message


@slow
async def test_a_step_that_could_pay_for_only_some_of_its_searches_is_not_called_complete(service, model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 2)]})
    result = await ask(service, max_cost=0.01)
    assert result.status == "partial" and "max_cost 0.01" in result.message


@slow
async def test_a_run_buys_each_query_once(service, model):
    same = topic("heat pump", "cost", 1)
    model.on("plan", lambda _, reply: reply | {"topics": [same, same | {"question": "Its price?"}]})
    result = await ask(service, max_concurrent_research_units=1, cache_enabled=False)
    assert (len(service.requests), result.usage.cost_usd) == (2, 0.016)  # One was for the planner.


@slow
@pytest.mark.parametrize(
    ("service", "settings", "price"),
    [
        ("exa", {}, 0.007),
        ("exa", {"max_results": 12}, 0.009),
        ("perplexity", {}, 0.005),
        ("brave", {}, 0.005),
        ("openalex", {}, 0.001),
        ("tavily", {"search_prices": "tavily=0.005"}, 0.005),
        ("tavily", {"search_prices": {"tavily": 0}}, 0),
        ("wikipedia", {"search_prices": "wikipedia=0.25"}, 0.25),
    ],
    indirect=["service"],
)
async def test_a_search_costs_its_list_price_or_the_one_that_was_given(service, model, settings, price):
    one_topic(model)
    result = await ask(service, **settings)
    assert (len(service.requests), result.usage.cost_usd) == (2, 2 * price)


@slow
@pytest.mark.parametrize("service", ["anthropic"], indirect=True)
async def test_the_fee_of_hosted_search_can_be_given_too(service, model):
    one_topic(model)
    assert 1 < (await ask(service, search_prices="anthropic=0.5")).usage.cost_usd < 1.01


@slow
async def test_a_refresh_pays_for_its_own_searches_within_its_own_cap(service, model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 2)]})
    first = await ask(service)
    result = await finished(service.client.refresh(first.id, max_cost=0.01))

    assert (len(service.requests), result.usage.cost_usd) == (4, 0.008)
    assert result.status == "partial" and "max_cost 0.01" in result.message


@slow
async def test_a_solution_whose_search_the_cap_stopped_says_so(service, model):
    def searches_too(call, reply):
        if "- `web`" in call.system:
            reply["calls"].append(call_of("web", "What is it?", "linear convolution"))

    model.on("solve_step", searches_too)
    result = await finished(service.client.solve(PROBLEM, sandbox="monty", max_cost=0.005))
    assert (service.requests, result.status) == ([], "partial") and "max_cost 0.005" in result.message


@slow
async def test_an_evaluation_with_no_model_needs_a_limit_and_waits_at_its_cap(service):
    tasks = [json.dumps({"prompt": f"Is heat pump {n} worth it?"}) for n in range(11)]
    Path("set.jsonl").write_text("\n".join(tasks))
    options = {"model": "none", "mode": "quick", "baseline": False}
    with pytest.raises(UsageError, match="each is a paid run"):
        await service.client.eval("set.jsonl", **options)

    result = await finished(service.client.eval("set.jsonl", max_cost=0.02, **options))
    assert (len(service.requests), result.waiting_for, result.usage.cost_usd) == (2, "credit", 0.016)


def test_every_backend_takes_a_price_and_only_the_operator_gives_it():
    config = load_config(environment={"LONGDIVE_SEARCH_PRICES": ",".join(f"{name}=1" for name in BACKENDS)})
    assert config.settings.search_prices == dict.fromkeys(BACKENDS, 1)
    with pytest.raises(UsageError, match="A request cannot set 'search_prices'"):
        allowed_settings(config, {"search_prices": "tavily=0"})


@pytest.mark.parametrize("prices", ["tavilly=1", "tavily=-1", "tavily=nan", "tavily=0,005", "0.005"])
def test_a_price_that_would_not_count_is_refused(prices):
    with pytest.raises(UsageError, match=r"^--search-prices"):
        load_config(environment={}, search_prices=prices)
