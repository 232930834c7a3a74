"""What an activity has at hand while it works for a run."""

import asyncio
import logging
import math
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from pydantic import BaseModel

from longdive.activities.runtime.stretches import StoredStretches
from longdive.adapters.llm.client import Models
from longdive.adapters.llm.model_choice import choose_models
from longdive.adapters.logs import EVENT_LOGGER
from longdive.adapters.pages import Pages
from longdive.adapters.search import Search
from longdive.adapters.telemetry import Telemetry
from longdive.adapters.tools import ToolServers
from longdive.core.config import Config
from longdive.core.errors import BudgetSpent, OutOfTime
from longdive.core.heartbeat import Heartbeat
from longdive.core.llm.types import NO_MODEL, Stage
from longdive.core.privacy import text_without_credentials
from longdive.core.records import Record
from longdive.core.research.types import Brief
from longdive.core.runs import Event, RunRecord, RunSetup
from longdive.core.settings import Settings
from longdive.core.settings.models import without_own_models
from longdive.core.text.sanitize import printable
from longdive.store import Store
from longdive.store.model_facts import Fact

T = TypeVar("T")
R = TypeVar("R", bound=Record)

# Of `max_minutes`. The rest is kept for writing and checking.
RESEARCH_SHARE_OF_TIME = 0.7


class ActivityInput(BaseModel):
    """The base of every activity's input."""

    run_id: str
    until: float | None = None  # The run's worked seconds at which a researcher gives up.
    budget_share: float = 1  # Of the caps on research, at which it gives up.


class Services:
    """What the activities of one worker share."""

    def __init__(self, config: Config, store: Store) -> None:
        self.config, self.store = config, store
        self.worker_id = uuid.uuid4().hex[:12]
        self.log = logging.LoggerAdapter(logging.getLogger("longdive"), {"worker_id": self.worker_id})
        self.event_log = logging.LoggerAdapter(logging.getLogger(EVENT_LOGGER), self.log.extra)
        self.loop = asyncio.get_running_loop()
        self.models = Models(config.environment)
        self.search = Search(config.environment)
        self.telemetry = Telemetry(config, StoredStretches(store))
        self.pages = Pages()
        self.tools = ToolServers(config)
        self.probing: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)  # By model.
        self.draining = False
        # Never a daemon thread: one that is reading certificates while the exit frees OpenSSL crashes the process.
        self.loader = ThreadPoolExecutor(1, "loader")

    async def aclose(self) -> None:
        await asyncio.to_thread(self.loader.shutdown, cancel_futures=True)
        await asyncio.gather(
            self.models.aclose(), self.search.aclose(), self.pages.aclose(), self.tools.aclose()
        )


class RunContext:
    """One activity's view of its run. It lives on that activity's own thread, and its methods block."""

    run: RunRecord

    def __init__(self, services: Services, request: ActivityInput) -> None:
        self.services, self.store = services, services.store
        self.run_id, self._until, self.budget_share = request.run_id, request.until, request.budget_share
        self.service = ""  # The model or search backend that it has last turned to.
        self.model_facts: dict[str, dict[str, Fact]] = {}  # By model, as far as it has looked them up.
        self.heartbeat = Heartbeat()
        self._cancelled = threading.Event()
        self._awaited: Future[Any] | None = None

    def refresh(self) -> None:
        self.run = self.store.runs.get(self.run_id)

    @property
    def settings(self) -> Settings:
        return self.run.settings

    def model(self, stage: Stage, agent: str | None = None) -> str:
        """The worker chooses the models, since a client may hold no keys. A new `model` makes it choose again."""
        if not self.run.setup.models:
            self.run = self.store.runs.change_setup(self.run_id, self._completed)
        return self.run.setup.models.get(agent or stage) or self.run.setup.models[stage]

    def has_model(self, stage: Stage, agent: str | None = None) -> bool:
        return self.model(stage, agent) != NO_MODEL

    def _completed(self, setup: RunSetup) -> RunSetup:
        own = self.services.config.settings.model_dump(mode="json", exclude_unset=True, exclude={"owner"})
        if "model" in setup.settings:
            own = without_own_models(own)
        settings = own | setup.settings
        models = choose_models(Settings.model_validate(settings), self.services.config.environment)
        private = setup.private or bool(self.services.tools.names)
        return setup.model_copy(
            update={"settings": settings, "models": setup.models or models, "private": private}
        )

    def brief(self) -> Brief | None:
        """The newest. A steer can replace it at any moment."""
        return max(self.store.records.all(self.run_id, Brief), key=lambda brief: brief.version, default=None)

    def require_brief(self) -> Brief:
        if brief := self.brief():
            return brief
        raise LookupError(f"Run {self.run_id} has no brief.")

    def get_or_create(self, key: str, kind: type[R], make: Callable[[], R]) -> R:
        """The record under this key, which is made and saved unless an earlier attempt did so."""
        saved = self.store.records.get(self.run_id, key, kind)
        return self.store.records.put(self.run_id, key, make()) if saved is None else saved

    def get(self, key: str, kind: type[R]) -> R:
        return self.store.records.require(self.run_id, key, kind)

    def all(self, kind: type[R], prefix: str = "") -> list[R]:
        return self.store.records.all(self.run_id, kind, prefix)

    def emit(
        self, key: str, kind: str, text: str, *, topic_id: str = "", detail: bool = False, **data: object
    ) -> None:
        """Adds an event, once for each kind and key."""
        text = printable(text_without_credentials(self.services.config.redact(text, spare_words=True)))
        self.services.event_log.info("%s", text)
        event = Event(kind=kind, text=text, topic_id=topic_id, detail=detail, data=data)
        self.store.events.add(self.run_id, f"{kind}/{key}", event)

    def seconds_left(self, *, use_reserve: bool = False, margin: float = 0.0) -> float:
        """Working time left for research, or for writing and checking. Raises when there is none."""
        worked, minutes = self.run.worked_seconds, self.settings.max_minutes or math.inf
        of_run = minutes * 60 * (1 if use_reserve else RESEARCH_SHARE_OF_TIME * self.budget_share) - worked
        of_researcher = math.inf if self._until is None else self._until - worked
        if of_run <= margin:
            raise BudgetSpent("max_minutes")
        if of_researcher <= margin:
            raise OutOfTime(f"It took more than researcher_minutes ({self.settings.researcher_minutes:g}).")
        return min(of_run, of_researcher)

    def run_async(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Runs a coroutine on the worker's event loop, where the adapters' connections live."""
        awaited = asyncio.run_coroutine_threadsafe(coroutine, self.services.loop)
        self._awaited = awaited
        if self._cancelled.is_set():
            awaited.cancel()
        try:
            return awaited.result()
        finally:
            self.heartbeat.end_wait()

    def sleep(self, seconds: float) -> None:
        self.heartbeat.beat(seconds)
        if self._cancelled.wait(seconds):
            raise CancelledError

    def cancel(self) -> None:
        """From any thread. The activity ends at its next `run_async` or `sleep`."""
        self._cancelled.set()
        if self._awaited:
            self._awaited.cancel()
