"""Replies to the prompts of a research run."""

import json
import re
from itertools import cycle, islice

ANGLES = ["background", "mechanism", "evidence", "limits"]
REPORT_CHARS = 6000


def subject(text):
    return " ".join(re.findall(r"\w+", text)[:12])


def topic(about, angle, count=3):
    queries = [
        f"{about} {angle} {word}" for word in ("overview", "figures", "history", "examples", "reviews")
    ]
    return {"title": angle.capitalize(), "question": f"{about} {angle}", "queries": queries[:count]}


def own_items(call):
    """The numbers of the checklist items that the prompt gives to its reader, or else of all."""
    named = re.search(r"^Your items of the checklist: (.*)", call.prompt, re.M)
    numbers = named[1].split() if named else re.findall(r"^(\d+)\. ", call.tag("checklist"), re.M)
    return [int(number) for number in numbers]


def is_about_each(call):
    return bool(re.search(r"\b(each|every|all|these)\b", call.tag("question"), re.I))


def limits_in(text):
    banned = re.findall(r"(?:not use|without using|exclude) (\S+\.\S*[^\s.,?])", text, re.I)
    return {
        "published_from": "".join(re.findall(r"published (?:since|from) (\d{4}(?:-\d\d)*)", text)[:1]),
        "published_to": "".join(re.findall(r"up to (\d{4}(?:-\d\d)*)", text)[:1]),
        "exclude_domains": [source for source in banned if "/" not in source],
        "exclude_urls": [source for source in banned if "/" in source],
    }


def source_limits(call):
    return json.loads(call.tag("data") or "{}") | {
        k: v for k, v in limits_in(call.tag("question")).items() if v
    }


def compared(call):
    """For "Compare A, B and C on X and Y"."""
    asked = re.match(r"compare (.+?) (?:on|by) (.+?)[.?]?$", call.tag("question"), re.I)
    if not (asked and "`table`" in call.system):
        return {}
    rows, columns = (
        [{"name": name} for name in re.split(r", (?:and )?| and ", part)] for part in asked.groups()
    )
    return {"table": {"row_heading": "Subject", "rows": rows, "columns": columns}, "each_document": False}


def plan(call):
    about = subject(call.tag("question"))
    words = int(given[1]) if (given := re.search(r"about (\d+) words in all", call.system)) else 1000
    answers = "".join(f" ({answer})" for answer in re.findall(r"^The user answered: (.*)", call.prompt, re.M))
    return {
        "clarifying_question": "",
        "title": about,
        "language": "Chinese" if re.search(r"[\u4e00-\u9fff]", about) else "English",
        "brief": f"The first brief asks: {about}{answers}",
        "assumptions": "",
        "limits_sources": any(limits_in(call.tag("question")).values()),
        "each_document": is_about_each(call) and bool(call.tag("documents")),
        "outline": [
            {
                "heading": angle.capitalize(),
                "purpose": f"the {angle}",
                "items": [n],
                "words": words // len(ANGLES),
            }
            for n, angle in enumerate(ANGLES, 1)
        ],
        "checklist": [f"The {angle}" for angle in ANGLES],
        "topics": [topic(about, angle) | {"items": [n]} for n, angle in enumerate(ANGLES, 1)],
    } | compared(call)


def revise_brief(call):
    asked = call.tag("brief").partition(": ")[2]
    return {
        "brief": f"The revised brief asks: {asked}; {call.tag('steer')}",
        "limits_sources": any(limits_in(call.tag("steer")).values()),
        "stop_topics": [],
        "topics": [],
    }


def note(number, line, items):
    return {
        "first": number,
        "last": number,
        "point": line,
        "why": "On topic",
        "confidence": 0.9,
        "checklist": items,
    }


def sources_in(call):
    """By number, each as its numbered sentences."""
    sources = re.findall(r"^<source (\d+)>.*?\n(.*?)^</source>", call.prompt, re.M | re.S)
    return {
        int(n): [(int(k), line) for k, line in re.findall(r"^(\d+): (.*)", text, re.M)] for n, text in sources
    }


def images_in(call):
    """Asks for the first two, where any are offered."""
    numbers = [int(number) for number in re.findall(r"^\[image (\d+), page", call.prompt, re.M)]
    return {"images": numbers[:2]} if numbers else {}


def look(call):
    """It cannot see, so it says what it was told of the image."""
    text = f"An image of {len(call.image):,} bytes stands at this place: {subject(call.tag('data'))}."
    return {"blocks": [{"text": text, "rows": []}]}


def entries(call):
    """For a table's rows: the first long word of each sentence with a year, until five things are known."""
    known = re.findall(r"[^;\s][^;]*", "".join(re.findall(r"look for others: (.*)", call.prompt)))
    found = {}
    for number, line in (pair for lines in sources_in(call).values() for pair in lines):
        word = re.search(r"\b[^\W\d]{5,}", line)
        if word and re.search(r"\b(?:19|20)\d\d\b", line) and len({*known, *found}) < 5:
            found.setdefault(word[0].title(), note(number, line, [1]) | {"entry": word[0].title()})
    return list(found.values())


def lists_rows(call):
    return "Only the checklist's list is wanted" in call.system


def read_part(call):
    """From each source, the sentences with a figure that share most with the topic: one for each item."""
    if lists_rows(call):
        return {"notes": entries(call)}
    wanted, items = set((call.tag("topic") or call.tag("question")).lower().split()), own_items(call)
    known, notes = set(re.findall(r"^- (.*)", call.prompt, re.M)), []
    for lines in sources_in(call).values():
        ranked = sorted(
            (pair for pair in lines if pair[1] not in known),
            key=lambda pair: (not re.search(r"\d", pair[1]), -len(wanted & set(pair[1].lower().split()))),
        )
        best = sorted(ranked[: len(items) or 1])
        notes += [note(*pair, items[turn : turn + 1]) for turn, pair in enumerate(best)]
    return {
        "notes": notes[: int(re.search(r"(?:Stop at|at most) (\d+)", call.system)[1])],
        "elsewhere": "",
        **images_in(call),
    }


def choose_sections(call):
    """The unread entries that show a match, or else the first."""
    unread = re.findall(r"^(\d+)\. (?!\(read\))(.*)", call.prompt.partition("<contents>")[2], re.M)
    return {"entries": [int(number) for number, text in unread if "«" in text][:8] or [int(unread[0][0])]}


def read(call):
    """One note from each of the best sources: the sentence with a figure that shares most with the topic."""
    about = call.tag("topic")
    wanted, known = set(about.lower().split()), set(re.findall(r"^- (.*)", call.prompt, re.M))
    sources, notes = sources_in(call), []
    for shown in sources.values():
        lines = [(number, line) for number, line in shown if line not in known]
        if lines and len(notes) < 5:
            number, line = max(lines, key=lambda pair: len(wanted & set(pair[1].lower().split())))
            known.add(line)
            notes.append(note(number, line, own_items(call)))
    notes = entries(call) if lists_rows(call) else notes
    more = not lists_rows(call) and "Already noted" not in call.prompt and "Further steps" in call.prompt
    return {
        "scores": [{"source": number, "score": 0.9} for number in sources],
        "notes": notes,
        "reflection": "More detail would help." if more else "Nothing is missing.",
        "findings": notes[0]["point"] if notes else "",
        "queries": [f"{about} {word}" for word in ("details", "studies", "criticism")] if more else [],
        "read_more": [],
        "links": [],
        **images_in(call),
    }


def supervise(call):
    return {"reflection": "The checklist is covered.", "open": [], "outline": [], "thesis": "", "topics": []}


def sentences(call):
    """Each quote in the prompt as a cited sentence."""
    quotes = re.findall(r"^\[(E\d+)\][^«]*«(.*?)»", call.prompt, re.M | re.S)
    return [f"{' '.join(quote.split()).rstrip('.。')} [{label}]." for label, quote in quotes]


def filled(call, words):
    """A sentence from each source, and then others up to that length."""
    found, sources = sentences(call), re.split(r"^From ", call.prompt.partition("<notes>")[2], flags=re.M)
    firsts = {label for text in sources for label in re.findall(r"^(\[E\d+\])", text, re.M)[:1]}
    kept = []
    for sentence in sorted(found, key=lambda sentence: sentence.rpartition(" ")[2][:-1] not in firsts):
        is_first = sentence.rpartition(" ")[2][:-1] in firsts
        if kept and sum(len(text.split()) for text in [*kept, sentence]) > words * (1.3 if is_first else 1):
            break
        kept.append(sentence)
    return kept


def write(call):
    if not (found := sentences(call)):
        return "There is nothing to write from."
    chars = min(REPORT_CHARS, 6 * int(re.search(r"about (\d+) words", call.system)[1]))
    share = min(len(found), max(1, chars // len(ANGLES) * len(found) // sum(map(len, found))))
    firsts = filled(call, chars // 6) if is_about_each(call) else found
    turns = cycle(firsts + [sentence for sentence in found if sentence not in firsts])
    sections = [f"## {angle.capitalize()}\n\n{' '.join(islice(turns, share))}" for angle in ANGLES]
    return "\n\n".join([f"# {subject(call.tag('question'))}", found[-1], *sections])


def write_section(call):
    heading = call.prompt.rpartition("Write the section: ")[2].partition(" | ")[0]
    words = int(re.search(r"^Length: about (\d+) words", call.prompt, re.M)[1])
    return f"## {heading}\n\n{' '.join(filled(call, words)) or 'The sources say nothing on this.'}"


def write_opening(call):
    first = re.search(r"^[^#\n].*?\[E\d+\]\.", call.tag("report"), re.M)[0]
    return f"# {subject(call.tag('question'))}\n\n{first}"


def rewrite(call):
    named = re.findall(r"Write just the section “(.*)”", call.prompt)
    headings = named or re.findall(r"^- Weak section: (.*)", call.prompt, re.M) or ["Further evidence"]
    return "\n\n".join(f"## {heading}\n\nTo be exact:\n\n{sentences(call)[-1]}" for heading in headings)


def condense(call):
    return "\n".join(f"- {sentence}" for sentence in sentences(call)[:3])


def review(call):
    demands = re.findall(
        r"^(\d+)\. ", call.prompt.partition("Demands on the report:")[2].partition("<notes>")[0], re.M
    )
    return {
        "assessment": "It answers the brief.",
        "items": [{"item": number, "grade": "answered"} for number in own_items(call)],
        "demands": [{"demand": int(number), "grade": "met"} for number in demands],
        "needs_more_research": False,
        "approved": True,
    }


SCRIPTS = {
    "You plan research": ("plan", plan),
    "The user has redirected research": ("revise_brief", revise_brief),
    "You research one topic": ("read", read),
    "You take notes from sources": ("read_part", read_part),
    "You write down what an image": ("look", look),
    "You choose what to read": ("choose_sections", choose_sections),
    "You read what a user says": ("source_limits", source_limits),
    "You supervise research": ("supervise", supervise),
    "You write a research report": ("write", write),
    "You write one section": ("write_section", write_section),
    "You write the opening": ("write_opening", write_opening),
    "You revise a research report": ("rewrite", rewrite),
    "You condense research notes": ("condense", condense),
    "You review a research report": ("review", review),
}
