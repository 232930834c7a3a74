"""During a deploy, a worker meets runs whose settings a newer release wrote."""

import json

import pytest
from sqlalchemy import select, update
from temporalio.contrib.pydantic import pydantic_data_converter

from longdive.core.config import load_config
from longdive.core.control import ChildState
from longdive.core.errors import UsageError
from longdive.core.runs import RunSetup
from longdive.core.settings.models import without_own_models
from longdive.store.tables import runs

NEWER = {
    "max_cost": 2.0,
    "patience": 3,
    "sandbox": "firecracker",
    "disabled_tools": ["web", "telescope"],
    "search_prices": {"brave": 0.0, "altavista": 0.1},
    "agents": {
        "review": {"model": "openai:a", "temperature": 0.5, "effort": "boundless", "seed": 7},
        "translator": {"effort": "low"},
    },
}


def assert_known_parts_hold(settings):
    assert (settings.max_cost, settings.sandbox) == (2, "auto")
    assert (settings.disabled_tools, settings.search_prices) == (["web"], {"brave": 0})
    agents = {name: options.model_dump(exclude_defaults=True) for name, options in settings.agents.items()}
    assert agents == {"review": {"model": "openai:a", "temperature": 0.5}}


@pytest.fixture
def stored(store):
    """Gives the run's setup as the newer release would read it."""
    store.runs.create("run", "quick", "Why?", "queue", RunSetup())
    with store.database.write() as db:
        db.execute(update(runs).values(setup=json.dumps({"settings": NEWER, "ambient": NEWER, "shelf": 4})))

    def read():
        with store.database.read() as db:
            return json.loads(db.scalar(select(runs.c.setup)))

    return read


def test_an_older_worker_follows_all_that_it_knows_of_a_stored_run(store, stored):
    assert_known_parts_hold(store.runs.get("run").settings)


def test_an_older_worker_changes_a_setup_and_keeps_what_it_does_not_know(store, stored):
    def with_own_defaults(setup):
        own = {"sandbox": "monty", "max_results": 9}
        return setup.model_copy(update={"settings": own | setup.settings, "models": {"review": "openai:a"}})

    store.runs.change_setup("run", with_own_defaults)
    assert stored()["settings"] == NEWER | {"max_results": 9}
    assert (stored()["ambient"], stored()["shelf"], stored()["models"]) == (NEWER, 4, {"review": "openai:a"})

    def resumed(setup):
        return setup.model_copy(
            update={"settings": without_own_models(setup.settings) | {"sandbox": "monty"}}
        )

    store.runs.change_setup("run", resumed)
    review = {"temperature": 0.5, "effort": "boundless", "seed": 7}
    changed = {"max_results": 9, "sandbox": "monty", "agents": NEWER["agents"] | {"review": review}}
    assert stored()["settings"] == NEWER | changed


def test_an_older_worker_reads_them_from_temporal_too():
    config = {
        "mode": "quick",
        "settings": NEWER,
        "backends": [],
        "heartbeat_seconds": 3,
        "history_events": 99,
    }
    converter = pydantic_data_converter.payload_converter
    payloads = converter.to_payloads([{"run_id": "run", "config": config, "control": {}}])
    assert_known_parts_hold(converter.from_payloads(payloads, [ChildState])[0].config.settings)


@pytest.mark.parametrize("name", sorted(NEWER.keys() - {"max_cost"}))
def test_the_same_from_a_user_is_a_typo_and_is_refused(name):
    with pytest.raises(UsageError, match=name):
        load_config(environment={}, **{name: NEWER[name]})
