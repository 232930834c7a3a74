"""The title, authors and date of a PDF. Its properties often describe only the file, so its first pages decide."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from longdive.adapters.documents.builder import stated_date
from longdive.adapters.documents.pdf.blocks import BULLET, Block, Style, Text, ends_sentence
from longdive.core.evidence import Reference
from longdive.core.text.words import terms

_NOT_A_TITLE = re.compile(
    r"untitled|anonymous|unspecified|^microsoft \w+ - |powerpoint|^(?:slide|folie|document|book|presentation) ?\d*$|"
    r"\.(?:docx?|dvi|indd|pdf|tex|pptx?|xlsx?|odt|html?|qx[dp])$|^[\W\d_]*$",
    re.IGNORECASE,
)
_NOBODY = re.compile(r"anonymous|unknown|admin|owner|\buser\b|unspecified|^[^ ]*$", re.IGNORECASE)
_SECTION = re.compile(r"\d\d?(?:\.\d*)* ")
_BYLINE = re.compile(r"(?:(?:prepared |written )?by:?|authors?:|von) (.{3,200})", re.IGNORECASE)
_NAME = re.compile(r"(?:[^\W\d_][^\W\d_]*[.’'-]* ?){2,5}")
_MARKS = re.compile(r"\^(?:\([^)]*\)|[\w,]+)|[*∗†‡§]|\[[\d−–-]{8,}X?\]")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_YEAR = r"(?:1[89]|20)\d\d"
_DATE = re.compile(
    rf"\b(?:{_MONTH} \d\d?(?:st|nd|rd|th)?,? {_YEAR}|\d\d?(?:st|nd|rd|th)? {_MONTH},? {_YEAR}|{_YEAR}-\d\d-\d\d)\b|"
    rf"{_YEAR} ?年 ?\d\d? ?月 ?\d\d? ?日",
    re.IGNORECASE,
)
# What stands before the day on which a text came out, as against a day that it speaks of.
_DATING = re.compile(
    r"(?:^|\b(?:published(?: online| on)?|dated?|issued|released|updated|revised|version \S+)[:,]? |"
    r"^(?:\w+day, )|^[^\W\d][\w. ]{2,30}(?:, [\w. ]{2,20})?(?:,| ?[–—-]+) ?|arXiv:\S+ \[\S+\] )$",
    re.IGNORECASE,
)
_DAYS_TO_APPEAR = 60
_DOI = re.compile(r"\bdoi(?::|\.org/) ?(10\.\d{4,9}/[^\s]*[^\s.,;)])", re.IGNORECASE)


def describe(url: str, stated: Mapping[str, str], blocks: Sequence[Block], style: Style) -> Reference:
    texts = [block for block in blocks[:400] if isinstance(block, Text)]
    first_page = min((block.lines[0].page.number for block in texts), default=1)
    front = [block for block in texts if block.lines[0].page.number == first_page]
    opening = " ".join(block.text for block in texts if block.lines[0].page.number <= first_page + 2)
    printed, title = _printed_title(front, style), stated.get("Title", "").strip()
    words, said = set(terms(title)), set(terms(opening))
    is_borne_out = len(words & said) > 0.6 * len(words)
    is_filled_in = not _NOT_A_TITLE.search(title) and (is_borne_out or not printed)
    authors = [name.strip() for name in stated.get("Author", "").split(";") if name.strip()]
    authors = [
        name
        for name in authors
        if {word for word in terms(name) if len(word) > 1} <= said
        or (is_filled_in and _NAME.fullmatch(name) and not _NOBODY.search(name))
    ]
    dois = set(_DOI.findall(" ".join(block.text for block in front)))
    return Reference(
        url=url,
        title=title if is_filled_in else _MARKS.sub("", printed.text) if printed else "",
        authors=[name for name in authors if not _NOBODY.fullmatch(name) or not name.isascii()]
        or _printed_authors(front, printed),
        published=_date(front, opening, stated_date(stated.get("CreationDate", "").removeprefix("D:")[:8])),
        doi=dois.pop() if len(dois) == 1 and len(texts) > 3 * len(front) else "",
    )


def _printed_title(front: Sequence[Text], style: Style) -> Text | None:
    """The largest text near the top, or else a short first line."""
    worded = [
        block
        for block in front
        if block.kind in ("heading", "paragraph")
        and sum(map(str.isalpha, block.text)) > 3
        and len(block.text) < 250
        and not (_SECTION.match(block.text) or BULLET.match(block.text))
    ]
    high = [block for block in worded if block.rect.top < 0.65 * block.lines[0].page.height]
    if not high:
        return None
    largest = max(high, key=lambda block: (round(block.size), block.bold))
    if largest.size > 1.1 * style.size or (largest.bold and not style.bold and largest in high[:3]):
        return largest
    is_alone = high[0] is front[0] and len(high[0].lines) == 1 and not ends_sentence(high[0].text)
    return high[0] if is_alone and len(high[0].text) < 80 and len(front) > 1 else None


def _printed_authors(front: Sequence[Text], title: Text | None) -> list[str]:
    """From a byline, or from a list of names with initials or affiliation marks just under the title."""
    under = front[front.index(title) + 1 :][:3] if title else []
    for block in front[:12]:
        byline = _BYLINE.fullmatch(block.text)
        if not byline and not (block in under and re.search(r"\^|\b[A-Z]\. |\w, .* and ", block.text)):
            continue
        listed = _MARKS.sub(",", byline[1] if byline else block.text)
        names = [name.strip() for name in re.split(r"[,;·&]|\band\b|\bund\b", listed) if name.strip()]
        if names and all(
            _NAME.fullmatch(name) and " " in name and name[0].isupper() and name.split()[-1][0].isupper()
            for name in names
        ):
            return names
    return []


def _date(front: Sequence[Text], opening: str, created: date | None) -> date | None:
    for line in (line for block in front for line in block.lines[: 1 if len(block.lines) > 4 else 4]):
        for found in _DATE.finditer(line.text):
            before, after = line.text[: found.start()], line.text[found.end() :].strip()
            is_own = not after or after[0] in "–—-/(|;·" or (before and not before.endswith(", "))
            if (
                is_own
                and _DATING.search(before)
                and (before or len(_DATE.findall(line.text)) == 1)
                and (day := stated_date(found[0]))
            ):
                return day
    if created is None:
        return None
    # A file that was made long after the days it speaks of is a later copy.
    earliest = created - timedelta(_DAYS_TO_APPEAR)
    days = (
        stated_date(found)
        for found in set(_DATE.findall(opening))
        if found.endswith(str(earliest.year)) or str(created.year) in found
    )
    is_fresh = any(day and earliest <= day <= created for day in days) or f"{created:%B %Y}" in opening
    return created if is_fresh else None
