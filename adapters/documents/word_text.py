"""The live text of a Word paragraph: without what is deleted, hidden or struck out."""

import re
from collections.abc import Iterator
from functools import cache

from longdive.adapters.documents import rich_text
from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.office import attribute, name_of

_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rt", "txbxContent"}
_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formulas are written out in a line. Each field is a child of the element.
_FORMULAS = {
    "f": "({num})/({den})",
    "sSup": "{e}^({sup})",
    "sSub": "{e}_({sub})",
    "sSubSup": "{e}_({sub})^({sup})",
    "rad": "{deg}√({e})",
    "nary": "{sign}_({sub})^({sup}) {e}",
    "limLow": "{e}_({lim})",
    "func": "{fName} {e}",
}
_NEEDLESS_BRACKETS = re.compile(r"[_^]\(\)|(?<=[_^/])\((\w)\)|(?<![\w_^√])\((\w)\)(?=/)")
_OFF = ("0", "false", "off")
_STYLES_DEEP = 10
_LEAST_LIFT, _MARK_CHARS = 5, 20


def value(parent: Element, path: str) -> str | None:
    return attribute(parent.find("/".join(f"{{*}}{step}" for step in path.split("/"))))


def formula_text(formula: Element) -> str:
    """Slides write their formulas as Word does."""
    return LiveText({}).of(formula)


class LiveText:
    def __init__(self, styles: dict[str | None, Element]) -> None:
        self.styles = styles
        self._style_settings = cache(self._settings_of_style)

    def lineage(self, style: str | None) -> list[Element]:
        """A style, and those that it is based on."""
        found: list[Element] = []
        while style and style in self.styles and len(found) < _STYLES_DEEP:
            found.append(self.styles[style])
            style = value(found[-1], "basedOn")
        return found

    def of(self, element: Element) -> str:
        return rich_text.plain(self._text(element))

    def within(self, parent: Element, *names: str) -> Iterator[Element]:
        """The nearest live descendants of these kinds, whatever controls and revisions wrap them."""
        for child in parent:
            name = name_of(child)
            if name in names:
                yield child
            elif name not in _UNSEEN and not (name == "r" and _is_dead(self._settings(child))):
                yield from self.within(child, *names)

    def _settings_of_style(self, style: str | None) -> dict[str, str]:
        return {
            key: v for holder in reversed(self.lineage(style)) for key, v in _own_settings(holder).items()
        }

    def _settings(self, run: Element) -> dict[str, str]:
        paragraph, own = next(run.iterancestors("{*}p"), None), _own_settings(run)
        style = None if paragraph is None else value(paragraph, "pPr/pStyle")
        return self._style_settings(style) | self._style_settings(own.get("rStyle")) | own

    def _text(self, element: Element) -> str:
        name = name_of(element)
        if name == "t":
            return element.text or ""
        if name == "sym":
            return rich_text.in_font(
                chr(int(attribute(element, "char") or "20", 16)), attribute(element, "font")
            )
        if name in _UNSEEN or name in _SIGNS or name == "rPr":
            return _SIGNS.get(name, "")
        if name in _FORMULAS:
            fields = dict.fromkeys(("num", "den", "e", "sup", "sub", "deg", "lim", "fName"), "")
            fields |= {name_of(child): self._text(child) for child in element}
            return _FORMULAS[name].format_map(fields | {"sign": value(element, "naryPr/chr") or "∫"})
        if name == "d":
            opening, closing = value(element, "dPr/begChr"), value(element, "dPr/endChr")
            inside = ", ".join(map(self._text, element.iterchildren("{*}e")))
            return f"{'(' if opening is None else opening}{inside}{')' if closing is None else closing}"
        if name in ("checkBox", "ddList"):
            return _choice(element)
        text = {"m": "; ", "mr": ", ", "eqArr": "; "}.get(name, "").join(
            filter(None, map(self._text, element))
        )
        if name == "oMath":
            return _NEEDLESS_BRACKETS.sub(lambda match: match[1] or match[2] or "", text)
        if name == "r" and text:
            if _is_dead(settings := self._settings(element)):
                return ""
            if element.find("{*}sym") is None:
                text = rich_text.in_font(text, attribute(element.find("{*}rPr/{*}rFonts"), "ascii"))
            if settings.get("vertAlign") == "superscript" or _is_lifted(settings, text):
                return rich_text.raised(text)
        return f"{text}\n" if name == "p" else text


def _own_settings(holder: Element) -> dict[str, str]:
    return {name_of(setting): attribute(setting) or "1" for setting in holder.iterfind("{*}rPr/*")}


def _is_lifted(settings: dict[str, str], text: str) -> bool:
    """Some programs raise a mark by half-points, and do not call it a superscript."""
    lift = settings.get("position", "")
    return lift.isdecimal() and int(lift[:4]) >= _LEAST_LIFT and len(text) <= _MARK_CHARS


def _is_dead(settings: dict[str, str]) -> bool:
    return any(settings.get(name, "0") not in _OFF for name in ("vanish", "strike", "dstrike"))


def _choice(field: Element) -> str:
    """A form's box or list keeps its state apart from the text."""
    states = [*field.iterchildren("{*}checked", "{*}result"), *field.iterchildren("{*}default")]
    state = (attribute(states[0]) or "1") if states else "0"
    if name_of(field) == "checkBox":
        return "☐" if state in _OFF else "☒"
    entries = [attribute(entry) or "" for entry in field.iterchildren("{*}listEntry")]
    return "".join(entries[int(state) :][:1])
