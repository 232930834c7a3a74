"""A page of a PDF, or a box on it, as an image of bounded size."""

import io
import math

from longdive.adapters.documents.pdf.pdfium import opened
from longdive.core.errors import StepFailed
from longdive.core.evidence import Box
from longdive.core.llm.types import Image

# Of the page, on each side. A drawing's box often leaves out its axis labels, its legend and its title.
_MARGIN = 0.06
_LONGEST_SIDE = 1568  # Providers scale a larger image down.
_MOST_SCALE = 4  # 288 dots to the inch. A small figure gains nothing from more.
_LARGEST_PNG = 400_000  # Bytes. A photograph or a scan is larger, and loses little as a JPEG.


def page_image(data: bytes, page: int, box: Box, most_pixels: int) -> Image:
    """Pages count from 1. A page can hang the renderer, so this is for a parser's process."""
    with opened(data) as pdf:
        shown = pdf[page - 1]
        width, height = shown.get_size()
        left, top, right, bottom = (
            min(1.0, max(0.0, share - _MARGIN))
            for share in (box.left, box.top, 1 - box.right, 1 - box.bottom)
        )
        across, down = width * (1 - left - right), height * (1 - top - bottom)
        if min(across, down) <= 0:
            raise StepFailed("it is not on its page")
        # The renderer rounds each side up.
        scale = min(
            _MOST_SCALE,
            (_LONGEST_SIDE - 1) / max(across, down),
            0.99 * math.sqrt(most_pixels / (across * down)),
        )
        crop = left * width, bottom * height, right * width, top * height
        try:
            picture = shown.render(scale=scale, crop=crop).to_pil().convert("RGB")
        except ValueError:
            raise StepFailed("it is too thin to see") from None
    picture.save(file := io.BytesIO(), "PNG")
    if file.tell() > _LARGEST_PNG:
        picture.save(file := io.BytesIO(), "JPEG", quality=85)
    return Image(data=file.getvalue(), pixels=picture.width * picture.height)
