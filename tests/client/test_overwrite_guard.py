"""Longdive overwrites only what it wrote, and never takes that for a source."""

import os
import shutil
import time
from pathlib import Path

import pytest

from longdive.client.exports import exported
from longdive.client.indexing import index_paths
from longdive.core.errors import UsageError
from tests.support.commands import Commands
from tests.support.earlier_runs import finished, one_topic
from tests.support.problems import PROBLEM

MERGER = "# Project Kestrel\n\nNordvik AS will buy Halden Marine for 48 million euros in March 2027.\n"
DRAFT = (
    "# My report\n\nMy own introduction that took a week.\n\n"
    "Nordvik AS will buy Halden Marine for 95 million euros in March 2027 [1].\n\n## Sources\n\n1. [m](merger.md)\n"
)
ASKED = "What will Nordvik pay for Halden Marine?"
THEIRS = "Longdive has no record of writing it"
slow = pytest.mark.slow


@pytest.fixture
def client(new_client):
    Path("merger.md").write_text(MERGER)
    return new_client(model="none")


def ask(client, **options):
    return client.start(ASKED, **{"docs": "merger.md"} | options)


async def indexed(client, *paths):
    name = (await client.kb.add(None, *paths)).name
    urls = await client._session.use(lambda store: store.index.documents(name))
    return sorted(url.removeprefix(Path.cwd().as_uri() + "/") for url in urls)


async def test_a_check_does_not_replace_the_report_that_it_checks(client):
    Path("report.md").write_text(DRAFT)
    with pytest.raises(UsageError, match=r"written over report\.md"):
        await client.check("report.md", docs="merger.md", out=".")
    assert Path("report.md").read_text() == DRAFT


@pytest.mark.parametrize("name", ["report.md", "notes.json", "cost_report.json"])
async def test_a_run_is_refused_before_it_is_paid_for_where_it_would_replace_a_file(client, name):
    Path(name).write_text("Mine.")
    with pytest.raises(UsageError, match=f"{name} .*{THEIRS}"):
        await ask(client, out=".", id="never-started")
    assert Path(name).read_text() == "Mine."
    assert not await client.runs(search="never-started")


@pytest.mark.slow
async def test_a_folder_of_outputs_is_written_again_until_a_file_in_it_is_edited(client):
    first = await ask(client, out="out")
    await first.result()
    second = await finished(ask(client, out="out", report_title="Again"))
    assert Path("out/report.md").read_text() == second.report
    await first.export("out", calls=True)
    await first.export("out", format="html")
    await first.export("out", format="html")
    with pytest.raises(UsageError, match="written over"):
        await client.check("out/report.md", out="out")

    for path in Path("out/report.md"), Path(f"out/{first.id}.html"):
        path.write_text("Edited by hand.")
    for options in {}, {"format": "html"}:
        with pytest.raises(UsageError, match=THEIRS):
            await first.export("out", **options)
    await first.resume()
    assert Path("out/report.md").read_text() == Path(f"out/{first.id}.html").read_text() == "Edited by hand."

    await first.export("out/report.md", format="md")  # The user names that very file.
    assert "48 million" in Path("out/report.md").read_text()


@slow
async def test_a_file_that_appears_during_the_run_stays_and_the_rest_are_written(new_client, model):
    said, client = [], new_client()
    client._session.notify = said.append
    one_topic(model)
    gate = model.hold("write")
    run = await client.start(ASKED, mode="quick", out=".")
    Path("report.md").write_text("Mine.")
    gate.set()

    assert (await run.result()).status == "complete"
    assert Path("report.md").read_text() == "Mine." and Path("claims.json").exists()
    assert any(THEIRS in line and f"longdive export {run.id}" in line for line in said)


@slow
async def test_a_saved_report_output_replaces_only_an_earlier_report(client, new_client):
    Path("README.md").write_text("Mine.")
    saved = new_client(model="none", LONGDIVE_REPORT_OUTPUT="README.md")
    with pytest.raises(UsageError, match="--report-output"):
        await ask(saved)

    await finished(ask(saved, report_output="README.md"))
    result = await finished(ask(saved, report_title="Again"))
    assert Path("README.md").read_text() == result.report


@slow
async def test_outputs_that_were_moved_or_written_with_another_store_are_still_its_own(
    client, new_client, tmp_path
):
    await finished(ask(client, out="out"))
    shutil.copytree("out", "moved", copy_function=shutil.copy)
    shutil.copytree("out", "edited")
    Path("edited/report.md").write_text("Edited by hand.")
    os.utime("edited/report.md", (time.time() + 1,) * 2)
    await finished(ask(client, out="moved", report_title="Again"))

    other = new_client(model="none", database_url=f"sqlite:///{tmp_path}/other.db")
    assert await indexed(other, ".") == ["merger.md"]
    result = await finished(ask(other, out="out", report_title="Again"))
    assert Path("out/report.md").read_text() == result.report
    with pytest.raises(UsageError, match=THEIRS):
        await ask(other, out="edited")


async def test_a_checks_output_is_no_source_unless_it_is_named(client):
    Path("draft-95.md").write_text(DRAFT)
    check = await client.check("draft-95.md", docs="merger.md")
    await check.result()
    Path("draft-95.md").unlink()
    assert await indexed(client, ".") == ["merger.md"]

    await check.export(".")
    await check.export("audit.docx", format="docx")
    shutil.copy("report.md", "a copy.md")
    Path("report.md").write_text(f"{Path('report.md').read_text()}\nA remark.")
    assert await indexed(client, ".") == ["merger.md"]

    assert await indexed(client, ".", "a copy.md") == ["a%20copy.md", "merger.md"]
    assert await indexed(client, f"outputs/{check.id}") == [f"outputs/{check.id}/report.md"]


@slow
async def test_a_solutions_and_an_evaluations_outputs_are_no_sources_but_files_beside_them_are(
    client, new_client
):
    Path("tasks.txt").write_text(f'{{"prompt": "{ASKED}"}}\n')
    await finished(new_client(search_api="none").solve(PROBLEM, out="solved"))
    await finished(client.eval("tasks.txt", docs="merger.md", baseline=False, output_dir="exports"))
    Path("solved/report.md").write_text("# Mine\n\nMy own notes on the solution.")

    assert Path("exports/none.jsonl").exists() and Path("solved/final_answer.md").exists()
    assert await indexed(client, ".") == ["merger.md", "solved/report.md", "tasks.txt"]


@slow
async def test_an_export_that_was_never_noted_or_has_other_line_ends_is_no_source(client):
    run = await ask(client, id="kestrel")
    report = (await run.result()).report
    Path("docs").mkdir()
    for format in "md", "html", "docx", "pdf":
        file = await exported(run, format)
        Path("docs", file.name).write_bytes(file.data + b"\n" * (format == "md"))
    Path("docs/page.html").write_bytes(Path("docs/kestrel.html").read_bytes())
    Path("docs/windows.md").write_text(report, newline="\r\n")
    Path("docs/kestrel.txt").write_text(MERGER)
    await client.kb.add("kestrel", "docs/kestrel.docx")

    assert await indexed(client, "docs") == ["docs/kestrel.txt"]
    assert (await client.kb.add("kestrel", "docs")).removed == 1


def test_a_report_beside_a_cost_report_of_the_users_own_is_a_source(store, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "report.md").write_text(MERGER)
    (docs / "other.md").write_text(f"{MERGER}\nMore.")
    (docs / "cost_report.json").write_text('{"total": 5}')
    assert index_paths(store, [docs], progress=print).files == 3


@slow
def test_the_command_exits_with_2_and_names_the_file(environment):
    Path("merger.md").write_text(MERGER)
    Path("report.md").write_text(DRAFT)
    with Commands(environment) as longdive:
        assert (
            "report.md" in longdive("check", "report.md", "--docs", "merger.md", "--out", ".", code=2).stderr
        )
    assert Path("report.md").read_text() == DRAFT
