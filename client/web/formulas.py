"""LaTeX as MathML, which browsers set with no script and no fonts of ours."""

import html
import re
from xml.etree.ElementTree import Element

from markupsafe import Markup

from longdive.client.web.mathml_core import in_pieces, mend, rewritten

# A formula is untrusted, and the converter passes on links, styles and raw text. Only these get through.
_TAGS = re.compile(
    r"math|m(?:[ion]|text|space|row|frac|sqrt|root|style|padded|phantom|enclose"
    r"|su[bp]|subsup|under|over|underover|table|t[rd])"
)
_ATTRIBUTES = re.compile(
    r"class|display|displaystyle|scriptlevel|mathvariant|stretchy|fence|separator|form|accent|accentunder|largeop"
    r"|movablelimits|linethickness|columnalign|notation|width|[lr]space|m(?:in|ax)size"
)
_VALUE = re.compile(r"[a-z -]{1,40}|-?\d(?:\.\d{1,4})?(?:em|ex|p[tx])?")
_UNBROKEN_CHARS = 16  # An inline formula with no more than these fits any line.
_RAISED = dict(zip("0123456789+−-=()ni′∘", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱ′°", strict=True))
_LOWERED = dict(zip("0123456789+−-=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", strict=True))


def formula_html(formula: str, *, in_line: bool = False) -> Markup:
    """`formula` has its delimiters. One that cannot be converted is shown as it was written."""
    if (element := _converted(formula, in_line=in_line)) is None:
        return Markup("<code>{}</code>").format(formula)
    is_long = element.get("display") == "inline" and len("".join(element.itertext())) > _UNBROKEN_CHARS
    return Markup("".join(map(_serialised, in_pieces(element) if is_long else [element])))


def formula_text(formula: str) -> str:
    """As one would type it without LaTeX: `(a+b)/2`, `x²`."""
    element = _converted(formula, in_line=True)
    return formula if element is None else _typed(element)


def _converted(formula: str, *, in_line: bool) -> Element | None:
    from latex2mathml.converter import convert_to_element

    edge = 2 if formula.startswith(("$$", "\\")) else 1
    display = "block" if formula.startswith(("$$", "\\[")) and not in_line else "inline"
    try:
        math = convert_to_element(rewritten(formula[edge:-edge]), display=display)
        mend(math)
    except Exception:  # The converter's errors have no common base, and some input trips it up.
        return None
    return math


def _serialised(element: Element) -> str:
    tag = element.tag if _TAGS.fullmatch(element.tag) else "mrow"
    attributes = "".join(
        f' {name}="{value}"'
        for name, value in element.attrib.items()
        if _ATTRIBUTES.fullmatch(name) and _VALUE.fullmatch(value)
    )
    text = html.escape(element.text or "")
    return f"<{tag}{attributes}>{text}{''.join(map(_serialised, element))}</{tag}>"


def _typed(element: Element) -> str:
    def grouped(text: str) -> str:
        return text if re.fullmatch(r"[\d.]+|.[²³]?|\([^()]*\)", text) else f"({text})"

    def script(text: str, sign: str) -> str:
        small = _RAISED if sign == "^" else _LOWERED
        return "".join(small[c] for c in text) if small.keys() >= set(text) else sign + grouped(text)

    parts = [_typed(child) for child in element]
    match element.tag, parts:
        case "mfrac", [above, below] if element.get("linethickness") == "0":
            return f"{above}, {below}"
        case "mfrac", [above, below]:
            return f"{grouped(above)}/{grouped(below)}"
        case "msup" | "mover", [base, above]:
            return base + script(above, "^")
        case "msub" | "munder", [base, below]:
            return base + script(below, "_")
        case "msubsup" | "munderover", [base, below, above]:
            return f"{base}{script(below, '_')}{script(above, '^')}"
        case "msqrt", _:
            return f"√{grouped(''.join(parts))}"
        case "mroot", [base, index]:
            return f"{script(index, '^')}√{grouped(base)}"
        case "mtable" | "mtr", _:
            return ("; " if element.tag == "mtable" else " ").join(parts)
        case "mspace", _:
            return " "
    text = element.text or ""
    return (f" {text} " if element.tag != "mn" and text[1:] else text) + "".join(parts)
