"""Shows a figure or a scanned page to a model, and saves what it reads there as a snapshot of its own."""

import asyncio

from pydantic import BaseModel

from longdive.activities.llm.calls import ask_json, limits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.sources.time_limit import OUT_OF_TIME, each_in_time
from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.parsing import start_drawing
from longdive.core.errors import ImageRefused, StepFailed
from longdive.core.evidence import PageImage, Snapshot, Span
from longdive.core.llm.reply_parsing import up_to
from longdive.core.llm.types import PIXELS_A_TOKEN, Image
from longdive.core.reading.figures import WHOLE_PAGE, caption_of, image_reading
from longdive.core.reading.types import ImageRead, Look, LookTaken, Spans
from longdive.core.report.source_names import shown_name

_AGENT = "figure_reader"
_MOST_PIXELS = 1_150_000
_SMALLEST_WINDOW = 4096
_FIGURE_TOKENS, _PAGE_TOKENS = 1500, 3000
_REFUSALS = 2  # One may be the fault of its image.


class Block(BaseModel):
    text: str = ""
    rows: list[list[str]] = up_to(150)


class LookReply(BaseModel):
    blocks: list[Block] = up_to(60)


class LookInput(ActivityInput):
    """It names no topic, so researchers who ask for one figure at the same time share one job."""

    look: Look


@run_activity
def look_at_figure(ctx: RunContext, request: LookInput) -> Spans:
    """Returns what there is to take notes from. A failure costs only this look, and the report names it."""
    look = request.look
    if not (document := ctx.store.snapshots.get([look.snapshot_id]).get(look.snapshot_id)):
        return {}
    ctx.store.snapshots.hold(ctx.run_id, [document.id])  # It may have no note of its own.

    def read() -> ImageRead:
        try:
            return _read(ctx, document, look)
        except ImageRefused as error:
            return ImageRead(look=look, failure=str(error), model=error.model, refused=True)
        except StepFailed as error:
            return ImageRead(look=look, failure=str(error))

    done = ctx.get_or_create(look.key, ImageRead, read)
    name = f"an image on page {look.page} of {shown_name(document.url)}"
    if done.failure:
        ctx.emit(f"image/{look.key}", "warning", f"Could not read {name}: {done.failure}")
    else:
        ctx.emit(look.key, "image", f"Looked at {name}{'' if done.spans else ', and found nothing to read'}")
    return done.spans


def why_not_look(ctx: RunContext) -> str:
    """Empty if there is a model to show an image to."""
    if not ctx.settings.max_figures:
        return "max_figures is 0."
    if not ctx.has_model("summarization", _AGENT):
        return "that needs a model that takes images."
    name, model = ctx.model("summarization", _AGENT), limits(ctx, "summarization", _AGENT)
    if not model.takes_images:
        return f"{name} is not set to take images (takes_images)."
    if model.window_tokens < _SMALLEST_WINDOW:
        return f"The window of {name} is too small for an image."
    sent = [done for done in ctx.all(ImageRead) if done.model == name]
    return sent[0].failure if len(sent) >= _REFUSALS and all(done.refused for done in sent) else ""


def draw(ctx: RunContext, image: PageImage) -> Image:
    if not (original := ctx.store.snapshots.original(image.document_id)):
        raise StepFailed("Its file was not kept.")

    async def drawn(data: bytes) -> Image:
        """On the worker's loop, so that cancelling the activity stops the drawing."""
        return await asyncio.wrap_future(start_drawing(data, image))

    try:
        [drawing] = each_in_time(ctx, [drawn(original)])
    except StepFailed as error:
        raise StepFailed(f"It could not be drawn: {error}.") from None
    if drawing is None:
        raise StepFailed(f"It could not be drawn: {OUT_OF_TIME}.")
    return drawing


def _read(ctx: RunContext, document: Snapshot, look: Look) -> ImageRead:
    if reason := why_not_look(ctx):
        raise StepFailed(reason)
    if not _take_one(ctx, look):
        raise StepFailed(f"The run has reached max_figures ({ctx.settings.max_figures}).")
    pixels = min(_MOST_PIXELS, limits(ctx, "summarization", _AGENT).window_tokens // 4 * PIXELS_A_TOKEN)
    shown = PageImage(document_id=document.id, page=look.page, box=look.box, most_pixels=pixels)
    image, caption = draw(ctx, shown), caption_of(document, shown)
    values = {"title": document.title, "page": look.page, "caption": caption}
    tokens = _PAGE_TOKENS if look.box == WHOLE_PAGE else _FIGURE_TOKENS
    prompt = Prompt("summarization", "look", tokens, values, agent=_AGENT, image=image)
    done = ImageRead(look=look, model=ctx.model("summarization", _AGENT))
    if text := ask_json(ctx, look.key, prompt, LookReply, _as_text):
        reading = image_reading(document, shown, image.data, text)
        ctx.store.snapshots.add_pages(ctx.run_id, {reading.id: (reading, "")})
        done.spans = {reading.id: [Span(0, len(text))]}
    return done


def _take_one(ctx: RunContext, look: Look) -> bool:
    """Each of the run's looks is a key, and the first write wins it."""
    taken = [one.look for one in ctx.all(LookTaken)]
    return look in taken or any(
        ctx.store.records.put(ctx.run_id, str(number), LookTaken(look=look)).look == look
        for number in range(len(taken), ctx.settings.max_figures)
    )


def _as_text(reply: LookReply) -> str:
    builder = SnapshotBuilder("")
    for block in reply.blocks:
        for paragraph in block.text.split("\n\n"):
            builder.paragraph(paragraph.lstrip("# "))  # A heading cannot be quoted.
        rows = [row for row in block.rows if any(map(str.strip, row))]
        if rows[1:]:
            builder.table(rows)
        elif rows:
            builder.paragraph("; ".join(rows[0]))
    return builder.finish().text if builder.length else ""
