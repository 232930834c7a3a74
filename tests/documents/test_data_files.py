"""JSON, notebooks, and which files of a folder are read."""

import json

import pytest

from longdive.adapters.documents.formats import read_document
from longdive.client.folder_scan import scan_folder
from longdive.core.errors import StepFailed


def read(text, name="a.json", content_type=""):
    [document] = read_document(text.encode(), f"file:///docs/{name}", content_type=content_type)
    return document


def test_like_records_are_a_table_and_other_values_have_their_path():
    text = """{"boats": [{"name": "Skarven", "size": {"m": 41.50}},
        {"name": "Terna", "size": {"m": 1e2}, "sold": true}],
        "owner": {"ports": ["Orvik", "Nes"], "id": 12345678901234567890, "fax": null}}"""
    assert read(text).text.split("\n\n") == [
        "- owner > ports: Orvik, Nes\n- owner > id: 12345678901234567890\n- owner > fax: null",
        "## boats",
        "| name | size > m | sold |\n| --- | --- | --- |\n| Skarven | 41.50 |  |\n| Terna | 1e2 | true |",
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (
            '{"a": {"n": 1}, "b": {"n": 2}, "c": {"n": 3}}',
            "|  | n |\n| --- | --- |\n| a | 1 |\n| b | 2 |\n| c | 3 |",
        ),
        ('[["Port", "Fare"], ["Nes", 9]]', "| Port | Fare |\n| --- | --- |\n| Nes | 9 |"),
        ('[["Orvik", 12], ["Nes", 9]]', "|  |  |\n| --- | --- |\n| Orvik | 12 |\n| Nes | 9 |"),
        ('{"n": 1}\n{"n": 2}', "| n |\n| --- |\n| 1 |\n| 2 |"),
        ('{"n": 1, "n": 2}', "- n: 1\n- n (again, as field 2): 2"),
        (
            '[{"name": "Nes", "a": 1}, {"b": 2}]',
            "## Nes\n\n- Nes > name: Nes\n- Nes > a: 1\n\n## item 2\n\n- item 2 > b: 2",
        ),
        (json.dumps({"story": "It sank. " * 60}), "## story\n\n" + ("It sank. " * 60).strip()),
    ],
    ids=["by name", "rows", "no header", "several", "repeated key", "unlike", "prose"],
)
def test_json_of_any_shape_keeps_every_value(value, text):
    assert read(value).text == text


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ('{"a": 1,\n"b"}', "a.json", "not valid JSON at line 2"),
        ("[" * 100_000, "a.json", "nested too deeply"),
        ("[1]", "a.ipynb", "not a Jupyter notebook"),
        ('{"nbformat": 4, "cells": [{}]}', "a.ipynb", "not a Jupyter notebook"),
    ],
    ids=range(4),
)
def test_broken_data_is_refused(text, name, cause):
    with pytest.raises(StepFailed, match=cause):
        read(text, name)


def test_a_notebook_gives_its_prose_code_and_outputs():
    def shown(**data):
        data = {kind.replace("_", "/"): value for kind, value in data.items()}
        return {"output_type": "display_data", "data": data, "metadata": {}}

    table = "<style>td {}</style><table><tr><th>port<th>fare<tr><th>Nes<td>9</table>"
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["10%\r", "\x1b[1mmean 9.5\x1b[0m\n"]},
        shown(text_html=table, text_plain="twice"),
        shown(image_png="AAAA", text_plain="<Figure>"),
        {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": []},
    ]
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": ["# Fares\n", "It is $a*b*c$."]},
        {"cell_type": "code", "metadata": {}, "source": "%%time\nshow()", "outputs": outputs},
    ]
    notebook = json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": cells})
    document = read(notebook, "a.ipynb", "application/json")

    assert document.text.split("\n\n") == [
        "# Fares",
        "It is $a*b*c$.",
        "```\n%%time\nshow()\n```",
        "Output:",
        "```\nmean 9.5\n```",
        "| port | fare |\n| --- | --- |\n| Nes | 9 |",
        "```\nKeyError: 'x'\n```",
    ]
    assert [part.reason for part in document.unread] == [
        "charts and pictures were not read, in the output of cell 2"
    ]


def test_every_file_of_a_folder_is_read_or_listed(store, tmp_path):
    large = json.dumps(list(range(50_000)))
    read_files = {
        "a.eml": "",
        "paper.xml": "<article><front>",
        "large.json": large,
        "app/data/fares.json": "{}",
    }
    others = {
        "page.heic": "",
        "song.mp3": "",
        "pom.xml.bak": "",
        "feed.xml": "<rss/>",
        "package-lock.json": "{}",
    }
    others |= {"app/package.json": "{}", "app/dist/a.json": "{}", "app/src/large.json": large}
    root = tmp_path / "docs"
    for name, text in (read_files | others | {"old.doc": "", ".hidden": ""}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    scan = scan_folder(store, root)

    assert set(scan.files) == {root / name for name in read_files}
    assert set(scan.passed_over) == {root / name for name in others}
    assert [path.name for path, _ in scan.skipped] == ["old.doc"]
