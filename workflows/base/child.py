"""The base of a run's child workflows. They obey their parent, and ask for the user through it."""

from temporalio import workflow

from longdive.core.control import ChildBlocked, ChildControl, ChildState, RunConfig
from longdive.workflows.base.activity_calls import ActivityCaller


class ChildWorkflow(ActivityCaller):
    def __init__(self, state: ChildState) -> None:
        self.run_id, self._state = state.run_id, state

    @property
    def config(self) -> RunConfig:
        return self._state.config

    @property
    def control(self) -> ChildControl:
        return self._state.control

    @workflow.signal
    def direct(self, control: ChildControl) -> None:
        self._state.control = control

    @workflow.signal
    def configure(self, config: RunConfig) -> None:
        """A resume has brought new settings."""
        self.extra_seconds += 60 * (
            config.settings.researcher_minutes - self.config.settings.researcher_minutes
        )
        self._state.config = config

    async def report_blocked(self, blocked: ChildBlocked) -> None:
        await workflow.get_external_workflow_handle(self.run_id).signal("blocked", blocked)
