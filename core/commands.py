"""What each command does to a run's state, or why it is refused."""

from longdive.core.control import MAX_COMMAND_CHARS, Command, Receipt, RunState, WaitReason, read_line
from longdive.core.run_kinds import RUN_KINDS
from longdive.core.settings import Settings

MAX_WAITING_STEERS = 50
_END_A_WAIT = ("resume", "continue", "finish", "cancel")  # A run may wait even while it publishes.


def apply_command(state: RunState, command: Command, settings: Settings, *, closed: bool) -> Receipt:
    """`closed` says that the run's result is settled."""
    if command.name == "command":
        command = read_line(command, settings, answering=_asks(state, "answer"))
    if len(command.text) > MAX_COMMAND_CHARS:
        command = command.model_copy(update={"text": command.text[:200]})
        refusal = f"The text is over {MAX_COMMAND_CHARS:,} characters; shorten it."
    elif state.cancelled or (closed and not (state.hold and command.name in _END_A_WAIT)):
        refusal = "It came too late: the run is ending."
    else:
        refusal = _refusal(state, command, settings)
    if refusal:
        return Receipt(**command.model_dump(), outcome="refused", message=refusal)
    _apply(state, command)
    later = "It reaches the brief when the run goes on." if command.name == "steer" and state.waiting else ""
    return Receipt(**command.model_dump(), outcome="applied", message=later)


def _asks(state: RunState, waiting_for: str) -> bool:
    return state.asking is not None and state.asking.waiting_for == waiting_for


def _refusal(state: RunState, command: Command, settings: Settings) -> str:
    match command.name:
        case "command":
            return f"Type {settings.steering_continue_command}, or {settings.steering_command_prefix} TEXT."
        case "steer" | "answer" if not command.text:
            return "It has no text."
        case "steer" if state.config and not RUN_KINDS[state.config.mode].steerable:
            return f"A run of `{state.config.mode}` has no brief to steer."
        case "steer" if len(state.steers) >= MAX_WAITING_STEERS:
            return f"{MAX_WAITING_STEERS} steers are waiting already."
        case "answer" if not _asks(state, "answer"):
            return "The run has asked no question. To redirect it, steer."
        case "pause" if state.hold:
            return "The run is waiting already."
        case "continue" if not state.waiting:
            return "The run is not waiting."
        case "finish" if state.finishing and not state.waiting:
            return "The run is finishing already."
    return ""


def _apply(state: RunState, command: Command) -> None:
    match command.name:
        case "steer":
            state.steers.append(command)
            state.checkpoint_owed |= command.stay
            if _asks(state, "checkpoint"):
                state.asking = None
        case "answer":
            state.answer, state.asking = command.text, None
        case "pause":
            message = f"Paused. Go on with `longdive continue {state.run_id}`."
            state.hold = WaitReason(waiting_for="continue", message=message)
        case "continue":
            # Leaving a pause does not also pass over a question.
            if not (state.hold and _asks(state, "answer")):
                state.asking = None
            _release(state)
        case "resume":
            _release(state)
        case "finish":
            state.finishing, state.asking = True, None
            if state.hold and state.hold.waiting_for != "continue":
                state.finishes_without = state.hold.waiting_for
            _release(state)
        case "cancel":
            state.cancelled = True


def _release(state: RunState) -> None:
    state.hold = None
    state.resumes += 1
