"""Which way each paragraph and each stretch of text runs, where a report has Arabic, Hebrew or their like.

Word needs each run's direction, and other programs go by the characters, so a stretch gets invisible marks as well.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from longdive.client.exports.nodes import Node
from longdive.core.text.stretches import LTR_LETTER, LTR_STRETCH, RTL_LETTER, RTL_STRETCH

_LEFT_MARK, _RIGHT_MARK = "\u200e", "\u200f"
_HOLD_TEXT = ("title", "dateline", "line", "heading", "paragraph", "cell", "figure", "reference")
_SENTENCE_WORDS = 3


def set_directions(blocks: Sequence[Node], *, rtl: bool, within: str = "") -> None:
    """A paragraph in another script than the report's runs its own way, unless it is in a list.

    In a right-to-left report only a quote does, or the English phrases of a language that has none would stray.
    """
    for block in blocks:
        block.rtl = rtl and block.kind not in ("listing", "equation")
        if block.kind in _HOLD_TEXT:
            _set_text(
                block, may_turn=block.kind == "paragraph" and (within == "quote" or not (rtl or within))
            )
        elif block.kind != "equation":
            set_directions(
                block.children, rtl=rtl, within=block.kind if block.kind in ("list", "quote") else within
            )
            if block.kind == "quote" and block.children:
                block.rtl = block.children[0].rtl


def _set_text(block: Node, *, may_turn: bool) -> None:
    if not (block.rtl or RTL_LETTER.search(block.words)):
        return
    own = "".join(
        node.words
        for node in block.children
        if node.kind not in ("citation", "jump", "faint", "code", "math")
    )
    right, left = len(RTL_LETTER.findall(own)), len(LTR_LETTER.findall(own))
    is_foreign = block.rtl and not right and left > 0 and len(own.split()) >= _SENTENCE_WORDS
    if may_turn and (is_foreign or right > left):
        block.rtl = not is_foreign
    _mark(block, rtl=block.rtl, whole=is_foreign and block.rtl and not RTL_LETTER.search(block.words))


def _mark(parent: Node, *, rtl: bool, whole: bool) -> None:
    """With `whole`, all of it is one stretch against the paragraph's direction."""
    leaves = list(_leaves(parent, apart=rtl and not whole))
    texts = [leaf.text if leaf.kind == "text" else "x" if leaf.kind == "code" else "\0" for _, leaf in leaves]
    text = "".join(texts)
    spans = (
        [(0, len(text))]
        if whole
        else [found.span() for found in (LTR_STRETCH if rtl else RTL_STRETCH).finditer(text)]
    )
    against = [False] * len(text)
    for start, end in spans:
        against[start:end] = [True] * (end - start)
    starts, ends = ({span[side] for span in spans} for side in (0, 1))
    own, other = (_RIGHT_MARK, _LEFT_MARK) if rtl else (_LEFT_MARK, _RIGHT_MARK)
    at, replaced = 0, {}
    for (_, leaf), words in zip(leaves, texts, strict=True):
        nodes = []
        for is_against, group in groupby(range(at, at + len(words)), against.__getitem__):
            first, last = (places := list(group))[0], places[-1] + 1
            opens = is_against and first in starts and (leaf.kind != "text" or not text[first].isalpha())
            closes = is_against and last in ends and (leaf.kind != "text" or not text[last - 1].isalpha())
            piece = (
                Node("text", text=text[first:last], rtl=rtl != is_against) if leaf.kind == "text" else leaf
            )
            nodes += [*[Node("text", text=other, rtl=not rtl)] * opens, piece]
            nodes += [Node("text", text=other, rtl=not rtl)] * closes
            nodes += [Node("text", text=own, rtl=rtl)] * (is_against and last in ends)
        if leaf.kind in ("jump", "verdict"):
            _mark(
                leaf,
                rtl=True,
                whole=not RTL_LETTER.search(leaf.words) and leaf.anchor.startswith("source_"),
            )
        replaced[id(leaf)], at = nodes, at + len(words)
    for holder in {id(holder): holder for holder, _ in leaves}.values():
        holder.children = _joined(
            [node for child in holder.children for node in replaced.get(id(child), [child])]
        )


def _leaves(parent: Node, *, apart: bool) -> Iterator[tuple[Node, Node]]:
    """Each with the node that holds it. A citation or a mark that stands `apart` is no part of a stretch."""
    for node in parent.children:
        if node.kind in ("text", "code", "math", "break") or (apart and node.kind in ("jump", "verdict")):
            yield parent, node
        else:
            yield from _leaves(node, apart=apart)


def _joined(nodes: Sequence[Node]) -> list[Node]:
    joined: list[Node] = []
    for node in nodes:
        if joined and joined[-1].kind == node.kind == "text" and joined[-1].rtl == node.rtl:
            joined[-1].text += node.text
        else:
            joined.append(node)
    return joined
