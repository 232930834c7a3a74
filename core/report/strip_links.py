"""Taking links, images and HTML out of a model's Markdown."""

import html
import re

from longdive.core.text.markdown import EMAIL, HIDDEN, URL, blocks, mask, parse, splice, sub_prose

_TEXT = r"(?P<text>(?:[^\[\]\n]|\[[^\[\]\n]*\])*+)"
_TARGET = r"""\(\s*+(?P<target><[^<>\n]*>|(?:[^\s()]|\([^\s()]*\))*+)(?:\s+(?:"[^"\n]*"|'[^'\n]*'))?\s*\)"""
_LINK = re.compile(rf"(?P<image>!(?!\[\^?[Ee]\d))?(?<!\\)\[{_TEXT}\]{_TARGET}")
_REFERENCE_LINK = re.compile(rf"(?P<image>!)?\[{_TEXT}\](?:\[(?P<target>[^\[\]\n]*)\])?")
_BARE_URL = re.compile(rf"(?:(?<=\S) )?(?:[(（<\[]{URL.pattern}[)）>\]]|{URL.pattern})")
_ENTITY = re.compile(r"(?<!\\)&#?\w+;")
_UNSEEN = re.compile(
    r"(?<!\\)(?:<!--.*?-->|<(script|style|iframe|svg|think)\b[^<>]*>.*?</\1\s*>)", re.DOTALL | re.IGNORECASE
)
_TAG = re.compile(
    r"(?<!\\)<(?P<closing>/?)(?P<name>a|b|i|u|s|p|em|strong|br|hr|img|div|span|su[bp]|small|mark|code|pre|cite"
    r"|font|center|h[1-6]|[uo]l|li|table|t[rdh]|thead|tbody|details|summary|blockquote|figure|figcaption)"
    r"""(?:\s+[\w-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+))*\s*/?>""",
    re.IGNORECASE,
)
_RAISED_CITATION = re.compile(r"<sup>(?=[\[【]|E\d)", re.IGNORECASE)
_TAG_TEXT = {"br": " ", "td": " ", "th": " ", "li": " ", "p": " ", "sup": "^", "sub": "_"}
_LIVE = re.compile(r"\](?=\()|\\[^\]]|[<`]")
_OPENS_BLOCK = re.compile(r"(?:[-+*]|\d{1,9}[.)]|#{1,6})(?!\S)|[-=*_ \t:|]+$|[<>]|~~~|```", re.MULTILINE)
_OPENS_TAG = re.compile(r"<(?:[A-Za-z/!?]|[^\s<>]*@)")


def drop_definitions(text: str) -> str:
    """Remove `[name]: address` definitions, and leave the text of the links that used them."""
    found = [block for block in blocks(text) if block.kind == "definition"]
    names = {text[block.start : block.end].partition("[")[2].partition("]")[0].casefold() for block in found}
    names = {name for name in names if not re.fullmatch(r"\^?e\d+", name)}

    def unlink(match: re.Match[str]) -> str:
        return _link_text(match) if (match["target"] or match["text"]).casefold() in names else match[0]

    text = splice(text, ((block.start, block.end, "") for block in found))
    return sub_prose(_REFERENCE_LINK, unlink, text) if names else text


def drop_links(text: str) -> str:
    """Remove HTML, images and addresses from prose. The text of a link stays."""
    text = sub_prose(_ENTITY, _decode, text)
    text = sub_prose(_UNSEEN, lambda _: "", text)
    text = sub_prose(_RAISED_CITATION, lambda _: "", text)
    text = sub_prose(_TAG, lambda tag: "" if tag["closing"] else _TAG_TEXT.get(tag["name"].lower(), ""), text)
    for _ in range(2):  # The text of a link may hold an image.
        text = sub_prose(_LINK, _link_text, text)
    return sub_prose(_BARE_URL, lambda _: "", text)


def defuse(text: str) -> str:
    """Make literal whatever a renderer could still take for a link or a tag.

    Many renderers know no maths and read a formula as prose, so it gets a space, which LaTeX ignores.
    """
    text = splice(text, ((*wrap, " ") for wrap in parse(text).wraps if _OPENS_BLOCK.match(text, wrap[1])))
    prose = mask(text)
    edits = []
    for match in _LIVE.finditer(mask(text, keep_maths=True)):
        start = match.start()
        if match[0] == "]":
            edits.append((*match.span(), "] "))
        elif match[0] == "`" or _OPENS_TAG.match(text, start):
            edits.append((*match.span(), "< " if prose[start] == HIDDEN else "\\" + match[0]))
    return sub_prose(EMAIL, _as_code, splice(text, edits))


def _as_code(match: re.Match[str]) -> str:
    # Against a backslash or other code, new backticks would not open and close as meant.
    around = match.string[match.start() - 1 : match.start()] + match.string[match.end() : match.end() + 1]
    return f" `{match[0]}` " if set(around) & {"\\", "`", HIDDEN} else f"`{match[0]}`"


def _decode(match: re.Match[str]) -> str:
    """Spell out an entity that could hide an address or a citation."""
    character = html.unescape(match[0])
    return character if re.fullmatch(r"[A-Za-z0-9:/.@\[\]]", character) else match[0]


def _link_text(match: re.Match[str]) -> str:
    text = match["text"]
    if match["image"]:
        return ""
    if re.fullmatch(r"\^?[Ee]\d+(?:\W+[Ee]?\d+)*|\^?\d{1,3}", text):
        if _is_call(match) and text.isdigit():
            return match[0]
        return f"[{text}]" if "e" in text.lower() else ""
    return match[0] if _is_call(match) else text


def _is_call(match: re.Match[str]) -> bool:
    """Whether this is `handlers[i](x)` rather than a link."""
    before = match.string[match.start() - 1 : match.start()]
    return before.isascii() and before.isalnum() and not re.search("[/.#:]", match["target"] or "")
