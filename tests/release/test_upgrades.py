"""What earlier releases left behind, from tests/recorded: their stores open, and their unfinished runs go on."""

import asyncio
import json
import lzma
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from importlib import import_module
from pathlib import Path

import pytest
from alembic.command import upgrade
from alembic.config import Config
from sqlalchemy import MetaData, text
from temporalio import workflow
from temporalio.client import ScheduleActionStartWorkflow, ScheduleUpdate, WorkflowExecutionStatus
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from longdive.adapters.temporal.connection import connect
from longdive.client.exports import exported
from longdive.client.indexing import index_uploads
from longdive.client.output_files.redaction import handout
from longdive.core.control import SHARED_QUEUE, WORKFLOW_VERSION
from longdive.core.records import Record
from longdive.core.report.sections import VerifiedDraft, split_sections
from longdive.core.research.types import PublishedReport
from longdive.store import Store, migrations, tables
from longdive.store.database import Database
from longdive.store.inherit import present_document
from tests.record import (
    MANUAL,
    RECORDED,
    digest_of_workflows,
    traces_of_the_machine,
    two_questions,
    two_topics,
)
from tests.support.earlier_runs import first_run
from tests.support.problems import about, asked
from tests.support.runs import QUESTION, planning_prompt, until
from tests.support.team import Team

STORES = sorted(RECORDED.glob("*/store.db.xz"))
RELEASES = sorted(path.parent for path in STORES)
slow = pytest.mark.slow


def unpacked(path):
    return lzma.decompress(path.read_bytes())


def named(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_workflows_that_may_differ_from_a_releases_have_a_higher_version(release):
    recorded = json.loads((release / "workflows.json").read_text())
    raised = recorded["version"] < WORKFLOW_VERSION
    assert raised or recorded["digest"] == digest_of_workflows(), "Raise WORKFLOW_VERSION."


@slow
def test_no_recording_tells_of_its_machine():
    assert [
        found for path in RECORDED.glob("*/*.xz") for found in traces_of_the_machine(unpacked(path))
    ] == []


def copy_to_postgres(source_url, url):
    """The same rows in the same old format. The search index, whose tables differ, keeps only its documents."""
    source, target = Database(source_url), Database(url)
    with closing(source), closing(target), source.read() as old, target.write() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        upgrade(config, old.scalar(text("SELECT version_num FROM alembic_version")))
        (theirs := MetaData()).reflect(old)
        (ours := MetaData()).reflect(new)
        for table in ours.sorted_tables:
            same = theirs.tables.get(table.name)
            if same is not None and same.c.keys() == table.c.keys():
                target.insert_new(new, table, [row._asdict() for row in old.execute(same.select())])


def record_types(base=Record):
    for kind in base.__subclasses__():
        yield from [kind, *record_types(kind)]


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def on_postgres(request):
    return request.param == "postgres"


@pytest.fixture
def old_store(request, on_postgres, tmp_path):
    """Returns the address of a recorded store, after any statements."""

    def restore(path, *statements):
        (file := tmp_path / "old.db").write_bytes(unpacked(path))
        with closing(sqlite3.connect(file)) as db, db:
            for statement in statements:
                db.execute(statement)
        url = f"sqlite:///{file}"
        if on_postgres:
            copy_to_postgres(url, url := request.getfixturevalue("postgres").empty_database())
        return url

    return restore


@slow
@pytest.mark.parametrize("path", STORES, ids=named)
async def test_a_saved_store_keeps_its_runs_and_its_unfinished_one_goes_on(
    path, on_postgres, old_store, tmp_path, new_client, model
):
    import_module("longdive.worker")  # With it, every kind of record is defined.
    url = old_store(path)
    with closing(Store(url)) as store, store.database.read() as db:
        kinds = {kind.kind: kind for kind in record_types()}
        for row in db.execute(tables.records.select()).all():
            store.records.require(row.run_id, row.key, kinds[row.kind])

    client = new_client(database_url=url)
    runs = await client.runs(limit=100)
    assert {run.mode for run in runs} == {"deep", "quick", "solve", "follow-up", "refresh", "check", "eval"}
    for summary in runs:
        run = await client.attach(summary.id)
        assert await run.export(tmp_path / run.id, calls=True)
        if summary.finished:
            result = await run.result()
            assert result.report
            quotes = {item.id: item.quote for item in result.evidence}
            assert {id: around.quote for id, around in (await run.surroundings()).items()} == quotes
            for item in result.evidence[:3]:
                assert (await (await run.source(item.source, quote=item.id)).text()).quote == item
    assert (await (await client.attach("steered")).result()).brief.endswith("Mind the noise")
    assert await client.memory.search(QUESTION, owner="someone")
    assert on_postgres or await client.kb.search("manuals", "electricity")
    [schedule] = await client.schedules.list()
    assert (schedule.run_id, schedule.every_seconds) == ("parked", 7 * 86_400)

    async with client.serving():
        await (run := await client.attach("continued")).resume(enable_steering=False)
        assert (await run.result()).waiting_for == "checkpoint"
        await run.continue_()
        assert (await run.result()).status == "complete"
        assert not {"plan", "read", "supervise"} & {call.kind for call in model.calls}
        await run.delete()  # Every saved store has this id, and the next must not find its workflow open.


@slow
async def test_a_report_of_the_first_release_is_sections_that_a_refresh_keeps(old_store, new_client, model):
    url = old_store(RECORDED / "0.1.0/store.db.xz")
    with closing(Store(url)) as store:
        for id in "steered", "solved", "followed-up", "from-documents":
            report = store.records.require(id, "report", PublishedReport).report
            draft = store.records.require(id, "report", VerifiedDraft)
            assert all(section.text in report.labelled for section in draft.sections)
            assert [s.heading for s in draft.sections] == [s.heading for s in split_sections(draft.body)]
            quoted = [report.labelled[claim.start : claim.end] for claim in report.claims]
            assert [draft.body[claim.start : claim.end] for claim in draft.claims] == quoted != []

    client = new_client(database_url=url)
    before = await (await client.attach("steered")).result()
    # The web that it cites is gone, so every claim rests on its saved copy.
    after = await (await client.refresh("steered", allow_hosts=[], search_api="none")).result()

    assert (after.claims[-1].text, model.calls) == (before.claims[-1].text, [])
    assert split_sections(after.report)[1:3] == split_sections(before.report)[1:3]


@slow
@pytest.mark.parametrize("id", ["steered", "followed-up", "from-documents"])
async def test_a_report_of_the_first_release_can_be_revised(id, old_store, new_client):
    client = new_client(database_url=old_store(RECORDED / "0.1.0/store.db.xz"))
    before = await (await client.attach(id)).result()
    after = await (await client.revise(id, "Reword the last section", model="openai:scripted")).result()

    assert (after.parent, after.revision.not_followed, len(after.revision.done)) == (id, [], 1)
    assert {(c.text, c.verdict) for c in after.claims} & {(c.text, c.verdict) for c in before.claims}


def test_the_first_releases_knowledge_base_is_searched_before_it_is_read_again(old_store):
    with closing(Store(old_store(RECORDED / "0.1.0/store.db.xz"))) as store:
        before = store.index.describe("manuals")
        [hit] = store.index.search(["manuals"], "electricity in pumps.md", 5)
        assert (hit.url, "electricity" in hit.snippet) == ("upload:///pumps.md", True)
        assert "electricity" in store.index.passages(["manuals"], "electricity", 5)[0].text
        assert store.index.describe("manuals") == before


def test_the_first_releases_snapshots_keep_their_ids_and_its_files_are_read_again(old_store):
    with closing(Store(old_store(RECORDED / "0.1.0/store.db.xz"))) as store:
        with store.database.read() as db:
            ids = list(db.scalars(text("SELECT id FROM snapshots")))
        saved = store.snapshots.get(ids).values()
        assert [snapshot.id for snapshot in saved] == ids != []
        [old] = [snapshot for snapshot in saved if snapshot.url == "upload:///pumps.md"]

        # It kept no original, so an upload stays as it was until it is given again.
        assert index_uploads(store, {}, collection="manuals", progress=print).unchanged == 1
        again = index_uploads(store, {"pumps.md": MANUAL.encode()}, collection="manuals", progress=print)
        new = present_document(store, ["manuals"], old)

        assert (again.read, new.id != old.id, store.snapshots.are_of_one_file(old, new)) == (1, True, True)
        assert store.snapshots.original(old.id) == store.snapshots.original(new.id) == MANUAL.encode()


@slow
async def test_a_refresh_of_the_first_releases_documents_finds_no_change_in_their_new_reading(
    old_store, new_client
):
    client = new_client(database_url=old_store(RECORDED / "0.1.0/store.db.xz"))
    before = await (await client.attach("from-documents")).result()
    await client.kb.upload("manuals", {"pumps.md": MANUAL.encode()})
    after = await (await client.refresh("from-documents", allow_hosts=[], search_api="none")).result()

    events = (await client._session.store()).events.after(after.id, kinds=["pages"])
    assert (after.changes.changed, events[-1].text) == (False, "Opened 0 new sources")
    assert [item.quote for item in after.evidence] == [item.quote for item in before.evidence] != []


@slow
async def test_a_schedule_that_the_first_release_made_in_temporal_still_fires(client, model, web):
    first = await first_run(client, model, web)
    schedule = await client.schedules.add(first.id, "7d")
    # As that release made it: with these names, and not encrypted.
    action = ScheduleActionStartWorkflow(
        "ScheduledRefresh", schedule.id, id=f"{schedule.id}/turn", task_queue="longdive"
    )
    handle = (await connect(client.config)).get_schedule_handle(schedule.id)
    await handle.update(lambda now: ScheduleUpdate(replace(now.description.schedule, action=action)))

    async with client.serving():
        await handle.trigger()
        [started] = await until(lambda: client.runs(search=schedule.id))
        refreshed = await (await client.attach(started.id)).result()
    await client.schedules.stop(schedule.id)

    assert (refreshed.status, refreshed.changes.earlier) == ("complete", first.id)


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def unfinished(request, model):
    two_topics(model)
    return request.param / "unfinished.db.xz"


@pytest.fixture
def upgraded(unfinished, old_store, new_client):
    return new_client(database_url=old_store(unfinished))


def topics_read(model):
    return [call.tag("topic").split()[-1] for call in model.asked("read")]


async def finishes(run, model, before):
    """The result, once it is known that the run has planned no more and kept what it had spent."""
    result = await run.result()
    assert (result.status, result.gaps) == ("complete", []), result.message
    assert before.usage.calls and result.usage.calls == before.usage.calls + len(model.answered())
    spent = sum(call.tokens for call in model.calls) + before.usage.input_tokens + before.usage.output_tokens
    assert result.usage.input_tokens + result.usage.output_tokens == spent
    return result


@pytest.mark.slow
async def test_a_run_left_killed_goes_on_with_the_steer_that_was_queued(upgraded, model):
    before = await (run := await upgraded.attach("killed")).status()
    result = await finishes(await run.resume(), model, before)

    assert (topics_read(model), model.asked("plan")) == (["noise"], [])
    assert (
        result.brief.count("Only Norway") == model.asked("write")[-1].tag("brief").count("Only Norway") == 1
    )


@pytest.mark.slow
async def test_a_run_left_paused_stays_so_and_then_obeys_the_steer_that_waited(upgraded, model):
    before = await (run := await upgraded.attach("paused")).status()
    await run.resume(unpause=False)
    assert (await run.pause()).message == "The run is waiting already."
    assert ((await run.status()).waiting_for, model.calls) == ("continue", [])
    assert (await run.steer("A repeat", id=before.steering_history[1].id)).text == "Only Norway"
    await run.continue_()
    result = await finishes(run, model, before)

    assert result.brief.endswith("worth it; Mind the price; Only Norway")
    assert model.asked("write")[-1].tag("brief") == result.brief
    assert (len(model.asked("revise_brief")), model.asked("plan")) == (1, [])
    assert "cost" not in topics_read(model)


@slow
async def test_a_run_left_out_of_credit_keeps_waiting_until_it_is_resumed(upgraded, model):
    before = await (run := await upgraded.attach("out-of-credit")).status()
    assert (await run.steer("Only Norway")).outcome == "applied"
    assert ((await run.result()).waiting_for, model.calls) == ("credit", [])
    result = await finishes(await run.resume(), model, before)

    assert (topics_read(model), model.asked("plan")) == (["noise"], [])
    assert result.brief.endswith("Only Norway")


@pytest.mark.parametrize("reply", ["/continue", pytest.param("/steer Only Norway", marks=slow)])
async def test_a_run_left_at_a_checkpoint_takes_the_reply_and_does_not_stop_there_again(
    upgraded, model, reply
):
    before = await (run := await upgraded.attach("at-checkpoint")).status()
    assert (await (await run.resume()).result()).message == before.message
    assert (await run.command(reply)).outcome == "applied"
    result = await finishes(run, model, before)

    assert not {"plan", "read", "supervise"} & {call.kind for call in model.calls}
    assert result.brief.endswith("Only Norway") == ("steer" in reply)


@slow
async def test_a_run_left_at_its_second_question_keeps_the_first_answer(upgraded, model):
    two_questions(model)
    before = await (run := await upgraded.attach("at-question")).status()
    assert (await run.answer("90 m²")).outcome == "applied"
    result = await finishes(run, model, before)

    assert result.brief.endswith("(Oslo) (90 m²)")
    [plan] = model.asked("plan")
    assert "Where?" in plan.prompt and "How big?" in plan.prompt


@slow
async def test_a_run_left_killed_while_writing_keeps_its_finished_sections(upgraded, model):
    before = await (run := await upgraded.attach("killed-writing")).status()
    result = await finishes(await run.resume(), model, before)

    assert [len(model.asked(kind)) for kind in ("plan", "read", "write_section")] == [0, 0, 2]
    assert all(result.report.count(f"## {name}") == 1 for name in ("Background", "Mechanism", "Evidence"))


@slow
async def test_a_solution_left_half_done_keeps_its_finished_step(upgraded, model):
    before = await (run := await upgraded.attach("solving")).status()
    result = await finishes(await run.resume(), model, before)

    assert "## 1. First" in result.report and "## 2. Second" in result.report
    assert not {"frame_problem", "plan_blocks"} & set(asked(model))
    assert not any(map(about("First"), model.asked("solve_step")))


@slow
async def test_a_refresh_left_half_done_reads_nothing_again(upgraded, model):
    before = await (run := await upgraded.attach("refreshing")).status()
    result = await (await run.resume(allow_hosts=[])).result()  # The web that it cites is gone.

    assert (result.status, result.changes.earlier, result.changes.changed) == ("complete", "first", True)
    assert (model.asked("read"), result.usage.calls) == ([], before.usage.calls + len(model.calls))


@slow
async def test_a_refresh_left_half_done_uses_the_reply_that_it_had_paid_for(
    unfinished, old_store, new_client, model
):
    reply = json.dumps({"text": "NONE"})  # Which will not do, so the next prompt says that it was read.
    paid = f"UPDATE calls SET state = 'answered', prompt = '', reply = '{reply}' WHERE key LIKE 'update/%'"
    run = await new_client(database_url=old_store(unfinished, paid)).attach("refreshing")
    await (await run.resume(allow_hosts=[])).result()

    assert ["An earlier reply to this (try 1)" in call.prompt for call in model.asked("update")] == [True]


@slow
async def test_an_evaluation_left_half_done_goes_on_with_its_task(upgraded, model):
    result = await (await (await upgraded.attach("evaluating")).resume()).result()

    assert (result.status, [task.status for task in result.tasks]) == ("complete", ["complete"])
    assert (topics_read(model), model.asked("plan")) == (["noise"], [])


@workflow.defn(name="Researcher")
class OldResearcher:
    @workflow.run
    async def run(self):
        await workflow.sleep(timedelta(days=1))


@workflow.defn(name="Research")
class OldResearch:
    """Its history is not one that today's workflows could replay."""

    @workflow.run
    async def run(self):
        await workflow.execute_child_workflow(OldResearcher.run, id="killed/round1-2")


async def leave_old_workflows(config, task_queue):
    """For the run `killed`, with steers from Temporal's own tools. Returns both, by their exact executions."""
    temporal = await connect(config)
    options = {"workflows": [OldResearch, OldResearcher], "workflow_runner": UnsandboxedWorkflowRunner()}
    parent = await temporal.start_workflow(OldResearch.run, id="killed", task_queue=task_queue)
    await parent.signal("steer", "Seen by the old worker")

    async def started_children():
        return [child for child in (await parent.describe()).raw_description.pending_children if child.run_id]

    async with Worker(temporal, task_queue=task_queue, max_cached_workflows=0, **options):
        [child] = await until(started_children)
    await parent.signal("steer", "Mind the price")
    for _ in range(2):
        await parent.signal("steer", {"id": "once", "text": "Mind the noise"})
    executions = (parent.id, parent.result_run_id), (child.workflow_id, child.run_id)
    return [temporal.get_workflow_handle(id, run_id=run_id) for id, run_id in executions]


async def assert_carried_over(old, result, model):
    assert result.brief.endswith("worth it; Only Norway; Mind the price; Mind the noise")
    assert (len(result.steering_history), topics_read(model)) == (3, ["noise"])
    for handle in old:
        assert (await handle.describe()).status == WorkflowExecutionStatus.TERMINATED


@pytest.mark.slow
async def test_two_commands_at_once_replace_an_old_workflow_and_keep_its_signals(upgraded, new_client, model):
    old = await leave_old_workflows(upgraded.config, "longdive-killed")
    other = new_client(database_url=upgraded.config.database_url)
    runs = [await client.attach("killed") for client in (upgraded, other)]
    before = await runs[0].status()
    await asyncio.gather(*(run.resume() for run in runs))

    await assert_carried_over(old, await finishes(runs[0], model, before), model)


@slow
async def test_a_teams_new_workers_replace_an_old_workflow_by_themselves(
    unfinished, old_store, model, web, tmp_path
):
    url = old_store(unfinished, f"UPDATE runs SET task_queue = '{SHARED_QUEUE}' WHERE id = 'killed'")
    with Team(tmp_path, url, model, web) as team:
        async with team.client() as client:
            old = await leave_old_workflows(client.config, SHARED_QUEUE)
            before = await (run := await client.attach("killed")).status()
            for worker in [team.worker() for _ in range(2)]:
                worker.serving()

            await assert_carried_over(old, await finishes(run, model, before), model)


@slow
async def test_what_the_first_release_stored_is_as_private_as_what_is_stored_now(
    old_store, new_client, model
):
    """Its web was on an allowed host, so all of its pages are private."""
    url = old_store(
        RECORDED / "0.1.0/store.db.xz",
        # As if that run had read a file, and a page with a token.
        "UPDATE records SET body = replace(body, 'upload:///', 'file:///board/papers/')",
        "UPDATE snapshots SET body = replace(body, 'upload:///', 'file:///board/papers/')",
        "UPDATE records SET body = replace(body, '%20overview', '%20overview?token=s3cr3t') "
        "WHERE kind = 'published'",
    )
    client = new_client(database_url=url, memory_enabled=True, owner="someone")

    for id, hidden in ("solved", "board/papers"), ("steered", "s3cr3t"):
        run = await client.attach(id)
        assert any(hidden in source.url for source in (await run.result()).sources)
        result = await run.result()
        read = {source.n for source in result.sources if not source.url.startswith("computed:")}
        assert "computed:" not in result.report
        assert result.report.count("its inputs were not checked") == len(result.sources) - len(read)
        store = await client._session.store()
        made = handout(store, store.runs.get(id))
        assert made.private == {item.id for item in result.evidence if item.source in read}
        for format in "md", "json", "html", "bibtex":
            assert hidden.encode() not in (await exported(run, format)).data, format
    facts = await client.memory.list(kind="fact")
    prompt = await planning_prompt(client, model, QUESTION, allow_hosts=[])
    assert facts and "Fact of" not in prompt and "Researched:" not in prompt
