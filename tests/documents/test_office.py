import pytest
from openpyxl import Workbook

from longdive.adapters.documents import office, sheets
from longdive.core.errors import StepFailed
from longdive.core.text.sentences import place_of, split_passages
from tests.documents.test_documents import read
from tests.support.office_files import docx, paragraph, saved


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "a.docx", "encrypted"),
        (b"\xd0\xcf\x11\xe0 and so on", "a.xlsx", r"old Excel format; save it as \.xlsx"),
        (b"\xd0\xcf\x11\xe0 and so on", "a.doc", r"save it as \.docx"),
        (docx(paragraph("Cut short."))[:100], "a.docx", "damaged"),
        (docx("<w:p>"), "a.docx", "damaged"),
        (b"a,b", "a.xlsx", "damaged"),
        (docx(""), "a.docx", "no text"),
        (saved(Workbook()), "a.xlsx", "empty"),
        (b'a,b\n1,"open\n2,shut\n3,4', "a.csv", "quote on line 2"),
    ],
    ids=range(9),
)
def test_an_unreadable_file_is_refused_with_the_cause(data, name, cause):
    with pytest.raises(StepFailed, match=cause):
        read(data, name)


def test_a_file_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(office, "MAX_UNPACKED_MEGABYTES", 1)
    monkeypatch.setattr(sheets, "MAX_CELLS", 10)
    with pytest.raises(StepFailed, match="unpacks to more than 1 MB"):
        read(docx(paragraph("a" * 1_000_000)), "a.docx")
    with pytest.raises(StepFailed, match="more than 10 cells"):
        read("a,b\n" * 6, "a.csv")


def test_restructured_text_keeps_what_sphinx_directives_hold():
    source = """
=====
Pumps
=====

.. toctree::
   hidden

Use :func:`~pumps.start` or **stop** ``a*b``, as
`the maker <https://example.org>`_ says::

    start(now)

.. function:: start(when)
   :noindex:

   Starts it.

   .. versionadded:: 2.0

Sizes
-----

* Small, and
  quiet
* Large

====== =====
Model  Watts
====== =====
Mini   900
====== =====

+-------+-------+
| Model | Use   |
+=======+=======+
| Maxi  | Big   |
|       | halls |
+-------+-------+
"""
    assert read(source, "a.rst").text.split("\n\n") == [
        "# Pumps",
        "Use start or stop `a*b`, as the maker says:",
        "```\nstart(now)\n```",
        "`start(when)`",
        "Starts it.",
        "Added in version 2.0",
        "## Sizes",
        "- Small, and quiet\n- Large",
        "| Model | Watts |\n| --- | --- |\n| Mini | 900 |",
        "| Model | Use |\n| --- | --- |\n| Maxi | Big halls |",
    ]


def test_text_after_a_reference_entry_stands_under_its_own_heading_again():
    page = read(
        """<main><h1 id="groups">Groups</h1>
        <dl><dt class="sig" id="a.Group">class Group</dt><dd><p>Holds tasks.</p>
        <dl><dt class="sig" id="a.Group.add">add(task)</dt><dd>Adds one.</dd></dl><p>Is reusable.</p></dd></dl>
        <p>All are awaited.</p><dl><dt class="sig" id="cmdoption-a-arg-infile">infile</dt><dd>A file.</dd></dl>
        </main>""",
        "a.html",
    )
    assert [passage.heading for passage in split_passages(page)] == [
        f"Groups{entry}" for entry in (" > a.Group", " > a.Group.add", " > a.Group", "", " > infile")
    ]
    assert place_of(page, page.text.index("All are")).anchor == "groups"


@pytest.mark.parametrize(
    ("name", "source"),
    [("a.RST.txt", b"Pumps\n=====\n\nSee :ref:`it`."), ("a.md.txt", b"---\nx: 1\n---\n# Pumps")],
)
def test_the_sources_that_sphinx_publishes_keep_their_format(name, source):
    assert (
        read(source, name).text == read(source, name.removesuffix(".txt")).text != read(source, "a.txt").text
    )
