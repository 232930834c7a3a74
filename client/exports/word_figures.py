"""Pictures and charts in a Word document."""

import base64
import re
from collections.abc import Callable
from io import BytesIO
from typing import Any

from docx.image.exceptions import InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml.ns import qn
from docx.shared import Emu
from lxml import etree

from longdive.client.exports import pdf
from longdive.client.exports.layout import ReportLayout
from longdive.client.exports.nodes import Node
from longdive.client.exports.word_math import xml
from longdive.client.exports.word_styles import TEXT_WIDTH

_SVG_EXTENSION = "{96DAC541-7B7A-43D3-8B79-37D633B846F1}"
_SVG_BLIP = "{http://schemas.microsoft.com/office/drawing/2016/SVG/main}svgBlip"
_ONE_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


def add_picture(paragraph: Any, figure: Node, layout: ReportLayout, warn: Callable[[str], None]) -> None:
    media_type, data = layout.images[figure.number]
    try:
        if media_type != "image/svg+xml":
            picture = paragraph.add_run().add_picture(BytesIO(data))
        elif pdf.has_typst():
            picture = paragraph.add_run().add_picture(BytesIO(pdf.as_png(data, layout.language) or b""))
        else:
            warn(f"The charts are SVG, which needs Word 2019 or later. For other programs: {pdf.INSTALL}")
            picture = _add_svg(paragraph, data)
    except (InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError):
        warn("A figure is damaged, and only its caption is shown.")
    else:
        scale = min(1, TEXT_WIDTH / picture.width, TEXT_WIDTH / picture.height)
        picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
        picture._inline.docPr.set("descr", figure.text)


def _add_svg(paragraph: Any, data: bytes) -> Any:
    """Word draws the SVG itself. Other programs show the bitmap behind it, which nothing here can draw."""
    box = re.search(rb'viewBox="0 0 ([1-9]\d*)[.\d]* ([1-9]\d*)', data)
    height = TEXT_WIDTH * int(box[2]) // int(box[1]) if box else TEXT_WIDTH * 2 // 3
    picture = paragraph.add_run().add_picture(BytesIO(_ONE_PIXEL), TEXT_WIDTH, Emu(height))
    package = paragraph.part.package
    part = Part(package.next_partname("/word/media/chart%d.svg"), "image/svg+xml", data, package)
    extension = xml("a:ext")
    extension.set("uri", _SVG_EXTENSION)
    target = paragraph.part.relate_to(part, RELATIONSHIP_TYPE.IMAGE)
    etree.SubElement(extension, _SVG_BLIP).set(qn("r:embed"), target)
    picture._inline.xpath(".//a:blip")[0].append(xml("a:extLst", extension))
    return picture
