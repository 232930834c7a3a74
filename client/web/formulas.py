"""LaTeX as MathML, which browsers set with no script and no fonts of ours."""

import html
import re
from xml.etree.ElementTree import Element

from markupsafe import Markup

# A formula is untrusted, and the converter passes on links, styles and raw text. Only these get through.
_TAGS = re.compile(
    r"math|m(?:[ion]|text|space|row|frac|sqrt|root|style|padded|phantom|enclose"
    r"|su[bp]|subsup|under|over|underover|table|t[rd])"
)
_ATTRIBUTES = re.compile(
    r"display|displaystyle|scriptlevel|mathvariant|stretchy|fence|separator|form|accent|accentunder|largeop"
    r"|movablelimits|linethickness|columnalign|notation|width|[lr]space|m(?:in|ax)size"
)
_VALUE = re.compile(r"[a-z -]{1,40}|-?\d(?:\.\d{1,4})?(?:em|ex|p[tx])?")
_LINED_UP = re.compile(r"(\\(?:begin|end))\{(?:aligned|align|gather(?:ed|\*)?|eqnarray\*?)\}")


def formula_html(formula: str) -> Markup:
    """`formula` has its delimiters. One that cannot be converted is shown as it was written."""
    from latex2mathml.converter import convert_to_element

    edge = 2 if formula.startswith(("$$", "\\")) else 1
    display = "block" if formula.startswith(("$$", "\\[")) else "inline"
    try:
        latex = _LINED_UP.sub(r"\1{align*}", formula[edge:-edge])
        return Markup(_serialised(convert_to_element(latex, display=display)))
    except Exception:  # The converter's errors have no common base, and some input trips it up.
        return Markup("<code>{}</code>").format(formula)


def _serialised(element: Element) -> str:
    tag = element.tag if _TAGS.fullmatch(element.tag) else "mrow"
    attributes = "".join(
        f' {name}="{value}"'
        for name, value in element.attrib.items()
        if _ATTRIBUTES.fullmatch(name) and _VALUE.fullmatch(value)
    )
    text = html.escape(html.unescape(element.text or ""))  # The converter writes symbols as entities.
    return f"<{tag}{attributes}>{text}{''.join(map(_serialised, element))}</{tag}>"
