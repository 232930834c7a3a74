"""The Python API with its result and error types, and the programs on top of it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from longdive.client.api import Client
    from longdive.client.evaluation import EvalRun
    from longdive.client.exports.formats import Exported, NoReport
    from longdive.client.open_source import OpenSource, SourceFile, SourceText
    from longdive.client.run import Run
    from longdive.client.solve_run import SolveRun
    from longdive.core.artifacts import Artifact
    from longdive.core.control import Receipt
    from longdive.core.errors import LongdiveError, RunNotFound, SourceNotFound, TransientError, UsageError
    from longdive.core.evaluation.types import Comparison, EvalResult
    from longdive.core.knowledge import (
        AddedFile,
        Description,
        Extract,
        FileList,
        Indexed,
        KnowledgeBase,
        NameTaken,
    )
    from longdive.core.memory import Memory
    from longdive.core.refresh.types import Schedule
    from longdive.core.report.draft import Draft
    from longdive.core.report.types import Report, Surroundings
    from longdive.core.revise.types import Revision
    from longdive.core.runs import Event, RunResult, RunStatus, RunSummary
    from longdive.core.settings import Settings
    from longdive.core.solve.types import SolveResult
    from longdive.core.table.types import Cell, Column, Row, Table
    from longdive.core.versions.family import Versions
    from longdive.core.versions.types import ReportDiff

__all__ = [
    "AddedFile",
    "Artifact",
    "Cell",
    "Client",
    "Column",
    "Comparison",
    "Description",
    "Draft",
    "EvalResult",
    "EvalRun",
    "Event",
    "Exported",
    "Extract",
    "FileList",
    "Indexed",
    "KnowledgeBase",
    "LongdiveError",
    "Memory",
    "NameTaken",
    "NoReport",
    "OpenSource",
    "Receipt",
    "Report",
    "ReportDiff",
    "Revision",
    "Row",
    "Run",
    "RunNotFound",
    "RunResult",
    "RunStatus",
    "RunSummary",
    "Schedule",
    "Settings",
    "SolveResult",
    "SolveRun",
    "SourceFile",
    "SourceNotFound",
    "SourceText",
    "Surroundings",
    "Table",
    "TransientError",
    "UsageError",
    "Versions",
]

# Where those names are sought, the lightest first.
_MODULES = (
    "longdive.core.errors",
    "longdive.core.settings",
    "longdive.core.table.types",
    "longdive.core.artifacts",
    "longdive.core.control",
    "longdive.core.evaluation.types",
    "longdive.core.knowledge",
    "longdive.core.refresh.types",
    "longdive.core.memory",
    "longdive.core.report.types",
    "longdive.core.revise.types",
    "longdive.core.runs",
    "longdive.core.solve.types",
    "longdive.core.versions.family",
    "longdive.core.versions.types",
    "longdive.client.exports.formats",
    "longdive.client.open_source",
    "longdive.client.api",
)


def __getattr__(name: str) -> object:
    """Loads a name when it is first used, so that `longdive --help` does not wait for the API."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return next(getattr(module, name) for module in map(import_module, _MODULES) if hasattr(module, name))
