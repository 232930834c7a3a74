"""A run's evidence table as far as it is filled."""

from collections.abc import Sequence

from longdive.core.research.types import Brief
from longdive.core.table.assemble import assemble
from longdive.core.table.candidates import Rejected
from longdive.core.table.plan import RowTask
from longdive.core.table.readings import FilledRow
from longdive.core.table.types import Table
from longdive.store.records import Records


def current_table(records: Records, run_id: str, only: Sequence[str] | None = None) -> Table | None:
    """None if the run has none, or no plan yet. `only` has the ids of some of its `RowTask`s."""
    brief = max(records.all(run_id, Brief), key=lambda brief: brief.version, default=None)
    if not (brief and brief.table):
        return None
    if only is None:
        tasks, filled = records.all(run_id, RowTask), records.all(run_id, FilledRow)
        return assemble(brief.table, tasks, filled, records.all(run_id, Rejected))
    tasks = [task for id in only if (task := records.get(run_id, id, RowTask))]
    filled = [done for task in tasks for done in records.all(run_id, FilledRow, f"{task.id}/")]
    return assemble(brief.table, tasks, filled)
