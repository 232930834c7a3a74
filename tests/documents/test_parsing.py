"""Files are parsed in child processes, so that a bad one costs only itself."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import aclosing, suppress

import psutil
import pytest

from longdive.adapters.documents.formats import read_document
from longdive.adapters.documents.parsing import parse_document, start_parsing
from longdive.adapters.documents.pool import ParseLimits
from longdive.adapters.pages import Pages
from longdive.core.errors import ParserStopped, StepFailed
from longdive.core.evidence import Snapshot
from tests.documents.test_documents import pdf
from tests.support import pdfs
from tests.support.bad_files import hanging_pdf, swelling_pdf
from tests.support.loopback import Loopback, Response
from tests.support.runs import until

slow = pytest.mark.slow
LEASE = pdf(["The rent is 900 a month."], ["The term is a year."])


def test_a_child_reads_what_its_parent_would():
    [ours], [theirs] = read_document(LEASE, "file:///a.pdf"), parse_document(LEASE, "file:///a.pdf")
    added = {"retrieved_at", "content_hash", "reading"}

    assert theirs.model_dump(exclude=added) == ours.model_dump(exclude=added)
    assert (theirs.original, theirs.places) == (LEASE, ours.places)
    assert Snapshot.model_validate_json(theirs.model_dump_json()).id == theirs.id
    with pytest.raises(StepFailed, match="it is empty"):
        parse_document(b" ", "file:///a.txt")


def test_the_same_text_is_another_snapshot_if_its_file_or_its_date_differs():
    def page(day, script):
        head = f'<meta property="article:published_time" content="2024-05-{day}"><script>{script}</script>'
        data = f"<html><head>{head}</head><body><p>The rent is 900.</p></body></html>".encode()
        return start_parsing(data, "https://example.org/a.html", is_page=True).result()[0]

    files = [parse_document(data, "file:///a.pdf")[0] for data in (LEASE, LEASE, LEASE + b"\n% A picture.")]
    pages = [page(11, "one()"), page(11, "two()"), page(12, "one()")]

    for first, same, other in files, pages:
        assert first.text == other.text
        assert first.id == same.id != other.id


def test_a_record_keeps_its_id_when_its_file_grows():
    lines = [json.dumps({"id": str(number), "text": f"Record {number}."}) for number in range(3)]
    before, after = (
        parse_document("\n".join(some).encode(), "file:///a.jsonl") for some in (lines[:2], lines)
    )

    assert [record.id for record in before] == [record.id for record in after[:2]]


@pytest.fixture
def site():
    bodies = {"/lease": LEASE, "/hang": hanging_pdf(), "/page": b"<p>The rent is 900.</p>"}

    def respond(request):  # As some servers do, it calls everything a page.
        found = bodies.get(request.path)
        return Response(found, headers={"Content-Type": "text/html"}) if found else Response(status=404)

    with Loopback(respond) as server:
        yield server


async def test_a_file_from_the_web_keeps_its_original_and_a_page_does_not(site):
    async with aclosing(Pages()) as pages:
        read = [await pages.read(site.url + path, allow_hosts=["127.0.0.1"]) for path in ("/lease", "/page")]

    assert [page.original for page in read] == [LEASE, b""]


@slow
@pytest.mark.parametrize(
    ("make", "limits", "reason"),
    [
        (hanging_pdf, ParseLimits(seconds=2, megabytes=2000), "stopped after 2 s"),
        (swelling_pdf, ParseLimits(seconds=60, megabytes=400), "more than 400 MB"),
    ],
)
def test_a_file_over_a_limit_is_stopped_and_the_next_is_read(make, limits, reason):
    bad, good = start_parsing(make(), "file:///bad.pdf", limits=limits), start_parsing(LEASE, "file:///a.pdf")

    with pytest.raises(ParserStopped, match=reason):
        bad.result()
    assert "rent is 900" in good.result()[0].text


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


async def stuck_parser(parent):
    """The child that spins in the hanging file."""

    def cpu_seconds():
        used = {}
        for child in parent.children():
            with suppress(psutil.Error):
                if "longdive.adapters.documents.child" in child.cmdline():
                    used[child] = child.cpu_times().user
        return used

    before = cpu_seconds()
    [child] = await until(lambda: [c for c, used in cpu_seconds().items() if used > before.get(c, 0) + 2.5])
    return child


@slow
async def test_pages_are_read_while_a_file_hangs_and_cancelling_ends_its_parser(site):
    async with aclosing(Pages()) as pages:
        hanging = asyncio.create_task(pages.read(f"{site.url}/hang", allow_hosts=["127.0.0.1"]))
        child = await stuck_parser(psutil.Process())
        page = await pages.read(f"{site.url}/page", allow_hosts=["127.0.0.1"])

        assert (page.text, hanging.done()) == ("The rent is 900.", False)
        hanging.cancel()
        await until(lambda: is_gone(child))


@slow
async def test_a_crash_is_laid_to_its_file_alone():
    parsing = start_parsing(hanging_pdf(), "file:///bad.pdf")
    (await stuck_parser(psutil.Process())).send_signal(signal.SIGSEGV)

    with pytest.raises(ParserStopped, match="crashed its parser"):
        parsing.result()
    assert parse_document(LEASE, "file:///a.pdf")


# It has no guard for `__main__`.
SCRIPT = """
import asyncio, sys
from longdive.client import Client
from longdive.core.config import load_config

async def add():
    async with Client(load_config(environment={}, home="home", embedding_model="none"), notify=print) as client:
        await client.kb.add("a", "docs")

print("Began", flush=True)
asyncio.run(add())
"""


def run_script(folder, script, **variables):
    (folder / "script.py").write_text(script)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "script.py"], cwd=folder, env=os.environ | variables, **pipes)


@slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
async def test_no_child_has_a_key_or_outlives_its_parent(tmp_path, ending):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/bad.pdf").write_bytes(hanging_pdf())
    with run_script(tmp_path, SCRIPT, OPENAI_API_KEY="sk-canary") as script:
        try:
            await stuck_parser(parent := psutil.Process(script.pid))
            children = parent.children()
            assert not any("sk-canary" in child.environ().values() for child in children)
            script.send_signal(ending)
            await until(lambda: all(map(is_gone, children)))
            printed = script.communicate()[0]
        finally:
            script.kill()

    assert (printed.count("Began"), "Skipped" in printed) == (1, False)


# Python loads this file at its start, in the child too. Its reader is as slow and as loud as OCR can be.
SLOW_READER = """
import os, time
from longdive.adapters.documents import text
print("Loaded", flush=True)
quick = text.read

def read(document):
    if document.data == b"Bug.":
        raise KeyError("secret")
    for page in range(1, 7):
        document.progress(f"page {page} of 6")
        os.write(1, b"Noise"), os.write(2, b"Noise")
        until = time.process_time() + 0.4
        while time.process_time() < until:
            pass
    return quick(document)

text.read = read
"""
PATIENT = """
from longdive.adapters.documents.parsing import ParseLimits, parse_progress, start_parsing
parse_progress.set(print)
print(start_parsing(b"Bug.", "file:///a.txt").exception())
limits = ParseLimits(seconds=1.5, megabytes=1000, step_seconds=1.5)
print(start_parsing(b"Read.", "file:///my%20scan.txt", limits=limits).result()[0].text)
"""


@slow
def test_progress_is_passed_on_and_restarts_the_clock_and_nothing_else_is_printed(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SLOW_READER)
    printed, errors = run_script(tmp_path, PATIENT, PYTHONPATH=str(tmp_path)).communicate()
    lines = printed.splitlines()

    assert lines[:3] == ["Loaded", "its parser failed (KeyError)", "Reading my scan.txt: page 1 of 6"]
    assert (lines[-1], errors, "Noise" in printed) == ("Read.", "", False)


INSTANT_OCR = """
from longdive.adapters.documents import ocr
ocr.is_installed = lambda: True
ocr.read_picture = lambda _: ocr.Reading([ocr.Line("The rent is 900.", 200, 600, 900, 25)], 1545, 2000, 0, False)
"""
LONG_SCAN = """
from pathlib import Path
from longdive.adapters.documents.parsing import FILE, WEB_FILE, start_parsing
for limits in FILE, WEB_FILE:
    [read] = start_parsing(Path("scan.pdf").read_bytes(), "https://a.test/scan.pdf", limits=limits).result()
    print(len(read.ocr_pages), [(part.page, part.reason.endswith("with --docs")) for part in read.unread])
"""


@slow
def test_a_long_scan_from_the_web_is_read_in_part_and_the_rest_is_named(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(INSTANT_OCR)
    (tmp_path / "scan.pdf").write_bytes(pdfs.drawn(*[pdfs.picture()] * 12))
    printed, errors = run_script(tmp_path, LONG_SCAN, PYTHONPATH=str(tmp_path)).communicate()

    assert (printed.splitlines(), errors) == (["12 []", "10 [(11, True), (12, True)]"], "")
