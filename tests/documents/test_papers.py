"""LaTeX, JATS and EPUB."""

from datetime import date
from io import BytesIO
from itertools import pairwise
from zipfile import ZipFile

import pytest

from longdive.adapters.documents.formats import read_document
from longdive.core.errors import StepFailed
from longdive.core.text.numbered_items import find_items


def read(data, name, content_type=""):
    data = data.encode() if isinstance(data, str) else data
    [document] = read_document(data, f"file:///docs/{name}", content_type=content_type)
    return document


def latex(body, preamble=""):
    return read(
        f"\\documentclass{{article}}{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}", "a.tex"
    )


def test_latex_numbers_its_items_as_in_print():
    preamble = r"""\title{On sums}\author{Zo\"e Winter\thanks{Paid.} \and A. Frost}\date{March 5, 2024}
        \newtheorem{thm}{Theorem}[section] \newtheorem{lem}[thm]{Lemma} \newtheorem*{rem}{Remark}
        \newcommand{\Z}{\mathbb{Z}} \def\be{\begin{equation}} \def\ee{\end{equation}}"""
    body = r"""\section*{Preface}\section{Start}\section{Sums} See \cref{even} and \eqref{last}.
        \begin{lem} Zero is even. \end{lem}
        \begin{thm}[Euclid's $2$]\label{even}
        If $a, b \in 2\Z$, so is their sum. \end{thm}
        \begin{proof} \be a + b = 2c \ee
        \begin{align} x &= 1 \nonumber \\ &= y \\ z &< 3 \label{last} \end{align} \end{proof}
        \appendix \section{More} \begin{rem} Odd. \end{rem}"""
    paper = latex(body, preamble)

    assert (paper.title, paper.authors, paper.published) == (
        "On sums",
        ["Zoë Winter", "A. Frost"],
        date(2024, 3, 5),
    )
    assert [mark.heading for mark in paper.marks] == ["On sums", "Preface", "1 Start", "2 Sums", "A More"]
    assert "See Theorem 2.2 and (3)." in paper.text and paper.text.endswith("Remark. Odd.")
    items = {item.label: item.span.cut(paper.text) for item in find_items(paper.text)}
    assert list(items) == ["lemma 2.1", "theorem 2.2", "equation 1", "equation 2", "equation 3"]
    assert items["theorem 2.2"] == r"Theorem 2.2 (Euclid's $2$). If $a, b \in 2\mathbb{Z}$, so is their sum."
    assert items["equation 2"] == r"$x = 1 \\ = y \tag{2}$"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("It is 5\\% % or 9\nmore.%\n\nNext.", "It is 5% more.\n\nNext."),
        (r"A\iffalse no \ifx a b \fi no\else B\fi\begin{comment}no\end{comment}", "A B"),
        (r"It is \sout{900} \textbf{750}\todo{check}~kr --- \ldots", "It is 750 kr — …"),
        (r"\verb|a%b| \url{http://a.org/%7E_b}", "a%b http://a.org/%7E_b"),
        ("\\begin{lstlisting}[language=C]\nif (a) { // 5%\n\\end{lstlisting}", "```\nif (a) { // 5%\n```"),
        (r"\newcommand{\two}[2][x]{#1 and #2}\two{b}, \two[a]{\two{c}}", "x and b, a and x and c"),
        (r"\ours is \odd{3}{4} good", r"\ours is \odd{3}{4} good"),
        (r"4,210\footnote{In 3 ports.} boats", "4,210 boats\n\nFootnote: In 3 ports."),
        (r"Stra\ss e, \O resund, 5\,\textdegree C", "Straße, Øresund, 5 °C"),
        ("One} two \\end{x} three {four", "One two three four"),
        ("One\\noindent\n\nTwo \\LaTeX\n\nThree", "One\n\nTwo LaTeX\n\nThree"),
        (r"\def\n{5}From \n\ to \renewcommand{\n}{6}\n.", "From 5 to 6."),
        (r"\newcommand{\n}{5\xspace}Of \n trials, \n.", "Of 5 trials, 5."),
        (r"\newenvironment{no}[1]{Never #1:}{!}A.\begin{no}{here}swim\end{no}", "A.\n\nNever here: swim!"),
        (r"\let\ifold\iffalse A \iftrue B\fi", "A B"),
        (r"\begin{flushleft}[0,1) is x=y.\end{flushleft}", "[0,1) is x=y."),
        (r"1\nicefrac{1}{2} h for \euro{}3", "1 1/2 h for €3"),
        (r"\begin{frame}{Fares}They rose.\end{frame}", "## Fares\n\nThey rose."),
        (
            r"\section{A}\begin{enumerate}\item B\item C\label{c}\end{enumerate}See \ref{c}.",
            "## 1 A\n\n1. B\n2. C\n\nSee [c].",
        ),
        ("5\\\xa0kg", "5 kg"),
        (r"\def\a{\a x}\a <b>", r"\a x <b>"),
        (
            r"A \cite[p.~2]{k}.\begin{thebibliography}{9}\bibitem{k} B.\end{thebibliography}",
            "A [1, p. 2].\n\n## References\n\n- [1] B.",
        ),
    ],
)
def test_latex_reads_as_it_is_printed(body, text):
    assert latex(body).text == text


def test_a_latex_table_has_each_value_under_its_labels():
    table = r"""\begin{table}[h]\caption{Fares}\begin{tabular}{llrr}\toprule
        & & \multicolumn{2}{c}{Adult} \\ \cmidrule(lr){3-4} Port & Day & 2023 & 2024 \\ \midrule
        \multirow{2}{*}{Orvik} & Mon & & 12 \\[2pt] & Tue & $9$ & 10\textsuperscript{a} \\ \bottomrule
        \end{tabular}\end{table}"""
    assert latex(table).text == (
        "Table 1: Fares\n\n| Port | Day | Adult 2023 | Adult 2024 |\n| --- | --- | --- | --- |\n"
        "| Orvik | Mon |  | 12 |\n| Orvik | Tue | $9$ | 10^a |"
    )


def test_latex_names_another_file_and_never_opens_it(tmp_path):
    (other := tmp_path / "other.tex").write_text("Secret.")
    paper = latex(f"Before. \\input{{{other}}}")
    assert "Secret" not in paper.text
    assert "other.tex} is another file" in paper.unread[0].reason


def test_latex_that_swells_is_refused():
    names = [f"\\{letter}" for letter in "ABCDEFGHIJ"]
    doubling = "".join(f"\\def{name}{{{inner * 9}}}" for name, inner in pairwise(names))
    with pytest.raises(StepFailed, match="expand"):
        latex(r"\A", doubling)


ARTICLE = """<?xml version="1.0"?><!DOCTYPE article PUBLIC "-//NLM//DTD JATS v1.2//EN" "JATS.dtd">
<article xmlns:m="http://www.w3.org/1998/Math/MathML"><front>
<journal-meta><journal-title>Ferries</journal-title></journal-meta><article-meta>
<article-id pub-id-type="doi">10.1/f</article-id><title-group><article-title>On <italic>fares</italic></article-title>
</title-group><contrib-group><contrib><name><surname>Frost</surname><given-names>A.</given-names></name></contrib>
<contrib contrib-type="editor"><name><surname>No</surname></name></contrib></contrib-group>
<pub-date><year>2023</year></pub-date><pub-date><day>5</day><month>3</month><year>2024</year></pub-date>
<abstract><p>They rose 2&ndash;3%.</p></abstract></article-meta></front>
<body><sec><label>1</label><title>Results</title>
<p>Of 4,210<sup><xref ref-type="bibr">3</xref></sup> boats,<table-wrap><label>Table 1</label><caption><p>Fares.</p>
</caption><table><thead><tr><td>Port</td><td colspan="2">Fare</td></tr></thead>
<tr><td>Orvik</td><td/><td>12<xref ref-type="table-fn">1</xref></td></tr></table></table-wrap> 10<sup>3</sup> sank.</p>
<disp-formula><label>(1)</label><m:math><m:msup><m:mi>a</m:mi><m:mn>2</m:mn></m:msup></m:math></disp-formula>
<table-wrap><label>Table 2</label><graphic/></table-wrap></sec></body><back><ref-list><ref><label>3</label>
<element-citation><name><surname>Alder</surname><given-names>B</given-names></name><source>Boats</source>
<year>2020</year><volume>4</volume></element-citation></ref></ref-list></back></article>"""


@pytest.mark.parametrize(("name", "content_type"), [("a.nxml", ""), ("a.xml", ""), ("efetch", "text/xml")])
def test_jats_gives_the_article_and_what_describes_it(name, content_type):
    paper = read(ARTICLE, name, content_type)

    assert (paper.title, paper.authors, paper.venue, paper.doi) == (
        "On fares",
        ["A. Frost"],
        "Ferries",
        "10.1/f",
    )
    assert paper.published == date(2024, 3, 5)
    assert paper.text.split("\n\n")[2:] == [
        "## Abstract",
        "They rose 2–3%.",
        "## 1 Results",
        "Of 4,210 [3] boats, 10^3 sank.",
        "Table 1. Fares.",
        "| Port | Fare | Fare |\n| --- | --- | --- |\n| Orvik |  | 12 [1] |",
        "$a^{2} \\tag{1}$",
        "Table 2.",
        "## References",
        "[3] Alder B, Boats, 2020, 4",
    ]
    assert [part.reason for part in paper.unread] == ["Table 2 is only a picture"]


def test_other_xml_is_refused():
    with pytest.raises(StepFailed, match="not a JATS article"):
        read("<project><name>A</name></project>", "pom.xml")


def book(**more):
    files = {
        "META-INF/container.xml": "<container><rootfile full-path='B/book.opf'/></container>",
        "B/book.opf": """<package xmlns:dc="d"><metadata><dc:title>Boats</dc:title><dc:creator>A. Frost</dc:creator>
            <dc:date>2024-03-05</dc:date></metadata><manifest>
            <item id="b" href="b.xhtml"/><item id="c" href="c.xhtml"/>
            <item id="a" href="z%20a.xhtml"/><item id="s" href="s.css"/><item id="n" href="n.xhtml" properties="nav"/>
            </manifest>
            <spine><itemref idref="n"/><itemref idref="a"/><itemref idref="b"/><itemref idref="c"/>
            </spine></package>""",
        "B/n.xhtml": "<nav><a href='b.xhtml#top'>Second</a></nav>",
        "B/s.css": ".old { text-decoration: line-through }",
        "B/z a.xhtml": """<?xml version="1.0"?><html><head><title/><link href="s.css"/></head>
            <body><h1>First</h1><p>It has
            <i class="old">9</i> 4,210<a epub:type="noteref" href="#n">3</a>
            <span epub:type="pagebreak">7</span>seats.</p>""",
        "B/b.xhtml": "<html><head><script src='a.js'/></head><body><p>Größer.</p></body></html>",
    }
    with ZipFile(data := BytesIO(), "w") as archive:
        for name, text in (files | more).items():
            archive.writestr(name, text)
    return data.getvalue()


def test_a_book_is_read_in_its_order():
    document = read(book(), "a.epub")
    assert document.text == "# First\n\nIt has 4,210 seats.\n\n# Second\n\nGrößer."
    assert (document.title, document.authors, document.published) == ("Boats", ["A. Frost"], date(2024, 3, 5))
    assert [part.reason for part in document.unread] == ['the chapter "c.xhtml" is missing from the file']


def test_a_locked_or_damaged_book_is_refused():
    with pytest.raises(StepFailed, match="DRM"):
        read(book(**{"META-INF/encryption.xml": "<e><CipherReference URI='B/b.xhtml'/></e>"}), "a.epub")
    with pytest.raises(StepFailed, match="damaged"):
        read(book()[:200], "a.epub")
