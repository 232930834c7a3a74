"""What an OpenDocument file's styles say of its text, lists and numbers."""

import math
from functools import cache

from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.office import attribute, name_of

_STYLES_DEEP = 10


class Styles:
    def __init__(self, *parts: Element) -> None:
        self._styles = {
            (attribute(style, "family") or name_of(style), attribute(style, "name")): style
            for part in parts
            for group in part.iterchildren("{*}styles", "{*}automatic-styles")
            for style in group
        }
        self._numbers = {
            name: style for (_, name), style in self._styles.items() if "datastyle" in str(style.tag)
        }
        self.of, self.number_code = cache(self._properties), cache(self._number_code)

    def _properties(self, family: str, name: str | None) -> dict[str, str]:
        """With those that it inherits. `names` has its own name and its parents', between spaces."""
        found, names = dict[str, str](), list[str]()
        while name and len(names) < _STYLES_DEEP and (style := self._styles.get((family, name))) is not None:
            found = {k.rpartition("}")[2]: v for holder in (*style, style) for k, v in holder.items()} | found
            names.append(name)
            name = attribute(style, "parent-style-name")
        return found | {"names": " ".join(names)}

    def list_level(self, name: str | None, depth: int) -> Element | None:
        outlines = (style for (kind, _), style in self._styles.items() if kind == "outline-style")
        levels = next(outlines, ()) if name == "" else self._styles.get(("list-style", name), ())
        return next((level for level in levels if attribute(level, "level") == str(depth + 1)), None)

    def names_a_day(self, name: str | None) -> bool:
        return name not in self._numbers or self._numbers[name].find("{*}day") is not None

    def _number_code(self, name: str | None, currency: str) -> str:
        """A style of numbers as Excel's format code, so that both formats show the same."""
        if (style := self._numbers.get(name)) is None:
            return ""
        cases = []
        for case in style.iterchildren("{*}map"):
            condition = (attribute(case, "condition") or "").removeprefix("value()").replace("!=", "<>")
            if (other := self._numbers.get(attribute(case, "apply-style-name"))) is not None:
                cases.append(f"[{condition}]{_code(other, currency)}")
        return ";".join(cases if name_of(style) == "text-style" else [*cases, _code(style, currency)])


def _code(style: Element, currency: str) -> str:
    code = ""
    for part in style:
        name = name_of(part)
        if name == "currency-symbol" and not part.text:  # That of the writer's country.
            code += _quoted(f" {currency} " if currency.isalpha() else currency)
        elif name in ("text", "currency-symbol"):
            text = _quoted(part.text or "")
            code += text.replace("%", '"%"') if name_of(style) == "percentage-style" else text
        elif name == "number":
            code += _digits(part)
        elif name in ("scientific-number", "fraction"):
            code += "General"
    return code


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '"\\""'))


def _digits(number: Element) -> str:
    zeros, decimals = (
        "0" * min(int(attribute(number, key) or 0), 20)
        for key in ("min-integer-digits", "min-decimal-places")
    )
    whole = list(f"#,##{zeros}" if attribute(number, "grouping") == "true" else zeros or "#")
    # Signs between the digits, as in a telephone number, are placed from the right.
    signs = {int(attribute(sign, "position") or 0): sign.text or "" for sign in number}
    for position in sorted(signs, reverse=True):
        whole.insert(max(len(whole) - position, 0), _quoted(signs[position]))
    thousands = round(math.log(max(float(attribute(number, "display-factor") or 1), 1), 1000))
    return f"{''.join(whole)}{decimals and '.'}{decimals}{',' * thousands}"
