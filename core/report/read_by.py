"""Says which evidence is not a file's own text: what OCR recognised, and what a model read in an image."""

from collections.abc import Mapping, Sequence

from longdive.core.evidence import Snapshot, Span
from longdive.core.i18n import phrase
from longdive.core.report.types import Claim, ReadBy, Source
from longdive.core.text.sentences import place_of


def read_by(snapshot: Snapshot, span: Span) -> ReadBy:
    return "model" if snapshot.image else "ocr" if ocr_pages_of(snapshot, span) else "code"


def ocr_pages_of(snapshot: Snapshot, span: Span) -> list[int]:
    """A quote may run on from a typed page into a scanned one."""
    if not snapshot.ocr_pages:
        return []
    first, last = (place_of(snapshot, offset).page or 1 for offset in (span.start, span.end - 1))
    return [page for page in snapshot.ocr_pages if first <= page <= last]


def named_pages(pages: Sequence[int], language: str) -> str:
    return (
        phrase(language, "pages" if pages[1:] else "page", pages=", ".join(map(str, pages))) if pages else ""
    )


def how_read(source: Source, language: str) -> str:
    """For its entry in a list of sources. Empty where only its own text is cited."""
    pages, key = (
        ([source.image_page], "read_by_model") if source.image_page else (source.ocr_pages, "read_by_ocr")
    )
    return f"{named_pages(pages, language)} ({phrase(language, key)})" if pages else ""


def mark_image_claims(
    claims: Sequence[Claim], sources: Mapping[str, Snapshot], language: str, *, digest: bool
) -> list[Claim]:
    """A claim was held against a model's reading, and nothing held that against the image. Its reason says so.

    `sources` has the snapshot of each label. In a digest the claim is the reading itself, so it is unchecked.
    """

    def marked(claim: Claim) -> Claim:
        if not any(label in sources and sources[label].image for label in claim.evidence):
            return claim
        own = "" if claim.verdict == "supported" else claim.reason  # It may say "word for word".
        reason = f"{own} {phrase(language, 'image_unchecked')}".lstrip()
        verdict = "unchecked" if digest else claim.verdict
        return claim.model_copy(update={"from_image": True, "reason": reason, "verdict": verdict})

    return list(map(marked, claims))


def count_image_claims(claims: Sequence[Claim], language: str) -> str:
    count = sum(claim.from_image for claim in claims)
    return (
        phrase(language, "label_and_value", label=phrase(language, "image_claims"), value=count)
        if count
        else ""
    )
