"""Finding a run in the history."""

from sqlalchemy import text

from longdive.core.runs import RunSetup
from longdive.store.migrations import migrate

RUNS = {
    "4120254abc": "Über die Wärmepumpe in Oslo",
    "face1234ab": "Is a heat pump worth 1,000 kr in 2025?",
    "912345-pump-heat": "Does a pump heat C++ at the café?",
    "1234567890": "奥斯陆的热泵值得吗？",
    "board-pack": "ПОЧЕМУ так?",
}


def found(store, search):
    return sorted(run.id for run in store.runs.newest(limit=9, search=search))


def test_words_are_found_as_people_type_them(store):
    for run_id, question in RUNS.items():
        store.runs.create(run_id, "deep", question, "queue", RunSetup())
    store.runs.create("0a0a0a0a0a", "deep", "Why?", "queue", RunSetup(instruction="Add Amazon"))
    german, english, reversed_, chinese, russian = RUNS
    for search, expected in {
        "über": [german],
        "UBER warmepumpe": [german],
        "oslo,": [german],
        "(Oslo),über?": [german],
        "почему": [russian],
        "heat pump": [reversed_, english],
        '"heat pump"': [english],
        "“pump heat” cafe": [reversed_],
        "heat-pump": [english],
        '"heat': [reversed_, english],
        "c++": [reversed_],
        "1,000": [english],
        "热泵，奥斯陆": [chinese],
        "2025": [english],
        "1234": [],
        "912345": [],
        "face": [],
        "face12": [english],
        "1234567890": [chinese],
        "board": [russian],
        "amazon": ["0a0a0a0a0a"],
        "_": [],
        "\0\ud800": [],
    }.items():
        assert found(store, search) == expected, search


def test_runs_from_before_the_upgrade_are_found(store):
    store.runs.create("old", "deep", "Über Oslo", "queue", RunSetup())
    with store.database.write() as db:
        for table in "run_words", "knowledge_bases", "model_facts":
            db.execute(text(f"DROP TABLE {table}"))
        db.execute(text("UPDATE alembic_version SET version_num = '0014'"))
    migrate(store.database)
    assert found(store, "über") == ["old"]
