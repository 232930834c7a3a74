"""Formulas as Word's own equations, which its users can edit."""

from typing import Any

from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement

from longdive.client.exports.nodes import Node


def xml(tag: str, *children: Any, **attributes: object) -> Any:
    """Attributes share the tag's namespace."""
    element = OxmlElement(tag)
    for name, value in attributes.items():
        element.set(qn(f"{tag.partition(':')[0]}:{name}"), str(value))
    element.extend(children)
    return element


def equation(node: Node) -> Any:
    math = _wrap("m:oMath", node.children[0])
    return xml("m:oMathPara", math) if node.kind == "equation" else math


def _wrap(tag: str, node: Node) -> Any:
    # Word shows an empty part as a dotted box, and LibreOffice an operator with no operand as an error.
    parts, nothing = node.children if node.kind == "group" else [node], Node("words", text="\u200b")
    before = [nothing] if not parts or _is_operator(parts[0]) else []
    after = [nothing] if parts and _is_operator(parts[-1]) else []
    return xml(tag, *_elements(Node("group", [*before, *parts, *after])))


def _is_operator(node: Node) -> bool:
    return node.kind == "symbol" and not node.text.isalnum()


def _run(node: Node) -> Any:
    text = xml("m:t")
    text.text = f"{node.text}\u2009" if node.kind == "name" else node.text
    text.set(qn("xml:space"), "preserve")
    # A lone bracket is set as text, since LibreOffice would look for its partner.
    upright = node.kind != "symbol" or node.text in "()[]{}|"
    plain = [xml("m:rPr", xml("m:nor"))] if upright else []
    return xml("m:r", *plain, text)


def _elements(node: Node) -> list[Any]:
    parts = node.children
    match node.kind:
        case "group":
            return [element for part in parts for element in _elements(part)]
        case "fraction":
            return [xml("m:f", _wrap("m:num", parts[0]), _wrap("m:den", parts[1]))]
        case "root":
            hidden = xml("m:radPr", xml("m:degHide", val=int(parts[1].is_empty)))
            return [xml("m:rad", hidden, xml("m:deg", *_elements(parts[1])), _wrap("m:e", parts[0]))]
        case "boxed" | "cancelled":
            struck = ["hideTop", "hideBot", "hideLeft", "hideRight", "strikeBLTR"] * (
                node.kind == "cancelled"
            )
            shape = xml("m:borderBoxPr", *(xml(f"m:{name}", val=1) for name in struck))
            return [xml("m:borderBox", shape, _wrap("m:e", parts[0]))]
        case "accent":
            return [xml("m:acc", xml("m:accPr", xml("m:chr", val=node.text)), _wrap("m:e", parts[0]))]
        case "scripts":
            given = [
                (n, part) for n, part in zip(("sub", "sup"), parts[1:], strict=True) if not part.is_empty
            ]
            if not given:
                return _elements(parts[0])
            tag = "m:s" + "".join(name.title() for name, _ in given)
            return [xml(tag, _wrap("m:e", parts[0]), *(_wrap(f"m:{n}", part) for n, part in given))]
        case "limits" if brace := "".join(part.text for part in parts[1:] if part.text in ("⏞", "⏟")):
            side, base = ("top", "bot") if brace == "⏞" else ("bot", "top")
            shape = [xml("m:chr", val=brace[0]), xml("m:pos", val=side), xml("m:vertJc", val=base)]
            return [xml("m:groupChr", xml("m:groupChrPr", *shape), _wrap("m:e", parts[0]))]
        case "limits":
            elements = _elements(parts[0])
            for tag, limit in zip(("m:limLow", "m:limUpp"), parts[1:], strict=True):
                if not limit.is_empty:
                    elements = [xml(tag, xml("m:e", *elements), _wrap("m:lim", limit))]
            return elements
        case "fenced":
            signs = xml("m:dPr", xml("m:begChr", val=node.text), xml("m:endChr", val=node.style))
            return [xml("m:d", signs, _wrap("m:e", parts[0]))]
        case "matrix":
            rows = [xml("m:mr", *(_wrap("m:e", cell) for cell in row.children)) for row in parts]
            return [xml("m:m", *rows)]
    return [_run(node)]
