"""A real Temporal server and store for the whole session, and a model, a web and a client for each test."""

import pytest

from longdive.client import Client
from longdive.core.config import load_config
from tests.scripted_model import ScriptedModel
from tests.support import kill_server, variables
from tests.web import Web


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "no-config"))


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    """The first client that needs its server starts it."""
    home = tmp_path_factory.mktemp("home")
    yield home
    kill_server(load_config(environment={}, home=home))


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def environment(model, web, shared_home, tmp_path, monkeypatch):
    """Also moves to an empty folder, which gets the runs' outputs."""
    monkeypatch.chdir(tmp_path)
    return variables(model, web, shared_home)


@pytest.fixture
async def new_client(environment, model):
    """Makes clients that are closed after the test. Upper-case arguments are variables, the rest settings."""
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
