"""Which parts of a report a refresh must touch, and how they go back into it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from longdive.core.checks import Checked
from longdive.core.claims import cite, split_statements
from longdive.core.drafts import split_sections
from longdive.core.evidence import Note
from longdive.core.lineage import Earlier, Reread
from longdive.core.markdown import cited_labels, splice
from longdive.core.marks import mark_claims
from longdive.core.report import Claim
from longdive.core.requoting import rests_on_change
from longdive.core.text import terms


class Outdated(NamedTuple):
    claim: Claim  # Its offsets are into its section.
    quotes: list[tuple[Note, Note | None]]  # Each as it was and as it is, if it still is.


class Part(NamedTuple):
    """A section of the earlier report."""

    number: int
    heading: str
    text: str
    outdated: list[Outdated]
    news: list[Note]

    def without_vanished(self) -> str:
        """Its text, less the labels of quotes that are gone. A new note may have such a label by now."""
        edits = []
        for claim, quotes in self.outdated:
            markdown, gone = self.text[claim.start : claim.end], {old.label for old, new in quotes if not new}
            kept = [label for label in cited_labels(markdown) if label not in gone]
            edits.append((claim.start, claim.end, cite(markdown, kept)))
        return splice(self.text, edits)

    def without_outdated(self) -> str:
        failed = [item.claim.model_copy(update={"verdict": "unsupported"}) for item in self.outdated]
        return mark_claims(self.text, failed, "en", strict=True)[0]


def parts_of(earlier: Earlier, reread: Reread, news: Sequence[Note] = ()) -> list[Part]:
    """Every section, with its outdated claims and the new notes that fit it best."""
    was, parts = {note.label: note for note in earlier.notes}, []
    # Advice or an example is no claim, and may still cite a quote that has changed.
    claims = {
        s.start: Claim(text=s.text, evidence=s.labels, start=s.start, end=s.end)
        for s in split_statements(earlier.body)
        if not any(claim.start < s.end and s.start < claim.end for claim in earlier.claims)
    } | {claim.start: claim for claim in earlier.claims}

    def outdated(claim: Claim) -> Outdated:
        labels = dict.fromkeys([*claim.evidence, *cited_labels(earlier.body[claim.start : claim.end])])
        pairs = [(was[label], reread.notes.get(label)) for label in labels if label in was]
        quotes = [
            (old, new)
            for old, new in pairs
            if not new or (old.label in reread.changed and rests_on_change(claim.text, old.quote, new.quote))
        ]
        return Outdated(claim, quotes)

    found = [item for _, claim in sorted(claims.items()) if (item := outdated(claim)).quotes]
    for number, (start, heading, text) in enumerate(_sections(earlier.body)):
        inside = [item for item in found if start <= item.claim.start < start + len(text)]
        parts.append(Part(number, heading, text, [Outdated(_moved(c, -start), q) for c, q in inside], []))
    homes = [part for part in parts if part.heading] or parts
    words = [set(terms(part.text)) for part in homes]
    for note in news:
        said = set(terms(f"{note.point} {note.why}"))
        weights = {term: 1 / (sum(term in other for other in words) or 1) for term in said}
        fits = [sum(weights[term] for term in sorted(said & other)) for other in words]
        homes[fits.index(max(fits))].news.append(note)
    return parts


def merge_sections(earlier: Earlier, numbers: Sequence[int], dropped: Sequence[int], new: Checked) -> Checked:
    """The earlier body with the sections of these numbers replaced, in order, by those of `new`."""
    replacing: Mapping[int, tuple[int, str, str]] = dict(zip(numbers, _sections(new.body), strict=False))
    body, claims = "", list[Claim]()
    for number, section in enumerate(_sections(earlier.body)):
        if number not in dropped:
            start, _, text = replacing.get(number, section)
            source = new.claims if number in replacing else earlier.claims
            claims += [_moved(c, len(body) - start) for c in source if start <= c.start < start + len(text)]
            body += f"{text.rstrip()}\n\n" if number in replacing else text
    return Checked(body=body.rstrip("\n"), claims=claims, unjudged=new.unjudged)


def _sections(body: str) -> Iterator[tuple[int, str, str]]:
    start = 0
    for section in split_sections(body):
        yield start, section.heading, section.text
        start += len(section.text)


def _moved(claim: Claim, by: int) -> Claim:
    return claim.model_copy(update={"start": claim.start + by, "end": claim.end + by})
