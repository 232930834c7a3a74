"""Readers who ask to see a document's figures."""

import base64
import json
import re
from pathlib import Path

import pytest

from longdive.core.evidence import Box, Figure, Position, Snapshot, Span, Unread
from longdive.core.reading.figures import WHOLE_PAGE, figures_among
from longdive.core.reading.spans import passages_in
from longdive.core.research.excerpts import Excerpts
from longdive.core.sources.editions import Editions
from tests.scripted_model import error
from tests.support.charts import CAPTION, bar_heights, chart_page, line, pdf_of, reads_the_bars
from tests.support.documents import on_documents, plans
from tests.support.earlier_runs import finished
from tests.support.loopback import Response
from tests.support.processes import Shell, finish, wait_until
from tests.support.runs import until
from tests.support.scripts.research import note, sources_in
from tests.support.web_app import served, site

QUESTION = "How many crossings did the ferry make in 2023?"
ONE_ITEM = {"checklist": ["The crossings"], "outline": [{"heading": "Traffic", "items": [1], "words": 100}]}
PEAK = "The ferry made about 400 crossings in 2023."
SEARCHING = {"title": "Ferry", "question": "ferry crossings", "queries": ["ferry crossings"], "items": [1]}


def offered(snapshot, *spans):
    passages = [passage for span in spans for passage in passages_in(snapshot, [span])]
    figures = figures_among(Excerpts(passages, {snapshot.id: snapshot}, Editions([])).best_first)
    return [(figure.number, figure.look.page, figure.look.box == WHOLE_PAGE) for figure in figures]


def test_a_reader_is_offered_the_figures_and_scans_that_stand_in_its_text():
    pages = {number: f"This is the text of page {number}." for number in (1, 2, 4, 5)}
    text, box = "\n\n".join(pages.values()), Box(0.1, 0.1, 0.9, 0.5)
    on = {number: Span(text.index(words), text.index(words) + len(words)) for number, words in pages.items()}
    snapshot = Snapshot(
        url="file:///a.pdf",
        text=text,
        marks=[Position(offset=span.start, page=number) for number, span in on.items()],
        figures=[Figure(page=1, box=box, offset=0), Figure(page=6, box=box, offset=len(text) + 2)],
        unread=[Unread(reason="page 3 is a scan", page=3), Unread(reason="an attachment")],
        ocr_pages=[4],
    )
    assert offered(snapshot, on[1]) == [(1, 1, False)]
    assert offered(snapshot, on[4]) == [(1, 3, True), (2, 4, True)]
    assert offered(snapshot, on[5], on[1]) == [(1, 1, False), (2, 6, False)]


@pytest.fixture
def harbour(model, tmp_path):
    """A document with a chart, which one topic reads whole."""
    (tmp_path / "docs").mkdir()
    (file := tmp_path / "docs" / "harbour.pdf").write_bytes(pdf_of(chart_page()))
    plans(model, **ONE_ITEM, topics=[on_documents("Crossings", 1)])
    model.on("look", reads_the_bars)
    for kind in "read", "read_part":
        model.on(kind, notes_only_the_year)
    return file


def notes_only_the_year(call, reply):
    lines = [pair for shown in sources_in(call).values() for pair in shown]
    notes = [
        note(number, text, [1]) for number, text in lines if re.search(r"crossings in 2023|board met", text)
    ]
    return reply | {"notes": notes} | ({"queries": []} if call.kind == "read" else {})


def with_charts(count):
    return pdf_of(
        chart_page(),
        *(chart_page(caption=f"Figure {n}. Route {'ABCDEF'[n - 1]}", prose=[]) for n in range(2, count + 1)),
    )


def seen(result):
    return [item for item in result.evidence if item.read_by == "model"]


@pytest.mark.slow
async def test_a_value_that_is_only_in_a_chart_is_cited_to_its_image(client, model, harbour):
    run = await client.start(QUESTION, docs="docs", takes_images=True)
    result = await run.result()

    [item], [look] = seen(result), model.asked("look")
    assert f"[image 1, page 1: {CAPTION}]" in model.asked("read_part")[0].prompt
    assert (result.status, item.quote, item.page, item.heading) == ("complete", PEAK, 1, CAPTION)
    assert "p. 1 (read from an image by a model)" in result.report
    assert {claim.from_image for claim in result.claims if item.id in claim.evidence} == {True}
    assert "Resting on a model's reading of an image: " in result.report
    [writer] = model.asked("write")
    assert (
        "(read by a model in an image on page 1)" in writer.prompt and "in an image is not" in writer.system
    )
    assert "board met" in writer.prompt  # Both quotes begin their snapshots' texts.
    assert "what a model read in a chart, picture or scan on page 1" in model.asked("judge")[0].prompt
    notes = json.loads((Path(result.output_dir) / "notes.json").read_text())[0]["notes"]
    assert sorted(one["read_by"] for one in notes) == ["code", "model"]

    async with served(client) as http:
        image = await http.get(f"runs/{run.id}/evidence/{item.id}/image")
        assert (image.content, image.headers["content-type"]) == (look.image, "image/png")
        assert (await http.get(f"runs/{run.id}/evidence/E99/image")).status_code == 404
        reader = (await http.get(site(http, f"/runs/{run.id}"))).text
        assert f'src="/api/v1/runs/{run.id}/evidence/{item.id}/image"' in reader
        exported = (await http.get(f"runs/{run.id}/export?format=html")).text
    assert "read from an image by a model" in exported and "<img" not in exported  # The file is private.
    saved = await client._session.use(lambda store: store.ledger.exchanges(run.id))
    assert base64.b64encode(look.image).decode()[100:200] not in str(saved)
    assert sum(f"pixels, {len(look.image):,} bytes]" in call.prompt for call in saved) == 1


@pytest.mark.slow
async def test_a_model_that_takes_no_images_is_offered_none_and_the_report_says_so(client, model, harbour):
    result = await finished(client.start(QUESTION, docs="docs"))
    assert result.status == "complete" and not seen(result)
    assert "not looked at: harbour.pdf (p. 1).\n" in result.report and "scripted" not in result.report
    assert "openai:scripted is not set to take images (takes_images)" in result.message
    assert not [
        call.kind
        for call in model.calls
        if re.search(r"\bimages?\b[ `\"]\S", json.dumps(call.request).replace("images, foot", ""))
    ]


@pytest.mark.slow
async def test_researchers_who_ask_for_one_figure_of_a_web_page_pay_for_one_look(client, model, web, harbour):
    pdf = Response(harbour.read_bytes(), 200, {"Content-Type": "application/pdf"})
    web.hooks.append(lambda request: pdf if request.path == "/harbour.pdf" else None)
    plans(
        model,
        topics=[
            SEARCHING,
            SEARCHING | {"title": "Traffic", "question": "ferry traffic", "queries": ["ferry traffic"]},
        ],
    )
    gate = model.hold("look")
    run = await client.start(
        QUESTION, url=[f"{web.url}/harbour.pdf"], search_api=["none"], mode="quick", takes_images=True
    )
    await until(lambda: len(model.answered("read")) == 2 and model.asked("look"))
    gate.set()
    result = await run.result()

    assert all("[image 1, page 1" in call.prompt for call in model.asked("read"))
    assert (len(model.asked("look")), len(model.asked("read_part"))) == (1, 2)
    assert [item.quote for item in seen(result)] == [PEAK]


@pytest.mark.slow
async def test_a_server_that_refuses_images_costs_only_the_looks(client, model, harbour):
    harbour.write_bytes(with_charts(4))
    plans(model, topics=[SEARCHING])
    model.on("read", lambda _, reply: reply | {"images": [1, 2, 3, 4], "queries": ["harbour board"]})
    model.on("look", lambda *_: error(500, "image input is not supported"))
    result = await finished(client.start(QUESTION, docs="docs", takes_images=True))

    assert (result.status, len(model.asked("look"))) == ("complete", 2)
    assert (
        "could not be read: harbour.pdf (pp. 1, 2, 3, 4).\n" in result.report
        and "openai:scripted refused the image" in result.message
    )


@pytest.mark.slow
async def test_a_run_looks_at_no_more_than_max_figures_and_names_the_rest(client, model, harbour):
    harbour.write_bytes(with_charts(6))
    model.on("read_part", lambda _, reply: reply | {"images": [99, 1, 1, 2, 3, 4, 5, 6]})
    result = await finished(client.start(QUESTION, docs="docs", takes_images=True, max_figures=3))

    assert len(model.asked("look")) == 3
    assert re.search(r"read: harbour.pdf \(p. [1-4]\)\.\n", result.report)
    assert "The run has reached max_figures (3)" in result.message


@pytest.mark.slow
async def test_a_look_reserves_its_image_outlasts_an_outage_and_obeys_a_pause(client, model, harbour):
    answers = iter([error(503, "overloaded")])
    model.on("look", lambda *_: next(answers, None))
    reading = model.hold("read_part")
    run = await client.start(QUESTION, docs="docs", takes_images=True)
    await until(lambda: model.asked("read_part"))
    await run.pause()
    reading.set()
    await until(lambda: model.answered("read_part"))
    assert ((await run.status()).status, model.asked("look")) == ("waiting", [])
    looking = model.hold("look")
    await run.resume()
    await until(lambda: len(model.asked("look")) == 2)
    attempt = (await client._session.use(lambda store: store.ledger.attempts(run.id)))[-1]
    looking.set()

    assert attempt.state == "open" and attempt.input_tokens > 1200 + model.asked("look")[0].chars // 4
    assert [item.quote for item in seen(await run.result())] == [PEAK]


@pytest.mark.slow
async def test_a_follow_up_keeps_the_reading_and_its_image(client, model, harbour):
    first = await client.start(QUESTION, docs="docs", takes_images=True)
    await first.result()
    later = await client.follow_up(first.id, "How many ferry crossings were there in 2023, again?")
    result = await later.result()
    await first.delete()

    [item] = seen(result)
    assert len(bar_heights(await later.image(item.id))) == 4
    await later.delete()
    assert not await client._session.use(lambda store: store.snapshots.original(item.snapshot_id))


@pytest.mark.slow
@pytest.mark.parametrize("place", ["docs", "web"])
async def test_a_refresh_looks_again_only_when_the_chart_has_changed(client, model, web, harbour, place):
    def serve(request):
        pdf = Response(harbour.read_bytes(), 200, {"Content-Type": "application/pdf"})
        return pdf if request.path == "/harbour.pdf" else None

    def only_the_chart(_, reply):
        return reply | {"notes": [one for one in reply["notes"] if "board met" not in one["point"]]}

    web.hooks.append(serve)
    model.on("read_part", only_the_chart)
    source = {"docs": "docs"} if place == "docs" else {"url": [f"{web.url}/harbour.pdf"]}
    first = await finished(client.start(QUESTION, search_api=["none"], takes_images=True, **source))
    assert first.evidence == seen(first) and [one.cited for one in first.coverage.documents] == [True]

    harbour.write_bytes(pdf_of(line("A new cover."), chart_page()))
    moved = await finished(client.refresh(first.id))
    assert [(item.quote, item.page) for item in seen(moved)] == [(PEAK, 2)]
    assert (len(model.asked("look")), moved.changes.claims) == (1, [])

    harbour.write_bytes(pdf_of(line("A new cover."), chart_page((120, 260, 300, 400))))
    redrawn = await finished(client.refresh(moved.id))
    assert [item.quote for item in seen(redrawn)] == [PEAK.replace("400", "300")]
    assert f"“{PEAK}” (read from an image by a model)" in redrawn.report
    assert {finding.read_by for finding in redrawn.changes.new_findings} == {"model"}


@pytest.mark.slow
def test_a_look_that_was_answered_is_not_paid_for_again_after_a_crash(model, web, harbour, tmp_path):
    def is_of_the_reading(call):
        return PEAK in call.prompt

    gate = model.hold("read_part", is_of_the_reading)
    with Shell(model, web, tmp_path) as shell:
        command = shell.ask("--docs", str(harbour.parent), "--takes-images")
        wait_until(lambda: any(map(is_of_the_reading, model.asked("read_part"))))
        command = shell.kill("both", command)
        gate.set()
        result = finish(command)

    assert len(model.asked("look")) == 1
    assert [item["quote"] for item in result["evidence"] if item["read_by"] == "model"] == [PEAK]
