"""Runs a model's code in the sandbox, and keeps the result as evidence."""

import re
import threading
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import PurePosixPath

from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.turns import turn_at
from longdive.adapters.sandbox import choose_sandbox
from longdive.adapters.sandbox.outcome import MEDIA_TYPES, Outcome, SandboxLimits
from longdive.core.artifacts import Artifact
from longdive.core.control import Receipt
from longdive.core.evidence import Note, Working
from longdive.core.refresh.types import EARLIER, EarlierRun
from longdive.core.report.charts import draw
from longdive.core.research.note_selection import note_on
from longdive.core.solve.computation import ChartFile, Computation
from longdive.core.solve.inputs import GivenInput, check_working
from longdive.core.solve.working import described, program_of, snapshot_of
from longdive.core.text.sanitize import one_line

# Each run may take a core and all of its memory limit, however many blocks and runs a worker has.
_AT_ONCE = threading.Semaphore(4)


def may_compute(ctx: RunContext) -> bool:
    return "code" not in ctx.settings.disabled_tools


def describe_code(ctx: RunContext) -> str:
    """What a model must know to write it."""
    sandbox = choose_sandbox(ctx.settings.sandbox)
    return (
        f"{sandbox.abilities} Each run starts afresh, has no network or input files, and ends after "
        f"{ctx.settings.code_timeout_seconds:g} s. Only what it prints counts, so print each result with its "
        'name, unit and scale ("2.4 billion"). Two functions need no import: '
        '`chart(title, x, {"name": values}, kind="line", x_label="", y_label="")` shows the reader a line, '
        'bar, scatter or stem chart, and `save("name.csv", text)` gives them a file.'
    )


def checked_working(
    ctx: RunContext, code: str, inputs: Sequence[GivenInput], notes: Iterable[Note], assumptions: str = ""
) -> Working:
    """Raises UnusableReply unless each input is in the quote of one of `notes`, or in the user's words."""
    by_label = {note.label: note for note in notes}
    snapshots = ctx.store.snapshots.get(
        by_label[one.label].snapshot_id for one in inputs if one.label in by_label
    )
    return check_working(code, inputs, by_label, snapshots, _users_words(ctx), assumptions)


def _users_words(ctx: RunContext) -> str:
    """Not the brief, in which a model has retyped them."""
    earlier = ctx.store.records.get(ctx.run_id, EARLIER, EarlierRun)
    commands = [Receipt.model_validate(e.data) for e in ctx.store.events.after(ctx.run_id, kinds=["command"])]
    said = [c.text for c in commands if c.outcome != "refused" and c.name in ("steer", "answer")]
    return "\n".join(
        [*(earlier.questions if earlier else []), ctx.run.question, ctx.run.setup.instruction, *said]
    )


def compute(ctx: RunContext, id: str, title: str, working: Working) -> Computation:
    def run() -> Computation:
        sandbox, settings = choose_sandbox(ctx.settings.sandbox), ctx.settings
        with turn_at(ctx, _AT_ONCE):
            limits = SandboxLimits(settings.code_timeout_seconds, settings.code_memory_mb)
            outcome = ctx.run_async(sandbox.run(program_of(working), limits))
        if not (outcome.output or outcome.error or outcome.charts or outcome.files):
            outcome.error = "The code printed nothing. Print each result."
        done = Computation(
            id=id,
            title=title,
            code=working.formula,
            inputs=working.inputs,
            assumed=working.assumed,
            sandbox=sandbox.name,
            output=outcome.output,
            error=outcome.error,
        )
        if not done.error:
            done.figures = _keep_files(ctx, title, outcome)
            done.output = done.output or "\n".join(figure.caption for figure in done.figures)
            done.label = _keep_note(ctx, done, working)
        return done

    return ctx.get_or_create(id, Computation, run)


def _keep_note(ctx: RunContext, run: Computation, working: Working) -> str:
    sources = ctx.store.snapshots.get(one.snapshot_id for one in working.inputs if one.snapshot_id)
    snapshot, span = snapshot_of(run.id, run.title, working, sources, run.output)
    ctx.store.snapshots.add_pages(ctx.run_id, {f"{snapshot.url}/{snapshot.id}": (snapshot, "")})
    note = note_on(snapshot, span, topic_id=run.id, point=described(run.title, working), confidence=1)
    return ctx.store.notes.add(ctx.run_id, [note.model_copy(update={"working": working})])[0].label


def _keep_files(ctx: RunContext, title: str, outcome: Outcome) -> list[ChartFile]:
    figures = []
    for chart in outcome.charts:
        name = _keep_file(ctx, chart.title, ".svg", "image/svg+xml", draw(chart).encode())
        figures.append(ChartFile(name=name, caption=one_line(chart.title, 200) or title, is_image=True))
    for given, data in outcome.files.items():
        path = PurePosixPath(given)
        media_type = MEDIA_TYPES[path.suffix.lower()]
        name, is_image = (
            _keep_file(ctx, path.stem, path.suffix.lower(), media_type, data),
            "image" in media_type,
        )
        figures.append(ChartFile(name=name, caption=title if is_image else name, is_image=is_image))
    return figures


def _keep_file(ctx: RunContext, wanted: str, suffix: str, media_type: str, data: bytes) -> str:
    """Under the first plain name that no other content has taken."""
    stem = "-".join(re.findall(r"[a-z0-9]+", wanted.lower()))[:40].strip("-") or "figure"
    for number in count(1):
        name = f"{stem}{suffix}" if number == 1 else f"{stem}-{number}{suffix}"
        artifact = Artifact(name=name, media_type=media_type, data=data)
        if ctx.store.records.put(ctx.run_id, name, artifact).data == data:
            break
    return name
