"""What people write in Markdown beyond CommonMark: formulas, footnotes, wiki links and comments."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

# "$5 and $6" is no formula. In one, * and _ are not emphasis, and a backslash escapes nothing.
_FORMULA = re.compile(
    r"\$\$[^$`]{1,5000}\$\$|\$(?![\s\d][^$\\^_=]*\$)[^\s$`][^$`]{0,1000}(?<![\s\\])\$(?!\d)"
)
_FOOTNOTE = re.compile(r"\[\^[^\s\[\]]{1,50}\]")
_COMMENT = re.compile(r"(?<!\d)%%(?:[^`]|`[^`]*`){0,5000}?%%")
# Not `x[[1]]`, `[[ -f x ]]` or the citation `[[1]](url)`.
_WIKI_LINK = re.compile(
    r"(?:(!)|(?<![A-Za-z0-9]))\[\[(?![\d,. ]+\]\])([^\s\[\]|][^\[\]|\n]{0,300})(?:\|([^\[\]\n]{0,300}))?\]\](?!\()"
)
_PICTURE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|bmp|avif)$", re.IGNORECASE)


def renderer(*, of_notes: bool) -> MarkdownIt:
    """Wiki links and %% comments belong to notes. In a notebook, %% begins a command."""
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    _inline(parser, "formula", _FORMULA, lambda found: found[0])
    _inline(parser, "footnote", _FOOTNOTE, lambda found: found[0])
    _fenced(parser, "$$", is_shown=True)
    parser.block.ruler.before("reference", "footnote", _footnote, {"alt": ["paragraph", "reference"]})
    if of_notes:
        _inline(parser, "comment", _COMMENT, lambda _: "")
        _inline(parser, "wiki link", _WIKI_LINK, _shown)
        _fenced(parser, "%%", is_shown=False)
    return parser


def without_wiki_links(text: str) -> str:
    return _WIKI_LINK.sub(_shown, text)


def _shown(link: re.Match[str]) -> str:
    target = link[2].strip("#").replace("#", " > ")
    if link[1]:
        return "" if _PICTURE.search(target) else f"(embedded: {target})"
    return link[3] or target


def _inline(
    parser: MarkdownIt, name: str, pattern: re.Pattern[str], text: Callable[[re.Match[str]], str]
) -> None:
    def rule(state: StateInline, silent: bool) -> bool:
        if not (found := pattern.match(state.src, state.pos, state.posMax)):
            return False
        if not silent:
            state.push("text", "", 0).content = text(found)
        state.pos = found.end()
        return True

    parser.inline.ruler.before("escape", name, rule)


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _fenced(parser: MarkdownIt, fence: str, *, is_shown: bool) -> None:
    """From a line that opens with the fence to one that ends with it, whatever blocks seem to lie between."""

    def rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        opening = _line(state, start)
        if not opening.startswith(fence) or fence in opening[2:] or state.is_code_block(start):
            return False
        last = next((line for line in range(start + 1, end) if fence in _line(state, line)), None)
        if last is None or not _line(state, last).endswith(fence) or _line(state, last).count(fence) > 1:
            return False
        if not silent:
            if is_shown:
                _paragraph(state, " ".join(_line(state, line) for line in range(start, last + 1)))
            state.line = last + 1
        return True

    parser.block.ruler.before("fence", fence, rule, {"alt": ["paragraph"]})


def _footnote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """CommonMark would take a footnote of one word for the address of a link, and hide it."""
    if not (mark := _FOOTNOTE.match(line := _line(state, start))) or line[mark.end() :][:1] != ":":
        return False
    if not silent:
        last = start + 1
        while last < end and (more := _line(state, last)) and state.sCount[last] > state.sCount[start]:
            line, last = f"{line} {more}", last + 1
        _paragraph(state, line)
        state.line = last
    return True


def _paragraph(state: StateBlock, text: str) -> None:
    state.push("paragraph_open", "p", 1)
    inline = state.push("inline", "", 0)
    inline.content, inline.children = text, []
    state.push("paragraph_close", "p", -1)
