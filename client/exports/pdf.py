"""A report as a PDF, set by Typst."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from longdive.client.exports.layout import Paper, lay_out
from longdive.core.artifacts import Artifact
from longdive.core.errors import LongdiveError, UsageError
from longdive.core.report.types import Report
from longdive.core.text.sanitize import one_line

if TYPE_CHECKING:
    from typst import Fonts

INSTALL = "Install the extra: pip install 'longdive[pdf]'"
# The same character is drawn differently in each language, so the report's own comes first.
_CJK_FONTS = {
    "zh": ["Noto Serif CJK SC", "Noto Sans CJK SC", "Songti SC", "PingFang SC", "SimSun"],
    "ja": ["Noto Serif CJK JP", "Noto Sans CJK JP", "Hiragino Mincho ProN", "Yu Mincho"],
    "ko": ["Noto Serif CJK KR", "Noto Sans CJK KR", "Apple SD Gothic Neo", "Malgun Gothic"],
}
_RIGHT_TO_LEFT_FONTS = [
    "Noto Naskh Arabic",
    "Noto Sans Arabic",
    "Geeza Pro",
    "Noto Serif Hebrew",
    "Noto Sans Hebrew",
]
_CJK_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH")
_UNDRAWN = re.compile(r'the text `?"(.+?)"`? could not be displayed')


def has_typst() -> bool:
    return find_spec("typst") is not None


def report_pdf(
    report: Report, artifacts: Sequence[Artifact], warn: Callable[[str], None], paper: Paper | None = None
) -> bytes:
    if not has_typst():
        raise UsageError(f"A PDF needs Typst. {INSTALL}")
    from typst import TypstError

    layout = lay_out(report, artifacts, paper or Paper())
    images = {f"figure-{n}": data for n, (_, data) in enumerate(layout.images) if _is_drawable(data)}
    notices = ["A figure is damaged, and only its caption is shown."] * (len(images) < len(layout.images))
    data = {
        "name": layout.name,
        "subject": layout.subject,
        "rtl": layout.rtl,
        "language": layout.language if re.fullmatch("[a-z]{2,3}", layout.language) else "en",
        "fonts": _families(layout.language),
        "blocks": layout.blocks,
        "images": [name if (name := f"figure-{n}") in images else None for n in range(len(layout.images))],
    }
    template = (files("longdive.client.exports") / "report.typ").read_bytes()

    def typeset(**options: Any) -> bytes:
        inputs = images | {"report.json": json.dumps(data | {"notices": notices}, default=vars).encode()}
        return _compile(template, inputs, **options)

    try:
        try:
            # Only under an archival standard does Typst tell of a character that no font has.
            pdf = typeset(pdf_standards=["a-2b"])
        except TypstError as error:
            if undrawn := "".join(_UNDRAWN.findall(error.diagnostic)):
                notices.append(_missing_font(undrawn))
            pdf = typeset()
    except TypstError as error:
        cause = one_line(error.message, 200)
        raise LongdiveError(
            f"Typst could not set this report ({cause}). Export it as docx or html."
        ) from None
    for notice in notices:
        warn(notice)
    return pdf


def as_png(image: bytes, language: str = "en", ppi: int = 192) -> bytes | None:
    """None if the image is damaged."""
    from typst import TypstError

    source = b"""#set page(width: auto, height: auto, margin: 0pt)
        #set text(font: ("Libertinus Serif", ..json("fonts.json")))
        #box(image("figure", width: 450pt))"""
    inputs = {"figure": image, "fonts.json": json.dumps(_families(language)).encode()}
    try:
        return _compile(source, inputs, format="png", ppi=ppi)
    except TypstError:
        return None


def _is_drawable(image: bytes) -> bool:
    return as_png(image, ppi=4) is not None


def _compile(source: bytes, inputs: dict[str, bytes], **options: Any) -> bytes:
    """Typst can read only its root, which holds these inputs and nothing else."""
    import typst

    with TemporaryDirectory(prefix="longdive-") as root:
        for name, data in {**inputs, "main.typ": source}.items():
            Path(root, name).write_bytes(data)
        output = typst.compile(str(Path(root, "main.typ")), root=root, font_paths=_fonts(), **options)
    return bytes(output)


@cache
def _fonts() -> "Fonts":
    from typst import Fonts

    return Fonts()


def _families(language: str) -> list[str]:
    installed = set(_fonts().families())
    wanted = [*_CJK_FONTS.get(language, []), *(name for names in _CJK_FONTS.values() for name in names)]
    wanted += _RIGHT_TO_LEFT_FONTS
    return [name for name in dict.fromkeys(wanted) if name in installed]


def _missing_font(undrawn: str) -> str:
    """In plain ASCII, since it is also printed in the PDF that lacks the font."""
    fonts = Counter(map(_font_for, undrawn))
    named = ", ".join(font for font, _ in fonts.most_common(4))
    return f"Some characters show as boxes, because no installed font has them. Install {named}, and export again."


def _font_for(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith(_CJK_SCRIPTS):
        return "Noto Sans CJK (the package fonts-noto-cjk)"
    if "\U0001f000" <= character <= "\U0001faff" or "\u2600" <= character <= "\u27bf":
        return "Noto Color Emoji (the package fonts-noto-color-emoji)"
    if unicodedata.category(character)[0] in "LM":
        script = re.split(" (?:LETTER|SIGN|VOWEL|CHARACTER|SYLLABLE|SMALL|CAPITAL)", name)[0]
        return f"a font for {script.title()} (try the package fonts-noto-core)"
    return f"a font with U+{ord(character):04X}"
