"""The HTML that exported reports leave in their Markdown, as a reader would see it."""

import re

from longdive.core.text.markdown import mask, splice, sub_prose

_ANCHOR = re.compile(r"""<a\s[^<>]*?href=["']([^"'<>]*)["'][^<>]*>([^<>]*)</a>""", re.IGNORECASE)
_TAG = re.compile(r"<(?P<closes>/)?(?P<name>[a-z][a-z0-9]*)(?P<attributes>\s[^<>]*)?/?>", re.IGNORECASE)
_HIDES = re.compile(
    r"""\bstyle\s*=\s*["'][^"']*(?:display\s*:\s*none|visibility\s*:\s*hidden)"""
    r"""|^(?:\s+[\w-]+(?:=(?:"[^"]*"|'[^']*'))?)*?\s+hidden(?![\w-])""",
    re.IGNORECASE,
)
_NAMED_IMAGE = re.compile(
    r"!\[[^\[\]\n]*\]\[[^\[\]\n]+\]"
)  # Often a formula. Its name would read as a figure.
_UNSEEN = ("del", "s", "strike", "script", "style", "template")
_BREAKS = ("br", "hr", "div", "p", "center", "details", "summary", "section")
_STYLES = ("a", "span", "b", "i", "u", "em", "strong", "small", "font", "mark", "ins", "sub", "cite", "img")


def as_seen(markdown: str) -> str:
    """Without tags, comments, and what is hidden or struck out. Raised text follows a caret."""
    text = sub_prose(re.compile(r"<!--.*?-->", re.DOTALL), lambda _: "", markdown)
    text = sub_prose(re.compile(r"(?<![\\~])~~(?=[^\s~])[^\n~]+(?<=\S)~~ ?"), lambda _: "", _shown(text))
    text = sub_prose(_TAG, lambda tag: tag[0] if tag["name"].lower() == "a" else _in_place_of(tag), text)
    text = sub_prose(_NAMED_IMAGE, lambda _: "(image)", text)
    text = sub_prose(_ANCHOR, lambda link: f"[{link[2]}](<{link[1]}>)", text)
    text = sub_prose(re.compile(r"<sup\b[^<>]*>([^<>]*)</sup>", re.IGNORECASE), _raised, text)
    return sub_prose(_TAG, _in_place_of, text)


def _shown(text: str) -> str:
    """An element that is never closed hides nothing, so that one stray tag cannot end the check."""
    cuts, opened = [], dict[str, list[int | None]]()
    for tag in _TAG.finditer(mask(text)):
        name = tag["name"].lower()
        if not tag["closes"]:
            hides = name in _UNSEEN or _HIDES.search(tag["attributes"] or "")
            opened.setdefault(name, []).append(tag.start() if hides else None)
        elif opened.get(name) and (start := opened[name].pop()) is not None:
            cuts.append((start, tag.end(), ""))
    return splice(text, cuts)


def _in_place_of(tag: re.Match[str]) -> str:
    """Other angle brackets are text, as in "List<String>"."""
    name = tag["name"].lower()
    if tag["name"] != name and len(name) == 1:
        return tag[0]
    opens_line = tag.string[tag.start() - 1 : tag.start()] in ("", "\n")
    return ("" if opens_line else " ") if name in _BREAKS else "" if name in _STYLES else tag[0]


def _raised(match: re.Match[str]) -> str:
    inside = match[1].strip()
    is_marker = "[" in inside or not any(map(str.isalnum, inside))
    return inside if is_marker else "^" + inside.replace(", ", ",")
