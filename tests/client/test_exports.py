"""A report as Word, PDF, BibTeX and the other formats, each read back by another program."""

import json
import sys
from datetime import date
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import docx
import pybtex.database
import pypdfium2
import pytest
import typst
from lxml import etree

from longdive.client.exports import exported, pdf
from longdive.client.exports.bibtex import report_bibtex
from longdive.client.exports.formats import FORMATS
from longdive.client.exports.layout import Paper
from longdive.client.exports.word import report_docx
from longdive.core.artifacts import Artifact
from longdive.core.errors import UsageError
from longdive.core.report.charts import Chart, draw
from longdive.core.report.types import Claim, Evidence, Report, Source
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunSetup
from longdive.core.text.markdown import escape
from tests.support.commands import Commands
from tests.support.problems import PROBLEM
from tests.support.web_app import served

SYNTAX = '#panic("x") @ref </w:t> &amp; {{ 7*7 }} }, x = {\\input $'
BODY = r"""Heat pumps are *often* **worth it** [E1][E2]. They never fail [E2]. So they pay back [E1]. Use `a[E1]`.

## Costs

| Kind | Price | Remark |
|---|--:|---|
| Air source | 4,200 | Cheap to fit, and loses some of its efficiency on the coldest days of the year [E1] |
| Ground | 9,900 | From $5 to $6 a day, at $\eta_1$ |

3. Third
   - Nested
4. Fourth

> A remark.

```python
print(cost[1] * 2)
```

The ratio $\frac{Q}{W} \le \sqrt{x^2+1}$ holds, with $\hat{y} = \log(x) - \cancel{\mathbb{R}}$.

$$\sum_{i=1}^{n} \left(\frac{a_i}{2}\right)^2 = \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} \int_0^1 f\,dx$$

$$\begin{aligned} a &= \binom{n}{k} \\ f(x) &= \begin{cases} 1 & \text{if } x > 0 \\ 0 \end{cases} \end{aligned}$$

![Prices by year](artifacts/chart.svg)

![A plot](artifacts/plot.png)
"""
CHINESE = "热泵在寒冷地区仍然有效"


def report(body=BODY, *, text="Heat pumps", language="en"):
    labelled = f"# {escape(text)}\n\n{body}\n"
    verdicts = {"They never fail [E2].": "unsupported", "So they pay back [E1].": "inferred"}
    paper = {
        "authors": ["Ada Lindqvist", text],
        "venue": text,
        "doi": "10.1/a_b",
        "published": date(2021, 3, 4),
    }
    return Report(
        title=text,
        language=language,
        markdown=labelled,
        labelled=labelled,
        sources=[
            Source(n=1, url="https://example.org/a?b=1&c={2}", title=text, **paper),
            Source(n=2, url="file:///notes.md", title=text, failure="it is gone"),
        ],
        evidence=[
            Evidence(
                id=f"E{n}", source=n, quote=f"Quote {n}: {text}", snapshot_id="s", start=0, end=1, page=n
            )
            for n in (1, 2)
        ],
        claims=[
            Claim(text=said, verdict=verdict, start=(at := labelled.index(said)), end=at + len(said))
            for said, verdict in verdicts.items()
            if said in labelled
        ],
    )


@pytest.fixture(scope="module")
def figures():
    return make_figures("Prices")


def make_figures(title):
    svg = draw(Chart(title=title, x=[2020, 2021, 2022], series={"air": [3, 5, 4]})).encode()
    return [
        Artifact(name="chart.svg", media_type="image/svg+xml", data=svg),
        Artifact(name="plot.png", media_type="image/png", data=pdf.as_png(svg, ppi=96)),
    ]


def pdf_text(data):
    return " ".join(
        " ".join(page.get_textpage().get_text_bounded().split()) for page in pypdfium2.PdfDocument(data)
    )


def word_text(data):
    body = etree.fromstring(ZipFile(BytesIO(data)).read("word/document.xml"))
    return " ".join("".join(t.text or "" for t in p.iter("{*}t")) for p in body.iter("{*}p"))


def shown(format, *parts):
    """The text without its spaces, and the warnings."""
    write, read = {"pdf": (pdf.report_pdf, pdf_text), "docx": (report_docx, word_text)}[format]
    warnings = []
    return squeezed(read(write(*parts, warnings.append, Paper(quotes=True)))), warnings


def squeezed(text):
    return "".join(text.replace("\u2060", "").split())


@pytest.mark.parametrize("format", ["pdf", "docx"])
def test_citations_marks_tables_code_and_quotes_survive(format, figures):
    text, warnings = shown(format, report(), figures)

    for part in [
        "worth it [1, p. 1][2, p. 2].",
        "They never fail [2, p. 2] (unsupported).",
        "pay back [1, p. 1].",
        "a[E1]",
        "Air source 4,200",
        "From $5 to $6",
        "print(cost[1] * 2)",
        "Prices by year",
        "https://example.org/a?b=1&c={2}",
        "Quote 2: Heat pumps",
        "it is gone",
    ]:
        assert squeezed(part) in text
    assert "frac" not in text and "∑" in text
    assert not warnings


@pytest.mark.parametrize("format", ["pdf", "docx"])
def test_syntax_in_any_field_stays_text(format):
    body = f"{escape(SYNTAX)} [E1]\n\n```\n{SYNTAX}\n```\n\n$\\text{{#panic()}}$ and \x0b\uffff $\\frac{{$"
    text, _ = shown(format, report(body, text=SYNTAX), [])

    assert (
        text.count(squeezed(SYNTAX)) == 11
    )  # The title, twice in the body, and four times each in the sources and the appendix.


@pytest.mark.parametrize("format", ["pdf", "docx"])
def test_a_damaged_figure_leaves_its_caption_and_a_warning(format, figures):
    text, warnings = shown(format, report(), [file.model_copy(update={"data": b"<no"}) for file in figures])

    assert "Pricesbyyear" in text and "damaged" in warnings[0]


def test_word_gets_real_tables_lists_equations_pictures_and_links(figures):
    document = docx.Document(BytesIO(report_docx(report(f"{BODY}\n{CHINESE}"), figures, pytest.fail)))

    body = document.element.body
    assert [cell.text for cell in document.tables[0].rows[0].cells] == ["Kind", "Price", "Remark"]
    assert len(body.xpath("//w:numPr")) == 3 and len(document.inline_shapes) == 2
    assert all(
        body.xpath(f"//m:oMath//m:{shape}") for shape in ("f", "rad", "borderBox", "acc", "d", "m", "sSup")
    )
    assert set(body.xpath("//w:hyperlink/@w:anchor")) == set(body.xpath("//w:bookmarkStart/@w:name")) != set()
    assert CHINESE in [paragraph.text for paragraph in document.paragraphs]


def test_without_the_extra_word_keeps_the_svg_and_pdf_says_what_to_install(figures, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    warnings = []

    archive = ZipFile(BytesIO(report_docx(report(), figures, warnings.append)))

    assert archive.read("word/media/chart1.svg") == figures[0].data and "longdive[pdf]" in warnings[0]
    with pytest.raises(UsageError, match=r"longdive\[pdf\]"):
        pdf.report_pdf(report(), figures, pytest.fail)


def test_a_pdf_shows_chinese():
    if not pdf._families("zh"):
        pytest.skip("No Chinese font is installed.")
    text, warnings = shown("pdf", report(f"{CHINESE}[E1]", language="zh"), [])

    assert CHINESE in text and not warnings


def test_a_missing_font_is_named_in_a_warning_and_in_the_pdf(monkeypatch):
    monkeypatch.setattr(pdf, "_fonts", lambda: typst.Fonts(include_system_fonts=False))

    text, warnings = shown("pdf", report(f"{CHINESE}[E1]"), [])

    assert "Noto Sans CJK" in warnings[0] and "NotoSansCJK" in text


@pytest.mark.parametrize("text", [CHINESE, SYNTAX, "Food and Drug Administration", "a, b, c, d } @misc{x,"])
def test_bibtex_has_one_whole_entry_for_each_source(text):
    given = report(text=text)
    given.sources += [given.sources[1].model_copy(update={"n": 3}), Source(n=4, url="computed:1")]

    paper, *notes = pybtex.database.parse_string(report_bibtex(given), "bibtex").entries.values()

    assert (paper.type, paper.fields["year"], paper.fields["doi"]) == ("article", "2021", "10.1/a_b")
    assert paper.fields["url"] == "https://example.org/a?b=1&c=%7B2%7D"
    assert len(paper.persons["author"]) == 2
    assert [set(note.fields) for note in notes] == [{"title", "note"}] * 2
    assert "\\input" not in paper.fields["title"] and text[1:4] in paper.fields["title"]


@pytest.fixture
async def run(client, figures, tmp_path):
    def save(store):
        store.runs.create(tmp_path.name, "deep", "Why?", "none", RunSetup())
        bare = report().model_copy(update={"evidence": [], "claims": []})
        store.records.put(tmp_path.name, "report", PublishedReport(report=bare))
        for file in figures:
            store.records.put(tmp_path.name, file.name, file)

    await client._session.use(save)
    return await client.attach(tmp_path.name)


@pytest.mark.slow
async def test_each_format_is_one_file_that_holds_the_figures(run):
    for format, kind in FORMATS.items():
        (path,) = await run.export("here", format=format)
        assert path == Path("here", run.id + kind.suffix).absolute() and path.stat().st_size

    assert "](data:image/png;base64," in Path("here", f"{run.id}.md").read_text()
    result = json.loads((await exported(run, "json")).data)
    assert [file["name"] for file in result["artifacts"]] == ["chart.svg", "plot.png"]
    with pytest.raises(UsageError, match=r"ends in \.docx, but the format is md"):
        await run.export("a.docx", format="md")
    with pytest.raises(UsageError, match="Choose from"):
        await run.export(format="rtf")


@pytest.mark.slow
async def test_the_command_writes_the_file_that_is_named(run, environment):
    with Commands(environment) as longdive:
        said = longdive("export", run.id, "--format", "bibtex", "--out", "my.bib", "--json").stdout

    assert json.loads(said)["files"] == [str(Path("my.bib").absolute())]
    assert "@article{lindqvist2021heat," in Path("my.bib").read_text()


@pytest.mark.parametrize("format", ["pdf", "docx"])
def test_unusual_formulas_and_empty_blocks_are_set(format):
    formulas = [
        r"x_{}^{}",
        r"\left. f \right|_0^1",
        r"\overbrace{a}^{n} \underbrace{c}_{k}",
        r"\overline{AB}",
        r"\boxed{x} \cancel{y}",
    ]
    formulas += [r"\begin{array}{c|c} a & b \\ \hline c \end{array}", r"{}^{14}C \not= \unknown{x}"]
    body = (
        "\n\n".join(f"${formula}$" for formula in formulas) + "\n\n###### Deep\n\n|a|\n|:-:|\n\n-\n\n>\n\n---"
    )

    text, _ = shown(format, report(f"*A notice.*\n\n{body}"), [])

    assert "Anotice." in text and "≠" in text and "Deep" in text


@pytest.mark.slow
async def test_a_solution_with_its_chart_is_downloaded_in_every_format(new_client, model):
    def with_chart(_, reply):
        reply["calls"][0]["input"] += "\nchart('The output', range(5), y, kind='stem')"

    model.on("solve_step", with_chart)
    client = new_client(sandbox="monty", search_api="none")
    async with served(client) as http:
        run = await client.solve(PROBLEM, out=False)
        await run.result()
        names = [name for name, kind in FORMATS.items() if not kind.needs_table]
        files = {name: await http.get(f"runs/{run.id}/export", params={"format": name}) for name in names}
        sheet = await http.get(f"runs/{run.id}/export", params={"format": "xlsx"})

    assert (sheet.status_code, "has no table" in sheet.text) == (409, True)
    for name, reply in files.items():
        assert reply.headers["content-type"].startswith(FORMATS[name].media_type)
        assert reply.headers["content-disposition"].endswith(f'{run.id}{FORMATS[name].suffix}"')
    for text in pdf_text(files["pdf"].content), word_text(files["docx"].content):
        assert "The output" in text and "(computed)" not in text
    assert "](data:image/svg+xml;base64," in files["md"].text


@pytest.mark.parametrize("word", ["`{}`", "**{}**", "{}"])
def test_a_word_that_is_too_long_for_any_column_stays_in_its_own_and_is_copied_whole(word):
    letters, columns = "9f86d081884c7d659a2f_Größe" * 3, 2
    cells = f"| {word.format(letters)} " * columns
    data = pdf.report_pdf(report(f"{cells}|\n{'|---' * columns}|\n{cells}|"), [], print)

    page = pypdfium2.PdfDocument(data)[0]
    layer, margin = page.get_textpage(), 2.4 / 2.54 * 72
    drawn = [i for i in range(layer.count_chars()) if layer.get_text_range(i, 1).strip()]
    start = "".join(layer.get_text_range(i, 1) for i in drawn).index(letters * 2 * columns)
    width = (page.get_width() - 2 * margin) / columns
    for place, index in enumerate(drawn[start : start + len(letters) * 2 * columns]):
        left, _, right, _ = layer.get_charbox(index)
        assert (left - margin) // width == (right - margin) // width == place // len(letters) % columns


def test_a_column_is_widened_for_its_longest_word():
    row = f"| `autovacuum_vacuum_insert_scale_factor` {'| 160 million of the rows ' * 4}|"
    wide = report(f"| Setting | A | B | C | D |\n{'|---' * 5}|\n{row}\n\n{BODY.splitlines()[0]}")

    assert "autovacuum_vacuum_insert_scale_factor" in pdf_text(pdf.report_pdf(wide, [], print))
    first, *others = docx.Document(BytesIO(report_docx(wide, [], print))).tables[0].columns
    assert first.width > 2 * max(column.width for column in others)
