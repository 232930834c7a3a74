"""MathML as LaTeX. Its bare text would make 12 of one half, and 103 of a thousand."""

from lxml import etree

_FORMS = {
    "mfrac": "\\frac{{{}}}{{{}}}",
    "mroot": "\\sqrt[{1}]{{{0}}}",
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munder": "{}_{{{}}}",
    "mover": "\\overset{{{1}}}{{{0}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
}


def as_latex(element: etree._Element) -> str:
    name = str(element.tag).rpartition("}")[2].rpartition(":")[2]
    if name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    parts = [as_latex(child) for child in element]
    if not parts:
        return (
            " "
            if name == "mspace"
            else (element.text or "")
            if name == "mtext"
            else (element.text or "").strip()
        )
    if name in _FORMS and len(parts) == (3 if name in ("msubsup", "munderover") else 2):
        return _FORMS[name].format(*parts)
    if name == "msqrt":
        return f"\\sqrt{{{''.join(parts)}}}"
    if name == "mfenced":
        return (
            element.get("open", "(")
            + element.get("separators", ",")[:1].join(parts)
            + element.get("close", ")")
        )
    return {"mtable": " \\\\ ", "mtr": " & "}.get(name, "").join(parts)
