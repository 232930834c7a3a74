"""Enough is kept back to write from the notes that there are, whatever the server counts or loses."""

import asyncio
import random
import re
import uuid
from itertools import cycle

import pytest

from longdive.activities.llm.budget import for_research, within_budget
from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.worst_case import most_tokens
from longdive.activities.report.plan_draft import PlanDraftInput, plan_draft
from longdive.activities.report.write import BatchInput, write_sections
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.core.budget import Spend
from longdive.core.errors import BudgetSpent
from longdive.core.evidence import Note, Snapshot, Span
from longdive.core.research.outline import PlannedSection
from longdive.core.research.types import Brief
from longdive.core.runs import RunSetup
from longdive.store.ledger import Attempt
from tests.llm import test_resending
from tests.scripted_model import Fault
from tests.support.runs import QUESTION
from tests.support.scripts.research import note, own_items, sources_in, topic
from tests.support.web import NOUNS

asker = test_resending.asker


@pytest.mark.parametrize(
    "text",
    [
        "열펌프는겨울에도효율적이다",
        "热泵在冬天也很高效",
        "|1,234|56,789|",
        "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ",
    ],
    ids=["Korean", "Chinese", "table", "sequence"],
)
def test_what_a_tokenizer_may_not_know_is_reserved_at_a_token_a_byte(text):
    size = len((text * 50).encode())
    assert 0.9 * size <= most_tokens(text * 50) * 1.1 <= size * 1.1


async def test_a_server_that_counts_more_than_any_estimate_never_passes_the_cap(asker, model):
    def count_thrice(call, reply):
        response = model.completion(call, reply)
        response.body["usage"]["prompt_tokens"] = call.input_tokens = 3 * call.input_tokens
        return response

    model.on("*", count_thrice)
    run = asker(max_tokens=22_000)
    with pytest.raises(BudgetSpent):
        for number in range(9):
            await run.ask(str(number), ["The ferry left the harbour at noon."] * 110, output_tokens=50)
    assert len(model.calls) > 1
    assert sum(call.tokens for call in model.calls) <= for_research(run.ctx).tokens


def with_notes(services, mode, count, words):
    """A run at the default cap of deep mode, with 26 topics and sections, and notes of that length."""
    store, run_id, chance = services.store, uuid.uuid4().hex, random.Random(1)
    settings = {"model": "openai:scripted", "context_window": 400_000, "max_tokens": 2_000_000}
    store.runs.create(run_id, mode, "What of ferries?", "queue", RunSetup(settings=settings))
    items = [f"Route {number}" for number in range(26)]
    outline = [PlannedSection(heading=item, items=[item], words=400) for item in items]
    brief = Brief(text="Ferries", title="Ferries", language="English", outline=outline, checklist=items)
    store.records.put(run_id, "brief", brief)
    texts = [f"In {n} the {' '.join(chance.choices(NOUNS, k=words))} was late." for n in range(count)]
    pages = [Snapshot(url=f"https://example.org/{n}", text=text) for n, text in enumerate(texts)]
    store.snapshots.add_pages(run_id, {page.url: (page, "") for page in pages})
    notes = [
        Note(
            topic_id="t",
            answers=[item],
            snapshot_id=page.id,
            spans=[Span(0, len(page.text))],
            quote=page.text,
            point=f"It was late in {n}.",
        )
        for n, (page, item) in enumerate(zip(pages, cycle(items)))
    ]
    store.notes.add(run_id, notes)
    ctx = RunContext(services, ActivityInput(run_id=run_id))
    ctx.refresh()
    return ctx


async def test_the_reserve_grows_with_the_notes_and_their_size(asker):
    services = asker().ctx.services
    sizes = (50, 10), (600, 10), (600, 100)
    few, many, long = (for_research(with_notes(services, "deep", *size)).tokens for size in sizes)
    assert few > many + 50_000 and many > long + 50_000


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "overspent"), [("deep", 0), ("thorough", 0), ("deep", 0.6)])
async def test_research_that_takes_all_it_may_leaves_enough_to_write_from_a_thousand_notes(
    asker, model, mode, overspent
):
    """`overspent` is the share of the reserve that lost calls then take."""
    ctx = with_notes(asker().ctx.services, mode, 1107, 120)
    allowed = for_research(ctx).tokens
    spent = int(allowed + overspent * (2_000_000 - allowed))
    research = Attempt(
        key="all",
        stage="research",
        model="m",
        worker_id="gone",
        input_tokens=spent,
        output_tokens=0,
        cost_usd=0,
    )
    ctx.store.ledger.reserve(ctx.run_id, research, Spend(spent, 0))

    def write():
        waves = plan_draft.function(ctx, PlanDraftInput(run_id=ctx.run_id, key="v1"))
        for index in range(len(waves)):
            write_sections.function(ctx, BatchInput(run_id=ctx.run_id, key="v1", index=index))

    await asyncio.to_thread(write)
    shown = [len(re.findall(r"^\[E\d+\]", call.prompt, re.M)) for call in model.asked("write_section")]
    assert len(shown) == 26 and len(model.calls) == 27
    assert sum(shown) == 1107 if not overspent else max(shown) < 2 * min(shown) < 80
    assert ctx.store.ledger.spent(ctx.run_id).tokens < 2_000_000 - 50_000  # For checking.


async def test_when_money_is_short_the_notes_are_cut_and_not_the_reply(asker):
    ctx = asker(max_tokens=4000).ctx
    material = [f"The ferry left at {hour} o'clock, and came back in the evening." for hour in range(500)]
    folder = ctx.services.config.deployment.prompts_dir
    prompt = Prompt("final_report", "condense", 2000, material=material, folder=folder)
    whole = prompt.render(None, ctx.run.today)

    shown, output = within_budget(ctx, "openai:scripted", prompt, None, whole, 0, 2000)
    assert output == 2000 and 1500 < shown.tokens < 2000


def many_notes(model, topics, words):
    """So many topics, each with a section of that length, and as many notes as a reply may have."""
    numbers = range(1, topics + 1)
    plan = {
        "checklist": [f"The aspect{n}" for n in numbers],
        "topics": [topic("heat pump", f"aspect{n}", 1) | {"items": [n]} for n in numbers],
        "outline": [
            {"heading": f"Aspect{n}", "purpose": "all", "items": [n], "words": words} for n in numbers
        ],
    }

    def read(call, reply):
        lines = [pair for source in sources_in(call).values() for pair in source]
        return reply | {"notes": [note(*pair, own_items(call)) for pair in lines[:20]]}

    model.on("plan", lambda _, reply: reply | plan)
    for kind in ("read", "read_part"):
        model.on(kind, read)


@pytest.mark.slow
async def test_every_section_is_written_and_checked_though_calls_are_lost_near_the_cap(client, model):
    many_notes(model, 6, 500)
    model.on("write_section", lambda *_: Fault.DROP if len(model.asked("write_section")) <= 3 else None)
    result = await (await client.start(QUESTION, max_tokens=130_000, max_react_tool_calls=1)).result()

    assert sum(call.tokens for call in model.calls) <= result.usage.tokens <= 130_000
    assert result.usage.lost_attempts and model.answered("judge") and model.answered("review")
    sections = re.findall(r"^## Aspect\d\n(.*?)(?=^## )", result.report, re.M | re.S)
    assert [bool(re.search(r"\[\d+\]", text)) for text in sections] == [True] * 6


@pytest.mark.slow
async def test_a_lost_report_is_followed_by_a_shorter_one(client, model):
    many_notes(model, 2, 700)
    model.on("write", lambda *_: Fault.DROP if len(model.asked("write")) <= 3 else None)
    run = await client.start(
        QUESTION, mode="quick", max_tokens=32_000, report_words=1400, outage_minutes=0.05
    )
    result = await run.result()

    limits = [call.request["max_completion_tokens"] for call in model.asked("write")]
    assert len(limits) == 4 and limits[-1] < limits[0]
    assert result.usage.tokens <= 32_000 and "could not pay" not in result.report
