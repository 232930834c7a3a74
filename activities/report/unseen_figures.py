"""What a report says of the charts and pictures that no model saw. The answer may be in one."""

from collections.abc import Mapping, Sequence

from longdive.activities.reading.already_read import usable_documents
from longdive.activities.reading.look import why_not_look
from longdive.activities.report.causes import record_causes
from longdive.activities.runtime.context import RunContext
from longdive.core.evidence import Snapshot
from longdive.core.i18n import phrase
from longdive.core.reading.types import ImageRead
from longdive.core.report.coverage import naming
from longdive.core.report.read_by import named_pages
from longdive.core.report.source_names import shown_name
from longdive.core.text.sanitize import one_line

_DOCUMENTS_NAMED = _PAGES_NAMED = 8


def failed_looks(ctx: RunContext, language: str) -> list[str]:
    """What a reader asked to see, and was not shown."""
    pages: dict[str, list[int]] = {}
    for done in ctx.all(ImageRead):
        if done.failure:
            pages.setdefault(done.look.snapshot_id, []).append(done.look.page)
            record_causes(ctx, done.failure)
    return _line(language, "images_unread", ctx.store.snapshots.get(pages), pages)


def unoffered_figures(
    ctx: RunContext, cited: set[str], language: str, about: set[str] | None = None
) -> list[str]:
    """Where readers could not ask to see any: the figures of the cited sources, and of a few given documents."""
    if not (reason := why_not_look(ctx)):
        return []
    given = sorted(about) if about else [document.snapshot_id for document in usable_documents(ctx)]
    documents = ctx.store.snapshots.on_demand(
        [*sorted(cited), *(given if len(given) <= _DOCUMENTS_NAMED else [])]
    )
    asked = {(done.look.snapshot_id, done.look.page, done.look.box) for done in ctx.all(ImageRead)}
    pages = {
        id: own
        for id, document in documents.items()
        if (own := [f.page for f in document.figures if (id, f.page, f.box) not in asked])
    }
    if pages:
        record_causes(ctx, f"No chart or picture was looked at: {reason}")
    return _line(language, "images_unseen", documents, pages)


def _line(
    language: str,
    key: str,
    documents: Mapping[str, Snapshot],
    pages: Mapping[str, Sequence[int]],
) -> list[str]:
    names = []
    for id, document in documents.items():
        if own := sorted(set(pages.get(id, []))):
            more = phrase(language, "and_more", count=len(own) - _PAGES_NAMED) if own[_PAGES_NAMED:] else ""
            listed = f"{named_pages(own[:_PAGES_NAMED], language)} {more}".strip()
            names.append(f"{one_line(shown_name(document.url), 100)} ({listed})")
    return naming(language, key, sorted(names), _DOCUMENTS_NAMED)
