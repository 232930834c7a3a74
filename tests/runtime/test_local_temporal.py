import asyncio
import os
import random
import shutil
import signal
import socket
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.service import RPCError

from longdive.adapters.temporal.binary import find_binary
from longdive.adapters.temporal.connection import connect, ui_url
from longdive.adapters.temporal.server import (
    is_running,
    server_address,
    server_pid,
    start_server,
    stop_server,
)
from longdive.core.config import load_config
from longdive.core.errors import LongdiveError, UsageError

PRELUDE = (
    "import sys, asyncio; from longdive.core.config import *; from longdive.adapters.temporal.binary import *;"
    "from longdive.adapters.temporal.connection import *; from longdive.adapters.temporal.server import *;"
)
CONNECT = "asyncio.run(connect(load_config(environment={}, home=sys.argv[1]), notify=print))"
FIND = "find_binary(load_config(environment={}), lambda message: print(message, flush=True))"


@pytest.fixture
def home(tmp_path):
    """Makes configs with homes of their own, and ends their servers afterwards."""
    configs = []

    def make(name="home", **flags):
        configs.append(load_config(environment={}, home=tmp_path / name, **flags))
        return configs[-1]

    yield make
    for config in configs:
        kill(config)


@pytest.fixture
def closed_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def kill(config):
    if pid := server_pid(config):
        os.kill(pid, signal.SIGKILL)
    while is_running(config):
        time.sleep(0.01)


def python(code, *arguments, **options):
    command = [sys.executable, "-c", PRELUDE + code, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def team(address, **variables):
    return load_config(environment={"TEMPORAL_ADDRESS": address, **variables}, database_url="sqlite://")


async def leave_a_run(client, name="run"):
    return await client.start_workflow("Research", id=name, task_queue="nobody")


async def test_a_server_starts_once_says_so_and_stops(home):
    config, said = home("my home; $x"), []
    assert (server_pid(config), ui_url(config), stop_server(config)) == (None, None, False)
    await connect(config, notify=said.append)
    client = await connect(config, notify=said.append)
    assert len([line for line in said if "longdive down" in line]) == 1
    assert client.data_converter is pydantic_data_converter
    request = DescribeNamespaceRequest(namespace=client.namespace)
    namespace = await client.workflow_service.describe_namespace(request)
    assert namespace.config.workflow_execution_retention_ttl.ToTimedelta().days == 365
    assert ui_url(config, "a/b").endswith(f"/namespaces/{client.namespace}/workflows/a%2Fb")
    assert stat.S_IMODE((config.deployment.home / "temporal").stat().st_mode) == 0o700
    assert stop_server(config)
    assert server_pid(config) is None


async def test_a_killed_server_comes_back_with_its_runs_and_its_clients(home):
    config = home()
    run = await leave_a_run(await connect(config))
    address = server_address(config)
    kill(config)
    start_server(config)
    assert server_address(config) == address
    assert (await run.describe()).status.name == "RUNNING"


async def test_a_port_taken_by_another_program_is_left_to_it(home):
    config = home()
    await leave_a_run(await connect(config))
    kill(config)
    with listen_on(server_address(config)):
        assert await (await connect(config)).get_workflow_handle("run").describe()


def listen_on(address):
    while True:  # A killed server's port closes a moment after its lock.
        try:
            return socket.create_server(("127.0.0.1", int(address.partition(":")[2])))
        except OSError:
            time.sleep(0.01)


async def test_two_homes_never_meet_even_on_one_port(home):
    first, second = home("first"), home("second")
    old_client = await connect(first)
    await leave_a_run(old_client)
    kill(first)
    record = (first.deployment.home / "temporal/server.json").read_text()
    (second.deployment.home / "temporal").mkdir(parents=True)
    (second.deployment.home / "temporal/server.json").write_text(
        record.replace(old_client.namespace, "other")
    )
    await connect(second)
    assert server_address(second) == server_address(first)

    with pytest.raises(RPCError, match="not found"):
        await leave_a_run(old_client, "stray")
    assert (server_pid(first), stop_server(first)) == (None, False)
    assert await (await connect(first)).get_workflow_handle("run").describe()
    assert server_address(second) != server_address(first)


async def test_starters_at_once_share_one_server_despite_a_half_made_database(home):
    config, said = home(), []
    (config.deployment.home / "temporal").mkdir(parents=True)
    (config.deployment.home / "temporal/temporal.db").touch()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: start_server(config, said.append), range(6)))
    assert len([line for line in said if line.startswith("Started")]) == 1
    assert await leave_a_run(await connect(config))


def test_starting_loads_no_sdk(home):
    code = "start_server(load_config(environment={}, home=sys.argv[1])); print(*sys.modules)"
    config = home()
    assert "temporalio" not in python(code, config.deployment.home).communicate()[0]
    assert server_pid(config)


async def test_a_server_that_cannot_start_is_explained_and_saw_no_keys(home, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    binary = program(tmp_path / "broken", 'echo "Error: disk on fire, key ${OPENAI_API_KEY:-absent}"; exit 1')
    with pytest.raises(LongdiveError, match=r"disk on fire, key absent.*server\.log"):
        await connect(home(temporal_binary=binary))


async def test_a_wrong_binary_or_home_is_named(home, tmp_path):
    with pytest.raises(UsageError, match="temporal_binary"):
        await connect(home(temporal_binary=tmp_path / "missing"))
    (tmp_path / "file").touch()
    with pytest.raises(LongdiveError, match="LONGDIVE_HOME"):
        await connect(home("file"))


async def test_a_team_connects_by_its_variables(home):
    config = home()
    namespace = (await connect(config)).namespace
    address = server_address(config)
    ours = team(address, TEMPORAL_NAMESPACE=namespace, TEMPORAL_UI_URL="https://ui.example/")
    client = await connect(ours)
    assert await leave_a_run(client)
    assert client.data_converter is pydantic_data_converter
    assert ui_url(ours, "run") == f"https://ui.example/namespaces/{namespace}/workflows/run"
    assert ui_url(team(address)) is None
    with pytest.raises(UsageError, match="no namespace 'typo'"):
        await connect(team(address, TEMPORAL_NAMESPACE="typo"))
    with pytest.raises(LongdiveError, match="TEMPORAL_TLS"):  # A key turns TLS on, and this server has none.
        await connect(team(address, TEMPORAL_API_KEY="tmprl-secret"))
    with pytest.raises(UsageError, match=r"missing\.pem"):
        await connect(team(address, TEMPORAL_TLS_SERVER_CA_CERT_PATH="missing.pem"))


async def test_a_team_server_that_is_down_is_named(closed_port):
    with pytest.raises(LongdiveError, match=rf"127\.0\.0\.1:{closed_port} \(it refuses the connection\)"):
        await connect(team(f"127.0.0.1:{closed_port}"))


def test_a_program_on_path_is_used_only_if_its_server_suits(home, tmp_path, monkeypatch, closed_port):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{closed_port}")
    binary = program(tmp_path / "temporal", "echo 'temporal version 1.7.2 (Server 1.31.2, UI 2.49.1)'")
    assert find_binary(home()) == binary
    program(binary, "echo 'temporal version 1.0.0 (Server 1.24.2, UI 2.28.0)'")
    with pytest.raises(LongdiveError, match=r"Could not install.*brew install temporal"):
        find_binary(home())


@pytest.mark.slow
@pytest.mark.skipif(shutil.which("temporal") is not None, reason="a program on PATH needs no install")
def test_a_killed_install_is_redone_once_by_those_who_follow(home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with python(FIND, start_new_session=True) as first:
        while not list(tmp_path.glob("cache/longdive/*/staging/packages/*")):
            assert first.poll() is None
            time.sleep(0.01)
        os.killpg(first.pid, signal.SIGKILL)
    followers = [python(FIND) for _ in range(3)]
    said = "".join(process.communicate()[0] for process in followers)
    assert [process.returncode for process in followers] == [0, 0, 0]
    assert said.count("Installing") == 1
    binary = find_binary(home())
    assert b"Server 1.31." in subprocess.check_output([binary, "--version"])
    assert {path.name for path in binary.parent.iterdir()} == {"temporal", "install.lock"}
    binary.unlink()  # It is 600 MB, and pytest keeps its folders.


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
async def test_kills_during_the_first_start_leave_a_home_that_works(home, seed):
    config, chance = home(), random.Random(seed)
    find_binary(config)
    with python(CONNECT, config.deployment.home) as starter:
        while not Path(config.deployment.home / "temporal").exists():
            await asyncio.sleep(0.001)
        await asyncio.sleep(chance.random() ** 2)
        starter.kill()
    if seed % 4:
        kill(config)
    assert await leave_a_run(await connect(config))
