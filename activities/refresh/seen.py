"""The sources that are no news to a topic of a refresh."""

from longdive.activities.runtime.context import RunContext
from longdive.core.refresh.types import EARLIER, EarlierRun, RecheckedSources
from longdive.core.research.types import Topic
from longdive.core.table.readings import RowPass


def seen_before(ctx: RunContext, topic: Topic) -> set[str]:
    """Canonical URLs and ids of snapshots. What one row of a table has read says nothing of another row."""
    if topic.is_row and (recheck := ctx.get(topic.id, RowPass).recheck):
        return set(recheck.seen)
    return {*ctx.get(EARLIER, EarlierRun).seen, *ctx.get(EARLIER, RecheckedSources).validators}
