"""The numbers of the sources in the result of `check`, which are those of the report's author."""

from collections.abc import Callable, Mapping, Sequence

from longdive.core.evidence import Note, Snapshot
from longdive.core.i18n import phrase
from longdive.core.report.types import Claim, Source
from longdive.core.urls import canonical_url
from longdive.core.verification.types import ExternalReport


def source_numbers(submitted: ExternalReport) -> list[int]:
    """For each reference, the number that the report gives it.

    One with no number, or with one that an earlier chapter gave to another source, takes the number that its address
    has elsewhere, or else one that follows all of the report's own.
    """
    addresses = [canonical_url(reference) for reference in submitted.references]
    printed = [int(number or 0) for number in submitted.printed] or [0] * len(addresses)
    owners: dict[int, str] = {}
    for number, address in zip(printed, addresses, strict=True):
        owners.setdefault(number, address)
    owners.pop(0, "")
    known = {address: number for number, address in reversed(owners.items())}
    last, numbers = max([submitted.highest, *owners]), []
    for number, address in zip(printed, addresses, strict=True):
        if address not in known:
            known[address] = last = last + 1
        numbers.append(number if owners.get(number) == address else known[address])
    return numbers


class NumberedSources:
    """`read` has the snapshots of the references and of their parts, and `save` labels new notes."""

    def __init__(
        self,
        submitted: ExternalReport,
        read: Mapping[str, Snapshot],
        unread: Mapping[str, str],
        notes: Mapping[str, Note],
        save: Callable[[Sequence[Note]], list[Note]],
    ) -> None:
        self._submitted, self._read, self._notes, self._save = submitted, read, notes, save
        self._numbers = source_numbers(submitted)
        self._snapshots = {snapshot.id: snapshot for snapshot in read.values()}
        self._parts: dict[str, int] = {}
        self.quotes: dict[
            str, tuple[Note, Snapshot, int]
        ] = {}  # By label, with the number that it is cited by.
        self.sources = [
            Source(n=n, url=read[url].url, title=read[url].title)
            if url in read
            else Source(n=n, url=url, failure=unread[url])
            for n, url in sorted(dict(zip(self._numbers, submitted.references, strict=True)).items())
        ]

    def cite(self, claim: Claim, labels: Sequence[str], language: str) -> Claim:
        """`labels` are what the claim cites in the submitted body."""
        own, printed = [int(label[1:]) - 1 for label in labels], self._submitted.printed
        evidence = [self._quote(self._notes[label], own) for label in claim.evidence]
        sources = [*(self._numbers[index] for index in own), *(self.quotes[label][2] for label in evidence)]
        place = claim.place
        if printed and any(printed[index] not in ("", str(self._numbers[index])) for index in own):
            marks = "".join(f"[{printed[index]}]" for index in own if printed[index])
            place += phrase(language, "comma") + phrase(language, "cited_as", marks=marks)
        return claim.model_copy(
            update={"evidence": evidence, "sources": list(dict.fromkeys(sources)), "place": place}
        )

    def _quote(self, note: Note, own: Sequence[int]) -> str:
        snapshot, number = self._snapshots[note.snapshot_id], self._number(note.snapshot_id, own)
        if note.label in self.quotes and self.quotes[note.label][2] != number:
            # The report lists this address twice, and a label has one number.
            [note] = self._save([note.model_copy(update={"point": f"{note.point} [{number}]"})])
        self.quotes[note.label] = note, snapshot, number
        return note.label

    def _number(self, snapshot_id: str, own: Sequence[int]) -> int:
        for index in [*own, *range(len(self._numbers))]:
            if (page := self._read.get(self._submitted.references[index])) and page.id == snapshot_id:
                return self._numbers[index]
        # An attachment or a record has an address of its own.
        last = max(self._submitted.highest, *self._numbers) + len(self._parts)
        return self._parts.setdefault(snapshot_id, last + 1)
