"""Taking HTML out of a model's Markdown. What only looks like a tag, as in List<B>, is text and stays."""

import html
import re

from longdive.core.text.markdown import LABEL, mask, splice
from longdive.core.text.sanitize import printable

_NAMES = (
    r"a|b|i|u|s|p|em|strong|br|hr|img|div|span|su[bp]|small|mark|code|pre|cite|font|center|h[1-6]|[uo]l|li"
    r"|table|t[rdh]|thead|tbody|details|summary|blockquote|figure|figcaption"
)
_MARKUP = re.compile(
    r"\\.|(?P<entity>&#?\w+;)"
    r"|(?P<unseen><!--.*?-->|<(?P<element>script|style|iframe|svg|think)\b[^<>]*>.*?</(?P=element)\s*>)"
    rf"|<(?P<closing>/?)(?P<name>{_NAMES})"
    r"""(?P<attributes>(?:\s+[\w-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+))*)\s*/?>""",
    re.DOTALL | re.IGNORECASE,
)
_HREF = re.compile(r"""\bhref\s*=\s*["']?([^\s<>"']+)""", re.IGNORECASE)
_ENTITY_REST = re.compile(r"#|\w*[;&<]")
_CITATION = re.compile(r"[\[【]|E\d")
_TAG_TEXT = {
    "br": " ",
    "hr": " ",
    "td": " ",
    "th": " ",
    "li": " ",
    "p": " ",
    "div": " ",
    "sup": "^",
    "sub": "_",
}


def drop_html(text: str) -> str:
    """An `<a>` becomes a Markdown link, to be judged as those are."""
    edits = []
    opened: dict[str, list[re.Match[str]]] = {}
    for match in _MARKUP.finditer(mask(text)):
        name = (match["name"] or "").lower()
        if match["entity"]:
            edits.append((*match.span(), _spelt_out(match)))
        elif match["unseen"]:
            if match["element"] == "think" or not LABEL.search(match[0]):
                edits.append((*match.span(), ""))
        elif name in ("br", "hr", "img"):
            if name != "img" or match["attributes"]:
                edits.append((*match.span(), _TAG_TEXT.get(name, "")))
        elif name and not match["closing"]:
            opened.setdefault(name, []).append(match)
        elif opened.get(name):
            tag = opened[name].pop()
            before, after = _TAG_TEXT.get(name, ""), ""
            if name == "a" and (href := _HREF.search(tag["attributes"])):
                before, after = "[", f"](<{href[1]}>)"
            elif name == "sup" and _CITATION.match(text, tag.end()):
                before = ""
            edits += [(*tag.span(), before), (*match.span(), after)]
    edits += [(*tag.span(), "") for tags in opened.values() for tag in tags if tag["attributes"]]
    return splice(text, edits)


def _spelt_out(entity: re.Match[str]) -> str:
    """So it can hide no address, citation or control character, and its `;` cannot pass for a stop."""
    text = html.unescape(entity[0])
    if text.endswith(";") and text != ";":  # Python also knows the start of a name, as in "&notation;".
        return entity[0]
    if text == "&":
        return "\\&" if _ENTITY_REST.match(entity.string, entity.end()) else "&"
    return re.sub(r"[\\`*_~<>|$#!+=-]", r"\\\g<0>", re.sub(r"[^\S\xa0]", " ", printable(text)))
