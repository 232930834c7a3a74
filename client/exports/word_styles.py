"""An empty Word document with the styles of a report, so that a user can restyle it all at once."""

from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.oxml.ns import qn
from docx.shared import Mm, Pt

from longdive.client.exports.layout import ReportLayout
from longdive.client.exports.tables import CELL_MARGIN
from longdive.client.exports.word_math import xml

TEXT_WIDTH = Mm(162)
_ACCENT, _FAINT, _INK, _RULE = "1F5A8C", "5F5F5F", "1A1A1A", "C8C8C8"
# The template has a picture of its own first page, and a second copy of its styles.
_LEFTOVERS = ("/thumbnail", "/stylesWithEffects")
_EAST_ASIAN = {"zh": ("zh-CN", "DengXian"), "ja": ("ja-JP", "Yu Gothic"), "ko": ("ko-KR", "Malgun Gothic")}
# Size, colour, and the space before and after.
_PARAGRAPHS = {
    "Normal": (10.5, _INK, 0, 8),
    "Title": (24, _INK, 0, 10),
    "Date": (10.5, _FAINT, 0, 16),
    "TOC Heading": (13, _ACCENT, 0, 4),
    "toc 1": (10.5, _INK, 3, 0),
    "toc 2": (10, _INK, 0, 0),
    "Heading 1": (15, _ACCENT, 18, 6),
    "Heading 2": (12.5, _INK, 14, 4),
    **{f"Heading {rank}": (11, _INK, 10, 4) for rank in (3, 4, 5)},
    "Quote": (10.5, _INK, 6, 6),
    "Background": (10, _INK, 6, 8),
    "List Paragraph": (10.5, _INK, 0, 4),
    "Caption": (9.5, _FAINT, 0, 10),
    "Code": (9, _INK, 8, 10),
    "Table Text": (9.5, _INK, 3, 3),
    "Small Table Text": (8, _INK, 2, 2),
    "Bibliography": (10, _INK, 0, 5),
    "Quoted Source": (10, _INK, 12, 4),
    "Evidence": (9, _INK, 0, 5),
    "Footer": (9, _FAINT, 0, 0),
}
_CHARACTERS = {
    "Hyperlink": _ACCENT,
    "Citation": _ACCENT,
    "Faint": _FAINT,
    "Inline Code": _INK,
    "Verdict": _FAINT,
    "Verdict partial": "8A5A00",
    "Verdict conflict": "8A5A00",
    "Verdict unsupported": "B3261E",
}


def new_document(layout: ReportLayout) -> Any:
    document: Any = docx.Document()
    about, section = document.core_properties, document.sections[0]
    about.title, about.subject, about.language = layout.name[:255], layout.subject[:255], layout.language
    about.author = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    for parts in document.part.package.rels, document.part.rels:
        for name in [name for name, part in parts.items() if part.reltype.endswith(_LEFTOVERS)]:
            del parts[name]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(24)
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(xml("w:fldSimple", xml("w:r"), instr="PAGE"))
    if layout.rtl:
        section._sectPr.find(qn("w:cols")).addnext(xml("w:bidi"))
    for setting in document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        setting.getparent().replace(setting, xml("w:compatSetting", **_named(setting) | {"val": "15"}))
    _add_text_styles(document.styles, layout)
    _add_table_style(document.styles)
    return document


def _named(element: Any) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def _add_text_styles(styles: Any, layout: ReportLayout) -> None:
    """Word keeps a font, a weight and a size apart for Arabic, Hebrew and other complex scripts."""
    locale, wide_font = _EAST_ASIAN.get(layout.language, _EAST_ASIAN["zh"])
    languages = {
        "val": "en-GB" if layout.rtl or layout.language in _EAST_ASIAN else layout.language,
        "eastAsia": locale,
        "bidi": layout.language if layout.rtl else "ar",
    }

    def fresh(name: str, kind: WD_STYLE_TYPE, color: str, size: float | None) -> Any:
        is_words_own = name.startswith(("toc", "TOC", "Date", "Bibliography", "Hyperlink"))
        style = styles[name] if name in styles else styles.add_style(name, kind, builtin=is_words_own)
        for old in style.element.xpath(
            "w:rPr | w:pPr/*[self::w:pBdr or self::w:contextualSpacing or self::w:numPr]"
        ):
            old.getparent().remove(old)
        font, is_bold = (
            "Consolas" if "Code" in name else "Calibri",
            name.startswith(("Title", "Heading", "TOC", "Verdict", "Quoted")),
        )
        style.element.get_or_add_rPr().extend(
            [
                xml("w:rFonts", ascii=font, hAnsi=font, eastAsia=wide_font, cs="Arial"),
                *(xml(tag) for tag in ("w:b", "w:bCs") if is_bold),
                xml("w:color", val=color),
                *(xml(tag, val=round(2 * size)) for tag in ("w:sz", "w:szCs") if size),
                xml("w:lang", **languages),
            ]
        )
        return style

    for name, (size, color, before, after) in _PARAGRAPHS.items():
        shape = fresh(name, WD_STYLE_TYPE.PARAGRAPH, color, size).paragraph_format
        shape.space_before, shape.space_after = Pt(before), Pt(after)
        shape.line_spacing = (1.25 if layout.rtl else 1.12) if 10 < size < 13 and name != "toc 1" else 1.0
        shape.widow_control = True
        if name in ("Caption", "Bibliography"):
            shape.keep_together = True
    for name, color in _CHARACTERS.items():
        fresh(name, WD_STYLE_TYPE.CHARACTER, color, None if name == "Hyperlink" else 9)
    styles["Caption"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    styles["toc 2"].paragraph_format.left_indent = Pt(14)
    for name in "toc 1", "toc 2":
        styles[name].paragraph_format.tab_stops.add_tab_stop(
            TEXT_WIDTH, WD_TAB_ALIGNMENT.RIGHT, WD_TAB_LEADER.DOTS
        )

    def frame(name: str, *parts: Any) -> None:
        """The schema puts borders and shading just before spacing."""
        for part in parts:
            styles[name].element.pPr.find(qn("w:spacing")).addprevious(part)

    for name, line, color in ("Code", "single", "F5F5F5"), ("Background", "dashed", "969696"):
        sides = [
            xml(f"w:{side}", val=line, sz=4, space=5, color=color)
            for side in ("top", "left", "bottom", "right")
        ]
        frame(name, xml("w:pBdr", *sides), xml("w:shd", val="clear", color="auto", fill="F5F5F5"))
    for name in "Quote", "Evidence":
        frame(name, xml("w:pBdr", xml("w:left", val="single", sz=12, space=6, color=_RULE)))
    frame("Date", xml("w:pBdr", xml("w:bottom", val="single", sz=8, space=10, color=_ACCENT)))


def _add_table_style(styles: Any) -> None:
    rules = (xml(f"w:{edge}", val="single", sz=4, color=_RULE) for edge in ("top", "bottom", "insideH"))
    margins = (xml(f"w:{side}", w=20 * CELL_MARGIN, type="dxa") for side in ("left", "right"))
    style = styles.add_style("Report Table", WD_STYLE_TYPE.TABLE)
    style.element.append(xml("w:tblPr", xml("w:tblBorders", *rules), xml("w:tblCellMar", *margins)))
