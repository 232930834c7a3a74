"""Links to a quote's words on the live web."""

import pytest

from longdive.core.evidence import Position, Snapshot
from longdive.core.report.live_links import live_url
from tests.support.stored_sources import span_of

URL = "https://example.org/a"
OPENING = "The committee of the harbour board found"
TEXT = (
    f"{OPENING} nothing new.\n\n{OPENING} that traffic rose in each of the years for which it has figures, "
    "and fell in none.\n\nA well-known fare, 5% & up.\n\n- Use `ls` first.\n\n"
    "| Route | 2025 |\n| --- | --- |\n| Orvik | 412 |"
)


@pytest.mark.parametrize(
    ("first", "last", "words"),
    [
        ("A well", "up.", "A%20well%2Dknown%20fare%2C%205%25%20%26%20up."),
        ("| Orvik", "412 |", "Orvik,412"),
        ("- Use", "first.", "Use,first."),
        # Its start grows past the words that an earlier sentence shares.
        (f"{OPENING} that", "none.", f"{OPENING} that,figures%2C and fell in none.".replace(" ", "%20")),
    ],
)
def test_a_link_names_the_words_as_a_browser_matches_them(first, last, words):
    page = Snapshot(url=URL, text=TEXT)
    assert live_url(page, span_of(page, first, last)) == f"{URL}#:~:text={words}"


def test_a_link_keeps_its_anchor_and_a_pdf_opens_at_its_page():
    page = Snapshot(url=f"{URL}#fares:~:text=old", text=TEXT)
    assert live_url(page, span_of(page, "nothing new")) == f"{URL}#fares:~:text=nothing%20new"
    paged = Snapshot(url=URL, text=TEXT, marks=[Position(offset=0, page=1), Position(offset=50, page=7)])
    assert live_url(paged, span_of(paged, "Orvik")) == f"{URL}#page=7"


def test_no_link_has_private_words_or_a_credential():
    for page in Snapshot(url=URL, text=TEXT, restricted=True), Snapshot(url="file:///a.md", text=TEXT):
        assert live_url(page, span_of(page, "Orvik")) == ""
    page = Snapshot(url="https://me:secret@example.org/a?token=abc", text=TEXT)
    assert live_url(page, span_of(page, "Orvik")) == f"{URL}#:~:text=Orvik"
