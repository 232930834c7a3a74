"""Runs that start from each other: which are versions of one report, and which are questions about it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel, Field

from longdive.core.run_kinds import Mode
from longdive.core.runs import RunRecord, Status


class Relative(BaseModel):
    """A run, as a list of versions or follow-ups has it."""

    id: str
    mode: Mode
    question: str
    instruction: str = ""  # Of a revision.
    status: Status
    created_at: datetime
    earlier: str | None = (
        None  # The run that it starts from, or the nearest before that which is not deleted.
    )
    version: int | None = Field(None, description="From 1. A run that has no report has none.")


class Versions(BaseModel):
    """A run among the versions of its report. Revisions and refreshes are versions, and follow-ups are not."""

    id: str
    versions: list[Relative] = Field(description="Oldest first, with the run itself and every branch.")
    previous: str | None = Field(description="The version that it was made from.")
    newer: str | None = Field(
        description="The newest version that has a report, if it is newer than the run."
    )
    follows: Relative | None = Field(description="The run that this report is a follow-up of.")
    follow_ups: list[Relative] = Field(description="Of any of the versions.")

    @property
    def by_id(self) -> dict[str, Relative]:
        return {one.id: one for one in self.versions}


class Family:
    def __init__(self, linked: Iterable[tuple[RunRecord, str | None]]) -> None:
        """Each run comes with the id that it is linked to: its parent's, until that is deleted."""
        self.runs: dict[str, Relative] = {}
        self.children = defaultdict[str | None, list[str]](list)
        self._versions: dict[str, list[Relative]] = {}  # The versions of one report share one list.
        of_deleted = defaultdict[str | None, list[Relative]](list)
        for run, link in sorted(linked, key=lambda pair: (pair[0].created_at, pair[0].id)):
            earlier = link if run.kind.inherits and link in self.runs else None
            own = Relative(**dict(run), instruction=run.setup.instruction, earlier=earlier)
            if not run.kind.keeps_report:
                versions = []
            elif earlier and not run.setup.first_version:
                versions = self._versions[earlier]
            else:
                versions = of_deleted[run.setup.first_version or link]
            if run.status in ("complete", "partial"):
                own.version = 1 + next((one.version for one in reversed(versions) if one.version), 0)
            versions.append(own)
            self.runs[run.id], self._versions[run.id] = own, versions
            self.children[earlier].append(run.id)

    def newer(self, run_id: str) -> str | None:
        own = self.runs[run_id]
        newest = next((one for one in reversed(self._versions[run_id]) if one.version), own)
        return newest.id if newest.created_at > own.created_at else None

    def versions(self, run_id: str) -> Versions:
        versions, earlier = self._versions[run_id], self.runs[run_id].earlier
        ids = {one.id for one in versions}
        return Versions(
            id=run_id,
            versions=versions,
            previous=earlier if earlier in ids else None,
            newer=self.newer(run_id),
            follows=self.runs.get(versions[0].earlier or ""),
            follow_ups=[one for one in self.runs.values() if one.earlier in ids and one.id not in ids],
        )
