"""The last step of cleaning, which deletes nothing: other renderers must read a draft as our parser does.

They may allow HTML, link addresses, drop the cells that a header lacks, and know no formulas.
"""

import re
from collections.abc import Container, Iterator

from longdive.core.report.strip_links import Splice, as_code, hide_targets
from longdive.core.text.markdown import BLOCK_LEAD, CELL_BORDER, EMAIL, HIDDEN, URL, mask, parse, splice

_DEFINES = re.compile(rf"{BLOCK_LEAD.pattern}\[(?:\\.|[^\[\]\\])*\](?=:)", re.DOTALL)
_OPENS_BLOCK = re.compile(r"(?:[-+*]|\d{1,9}[.)]|#{1,6})(?!\S)|[-=*_ \t:|]+$|[<>]|~~~|```", re.MULTILINE)
_LIVE = re.compile(r"(?P<label>\[E\d+)?\](?=\()|\\[^\]]|[<`]|(?<=\d)\*{1,2}(?=\d)")
_OPENS_TAG = re.compile(r"<(?:[A-Za-z/!?]|[^\s<>]*@)")
_NUMBERS = r"(?:\[[1-9][0-9]{0,2}\])+"
# A number in brackets would pass for that of a source, unless it is an index, as in a[1].
_SET_AS_CODE = re.compile(
    rf"(?:{URL.pattern}|{EMAIL.pattern}|(?<![A-Za-z0-9_\]\\)\x1a]){_NUMBERS}"
    rf"|(?<=[A-Za-z]{{4}}){_NUMBERS}(?=\.(?:\s|$)))+"
)


def defuse(text: str, addresses: Container[str]) -> str:
    """Blocks come first, since they decide what is code."""
    text = splice(text, _block_edits(text))
    text = splice(text, ((*wrap, " ") for wrap in parse(text).wraps if _OPENS_BLOCK.match(text, wrap[1])))
    text = splice(text, _inline_edits(text, addresses))
    prose = hide_targets(text, mask(text), addresses)
    return splice(text, ((*m.span(), as_code(m[0], prose, *m.span())) for m in _SET_AS_CODE.finditer(prose)))


def _block_edits(text: str) -> Iterator[Splice]:
    tree = parse(text)
    for block in tree.blocks:
        is_text = block.kind in ("definition", "paragraph", "heading")
        if is_text and (name := _DEFINES.match(text, block.start, block.end)):
            yield name.end(), name.end(), "\\"
    for cell in tree.cells:
        for pipe in CELL_BORDER.finditer(text, *cell):
            in_maths = any(x.kind == "maths" and x.start < pipe.start() < x.end for x in tree.inlines)
            yield *pipe.span(), "\\vert{}" if in_maths else "\\|"


def _inline_edits(text: str, addresses: Container[str]) -> Iterator[Splice]:
    """A formula gets a space, which LaTeX ignores, where prose gets a backslash."""
    prose = mask(text)
    for match in _LIVE.finditer(hide_targets(text, mask(text, keep_maths=True), addresses)):
        (start, end), in_maths = match.span(), prose[match.start()] == HIDDEN
        if match[0].endswith("]"):
            yield end, end, " " if in_maths or match["label"] else "\\"
        elif match[0] == "`" or _OPENS_TAG.match(text, start):
            yield start, end, "< " if in_maths else f"\\{match[0]}"
        elif match[0][0] == "*" and not in_maths:  # 2*3*4 is not 234 with a slanted 3.
            yield start, end, "\\*" * len(match[0])
