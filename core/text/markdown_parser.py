"""The one Markdown parser: CommonMark with tables, strikethrough and formulas, and with no HTML.

Its inline tokens know where they stand, so that a change to a text can be a splice of it.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from longdive.core.text.maths import formula_end

References = tuple[tuple[str, str], ...]  # The name and the address of each `[name]: address`.

_BORDER = re.compile(r"(?<!\\)\|")
_RULE_ROW = re.compile(r"\|?(?:[ \t]*:?-+:?[ \t]*(?:\||$))+\s*")
_LABEL_NAME = re.compile(r"\^?E\d+")
_LONGEST_FORMULA_LINES = 100


def parse_blocks(text: str) -> tuple[list[Token], References]:
    """The block tokens, whose inline content is not yet parsed. A cell's `meta` has its columns in its line."""
    tokens: list[Token] = []
    env: dict[str, Any] = {}
    PARSER.block.parse(re.sub(r"\r\n?", "\n", text).replace("\0", "\ufffd"), PARSER, env, tokens)
    # A label stays a citation, whatever a writer defines it to be.
    defined = env.get("references", {}).items()
    return tokens, tuple((name, link["href"]) for name, link in defined if not _LABEL_NAME.fullmatch(name))


@lru_cache(maxsize=4096)  # An edit leaves most paragraphs as they were.
def parse_inline(content: str, references: References = ()) -> Sequence[Token]:
    """Code, formulas, links and images have their `span` in `meta`, and the last two that of their `text`."""
    env = {"references": {name: {"href": href, "title": ""} for name, href in references}}
    return PARSER.inline.parse(content, PARSER, env, [])


def _located(rule: RuleFuncInlineType, *kinds: str) -> RuleFuncInlineType:
    def run(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if token := next((token for token in state.tokens[count:] if token.type in kinds), None):
            token.meta["span"] = (start, state.pos)
            if rule in (rules_inline.link, rules_inline.image):
                bracket = state.src.index("[", start)
                token.meta["text"] = (bracket + 1, state.md.helpers.parseLinkLabel(state, bracket))
        return True

    return run


def _maths(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\" or state.env.get("no_maths"):
        return False
    if not (end := formula_end(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("maths", "", 0).content = state.src[state.pos : end]
    state.pos = end
    return True


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _lines_to_blank(state: StateBlock, start: int, end: int) -> Iterator[str]:
    for line in range(start, end):
        if state.isEmpty(line) or state.sCount[line] < state.blkIndent:
            return
        yield _line(state, line)


def _display_maths(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """In a formula, "- b" opens no list and "=" underlines no heading: such lines count as indented, so run on."""
    first = _line(state, start).rstrip()
    opener = re.match(r"\$\$|\\\[", first) or re.search(r"(?:\$\$|\\\[)$", first)
    if opener:
        text = "\n".join(_lines_to_blank(state, start, min(end, start + _LONGEST_FORMULA_LINES)))
        if first.count("$$") < 2 and (closed := formula_end(text, opener.start(), len(text))):
            for line in range(start + 1, start + 1 + text.count("\n", 0, closed)):
                state.sCount[line] = state.blkIndent + 4
    return False


def _cells(row: str, width: int) -> list[tuple[int, int]]:
    """A row with too many pipes has some in code or a formula. If not, its last cell takes the rest."""
    first, last = int(row.startswith("|")), len(re.sub(r"(?<=[^\\])\|$", "", row.rstrip()))
    borders = [pipe.start() for pipe in _BORDER.finditer(row, first, last)]
    for token in parse_inline(row) if len(borders) >= width else ():
        if token.type in ("code_inline", "maths"):
            start, end = token.meta["span"]
            outside = [border for border in borders if not start < border < end]
            borders = outside if len(outside) >= width - 1 else borders
    return [(left + 1, right) for left, right in pairwise([first - 1, *borders, last])]


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The library's rule, but no cell is dropped, and each knows its place."""
    if start + 1 >= end or not _RULE_ROW.fullmatch(rule := _line(state, start + 1)):
        return False
    width, head, source = len(re.findall("-+", rule)), _line(state, start), state.src
    count, at = len(state.tokens), state.bMarks[start] + state.tShift[start]
    for left, right in _cells(head, width):
        if "|" in head[left:right]:
            state.src = state.src[: at + left] + "x" * (right - left) + state.src[at + right :]
    found = rules_block.table(state, start, end, silent)
    state.src = source
    places: list[tuple[int, int]] = []
    for token in state.tokens[count:]:
        if token.type == "tr_open" and token.map:
            row = _line(state, token.map[0])
            places = _cells(row, width)
            places[width - 1 :] = [(places[width - 1][0], places[-1][1])] if places[width - 1 :] else []
        elif token.type == "inline":
            left, right = places.pop(0) if places else (len(row), len(row))
            left += len(row[left:right]) - len(row[left:right].lstrip())
            cell = row[left:right].rstrip()
            token.content = cell.replace("\\|", "|")
            token.meta["from_line_end"] = (len(row) - left, len(row) - left - len(cell))
    return found


class _Parser(MarkdownIt):
    """It reports each link as it is written. Whoever shows one decides whether it may be followed."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


PARSER = _Parser("commonmark", {"html": False, "inline_definitions": True, "maxNesting": 100})
PARSER.enable(["table", "strikethrough"]).disable("autolink")
PARSER.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
PARSER.block.ruler.before("lheading", "display_maths", _display_maths, {"alt": ["paragraph"]})
PARSER.inline.ruler.before("escape", "maths", _located(_maths, "maths"))
PARSER.inline.ruler.at("backticks", _located(rules_inline.backtick, "code_inline"))
PARSER.inline.ruler.at("link", _located(rules_inline.link, "link_open"))
PARSER.inline.ruler.at("image", _located(rules_inline.image, "image"))
