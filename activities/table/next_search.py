"""Decides where a row looks next for its empty cells."""

from longdive.activities.research.search import StepInput
from longdive.activities.research.topics_from_reply import MAX_QUERY_CHARS
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.rows import RowContext, column_words
from longdive.core.llm.reply_parsing import lines
from longdive.core.research.types import NextActions
from longdive.core.table.readings import RowSearch

_BARREN_STEPS = 2  # In a row with no new cell, after which only columns that had no search yet get one.


@run_activity
def plan_next_search(ctx: RunContext, request: StepInput) -> NextActions:
    """Nothing, if there is nothing left to look for or nowhere left to look."""

    def plan() -> RowSearch:
        row = RowContext.of_topic(ctx, request.topic_id)
        return RowSearch(empty=len(row.wanted), next=_next(row, ctx.all(RowSearch, f"{row.own.id}/")))

    return ctx.get_or_create(request.key, RowSearch, plan).next


def _next(row: RowContext, earlier: list[RowSearch]) -> NextActions:
    ctx, task, empty = row.ctx, row.task, row.wanted
    if not empty or row.fails_condition:
        return NextActions()
    asked = {query.casefold() for search in earlier for query in search.next.queries}
    wanted = row.readings[-1].next if row.readings else NextActions()
    if task.documents:
        is_read = all(share == 1 for share in row.shares.values())
        queries = [] if is_read else [*wanted.queries, *(column_words(row.plan, c) for c in empty)]
        return NextActions(queries=[query for query in lines(queries) if query.casefold() not in asked])

    if task.urls and not earlier and ctx.settings.max_react_tool_calls > 1:
        return NextActions(urls=task.urls)  # Its own pages may leave nothing to search for.
    if len(earlier) >= _BARREN_STEPS and earlier[-_BARREN_STEPS].empty == len(empty):
        wanted = NextActions()
    opened = {id for search in earlier for id in search.next.more}
    if more := [id for id in wanted.more if id not in opened and row.shares.get(id, 1) < 1]:
        return NextActions(more=more)
    name = " ".join(filter(None, [task.name, row.plan.subject]))
    own = [f"{name} {column_words(row.plan, column)}" for column in empty]
    # The reader has seen the other columns of the user's file, which are not for a search engine.
    proposed = [] if task.values and ctx.run.searches_web else wanted.queries
    queries = [*proposed[:1], *own, *proposed[1:]] if asked else [name, *own]
    fresh = [query for query in lines(queries, 100, MAX_QUERY_CHARS) if query.casefold() not in asked]
    followed = {url for search in earlier for url in search.next.urls}
    urls = [url for url in [*task.urls, *wanted.urls] if url not in followed]
    return NextActions(queries=fresh[: ctx.settings.query_variants], urls=urls)
