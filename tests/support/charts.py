"""A PDF whose chart holds values that stand nowhere in its text, and a model that reads them from the pixels."""

import io
from itertools import groupby

from PIL import Image

YEARS = (2021, 2022, 2023, 2024)
CROSSINGS = (120, 260, 400, 180)  # The tallest bar is always 400.
CAPTION = "Figure 1. Ferry crossings by year"
_PROSE = (
    "The harbour board met four times in the year and kept the ferry running through the winter.",
    "Traffic on the ferry has changed a great deal from year to year, as the figure below shows.",
)


def pdf_of(*streams, page_keys=""):
    """One page for each content stream."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(streams)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(streams)} >>",
        "<< /Title (Harbour report) >>",
    ]
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    for stream in streams:
        keys = f"/MediaBox [0 0 612 792] /Resources {font} /Contents {len(objects) + 2} 0 R {page_keys}"
        objects.append(f"<< /Type /Page /Parent 2 0 R {keys} >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R /Info 3 0 R >>\n%%EOF".encode()


def line(text, x=72, y=720):
    return f"BT 0 g /F 10 Tf {x} {y} Td ({text}) Tj ET\n"


def chart_page(values=CROSSINGS, caption=CAPTION, prose=_PROSE):
    bars = "".join(f"0 0 1 rg {130 + 80 * n} 400 40 {value / 2} re f\n" for n, value in enumerate(values))
    years = "".join(line(year, 138 + 80 * n, 388) for n, year in enumerate(YEARS))
    above = "".join(line(text, y=720 - 14 * n) for n, text in enumerate(prose))
    return f"{above}{bars}0 G 110 610 m 110 400 l S 110 400 m 450 400 l S\n{years}{line(caption, 110, 360)}"


def bar_heights(image):
    """In pixels, from left to right."""
    picture = Image.open(io.BytesIO(image)).convert("RGB")
    columns = (picture.crop((x, 0, x + 1, picture.height)).getcolors() for x in range(0, picture.width, 8))
    heights = (sum(count for count, colour in column if colour == (0, 0, 255)) for column in columns)
    return [max(run) for is_bar, run in groupby(heights, bool) if is_bar]


def reads_the_bars(call, _):
    heights = bar_heights(call.image)
    values = [int(round(400 * height / max(heights), -1)) for height in heights]
    said = [
        f"The ferry made about {value} crossings in {year}."
        for year, value in zip(YEARS, values, strict=True)
    ]
    return {"blocks": [{"text": " ".join(said), "rows": []}]}
