"""Everything a run has found, paid for and said."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import delete, select

from longdive.core.disk import lack_of_room
from longdive.store.cache import Cache
from longdive.store.database import Database
from longdive.store.events import Events
from longdive.store.families import link_past
from longdive.store.knowledge.index import Index
from longdive.store.ledger import Ledger
from longdive.store.migrations import migrate
from longdive.store.model_facts import ModelFacts
from longdive.store.notes import Notes
from longdive.store.rate_limits import RateLimits
from longdive.store.records import Records
from longdive.store.runs import Runs
from longdive.store.secrets import Secrets
from longdive.store.snapshots import Snapshots, delete_snapshots
from longdive.store.tables import pages, runs, snapshots
from longdive.store.written_files import WrittenFiles


class Store:
    """Opens a database and brings it up to date. Every method blocks, and is safe in any thread."""

    def __init__(self, url: str, other_folders: Sequence[Path] = ()) -> None:
        """Its runs also need room in `other_folders`."""
        self.database = Database(url)
        self._folders = [*self.database.folders, *other_folders]
        migrate(self.database)
        self.runs = Runs(self.database)
        self.events = Events(self.database)
        self.records = Records(self.database)
        self.ledger = Ledger(self.database)
        self.snapshots = Snapshots(self.database)
        self.cache = Cache(self.database)
        self.rate_limits = RateLimits(self.database)
        self.model_facts = ModelFacts(self.database)
        self.secrets = Secrets(self.database)
        self.written_files = WrittenFiles(self.database)
        self.notes = Notes(self.database)
        self.index = Index(self.database, self.snapshots)

    def delete_run(self, run_id: str) -> None:
        """Removes a run, and the snapshots that nothing else uses."""
        read = select(pages.c.snapshot_id).where(pages.c.snapshot_id.is_not(None))
        with self.database.write() as db:
            link_past(db, run_id)
            db.execute(delete(runs).where(runs.c.id == run_id))
            unused = snapshots.c.id.not_in(read) & snapshots.c.id.not_in(self.index.used_snapshots())
            delete_snapshots(db, unused)
        self.snapshots.clear_cache()

    def lack_of_room(self) -> str:
        """What to tell the user if a disk that runs need is full."""
        return lack_of_room(*self._folders)

    def close(self) -> None:
        self.database.close()
