"""Made-up trial reports, for tables with a row for each document."""

from pathlib import Path

TRIALS_QUESTION = "What did each trial find?"
TRIAL_COLUMNS = ["patients:number:how many were randomised", "result:text:the main finding"]


def trial(number, *more):
    lines = [
        f"# Trial of remedy {number}",
        f"We randomised {100 + number} patients at one hospital.",
        f"The main finding was a shorter stay with remedy {number}.",
        *more,
    ]
    return "\n\n".join(lines) + "\n"


def write_trials(count, folder="papers", more=lambda number: []):
    (folder := Path(folder)).mkdir(exist_ok=True)
    for number in range(1, count + 1):
        (folder / f"trial-{number:04}.md").write_text(trial(number, *more(number)))
    return folder


async def start_trials(client, columns=TRIAL_COLUMNS, **settings):
    return await client.table(
        TRIALS_QUESTION, docs="papers", row_per_document=True, columns=columns, **settings
    )


def values(table, column):
    return [row.cells[column].value for row in table.rows]


def statuses(table, column):
    return [row.cells[column].status for row in table.rows]
