"""Table runs that are put into a store by hand, so that a test chooses every cell and when it comes."""

from longdive.core.evidence import Note, Position, Snapshot, Span
from longdive.core.report.citations import build_report
from longdive.core.research.types import Brief, PublishedReport
from longdive.core.runs import Event, RunSetup
from longdive.core.table.markdown import with_table
from longdive.core.table.plan import CONDITION, RowTask, TablePlan, row_id
from longdive.core.table.readings import FilledRow, SplitCells, filled_key
from longdive.core.table.types import Cell, Column, Value
from longdive.store.evidence_tables import current_table

MARKUP = "<img src=x onerror=alert(1)> {{7*7}}"


class StoredTable:
    def __init__(self, store, id, columns, names, **plan):
        self.store, self.id = store, id
        store.runs.create(id, "table", "What did each trial find?", f"nobody-{id}", RunSetup())
        self.replan(1, TablePlan(row_heading="Trial", columns=columns, **plan))
        for name in names:
            self.add_row(name)

    def replan(self, version, plan):
        self.plan, self.version = plan, version
        brief = Brief(version=version, text="Trials", title="Trials", language="en", table=plan)
        self.store.records.put(self.id, str(version), brief)

    def add_row(self, name):
        self.store.records.put(self.id, row_id(name), RowTask(id=row_id(name), name=name))

    def quote(self, name, *quotes):
        """The labels of these lines, which are on page 3 of a paper. Those with pipes are rows of its table."""
        rows = [quote for quote in quotes if quote.startswith("|")]
        table = "\n".join(["| Arm | Randomised |", "| --- | --- |", *rows]) if rows else ""
        text = "\n\n".join(["The trial ran for a year.", *(q for q in quotes if q not in rows), table])
        url = f"https://papers.example/{row_id(name, quotes)}"
        paper = Snapshot(url=url, title=f"The {name} paper", text=text, marks=[Position(offset=0, page=3)])
        self.store.snapshots.add_pages(self.id, {url: (paper, "")})
        spans = [Span(text.index(quote), text.index(quote) + len(quote)) for quote in quotes]
        notes = [
            Note(topic_id=row_id(name), snapshot_id=paper.id, spans=[span], quote=quote, point=quote)
            for quote, span in zip(quotes, spans, strict=True)
        ]
        return [note.label for note in self.store.notes.add(self.id, notes)]

    def found(self, name, value, quote=None, **more):
        evidence = self.quote(name, quote or f"The {name} trial gives {value}.")
        return Cell(
            **{"value": value, "status": "found", "verdict": "supported", "evidence": evidence} | more
        )

    def fill(self, name, cells, **splits):
        keys, row = {column.name: column.key for column in self.plan.asked}, row_id(name)
        parts = [
            SplitCells(split=split, cells={keys[column]: cell for column, cell in some.items()})
            for split, some in {"": cells, **splits}.items()
        ]
        key = filled_key(row, self.version)
        self.store.records.put(
            self.id, key, FilledRow(row=row, version=self.version, ending="done", splits=parts)
        )
        topic = {"topic_id": f"{row}-v{self.version}", "text": name}
        self.store.events.add(self.id, f"{key}/start", Event(kind="topic", data={"title": name}, **topic))
        self.store.events.add(
            self.id, f"{key}/end", Event(kind="topic_ended", data={"ending": "done"}, **topic)
        )
        self.store.events.add(self.id, key, Event(kind="row", text=f"Filled {name}.", data={"row": row}))

    def publish(self, summary="The trials differ in size."):
        table, notes = current_table(self.store.records, self.id), self.store.notes.all(self.id)
        snapshots = self.store.snapshots.get(note.snapshot_id for note in notes.values())
        body, claims, span = with_table(summary, [], table, notes, snapshots, "en")
        report = build_report(
            title="Trials",
            body=body,
            notes=notes,
            snapshots=snapshots,
            language="en",
            claims=claims,
            table=table,
            table_span=span,
        )
        self.store.records.put(self.id, "report", PublishedReport(report=report))
        self.store.events.change_status(self.id, "ended", "complete")
        return report


def trials(store, id):
    """A cell of every kind. `Waiting` is not filled, and `Mice` is left out."""
    columns = [
        Column(name="patients", type="number", description="how many were randomised"),
        Column(name="deaths", type="number"),
        Column(name="share", type="number", formula="Deaths / [patients] * 100", unit="%"),
        Column(name=f"result {MARKUP}", description=MARKUP),
    ]
    names = ["Alpha", "Béta", f"Gamma {MARKUP}", "Waiting", "Mice"]
    run = StoredTable(store, id, columns, names, condition="It is a trial in people")
    result = columns[3].name

    def belongs(name, value, remark):
        return {
            CONDITION: run.found(name, value, f"We enrolled {'adults' if value else 'mice'}.", remark=remark)
        }

    alpha = {
        "patients": run.found("Alpha", 1000, "| All | 1000 |", date="2021", remark="Two withdrew."),
        "deaths": run.found("Alpha", 50),
        result: run.found("Alpha", MARKUP, MARKUP, verdict="unsupported", reason=f"It says less. {MARKUP}"),
    }
    run.fill("Alpha", alpha | belongs("Alpha", True, "Its patients are adults."))
    beta = {"patients": run.found("Béta", 90), "deaths": Cell(status="not_reported")}
    run.fill("Béta", beta | {result: run.found("Béta", "No effect")} | belongs("Béta", True, ""))
    sides = [Value(**run.found("Gamma", n).model_dump()) for n in (7, 9)]
    unread = Cell(reason="It is not in the passages that were read.")
    run.fill(
        names[2],
        {
            result: unread,
            "patients": run.found("Gamma", 200),
            "deaths": Cell(status="conflict", values=sides),
        },
    )
    run.fill("Mice", belongs("Mice", False, "It is a study of mice."))
    return run
