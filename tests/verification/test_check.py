"""`check` on a report that someone else wrote."""

import json
from io import BytesIO
from itertools import count
from pathlib import Path
from zipfile import ZipFile

import pytest

from longdive.adapters.documents.with_links import read_linked
from longdive.core.errors import StepFailed, UsageError
from longdive.core.evidence import Snapshot
from longdive.core.verification.external.citations import read_citations
from longdive.core.verification.external.report import quoted_cases
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.statements import split_statements
from tests.support.commands import Commands
from tests.support.loopback import Loopback, Response

A, B = "https://a.test/one_(1)", "https://b.test/two"
FIRST, SECOND = "Sales rose in 2020.", "Prices fell."
TRUE = "The Harlow plant made 1.2 million pumps in 2021."
PAGE = f"{TRUE} Exports to Norway rose by 45% that year.\n\nThe firm was founded by Ada Lindqvist."


def citations(data, name):
    report = read_citations(read_linked(data, f"file:///{name}").text, f"file:///{name}")
    return [
        (s.text, [report.references[int(label[1:]) - 1] for label in s.labels])
        for s in split_statements(report.body)
    ]


def case_of(report, page):
    """The first case of a report that cites `{url}`, and its quotes."""
    snapshot, labels = Snapshot(url=B, text=page), (f"E{n}" for n in count(1))

    def save(notes):
        return [note.model_copy(update={"label": next(labels)}) for note in notes]

    files = ClaimPreparer({}, {snapshot.id: snapshot}, save, judged=False)
    case = quoted_cases(read_citations(report.format(url=B), "file:///r.md"), {B: snapshot}, files)[0]
    return case, [files.quote(label).text for label in case.evidence]


@pytest.mark.parametrize(
    "text",
    [
        f"Sales rose in 2020 [1]. Prices fell.[2]\n\n## References\n\n1. [One]({A})\n2. Two, {B}.",
        f"Sales rose in 2020[1]. Prices fell【2†source】.\n\n参考文献：\n[1] {A} - One\n[2] {B} - Two",
        f"Sales rose in 2020.[^a] Prices fell.[^b]\n\n[^a]: See <{A}>.\n[^b]: Two.\n    {B}",
        f"[Sales rose]({A}) in 2020. Prices fell ([b.test]({B})).",
        f"Sales rose in 2020 [[1]]({A}). Prices fell (see {B}).",
        f'[Sales][one] rose in 2020. Prices fell [2].\n\n[one]: {A} "One"\n[2]: {B}',
        f"Sales rose in 2020.<sup>1</sup> Prices fell.²\n\n**Sources**\n\n- {A}\n- {B}",
        f"Sales rose in 2020.1 Prices fell.2\n\n#### Works cited\n\n1. One, {A}\n2. Two, {B}",
        f"\ufeff---\r\ntitle: x\r\n---\r\nSales rose in 2020 [1]. Prices fell [2].\r\n\r\n[1] {A}\r\n[2] {B}\r\n",
    ],
)
def test_every_style_of_citation_reads_the_same(text):
    assert citations(text.encode(), "r.md") == [(FIRST, [A]), (SECOND, [B])]


def test_ranges_are_spelt_out_and_code_cites_nothing():
    text = (
        f"Sales rose in 2020 [1-2]. Call `f(x[1])` now.\n\n```\ncurl {A}/x\n```\n\nSources\n\n1. {A}\n2. {B}"
    )
    assert citations(text.encode(), "r.md") == [(FIRST, [A, B]), ("Call f(x[1]) now.", [])]


def test_a_picture_adds_no_figure_and_no_length():
    text = f"It needs ![][image47] steps [1].\n\n[1] {B}\n\n[image47]: <data:image/png;base64,{'A' * 5000}>"
    assert citations(text.encode(), "r.md") == [("It needs (image) steps.", [B])]
    assert len(read_linked(text.encode(), "file:///r.md").text) < 100


def test_html_keeps_its_links_and_footnotes():
    page = (
        f"<nav><a href='/'>Home</a></nav><p><a href='{A}'>Sales rose</a> in 2020. Prices fell."
        f"<sup><a id=r1 href='#n1'>1</a></sup></p><ol><li id=n1><a href='{B}'>Two</a> <a href='#r1'>↩</a></ol>"
    )
    assert citations(page.encode(), "r.html") == [(FIRST, [A]), (SECOND, [B])]


def test_word_keeps_its_links_and_footnotes():
    names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="urn:r"'
    body = (
        '<w:hyperlink r:id="r1"><w:r><w:t>Sales rose</w:t></w:r></w:hyperlink>'
        '<w:r><w:t> in 2020. Prices fell.</w:t></w:r><w:r><w:footnoteReference w:id="2"/></w:r>'
    )
    note = f'<w:footnote w:id="2"><w:p><w:r><w:t>Two, {B}</w:t></w:r></w:p></w:footnote>'
    with ZipFile(data := BytesIO(), "w") as file:
        file.writestr(
            "word/document.xml", f"<w:document {names}><w:body><w:p>{body}</w:p></w:body></w:document>"
        )
        file.writestr("word/footnotes.xml", f"<w:footnotes {names}>{note}</w:footnotes>")
        file.writestr("word/_rels/document.xml.rels", f'<R><Relationship Id="r1" Target="{A}"/></R>')
    assert citations(data.getvalue(), "r.docx") == [(FIRST, [A]), (SECOND, [B])]


def test_word_notes_have_the_numbers_that_word_shows_and_a_lifted_number_is_raised():
    names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    body = (
        '<w:r><w:t>Sales rose.</w:t></w:r><w:r><w:footnoteReference w:id="9"/></w:r><w:r><w:t> It has 10</w:t></w:r>'
        '<w:r><w:rPr><w:position w:val="8"/></w:rPr><w:t>6</w:t></w:r><w:r><w:footnoteReference w:id="4"/></w:r>'
    )
    notes = [f'<w:footnote w:id="{id}"><w:p><w:r><w:t>{B}</w:t></w:r></w:p></w:footnote>' for id in (4, 9)]
    with ZipFile(data := BytesIO(), "w") as file:
        file.writestr("word/footnotes.xml", f"<w:footnotes {names}>{''.join(notes)}</w:footnotes>")
        file.writestr(
            "word/document.xml", f"<w:document {names}><w:body><w:p>{body}</w:p></w:body></w:document>"
        )
    report = read_citations(read_linked(data.getvalue(), "file:///r.docx").text, "file:///r.docx")
    assert report.printed == ["1", "2"] and "10^6" in report.body


def test_a_word_report_keeps_the_page_that_it_links_to_and_its_diagram_is_read():
    names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="urn:r"'
    body = (
        '<w:hyperlink r:id="r1" w:anchor="page=4"><w:r><w:t>Sales rose.</w:t></w:r></w:hyperlink>'
        '<w:r><w:drawing><relIds r:dm="r2"/></w:drawing></w:r>'
    )
    relations = f'<Relationship Id="r1" Target="{B}"/><Relationship Id="r2" Target="diagrams/data.xml"/>'
    with ZipFile(data := BytesIO(), "w") as file:
        file.writestr(
            "word/document.xml", f"<w:document {names}><w:body><w:p>{body}</w:p></w:body></w:document>"
        )
        file.writestr("word/_rels/document.xml.rels", f"<R>{relations}</R>")
        file.writestr(
            "word/diagrams/data.xml", "<d><ptLst><pt><t><p><r><t>Plan</t></r></p></t></pt></ptLst></d>"
        )
    report = read_linked(data.getvalue(), "file:///r.docx")
    assert f"{B}#page=4" in report.text and "Plan" in report.text and not report.unread


def test_a_format_whose_notes_would_be_lost_is_refused():
    with pytest.raises(StepFailed, match="save it as PDF or Word"):
        read_linked(rb"Sales rose.\footnote{https://a.test}", "file:///r.tex")


def test_pdf_keeps_its_links_and_numbered_references():
    lines = ["Sales rose in 2020. Prices fell [1].", "References", f"[1] Two. {B}"]
    stream = "BT /F 10 Tf 14 TL 50 750 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Annots [5 0 R] /Resources "
        "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        f"<< /Type /Annot /Subtype /Link /Rect [50 747 97 760] /A << /S /URI /URI ({A}) >> >>",
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    data = f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()
    assert citations(data, "r.pdf") == [(FIRST, [A]), (SECOND, [B])]


@pytest.fixture
def site():
    def respond(request):
        if request.path == "/plant":
            return Response(PAGE, headers={"Content-Type": "text/plain"})
        return Response("No", 403 if request.path == "/paywall" else 404)

    with Loopback(respond) as server:
        yield server


def report(*lines):
    Path("report.md").write_text("# Pumps\n\n" + "\n\n".join(lines))
    return "report.md"


async def test_with_no_model_code_flags_claims_and_names_dead_links(new_client, site):
    cite = f"([source]({site.url}/plant))"
    file = report(
        f"{TRUE} {cite}",
        f"Exports to Norway rose by 54% {cite}.",
        f"Ada Lindqvist founded the firm {cite}.",
        f"It has 300 staff [1]({site.url}/gone). It has 12 halls [2]({site.url}/paywall). You should visit.",
    )
    result = await (await new_client(model="none").check(file)).result()

    assert [claim.verdict for claim in result.claims] == ["supported", "unsupported", *["unchecked"] * 3]
    assert "54%" in result.claims[1].reason
    assert "dead" in result.claims[3].reason and "unreadable" in result.claims[4].reason
    assert (result.status, result.gaps) == ("partial", ["Found 1 unsupported claim.", "Found 1 dead link."])
    urls = {source.n: source.url.removeprefix(site.url) for source in result.sources}
    assert [urls[n] for claim in result.claims for n in claim.sources] == [
        *["/plant"] * 3,
        "/gone",
        "/paywall",
    ]
    assert result.evidence and all(item.quote in PAGE for item in result.evidence)
    assert "> Exports to Norway rose by 45% that year." in result.report


async def test_a_judge_can_support_a_paraphrase_but_not_a_false_figure(client, model, site):
    cite = f"[1]({site.url}/plant)"
    file = report(f"Harlow built 1,200,000 pumps during 2021 {cite}. Exports to Norway grew 54% {cite}.")
    result = await (await client.check(file, strict=True)).result()

    assert [claim.verdict for claim in result.claims] == ["supported", "partial"]
    assert (result.gaps, [call.kind for call in model.calls]) == (
        ["Found 1 partly supported claim."],
        ["judge"],
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lines", "why"),
    [
        ([f"{TRUE} [1](SITE/paywall)"], "1 unchecked claim, so nothing was checked. The link is unreadable"),
        (
            [f"{TRUE} [1](SITE/plant)", "Ada Lindqvist founded the firm [1](SITE/plant)."],
            "1 unchecked claim. Code found nothing amiss, which proves nothing. With no model",
        ),
        (["## Why? [1](SITE/plant)"], "Nothing was checked"),
    ],
    ids=["unread", "unjudged", "no-claims"],
)
async def test_a_strict_check_fails_on_what_it_could_not_check_and_says_why(new_client, site, lines, why):
    client, file = new_client(model="none"), report(*(line.replace("SITE", site.url) for line in lines))
    lenient, strict = [await (await client.check(file, strict=on)).result() for on in (False, True)]

    assert (lenient.status, strict.status) == ("complete" if lenient.claims else "partial", "partial")
    assert why in strict.message


async def test_a_report_opens_only_the_local_files_that_the_user_gave(new_client, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    for path in docs / "plant.txt", tmp_path / "private.txt":
        path.write_text(PAGE)
    (docs / "link.txt").symlink_to(tmp_path / "private.txt")
    targets = [(docs / "plant.txt").as_uri(), "docs/../private.txt", "docs/link.txt"]
    file = report(*(f"{TRUE} [1]({target})" for target in targets))
    result = await (await new_client(model="none", search_api="none").check(file, docs=docs)).result()

    assert [claim.verdict for claim in result.claims] == ["supported", "unchecked", "unchecked"]
    assert all("--docs" in claim.reason for claim in result.claims[1:])
    assert (result.status, result.sources_read) == ("complete", 1)


async def test_a_cited_private_address_is_not_read_unless_allowed(new_client, site):
    client = new_client(model="none", LONGDIVE_ALLOW_HOSTS="")
    result = await (await client.check(report(f"{TRUE} [1]({site.url}/plant)"))).result()

    assert (site.requests, result.claims[0].verdict) == ([], "unchecked")
    assert "allow_hosts" in result.claims[0].reason


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "empty"),
        ("Plain words.", "cites nothing"),
        ("word " * 90_000, "split it"),
    ],
    ids=["absent", "empty", "uncited", "long"],
)
async def test_a_file_that_cannot_be_checked_is_refused(client, text, cause):
    if text is not None:
        Path("report.md").write_text(text)
    with pytest.raises(UsageError, match=cause):
        await client.check("report.md")


@pytest.mark.slow
def test_the_command_can_gate_a_job(environment, site):
    with Commands(environment) as longdive:
        longdive("check", report(f"{TRUE} [1]({site.url}/plant)"), "--model", "none", "--strict")
        longdive("check", report(f"{TRUE} [1]({site.url}/paywall)"), "--strict", code=3)
        done = longdive("check", report(f"{TRUE} [1]({site.url}/gone)"), "--json", code=3)
        shown = longdive("show", "last", "--evidence", code=3)
    assert json.loads(done.stdout)["claims"][0]["verdict"] == "unchecked"
    assert f"1. [unchecked] {TRUE}" in shown.stdout and "HTTP 404" in shown.stdout


@pytest.mark.usefixtures("one_topic")
async def test_a_check_takes_no_steer_and_no_follow_up(client, model, web, tmp_path):
    (tmp_path / "report.md").write_text(f"A survey counted 12 cases ([source]({web.url}/page/0-pumps)).")
    gate = model.hold("nothing")
    web.hooks.append(lambda _: gate.wait() and None)
    run = await client.check(tmp_path / "report.md", model="none")
    receipt = await run.steer("Be kind")
    gate.set()
    await run.result()

    assert (receipt.outcome, "no brief" in receipt.message) == ("refused", True)
    with pytest.raises(UsageError, match="cannot be followed up"):
        await client.follow_up(run.id, "And then?")
