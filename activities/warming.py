"""Loads what a run will need while it waits for something else."""

import time
from collections.abc import Sequence

from longdive.activities.templates import compile_ahead
from longdive.activities.work import Services
from longdive.core.calls import NO_MODEL
from longdive.core.markdown import blocks
from longdive.core.runs import DOCUMENTS

# Loading holds the interpreter, so the planning call is given this long to get under way.
_HEAD_START_SECONDS = 0.25
_USUAL_PROMPTS = ("read", "supervise", "write", "_craft", "_task", "_notes", "judge", "review")


def warm_up(services: Services, models: Sequence[str], backends: Sequence[str]) -> None:
    """Returns at once. A fault is left for the step that needs the part to report."""
    load = services.loader.submit
    for model in dict.fromkeys(models):
        if model != NO_MODEL:
            load(services.models.warm_up, model)
            load(time.sleep, _HEAD_START_SECONDS)
    for backend in backends:
        if backend != DOCUMENTS:
            load(services.search.warm_up, backend)
            load(services.pages.warm_up)
    if set(models) != {NO_MODEL}:
        load(compile_ahead, services.config.deployment.prompts_dir, *_USUAL_PROMPTS)
    load(blocks, "Loads the parser.")
