"""The versions of a report, and what changed between two."""

from longdive.client.output_files.claims import load_report
from longdive.core.errors import UsageError
from longdive.core.report.types import Report
from longdive.core.versions.diff import diff_reports
from longdive.core.versions.family import Versions
from longdive.core.versions.types import ReportDiff
from longdive.store import Store
from longdive.store.families import family_of


def versions_of(store: Store, run_id: str) -> Versions:
    family = family_of(store.database, [run_id])
    store.runs.get(run_id)  # Says so if it has been deleted.
    return family.versions(run_id)


def diff_of(store: Store, run_id: str, other: str | None) -> ReportDiff:
    """From the older of the two to the newer. With no other, from the version that the run was made from."""
    versions = versions_of(store, run_id)
    if not (other := other or versions.previous):
        newer = f" Its newest version is {versions.newer}." if versions.newer else ""
        raise UsageError(
            f"{run_id} was not made from an earlier version. Name a run to compare it with.{newer}"
        )
    runs = versions.by_id[run_id], versions_of(store, other).by_id[other]
    old, new = sorted(runs, key=lambda run: run.created_at)
    return diff_reports(_report(store, old.id), _report(store, new.id), old, new)


def _report(store: Store, run_id: str) -> Report:
    if not (report := load_report(store, run_id)):
        raise UsageError(f"The run {run_id} has no report to compare.")
    return report
