"""Runs and their events in plain words."""

from pathlib import Path
from typing import TYPE_CHECKING

from longdive.core.text.sanitize import counted, dollars, one_line

if TYPE_CHECKING:
    from longdive.core.report.draft import SectionProgress
    from longdive.core.runs import Event, ItemProgress, RunStatus, RunSummary, Usage

_STAGES = {
    "supervising": "Choosing what comes next",
    "filling": "Filling the table",
    "checking": "Checking the claims",
}


def event_line(event: "Event") -> str:
    return f"[{event.topic_id}] {one_line(event.text)}" if event.topic_id else event.text


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def short_count(number: float) -> str:
    if number < 1000:
        return f"{number:.0f}"
    return f"{number / 1000:.3g}k" if number < 999_500 else f"{number / 1e6:.3g}M"


def cost(usage: "Usage") -> str:
    return "unknown" if usage.cost_usd is None else dollars(usage.cost_usd)


def state(run: "RunSummary") -> str:
    return f"waiting ({run.waiting_for})" if run.waiting_for else run.status


def gauges(run: "RunStatus") -> list[str]:
    """Sources, spend and time, each against its cap where it has one."""
    from longdive.core.budget import describe_lost

    tokens = short_count(run.usage.tokens)
    spent = "cost unknown" if run.usage.cost_usd is None else dollars(run.usage.cost_usd)
    worked = clock(run.worked_seconds)
    if cap := run.caps.get("max_tokens"):
        tokens += f" of {short_count(cap)}"
    if cap := run.caps.get("max_cost"):
        spent += f" of {dollars(cap)}"
    if cap := run.caps.get("max_minutes"):
        worked += f" of {clock(cap * 60)}"
    paid = [f"{tokens} tokens", spent]
    if set(run.models.values()) == {"none"}:
        paid = ["no model", spent] if run.usage.cost_usd else ["no model"]
    read = [] if run.kind.has_tasks else [f"{counted(run.sources_read, 'source')} read"]
    lost = [f"counting {describe_lost(run.usage)}"] if run.usage.lost_attempts else []
    return [*read, *paid, worked, *lost]


def rows_done(run: "RunStatus") -> list[str]:
    return [f"{run.rows.done:,} of {counted(run.rows.total, 'row')}"] if run.rows else []


def stage_name(run: "RunStatus") -> str:
    return _STAGES.get(run.stage or "", (run.stage or "").capitalize())


def time_left(seconds: float) -> str:
    """No more exact than an estimate can be."""
    if seconds < 45:
        return "under a minute left"
    step = 1 if seconds < 600 else 5 if seconds < 3600 else 30
    hours, minutes = divmod(round(seconds / 60 / step) * step, 60)
    return f"about {' '.join([f'{hours} h'] * bool(hours) + [f'{minutes} min'] * bool(minutes))} left"


def how_far(run: "RunStatus") -> list[str]:
    """What goes beside the stage."""
    states = [section.state for section in run.sections if section.heading]
    parts = []
    if "planned" in states:
        noun = "step" if run.kind.solves else "section"
        parts.append(f"{len(states) - states.count('planned')} of {counted(len(states), noun)} written")
    return [*parts, time_left(run.seconds_left)] if run.seconds_left else parts


def stage_line(run: "RunStatus") -> str:
    return ", ".join([stage_name(run), *how_far(run)])


def items_answered(run: "RunStatus") -> str:
    return f"notes on {sum(bool(entry.notes) for entry in run.checklist)} of {counted(len(run.checklist), 'item')}"


def item_notes(entry: "ItemProgress") -> str:
    return (
        f"{counted(entry.notes, 'note')} from {counted(entry.sources, 'source')}"
        if entry.notes
        else "no note yet"
    )


def section_state(section: "SectionProgress") -> str:
    if section.state == "planned":
        return "being written" if section.writing else "to come"
    return f"{section.state}, being written" if section.writing else section.state


def closing_lines(run: "RunStatus") -> list[str]:
    lines = [f"Run {run.id}: {state(run)}. {', '.join(rows_done(run) + gauges(run))}."]
    if run.finished and run.output_dir and (folder := Path(run.output_dir)).is_dir():
        lines.append(f"Files: {near(folder)}")
    lines += [f"{label}: {text}" for label, text in _links(run) if text]
    return [*lines, run.message] if run.message else lines


def _links(run: "RunSummary") -> list[tuple[str, str]]:
    parent = run.parent or ""
    if run.parent and run.parent != run.earlier:
        parent += f" (deleted; before it, {run.earlier})" if run.earlier else " (deleted)"
    return [
        ("Starts from", parent),
        ("Led to", ", ".join(run.children)),
        ("Newer version", run.newer_version or ""),
    ]


def near(path: Path) -> str:
    """Relative, if it lies in the working folder."""
    return one_line(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))


def status_lines(run: "RunStatus") -> list[str]:
    from longdive.core.table.progress import is_of_a_row, without_idle_rows

    rows = [
        ("Run", f"{run.id} ({run.mode})"),
        ("Question", run.question),
        ("Instruction", run.instruction),
        ("Status", state(run)),
        ("Stage", stage_line(run)),
        *(("Retrying", failure) for failure in run.retrying),
        *_links(run),
        ("Filled", "".join(rows_done(run))),
        ("Brief", run.brief),
        ("Models", ", ".join(dict.fromkeys(run.models.values()))),
        ("Used", ", ".join(gauges(run))),
        ("Files", run.output_dir),
        *(
            (
                "Row" if is_of_a_row(r.topic_id) else "Topic",
                f"{r.title}: {r.state}, {counted(r.steps, 'step')}, {counted(r.notes, 'note')}",
            )
            for r in without_idle_rows(run)
        ),
        *(("Item", f"{one_line(entry.item, 200)}: {item_notes(entry)}") for entry in run.checklist),
        *(("Section", f"{s.heading or 'Opening'}: {section_state(s)}") for s in run.sections),
        *(("Steer", f"{steer.at.astimezone():%H:%M:%S} {steer.text}") for steer in run.steering_history),
        *(("Warning", warning) for warning in run.steering_warnings),
        *(("Gap", gap) for gap in run.gaps),
    ]
    lines = columns([[label, one_line(text, 600)] for label, text in rows if text])
    return [*lines, "", run.message] if run.message else lines


def columns(rows: list[list[str]]) -> list[str]:
    """Aligned rows. Free text belongs in the last column, which is not padded."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
