"""The parts of a question that asks several things, each made to stand alone."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from longdive.core.no_model.query_match import Question, names_in
from longdive.core.no_model.request_words import Word, language_of, read_words
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import split_sentences
from longdive.core.text.words import is_unspaced, keywords

_BULLET = re.compile(r"^[ \t]*[-*•][ \t]+", re.MULTILINE)
_NUMBER = re.compile(r"(?<![^\s:：？。])[(（]?(\d{1,2}|[a-h])(?:[.)]\s+|[）、])")
_AFTER_QUESTION = re.compile(r"(?<=[?？])\s+")
_WEEKDAY = re.compile(r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?")
_YES_OR_NO = re.compile(r"(?:is|are|was|were|do|does|did|has|have|will)\b", re.IGNORECASE)
_AS_WELL = re.compile(r",? (?:as well as|along with|plus)(?= )")
_DO = ("do", "does", "did")  # In English these put the verb after the subject.
_EDGE = " ,，、;；:："


def split_question(question: str, most: int) -> list[str]:
    """The question as it is, if it asks one thing. Parts beyond the `most` go with the last."""
    language = language_of(question)
    lead, items = _list_items(question)
    parts: list[str] = []
    subject = ""
    for sentence in _sentences(lead) if not items else [lead]:
        if items or not _asks(sentence, language):
            subject = ", ".join(names_in(sentence)) or (subject if items else _subject(sentence, language))
            continue
        for clause in _clauses(sentence, language):
            subject = _add(parts, clause, subject, language)
    if items and not all(_asks(item, language) for item in items):
        # "Compare them on: 1. price 2. support" has one request for all of its items.
        parts = [f"{lead}: {item}" for item in items] if _asks(lead, language) else []
        items = [] if parts else items
    for item in items:
        subject = _add(parts, item, subject, language)
    parts = list(dict.fromkeys(parts))
    if len(parts) < 2:
        return [question]
    return parts if len(parts) <= most else [*parts[: most - 1], " ".join(parts[most - 1 :])]


def things_asked(question: str) -> list[str]:
    """The members of a list such as "the ferry's fare and the museum's hours", which may or may not stand alone.

    Empty unless the question is one request for such a list.
    """
    words = read_words(question, language_of(question))
    first = next((index for index, word in enumerate(words) if not word.roles or word.is_a("price")), 0)
    opening, rest = words[:first], words[first:]
    # "Are A and B both..." and "the film that A made and B praised" each ask one thing.
    is_request = opening[1:] and opening[0].is_a("wh", "opener", "filler") and not _YES_OR_NO.match(question)
    if not is_request or any(
        word.is_a("wh", "each", "two", "compare") or word.text == "that" for word in rest
    ):
        return []
    listed = _AS_WELL.sub(",", question[rest[0].start :]).rstrip("?？.。 ")
    groups = groupby(read_words(listed, language_of(question)), key=lambda word: word.is_a("and"))
    members = [list(group) for is_joint, group in groups if not is_joint]
    things = [listed[member[0].start : member[-1].end] for member in members]
    # Names alone are the subjects of one question: "the capitals of Chad and Mali".
    is_common = [any(not word.text.istitle() and _has_content([word]) for word in one) for one in members]
    return things if things[1:] and all(is_common) else []


def without_asides(question: str) -> str:
    """Only its sentences that ask for something, if any does: not "I have two offers" or "Keep it short"."""
    language = language_of(question)
    return " ".join(one for one in _sentences(one_line(question)) if _asks(one, language)) or question


def _add(parts: list[str], part: str, subject: str, language: str) -> str:
    """Adds it, with the earlier subject if it needs that. Returns the subject for the next."""
    words = read_words(part, language)
    if not _has_content(words):
        return subject
    if subject and _leans_back(part, words):
        bare = part.rstrip("?？.。 ")
        parts.append(f"{bare} ({subject}){part[len(bare) :].strip()}")
        return subject
    parts.append(part)
    return _subject(part, language)


def _list_items(question: str) -> tuple[str, list[str]]:
    """What stands before a list, and its items. Numbers make a list only if they count from the start."""
    marks = list(_BULLET.finditer(question))
    if len(marks) < 2:
        marks = []
        for mark in _NUMBER.finditer(question):
            if mark[1] in (str(len(marks) + 1), chr(ord("a") + len(marks))):
                marks.append(mark)
    if len(marks) < 2:
        return one_line(question), []
    ends = [*(mark.start() for mark in marks[1:]), len(question)]
    items = [one_line(question[mark.end() : end]).strip(_EDGE) for mark, end in zip(marks, ends, strict=True)]
    return one_line(question[: marks[0].start()]).strip(_EDGE), items


def _sentences(text: str) -> list[str]:
    return [part for unit in split_sentences(text) for part in _AFTER_QUESTION.split(unit.span.cut(text))]


def _asks(sentence: str, language: str) -> bool:
    words = read_words(sentence, language)
    opening = [word for word in words[:2] if word is words[0] or words[0].is_a("and", "function")]
    if is_unspaced(sentence):
        opening = words
    return sentence.endswith(("?", "？")) or any(
        w.is_a("wh", "opener", "summary", "compare") for w in opening
    )


def _clauses(sentence: str, language: str) -> Iterator[str]:
    """Cuts where a joint is followed by a new question, and both sides have something to ask about."""
    words, first = read_words(sentence, language), 0
    while words[first + 1 :] and words[first].is_a("and"):
        first += 1
    start = words[first].start if first else 0
    for index in range(first + 1, len(words)):
        if words[index - 1].is_a("and") and not words[index].is_a("and"):
            joint = index - 1
            while joint > first and words[joint - 1].is_a("and"):
                joint -= 1
            before, after = words[first:joint], words[index:]
            if _has_content(before) and _has_content(after) and _opens(before, words[joint:index], after):
                yield sentence[start : words[joint].start].strip(_EDGE) + "?" * sentence.endswith("?")
                first, start = index, words[index].start
    yield sentence[start:]


def _opens(before: Sequence[Word], joint: Sequence[Word], after: Sequence[Word]) -> bool:
    has_comma, has_and = not joint[0].text.isalpha(), joint[-1].text.isalpha()
    if is_unspaced(after[0].text):  # Its word for asking can stand anywhere in the clause.
        return has_comma and all(any(word.is_a("wh") for word in side) for side in (before, after))
    asking = [index for index, word in enumerate(before) if word.is_a("wh", "opener", "summary", "compare")]
    if not asking or asking[0] > 1:
        return False
    if joint[0].text == ";" or (has_comma and has_and):
        if any(word.is_a("opener", "summary", "compare") for word in after[:1]):
            return True
    elif has_and and before[0].is_a("summary", "compare") and after[0].is_a("opener"):
        return True
    # "At what time" opens with a preposition.
    wh = after[1] if after[1:] and after[0].roles == {"function"} and len(after[0].text) < 4 else after[0]
    wh = after[0] if after[0].is_a("wh") else wh
    if not wh.is_a("wh"):
        return False
    if (
        not has_and and joint[0].text != ";"
    ):  # After a comma alone it is a relative clause, unless a list goes on.
        return any(one.is_a("and") and one.text.isalpha() and two.is_a("wh") for one, two in pairwise(after))
    # "The man who built it and who died there" is one man.
    return all(word.text.casefold() != wh.text.casefold() for word in before[2:])


def _has_content(words: Sequence[Word]) -> bool:
    return any(not word.roles or word.is_a("price", "summary", "compare", "document") for word in words)


def _leans_back(part: str, words: Sequence[Word]) -> bool:
    """It has a pronoun with nothing before it to stand for, or only words that would fit any subject."""
    if names_in(part) or any(word.is_a("document", "each", "summary", "compare") for word in words):
        return False
    own = [word for word in words if not word.roles]
    if is_unspaced(part):  # These languages leave the pronoun out.
        return not own or any(word.is_a("pronoun", "wh") and word.start < own[0].start for word in words)
    for index, word in enumerate(words):
        if word.is_a("pronoun") and sum(not earlier.roles for earlier in words[:index]) < 3:
            return True
    return all(keyword.weight < 1 for keyword in Question(" ".join(w.text for w in own)).telling.keywords)


def _subject(part: str, language: str) -> str:
    """What it names, or else its telling words."""
    if language != "de" and (names := [name for name in names_in(part) if not _WEEKDAY.fullmatch(name)]):
        return ", ".join(names)
    words = read_words(part, language)
    own = [word for word in words if not word.roles]
    if language == "de":  # Its nouns have capitals.
        own = [word for word in own if word.text[0].isupper()] or own
    elif own[1:] and own[-1] is words[-1] and any(word.text in _DO for word in words):
        own.pop()
    elif own[1:] and words[0].text.casefold() == "who" and own[0] is words[1]:
        own.pop(0)
    if is_unspaced(part):
        return " ".join(keywords(own[0].text)) if own else ""
    telling = Question(" ".join(word.text for word in own)).telling.keywords
    return " ".join([keyword.word for keyword in telling if keyword.weight >= 1][:4])
