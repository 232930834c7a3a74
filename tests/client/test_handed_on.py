"""What a download leaves out, so that it can be sent as it is."""

import json
import zipfile
from io import BytesIO

import docx
import pytest

from longdive.client.exports.formats import export_report
from longdive.client.exports.layout import Paper, lay_out
from longdive.client.exports.word import report_docx
from longdive.client.output_files.claims import load_report
from longdive.client.output_files.redaction import handout
from longdive.core.artifacts import Artifact
from longdive.core.evidence import Snapshot
from longdive.core.report.charts import Chart, draw
from longdive.core.research.types import Brief, PublishedReport
from longdive.core.runs import RunSetup
from tests.client import test_references as paged
from tests.client.test_paper import report, table, text_of
from tests.support.stored_reports import stored_run

ASKED = "How do the ferries do?"


def test_a_question_is_dropped_from_the_first_revision_or_steer_on(store):
    versions = {
        "first": ("deep", None, ASKED),
        "fresh": ("refresh", "first", ASKED),
        "revised": ("revise", "fresh", ""),
        "revised-fresh": ("refresh", "revised", ""),
        "next": ("follow-up", "revised", ASKED),
        "steered": ("deep", None, ""),
        "steered-fresh": ("refresh", "steered", ""),
    }
    for id, (mode, parent, _) in versions.items():
        stored_run(store, id, mode, parent)
    store.records.put("steered", "steer/1", Brief(version=2, text="Only fares", title="", language="en"))

    for id, (_, _, question) in versions.items():
        assert handout(store, store.runs.get(id)).question == question, id


@pytest.mark.slow
@pytest.mark.parametrize("format", ["docx", "xlsx", "json"])
def test_of_a_revisions_downloads_only_json_has_the_question(store, format):
    body = table(["Port", "Fare"], ["Orvik", "12 [E1]"])
    stored_run(store, "first", body=body)
    stored_run(store, "second", "revise", "first", body=body, asked="Only fares")

    def whole(id):
        data = export_report(store, id, format).data
        if format == "json":
            return str(json.loads(data))
        with zipfile.ZipFile(BytesIO(data)) as parts:
            return str([parts.read(name) for name in parts.namelist()])

    assert (ASKED in whole("first"), ASKED in whole("second")) == (True, format == "json")


@pytest.mark.parametrize(
    "format", ["html", *(pytest.param(f, marks=pytest.mark.slow) for f in ("docx", "pdf"))]
)
def test_stored_advice_has_no_mark_and_a_claim_that_was_not_checked_has(format):
    verdicts = [
        {"verdict": "unchecked", "reason": "The judge took it for advice or an assumption."},
        {"verdict": "unchecked", "reason": "The judge gave no verdict."},
        {"verdict": "supported"},
    ]
    made = report("Buy 2 ferries. It has 9 decks. It carries cars [E1].", verdicts)
    text = text_of(format, made).partition("About")[0]

    assert "Buy 2 ferries. It has" in text and text.count("unchecked") == 1


def test_a_stored_report_gets_todays_titles(store):
    source = Snapshot(
        url="file:///ACME_2023.pdf", title="THE OFFICE", text="Acme in 2023.", marks=paged.pages(1)
    )
    made = paged.report("en", "It is so [E1].", [source], [(0, 0, 4)])
    made.layout, made.sources[0].title = 0, "ACME 2023: THE OFFICE"
    store.runs.create("old", "deep", ASKED, "none", RunSetup())
    store.snapshots.add_pages("old", {source.url: (source, "")})
    store.records.put("old", "report", PublishedReport(report=made))

    assert load_report(store, "old").markdown.endswith("\n1. ACME_2023.pdf · p. 1\n")


def test_a_citation_with_a_page_stands_below_its_figure_and_a_bare_number_beside_it():
    def kinds(label):
        made = paged.report(body=table(["Firm", "Cost ($ million)"], ["Acme", f"12 [{label}]"]))
        [grid] = [block for block in lay_out(made, [], Paper()).blocks if block.kind == "table"]
        assert grid.children[0].children[1].words == "Cost ($\xa0million)"
        return [node.kind for node in grid.children[1].children[1].children]

    assert (kinds("E1"), kinds("E4")) == (["text", "break", "citation"], ["text", "tail"])


def margins(**changes):
    given = {"title": "Net margin", "y_label": "Net margin (%)", "series": {"net margin": [1, 2]}}
    return draw(Chart(x=["a", "b"], **given | changes))


def test_a_chart_says_its_subject_once_and_keeps_the_names_that_add_something():
    assert margins().lower().count("net margin</text>") == 1 and ">%</text>" in margins()
    assert ">net margin</text>" in margins(series={"net margin": [1, 2], "Growth": [2, 3]})
    assert ">Acme</text>" in margins(series={"Acme": [1, 2]})
    assert ">Net margin (%)</text>" in margins(title="Net margin against size")


@pytest.mark.slow
def test_a_caption_that_repeats_its_charts_title_is_only_the_pictures_description():
    chart = Artifact(name="m.svg", media_type="image/svg+xml", data=margins().encode())
    made = report("![Net margin](artifacts/m.svg)\n\n![Acme leads](artifacts/m.svg)")
    document = docx.Document(BytesIO(report_docx(made, [chart], print)))

    assert [p.text for p in document.paragraphs if p.style.name == "Caption"] == ["Acme leads"]
    assert document.element.xpath("//wp:docPr/@descr") == ["Net margin", "Acme leads"]
