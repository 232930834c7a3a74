"""What a terminal is shown, drawn with rich. Text from outside is only ever a `Text`, never markup."""

from collections import Counter
from collections.abc import Sequence
from io import StringIO

from rich.console import Console, Group, RenderableType
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from longdive.client.cli.format import (
    gauges,
    how_far,
    item_notes,
    items_answered,
    rows_done,
    section_state,
    stage_name,
    state,
)
from longdive.core.report.draft import SectionProgress
from longdive.core.runs import ResearcherProgress, RunStatus
from longdive.core.table.progress import is_of_a_row, without_idle_rows
from longdive.core.text.sanitize import one_line

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MARKS = {
    "running": (SPINNER[0], "cyan"),
    "waiting": ("‖", "yellow"),
    "queued": ("·", "bright_black"),
    "lost": ("✗", "red"),
    "unfinished": ("■", "yellow"),
    "stopped": ("■", "yellow"),
    "done": ("✓", "green"),
}
_SECTION_MARKS = {"planned": _MARKS["queued"], "draft": ("✎", "yellow"), "checked": _MARKS["done"]}
_AT_WORK = ("running", "waiting")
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


def board(run: RunStatus, *, width: int, height: int) -> RenderableType:
    """The run at a glance, in at most `height` lines."""
    width = min(width, _MAX_WIDTH)
    title = Text.assemble(("── ", "bright_black"), (one_line(run.question, 200), "bold"))
    active, says_why = run.status == "running", run.waiting_for in ("worker", "disk")
    if active:
        doing = [stage_name(run) or "Running", *rows_done(run), *how_far(run)]
    else:
        doing = [*rows_done(run), run.message if says_why else state(run).capitalize()]
    mark = (SPINNER[0], "cyan") if active else ("‖", "yellow")
    head = _line(Text.assemble(mark, " ", ("  ·  ".join(map(one_line, doing)), "" if active else "yellow")))
    if says_why:
        head.no_wrap, head.overflow, height = False, "fold", height - 1
    retrying = [
        _line(Text(f"! {one_line(failure)}", "yellow")) for failure in run.retrying[: max(height - 3, 0)]
    ]
    rows = _work(run, width, height - 3 - len(retrying))
    foot = _line(Text("  " + "  ·  ".join(gauges(run)), "bright_black"))
    frame = Table.grid()
    frame.add_column(width=width)
    frame.add_row(Group(Rule(title, align="left", style="bright_black"), *rows, *retrying, head, foot))
    return frame


def _work(run: RunStatus, width: int, height: int) -> list[RenderableType]:
    """The sections take the place of researchers that have all ended. The checklist gets the room that is left."""
    if height < 3:
        return []
    researchers, kept = without_idle_rows(run), bool(run.checklist) and height > 3
    if run.sections and (run.kind.solves or all(one.state not in _AT_WORK for one in researchers)):
        rows = _sections(run.sections, height - kept)
        used = len(rows)
    else:
        rows = _researchers(researchers, width, height - kept) if researchers else []
        used = len(researchers) + bool(researchers)
    return [*rows, *_checklist(run, height - used)] if kept else rows


def _sections(sections: Sequence[SectionProgress], height: int) -> list[RenderableType]:
    """When not all fit, it begins near the first that is being written."""
    room = len(sections) if len(sections) <= height else height - 1
    first = next((place for place, section in enumerate(sections) if section.writing), 0)
    first = min(first, len(sections) - room)
    lines: list[RenderableType] = []
    for section in sections[first : first + room]:
        mark = _MARKS["running"] if section.writing else _SECTION_MARKS[section.state]
        heading = (one_line(section.heading, 60) or "Opening", "" if section.version else "bright_black")
        lines.append(
            _line(Text.assemble(mark, " ", heading, (f"  {section_state(section)}", "bright_black")))
        )
    more = [_line(Text(f"  and {len(sections) - room} more", "bright_black"))]
    return lines + more * (room < len(sections))


def _checklist(run: RunStatus, height: int) -> list[RenderableType]:
    """When not all fit, those with no note stay."""
    entries = (
        run.checklist if len(run.checklist) < height else [one for one in run.checklist if not one.notes]
    )
    lines: list[RenderableType] = [_line(Text(f"  Checklist: {items_answered(run)}", "bright_black"))]
    for entry in entries[: max(height - 1, 0)]:
        mark, notes = _MARKS["done" if entry.notes else "queued"], (f"  {item_notes(entry)}", "bright_black")
        lines.append(_line(Text.assemble(mark, " ", one_line(entry.item, 200), notes)))
    return lines


def _line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


def _researchers(researchers: list[ResearcherProgress], width: int, height: int) -> list[RenderableType]:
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
            table.add_row(*_cells(researcher))
    if not hidden:
        return [table]
    counts = ", ".join(f"{count} {name}" for name, count in Counter(r.state for r in hidden).items())
    return [table, _line(Text(f"  and {len(hidden)} more: {counts}", "bright_black"))]


def _cells(researcher: ResearcherProgress) -> list[Text]:
    mark, color = _MARKS[researcher.state]
    running, queued = researcher.state == "running", researcher.state == "queued"
    counts = researcher.steps, researcher.sources_read, researcher.notes
    last = one_line(researcher.last, 200) if running else researcher.state
    if running and researcher.queries and researcher.queries[-1] in last:
        last = f"“{one_line(researcher.queries[-1], 200)}”"
    return [
        Text(mark, color),
        Text(one_line(researcher.title, 200), "bright_black" if queued else ""),
        *(Text("" if queued else str(count)) for count in counts),
        Text(f" {last}", "bright_black"),
    ]
