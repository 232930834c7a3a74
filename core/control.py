"""What passes between a run's user, its workflow and that workflow's children."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from longdive.core.run_kinds import Mode
from longdive.core.runs import Event, WaitingFor
from longdive.core.settings import Settings
from longdive.core.settings.stored import known_settings
from longdive.core.text.sanitize import one_line, printable

SHARED_QUEUE = "longdive"
MAX_COMMAND_CHARS = 4000
MAX_ID_CHARS = 100

# A run whose workflow was started under a lower number starts again from the store. Raise it when a history of the
# last release may no longer replay: after a change to a workflow's steps, or to a name or payload that Temporal sees.
WORKFLOW_VERSION = 2
WORKFLOW_MEMO = {"version": WORKFLOW_VERSION}

# Each is also the name of its signal. A `command` is a line as the user typed it.
CommandName = Literal["steer", "answer", "pause", "continue", "finish", "cancel", "resume", "command"]
_TYPED: dict[str, CommandName] = {"/pause": "pause", "/finish": "finish", "/cancel": "cancel"}


class Command(BaseModel):
    id: str
    name: CommandName
    text: str = ""
    stay: bool = False  # A steer does not leave the checkpoint, which is shown again with the change.


class Receipt(Command):
    """What became of a command. It is `queued` until a worker has seen it."""

    outcome: Literal["queued", "applied", "refused"]
    message: str = ""

    @property
    def key(self) -> str:
        """Of its event. A command has at most one that says `queued`, and one with its fate."""
        return f"command/{'queued' if self.outcome == 'queued' else 'settled'}/{self.id}"

    def event(self) -> Event:
        said = f" “{one_line(self.text, 200)}”" if self.text else ""
        text = f"{self.name.capitalize()}{said}: {self.outcome}. {self.message}".strip()
        quiet = self.name == "resume" and self.outcome != "refused"
        return Event(kind="command", text=text, data=self.model_dump(), detail=quiet)


class WaitReason(BaseModel):
    """Why a run waits, and what its user can do."""

    waiting_for: WaitingFor
    message: str

    @property
    def subject(self) -> str:
        """The question or the checkpoint's summary, without the last line, which says how to reply."""
        return self.message.rpartition("\n")[0]


class ChildBlocked(WaitReason):
    """A child's word that it needs the user."""

    resumes: int


class ChildControl(BaseModel):
    """A parent's standing order to a child."""

    resumes: int = 0  # Counts resumes. A failure from before the last one may be fixed, so it stops nothing.
    held: bool = False
    stop: Literal["", "stopped", "unfinished"] = ""
    finishes_without: WaitingFor | None = None


class RunConfig(BaseModel):
    """What a workflow knows of its run. The values are in its history, so new defaults leave it alone."""

    mode: Mode
    settings: Annotated[Settings, BeforeValidator(known_settings)]
    backends: list[str]
    heartbeat_seconds: float
    history_events: int


class ChildState(BaseModel):
    """A child workflow's input, and all that it carries when it continues as new."""

    run_id: str
    config: RunConfig
    control: ChildControl


class Clarification(BaseModel):
    question: str
    answer: str


class ControlState(BaseModel):
    """What the user's commands have made of a run. A workflow that starts afresh gets it from the store."""

    hold: WaitReason | None = None  # Paused, or stopped by a failure.
    asking: WaitReason | None = None  # At a checkpoint, or waiting for an answer.
    shown: WaitReason | None = None  # What the store was last told.
    seen: list[str] = []  # The ids of the commands that were applied or refused.
    steers: list[Command] = []  # Not yet in the brief.
    clarifications: list[Clarification] = []
    earlier_checkpoints: list[str] = []  # The first line of each that an earlier workflow stopped at.
    checkpoint_owed: bool = False  # To a steer with `stay`.
    finishing: bool = False
    # What the run was waiting for when it was told to finish. It waits for no such thing again.
    finishes_without: WaitingFor | None = None
    cancelled: bool = False


class RunState(ControlState):
    """A run workflow's input, and all that it carries when it continues as new."""

    run_id: str
    config: RunConfig | None = None
    directed: ChildControl | None = None  # By the evaluation that this run is a task of.
    resumes: int = 0
    receipts: list[Receipt] = []  # Not yet in the store.
    revisions: int = 0
    answer: str = ""
    planned: bool = False
    finished_early: bool = False  # `finish` has cut some work short.
    cap: str = ""  # The name of the cap that was reached.
    earlier_cap: str = (
        ""  # One that an earlier workflow reached. It may have been raised, so it is only reported.
    )

    @property
    def waiting(self) -> WaitReason | None:
        return self.hold or self.asking


def read_signal(name: CommandName, payload: object, default_id: str) -> Command:
    """A command from `{id, text, stay}`, a bare string or nothing. Whatever else is sent has no text."""
    fields = payload if isinstance(payload, dict) else {"text": payload}
    id, text = fields.get("id"), fields.get("text")
    given = one_line(str(id), MAX_ID_CHARS) if isinstance(id, str | int) else ""
    text = printable(text[: 2 * MAX_COMMAND_CHARS]).strip() if isinstance(text, str) else ""
    return Command(id=given or default_id, name=name, text=text, stay=fields.get("stay") is True)


def read_line(line: Command, settings: Settings, *, answering: bool) -> Command:
    """The command that a typed line stands for, or the line itself if there is none."""
    word, rest = [*line.text.split(maxsplit=1), "", ""][:2]
    words = {**_TYPED, settings.steering_continue_command: "continue"}
    if word == settings.steering_command_prefix:
        return Command(id=line.id, name="steer", text=rest)
    if word in words and not rest:
        return Command(id=line.id, name=words[word])
    return line.model_copy(update={"name": "answer"}) if answering else line
