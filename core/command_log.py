"""What a run's events say of its commands, and of what it waits for."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from longdive.core.control import Clarification, ControlState, Receipt, WaitReason
from longdive.core.runs import Event

TOO_LATE = "It came too late: the run has ended."


def receipts(events: Sequence[Event], *, finished: bool = False) -> dict[str, tuple[Receipt, Event]]:
    """By id, in the order they came: what became of each command, and its first event."""
    found: dict[str, tuple[Receipt, Event]] = {}
    for event in events:
        if event.kind == "command":
            receipt = Receipt.model_validate(event.data)
            known, first = found.get(receipt.id, (receipt, event))
            found[receipt.id] = (receipt if known.outcome == "queued" else known), first
    for receipt, _ in found.values():
        if finished and receipt.outcome == "queued":
            receipt.outcome, receipt.message = "refused", TOO_LATE
    return found


def restore_control(events: Sequence[Event], is_in_brief: Callable[[str], bool]) -> ControlState:
    """The state in which the run's last workflow left it. `is_in_brief` is asked with a steer's id."""
    state, questions, answers = ControlState(), list[str](), list[str]()
    for event in events:
        if event.kind == "resumed":
            state.hold = state.asking = state.shown = None
        elif event.kind == "waiting":
            state.shown = hold = WaitReason(waiting_for=event.data["waiting_for"], message=event.text)
            if hold.waiting_for not in ("answer", "checkpoint"):
                state.hold = hold
                continue
            if hold.waiting_for == "checkpoint":
                state.earlier_checkpoints.append(hold.message.partition("\n")[0])
                state.checkpoint_owed = False
            elif hold != state.asking:  # After a pause, the open question is shown again.
                questions.append(hold.subject)
            state.hold, state.asking = None, hold
        elif event.kind == "command" and (receipt := Receipt.model_validate(event.data)).outcome != "queued":
            state.seen.append(receipt.id)
            if receipt.outcome == "applied":
                state.finishing |= receipt.name == "finish"
                state.checkpoint_owed |= receipt.stay
                state.cancelled |= receipt.name == "cancel"
                if receipt.name == "answer":
                    answers.append(receipt.text)
                elif receipt.name == "steer" and not is_in_brief(receipt.id):
                    state.steers.append(receipt)
    # A pause hides that the question was answered, or that a steer has ended the checkpoint.
    if state.asking and (
        len(answers) >= len(questions) if state.asking.waiting_for == "answer" else state.steers
    ):
        state.asking = None
    pairs = zip_longest(questions, answers, fillvalue="")
    state.clarifications = [Clarification(question=question, answer=answer) for question, answer in pairs]
    return state
