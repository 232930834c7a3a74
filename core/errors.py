"""Every expected failure. Each message is one line that names the cause and, where there is one, the fix."""

from typing import Literal

Need = Literal["key", "credit", "model", "setup", "outage", "error"]


class LongdiveError(Exception):
    """A failure to show to the user as it is, without a traceback."""


class UsageError(LongdiveError):
    """Bad usage, settings or input. Nothing was started."""


class RunNotFound(UsageError):
    """No run has this id or prefix."""


class SourceNotFound(UsageError):
    """The run or the knowledge base has no such source, quote or page."""


class TransientError(LongdiveError):
    """A failure that passes by itself: a rate limit, a 5xx, no network."""

    def __init__(
        self, message: str, *, retry_after_seconds: float | None = None, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds
        self.status = status  # Of the HTTP response, if there was one.


class CallLost(TransientError):
    """A request was sent and its reply never came whole, so it may have been billed."""


class CallTimedOut(CallLost):
    """The model was silent for too long, or the run's time ran out."""


class FallbackDue(TransientError):
    """A model keeps failing on one prompt, whose remaining sends are the fallback's."""


class LimitChanged(TransientError):
    """A model's window or output limit is not the one by which the step chose its parts, so it starts again."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retry_after_seconds=0.1)


class StepFailed(LongdiveError):
    """A failure of one page, search or reply. It is recorded, and the run goes on."""


class OutOfTime(StepFailed):
    """A researcher has used its time, so none of its further steps can be taken."""


class ParserStopped(StepFailed):
    """A file hung, swelled or crashed its parser."""


class PageGone(StepFailed):
    """The server says that there is no such page."""


class PageUnreachable(StepFailed):
    """No connection to the page's host. The message is for a report's reader, and `fix` for whoever runs Longdive."""

    def __init__(self, message: str, *, fix: str = "") -> None:
        super().__init__(message)
        self.fix = fix


class PageExcluded(StepFailed):
    """The run must not use this page, nor a snippet or an abstract in its place."""


class PrivateHost(StepFailed):
    """The page is on a private network, and its host is not among those allowed."""


class PromptTooLong(StepFailed):
    """The prompt is over the model's window. The sizes are given where the provider states them."""

    def __init__(
        self, message: str, *, window_tokens: int | None = None, prompt_tokens: int | None = None
    ) -> None:
        super().__init__(message)
        self.window_tokens = window_tokens
        self.prompt_tokens = prompt_tokens


class RequestRejected(StepFailed):
    """A model's server will not take the request, in words that name no known cause. It may be too long."""


class Refused(StepFailed):
    """A model or its provider's content filter declines the prompt. The message has the category, if given."""


class ImageRefused(StepFailed):
    """A model's server will not answer a prompt with this image."""

    def __init__(self, message: str, *, model: str) -> None:
        super().__init__(message)
        self.model = model


class UnusableReply(StepFailed):
    """A model's reply cannot serve as a result. The message is also what the model is told to fix."""


class UserActionRequired(LongdiveError):
    """A failure that only the user can fix. The run waits until it is resumed."""

    def __init__(self, message: str, *, need: Need) -> None:
        super().__init__(message)
        self.need = need


class Forbidden(UserActionRequired):
    """A 403 that does not name the key. A gateway's firewall answers so when it objects to a prompt's content."""

    def __init__(self, message: str, *, as_refusal: str) -> None:
        super().__init__(message, need="key")
        self.as_refusal = as_refusal


class InternalError(LongdiveError):
    """A step raised what nobody expected, or hung. After so many tries the run waits for the user."""

    def __init__(self, message: str, *, tries: int = 5) -> None:
        super().__init__(message)
        self.tries = tries


class BudgetSpent(LongdiveError):
    """A cap leaves no room for this call. The message is the name of the cap."""


class RunPaused(LongdiveError):
    """The run is waiting or over, so no call may start."""


class RunOver(LongdiveError):
    """The run was cancelled or deleted while its workflow was still open."""
