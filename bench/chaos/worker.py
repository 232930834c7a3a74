"""A worker whose activities and parsers ask the driver whether to fail. It takes that URL, then any sabotages."""

import json
import os
import re
import signal
import sys
import time
from dataclasses import replace
from urllib.parse import urlencode
from urllib.request import urlopen

# Otherwise a new worker would spend its first seconds on these, with calls reserved.
import anthropic  # noqa: F401
import openai  # noqa: F401

from bench.chaos.sabotage import SABOTAGES
from longdive.activities.registry import ACTIVITIES
from longdive.adapters.documents import pool
from longdive.worker import main

INJECTED = "injected by bench.chaos"
ERRORS = {error.__name__: error for error in (OSError, KeyError, ValueError, RuntimeError, MemoryError)}
PARSER_CPU_SECONDS = 1.5  # One that only waits is given ten times as long.


def ask(**query):
    with urlopen(f"{sys.argv[1]}/?{urlencode(query | {'pid': os.getpid()})}") as reply:
        return json.load(reply)


def suffer(effect):
    time.sleep(effect.get("hang", 0))
    if "raise" in effect:
        raise ERRORS[effect["raise"]](INJECTED)


def with_faults(activity):
    def function(ctx, request):
        where = {"name": activity.name, "run": request.run_id}
        suffer(ask(moment="before", **where))
        try:
            result = activity.function(ctx, request)
        except BaseException as error:
            ask(moment="failed", error=type(error).__name__, **where)
            raise
        suffer(ask(moment="after", **where))
        return result

    return replace(activity, function=function)


def hang_parsers():
    """The parser's process really stops. Its time limit is no setting, so it is shortened here for that page."""
    take = pool._Child.take

    def take_and_stop(child, job):
        runs = re.findall(r"chaos\d+", str(job.arguments.get("url")))
        if runs and ask(name="parser", moment="in", run=runs[-1]):
            job.limits = replace(job.limits, seconds=PARSER_CPU_SECONDS)
            child.process.send_signal(signal.SIGSTOP)
        take(child, job)

    pool._Child.take = take_and_stop


if __name__ == "__main__":
    for name in sys.argv[2:]:
        SABOTAGES[name]()
    ACTIVITIES[:] = map(with_faults, ACTIVITIES)
    hang_parsers()
    main()
