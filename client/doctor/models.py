"""Probes of the models: whether a run could use their replies, and how much they can read at once."""

import asyncio
from contextlib import aclosing
from datetime import date
from functools import partial

from pydantic import BaseModel

from longdive.activities.llm.calls import TRIES
from longdive.activities.llm.fitting import LARGER_WINDOW, STARVED_READING_TOKENS, extra_tokens
from longdive.activities.llm.learnt import was_cut_off_thinking
from longdive.activities.llm.prompt import Prompt
from longdive.activities.research.notes_from_reply import reply_tokens
from longdive.activities.research.read_by_model import ReadReply
from longdive.adapters.llm import catalog
from longdive.adapters.llm.client import Models
from longdive.adapters.llm.model_choice import choose_models
from longdive.adapters.llm.served_window import served_window
from longdive.client.doctor.probe import Examination, Probe
from longdive.core.config import Config
from longdive.core.errors import LongdiveError, PromptTooLong, UnusableReply
from longdive.core.llm.reply_parsing import parse_reply, up_to
from longdive.core.llm.types import FALLBACK, NO_MODEL, STAGES, ModelLimits, ModelRequest, Stage
from longdive.core.research.types import Brief, Topic
from longdive.core.run_kinds import RUN_KINDS
from longdive.core.settings.agents import AGENTS

_READING: Stage = "summarization"
_SYSTEM = "You note facts from a text. Reply in JSON: `notes` has one note, with the `sentence` number and its `point`."
_TEXT = "When does the ferry leave?\n\n1: The pier is old.\n2: The ferry leaves at noon."
_REPLY_TOKENS = 400
_ASK_SECONDS = 180  # For all tries.
_ROOM_TO_THINK = 4096  # For a model that proves to need it.
_CHARS_A_TOKEN = 3  # Beside the numbers of sentences and the names of sources.


class Note(BaseModel):
    sentence: int
    point: str


class Notes(BaseModel):
    """Shaped like the replies of a run, and much shorter."""

    notes: list[Note] = up_to(2)


def probes(exam: Examination) -> list[Probe]:
    chosen = choose_models(exam.config.settings, exam.config.environment)
    uses: dict[str, str] = {}
    for use in _READING, *chosen:
        uses.setdefault(chosen[use], use)
    models = [model for model in dict.fromkeys(chosen.values()) if model != NO_MODEL]
    return [partial(_model, model, uses[model], chosen) for model in models] or [_no_model]


async def _no_model(exam: Examination) -> str:
    if exam.config.team:
        return "None here. The workers choose, so run `longdive doctor` where they run."
    return "None, so runs give a digest of quotes. For reports, set OPENAI_API_KEY or ANTHROPIC_API_KEY."


async def _model(model: str, use: str, chosen: dict[str, str], exam: Examination) -> str:
    """`use` is the stage or agent whose options it is asked with, or the fallback."""
    config, settings = exam.config, exam.config.settings
    stage = next((stage for stage in STAGES if stage == use), AGENTS.get(use, _READING))
    agent = use if use in AGENTS else None
    known = catalog.known_window(model, settings)
    served = None if catalog.price_entry(model) else await served_window(model, config.environment)
    if known and served and served < known:  # Ollama would cut each prompt without a word.
        raise LongdiveError(
            f"{model} is served with a window of {served:,} tokens, but context_window is {known:,}. "
            "Serve it with the larger one, or unset context_window."
        )
    limits = catalog.limits(model, settings, served)
    options = settings.options(stage, agent, fallback=use == FALLBACK)
    request = ModelRequest(
        model=model,
        system=_SYSTEM,
        prompt=_TEXT,
        reply_schema=Notes.model_json_schema(),
        max_output_tokens=min(
            options.max_output_tokens or _REPLY_TOKENS + limits.thinking_tokens,
            limits.max_output_tokens,
        ),
        timeout_seconds=options.timeout_seconds or settings.model_timeout_seconds,
        effort=options.effort or ("low" if limits.thinking_tokens else None),
        temperature=options.temperature,
        extra_body=settings.added_fields(stage, agent, chosen[agent or stage], model),
    )
    async with aclosing(Models(config.environment)) as models:
        try:
            await _ask(models, request, options.max_output_tokens or limits.max_output_tokens)
        except PromptTooLong as error:  # A run would keep to less, too.
            if not (served := error.window_tokens):
                raise LongdiveError(f"{error} Give its window as --context-window.") from None
            await _ask(models, request.model_copy(update={"max_output_tokens": _REPLY_TOKENS}), served // 2)
            limits = _within(limits, served)

    found = [f"{model} gives usable replies."]
    window, room = f"{limits.window_tokens:,} tokens", _room_to_read(config, limits)
    chars = min(settings.reading_chars, round(max(0, room) * _CHARS_A_TOKEN, -2))
    if known or served:
        found.append(f"Its window is {window}.")
    else:
        found.append(f"Its window is taken to be {window}; if it is not, set context_window.")
    if room < STARVED_READING_TOKENS:
        reads = f"only about {chars:,} characters" if chars else "nothing"
        raise LongdiveError(" ".join([*found, f"A step can read {reads}.", LARGER_WINDOW]))
    if stage == _READING:
        found.append(f"A step reads up to {chars:,} characters.")
    if catalog.cost_usd(model, settings, input_tokens=1, output_tokens=1) is None:
        found.append("Its price is unknown; to count cost, set input_price and output_price.")
    return " ".join(found)


async def _ask(models: Models, request: ModelRequest, most_tokens: int) -> None:
    """With the repairs that a run would ask for."""
    deadline = asyncio.get_running_loop().time() + _ASK_SECONDS
    for _ in range(TRIES):
        try:
            async with asyncio.timeout_at(deadline):
                reply = await models.complete(request)
        except TimeoutError:
            raise LongdiveError(
                f"{request.model} did not finish a short reply in {_ASK_SECONDS} s: its server is very slow, "
                "or it writes without end. Check the server, or choose another --model."
            ) from None
        try:
            if not parse_reply(reply, Notes).notes:
                raise UnusableReply("The reply has no note. Give one.")
            return
        except UnusableReply as error:
            fault = str(error)
        tokens = request.max_output_tokens * (2 if reply.stop == "cut_off" else 1)
        tokens += _ROOM_TO_THINK if was_cut_off_thinking(reply) else 0
        prompt = f"{_TEXT}\n\nAn earlier reply to this could not be used. {fault}"
        request = request.model_copy(update={"prompt": prompt, "max_output_tokens": min(tokens, most_tokens)})
    fix = "Choose another --model."
    if was_cut_off_thinking(reply):
        fix = (
            "Give it a lower `effort`, or a higher `max_output_tokens` and window, or choose another --model."
        )
    cause = fault.partition(". ")[0].rstrip(".")
    raise LongdiveError(f"{request.model} answers, but gave no usable reply in {TRIES} tries. {cause}. {fix}")


def _within(limits: ModelLimits, window: int) -> ModelLimits:
    return ModelLimits(
        window_tokens=window,
        max_output_tokens=min(limits.max_output_tokens, window // 2),
        thinking_tokens=min(limits.thinking_tokens, window // 8),
    )


def _room_to_read(config: Config, limits: ModelLimits) -> int:
    """The tokens that a researcher's first prompt leaves for sources, if its question and brief are short."""
    settings = config.settings
    notes = settings.max_notes or RUN_KINDS["quick"].max_notes
    question = _TEXT.partition("\n")[0]
    values = {
        **dict.fromkeys(["figures", "tools", "items", "earlier", "entries", "asked", "called", "links"], ()),
        "question": question,
        "topic": Topic(id="", title=question, question=question, queries=[]),
        "settings": settings,
        "max_notes": notes,
        "reads_whole": False,
        "barren": False,
        "steps_left": 0,
    }
    prompt = Prompt(_READING, "read", reply_tokens(notes) + 300, values, folder=config.deployment.prompts_dir)
    fixed = prompt.render(Brief(text=question, title=question, language="English"), date.today()).tokens
    output = min(prompt.output_tokens + limits.thinking_tokens, limits.max_output_tokens)
    return limits.window_tokens - output - fixed - extra_tokens(prompt, ReadReply.model_json_schema())
