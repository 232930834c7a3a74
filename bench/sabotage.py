"""A worker that is broken on purpose, to show that each check of bench/chaos.py can fail."""

import sys

from longdive.core import commands
from longdive.core.budget import Spend
from longdive.core.errors import TransientError
from longdive.core.research.types import PublishedReport
from longdive.store import ledger
from longdive.store.events import Events
from longdive.store.records import Records


def misquote():
    put_all = Records.put_all

    def altered(self, run_id, new):
        for record in new.values():
            for item in record.report.evidence[:1] if isinstance(record, PublishedReport) else []:
                item.quote = f"Never: {item.quote}"
        put_all(self, run_id, new)

    Records.put_all = altered


def drop_steers():
    apply = commands.apply_command

    def forgetful(state, *arguments, **options):
        receipt = apply(state, *arguments, **options)
        state.steers.clear()
        return receipt

    commands.apply_command = forgetful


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


SABOTAGES = {
    function.__name__.replace("_", "-"): function
    for function in (misquote, drop_steers, forget_replies, double_events, ignore_caps)
}

if __name__ == "__main__":
    for name in sys.argv[1:]:
        SABOTAGES[name]()
    from longdive.worker import main

    main()
