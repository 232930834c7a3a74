"""Taking claims out of a text, so that its lists and tables stay whole."""

from collections.abc import Sequence
from itertools import groupby

from longdive.core.report.types import Claim
from longdive.core.text.markdown import BLOCK_LEAD, as_citations, cited_labels, splice

Edit = tuple[int, int, str]


def drop_claims(body: str, gone: Sequence[Claim], kept: Sequence[Claim]) -> tuple[str, list[Claim]]:
    """The body without the `gone` claims, and the `kept` ones at their new places.

    A cell leaves a dash, and a row with no claim left goes whole. A heading cannot go.
    """

    def line_of(claim: Claim) -> int:
        return body.rfind("\n", 0, claim.start) + 1

    edits: list[Edit] = []
    for line, group in groupby((claim for claim in gone if claim.kind != "heading"), line_of):
        claims, others = list(group), [claim for claim in kept if line_of(claim) == line]
        if claims[0].kind != "cell":
            edits += [(claim.start, claim.end, "") for claim in claims]
        elif others:
            needed = {label for other in others for label in other.evidence}
            for claim in claims:
                shared = [label for label in cited_labels(body[claim.start : claim.end]) if label in needed]
                edits.append((claim.start, claim.end, f"— {as_citations(shared)}".rstrip()))
        else:
            edits.append((line, line + len(body[line:].partition("\n")[0]), ""))
    edits = [edit if edit[2] else _with_its_space(body, edit) for edit in _joined(body, edits)]
    return splice(body, edits), moved_by(edits, kept)


def moved_by(edits: Sequence[Edit], claims: Sequence[Claim]) -> list[Claim]:
    """The claims at their places after edits of the text between them."""
    return [
        claim.moved(sum(len(new) - (end - start) for start, end, new in edits if end <= claim.start))
        for claim in claims
    ]


def _joined(body: str, edits: Sequence[Edit]) -> list[Edit]:
    """Cuts with only spaces between them are one."""
    joined: list[Edit] = []
    for start, end, new in edits:
        if joined and not (new or joined[-1][2] or body[joined[-1][1] : start].strip(" \t")):
            start = joined.pop()[0]
        joined.append((start, end, new))
    return joined


def _with_its_space(body: str, cut: Edit) -> Edit:
    """A cut takes the space after it, or its whole line if nothing else is on it."""
    start, end, _ = cut
    line, rest = body.rfind("\n", 0, start) + 1, body[end:].partition("\n")[0]
    if rest.strip():
        return start, end + len(rest) - len(rest.lstrip()), ""
    end += len(rest)
    if not BLOCK_LEAD.fullmatch(body, line, start):
        return len(body[:start].rstrip(" ")), end, ""
    is_whole_block = (not body[:line].strip() or body[:line].endswith("\n\n")) and body.startswith(
        "\n\n", end
    )
    return line, min(len(body), end + (2 if is_whole_block else 1)), ""
