"""A question that lists things which different documents hold."""

import pytest

from longdive.core.no_model.question_parts import things_asked

DOCUMENTS = {
    "heat.md": "# Heat pump trial\n\nThe heat pumps cut bills by 31%. Noise complaints came from 4 households.",
    "minutes.md": "# Minutes\n\nThe board approved a budget of 2.4 million euros for the new warehouse.",
}


@pytest.mark.parametrize(
    ("question", "things"),
    [
        ("What were the pump savings and the warehouse budget?", ["pump savings", "the warehouse budget"]),
        ("Give me the ferry fare as well as the zoo's hours", ["ferry fare", "the zoo's hours"]),
        ("What are the capitals of Chad and Mali?", []),
        ("Were the ferry and the zoo built in one year?", []),
        ("Who built the ferry that sank and the zoo?", []),
        ("What is the fare?", []),
    ],
)
def test_only_a_request_for_several_things_is_a_list(question, things):
    assert things_asked(question) == things


@pytest.mark.slow
async def test_each_part_gets_its_own_document_or_is_a_gap(new_client, tmp_path):
    (folder := tmp_path / "given").mkdir()
    for name, text in DOCUMENTS.items():
        (folder / name).write_text(text)

    async def ask(question):
        return await (await new_client(model="none").start(question, docs=folder)).result()

    both = await ask("Give me the heat pump noise complaints as well as the warehouse budget")
    assert both.status == "complete" and "4 households" in both.report and "2.4 million" in both.report
    one = await ask("What were the noise complaints and the bills of the heat pumps?")
    assert (one.status, len(one.sources), one.report.count("4 households")) == ("complete", 1, 1)
    half = await ask("What is the warehouse budget, and who owns the ferry?")
    assert (half.status, half.gaps) == ("partial", ["Still open: who owns the ferry."])
