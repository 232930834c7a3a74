"""A real Temporal server and store for the whole session, and a model, a web and a client for each test.

A test that takes `store` runs on SQLite and, marked `postgres`, on a real server. Whole runs use Postgres in a test
that is marked `postgres`, and in every test under `pytest --postgres`.
"""

from contextlib import closing

import pytest

from longdive.client import Client
from longdive.core.config import load_config
from longdive.store import Store
from tests.scripted_model import ScriptedModel
from tests.support.runs import kill_server, variables
from tests.support.scripts.research import topic
from tests.support.web import Web


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="keep whole runs in Postgres, not in SQLite")


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "no-config"))


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    """The first client that needs its server starts it."""
    home = tmp_path_factory.mktemp("home")
    yield home
    kill_server(load_config(environment={}, home=home))


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """Of an empty store."""
    yield (url := postgres.new_store())
    postgres.drop(url)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def store(request, tmp_path):
    on_postgres = request.param == "postgres"
    url = request.getfixturevalue("postgres_url") if on_postgres else f"sqlite:///{tmp_path}/store.db"
    with closing(Store(url)) as store:
        yield store


@pytest.fixture(scope="session")
def one_store(tmp_path_factory):
    """What is learnt is kept by server, so tests with a server each can share it."""
    with closing(Store(f"sqlite:///{tmp_path_factory.mktemp('store')}/store.db")) as store:
        yield store


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def environment(request, model, web, shared_home, tmp_path, monkeypatch):
    """Also moves to an empty folder, which gets the runs' outputs."""
    monkeypatch.chdir(tmp_path)
    names = variables(model, web, shared_home)
    if request.config.getoption("--postgres") or request.node.get_closest_marker("postgres"):
        names["LONGDIVE_DATABASE_URL"] = request.getfixturevalue("postgres_url")
    return names


@pytest.fixture
async def new_client(request, environment, model):
    """Makes clients that are closed after the test. Upper-case arguments are variables, the rest settings."""
    if "own_home" in request.fixturenames:  # Its server must go after the clients, which would revive it.
        request.getfixturevalue("own_home")
    clients = []

    def make(**given):
        names = {name: given.pop(name) for name in list(given) if name.isupper()}
        clients.append(Client(load_config(environment=environment | names, **given)))
        return clients[-1]

    yield make
    for gate in model.gates:
        gate.set()
    for client in clients:
        await client.close()


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture
def own_home(tmp_path):
    """For a test that looks into a home's files. It exists, and is open to every account."""
    (home := tmp_path / "home").mkdir()
    home.chmod(0o755)
    yield home
    kill_server(load_config(environment={}, home=home))


@pytest.fixture
def one_topic(model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 1)]})
