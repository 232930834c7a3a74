"""Replies to the prompts of a revision. It knows to shorten, add, remove and drop; any other instruction rewords."""

import re

from tests.support.scripts.research import sentences, topic


def plan_revision(call):
    found = re.findall(r"^=== Section (\d+) \((.*)\)\n(.*)", call.tag("report"), re.M)
    sections = {
        int(number): (int(re.search(r"\d+", size)[0]), first.lstrip("# "))
        for number, size, first in found
        if "table" not in size
    }
    named = re.findall(
        r"\d+", "".join(re.findall(r"^The user allows changes only to (.*)", call.prompt, re.M))
    )
    reply = {"change": [], "add": [], "remove": [], "drop_sources": [], "topics": [], "new_items": []}
    table = {"rows": [], "remove_rows": []}
    for part in re.split(r" and |\n\nThen the user added: ", call.tag("steer")):
        verb, _, what = part.strip().rstrip(".").partition(" ")
        verb, own = verb.lower(), meant(call, what, sections, named)
        if verb in ("drop", "remove") and (number := re.search(r"source (\d+)", what)):
            reply["drop_sources"].append(int(number[1]))
        elif verb in ("drop", "remove") and what in call.tag("rows").split("; "):
            table["remove_rows"].append(what)
        elif verb in ("drop", "remove"):
            reply["remove"] += own[-1:]
        elif "which code adds" in call.prompt and verb != "shorten":
            continue
        elif verb == "add" and call.tag("rows"):
            table["rows"].append({"name": what, "documents": documents(call, what)})
        elif verb == "add":
            reply["add"].append({"heading": what, "instruction": part})
            if f"Researched, so it needs no topic: {what}" not in call.prompt:
                reply["new_items"].append(what)
                item = len(call.tag("checklist").splitlines()) + len(reply["new_items"])
                research = {"question": what, "items": [item], "documents": documents(call, what)}
                reply["topics"].append(topic(what, "facts", 1) | research)
        else:
            words = {n: sections[n][0] // 2 if verb == "shorten" else 0 for n in own}
            reply["change"] += [{"section": n, "instruction": part, "words": words[n]} for n in own]
    return reply | ({"table": table} if call.tag("rows") else {})


def meant(call, what, sections, named):
    """The sections that the user allows, selects or speaks of, or else all."""
    selected = " ".join(call.tag("source").split()[:5])
    texts = dict(re.findall(r"^=== Section (\d+) (.*?)(?=^===|\Z)", call.tag("report"), re.M | re.S))
    choices = [
        [int(number) for number in named or re.findall(r"section (\d+)", what)],
        [n for n in sections if selected and selected in texts[str(n)]][-1:],
        [max(sections)] * ("last" in what),
        [n for n, (_, heading) in sections.items() if n and heading.lower() in what.lower()],
        list(sections),
    ]
    return next(filter(None, ([n for n in some if n in sections] for some in choices)), [])


def documents(call, name):
    listed = re.findall(r"^(\d+)\W(.*)", call.tag("documents"), re.M)
    return [int(number) for number, line in listed if name.lower() in line.lower()]


def revise(call):
    """Cuts sentences from the end, takes out outdated ones, and adds new notes. Else it reorders."""
    heading = "".join(re.findall(r"^Write the section: (.*)", call.prompt, re.M))
    text = call.tag("source").partition("\n")[2].strip() if heading else call.tag("source")
    kept, outdated = re.split(r"(?<=[.。])\s+(?!\[E)", text), call.tag("findings")
    kept = [one for one in kept if one and (re.search(r"\[E\d+\]", one) or not outdated)]
    new = re.findall(
        r"\[E\d+\]", "".join(re.findall(r"^New since the text was written: (.*)", call.prompt, re.M))
    )
    aim = re.search(r"^Length: about (\d+) words", call.prompt, re.M)
    if not text or not kept:
        kept = [one for one in sentences(call) if not new or any(label in one for label in new)][:5]
    elif aim:
        while kept[1:] and len(" ".join(kept).split()) > int(aim[1]):
            kept.pop()
    elif not outdated and "What falls to you" not in call.prompt:
        return "NONE"
    elif not outdated:
        kept = [*kept[1:], kept[0]] if kept[1:] else ["In short:", *kept]
    body = " ".join(kept) or "The sources say nothing on this."
    return f"## {heading}\n\n{body}" if heading else body


SCRIPTS = {
    "You plan the revision of a finished": ("plan_revision", plan_revision),
    "You change one part of a finished": ("revise", revise),
}
