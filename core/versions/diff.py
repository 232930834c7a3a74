"""How one report differs from another, section by section."""

from collections.abc import Hashable, Iterator, Sequence

from longdive.core.report.types import Claim, Report, Source
from longdive.core.text.sentences import split_sentences
from longdive.core.versions.family import Relative
from longdive.core.versions.outline import Block, Part, outline
from longdive.core.versions.pairing import Pair, paired, words_in
from longdive.core.versions.tables import diff_table
from longdive.core.versions.types import BlockDiff, Change, ReportDiff, SectionDiff, VerdictChange
from longdive.core.versions.words import Text, diff_words, plain


def diff_reports(old: Report, new: Report, old_run: Relative, new_run: Relative) -> ReportDiff:
    sections = paired(
        outline(old),
        outline(new),
        [
            lambda part: (part.kind, plain(part.heading), tuple(block.key for block in part.blocks)),
            lambda part: (part.kind, plain(part.heading).casefold()),
        ],
        [
            lambda part: _words(part.kind, " ".join(block.text for block in part.blocks)),
            lambda part: _words(part.kind, plain(part.heading)),
        ],
    )
    return ReportDiff(
        old=old_run,
        new=new_run,
        language=new.language,
        title=diff_words((Text(old.title),), (Text(new.title),)),
        sections=list(map(_section, sections)),
        sources_added=_only_in(new, old),
        sources_dropped=_only_in(old, new),
    )


def _words(kind: Hashable, text: str) -> set[Hashable]:
    """Things of different kinds share none."""
    return {(kind, word) for word in words_in(text)}


def _only_in(report: Report, other: Report) -> list[Source]:
    """A calculation is no source to add or drop: it shows in the text that cites it."""
    known = {source.url for source in other.sources}
    only = {s.url: s for s in reversed(report.sources) if s.url not in known and not s.computed}
    return sorted(only.values(), key=lambda source: source.n)


def _section(pair: Pair[Part]) -> SectionDiff:
    old, new, moved = pair
    own = new or old or Part("section")
    pairs = paired(
        old.blocks if old else [],
        new.blocks if new else [],
        [lambda block: block.key, _header],
        [lambda block: _words(bool(block.rows), block.text), _landmarks],
    )
    blocks = list(map(_block, _rejoined(pairs)))
    heading = diff_words(old.heading if old else None, new.heading if new else None)
    section = SectionDiff(
        kind=own.kind,
        heading=plain(own.heading),
        change="added" if new else "removed",
        moved=moved,
        heading_pieces=heading,
        blocks=blocks,
    )
    if old and new:
        section.verdicts = list(_verdicts(old.claims, new.claims))
        if plain(old.heading) != section.heading:
            section.old_heading = plain(old.heading)
        is_cited_anew = any(piece.evidence and piece.change != "same" for piece in heading)
        differs = section.verdicts or is_cited_anew or any(b.change != "same" or b.moved for b in blocks)
        section.change = "changed" if differs else "same"
    return section


def _rejoined(pairs: Sequence[Pair[Block]]) -> list[Pair[Block]]:
    """A paragraph that was split, or two that were joined, are compared as one text with a sign at the break."""
    joined: list[Pair[Block]] = []
    for pair in pairs:
        if joined and _is_one_paragraph(last := joined[-1], pair):
            joined[-1] = Pair(_join(last.old, pair.old), _join(last.new, pair.new))
        else:
            joined.append(pair)
    return joined


def _is_one_paragraph(first: Pair[Block], second: Pair[Block]) -> bool:
    whole, piece = (first, second) if first.old and first.new else (second, first)
    blocks = [block for pair in (first, second) for block in pair[:2] if isinstance(block, Block)]
    if (
        len(blocks) != 3
        or whole.moved
        or {(b.kind, b.depth, b.quoted) for b in blocks} != {("paragraph", 0, False)}
    ):
        return False
    own, had, other = (piece.new, whole.old, whole.new) if piece.new else (piece.old, whole.new, whole.old)
    return bool(own and had and other and _landmarks(own) & _landmarks(had) - _landmarks(other))


def _join(first: Block | None, second: Block | None) -> Block | None:
    return (
        Block("paragraph", (*first.line, Text(" ¶ "), *second.line)) if first and second else first or second
    )


def _header(block: Block) -> Hashable:
    """A table is still the same one when all of its rows are others."""
    return tuple(plain(cell.line) for cell in block.rows[0].cells) if block.rows else block.key


def _landmarks(block: Block) -> set[Hashable]:
    """What is left of one that has lost most of its words: a sentence, or the names of a table's columns and rows."""
    if not block.rows:
        text = plain(block.line)
        return {(block.kind, sentence.span.cut(text)) for sentence in split_sentences(text)}
    cells = [cell for n, row in enumerate(block.rows) for cell in (row.cells[:1] if n else row.cells)]
    return {plain(cell.line) for cell in cells}


def _block(pair: Pair[Block]) -> BlockDiff:
    old, new, moved = pair
    own = new or old or Block("paragraph")
    change: Change = (
        "added" if not old else "removed" if not new else "same" if old.key == new.key else "changed"
    )
    return BlockDiff(
        kind=own.kind,
        change=change,
        moved=moved,
        marker=own.marker,
        depth=own.depth,
        quoted=own.quoted,
        pieces=diff_words(old.line if old else None, new.line if new else None),
        table=diff_table(old.rows if old else [], new.rows if new else []) if own.rows else None,
    )


def _verdicts(old: Sequence[Claim], new: Sequence[Claim]) -> Iterator[VerdictChange]:
    keys = [lambda claim: (claim.text, claim.verdict), lambda claim: claim.text]
    for was, now, _ in paired(old, new, keys, [lambda claim: _words(claim.kind, claim.text)]):
        if was and now and was.verdict != now.verdict:
            yield VerdictChange(claim=now.text, old=was.verdict, new=now.verdict, reason=now.reason)
