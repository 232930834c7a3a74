"""Every command, by its section of `longdive --help`.

A row is the name, `module:attribute` in `commands/`, and a summary. The attribute is a `@command` function, or
a `Typer` of them for a family such as `kb add`. Its module is imported only when the command is called.
"""

SECTIONS: dict[str, list[tuple[str, str, str]]] = {
    "Research": [
        ("ask", "research:ask", "Research a question and print a cited report."),
        ("table", "table:table", "Fill a table of many things, with a quote behind every cell."),
        ("solve", "solve:solve", "Solve a problem step by step, with checked tools."),
        ("revise", "revise:revise", "Change a finished report, and keep the rest word for word."),
        ("follow-up", "follow_up:follow_up", "Ask more, starting from a run's evidence."),
        ("refresh", "follow_up:refresh", "Update a report and say what changed, once or on a schedule."),
        ("check", "check:check", "Check each claim of any report against its sources."),
        ("resume", "research:resume", "Go on with a run that was interrupted or is waiting."),
    ],
    "Runs": [
        ("runs", "runs:runs", "List runs, newest first."),
        ("status", "runs:status", "Say where a run stands."),
        ("watch", "runs:watch", "Follow a run that another process serves."),
        ("show", "runs:show", "Print a run's report."),
        ("source", "source:source", "Open a report's source at a quote."),
        ("versions", "versions:versions", "List a report's revisions, refreshes and follow-ups."),
        ("diff", "versions:diff", "Print what changed between two versions of a report."),
        ("export", "export:export", "Write a run's files, or its report as PDF, Word and more."),
        ("inspect", "runs:inspect", "Open a run in Temporal's UI."),
        ("delete", "runs:delete", "Remove a run from the store."),
    ],
    "Steering": [
        ("steer", "steering:steer", "Redirect a run."),
        ("answer", "steering:answer", "Answer a run's question."),
        ("pause", "steering:pause", "Start no more model calls for now."),
        ("continue", "steering:continue_", "Leave a pause or a checkpoint."),
        ("finish", "steering:finish", "Write the report from what is there."),
        ("cancel", "steering:cancel", "End a run without a report, and keep its notes."),
    ],
    "Documents": [
        ("kb", "knowledge:kb", "Add, list, search and remove knowledge bases."),
    ],
    "Memory": [
        ("memory", "memory:app", "List, search or forget what runs have left in memory."),
    ],
    "Evaluation": [
        ("eval", "evaluation:evaluate", "Score Longdive on a set of tasks, beside a baseline."),
        ("compare", "evaluation:compare", "Put the scores of two evaluations side by side."),
    ],
    "Operation": [
        ("serve", "serve:serve", "Serve the web app and the HTTP API."),
        ("mcp", "mcp:mcp", "Serve Longdive as a tool for other agents."),
        ("worker", "admin:worker", "Serve the shared task queue."),
        ("doctor", "admin:doctor", "Check the setup, and say how to fix it."),
        ("trust", "trust:trust", "Let this folder's settings files name outside addresses."),
        ("down", "admin:down", "Stop the local Temporal server."),
    ],
}
