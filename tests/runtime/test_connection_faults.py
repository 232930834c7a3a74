"""A connection that cannot be made is named with its cause and its fix, whichever service it is to."""

import json
import socket
import subprocess
import sys
from contextlib import aclosing
from datetime import datetime

import httpx2
import pytest

from longdive.adapters.llm.client import Models
from longdive.adapters.pages import Pages
from longdive.adapters.search import Search
from longdive.adapters.temporal.connection import connect
from longdive.adapters.tls import new_tls_context
from longdive.adapters.tools import ToolServers
from longdive.core.config import load_config
from longdive.core.errors import LongdiveError, StepFailed, TransientError, UserActionRequired
from longdive.core.settings import Settings
from tests.scripted_model import ScriptedModel
from tests.support import loopback
from tests.support.loopback import Loopback, Response
from tests.support.postgres import free_port
from tests.support.processes import LONGDIVE
from tests.support.providers import request_to
from tests.support.runs import QUESTION, process_variables
from tests.support.tls import authority, behind_tls, trust  # noqa: F401
from tests.support.web import Web

ELSEWHERE = "https://service.invalid"  # Only ever asked of a proxy on loopback, or of a played resolver.


def model_of(provider):
    async def call(url):
        names = {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "key"}
        async with aclosing(Models(names)) as models:
            return await models.complete(request_to(provider))

    return call


def search_of(backend):
    async def call(url):
        async with aclosing(Search({"SEARXNG_URL": url, "DUCKDUCKGO_BASE_URL": url})) as search:
            return await search.search("expired certificate mismatch", backend, Settings())

    return call


async def tools(url):
    async with aclosing(ToolServers(load_config(environment={}, mcp_servers={"a": {"url": url}}))) as servers:
        return await (await servers.server("a")).tools()


async def page(url):
    async with aclosing(Pages()) as pages:
        return await pages.read(f"{url}/page/0-ferries", allow_hosts=["127.0.0.1"])


SERVICES = {
    "openai": model_of("openai"),
    "anthropic": model_of("anthropic"),
    "searxng": search_of("searxng"),
    "duckduckgo": search_of("duckduckgo"),
    "mcp": tools,
}
EVERY_SERVICE = pytest.mark.parametrize("call", SERVICES.values(), ids=SERVICES)


@pytest.fixture
def proxy(monkeypatch):
    """Answers a request for a tunnel with its `status`."""
    monkeypatch.setattr(loopback._Handler, "do_CONNECT", loopback._Handler.do_GET, raising=False)
    with Loopback(lambda _: Response(status=server.status)) as server:
        for name in "https_proxy", "NO_PROXY", "no_proxy":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTPS_PROXY", server.url.replace("//", "//me:hunter2@"))
        yield server


@EVERY_SERVICE
async def test_an_untrusted_certificate_waits_for_the_user_and_names_the_variable(call):
    with behind_tls(Web()) as server, pytest.raises(UserActionRequired, match=r"not trusted.*SSL_CERT_FILE"):
        await call(server.url)


@pytest.mark.parametrize(
    ("call", "server"),
    [(SERVICES["openai"], ScriptedModel), (SERVICES["anthropic"], ScriptedModel), (SERVICES["searxng"], Web)],
)
async def test_the_variable_cures_it(call, server, trust):  # noqa: F811
    trust()
    with behind_tls(server()) as trusted:
        assert await call(trusted.url)


async def test_the_variable_cures_duckduckgo(trust):  # noqa: F811
    trust()
    found = '<div class="body"><h2>Ferries</h2><a href="http://127.0.0.1/a">At noon.</a></div>'
    with behind_tls(Loopback(lambda _: Response(found))) as server:
        assert len(await SERVICES["duckduckgo"](server.url)) == 1


async def test_an_untrusted_page_is_only_a_gap_until_it_is_trusted(trust):  # noqa: F811
    with behind_tls(Web()) as server:
        with pytest.raises(StepFailed, match=r"^its certificate is not trusted$"):
            await page(server.url)
        trust()
        assert "ferries" in (await page(server.url)).text


def test_a_private_authority_adds_to_those_of_the_system(trust):  # noqa: F811
    trust()
    own = httpx2.create_ssl_context(trust_env=False).cert_store_stats()["x509_ca"]
    assert new_tls_context().cert_store_stats()["x509_ca"] == own + 1


async def test_a_file_that_holds_no_certificate_is_named(trust):  # noqa: F811
    trust(b"Not one.")
    with pytest.raises(UserActionRequired, match=r"SSL_CERT_FILE is .*authority\.pem, which holds no cert"):
        await SERVICES["searxng"]("https://127.0.0.1:1")


@pytest.mark.parametrize("service", ["openai", "duckduckgo"])  # OpenSSL and rustls.
async def test_a_certificate_that_is_old_or_anothers_or_absent_is_told_apart(service, trust):  # noqa: F811
    trust()
    old = {"not_before": datetime(2019, 1, 1), "not_after": datetime(2020, 1, 1)}
    for server, cause in [
        (behind_tls(Web(), **old), "has expired"),
        (behind_tls(Web(), "other.invalid"), "for another host"),
        (Web(), "does not speak TLS"),
    ]:
        with server, pytest.raises(UserActionRequired, match=cause):
            await SERVICES[service](f"https://127.0.0.1:{server.server_port}")


@EVERY_SERVICE
async def test_a_closed_port_is_an_outage_that_cost_nothing(call):
    with pytest.raises(TransientError, match=r"refuses the connection\. Check") as caught:
        await call(f"http://127.0.0.1:{free_port()}")
    assert type(caught.value) is TransientError


@pytest.mark.parametrize("service", ["openai", "anthropic", "searxng", "mcp"])
async def test_an_unknown_host_is_named_as_such(service, monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    monkeypatch.setenv("no_proxy", "*")
    with pytest.raises(TransientError, match="its host was not found"):
        await SERVICES[service](ELSEWHERE)


@pytest.mark.slow
@EVERY_SERVICE
async def test_a_proxy_at_fault_is_named_by_its_variable_without_its_password(call, proxy, monkeypatch):
    for proxy.status, kind, cause in [
        (407, UserActionRequired, "wants a login"),
        (403, UserActionRequired, r"refuses to connect to it \(HTTP 403\)"),
        (502, TransientError, r"refuses to connect to it \(HTTP 502\)"),
        (None, TransientError, "gives no connection"),
    ]:
        if proxy.status is None:
            monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@127.0.0.1:{free_port()}")
        with pytest.raises(kind, match=f"the proxy in HTTPS_PROXY {cause}") as caught:
            await call(ELSEWHERE)
        assert "hunter2" not in str(caught.value)


async def test_a_search_on_this_machine_goes_past_the_proxy(proxy, trust):  # noqa: F811
    trust()
    with behind_tls(Web()) as server:
        assert await SERVICES["searxng"](server.url)
    assert not proxy.requests


async def test_temporal_names_its_own_variable_for_an_authority():
    with behind_tls(Web()) as server, pytest.raises(LongdiveError, match=r"not trusted.*SERVER_CA_CERT_PATH"):
        names = {"TEMPORAL_ADDRESS": f"127.0.0.1:{server.server_port}", "TEMPORAL_TLS": "true"}
        await connect(load_config(environment=names, database_url="postgresql://127.0.0.1/unused"))


@pytest.mark.slow
def test_a_run_waits_at_once_for_a_certificate_and_goes_on_when_it_is_trusted(environment, tmp_path):
    def longdive(*arguments, **names):
        variables = process_variables(environment | {"OPENAI_BASE_URL": f"{model.url}/v1"} | names)
        return subprocess.run([LONGDIVE, *arguments], env=variables, capture_output=True, text=True)

    authority().cert_pem.write_to_path(file := tmp_path / "authority.pem")
    with behind_tls(ScriptedModel()) as model:
        waiting = json.loads(longdive("ask", QUESTION, "--mode", "quick", "--json").stdout)
        assert (waiting["status"], waiting["waiting_for"]) == ("waiting", "setup")
        assert "SSL_CERT_FILE" in waiting["message"]
        done = longdive("resume", waiting["id"], "--json", SSL_CERT_FILE=str(file))
    assert json.loads(done.stdout)["status"] == "complete"


@pytest.mark.slow
def test_the_download_of_the_embedding_model_names_the_variable(tmp_path):
    pytest.importorskip("huggingface_hub")
    code = "import time; time.sleep = lambda _: None;"  # The hub's client waits between its tries.
    code += "from longdive.adapters.embeddings import load_embedder; load_embedder('a/b', print)"
    with behind_tls(Web()) as hub:
        names = process_variables({"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path)})
        done = subprocess.run([sys.executable, "-P", "-c", code], env=names, capture_output=True, text=True)
    assert "not trusted. Export SSL_CERT_FILE" in done.stderr.splitlines()[-1]
