"""For a refresh: whether a document still shows what a model read in it. No words can be compared, so pixels are."""

from collections.abc import Sequence
from contextlib import suppress

from longdive.activities.reading.look import draw
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.errors import StepFailed
from longdive.core.evidence import Note, PageImage, Snapshot
from longdive.core.reading.figures import counterparts, image_reading, look_part
from longdive.core.reading.types import Look, Part
from longdive.core.refresh.types import EARLIER, RecheckedSources
from longdive.core.research.note_selection import moved


def recheck_figure(
    ctx: RunContext,
    reread: RecheckedSources,
    notes: Sequence[Note],
    old: Snapshot,
    shown: PageImage,
    new: Snapshot | StepFailed | None,
) -> None:
    """`old` is the reading of the image `shown`, and `new` is what came of reading its document again.

    The notes stay if the image is the same. If not they vanish, and what stands in its place is to be looked at.
    """
    if shown.document_id in reread.excluded:
        reread.excluded.append(old.id)
        return
    if not isinstance(new, Snapshot) or new.id == shown.document_id:
        reread.notes |= {note.label: note for note in notes}
        return
    if shown.document_id in reread.successors:  # What its text has gained is news for these notes' topics.
        reread.successors[old.id] = new.id
    seen, places = ctx.store.snapshots.original(old.id), counterparts(old, shown, new)
    # A better reader may draw another box around the same figure, so the old box is tried too.
    for place in [shown.model_copy(update={"document_id": new.id}), *places]:
        with suppress(StepFailed):
            if (image := draw(ctx, place).data) == seen:
                reading = image_reading(new, place, image, old.text)
                ctx.store.snapshots.add_pages(ctx.run_id, {reading.id: (reading, "")})
                reread.notes |= {note.label: moved(note, reading, note.span) for note in notes}
                return
    for place in places[:1]:
        look = Look(snapshot_id=new.id, page=place.page, box=place.box)
        for topic_id in dict.fromkeys(note.topic_id for note in notes):
            reread.looks.setdefault(topic_id, []).append(look_part(topic_id, look))


@run_activity
def list_changed_figures(ctx: RunContext, request: ActivityInput) -> dict[str, list[Part]]:
    """By topic."""
    return ctx.get(EARLIER, RecheckedSources).looks
