"""A message in the web app names a control of the app, and never a flag, a setting or a command."""

import ast
import re
from pathlib import Path

import pytest
from markupsafe import Markup, escape

from longdive.adapters.llm.providers import PROVIDERS
from longdive.client.web.wording import (
    COMMANDS,
    CONTROLS,
    OPERATOR,
    asked_in_app_words,
    in_app_words,
    report_in_app_words,
)
from longdive.core.report.types import Report
from longdive.core.runs import RunSetup
from longdive.core.settings import FIELDS
from tests.support.web_app import TOKEN, caller, pages_only, site

ROOT = Path(__file__).parents[2]
WEB = ROOT / "client/web"
SETTINGS = "|".join(name for name in FIELDS if "_" in name)
FOR_A_TERMINAL = re.compile(
    rf"(?<![\w-])--[a-z]|\blongdive( [a-z]|\[)|\b({SETTINGS})\b|\b[A-Z]{{3,}}_[A-Z_]{{3,}}\b|pip install"
)
# Only a file whose strings have one of these is worth parsing.
HINT = re.compile(r"--[a-z]|longdive[ \[]|variable\}|describe_cap|[A-Z]_[A-Z]|[ \"(][a-z]+_[a-z_]+[ .,;)]")
# Their messages are said in a terminal, to an agent or before the app is served.
ELSEWHERE = re.compile(
    r"client/(cli/|mcp/|doctor|web/wording)|store/migrations/|adapters/documents/pool|core/settings/(env_file|.*trust)"
)


def messages():
    """Every string of several words in the product that names something of the command line, with its place."""
    for folder in "activities", "adapters", "client", "core", "store", "workflows":
        for path in (ROOT / folder).rglob("*.py"):
            place, source = path.relative_to(ROOT).as_posix(), path.read_text()
            literals = " ".join(re.findall(r'"[^"\n]*"', re.sub(r'(?s)""".*?"""', "", source)))
            if not ELSEWHERE.match(place) and HINT.search(literals):
                yield from ((place, text) for text in strings(ast.parse(source)) if is_message(text))


def is_message(text):
    """A bare command is a part of one, and so is the text of a query."""
    return " " in text and not text.startswith(("longdive ", "WorkflowId ")) and FOR_A_TERMINAL.search(text)


def strings(node):
    match node:
        case ast.Expr(value=ast.Constant()) | ast.keyword(arg="description"):
            pass
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr(values=parts):
            yield "".join(part.value if isinstance(part, ast.Constant) else example(part) for part in parts)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from strings(child)


def example(hole):
    code = ast.unparse(hole.value)
    return "ACME_API_KEY" if "variable" in code else "max_cost 5" if "describe_cap" in code else "7"


def test_no_message_of_the_product_reaches_the_app_with_a_flag_a_setting_or_a_command():
    found = [(place, in_app_words(text)) for place, text in messages()]

    assert len(found) > 80
    assert [(place, text) for place, text in found if FOR_A_TERMINAL.search(text)] == []


def test_nor_does_a_page_or_a_script_name_one():
    markup = re.compile(r"\{#.*?#\}|\{%.*?%\}|\{\{.*?\}\}|<[^>]*>", re.DOTALL)
    pages = {path.name: markup.sub(" ", path.read_text()) for path in WEB.glob("templates/*.html")}
    del pages["sign_in.html"]  # It tells the operator where the token is.
    pages |= {
        path.name: " ".join(re.findall(r'"[A-Z][^"\n]* [^"\n]*"', path.read_text()))
        for path in WEB.glob("static/*.js")
    }

    assert {name: found[0] for name, text in pages.items() if (found := FOR_A_TERMINAL.search(text))} == {}


def test_the_controls_that_messages_name_are_in_the_app():
    pages = " ".join(path.read_text() for path in WEB.glob("templates/*.html")).lower()
    labels = [words.strip("“”") for words in [*CONTROLS.values(), *COMMANDS.values()] if "“" in words]

    assert [label for label in labels if label.lower() not in pages] == []


def test_the_variable_of_every_provider_is_left_to_the_operator():
    names = {name for one in PROVIDERS.values() for name in (one.key_variable, one.url_variable) if name}

    assert {in_app_words(f"It failed. Check {name}.") for name in names} == {f"It failed. {OPERATOR}"}


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "The run reached max_cost 0.15 first; raise it.",
            "The run reached the cost limit of $0.15 first; raise it.",
        ),
        (
            "Acme rejected the key (HTTP 401: bad --key). Check ACME_API_KEY. Then, run `longdive resume 1a`.",
            f"Acme rejected the key (HTTP 401: bad --key). {OPERATOR} Then, press “Resume”.",
        ),
        ("a.lan is private; to read it, add it to allow_hosts", f"a.lan is private. {OPERATOR}"),
        ("It is slow. Raise --a-flag-of-tomorrow.", f"It is slow. {OPERATOR}"),
        ("Cannot read MY_API_KEY.md: max_cost.xlsx is empty.", None),
        ("Steer “explain --model and max_tokens 5”: applied.", None),
        ("A search failed: what does --force do", None),
    ],
)
def test_a_message_keeps_its_cause_and_the_words_of_others(message, shown):
    assert in_app_words(message, "What does --force do?") == (shown or message)


def test_a_question_back_keeps_its_own_words():
    asked = "Do you mean --model?\nReply with `longdive answer 1a TEXT`."

    assert asked_in_app_words(asked, "") == "Do you mean --model?"


def test_a_stored_report_gives_its_gaps_in_the_words_of_the_app():
    gap = "Research <b> stopped at its budget (max_tokens 5,000)."
    report = Report(title="", language="en", markdown="", labelled="", gaps=[gap])
    page = report_in_app_words(Markup(f"<li>{escape(gap)}</li><p>Set max_tokens 5,000.</p>"), report)

    assert (
        page
        == "<li>Research &lt;b&gt; stopped at its budget (the token limit of 5,000).</li><p>Set max_tokens 5,000.</p>"
    )


@pytest.mark.slow
async def test_a_refusal_names_a_control_to_the_app_and_a_setting_to_a_program(client):
    body = {"question": "Why?", "settings": {"max_tokens": 10**9}}
    async with pages_only(client) as url, caller(url) as http:
        to_program = await http.post("runs", json=body)
        to_app = await http.post("runs", json=body, headers={"Longdive-App": "1"})

    assert to_program.json()["detail"].startswith("max_tokens is limited")
    assert to_app.json()["detail"].startswith("The token limit is limited")


@pytest.mark.slow
async def test_a_visitor_on_another_device_gets_no_link_to_this_machine(new_client):
    client = new_client(LONGDIVE_ACCESS_TOKEN=TOKEN)
    await client._session.use(lambda store: store.runs.create("afar", "deep", "Why?", "none", RunSetup()))
    await client._session.use(lambda store: store.events.change_status("afar", "ended", "cancelled"))
    async with pages_only(client) as url, caller(url) as http:
        http.headers["Authorization"] = f"Bearer {TOKEN}"
        near = await http.get(site(http, "/runs/afar"))
        http.headers["Host"] = "research.example"
        far, link = [await http.get(site(http, path)) for path in ("/runs/afar", "/runs/afar/temporal")]

    assert ["Open in Temporal" in page.text for page in (near, far)] == [True, False]
    assert (far.status_code, link.status_code) == (200, 404)
