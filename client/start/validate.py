"""Checks what a run is asked with, before anything starts."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from longdive.adapters.llm.client import Models
from longdive.adapters.llm.model_choice import check_model_names, choose_models
from longdive.adapters.search import check_backend_names
from longdive.client.start.launch import MAX_QUESTION_CHARS
from longdive.core.budget import unknown_price
from longdive.core.config import Config
from longdive.core.control import MAX_ID_CHARS
from longdive.core.errors import UsageError
from longdive.core.llm.types import NO_MODEL
from longdive.core.run_kinds import ResearchMode
from longdive.core.settings import Settings
from longdive.core.settings.agents import NEEDS_A_MODEL, lacks_a_model
from longdive.core.text.sanitize import one_line, printable

_ID = re.compile(rf"[A-Za-z0-9][A-Za-z0-9._-]{{0,{MAX_ID_CHARS - 1}}}")


def clean_question(question: str) -> str:
    if len(question) > MAX_QUESTION_CHARS:
        raise UsageError(
            f"The question is over {MAX_QUESTION_CHARS:,} characters. Give long text with --docs."
        )
    if not any(map(str.isalnum, question := printable(question).strip())):
        raise UsageError("The question is empty. Put it in quotes after the command.")
    return question


def check_mode(mode: str) -> None:
    if mode not in get_args(ResearchMode):
        raise UsageError("The mode must be deep, quick or thorough.")


def as_paths(docs: Sequence[str | Path] | str | Path) -> list[Path]:
    return [Path(path) for path in ([docs] if isinstance(docs, str | Path) else docs)]


def check_id(run_id: str) -> str:
    if not _ID.fullmatch(run_id) or run_id == "last":
        raise UsageError(
            f"{one_line(run_id, 40)!r} cannot be a run's id. Use up to {MAX_ID_CHARS} letters, digits, dots, "
            "dashes and underscores, beginning with a letter or digit, and not `last`."
        )
    return run_id


def check_settings(config: Config, settings: Settings) -> None:
    """Refuses what no worker could run, and what this machine's worker could not."""
    check_model_names(settings)
    check_backend_names(settings.search_api or [])
    if settings.report_output:
        check_writable(Path(settings.report_output), "--report-output", folder=False)
    if settings.max_cost and not config.team:
        for model in set(choose_models(settings, config.environment).values()) - {NO_MODEL}:
            if Models.cost_usd(model, settings, input_tokens=1, output_tokens=1) is None:
                raise UsageError(unknown_price(model))


def check_solvable(config: Config, settings: Settings) -> None:
    """In a team only the workers hold keys, so there the run waits if they have none."""
    models = choose_models(settings, config.environment)
    lacks = lacks_a_model(models, checker=settings.check_steps, answerer=settings.precision_answer)
    if lacks and (settings.model or not config.team):
        raise UsageError(NEEDS_A_MODEL)


def check_writable(path: Path, flag: str, *, folder: bool) -> Path:
    try:
        path = path.expanduser().absolute()
        nearest = next(place for place in [path, *path.parents] if place.exists())
    except (OSError, ValueError, RuntimeError):
        raise UsageError(f"{flag} is not a usable path.") from None
    if nearest.is_dir() != (folder or nearest != path):
        what = "a folder" if nearest.is_dir() else "a file"
        raise UsageError(one_line(f"{flag} cannot be {path}, because {nearest} is {what}. Choose another."))
    if not os.access(nearest, os.W_OK):
        raise UsageError(
            one_line(f"{flag} cannot be {path}, because {nearest} is not writable. Choose another.")
        )
    return path
