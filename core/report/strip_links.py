"""Taking the links, images and addresses that a model made up out of its Markdown."""

import re
from collections.abc import Container, Iterator
from urllib.parse import quote

from longdive.core.text.markdown import HIDDEN, LABEL, URL, Inline, mask, parse, splice
from longdive.core.urls import is_web_url

Splice = tuple[int, int, str]

# As against what follows the brackets in `handlers[i](x)` or "[sic](2019)".
_ADDRESS = re.compile(r"^[#/]|^\.\.?/|^[A-Za-z][\w+-]*:\S|^[\w.-]+\.[A-Za-z]{2,}(?:[/?#]|$)|^url$|^link$")
_DEFINITION = re.compile(r"\]:[\s>]*<?(\S*)")
_CITING = re.compile(r"\^?[Ee]\d+(?:\W+[Ee]?\d+)*|(?:\w+:? )E\d+")
_BARE = re.compile(
    rf"(?P<aside>(?:(?<=\S) )?[(（\[])?(?P<angle><)?(?P<url>{URL.pattern})(?(angle)>|)(?(aside)[)）\]]|)"
)
_UNSPACED = re.compile(r"[\u2e80-\ud7ff]")


def is_address(target: str) -> bool:
    return _ADDRESS.search(target) is not None


def link_edits(text: str, addresses: Container[str], removed: str) -> Iterator[Splice]:
    """A link to one of `addresses` stays. Any other leaves its text and the remark `removed`."""
    tree = parse(text)
    for block in tree.blocks:
        defined = block.kind == "definition" and _DEFINITION.search(text, block.start, block.end)
        if defined and is_address(defined[1]):
            yield block.start, block.end, ""
    for link in tree.inlines:
        if link.kind in ("link", "image") and is_address(link.content):
            if around := _around(link, text, addresses, removed):
                yield link.start, link.text[0], around[0]
                yield link.text[1], link.end, around[1]
            else:
                yield link.start, link.end, ""


def drop_addresses(text: str, addresses: Container[str], removed: str) -> str:
    """One of `addresses` becomes code. In place of any other stands `removed`, unless it was an aside."""
    edits, prose = [], hide_targets(text, mask(text), addresses)
    for match in _BARE.finditer(prose):
        (start, end), url = match.span(), re.sub(r"\\(?=\W|_)", "", match["url"])
        # Chinese and Japanese run on after an address with no space.
        if url not in addresses and (words := _UNSPACED.search(match["url"])):
            (start, end), url = (match.start("url"), match.start("url") + words.start()), url[: words.start()]
        elif match["aside"] and url not in addresses:
            edits.append((start, end, ""))
            continue
        elif match["aside"]:
            start, end = match.end("aside"), end - 1
        edits.append((start, end, as_code(url, prose, start, end) if url in addresses else removed))
    return splice(text, edits)


def hide_targets(text: str, masked: str, addresses: Container[str]) -> str:
    """`masked`, also without the `](target)` of each link that stays."""
    kept = [link for link in parse(text).inlines if link.kind == "link" and link.content in addresses]
    targets = [
        (link.text[1], link.end)
        for link in kept
        if _can_link(text[slice(*link.text)], link.content)
        and text[link.text[1] : link.end] == _target(link.content)
    ]
    return splice(masked, ((start, end, HIDDEN * (end - start)) for start, end in targets))


def as_code(words: str, prose: str, start: int, end: int) -> str:
    # Against a backslash or other code, new backticks would not open and close as meant.
    is_crowded = {prose[start - 1 : start], prose[end : end + 1]} & {"\\", "`", HIDDEN}
    return f" `{words}` " if is_crowded else f"`{words}`"


def _around(link: Inline, text: str, addresses: Container[str], removed: str) -> tuple[str, str] | None:
    """What stands before and after a link's text. None if the text goes too."""
    words = text[slice(*link.text)]
    url = next((url for url in (link.content, link.content.partition("#")[0]) if url in addresses), "")
    if _CITING.fullmatch(words):
        return "!" * (link.kind == "image") + "[", "]"
    if _can_link(words, url):
        return "[", _target(url)
    if url:
        return "", "" if words in addresses else f" (`{_encoded(url)}`)"
    is_footnote = re.fullmatch(r"\^?\d{1,3}", words) and not text.startswith("](", link.text[1])
    if is_footnote or (link.kind == "image" and not LABEL.search(words)):
        return None
    return "", "" if URL.fullmatch(words) else f" {removed}"


def _can_link(words: str, url: str) -> bool:
    """A link's text must not pass for a citation, or for another address."""
    misleads = _CITING.fullmatch(words) or URL.search(words) or re.search(r"[\[\]]", words)
    return is_web_url(url) and bool(words.strip()) and not misleads


def _target(url: str) -> str:
    return f"]({_encoded(url)})"


def _encoded(url: str) -> str:
    """With nothing that Markdown reads as markup, in a cell or anywhere."""
    return re.sub(r'[\s<>\\`"|$()\[\]]|(?<=\w);', lambda found: quote(found[0]), url)
