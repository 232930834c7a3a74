"""Charts that are drawn from data."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from longdive.core.report.charts import Chart, draw


def found(chart, tag):
    return list(ElementTree.fromstring(draw(chart)).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def test_bars_stand_on_zero_in_proportion():
    _, low, high, negative = found(
        Chart(title="", kind="bar", x=["a", "b", "c"], series={"": [5, 10, -5]}), "rect"
    )
    top, height = ([float(bar.get(name)) for bar in (low, high, negative)] for name in ("y", "height"))

    assert height == pytest.approx([height[0], 2 * height[0], height[0]], abs=0.2)
    assert [top[0] + height[0], top[1] + height[1]] == pytest.approx([top[2]] * 2, abs=0.2)


def test_years_read_as_years_and_a_missing_value_breaks_the_line():
    chart = Chart(title="", x=[2020, 2021, 2022, 2023], series={"": [1, 2, float("nan"), 30_000]})

    assert {"2020", "2023", "30,000"} <= {text.text for text in found(chart, "text")}
    assert len(found(chart, "polyline")) == 2


def test_markup_in_any_text_stays_text():
    text = '</text><script>"&'
    chart = Chart(title=f"{text}!", x_label=text, y_label=text, x=[text], series={text: [1], "b": [2]})

    assert [element.text.rstrip("!") for element in found(chart, "text")].count(text) == 5
    assert not found(chart, "script")


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(["line", "bar", "scatter", "stem"]),
    st.lists(st.tuples(st.floats() | st.text(), st.floats()), min_size=1, max_size=5),
    st.text(),
)
def test_any_data_is_drawn_inside_the_picture_or_refused(kind, points, title):
    try:
        chart = Chart(
            title=title, kind=kind, x=[x for x, _ in points], series={title: [y for _, y in points]}
        )
    except ValidationError:
        return
    assert not re.search(r'="[^"]*\b(nan|inf)\b', draw(chart))
    for dot in found(chart, "circle"):
        assert 80 <= float(dot.get("cx")) <= 700
        assert 50 <= float(dot.get("cy")) <= 370
