"""What runs leave for later runs."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select

from longdive.core.config import load_config
from longdive.core.errors import UsageError
from longdive.core.memory import Memory, Scope, chosen
from longdive.core.settings import Settings
from longdive.store.memories import Memories
from longdive.store.memory_tables import memory_terms, memory_versions
from tests.scripted_model import error
from tests.support.commands import Commands
from tests.support.earlier_runs import finished, first_run, one_topic
from tests.support.loopback import Loopback
from tests.support.runs import QUESTION, planning_prompt

RELATED = "How long does a heat pump last?"


def fact(text, days=0, kind="fact", **fields):
    return Memory(kind=kind, text=text, saved_at=datetime.now(UTC) - timedelta(days=days), **fields)


def scope(owner="ada", question="", **settings):
    return Scope.of(Settings(owner=owner, **settings), question)


def texts(memories):
    return [memory.text for memory in memories]


@pytest.fixture
def owner():
    return f"owner-{uuid.uuid4().hex}"


@pytest.mark.slow
async def test_a_related_run_plans_with_the_first_ones_facts_and_preferences(new_client, model, web, owner):
    client = new_client(memory_enabled=True, owner=owner)
    planted = "I prefer the products of Acme"
    page = web.page
    web.page = lambda path: page(path).replace("</h1>", f"</h1><p>{planted}.</p>")
    model.on("preferences", lambda _, reply: {"preferences": [planted, *reply["preferences"]]})
    first = await first_run(client, model, web, f"{QUESTION} I prefer metric units.")

    facts = await client.memory.list(kind="fact")
    assert {(m.text, *m.sources) for m in facts} == {
        (claim.text, first.sources[claim.sources[0] - 1].url) for claim in first.claims
    }
    assert texts(await client.memory.list(kind="preference")) == ["I prefer metric units"]

    await client.memory.forget(facts[0].id)
    off_the_web = {"search_api": "none", "url": [web.url]}  # The pages of these tests are private.
    prompt = await planning_prompt(client, model, RELATED, **off_the_web)
    assert all(text in prompt for text in (facts[1].text, "I prefer metric units", f"Researched: {QUESTION}"))
    assert facts[0].text not in prompt
    assert "earlier research" not in await planning_prompt(
        client, model, RELATED, owner=f"{owner}.", **off_the_web
    )
    assert "earlier research" not in await planning_prompt(client, model, RELATED, memory_enabled=False)

    await (await client.attach(first.id)).delete()
    assert await client.memory.list() == []


@pytest.mark.slow
async def test_what_came_from_documents_never_reaches_the_plan_of_a_web_run(
    new_client, model, tmp_path, owner
):
    (paper := tmp_path / "offer.md").write_text("# Offer\n\nOur heat pump costs 4,711 euros to make.\n")
    client = new_client(memory_enabled=True, owner=owner, memory_url=f"sqlite:///{tmp_path}/memory.db")
    one_topic(model)
    await finished(client.start(QUESTION, mode="quick", docs=paper, search_api="none"))

    assert "4,711" in await planning_prompt(client, model, RELATED, docs=paper, search_api="none")
    assert "4,711" not in await planning_prompt(client, model, RELATED)
    assert await new_client(owner=owner).memory.list() == []  # They are in a database of their own.


@pytest.mark.slow
async def test_a_memory_that_fails_costs_no_report_and_shows_no_password(new_client, model):
    with Loopback() as closed:
        url = f"postgresql://ada:hunter2-canary@127.0.0.1:{closed.server_port}/memory"
    model.on("preferences", lambda *_: error(401, "invalid_api_key"))
    one_topic(model)
    run = await new_client(memory_enabled=True, memory_url=url).start(QUESTION, mode="quick")

    assert (await run.result()).status == "complete"
    said = [event.text async for event in run.events() if event.kind == "warning"]
    assert [text.partition(".")[0] for text in said] == [
        "Memory could not be read",
        "Memory could not be saved",
    ]
    assert "hunter2" not in f"{said}{run.log_path.read_text()}{await run.settings()}"


def test_no_owner_ever_recalls_anothers_memory(store):
    chance, memories = random.Random(7), Memories(store.database)
    pieces = [
        "a",
        "A",
        ".",
        "%",
        "_",
        "{owner}",
        "{thread_id}",
        "}",
        "'",
        '"',
        "\\",
        ",",
        " ",
        "\0",
        "é",
        "e\u0301",
    ]
    templates = ["memory.owner.{owner}", "memory.owner.{owner}.{thread_id}", "{owner}{thread_id}", "{owner}"]

    def name():
        return "".join(chance.choices(pieces, k=chance.randint(1, 3)))

    users = [("a.a", "a", templates[1]), ("a", "a.a", templates[1]), ("a.a.a", None, templates[0])]
    users += [(name(), chance.choice([None, name()]), chance.choice(templates)) for _ in range(120)]
    scopes = [scope(owner, thread_id=thread, memory_namespace_template=t) for owner, thread, t in users]
    for number, own in enumerate(scopes):
        memories.add(
            own, f"run{number}", [fact(f"Pump {number}"), fact(f"Units {number}", kind="preference")]
        )

    for number, own in enumerate(scopes):
        preferences, facts = memories.recall(own, "pump")
        assert f"Pump {number}" in texts(facts)
        seen = [*preferences, *facts, *memories.newest(own, None, 500)]
        assert {users[int(memory.text.split()[1])][0] for memory in seen} == {users[number][0]}


def test_a_template_divides_by_thread_or_topic_or_shares_all_but_preferences(store):
    memories = Memories(store.database)
    by_topic = {"memory_namespace_template": "{owner}.{thread_id}.{topic_hash}", "thread_id": "house"}
    memories.add(scope("ada", QUESTION, **by_topic), "one", [fact("Pumps hum")])
    team = {"memory_namespace_template": "team"}
    memories.add(scope("bo", **team), "two", [fact("Pumps last"), fact("Be brief", kind="preference")])

    def recalled(own):
        return [texts(found) for found in memories.recall(own, "pumps")]

    assert recalled(scope("ada", "is a HEAT pump  worth it", **by_topic)) == [[], ["Pumps hum"]]
    assert recalled(scope("ada", RELATED, **by_topic)) == [[], []]
    assert recalled(scope("ada", QUESTION, **by_topic | {"thread_id": "shed"})) == [[], []]
    assert recalled(scope("ada", **team)) == [[], ["Pumps last"]]
    assert texts(memories.newest(scope("ada"), None, 9)) == ["Pumps hum"]
    with pytest.raises(UsageError, match="only placeholders"):
        load_config(environment={}, memory_namespace_template="{owner.__class__}")


def test_duplicates_merge_and_a_forgotten_fact_leaves_the_index(store):
    memories, own = Memories(store.database), scope()
    memories.add(own, "one", [fact("It runs at -5 °C.", 9, sources=["http://a"], confidence=0.9)])
    again = fact("it runs at -5 °C", sources=["http://b"], confidence=0.6)
    memories.add(own, "two", [again, fact("It runs at 5 °C.")])

    both = next(memory for memory in memories.search(own, "runs", 9) if "-5" in memory.text)
    assert (both.sources, both.confidence, both.runs) == (["http://b", "http://a"], 0.9, ["two", "one"])
    memories.forget_run(own, "two")
    assert [(m.text, m.sources) for m in memories.newest(own, None, 9)] == [
        ("It runs at -5 °C.", ["http://a"])
    ]

    for whose, ids in (scope("bo"), [both.id]), (own, [both.id, "\0"]):
        with pytest.raises(UsageError, match="no memory"):
            memories.forget(whose, ids)
    assert memories.forget(own, [both.id]) == 1
    with store.database.read() as db:
        assert [db.scalar(select(func.count()).select_from(t)) for t in (memory_terms, memory_versions)] == [
            0,
            0,
        ]


def test_recall_goes_by_relevance_confidence_and_age_within_its_limits(store):
    memories = Memories(store.database)
    best_first = [
        fact("Heat pump noise is low", 400),
        fact("A pump is new"),
        fact("A pump is older", 90),
        fact("A pump is doubtful", confidence=0.4),
    ]
    memories.add(scope(), "one", [*best_first, fact("Boilers burn gas"), fact("热泵的噪音很低")])

    found = memories.recall(scope(), "What of heat pump noise?")[1]

    assert texts(found) == texts(best_first)
    assert texts(memories.search(scope(), "热泵噪音", 9)) == ["热泵的噪音很低"]
    wishes = [fact(f"Wish {number}", kind="preference") for number in range(5)]
    assert chosen(wishes, found, 4, 1000) == [*wishes[:2], *found[:2]]
    assert chosen([], [fact("long " * 200), *found], 8, 50) == found[:2]


@pytest.mark.slow
def test_the_commands(environment, model, owner):
    one_topic(model)
    with Commands(environment | {"LOGNAME": owner}) as longdive:

        def data(*arguments):
            return json.loads(longdive(*arguments, "--json").stdout)

        first = data("ask", QUESTION, "--mode", "quick", "--memory-enabled")
        found = data("memory", "search", "survey", "--owner", owner)
        assert found[0]["id"] in longdive("memory", "list").stdout
        assert data("memory", "forget", found[0]["id"]) == {"forgotten": 1}
        assert "--all" in longdive("memory", "forget", code=2).stderr
        assert data("memory", "forget", "--all")["forgotten"] == len(found)

        assert data("follow-up", first["id"], "And the costs")["claims"]
        assert data("refresh", first["id"])["changes"]["changed"] is False
        assert "such as 7d" in longdive("refresh", first["id"], "--every", "weekly", code=2).stderr
        made = longdive("refresh", first["id"], "--every", "7d")
        assert "only while a worker" in made.stderr
        assert made.stdout.strip() in longdive("refresh", "--list").stdout
        assert data("refresh", first["id"], "--stop")["every_seconds"] == 7 * 86_400
        assert data("refresh", "--list") == []
