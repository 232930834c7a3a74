"""A model's Markdown made fit to publish: labels in one form, and no pointer outside the evidence.

Each step reads the parser's tree and splices the text, so all that it does not name stays as it was written.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Container

from pydantic import BaseModel

from longdive.core.i18n import phrase
from longdive.core.report.background import normalise_background
from longdive.core.report.citation_forms import normalise_citations
from longdive.core.report.defuse import defuse
from longdive.core.report.strip_html import drop_html
from longdive.core.report.strip_links import drop_addresses, link_edits
from longdive.core.report.strip_source_lists import source_lists
from longdive.core.text.markdown import (
    CITATIONS,
    HIDDEN,
    LABEL,
    as_citations,
    blocks,
    cited_labels,
    for_splitting,
    keep_only,
    mask,
    plain_text,
    splice,
    sub_prose,
)
from longdive.core.text.sanitize import one_line, printable
from longdive.core.text.sentences import split_sentences

# The terminal escapes that carry text of their own, such as a window title or a link.
_TERMINAL_STRING = re.compile(r"(?:\x1b[\]PX^_]|\x9d)[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)?|\x1b[()][0-~]")
_WRAPPER = re.compile(r"^(`{3,}|~{3,})(?:(?:markdown|md) *\n| *\n(?=# ))", re.MULTILINE | re.IGNORECASE)
_CHAT_CHARS = 400
_CITES = re.compile(r"\bE\d+[\])】]")
# Marks that point at footnotes and at a chatbot's own searches, and numbers hung on to a label.
_PSEUDO_CITATION = re.compile(
    r"(?:(?<=\S) )?(?:\[\^\d+\]|【\d+[†:][^】\n]*】)|(?P<kept>\[E\d+\])(?:\[[1-9][0-9]{0,2}\])+(?!\()"
)
_DIAGRAM = re.compile(r"[`~] *(?:mermaid|dot|graphviz|plantuml|d2)\b", re.IGNORECASE)
_PLAIN_FENCE = re.compile(r"[`~] *(?:text|txt|plain|plaintext)? *$", re.IGNORECASE)
_IN_CODE = re.compile(r"(?<=[^\s=,(:]) +(?:\[E\d+(?:, ?E\d+)*\] ?)*\[E\d+(?:, ?E\d+)*\]")
_SPACED_CITATIONS = re.compile(rf"(?:(?<=\S) )?{CITATIONS.pattern}")
_LEAD = re.compile(r"[ >]*(?:(?:[-*+]|\d+[.)]) +)?")


class CleanDraft(BaseModel):
    title: str = ""
    body: str
    labels: list[str] = []  # Cited in the body, in order.
    removed: list[str] = []  # Sentences taken out because they cited only labels that do not exist.
    unknown: list[str] = []


def clean_draft(
    text: str, labels: Collection[str], addresses: Container[str] = (), language: str = "en"
) -> CleanDraft:
    """Keep what a model wrote, less every link, image, tag, source list and citation of its own invention.

    Links to `addresses` stay. Where another stood, a remark in `language` says that it was removed.
    """
    known, draft = set(labels), CleanDraft(body="")
    removed = f"({phrase(language, 'link_removed')})"
    text = "\n".join(printable(_TERMINAL_STRING.sub("", text)).splitlines())
    text = drop_html(_close_fence(_unwrap(_trim(text))))
    text = drop_addresses(_drop_pointers(text, addresses, removed), addresses, removed)
    text = normalise_citations(_lift_labels(text, known, draft), known)
    text = sub_prose(_PSEUDO_CITATION, lambda match: match["kept"] or "", text)
    text = _drop_unknown(normalise_background(text), known, draft)
    text = sub_prose(re.compile(r"\n(?:[ \t]*\n){2,}(?!\x1a)"), _one_blank_line, text)
    draft.body = _trim(defuse(_close_fence(_trim(_take_title(text, draft))), addresses))
    draft.labels = cited_labels(draft.body)
    draft.unknown = list(dict.fromkeys(draft.unknown))
    return draft


def _drop_pointers(text: str, addresses: Container[str], removed: str) -> str:
    """Source lists and links go together, since a list may hold the definitions of links above it."""
    cuts = source_lists(text, addresses)
    edits = [
        edit
        for edit in link_edits(text, addresses, removed)
        if not any(start <= edit[0] < end for start, end in cuts)
    ]
    return splice(text, [*edits, *((*cut, "") for cut in cuts)])


def _lift_labels(text: str, known: set[str], draft: CleanDraft) -> str:
    """Labels in a diagram, in plain text or in a comment cite, so they move to a line below their block.

    Any other, as in `a[E1]` or `x = [E1]`, is code. A diagram loses a line that cites only invented labels.
    """
    edits = []
    for block in blocks(text):
        if block.kind != "fence":
            continue
        opening, *lines = re.compile(r".+\n?").finditer(text, block.start, block.end)
        is_diagram, lifted = _DIAGRAM.search(opening[0]), []
        for line in lines:
            for found in _IN_CODE.finditer(text, *line.span()):
                cited = re.findall(r"E\d+", found[0])
                is_remark = _PLAIN_FENCE.search(opening[0]) or re.search(
                    r"(?:^|\s)(?:#|//|--) ", text[line.start() : found.end()]
                )
                if is_diagram and _is_invented(re.findall(r"\bE\d+\b", line[0]), known):
                    draft.removed.append(one_line(line[0]))
                    draft.unknown += cited
                    edits.append((*line.span(), ""))
                    break
                if is_diagram or (is_remark and not _is_invented(cited, known)):
                    lifted += cited
                    edits.append((*found.span(), ""))
        if lifted:
            lead = re.sub(r"[^\s>]", " ", opening[0].partition(block.markup)[0])
            end = len(text[: block.end].rstrip("\n"))
            gap = "" if text[end:].startswith("\n\n") else f"\n{lead}".rstrip(" ")
            edits.append((end, end, f"\n{lead.rstrip()}\n{lead}{as_citations(lifted)}{gap}"))
    return splice(text, edits)


def _one_blank_line(match: re.Match[str]) -> str:
    in_code = match.string[match.start() - 1 : match.start()] == HIDDEN
    return match[0] if in_code else "\n\n"


def _trim(text: str) -> str:
    return re.sub(r"\A\s*\n", "", text).rstrip()


def _unwrap(text: str) -> str:
    """Some models put their whole reply in a fence, or say a few words to the user before and after it."""
    if not (opening := _WRAPPER.search(text)):
        return text
    fences = list(re.compile(rf"^{opening[1]}.*", re.MULTILINE).finditer(text, opening.end()))
    end, rest = fences[-1].span() if len(fences) % 2 else (len(text), len(text))
    before, inside, after = text[: opening.start()], text[opening.end() : end], text[rest:]
    if not _is_chat(before) or not (_CITES.search(inside) or (inside.startswith("#") and not before)):
        return text
    return inside if _is_chat(after) else text if before else inside + after


def _is_chat(text: str) -> bool:
    is_short = len(text) <= _CHAT_CHARS and not _CITES.search(text)
    return is_short and all(block.kind in ("paragraph", "hr") for block in blocks(text))


def _close_fence(text: str) -> str:
    """End a fence that was left open: before the next section if there is one."""
    fences = [
        block for block in blocks(text + "\n\n.") if block.kind == "fence" and block.end > len(text) + 2
    ]
    if not fences:
        return text
    section = text.find("\n\n## ", fences[0].start)
    end = section if section >= 0 else len(text)
    return f"{text[:end]}\n{fences[0].markup}{text[end:]}"


def _take_title(text: str, draft: CleanDraft) -> str:
    """Move a leading `# ` heading to the title. Any other becomes a section."""
    edits = []
    for block in blocks(text):
        if block.rank == 1 and block.markup == "#" and block.depth == 0:
            before = text[: block.start].strip()
            announces = before.rstrip("-\n").endswith((":", "：")) and _is_chat(before)  # "Here it is:"
            if draft.title or (before and not announces):
                edits.append((block.start, text.index("#", block.start), "#"))
            else:
                draft.title = plain_text(_SPACED_CITATIONS.sub("", block.content))
                edits.append((0, block.end, ""))
    return splice(text, edits)


def _drop_unknown(text: str, known: set[str], draft: CleanDraft) -> str:
    unknown = [label for label in cited_labels(text) if label not in known]
    if not unknown:
        return text
    draft.unknown += unknown
    prose = mask(text)
    cuts = []
    for block in blocks(text):
        if block.kind not in ("paragraph", "tr"):
            continue
        part = prose[block.start : block.end]
        if block.kind == "tr":
            spans = [(0, len(part))] if _is_invented(LABEL.findall(part), known) else []
        else:
            spans = _invented_sentences(part, known)
        for start, end in spans:
            sentence = text[block.start + start : block.start + end]
            draft.removed.append(one_line(sentence[_lead(sentence) :]))
            cuts.append((block.start + start, block.start + end, ""))
    return sub_prose(_SPACED_CITATIONS, lambda match: keep_only(match[0], known), splice(text, cuts))


def _is_invented(cited: list[str], known: set[str]) -> bool:
    return bool(cited) and known.isdisjoint(cited)


def _lead(text: str) -> int:
    """The length of the list or quote marker that the text opens with."""
    match = _LEAD.match(text)
    return match.end() if match else 0


def _invented_sentences(paragraph: str, known: set[str]) -> list[tuple[int, int]]:
    """Spans of the sentences that cite only unknown labels. A label after a full stop belongs before it."""
    lead, length = _lead(paragraph), len(paragraph.rstrip())
    words = for_splitting(paragraph)
    starts = [lead, *(lead + sentence.start for sentence in split_sentences(words[lead:])[1:])]
    cited = defaultdict(list)
    for label in LABEL.finditer(paragraph):
        cited[bisect_right(starts, label.start()) - 1].append(label[1])
    invented = [index for index, labels in cited.items() if _is_invented(labels, known)]
    if len(invented) == len(starts):
        return [(0, len(paragraph))]
    ends = [*starts[1:], length]
    spans = [(starts[index], ends[index]) for index in invented]
    if spans and spans[-1][1] == length:
        spans[-1] = (len(paragraph[: spans[-1][0]].rstrip()), length)
    return spans
