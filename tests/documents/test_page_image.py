"""Drawing a page, or a box on it, for a model to look at."""

import io
import random

import pytest
from PIL import Image

from longdive.adapters.documents.page_image import page_image
from longdive.core.errors import StepFailed
from longdive.core.evidence import Box
from longdive.core.llm.types import image_type
from tests.support.charts import bar_heights, chart_page, line, pdf_of

PAGE = Box(0, 0, 1, 1)


def size(image):
    return Image.open(io.BytesIO(image.data)).size


def test_a_box_shows_its_own_part_of_its_own_page():
    data = pdf_of(line("Cover"), chart_page())
    first_two = page_image(data, 2, Box(0.2, 0.25, 0.4, 0.5), 1_000_000)
    assert bar_heights(first_two.data) == pytest.approx([4 * 60, 4 * 130], abs=2)
    assert bar_heights(page_image(data, 2, Box(0.2, 0.7, 0.8, 0.9), 1_000_000).data) == []
    assert bar_heights(page_image(data, 1, PAGE, 1_000_000).data) == []


def test_a_box_is_placed_on_the_page_as_it_is_shown():
    turned = pdf_of("0 0 1 rg 0 0 100 100 re f", page_keys="/Rotate 90")  # Its bottom left is now top left.
    assert bar_heights(page_image(turned, 1, Box(0, 0, 0.2, 0.2), 100_000).data)
    assert not bar_heights(page_image(turned, 1, Box(0, 0.8, 0.2, 1), 100_000).data)


@pytest.mark.parametrize("keys", ["", "/MediaBox [0 0 14400 14400]", "/MediaBox [0 0 14400 200]"])
def test_an_image_keeps_to_its_bounds_however_large_the_page(keys):
    image = page_image(pdf_of(chart_page(), page_keys=keys), 1, PAGE, 500_000)
    width, height = size(image)
    assert width * height == image.pixels <= 500_000 and 600 < max(width, height) <= 1568


def test_a_photograph_is_sent_as_a_jpeg_and_a_drawing_as_a_png():
    Image.frombytes("RGB", (500, 500), random.Random(1).randbytes(750_000)).save(file := io.BytesIO(), "PDF")
    assert image_type(page_image(file.getvalue(), 1, PAGE, 400_000).data) == "image/jpeg"
    assert image_type(page_image(pdf_of(chart_page()), 1, PAGE, 400_000).data) == "image/png"


@pytest.mark.parametrize(
    ("data", "page", "box"),
    [(b"%PDF-1.4 broken", 1, PAGE), (pdf_of(""), 2, PAGE), (pdf_of(""), 1, Box(1.5, 0, 2, 1))],
)
def test_what_cannot_be_drawn_is_a_failed_step(data, page, box):
    with pytest.raises(StepFailed):
        page_image(data, page, box, 100_000)
