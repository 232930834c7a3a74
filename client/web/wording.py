"""Longdive's messages in the words of the web app.

Messages are written and stored for the command line, where they name flags, settings and commands. Here such a name
becomes the app's control for it. If there is none, only the operator can act, and the message says so.
"""

import html
import re
from collections.abc import Iterable

from markupsafe import Markup

from longdive.core.report.types import Report
from longdive.core.runs import Event
from longdive.core.settings import FIELDS

OPERATOR = "Only whoever runs this server can change that."
# By the name of a setting, flag or field of a request.
CONTROLS = {
    "question": "the question",
    "text": "the text",
    "docs": "“Your documents”",
    "documents": "“Your documents”",
    "kb": "“Knowledge base”",
    "mode": "“Mode”",
    "model": "“Model”",
    "output_language": "“Language”",
    "report_words": "“Length in words”",
    "max_cost": "the cost limit",
    "max_tokens": "the token limit",
    "max_minutes": "the time limit",
    "column": "“Columns”",
    "columns": "“Columns”",
    "row": "“Rows”",
    "rows": "“Rows”",
    "row_per_document": "a row for each document",
}
COMMANDS = {
    "answer": "“Answer”",
    "ask": "“Ask”",
    "cancel": "“Cancel run”",
    "continue": "“Continue”",
    "delete": "“Delete”",
    "finish": "“Finish now”",
    "follow-up": "“Follow up”",
    "kb": "“Knowledge”",
    "memory": "“Memory”",
    "refresh": "“Refresh”",
    "resume": "“Resume”",
    "revise": "“Revise”",
    "runs": "“History”",
    "status": "its page",
    "steer": "“Steer”",
    "table": "“Fill a table”",
}
# Where a name alone cannot be exchanged, since the app has another way to do it.
_PHRASES = {
    r"\n?Reply with `longdive answer [^`]*`\.": "",
    r"Go on with `longdive continue [^`]*`(, or `longdive steer [^`]*`)?\. ?": "",
    r" ?`longdive export [^`]*` writes (its notes|what was found)\.": "",
    r" ?`longdive kb add [^`]*--list-unread` lists them all\.": "",
    r", run (?=`longdive resume )": ", press ",
    r"Start one with (?=`longdive resume )": "Press ",
    r"Make one with `longdive kb add [^`]*`": "Make one on the page “Knowledge”",
    r"--[\w-]+ \(argument (\w+)\)": r"\1",
    r"\bmax_cost ([\d.]*\d(?:e-\d+)?)": r"the cost limit of $\1",
    r"\bmax_tokens ([\d,]*\d)": r"the token limit of \1",
    r"\bmax_minutes ([\d.]*\d)": r"the time limit of \1 min",
    r"\bresearcher_minutes \((\S+)\)": r"the \1 min that this server gives a researcher",
    r"\bmax_figures \((\d+)\)": r"this server's limit of \1 figures",
    r"\bmax_figures is 0": "This server lets no model look at figures",
    r" \((give --input-price and --output-price|takes_images)\)": "",
    r"Give --input-price .*? or use --max-tokens\.": "Use the token limit instead. Only whoever runs this server "
    "can give a price.",
    r"Add credit or raise the limit, or change \w+\.": "Only whoever runs this server can add credit.",
    r"Choose another with --model or .*? own setting\.": "Choose another “Model”.",
    r"(For a written report, set|Set) OPENAI_API_KEY or ANTHROPIC_API_KEY, or give --model provider:name\.": "Choose "
    "a “Model”. If none is offered, only whoever runs this server can add one.",
    r"(To add the web|To allow that), give --search-api [\w,-]+": r"\1, ask again with “Search” ticked",
    r" To wait for DuckDuckGo instead, give --search-api duckduckgo\.": "",
    r"Give --docs PATH, --kb NAME, --url URL, or a --search-api other than none": "Add “Your documents”, choose a "
    "“Knowledge base”, put a link in the question, or tick “Search” if it is offered",
    r"Give --docs PATH, --kb NAME or --url URL": "Add “Your documents”, or choose a “Knowledge base”",
    r"(give it|Give long text) with --docs": r"\1 under “Your documents”",
    r"that was not given with --docs": "that was not uploaded",
    r"give --mode thorough and a model": "choose “Thorough” and a “Model”",
    r"Try other words, other sources, or a lower --relevance-threshold": "Try other words or other sources",
    r"(Give --row, --rows or --docs|Name some with --row or --rows, or give --docs and --row-per-document)": "Under "
    "“Rows”, type them, give a file, or take a row for each document",
    r"Give --column another name": "Give the column another name",
    r", as in --row Acme": "",
    r"give a higher --max-cost": "ask whoever runs this server for a higher cost limit",
    r"Name one of your deployments, as in --model \S+": "Choose another “Model”.",
    r"Fetch it with `ollama pull`, or choose another with --model": "Choose another “Model”, or ask whoever runs this "
    "server to fetch it",
    r"\bmcp_servers\.(\S*\w)": r"the server's settings for \1",
}
_NAME = re.compile(
    r"`longdive (?P<command>[\w-]+)[^`]*`|longdive\[\w+\]|(?<![\w/.=-])"
    r"(?:--(?P<flag>[a-z][\w-]*)|(?P<setting>[a-z]+(?:_[a-z]+)+)|(?P<variable>[A-Z]+(?:_[A-Z]+)+))(?!\w|[./-]\w)"
)
_VARIABLE = re.compile(
    r"(LONGDIVE|TEMPORAL|OTEL|LANGSMITH|ANTHROPIC|AWS|AZURE|GOOGLE|SSL)_\w+|\w+_(KEY|TOKEN|URL|BASE|HOST|ENDPOINT|PROXY)"
)
_ADVICE = re.compile(
    r"(?i)((to|for|if) [^,]*, )?"
    r"(add|allow|check|choose|correct|create|fetch|fix|give|install|make|name|put|raise|run|set|start|try|unset|use) "
)
_OTHERS_WORDS = re.compile(r"“[^”]*”|\(HTTP \d+: [^\n]*?\)(?=\.|$)")
_BREAK = re.compile(r"((?<=[.?!]) +|\n|; )")
# These kinds of event tell what a user or a model wrote.
_CONTENT = ("plan", "brief", "round", "draft", "section", "checked", "memory", "review", "tool")


def in_app_words(message: str, subject: str = "") -> str:
    """A name that `subject` has is what the run is about, and stays. So does one that is quoted."""
    text, quoted = message, list[str]()

    def set_aside(match: re.Match[str]) -> str:
        quoted.append(match[0])
        return "\0"

    text = _OTHERS_WORDS.sub(set_aside, text.replace("\0", ""))
    for phrase, words in _PHRASES.items():
        text = re.sub(phrase, words, text)
    text = re.sub("\0", lambda _: quoted.pop(0), _without_names(text, subject))
    if text == message:
        return message
    return text.strip() if message[:1].isspace() or text[:1] == message[:1] else _capital(text.strip())


def event_in_app_words(event: Event, subject: str) -> str:
    if event.data.get("waiting_for") == "checkpoint":  # The page shows the rest while it holds.
        return event.text.partition("\n")[0]
    if event.data.get("waiting_for") == "answer":
        return asked_in_app_words(event.text, subject)
    return event.text if event.kind in _CONTENT else in_app_words(event.text, subject)


def asked_in_app_words(message: str, subject: str) -> str:
    """A question or a checkpoint. Its last line says how to reply, and one that speaks of the rest gives its cost."""
    *lines, how = message.split("\n")
    lines = [in_app_words(line, subject) if line.startswith("The other ") else line for line in lines]
    return "\n".join([*lines, in_app_words(how, subject)]).strip()


def report_in_app_words(page: Markup, report: Report) -> Markup:
    """The HTML of a report, in which Longdive has said what went wrong."""
    failures = [*(claim.reason for claim in report.claims), *(source.failure for source in report.sources)]
    messages = [
        message for message in {*report.gaps, *report.limits, *failures} if _NAME.search(message or "")
    ]
    text, subject = str(page), subject_of(report) if messages else ""
    for message in sorted(messages, key=len, reverse=True):
        text = text.replace(_as_html(message), _as_html(in_app_words(message, subject)))
    return Markup(text)


def subject_of(report: Report) -> str:
    return " ".join(
        [report.title, *(claim.text for claim in report.claims), *(e.quote for e in report.evidence)]
    )


def _as_html(text: str) -> str:
    return html.escape(text, quote=False).replace('"', "&quot;")


def _without_names(text: str, subject: str) -> str:
    def names(clause: str) -> list[re.Match[str]]:
        return [name for name in _NAME.finditer(clause) if _is_ours(name) and name[0] not in subject]

    pieces = ["", *_BREAK.split(text)]
    result, needs_operator, said = "", False, False
    for gap, clause in zip(pieces[::2], pieces[1::2], strict=True):
        found = names(clause)
        needs_operator |= not all(map(_control, found))
        # Advice that follows the operator's setting is about it too: "Set it anew."
        if needs_operator and _ADVICE.match(clause) and not (found and all(map(_control, found))):
            advice = "" if said else _advice(filter(None, map(_control, found)))
            result += ("." if gap == "; " else "") + (advice and (gap.strip("; ") or " ") + advice)
            said = True
            continue
        for name in reversed(found):
            words = _control(name) or _operators(name)
            is_first = not name.start() and gap != "; " and gap
            clause = clause[: name.start()] + (_capital(words) if is_first else words) + clause[name.end() :]
        result += f" {_capital(clause)}" if gap == "; " and result.endswith(".") else gap + clause
    return f"{result.rstrip('.')}. {OPERATOR}" if needs_operator and not said else result


def _is_ours(name: re.Match[str]) -> bool:
    if name["setting"]:
        return name["setting"] in FIELDS
    return not name["variable"] or bool(_VARIABLE.fullmatch(name["variable"]))


def _control(name: re.Match[str]) -> str | None:
    if name["command"]:
        return COMMANDS.get(name["command"])
    return CONTROLS.get((name["flag"] or name["setting"] or "").replace("-", "_"))


def _operators(name: re.Match[str]) -> str:
    return "the server's key" if name[0].endswith("_KEY") else "a setting of this server"


def _advice(controls: Iterable[str]) -> str:
    named = " or ".join(dict.fromkeys(controls))
    return f"Change {named}, or ask whoever runs this server." if named else OPERATOR


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
