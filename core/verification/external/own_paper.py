"""Our own Word and PDF files, put back in the order of the Markdown download."""

import re
from collections.abc import Sequence

from longdive.core.i18n import catalogue, phrase
from longdive.core.report.digest_notices import digest_notices
from longdive.core.text.markdown import blocks
from longdive.core.verification.statements import plain

_CITES = re.compile(r"(?<!\\)\[\d{1,4}[\],，،]")
_LONGEST_DATE = 40


def in_published_order(report: str) -> str:
    """The counts go to the top, after any notice of a digest. The date, "Contents" and the question go.

    The appendix goes on from the list of sources. Nothing that cites a source is taken out.
    """
    top = [block for block in blocks(report) if block.depth == 0]
    parts = [report[block.start : block.end].strip("\n") for block in top]
    headings = {plain(block.content): at for at, block in enumerate(top) if block.rank}
    for language in catalogue():
        sources = headings.get(phrase(language, "sources"), len(top))
        about = headings.get(phrase(language, "about_report"), sources)
        appendix = headings.get(phrase(language, "appendix_quotes"), len(top))
        if 0 < about <= sources <= appendix and (about < sources or appendix < len(top)):
            quotes = [
                _as_quote(part) if block.kind in ("table", "fence") and not _CITES.search(part) else part
                for block, part in zip(top[appendix + 1 :], parts[appendix + 1 :], strict=True)
            ]
            said = [part for part in parts[about + 1 : sources] if not _asks(part, language)]
            body = _after_title_block(parts[1:about], language)
            notice = int(plain("".join(body[:1])) in digest_notices(language))
            body = [*body[:notice], *said, *body[notice:]]
            return "\n\n".join([parts[0], *body, *parts[sources:appendix], *quotes]) + "\n"
    return report


def _asks(part: str, language: str) -> bool:
    return bool(re.match(rf"{phrase(language, 'head_question')} ?[:：]", plain(part))) and not _CITES.search(
        part
    )


def _after_title_block(parts: Sequence[str], language: str) -> Sequence[str]:
    date = "".join(parts[:1])
    at = int(len(date) <= _LONGEST_DATE and bool(re.search(r"\d{4}", date)) and not _CITES.search(date))
    at += [plain(part) for part in parts[at : at + 1]] == [phrase(language, "contents")]
    return parts[at:]


def _as_quote(part: str) -> str:
    return "> " + "<br>".join(line for line in part.split("\n") if not re.fullmatch(r"[|: -]*|```.*", line))
