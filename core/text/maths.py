"""Telling a formula from prices and from escaped brackets, which have the same delimiters."""

import re

_FORMULA = re.compile(
    r"(?<!\$)\$\$(?P<display>(?:\\.|\$(?!\$)|[^\\`$]){1,4000}+)\$\$(?!\$)"
    r"|\\\[(?P<square>(?:\\[^\[\]]|[^\\`]){1,4000}+)\\\]"
    r"|\\\((?P<round>(?:\\[^()]|[^\\`]){1,4000}+)\\\)"
    # As in Pandoc, a lone dollar hugs its formula, and no digit follows the closing one.
    r"|(?<![A-Za-z0-9])\$(?!\s)(?P<inline>(?:\\.|[^$\\\n`]){1,4000}+)(?<!\s)\$(?![0-9])",
    re.DOTALL,
)
# A label, an address or code between two delimiters shows that they are not a pair.
_NEVER = re.compile(r"(?<!\\)\[E[0-9]+\]|://|\bwww\.|\w@\w+\.\w|`|\n[\s>*+.)0-9-]*~~~")
_LATEX = re.compile(r"\\[A-Za-z]|[\^{=]")
_OPERATOR = re.compile(r"(?<!\\)[_<>+*]|[≤≥≈×·]|\b[A-Za-z]\(|\b[A-Za-z] ?[-/] ?[A-Za-z0-9]\b")
_FUNCTION = re.compile(r"\b(?:log|ln|lg|exp|sin|cos|tan|max|min|mod|lim|det|d[a-z])\b")
_WORDS = re.compile(
    r"[\w%][,.;:)]?\s+\(?[^\W\d_]{2}|[^\W\d_]{2}[,.;:)]?\s+[\w(]|[\u2e80-\ud7ff\uff00-\uffef]"
)
# A figure beside a dollar, with no sign to join it to the rest.
_PRICE = re.compile(r"\A[0-9][0-9.,]*[A-Za-z]?\s+(?![-+*/<>≤≥≈×·] )|[^-+*/<>≤≥≈×·,\s]\s+[0-9][0-9.,]*\Z")
# Not even LaTeX between the dollars makes a formula of these.
_BETWEEN_PRICES = re.compile(
    r"\A[)/]|\(\Z|(?<!\\)\\\(|\A[0-9][0-9.,]*(?:[.?!] | [^\W\d_]{2}).*\s[0-9][0-9.,]*\Z"
)
_LOOSE_END = re.compile(r"\A[)\]/,;:]|\A\*|[(\[/,;:–—]\Z|\A[0-9][0-9.,]*[A-Za-z]*[-/~][A-Z]{0,3}\Z")


def formula_end(text: str, start: int, limit: int) -> int | None:
    """Where the formula that opens at `start` ends, if one does."""
    match = _FORMULA.match(text, start, limit)
    if not match or not match.lastgroup or _NEVER.search(match[0]):
        return None
    kind, latex = match.lastgroup, match[match.lastgroup]
    if not latex.strip():
        return None
    if kind != "inline" and latex.lstrip(" ").startswith("\n"):
        return match.end()
    if _LATEX.search(latex):
        is_price = kind == "inline" and _BETWEEN_PRICES.search(latex)
        return None if is_price else match.end()
    # The digits make words of " and " in "$$ and $$".
    if _WORDS.search(_FUNCTION.sub("f", f"0{latex}0" if kind == "display" else latex)):
        return None
    if kind == "square":
        in_word = text[start - 1 : start].isalnum() or text[match.end() : match.end() + 1].isalnum()
        is_variable = len(latex) == 1 and latex.isalpha()
        is_formula = latex[0] == latex[-1] == " " or _OPERATOR.search(latex) or is_variable
        return match.end() if is_formula and not in_word and any(map(str.isalnum, latex)) else None
    if kind == "inline" and _PRICE.search(_FUNCTION.sub("+", latex)):
        return None
    is_paired = sum(map(latex.count, "([")) == sum(map(latex.count, ")]"))
    return match.end() if is_paired and not _LOOSE_END.search(latex.strip()) else None
