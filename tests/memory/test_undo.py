"""Taking back a `forget`."""

import pytest

from longdive.client import Client
from longdive.core.config import load_config
from longdive.core.errors import UsageError
from longdive.core.runs import RunSetup
from longdive.store.memories import Memories
from tests.memory.test_memory import fact, scope, texts

HUM, COST = fact("Pumps hum", sources=["https://a.test"]), fact("Pumps cost much")
EPISODE = fact("Are pumps good?\nPumps hum. Pumps cost much.", kind="episode")


@pytest.fixture
async def client(tmp_path):
    async with Client(load_config(environment={}, home=tmp_path, owner="ada")) as client:
        store = await client._session.store()
        store.runs.create("run", "deep", "Are pumps good?", "queue", RunSetup())
        Memories(store.database).add(scope(), "run", [HUM, COST, EPISODE])
        yield client


async def test_a_memory_comes_back_as_it_was(client):
    before, hum = await client.memory.list(), scope().id_of(HUM)
    await client.memory.forget(hum)
    assert "hum" not in str(texts(await client.memory.list()))
    for _ in range(2):
        await client.memory.restore(hum)
    assert await client.memory.list() == before
    assert texts(await client.memory.search("hum")) == ["Pumps hum"]
    assert not Memories((await client._session.store()).database).forgotten(scope(), [HUM, EPISODE])


async def test_nothing_else_that_was_forgotten_or_deleted_comes_back_with_it(client):
    hum, cost = scope().id_of(HUM), scope().id_of(COST)
    for id in hum, cost:
        await client.memory.forget(id)
    await client.memory.restore(hum)
    assert sorted(texts(await client.memory.list())) == ["Are pumps good?", "Pumps hum"]

    (await client._session.store()).delete_run("run")
    for id in cost, "unknown":
        with pytest.raises(UsageError, match="cannot be brought back"):
            await client.memory.restore(id)
