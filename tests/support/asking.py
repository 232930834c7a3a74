"""Runs in a store that ask a model directly, with no workflow around them."""

import asyncio
import uuid
from contextlib import asynccontextmanager, suppress

from longdive.activities.llm.calls import ask_text, limits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.runtime.context import ActivityInput, RunContext, Services
from longdive.core.config import load_config
from longdive.core.errors import LimitChanged
from longdive.core.runs import RunSetup
from tests.support import providers

TEMPLATE = "Sum up.\n{{ end_of_system }}\n{% for line in material %}\n{{ line }}\n{% endfor %}\n"


@asynccontextmanager
async def worker_on(store, url, folder, **variables):
    """Every provider is at `url`, under its name. A prompt there is its material, an item a line."""
    (prompts := folder / "prompts").mkdir(exist_ok=True)
    (prompts / "condense.md").write_text(TEMPLATE)
    own = {"LONGDIVE_HOME": str(folder), "LONGDIVE_PROMPTS_DIR": str(prompts)}
    services = Services(load_config(environment=providers.environment_for(url) | own | variables), store)
    try:
        yield services
    finally:
        await services.aclose()


class Asker:
    def __init__(self, services, **settings):
        self.store, self.id = services.store, uuid.uuid4().hex
        self.store.runs.create(self.id, "quick", "Why?", "queue", RunSetup(settings=settings))
        self.services = services
        self.ctx = self._new_context()

    async def step(self, work):
        """As an activity is run: with a context of its own, and anew when a limit has changed."""
        while True:
            self.ctx = self._new_context()
            with suppress(LimitChanged):
                return await asyncio.to_thread(work, self.ctx)

    def _new_context(self):
        ctx = RunContext(self.services, ActivityInput(run_id=self.id))
        ctx.refresh()
        return ctx

    async def limits(self):
        return await self.step(lambda ctx: limits(ctx, "summarization"))

    async def ask(self, key, material=("A ferry.",), output_tokens=500, use=str):
        prompt = Prompt("summarization", "condense", output_tokens, material=material)
        return await self.step(lambda ctx: ask_text(ctx, key, prompt, use))

    def events(self, kind):
        return [event for event in self.store.events.after(self.id) if event.kind == kind]
