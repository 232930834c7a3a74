"""Where a quote is highlighted on the picture of its page."""

from io import BytesIO

import pytest
from PIL import Image

from longdive.adapters.documents import highlighted_page as drawing
from longdive.adapters.documents.formats import read_document
from longdive.core.errors import StepFailed
from longdive.core.reading.highlights import Marked, highlights_of
from tests.support import pdfs
from tests.support.stored_sources import span_of

# In Courier at 10 points, a letter is 6 wide. The quote has the letters from 17 to 34 of its line.
LINE = pdfs.text(100, 200, "It rained a lot. The ferry sailed. Nobody minded.", font="fixed")
LEFT, RIGHT, MIDDLE = 100 + 17 * 6, 100 + 34 * 6, 197


@pytest.fixture(autouse=True)
def _small_pictures(monkeypatch):
    monkeypatch.setattr(drawing, "_LONGEST_SIDE", 400)


def highlighted(data, **options):
    [document] = read_document(data, "file:///a.pdf")
    marked = [Marked(span_of(document, "The ferry sailed."), "quote")]
    return drawing.highlighted_page(data, 1, highlights_of(document.text, document.places, marked), **options)


@pytest.mark.parametrize(
    ("keys", "is_upright", "ends", "middle"),
    [
        ("", True, (LEFT / 612, RIGHT / 612), MIDDLE / 792),
        ("/Rotate 90", False, (LEFT / 612, RIGHT / 612), 1 - MIDDLE / 792),
        ("/Rotate 180", True, (1 - RIGHT / 612, 1 - LEFT / 612), 1 - MIDDLE / 792),
        ("/CropBox [50 392 450 692]", True, ((LEFT - 50) / 400, (RIGHT - 50) / 400), (MIDDLE - 100) / 300),
        (
            "/CropBox [50 392 450 692] /Rotate 270",
            False,
            (1 - (RIGHT - 50) / 400, 1 - (LEFT - 50) / 400),
            97 / 300,
        ),
    ],
)
def test_a_highlight_has_the_quoted_words_and_not_their_whole_line(keys, is_upright, ends, middle):
    drawn = highlighted(pdfs.drawn(LINE, page_keys=keys), paint=True)

    [(left, top, right, bottom)] = [one.box for one in drawn.highlights]
    along, across = ((left, right), (top, bottom)) if is_upright else ((top, bottom), (left, right))
    assert along == pytest.approx(ends, abs=0.003) and across[0] < middle < across[1]
    picture = Image.open(BytesIO(drawn.image))
    under = picture.crop(
        [side * size for side, size in zip((left, top, right, bottom), picture.size * 2, strict=True)]
    )
    (darkest, lightest), _, (_, bluest) = under.getextrema()
    assert picture.format == "PNG" and darkest < 220 and lightest == 255 and bluest < 255


def test_a_page_past_the_end_is_refused():
    with pytest.raises(StepFailed, match="last page is 1"):
        drawing.highlighted_page(pdfs.drawn(LINE), 2, [], paint=False)
