"""A search finds the document that a question names, and then the place in it."""

import pytest

from longdive.core.research.ranking import rank_passages
from tests.knowledge.test_index import index, search, write
from tests.support.pdfs import drawn, text

VESSELS = ["Alke", "Havsule", "Krykkje", "Lomvi", "Lunde", "Skarv", "Teist", "Terna", "Tjeld", "Vipe"]
DOCKING = "When is the next docking of Terna due?"
FILLER = "".join(f"## Note {n}\n\nThe crew painted deck {n} and logged the hours.\n\n" for n in range(12))


@pytest.fixture
def fleet(tmp_path):
    """Only its folder says which vessel a file is about, and that comes late in a long path."""
    folder = tmp_path / ("long-" * 25)
    for year, vessel in enumerate(VESSELS, 2029):
        write(folder / vessel / "inspection.md", f"# Inspection\n\nThe next docking is due in May {year}.")
    return folder


def report(owner, year, burnt):
    opening = (
        f"# {owner} Shipping\n\nReport on the year {year}. In {year} {owner} ran ferries, as in {year - 1}."
    )
    return f"{opening}\n\n{FILLER}## Fuel\n\nThe ferries burnt {burnt} tonnes of diesel."


def first(store, query):
    return store.index.passages(["c"], query, 5)[0]


def test_a_folder_or_a_file_name_says_which_document_is_meant(store, fleet):
    write(fleet / "sea_eagle.md", "## Survey\n\nThe hull is sound.")
    index(store, fleet)
    assert (
        first(store, DOCKING).text
        == search(store, DOCKING)[0].snippet
        == "The next docking is due in May 2036."
    )
    assert first(store, "Vipe").text.endswith("2038.")
    assert first(store, "Sea Eagle").text == first(store, "SEAEAGLE").text == "The hull is sound."


def test_files_with_numbers_for_names_are_told_apart_by_their_first_page_and_year(store, tmp_path):
    reports = [(owner, year) for owner in ("Alder", "Birch", "Cedar") for year in (2019, 2020, 2021)]
    for n, (owner, year) in enumerate(reports):
        write(tmp_path / f"d/scan{n:03}.md", report(owner, year, 700 + n))
    index(store, tmp_path / "d")
    for n, (owner, year) in enumerate(reports):
        assert (
            f"{700 + n} tonnes"
            in first(store, f"How many tonnes of diesel did {owner} use in FY{year}?").text
        )

    both = store.index.passages(["c"], "Compare tonnes of diesel for Alder in 2019 and Cedar in 2021", 2)
    assert sorted(found.text.split()[3] for found in both) == ["700", "708"]


def test_short_notes_are_found_by_their_date(store, tmp_path):
    for day in "2023-03-05", "2024-03-05", "2024-04-09":
        write(tmp_path / f"d/{day}.md", f"We agreed on the budget, number {day[3]}{day[6]}.")
    index(store, tmp_path / "d")
    assert first(store, "What budget did we agree on 5 March 2024?").text.endswith("43.")
    assert first(store, "budget 2024-04-09").text.endswith("44.")
    assert first(store, "budget in 2023").text.endswith("33.")


def test_naming_one_document_does_not_hide_an_answer_in_another(store, fleet):
    write(fleet / "letter.md", "The insurer of Terna is Kystgard.")
    index(store, fleet)
    assert first(store, "Who is the insurer of Terna?").text == "The insurer of Terna is Kystgard."


def test_a_hit_gives_the_page_of_the_match_though_its_passage_begins_earlier(store, tmp_path):
    pages = ["The ferry left at dawn.", "The sea was calm.", "A puffin landed on deck.", "We came home."]
    (tmp_path / "log.pdf").write_bytes(drawn(*(text(50, 300, page) for page in pages)))
    index(store, tmp_path / "log.pdf")
    assert [first(store, word).page for word in ("dawn", "calm", "puffin", "home")] == [1, 2, 3, 4]
    assert first(store, "puffin").url.endswith("log.pdf#page=3")


def test_a_late_row_is_found_by_its_tables_header_caption_and_headings(store, tmp_path):
    rows = "".join(f"| Quay number {n} | {n}1 |\n" for n in range(60)) + "| Ostvik | 77 |\n"
    tables = [
        ("North", "Soundings", "Depth"),
        ("South", "Soundings", "Depth"),
        ("South", "Soundings", "Width"),
        ("South", "Plans", "Width"),
    ]
    parts = [
        f"# {side}\n\n## {caption}\n\n## In May\n\n| Port | {column} |\n| --- | --- |\n{rows.replace('77', f'77{n}')}"
        for n, (side, caption, column) in enumerate(tables)
    ]
    write(tmp_path / "ports.md", "\n".join(["# Ports\n\nAll of them.\n", *parts]))
    index(store, tmp_path / "ports.md")
    for n, (side, caption, column) in enumerate(tables):
        query = f"{column} of Ostvik in the {caption} for the {side}".lower()
        found = first(store, query)
        assert found.text.endswith(f"| Ostvik | 77{n} |")
        assert column in found.table_header and column not in found.text
        # The same holds for a page from the web, which no index has.
        [snapshot] = store.snapshots.get([found.snapshot_id]).values()
        assert f"| 77{n} |" in rank_passages([snapshot], [query], chars=700)[0].span.cut(snapshot.text)


def test_a_researcher_reads_what_the_search_found_before_what_only_repeats_the_name(store, tmp_path):
    boasts = "".join(
        f"## News {n}\n\nAlder Shipping had a fine 2020, says Alder, number {n}.\n\n" for n in range(9)
    )
    write(tmp_path / "d/alder_2020.md", report("Alder", 2020, 731) + "\n\n" + boasts)
    write(tmp_path / "d/birch_2020.md", report("Birch", 2020, 955))
    index(store, tmp_path / "d")
    hits = search(store, query := "Alder Shipping diesel in 2020")
    found = store.snapshots.get(hit.snapshot_id for hit in hits)
    read = rank_passages(
        list(found.values()), [query], chars=400, hinted={h.snapshot_id: h.spans for h in hits}
    )
    assert any("731 tonnes" in passage.span.cut(found[passage.snapshot_id].text) for passage in read)


async def test_with_no_model_the_answer_comes_from_the_folder_that_the_question_names(new_client, fleet):
    result = await (await new_client(model="none").start(DOCKING, docs=fleet)).result()
    assert result.sources[0].url.endswith("Terna/inspection.md")


@pytest.mark.slow
async def test_a_model_is_told_which_file_it_reads_and_writes_from(new_client, model, fleet):
    await (await new_client().start(DOCKING, docs=fleet, mode="quick")).result()
    for kind in "read", "write":
        prompt = next(call.prompt for call in model.calls if call.kind == kind)
        assert "/Terna/inspection.md" in prompt and "May 2036" in prompt


@pytest.mark.slow
async def test_a_check_takes_a_files_folder_for_its_subject(new_client, fleet):
    claims = [f"The next docking of {name} is due in May 2036 [1]." for name in ("Terna", "Lomvi")]
    write(fleet / "plan.md", "\n\n".join([*claims, "[1]: Terna/inspection.md"]))
    result = await (await new_client(model="none").check(fleet / "plan.md", docs=fleet)).result()
    assert ["Not found" in claim.reason for claim in result.claims] == [False, True]


def test_a_table_is_not_found_by_the_last_words_of_the_section_before_it(store, tmp_path):
    table = "| Line | 2023 |\n| --- | --- |\n| Fares | 410 |"
    write(tmp_path / "year.md", f"# Staff\n\nThe pension deficit was small.\n\n# Income\n\n{table}\n")
    index(store, tmp_path / "year.md")
    assert "pension" in first(store, "pension deficit").text


def test_the_day_in_a_title_is_when_it_came_out_and_not_the_year_that_it_is_about(store, tmp_path):
    for number, year in enumerate((2018, 2017)):
        years = f"The fleet in {year}. " + f"Traffic grew in {year}. " * 8
        write(
            tmp_path / f"{number}.md",
            f"# Report 02/07/{year + 1}\n\n{years}\n\nFares were {number}5 euros.\n",
        )
    index(store, tmp_path)
    assert "0.md" in first(store, "fares in 2018").url
