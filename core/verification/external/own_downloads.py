"""Our own reports, as `check` is given them again: what they say of themselves goes, and no verdict is believed."""

import re
from typing import NamedTuple, get_args

from longdive.core.evidence import COMPUTED
from longdive.core.i18n import catalogue, phrase
from longdive.core.report.background import without_background_marks
from longdive.core.report.digest_notices import digest_notices
from longdive.core.text.markdown import MarkdownBlock, blocks, mask, splice, sub_prose
from longdive.core.verdicts import Verdict
from longdive.core.verification.external.own_citations import with_plain_numbers
from longdive.core.verification.external.own_paper import in_published_order
from longdive.core.verification.external.reference_lists import LINK
from longdive.core.verification.statements import plain

_ENTRY = re.compile(r"(?:- )?\[(\d{1,4})\] |(\d{1,4})\. ")
_CITES = re.compile(r"(?<!\\)\[\d{1,4}\]")
_LISTS = ("bullet_list", "ordered_list")
_OPENING_BLOCKS = 8


class OwnReport(NamedTuple):
    text: str
    quotes: dict[str, list[str]]  # By the number of their source.


def own_language(report: str) -> str | None:
    """That of the line of counts under its title. A report with no such line is someone else's."""
    opening = [plain(report[block.start : block.end]) for block in _outermost(report)[:_OPENING_BLOCKS]]
    return next((code for code in catalogue() if any(map(_counts(code).match, opening))), None)


def without_marks(report: str) -> OwnReport:
    """Anyone can call a claim background, so in any report those marks go, and what they covered is checked."""
    report = with_plain_numbers(without_background_marks(report))
    if not (language := own_language(ordered := in_published_order(report))):
        return OwnReport(report, {})
    report = ordered
    top = _outermost(report)
    words = [plain(report[block.start : block.end]).strip("#> ") for block in top]
    counts = next(index for index, text in enumerate(words) if _counts(language).match(text))
    said = _said_of_itself(language)
    cuts = [top[index] for index in range(counts + 1) if not top[index].rank and said.match(words[index])]
    if "".join(words[counts + 1 : counts + 2]).startswith(gaps := phrase(language, "gaps")):
        cuts += top[counts + 1 : counts + (3 if words[counts + 1] == gaps else 2)]

    titled = [index for index, text in enumerate(words) if text == phrase(language, "sources")]
    sources = titled[-1] if titled else len(top)
    if words[sources - 2] == phrase(language, "limits") and top[sources - 1].kind in _LISTS:
        limits = top[sources - 1]
        # A limit of ours cites a source only after a fixed phrase.
        cuts += [top[sources - 2]] + [
            item
            for item in blocks(report)
            if item.kind == "list_item" and limits.start <= item.start < limits.end
            if not _CITES.search(text := report[item.start : item.end]) or said.match(plain(text[2:]))
        ]
    end = top[sources].start if titled else len(report)
    entries, quotes, rest = _sources(report, top[sources + 1 :])
    body = "\n\n".join([splice(report[:end], ((cut.start, cut.end, "") for cut in cuts)), *rest])
    is_paper = not report.startswith("*", top[counts].start)  # There a mark has no sign.
    verdicts = "|".join(phrase(language, key) for key in (*get_args(Verdict), "cell_conflict"))
    body = re.sub(rf" ?⚠ \((?:{verdicts})\)" + (rf"| \((?:{verdicts})\)" if is_paper else ""), "", body)
    body = _with_literal_brackets(_unlinked(body), entries)
    if any(notice in words[:counts] for notice in digest_notices(language)):
        body = _as_quotes(body, entries)
    return OwnReport("\n\n".join([body, "## Sources", *entries.values()]) + "\n", quotes)


def is_calculation(entry: str) -> bool:
    """Whether an entry with no address is that of a run of code."""
    keys = "computed_by_code", "computed_from_source", "computed_from_sources", "computed_from_table"
    wordings = [_pattern(language.phrases[key]) for language in catalogue().values() for key in keys]
    return re.search("|".join([COMPUTED, *wordings]), entry) is not None


def _pattern(template: str) -> str:
    return ".+?".join(map(re.escape, re.split(r"\{\w+\}", template)))


def _outermost(report: str) -> list[MarkdownBlock]:
    return [block for block in blocks(report) if block.depth == 0]


def _counts(language: str) -> re.Pattern[str]:
    verdicts = "|".join(phrase(language, verdict) for verdict in get_args(Verdict))
    return re.compile(rf"{phrase(language, 'claims')} ?[:：] ?\d+ (?:{verdicts})")


def _said_of_itself(language: str) -> re.Pattern[str]:
    """How a notice or a limit opens: with a fixed sentence, or with a fixed label and a colon."""
    openings = []
    for text in catalogue()[language].phrases.values():
        pattern = _pattern(text)
        is_sentence = text.endswith((".", "。")) or re.search(r"[:：] ?\{", text)
        if len(re.findall(r"\w", re.sub(r"\{\w+\}", "", text))) > 1:
            openings.append(pattern if is_sentence else f"{pattern} ?[:：]")
    return re.compile("|".join(openings))


def _sources(
    report: str, listed: list[MarkdownBlock]
) -> tuple[dict[str, str], dict[str, list[str]], list[str]]:
    """The entries, the quotes that stand under them, and any other text, which someone has added."""
    entries, quotes, rest, number = dict[str, str](), dict[str, list[str]](), [], ""
    for block in listed:
        text = report[block.start : block.end].strip()
        if block.kind == "blockquote" and number:
            quotes.setdefault(number, []).append(text.removeprefix(">").strip().replace("<br>", "\n"))
            continue
        for line in text.split("\n") if _ENTRY.match(text) else [text]:
            if (entry := _ENTRY.match(line)) and not _CITES.search(LINK.sub("", line[entry.end() :])):
                number = entry[1] or entry[2]
                entries.setdefault(number, f"[{number}] {line[entry.end() :]}")  # An appendix names it again.
            else:
                rest.append(line)
    return entries, quotes, rest


def _with_literal_brackets(body: str, entries: dict[str, str]) -> str:
    """A quoted "[7]" comes before our own citation. With none after it, someone has typed it to cite."""

    def bracket(match: re.Match[str]) -> str:
        rest = match.string[match.end() :].partition("\n")[0]
        reach = re.split(r"[.!?。]\s", rest)[0] if match[1] in entries else rest
        return f"&#91;{match[1]}]" if _CITES.search(reach) else match[0]

    return sub_prose(re.compile(r"\\\[(\d+)\\?\]"), bracket, body)


def _as_quotes(digest: str, entries: dict[str, str]) -> str:
    """A digest's headings are its sources' titles, and a citation covers the paragraphs before it."""
    titles, edits = plain(" ".join(entries.values())).replace(" ", ""), []
    cited: list[str] = []
    for block in reversed(blocks(digest)):
        text = digest[block.start : block.end].rstrip()
        if block.rank and block.start:
            cited = []
            edits += [(block.start, block.end, "")] if plain(block.content).replace(" ", "") in titles else []
        elif block.kind == "paragraph" and (own := _CITES.findall(text)):
            cited = own
        elif block.kind == "paragraph" and cited:
            edits.append((block.start + len(text), block.start + len(text), f" {''.join(cited)}"))
    return splice(digest, edits)


def _unlinked(body: str) -> str:
    """Our citations are numbers. A link beside them is part of what the report says."""
    cuts = [
        (link.start(), link.end(), body[link.start("text") : link.end("text")])
        for line in re.finditer(r".+", mask(body))
        if _CITES.search(LINK.sub("", line[0]))
        for link in LINK.finditer(line.string, *line.span())
        if not link["image"]
    ]
    return splice(body, cuts)
