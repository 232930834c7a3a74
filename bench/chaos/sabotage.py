"""Ways to break a worker on purpose, to show that each invariant can fail."""

from temporalio.exceptions import ApplicationError

from longdive.adapters.llm.client import Models
from longdive.core.budget import Spend
from longdive.core.errors import TransientError
from longdive.core.research.types import PublishedReport
from longdive.store import ledger
from longdive.store.events import Events
from longdive.store.records import Records
from longdive.workflows.base import run as workflows


def misquote():
    put_all = Records.put_all

    def altered(self, run_id, new):
        for record in new.values():
            for item in record.report.evidence[:1] if isinstance(record, PublishedReport) else []:
                item.quote = f"Never: {item.quote}"
        put_all(self, run_id, new)

    Records.put_all = altered


def drop_steers():
    apply = workflows.apply_command

    def forgetful(state, *arguments, **options):
        receipt = apply(state, *arguments, **options)
        state.steers.clear()
        return receipt

    workflows.apply_command = forgetful


def forget_replies():
    """A short run may have no crash between a reply and its step's end, so every plan fails there once."""
    put, failed = Records.put, set()

    def failing(self, run_id, key, record):
        if record.kind == "brief" and run_id not in failed:
            failed.add(run_id)
            raise TransientError("The store is unavailable.")
        return put(self, run_id, key, record)

    Records.put, ledger._first_reply = failing, lambda *_: None


def double_events():
    add = Events.add
    Events.add = lambda self, run_id, key, event: [add(self, run_id, key + end, event) for end in ("", "+")]


def ignore_caps():
    Spend.passes = lambda *_: ""


def hide_spend():
    settle = ledger.Ledger.settle

    def without_input(self, run_id, number, prompt, reply, *more, **options):
        return settle(
            self, run_id, number, prompt, reply.model_copy(update={"input_tokens": 0}), *more, **options
        )

    ledger.Ledger.settle = without_input


def resend():
    """As an SDK does whose own retries are left on."""
    complete = Models.complete

    async def insistent(self, request):
        for _ in range(5 if request.system.startswith("You plan an evidence table") else 0):
            await complete(self, request)
        return await complete(self, request)

    Models.complete = insistent


def misreport():
    run = workflows.RunWorkflow.run_with_control

    async def failing(self):
        await run(self)
        raise ApplicationError("The run has failed.")

    workflows.RunWorkflow.run_with_control = failing


SABOTAGES = {
    function.__name__.replace("_", "-"): function
    for function in (
        misquote,
        drop_steers,
        forget_replies,
        double_events,
        ignore_caps,
        hide_spend,
        resend,
        misreport,
    )
}
