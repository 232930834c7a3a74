"""A revision's plan. The instruction makes the first, and each steer one that replaces it."""

from longdive.core.records import Record
from longdive.core.research.types import Brief
from longdive.core.revise.types import OrderedCalculation, SectionEdit
from longdive.core.table.plan import RowTask


class RevisionPlan(Record, kind="revision_plan"):
    brief: Brief
    steers: list[str] = []  # All so far.
    sections: list[SectionEdit]  # All of them, in their new order, with the opening first.
    answer_may_change: bool = False
    notes: list[str] = []  # The labels of uncited ones that the writers will need.
    calculations: list[OrderedCalculation] = []
    rows: list[RowTask] = []  # Those that it adds.
    redo: dict[str, list[str]] = {}  # By row, the keys of the columns that are read again.
    discovers: bool = False  # Its topics look for further rows.
    settled: list[str] = []  # The earlier report's gaps and limits that it sets out to mend.
    not_followed: list[str] = []
