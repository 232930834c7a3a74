"""What a terminal is shown, drawn with rich. Text from outside is only ever a `Text`, never markup."""

from collections import Counter
from io import StringIO

from rich.console import Console, Group, RenderableType
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from longdive.client.cli.format import gauges, rows_done, state
from longdive.core.runs import ResearcherProgress, RunStatus
from longdive.core.table.progress import is_of_a_row, without_idle_rows
from longdive.core.text.sanitize import one_line

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MARKS = {
    "running": (SPINNER[0], "cyan"),
    "queued": ("·", "bright_black"),
    "lost": ("✗", "red"),
    "unfinished": ("■", "yellow"),
    "stopped": ("■", "yellow"),
    "done": ("✓", "green"),
}
_MAX_WIDTH = 120


def ansi(drawing: RenderableType, width: int, *, color: bool = True) -> str:
    console = Console(
        file=(file := StringIO()),
        width=width,
        force_terminal=True,
        color_system="standard" if color else None,
    )
    console.print(drawing)
    return file.getvalue().removesuffix("\n")


def board(run: RunStatus, doing: str, *, width: int, height: int) -> RenderableType:
    """The run at a glance, in at most `height` lines. `doing` is the latest word on the run as a whole."""
    width = min(width, _MAX_WIDTH)
    title = Text.assemble(("── ", "bright_black"), (one_line(run.question, 200), "bold"))
    active = run.status == "running"
    if not active:
        doing = run.message if run.waiting_for == "worker" else state(run).capitalize()
    doing = "  ·  ".join([*rows_done(run), doing])
    mark = (SPINNER[0], "cyan") if active else ("‖", "yellow")
    head = _line(Text.assemble(mark, " ", (one_line(doing), "" if active else "yellow")))
    if run.waiting_for == "worker":
        head.no_wrap, head.overflow, height = False, "fold", height - 1
    shown = without_idle_rows(run)
    rows = _researchers(shown, width, height - 3, active=active) if shown and height > 5 else []
    foot = _line(Text("  " + "  ·  ".join(gauges(run)), "bright_black"))
    frame = Table.grid()
    frame.add_column(width=width)
    frame.add_row(Group(Rule(title, align="left", style="bright_black"), *rows, head, foot))
    return frame


def _line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


def _researchers(
    researchers: list[ResearcherProgress], width: int, height: int, *, active: bool
) -> list[RenderableType]:
    """When not all fit, those at work stay."""
    room = len(researchers) if len(researchers) < height else height - 2
    ranked = sorted(researchers, key=lambda researcher: list(_MARKS).index(researcher.state))
    hidden = ranked[room:]
    free = max(12, width - 24)
    longest = max(Text(one_line(researcher.title)).cell_len for researcher in researchers)
    titles = max(10, min(longest, free * 11 // 20))
    table = Table(box=None, padding=(0, 1, 0, 0), header_style="not bold bright_black", pad_edge=False)
    heading = "Row" if all(is_of_a_row(researcher.topic_id) for researcher in researchers) else "Researcher"
    for name, size in ("", 1), (heading, titles), ("Steps", 5), ("Sources", 7), ("Notes", 5):
        table.add_column(name, width=size, no_wrap=True, justify="left" if size in (1, titles) else "right")
    table.add_column("", width=max(1, free - titles), no_wrap=True)
    for researcher in researchers:
        if researcher not in hidden:
            table.add_row(*_cells(researcher, active=active))
    if not hidden:
        return [table]
    counts = ", ".join(f"{count} {name}" for name, count in Counter(r.state for r in hidden).items())
    return [table, _line(Text(f"  and {len(hidden)} more: {counts}", "bright_black"))]


def _cells(researcher: ResearcherProgress, *, active: bool) -> list[Text]:
    mark, color = _MARKS[researcher.state]
    running, queued = researcher.state == "running", researcher.state == "queued"
    counts = researcher.steps, researcher.sources_read, researcher.notes
    last = one_line(researcher.last, 200) if running else researcher.state
    if running and researcher.queries and researcher.queries[-1] in last:
        last = f"“{one_line(researcher.queries[-1], 200)}”"
    return [
        Text("‖", "yellow") if running and not active else Text(mark, color),
        Text(one_line(researcher.title, 200), "bright_black" if queued else ""),
        *(Text("" if queued else str(count)) for count in counts),
        Text(f" {last}", "bright_black"),
    ]
