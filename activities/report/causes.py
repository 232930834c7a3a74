"""Why a report lacks something. Its reader is told what is lacking; the cause goes in the run's message.

A cause may name a model, a setting or a flag, which mean something only to whoever started the run.
"""

from longdive.activities.runtime.context import RunContext
from longdive.core.budget import UNAVAILABLE, caps, describe_cap
from longdive.core.hashing import key_of
from longdive.core.text.sanitize import one_line

_NAMED = 8


def record_causes(ctx: RunContext, *causes: str) -> None:
    """Each is an error's message or the name of a cap. One that adds nothing to its gap is passed over."""
    for cause in dict.fromkeys(cause for cause in causes if cause and cause != UNAVAILABLE):
        text = (
            f"The run reached {describe_cap(cause, ctx.settings)}" if cause in caps(ctx.settings) else cause
        )
        text = f"{one_line(text, 600).rstrip('.')}."
        ctx.emit(key_of(text), "cause", text, detail=True)


def recorded_causes(ctx: RunContext) -> list[str]:
    said = [event.text for event in ctx.store.events.after(ctx.run_id, kinds=["cause"])]
    causes = [cause for cause in said if not any(other.endswith(f": {cause}") for other in said)]
    return (
        [*causes[:_NAMED], f"The run's log has {len(causes) - _NAMED:,} more."] if causes[_NAMED:] else causes
    )
