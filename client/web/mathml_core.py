"""Makes up for what the converter gets wrong, and for what Chromium lacks, which has only MathML Core.

It is done with characters where it can be, which Word and PDF then have too, and else by the rules in reader.css.
"""

import html
import re
import unicodedata
from itertools import groupby, pairwise
from xml.etree.ElementTree import Element, SubElement

_ARGUMENT = r"\s*\{((?:[^{}]|\{[^{}]*\})*)\}"
_TAG = "⸂"  # Opens the text of an equation's number.
_REWRITES = {
    r"(\\(?:begin|end))\{(?:aligned|align|split|gather(?:ed|\*)?|eqnarray\*?)\}": r"\1{align*}",
    rf"\\label{_ARGUMENT}|\\(?:notag|nonumber|allowbreak|displaybreak)\b": "",
    rf"\\tag\*{_ARGUMENT}": rf"\\text{{{_TAG}\1}}",
    rf"\\tag{_ARGUMENT}": rf"\\text{{{_TAG}(\1)}}",
    rf"\\eqref{_ARGUMENT}": r"\\text{(\1)}",
    rf"\\cancelto{_ARGUMENT}{_ARGUMENT}": r"{\\cancel{\2}}^{\\nearrow \1}",
    rf"\\ce{_ARGUMENT}": r"\\text{\1}",
    r"\\not\s*=": r"\\neq ",
    rf"\\(?:SI|qty){_ARGUMENT}{_ARGUMENT}": r"\1\\,\\mathrm{\2}",
    r"\\operatorname\*?\{(\w+)\\,(\w+)\}": r"\\operatorname{\1}\\operatorname{\2}",
    r"\\operatorname\*": r"\\operatorname",
    r"\\mathrm\s*\{(\w)\}": r"\\mathrm{{\1}}",  # Alone, the letter would be slanted.
}
_ALPHABETS = {
    "bold": "BOLD",
    "bold-italic": "BOLD ITALIC",
    "double-struck": "DOUBLE-STRUCK",
    "script": "SCRIPT",
    "fraktur": "FRAKTUR",
    "sans-serif": "SANS-SERIF",
    "monospace": "MONOSPACE",
}
_SCRIPTED = ("msub", "msup", "msubsup", "munder", "mover", "munderover")
_BREAK_AFTER = frozenset("=<>≤≥≈≠≡→⇒⇔⟹+−±×⋅·,")


def rewritten(latex: str) -> str:
    for pattern, replacement in _REWRITES.items():
        latex = re.sub(pattern, replacement, latex)
    return latex


def mend(math: Element) -> None:
    for element in math.iter():
        element.text = html.unescape(element.text or "")  # The converter writes symbols as entities.
        element.attrib.pop("class", None)
    _break_lines(math[0])
    _move_tags(math, math[0])
    for element in list(math.iter()):
        if element.tag in ("mi", "mn") and (alphabet := _ALPHABETS.get(element.get("mathvariant", ""))):
            element.text = "".join(_letter(one, alphabet) for one in element.text or "")
        elif element.tag in ("mover", "munder") and len(element) == 2 and element[1].text == "―":
            element.set("class", "barred")
        elif element.tag == "mtable":
            _rule(element)
        elif element.tag in ("mrow", "mtd", "mstyle"):
            _space_names(element)


def in_pieces(math: Element) -> list[Element]:
    """A browser breaks no line inside a formula, so a long one becomes several, each ending with a sign."""
    pieces = [Element("math", {**math.attrib, "class": "piece"})]
    for before, element in pairwise([Element("mo"), *math[0]]):
        pieces[-1].append(element)
        is_unary = before.tag == "mo" and before.text not in (")", "]", "!", "|")
        if element.tag == "mo" and element.text in _BREAK_AFTER and not is_unary:
            element.set("form", "infix")
            pieces.append(Element("math", pieces[0].attrib))
    return [piece for piece in pieces if len(piece)]


def _break_lines(row: Element) -> None:
    """Lines that are broken outside any environment would run together, so they become a table's rows."""
    lines = [
        list(line)
        for is_break, line in groupby(row, key=lambda one: "linebreak" in one.attrib)
        if not is_break
    ]
    if lines[1:]:
        row.clear()
        table = SubElement(row, "mtable", displaystyle="true")
        for line in lines:
            SubElement(SubElement(table, "mtr"), "mtd").extend(line)


def _move_tags(element: Element, line: Element) -> None:
    """An equation's number goes to the end of its line, well apart, so that it is no factor."""
    for child in list(element):
        if child.tag == "mtext" and (child.text or "").startswith(_TAG):
            element.remove(child)
            place = SubElement(line, "mtd") if line.tag == "mtr" else line
            SubElement(place, "mtext").text = f"\u2003\u2003\u2003{(child.text or '')[1:]}"
        else:
            _move_tags(child, child if child.tag == "mtr" else line)


def _letter(character: str, alphabet: str) -> str:
    """Unicode had a few letters, such as ℝ, before their alphabets, and under shorter names."""
    name = re.sub(r"LATIN |GREEK |LETTER ", "", unicodedata.name(character, ""))
    for known in (f"MATHEMATICAL {alphabet} {name}", f"{alphabet.replace('FRAKTUR', 'BLACK-LETTER')} {name}"):
        try:
            return unicodedata.lookup(known)
        except KeyError:
            continue
    return character


def _rule(table: Element) -> None:
    """The lines between an array's columns and rows, as in an augmented matrix."""
    columns, rows = (table.get(name, "").split() for name in ("columnlines", "rowlines"))
    for row, line in zip(table[:-1], rows, strict=False):
        row.set("class", "ruled" if line != "none" else "")
    for row in table:
        for cell, line in zip(row[:-1], columns, strict=False):
            cell.set("class", "ruled" if line != "none" else "")


def _space_names(row: Element) -> None:
    """A function's name stands apart from its factor and its argument, as in 2 sin x."""

    def is_name(element: Element) -> bool:
        base = element[0] if element.tag in _SCRIPTED and len(element) else element
        return base.tag == "mi" and re.fullmatch("[a-z]{2,}", base.text or "") is not None

    def is_operand(element: Element) -> bool:
        return element.tag not in ("mo", "mspace", "mrow")

    for index, (left, right) in reversed(list(enumerate(pairwise(row), 1))):
        if (is_name(left) and is_operand(right)) or (is_name(right) and is_operand(left)):
            row.insert(index, Element("mspace", width="0.167em"))
