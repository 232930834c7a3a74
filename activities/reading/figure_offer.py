"""Tells a reader which figures it may ask to see, and takes its answer."""

from collections.abc import Sequence
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, create_model

from longdive.activities.reading.look import why_not_look
from longdive.activities.runtime.context import RunContext
from longdive.core.llm.reply_parsing import up_to
from longdive.core.reading.figures import OfferedFigure, figures_among, look_part
from longdive.core.reading.types import Part
from longdive.core.research.domain_weights import source_weight
from longdive.core.research.excerpts import Excerpt
from longdive.core.research.types import Topic

M = TypeVar("M", bound=BaseModel)

LOOKS_A_REPLY = 4


def offer_figures(ctx: RunContext, excerpts: Sequence[Excerpt]) -> list[OfferedFigure]:
    """None unless a model can look at them."""
    pages = {excerpt.snapshot.id: excerpt.snapshot for excerpt in excerpts}.values()
    pages_with_some = [page for page in pages if page.figures or page.unread or page.ocr_pages]
    if not pages_with_some or why_not_look(ctx):
        return []
    drawable = {
        page.id
        for page in pages_with_some
        if source_weight(page.url, ctx.settings.rerank_weight_source)
        and b"%PDF-" in (ctx.store.snapshots.original(page.id) or b"")[:1024]
    }
    return figures_among([excerpt for excerpt in excerpts if excerpt.snapshot.id in drawable])


def with_figures(schema: type[M], figures: Sequence[OfferedFigure]) -> type[M]:
    """A reply has the field only where there is something to ask for."""
    extended: type[M] = _with_images(schema) if figures else schema
    return extended


@cache
def _with_images(schema: type[M]) -> type[M]:
    return create_model(
        f"{schema.__name__}WithImages", __base__=schema, images=(list[int], up_to(LOOKS_A_REPLY))
    )


def looks_asked_for(topic: Topic, reply: BaseModel, figures: Sequence[OfferedFigure]) -> list[Part]:
    offered = {figure.number: figure.look for figure in figures}
    looks = [offered[number] for number in dict.fromkeys(getattr(reply, "images", [])) if number in offered]
    return [look_part(topic.id, look) for look in looks[:LOOKS_A_REPLY]]
