"""How the package's modules depend on each other, and what users import from it."""

import ast
import graphlib
import inspect
import subprocess
import sys
import typing
from importlib import import_module

import grimp
import pytest

import longdive.client
from longdive.client import Client, EvalRun, Run, SolveRun


def test_there_is_no_import_cycle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("longdive", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        pytest.fail(f"An import cycle: {' imports '.join(reversed(error.args[1]))}")


def test_users_get_the_types_that_a_type_checker_shows_them():
    [typed] = [
        node for node in ast.parse(inspect.getsource(longdive.client)).body if isinstance(node, ast.If)
    ]
    shown = {
        alias.name: getattr(import_module(line.module), alias.name)
        for line in typed.body
        for alias in line.names
    }
    assert {name: getattr(longdive.client, name) for name in longdive.client.__all__} == shown


def own_types_in(hint):
    if arguments := typing.get_args(hint):
        return set().union(*map(own_types_in, arguments))
    return {hint} if isinstance(hint, type) and hint.__module__.startswith("longdive.") else set()


def test_whatever_the_api_returns_can_be_imported_from_the_client_package():
    getters = Client.kb.fget, Client.memory.func, Client.schedules.fget
    parts = [typing.get_type_hints(getter)["return"] for getter in getters]
    returned = {
        kind
        for owner in (Client, Run, SolveRun, EvalRun, *parts)
        for name, method in inspect.getmembers(owner, inspect.isfunction)
        if not name.startswith("_")
        for kind in own_types_in(typing.get_type_hints(method)["return"])
    }
    assert len(returned) > 15
    assert returned <= {getattr(longdive.client, name) for name in longdive.client.__all__}


def test_the_list_of_commands_does_not_wait_for_the_api():
    program = "import sys, longdive.__main__; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    assert {"pydantic", "sqlalchemy", "temporalio"}.isdisjoint(loaded)
