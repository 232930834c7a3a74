"""The report that needs no model: the best quotes, in the order a reader wants them."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from urllib.parse import unquote

from longdive.core.evidence import Note, Sentence, Snapshot, Span
from longdive.core.i18n import phrase
from longdive.core.no_model.multihop import is_chain, order_findings
from longdive.core.no_model.query_match import Question
from longdive.core.no_model.quote_selection import is_example_for
from longdive.core.report.source_names import shown_urls
from longdive.core.research.note_selection import merge_notes
from longdive.core.research.types import Brief, ByDocument
from longdive.core.sources.editions import Editions
from longdive.core.text.sanitize import one_line, printable
from longdive.core.text.sentences import layout_of
from longdive.core.text.table_headers import TableHead, cells_of, head_of
from longdive.core.text.words import detect_language, word_count

_QUOTES = 10
_QUOTES_WHEN_SIMPLE = 5
_QUOTES_AN_OPENING = 2
_INLINE_CODE = re.compile(r"(?<!`)(`[^`\n|]{1,300}`)(?!`)")
# Of two brackets only the first is escaped, since `\[ \]` is a formula.
_MARKUP = re.compile(r"[\\`*\[<~]|&(?=#?\w{1,32};)|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@(?=\w)")
_BLOCK_START = re.compile(r"^(?=[#>+=|-])")
_SLUG = re.compile(r"[a-z]+(?:-[\w.]+){2,}")  # An anchor standing in for a heading.
_ITEM = re.compile(r"[-*+•] |\d{1,3}[.)] ")


def write_digest(
    question: str,
    notes: Sequence[Note],
    snapshots: Mapping[str, Snapshot],
    *,
    words: int,
    topics: Mapping[str, str],
    plan: Brief | None = None,
) -> str:
    """Markdown with no title, of about `words` at most. Each quote is followed by its note's label.

    The headings are the sources' own, or the topics', with the sources' dates.
    """
    planned = {topic.id: topic for topic in plan.topics} if plan else {}
    language = plan.language if plan else detect_language(question)
    by_rule = all(note.point.endswith(note.quote) for note in notes)
    # A part of the question has its own answer, even if that repeats another's or is empty.
    parts = {id: topic for id, topic in planned.items() if (topic.by_document or topic.items) and by_rule}
    by_topic: dict[str, list[Note]] = {topic_id: [] for topic_id in [*planned, *topics]}
    for note in [
        *(note for note in notes if note.topic_id in parts),
        *merge_notes([note for note in notes if note.topic_id not in parts], snapshots),
    ]:
        by_topic.setdefault(note.topic_id, []).append(note)
    by_topic = {id: found for id, found in by_topic.items() if found or (id in parts and id in topics)}
    editions = Editions([snapshots[note.snapshot_id] for found in by_topic.values() for note in found])
    level = "###" if len(by_topic) > 1 else "##"
    blocks: list[str] = []
    for topic_id, found in by_topic.items():
        title, part = topics.get(topic_id, question), parts.get(topic_id)
        if len(by_topic) > 1:
            blocks.append(_heading("##", title))
        if part and part.by_document and found:
            blocks += _by_document(part.by_document, found, snapshots, level, language)
        elif not found:
            blocks.append(_nothing_on(title, language))
        else:
            asked = part.question if part else title if len(by_topic) > 1 else question
            # After each quote, what other editions say in its place, however short the digest is meant to be.
            quoted: list[Note] = []
            for note in _choose(asked, found, snapshots, words // len(by_topic)):
                quoted += [one for one in [note, *editions.rivals(note, found)] if one not in quoted]
            blocks += _sections(quoted, snapshots, level, language)
    return "\n\n".join(blocks)


def quote_section(
    heading: str,
    question: str,
    notes: Sequence[Note],
    snapshots: Mapping[str, Snapshot],
    words: int,
    language: str,
) -> str:
    """One section of a written report, or with no heading its opening."""
    chosen = _choose(f"{heading} {question}", notes, snapshots, words)
    if not heading:
        return "\n\n".join(_quote(note, snapshots[note.snapshot_id]) for note in chosen[:_QUOTES_AN_OPENING])
    return "\n\n".join([_heading("##", heading), *_sections(chosen, snapshots, "###", language)])


def _by_document(
    task: ByDocument, notes: Sequence[Note], snapshots: Mapping[str, Snapshot], level: str, language: str
) -> Iterator[str]:
    """Each document under its name. Where there are several subjects, the documents stand under each."""
    names = _document_names([snapshots[id] for id in dict.fromkeys(note.snapshot_id for note in notes)])
    by_subject: dict[str, dict[str, list[Note]]] = {subject: {} for subject in ["", *task.subjects]}
    for note in notes:
        own = by_subject.setdefault(note.why, {}).setdefault(note.snapshot_id, [])
        own += [] if any(map(note.overlaps, own)) else [note]
    yield from (_nothing_on(subject, language) for subject in task.subjects if not by_subject[subject])
    for subject, by_document in by_subject.items():
        is_headed = bool(subject and by_document) and task.subjects != [subject]
        if is_headed:
            yield _heading(level, subject)
        for id, name in names.items():
            if id in by_document:
                yield _heading(level + "#" * is_headed, name)
                yield from (
                    _quote(note, snapshots[id]) for note in sorted(by_document[id], key=lambda n: n.span)
                )
            elif by_document and subject in task.subjects:
                yield from (_heading(level + "#" * is_headed, name), _nothing_on(subject, language))


def _document_names(documents: Sequence[Snapshot]) -> dict[str, str]:
    """By snapshot: the title, with the file's name where that is needed to tell which is meant."""
    files, titles = shown_urls(d.url for d in documents), Counter(d.title for d in documents)
    names = {}
    for document in documents:
        file, title = one_line(unquote(files[document.url]), 60), one_line(document.title, 120)
        title = title if any(map(str.isalpha, title)) else ""
        # The title of a PDF is often a guess.
        is_clear = title and titles[document.title] == 1 and not file.lower().endswith(".pdf")
        name = title if is_clear else " · ".join(dict.fromkeys(filter(None, [file, title])))
        names[document.id] = name + (f" ({document.published})" if document.published else "")
    return names


def _heading(level: str, text: str) -> str:
    """It opens with a capital, unless its first word may be a name from code."""
    first = text.partition(" ")[0].rstrip(",").replace("-", "")
    text = text[0].upper() + text[1:] if first.isalpha() and first.islower() else text
    return f"{level} {_plain(one_line(text, 200)).replace('#', '&#35;')}"


def _nothing_on(subject: str, language: str) -> str:
    return f"*{_plain(phrase(language, 'topic_empty', topic=one_line(subject, 200)))}*"


def _choose(
    question: str, notes: Sequence[Note], snapshots: Mapping[str, Snapshot], words: int
) -> list[Note]:
    """A question that one quote answers gets a few; one that takes several sources gets more."""
    by_rule = all(note.point == note.quote for note in notes)
    findings = order_findings(question, notes, snapshots, 2 * _QUOTES if by_rule else len(notes))
    if not by_rule:  # A model has judged each of these worth keeping.
        most, slack = len(findings), math.inf
    elif is_chain(Question(question), findings[:4]):
        most, slack = _QUOTES, 1.2
    else:
        most, slack = _QUOTES_WHEN_SIMPLE, 0.27
    chosen: list[Note] = []
    subjects: set[str] = set()
    for finding in findings:
        note, length = finding.note, word_count(finding.note.quote)
        is_new_subject = finding.is_named and finding.subject not in subjects
        adds = is_new_subject or finding.worth >= findings[0].worth_alone - slack * (
            findings[0].note.confidence or 1
        )
        adds = adds or is_example_for(note, findings[0].note, snapshots)
        fits = adds and len(chosen) < most and length <= words
        if not chosen or (fits and not any(map(note.overlaps, chosen))):
            chosen.append(note)
            subjects.add(finding.subject)
            words -= length
    return chosen


def _sections(
    notes: Sequence[Note], snapshots: Mapping[str, Snapshot], level: str, language: str
) -> Iterator[str]:
    """Quotes from one section of a source go together, where the best of them ranks."""
    sections: dict[tuple[str, str], list[Note]] = {}
    for note in notes:
        snapshot = snapshots[note.snapshot_id]
        path = [part for part in layout_of(snapshot).path_at(note.span.start) if not _SLUG.fullmatch(part)]
        parts = [one_line(part, 100) for part in (snapshot.title or snapshot.url, *path[-1:])]
        heading = parts[0] if parts[-1] in parts[0] else " › ".join(parts)
        heading += f" ({snapshot.published})" if snapshot.published else ""
        sections.setdefault((snapshot.id, heading), []).append(note)
    for (snapshot_id, heading), found in sections.items():
        if any(heading == other and id != snapshot_id for id, other in sections):
            heading += (
                f" · {one_line(unquote(snapshots[snapshot_id].url.rstrip('/').rpartition('/')[2]), 60)}"
            )
        yield f"{level} {_plain(heading).replace('#', '&#35;')}"
        for note in found:
            yield _quote(note, snapshots[snapshot_id])
            if note.superseded:
                yield f"*{phrase(language, 'superseded', date=note.superseded)}*"


def _quote(note: Note, snapshot: Snapshot) -> str:
    layout, text = layout_of(snapshot), snapshot.text

    def kind(unit: Sentence) -> object:
        return "code" if layout.is_code(unit.start) else layout.table_at(unit.start)

    blocks: list[str] = []
    ends_in_prose = False
    for key, group in groupby((layout.sentences[i] for i in layout.overlapping(note.span)), key=kind):
        units = list(group)
        span = Span(max(units[0].start, note.span.start), min(units[-1].end, note.span.end))
        part = span.cut(text)
        ends_in_prose = key is None
        if key == "code":
            blocks.append(_code(part))
        elif key:
            head = head_of(snapshot, span)
            is_said = all(words in note.quote for words in head.scale)
            blocks += [] if is_said else [_prose(head.scale_line)]
            blocks.append(_table(head, part) if head.header else _prose(f"{head.label} {part}"))
        else:
            blocks.append(_prose(part))
    body = "\n\n".join(blocks or [_prose(note.quote)])
    label = f"[{note.label}]"
    lines = (f"{body} {label}" if ends_in_prose else f"{body}\n\n{label}").split("\n")
    return "\n".join(f"> {line}".rstrip() for line in lines)


def _prose(text: str) -> str:
    """Paragraphs and list items keep their breaks; other line breaks are only wrapping."""
    paragraphs = []
    for paragraph in text.split("\n\n"):
        lines: list[list[str]] = []
        for line in filter(None, map(one_line, paragraph.split("\n"))):
            if not lines or _ITEM.match(line):
                lines.append([])
            lines[-1].append(line)
        paragraphs.append("\n".join(_line(" ".join(parts)) for parts in lines))
    return "\n\n".join(filter(None, paragraphs))


def _line(text: str) -> str:
    marker = item[0] if (item := _ITEM.match(text)) else ""
    return marker + _BLOCK_START.sub(r"\\", _plain(text.removeprefix(marker)))


def _code(text: str) -> str:
    lines = printable(text).splitlines()
    code = "\n".join(line for line in lines if not line.lstrip().startswith(("```", "~~~")))
    return f"```\n{code}\n```"


def _table(head: TableHead, rows: str) -> str:
    rows = head.label + rows.removeprefix("|") if head.label else rows
    cells = [
        [_plain(one_line(cell.replace("\\|", "|"))).replace("|", "\\|") for cell in cells_of(row)]
        for row in [*head.header, *rows.split("\n")]
        if row.strip()
    ]
    cells.insert(1, ["---"] * len(cells[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _plain(text: str) -> str:
    """Text that Markdown shows as it is. Inline code stays code."""
    parts = _INLINE_CODE.split(text)
    parts[::2] = [_MARKUP.sub(r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)
