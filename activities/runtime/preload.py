"""Loads what a run will need while it waits for something else."""

import time
from collections.abc import Sequence

from longdive.activities.llm.templates import compile_ahead
from longdive.activities.runtime.context import Services
from longdive.adapters.documents.builder import stated_date
from longdive.adapters.documents.parsing import WEB_PAGE, start_parsing
from longdive.adapters.llm import catalog
from longdive.adapters.search import BACKENDS
from longdive.core.llm.types import NO_MODEL
from longdive.core.text.markdown import blocks

# Loading holds the interpreter, so the planning call is given this long to get under way.
_HEAD_START_SECONDS = 0.25
_PAGE = b'<meta property="article:published_time" content="2000-01-01"><p>Loads the parser.</p>'
_USUAL_PROMPTS = ("read", "supervise", "write", "_craft", "_task", "_notes", "judge", "review")


def warm_up(services: Services, models: Sequence[str], backends: Sequence[str]) -> None:
    """Each part loads itself when first used, so this uses each in a thread, and returns at once.

    A fault is dropped here. The step that needs the part meets it again, and reports it.
    """
    load = services.loader.submit
    if not BACKENDS.keys().isdisjoint(backends):  # In a process of its own, so it holds nothing up.
        start_parsing(_PAGE, "page.html", is_page=True, limits=WEB_PAGE)
    for model in dict.fromkeys(models):
        if model != NO_MODEL:
            load(services.models.connect, model)
            load(catalog.price_entry, model)
            load(time.sleep, _HEAD_START_SECONDS)
    for backend in backends:
        if backend in BACKENDS:
            load(services.search.load, backend)
            load(services.pages.load)
            load(stated_date, "1st January 2000")
    if set(models) != {NO_MODEL}:
        load(compile_ahead, services.config.deployment.prompts_dir, *_USUAL_PROMPTS)
    load(blocks, "Loads the parser.")
