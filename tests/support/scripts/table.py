"""Replies to the prompts that plan a table, fill its rows and judge its cells."""

import re

from tests.support.scripts.research import is_about_each, sources_in, subject, topic

FIGURE = re.compile(r"(?<![\w.,/-])\d+(?:,\d{3})*(?:\.\d+)?(?: [mb]illion|%)?(?![\w/-]|[.,]\d)")


def column(name, type="text", description="", **more):
    return {"name": name, "type": type, "description": description, "search": name, **more}


def plan_table(call):
    """Names after a colon in the question are its rows. Otherwise they are its documents, or are to be found."""
    question = call.tag("question")
    about, named = subject(question), re.split(r", | and ", question.partition(": ")[2].rstrip("?."))
    rows = [{"name": name, "documents": []} for name in named if name]
    per_document = not rows and is_about_each(call) and bool(call.tag("documents"))
    discovers = not (rows or per_document)
    own = re.findall(r"^- (.*?) \(", call.tag("columns"), re.M)
    return {
        "title": about,
        "language": "English",
        "brief": f"The first brief asks: {about}",
        "row_heading": "Subject",
        "columns": [column(name) for name in own]
        or [column("Figure", "number", about), column("Finding", "text", about)],
        "rows": rows,
        "per_document": per_document,
        "discover": about if discovers else "",
        "topics": [topic(about, "list")] if discovers else [],
    }


def revise_table(call):
    """It knows "add the column X", "drop the column X", "add the row X" and "drop the row X"."""

    def named(words):
        return re.findall(rf"{words} ([^;]+)", call.tag("steer"), re.I)

    return {
        "brief": f"The revised brief asks: {call.tag('brief').partition(': ')[2]}; {call.tag('steer')}",
        "columns": [column(name) for name in named("add the column")],
        "remove_columns": named("drop the column"),
        "rows": [{"name": name} for name in named("add the row")],
        "remove_rows": named("drop the row"),
    }


def columns_in(call):
    """Each as its number, its name, its type and its description."""
    found = re.findall(
        r"^(\d+)\. (.*?) \((text|number|date|boolean|choice\(.*?\))\)(?:: (.*))?$", call.tag("columns"), re.M
    )
    return [(int(number), *rest) for number, *rest in found]


def row_name(call):
    return call.tag("row").partition("\n")[0].partition(": ")[2]


def _stems(text):
    return {word[:5] for word in re.findall(r"[^\W\d]{4,}|[^\W\d\x00-\u2e7f]", text.lower())}


def _value(kind, line):
    if kind == "number":
        return next(iter(FIGURE.findall(line)), "")
    if kind == "date":
        return next(iter(re.findall(r"\b(?:19|20)\d\d\b", line)), "")
    if kind == "boolean":
        return "no" if re.search(r"\b(?:not?|never)\b", line, re.I) else "yes"
    if kind.startswith("choice"):
        return next((choice for choice in kind[7:-1].split(",") if choice.lower() in line.lower()), "")
    return line[:300]


def fill_row(call):
    """For each column, the sentence that shares most words with it, and then with the row."""
    lines, name, values = [pair for some in sources_in(call).values() for pair in some], row_name(call), []
    for number, title, kind, description in columns_in(call):
        wanted = _stems(f"{title} {description}")
        fitting = [(n, line) for n, line in lines if wanted & _stems(line) and _value(kind, line)]
        if fitting and f"{title} = " not in call.prompt:
            n, line = max(fitting, key=lambda pair: (name in pair[1], len(wanted & _stems(pair[1]))))
            values.append({"column": number, "sentences": [n], "value": _value(kind, line)})
    return {"values": values}


def judge_cells(call):
    numbers = re.findall(r"^(\d+)\. ", call.tag("cells"), re.M)
    return {"verdicts": [{"value": int(number), "verdict": "supported"} for number in numbers]}


SCRIPTS = {
    "You plan an evidence table": ("plan_table", plan_table),
    "The user has redirected an evidence table": ("revise_table", revise_table),
    "You fill one row": ("fill_row", fill_row),
    "You judge the values": ("judge_cells", judge_cells),
}
