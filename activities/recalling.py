"""Tells the planner what earlier runs left."""

from longdive.activities.work import Work
from longdive.core.errors import LongdiveError
from longdive.core.memory import PRIVATE_SOURCES, Memory, Recalled, Scope, chosen
from longdive.core.runs import DOCUMENTS
from longdive.core.text import one_line
from longdive.core.wording import counted
from longdive.store.memories import open_memories


def recall(work: Work) -> list[Memory]:
    """Nothing when memory is off or out of reach."""
    if not work.settings.memory_enabled:
        return []
    recalled = work.once("plan", Recalled, lambda: Recalled(memories=_look_up(work))).memories
    if recalled:
        text = f"Recalled {counted(len(recalled), 'memory', 'memories')}"
        work.say("recalled", "memory", text, memories=[memory.id for memory in recalled])
    return recalled


def warn_of(work: Work, what: str, error: Exception) -> None:
    if not isinstance(error, LongdiveError):
        work.services.log.exception("Memory failed unexpectedly")
    cause = one_line(str(error), 300) if isinstance(error, LongdiveError) else "The run's log has the cause."
    work.say(f"memory/{what}", "warning", f"Memory could not be {what}. {cause}")


def _look_up(work: Work) -> list[Memory]:
    run, settings = work.run, work.settings
    try:
        with open_memories(work.services.config, work.store.database) as memories:
            preferences, others = memories.recall(Scope.of(settings, run.question), run.question)
    except Exception as error:
        warn_of(work, "read", error)
        return []
    if run.backends != [DOCUMENTS]:  # What came from private documents must not become a web query unasked.
        # Servers and hosts are set for all runs, so having the same ones is no sign that the user asked.
        own = {*run.setup.collections, *([] if run.searches_web else [PRIVATE_SOURCES])}
        others = [memory for memory in others if set(memory.collections) <= own]
    return chosen(preferences, others, settings.memory_retrieval_top_k, settings.memory_retrieval_tokens)
