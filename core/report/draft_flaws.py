"""What code can see to be wrong with a draft as a whole: it breaks off, or is in another language.

A false alarm costs a model call and calls a sound report incomplete, so a doubtful draft passes.
"""

import re
from collections.abc import Iterator

from longdive.core.i18n import phrase
from longdive.core.report.sections import ReportDraft
from longdive.core.text.languages import is_plainly_not_in
from longdive.core.text.markdown import BLOCK_LEAD, HIDDEN, LABEL, blocks, mask, plain_text
from longdive.core.text.words import word_count

_SENTENCE_WORDS = 6  # A shorter last line with no stop is taken for a sign-off or a caption.
_STOP = re.compile(r"[.!?。！？।؟]")
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|„[^“\n]*“|«[^»\n]*»|「[^」\n]*」|\]\(\S*\)|\x1a')
_CLOSED = re.compile(
    rf"(?:{HIDDEN}\w{{0,2}}|\D[.!?。][\"”]?\d{{1,3}})$"
)  # By code, or a stop and a note's number.
# No sentence, item or caption ends so.
_DANGLES = re.compile(
    r"(?:[,，、(（]|\[E?\d*|\s(?:the|of|and|or|than|because|which|whose|its|their|und|der|et|les|los|het|и))$"
)


def flaw_gaps(draft: ReportDraft, language: str) -> list[str]:
    """What a report must say of the flaws that its writer did not mend."""

    def said(key: str, heading: str) -> str:
        return phrase(language, key, section=plain_text(heading) or draft.title or "…", asked=language)

    gaps = [said("section_cut_off", heading) for heading in draft.cut_off]
    if draft.digest:  # It is all quotation.
        return gaps
    if is_in_other_language(draft.body, language):
        return [*gaps, said("report_other_language", "")]
    other = [section for section in draft.sections if is_in_other_language(section.text, language)]
    return gaps + [said("section_other_language", section.heading) for section in other]


def unfinished_end(body: str) -> str:
    """The last words of a cleaned draft, if it stops in the middle of a sentence or straight after a heading."""
    found = blocks(body)
    if not found:
        return ""
    last, prose = found[-1], mask(body)
    line = prose.rstrip().rpartition("\n")[2]
    words = line[lead.end() :] if (lead := BLOCK_LEAD.match(line)) else line
    if last.kind == "heading":
        breaks_off = last.markup.startswith("#") and len(found) > 1
    elif last.kind != "paragraph":
        breaks_off = False
    elif _DANGLES.search(words) and not re.search(r"\[E\d+\][,，]$", words):
        breaks_off = True
    else:
        # Thai has no full stops, and a caption such as "Table 2: Fares by route" needs none.
        is_sentence = word_count(words) >= _SENTENCE_WORDS and not re.match(r"[^.:：]{1,30}[:：]", words)
        ends_open = words[-1:].isalnum() and not (_CLOSED.search(words) or words.istitle())
        has_stops = _STOP.search(prose[: last.start]) or _STOP.search(words)
        breaks_off = bool(last.depth == 0 and is_sentence and ends_open and has_stops)
    return " ".join(plain_text(body.rstrip().rpartition("\n")[2]).split()[-8:])[-80:] if breaks_off else ""


def is_in_other_language(body: str, language: str) -> bool:
    """Quotations, tables, headings and code do not count: they often keep the language of a source."""
    return is_plainly_not_in(_QUOTED.sub(" ", LABEL.sub("", "\n".join(_own_prose(body)))), language)


def _own_prose(body: str) -> Iterator[str]:
    prose, quoted_to = mask(body), 0
    for block in blocks(body):
        if block.kind == "blockquote":
            quoted_to = max(quoted_to, block.end)
        elif block.kind == "paragraph" and block.start >= quoted_to:
            yield prose[block.start : block.end]
