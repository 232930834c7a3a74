"""A line of untrusted Markdown with formulas, such as a question or a warning.

People type these without Markdown in mind, so only code, formulas and asterisks around whole words are markup.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from longdive.core.text.markdown import escape
from longdive.core.text.maths import formula_end

_MARKUP = re.compile(
    r"^```\w*\n(?P<block>(?s:.+?))\n```$\n*|(?<!`)`(?P<code>[^`\n]+)`(?!`)|(?P<dollar>\\\$)|\$|\\[(\[]"
    # Neither 2*3*4 nor *.py and *.md has any emphasis.
    r"|(?<![A-Za-z0-9*)/\\^])(?P<stars>\*{1,2})(?![\s*.,)/])(?P<stressed>[^*\n]+)(?<![\s(/^])(?P=stars)"
    r"(?![A-Za-z0-9*])",
    re.MULTILINE,
)


class Piece(NamedTuple):
    kind: Literal["text", "code", "block", "maths"]
    text: str
    stars: str = ""


def inline_pieces(text: str, stars: str = "") -> Iterator[Piece]:
    shown = at = 0
    while match := _MARKUP.search(text, at):
        at = match.end()
        if match["stressed"]:
            found = list(inline_pieces(match["stressed"], match["stars"]))
        elif match["block"] or match["code"]:
            found = [Piece("block" if match["block"] else "code", match["block"] or match["code"], stars)]
        elif match["dollar"]:
            found = [Piece("text", "$", stars)]
        elif end := formula_end(text, match.start(), len(text)):
            found, at = [Piece("maths", text[match.start() : end], stars)], end
        else:
            continue
        if shown < match.start():
            yield Piece("text", text[shown : match.start()], stars)
        yield from found
        shown = at
    if text[shown:]:
        yield Piece("text", text[shown:], stars)


def escape_inline(text: str) -> str:
    """As `escape`, but formulas and code stay so, and emphasis is dropped.

    A renderer that knows no formulas finds no tag or link in one.
    """

    def written(piece: Piece) -> str:
        if piece.kind == "maths":
            return re.sub(r"<(?=\S)|\](?=[(:])", r"\g<0> ", piece.text)
        if piece.kind != "text" and "`" not in piece.text:
            return f"`{piece.text}`"
        return re.sub(r"\S(?s:.*\S)?", lambda words: escape(words[0]), piece.text)

    pieces: list[Piece] = []
    for piece in inline_pieces(" ".join(text.split())):
        if pieces and piece.kind == pieces[-1].kind == "text":  # Markup may lie across the joint.
            piece = Piece("text", pieces.pop().text + piece.text)
        pieces.append(piece)
    return "".join(map(written, pieces))
