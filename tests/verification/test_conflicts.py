"""Code overrules the judge only where the source gives the same quantity otherwise, or a sum is wrong."""

import random

import pytest

from longdive.core.evidence import Snapshot, Span
from longdive.core.text.words import detect_language
from longdive.core.verification import units
from longdive.core.verification.comparison import ClaimComparison, describe
from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.passage_search import IndexedPage, Quote

SLOWER = "Single-threaded code is 30% slower. The allocator costs a further 10%."
ACCOUNTS = """| £m | 2023 | 2022 |
|---|---|---|
| «Revenue | 132.6 | 120.0 |
| Operating profit | 19.9 | 15.0 |»
| Staff costs | 48.2 | 45.1 |"""
FERRIES = """(EUR thousand)

| Route | 2024 | 2023 |
|---|---|---|
| «Orvik | 4,100 | 3,600 |»
| Salten | 2,750 | 2,900 |"""
TRIAL = """| Outcome | Aspirin (n = 210) | Placebo (n = 205) |
|---|---|---|
| «Stroke, n (%) | 12 (5.7) | 27 (13.2) |»
| Weight (kg) | 71.4 | 72.9 |"""
RETAILER = """(In millions)

|  | Year ended January 28, 2023 | Year ended January 29, 2022 |
|---|---|---|
| «Net income | $1,242 | $986 |»"""


def compare(claim, source, *, header="", given="", **about):
    """The quote is what stands in «», or else the whole source."""
    marked = source.replace("| «", "«| ")
    text = marked.replace("«", "").replace("»", "")
    span = Span(marked.index("«"), marked.index("»") - 1) if "«" in marked else Span(0, len(text))
    page = IndexedPage(Snapshot(**{"url": "https://a.test/", "text": text} | about))
    return ClaimComparison(ParsedText(claim, detect_language(claim), header), [Quote(page, span)], given)


def texts(facts):
    return [fact.text for fact in facts]


@pytest.mark.parametrize(
    ("claim", "source", "given", "unfound"),
    [
        (
            "Choose 3.15 over 3.14 because 3.14's bugfixes end in October 2027.",
            "3.14.14 is due on 2027-10-05 (final regular bugfix release).",
            "",
            ["3.15"],
        ),
        (
            "It is a no-go for 2027, as it gains about 7% on Linux x86-64.",
            "On Linux x86_64 it is 6.9% faster.",
            "Should we turn it on in 2027?",
            [],
        ),
        (
            "The next is due about October 2028, inferred from the 12-month cadence.",
            "The project keeps a 12-month release cadence. 3.16 is due on 2027-10-05.",
            "",
            ["October 2028"],
        ),
        ("The guide's FAQ says to pin it.", "Frequently seen errors\n\nPin it.", "", ["FAQ"]),
        (
            "Thirteen of the 15 packages have wheels.",
            "| Package | Wheels since |\n|---|---|\n| alder | 2.1 |\n| birch | 11 |",
            "We depend on 15 packages.",
            ["Thirteen"],
        ),
        ("It is roughly 43% slower (1.30 × 1.10 = 1.43).", SLOWER, "", []),
        (r"The chance is 3.84\times10^{-9}.", "The chance is 3.84e-09.", "", []),
        ("It is 2% slower.", "It is faster with a 2D NumPy array.", "", ["2%"]),
        ("It is 2% slower.", "It is slower with 2 arrays.", "", ["2%"]),
        ("It was built by Siemens.", "It was built by Bosch.", "", ["Siemens"]),
        ("It beat GPT-4.", "It beat GPT-3.", "", ["GPT-4"]),
        ("She called it “the best ever made”.", "She called it a good pump.", "", ["the best ever made"]),
        ("The pump weighs 40 kg.", "The pump costs $900.", "", ["40 kg"]),
        ("The rent was 950 euros in 2021.", "The rent was 900 euros in 2018.", "", ["950 euros", "2021"]),
        ("It costs about €460.", "It costs $500.", "", ["€460"]),
        ("Glucose was 5.5 mmol/L.", "Glucose was 99 mg/dL.", "", ["5.5 mmol/L"]),
    ],
)
def test_what_code_does_not_find_is_no_conflict(claim, source, given, unfound):
    comparison = compare(claim, source, given=given)
    assert (comparison.conflicts, texts(comparison.unfound)) == ([], unfound)


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ("5 mg", "0.005 g"),
        ("5 mg", "5,000 µg"),
        ("250 mcg", "0.25 milligrams"),
        ("1.2 g/L", "120 mg/dL"),
        ("16 kPa", "120 mmHg"),
        ("100 km/h", "62 mph"),
        ("60 miles per hour", "97 km/h"),
        ("20 °C", "68°F"),
        ("2 °C more", "3.6 °F more"),
        ("10 kWh", "36 MJ"),
        ("17.2 GB", "16 GiB"),
        ("100 Mbps", "12.5 MB/s"),
        ("$0.05/kWh", "$50 per MWh"),
        ("35 mg a week", "5 mg/day"),
        ("5 mg", "5 mg a day"),
        ("1.6 g/kg", "1.6 g of protein per kilogram"),
        ("4 mg/kg/day", "4 mg·kg^-1·d^-1"),
        ("560 Nm", "414 lb-ft"),
        ("two decades", "20 years"),
        ("2.5 hectares", "25,000 m²"),
        ("50 basis points", "0.5 percentage points"),
        ("$245–250 million", "$245 million to $250 million"),
    ],
)
def test_units_convert(mine, theirs):
    assert compare(f"The reading was {mine}.", f"The reading was {theirs}.").lacks == []


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ("5 mg", "5 g"),
        ("5 mg", "5 μg"),
        ("5 mg", "5 mg/kg"),
        ("5 mg a week", "5 mg a day"),
        ("120 mg/L", "120 mg/dL"),
        ("120 kPa", "120 mmHg"),
        ("100 mph", "100 km/h"),
        ("20 °F", "20 °C"),
        ("25 °C", "68 °F"),
        ("10 MJ", "10 kWh"),
        ("16 GB", "16 GiB"),
        ("100 MB/s", "100 Mbps"),
        ("$50/kWh", "$50/MWh"),
        ("£27 billion", "$27.2 billion"),
        ("3D", "2D"),
    ],
)
def test_another_unit_or_value_conflicts_and_the_reason_gives_the_sources(mine, theirs):
    found = compare(f"The reading was {mine}.", f"The reading was {theirs}.")
    assert describe(found.conflicts) == f"The source gives “{theirs}”, not “{mine}”."
    assert found.verdict()[0] == "unsupported"


@pytest.mark.parametrize("words", ["in all", "a side", "at most", "as planned", "are left", "points"])
def test_a_word_that_looks_like_a_unit_is_none(words):
    assert [(f.text, f.measure) for f in ParsedText(f"There were 25 {words}.", "en").figures] == [("25", "")]


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ("It is 53% slower (1.30 × 1.10 = 1.53).", "1.30 × 1.10 gives 1.43, not 1.53."),
        ("It is 53% slower (1.30 × 1.10 = 1.43).", "1.30 × 1.10 gives 43%, not 53%."),
        ("Together they cost 30% + 10% = 45%.", "30% + 10% gives 40%, not 45%."),
        ("8 workers × 2 GB = 18 GB.", "8 workers × 2 GB gives 16 GB, not 18 GB."),
        ("It rose 35% ((100 − 80) / 80).", "(100 − 80) / 80 gives 25%, not 35%."),
        ("Orders rose 35%, from 80 to 100.", "The change from 80 to 100 gives 25%, not 35%."),
        ("8 workers × 2 GB = 16 GB.", ""),
        ("8 × 512 MB = 4.1 GB.", ""),
        ("It rose 25% ((100 − 80) / 80 = 0.25).", ""),
        ("The share is 80 / 100 × 100 = 80%.", ""),
        ("With x + 80 × 2 = 100 it breaks even.", ""),
        ("The ratio is undefined (80 / 0 = 0).", ""),
    ],
)
def test_shown_arithmetic_is_done_again(claim, reason):
    source = f"{SLOWER} Orders went from 80 to 100, with 0 lost. Each of 8 workers holds 2 GB, or 512 MB when idle."
    assert reason in (found := describe(compare(claim, source).conflicts)) and bool(found) == bool(reason)


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("Revenue rose by £12.6 million in 2023.", ACCOUNTS),
        ("Revenue grew 10.5% in 2023.", ACCOUNTS),
        ("The operating margin was 15.0% in 2023.", ACCOUNTS),
        ("The operating margin widened by 2.5 percentage points.", ACCOUNTS),
        ("Revenue was 6.7 times operating profit in 2023.", ACCOUNTS),
        ("Revenue over both years came to £252.6 million.", ACCOUNTS),
        ("Revenue was £132.6 million in 2023, up from £120 million.", ACCOUNTS),
        ("The trial had 415 patients and 39 strokes in all.", TRIAL),
        ("Aspirin cut strokes by 7.5 percentage points.", TRIAL),
        ("Net income was $1,242 million in fiscal 2022.", RETAILER),
        ("Sales grew about 10% a year from 2020 to 2023.", "Sales were $100m in 2020 and $133m in 2023."),
        ("The risk was 20% lower.", "The hazard ratio for the risk was 0.80, and 31% dropped out."),
        ("About 8 samples in every 1,000 were rejected.", "Of 7557 samples, 60 (0.79%) were rejected."),
        ("That leaves 23.7% for rent.", "Goods take 62.4% and profit 13.9%. Rent rose 20.5%."),
        ("The plan costs $240 a year.", "The plan costs $20 a month."),
        ("The lease ends in March 2026.", "The lease began in March 2021 and ends after five years."),
        ("Sales were $4bn in 2022.", "Sales were $5bn in 2023, up from $4bn a year earlier."),
        ("It has used $900 million of the fund.", "Of the $2.0 billion fund, $1.1 billion is left."),
        ("The change in weight was a loss of 2.3 kg.", "The change in weight was −2.3 kg."),
    ],
)
def test_a_derived_figure_is_not_overruled(claim, source):
    assert compare(claim, source).conflicts == []


@pytest.mark.parametrize(
    ("claim", "source", "conflicts"),
    [
        ("The grant pays $2,000.", "The grant pays $7,500.", ["$2,000"]),
        ("Support ends in 2027.", "Support ends in 2029.", ["2027"]),
        ("Your $2,000 is too little for a pump.", "A new pump with fitting costs $7,500.", []),
    ],
)
def test_a_figure_of_the_question_is_known_but_not_for_what_the_source_gives_otherwise(
    claim, source, conflicts
):
    found = compare(claim, source, given="Can I do it for $2,000 by 2027?")
    assert (texts(found.conflicts), found.unfound) == (conflicts, [])


def test_pint_knows_every_spelling_of_a_unit():
    for spelling in [*units._BY_NAME, *units._BY_SYMBOL]:
        end, found = units.unit_at(f"5 {spelling}", 1)
        assert found and end == len(spelling) + 2, spelling


def test_a_figure_of_the_sources_title_is_known():
    assert compare("The 2024 survey found rot.", "The survey found rot.", title="Survey of 2024").lacks == []


@pytest.mark.parametrize(
    ("header", "claim", "source", "instead"),
    [
        ("", "Revenue was $132.6 million in 2023.", ACCOUNTS, "132.6 (Revenue, 2023, £m)"),
        ("", "Revenue was £132.6 billion in 2023.", ACCOUNTS, "132.6 (Revenue, 2023, £m)"),
        ("", "Revenue was £132.6 million in 2021.", ACCOUNTS, "2023"),
        ("", "Revenue was £19.9 million in 2023.", ACCOUNTS, "132.6 (Revenue, 2023, £m)"),
        ("", "Staff costs were £19.9 million in 2023.", ACCOUNTS, "48.2 (Staff costs, 2023, £m)"),
        ("", "Orvik earned EUR 3,600 thousand in 2024.", FERRIES, "4,100 (Orvik, 2024, EUR thousand)"),
        ("", "Orvik went from €4.1m in 2023 to €3.6m in 2024.", FERRIES, "3,600 (Orvik, 2023, EUR thousand)"),
        (
            "",
            "Strokes struck 13.2% of those on aspirin.",
            TRIAL,
            "12 (5.7) (Stroke, n (%), Aspirin (n = 210))",
        ),
        ("", "Aspirin did far better than dummy pills, which left 13.2% with a stroke.", TRIAL, None),
        ("Route | 2024 (€m)", "Orvik | 3.6", FERRIES, "4,100 (Orvik, 2024, EUR thousand)"),
        ("Route | 2024 (€m)", "Salten | 4.1", FERRIES, "2,750 (Salten, 2024, EUR thousand)"),
        ("Route | 2024 ($m)", "Orvik | 4.1", FERRIES, "4,100 (Orvik, 2024, EUR thousand)"),
        ("Route | 2021 (€m)", "Orvik | 4.1", FERRIES, "2024"),
        ("Arm | Strokes", "Placebo | 5.7%", TRIAL, "27 (13.2) (Stroke, n (%), Placebo (n = 205))"),
        ("Route | 2023", "Orvik | 500", FERRIES, "3,600 (Orvik, 2023, EUR thousand)"),
        ("Drug | Dose (mg)", "Aspirin | 5", "The dose of aspirin is 5 g.", "5 g"),
        ("Route | 2024 (€m)", "Orvik | 4.1", FERRIES, None),
        ("Route | 2024", "Orvik | 4,100", FERRIES, None),
        ("Arm | Strokes", "Placebo | 27 of 205 (13%)", TRIAL, None),
        ("", "Orvik earned €4.1 million in 2024 and €3.6 million in 2023.", FERRIES, None),
        ("", "In 2024 Orvik beat the €3.6 million of the year before.", FERRIES, None),
    ],
)
def test_a_cell_is_held_to_its_row_column_and_unit(header, claim, source, instead):
    found = compare(claim, source, header=header).conflicts
    assert (found[0].instead if found else None) == instead


@pytest.mark.parametrize(
    ("claim", "conflicts"),
    [
        ("The bridge opened on 5 March 2020 and is 1.2 km long.", []),
        ("The bridge opened on 6 March 2020 and is 1.2 km long.", ["6 March 2020"]),
        ("The bridge opened on 5 March 2020 and is 1.7 km long.", ["1.7 km"]),
    ],
)
def test_a_source_in_another_language_still_has_figures_and_dates(claim, conflicts):
    source = "Die Brücke wurde am 5. März 2020 eröffnet, und sie ist mit 1.200 Metern die längste."
    assert texts(compare(claim, source).conflicts) == conflicts


@pytest.mark.parametrize(("share", "conflicts"), [("5.7%", []), ("7.5%", ["7.5%"])])
def test_the_output_of_a_code_run_is_a_passage(share, conflicts):
    source = "```python\nprint(100 * capex / revenue)\n```\n\n«capex_share: 5.6548»"
    found = compare(f"Capex was {share} of revenue.", source, url="computed:round1-calculation1")
    assert found.computed and texts(found.conflicts) == conflicts


def test_any_jumble_of_figures_is_compared_and_never_conflicts_with_itself():
    pieces = """0 1 2.5 .5 -3 100 1,950 2023 1e99 10^600 3.1.4 1990s 2D 3M $ €5m % °C/h °F² kg km/h per a year million
        half two March FY23 12/31/2020 ( ) × / − + = ± from to by of in times more aged over about rose sales , ;"""
    chance = random.Random(0)
    for _ in range(60):
        claim, cell, other = (" ".join(chance.choices(pieces.split(), k=size)) for size in (9, 3, 9))
        table = f"| $m | 2023 | {cell} |\n|---|---|---|\n| Sales | {cell} | {other} |"
        for source in (other, table):
            compare(claim, source).verdict()
            compare(f"Sales | {cell}", source, header="Item | 2023").verdict()
        assert compare(claim, claim).conflicts == [], claim


def test_without_a_model_an_absence_is_not_called_a_contradiction():
    found = compare("The pump weighs 40 kg.", "The pump weighs little.")
    assert found.verdict()[1] == "Not found in the cited text: the figure “40 kg”."


DATED_SCALE = "| Results | Year to June 30, 2023 $ million |\n|---|---|\n| «Net sales | 14,694 |»"


@pytest.mark.parametrize(
    ("true", "false", "source"),
    [
        ("It worked in about 93%.", "It worked in about 3%.", "Remission was detected in 93.3% of them."),
        ("The unit went in May 2017.", "The unit went in June 2017.", "In May 2017 we completed a sale."),
        ("It has 52 people, 24 on EMS.", "It has 52 people, 2 on EMS.", "Of 52, 24 had EMS and 28 had not."),
        ("It spans 909 km (565 mi).", "It spans 909 km (55 mi).", "The border is 909 km long."),
        ("The least was 200 µg.", "The least was 200 g.", "Doses of 0.2, 1, 5, 25 and 600 mg were given."),
        ("It lies at 140 m / 460 ft.", "It lies at 140 cm / 460 ft.", "It lies at 140 metres (460 ft)."),
        ("They lost 37.5 lb.", "They lost 17.0 g.", "Weight changed by −17.0 (95% CI: −18.7, −15.3) kg."),
        ("The limit is 0.07 ppb.", "The limit is 70 ppb.", "The limit is 70 parts per trillion."),
        ("BMI was 27.8 kg/m².", "BMI was 28.7 kg/m².", "Mean BMI was 27.8 kg/m ^2 in all."),
        ("It has 31,000 staff.", "It has 47,000 staff.", "The company employs 31,000 people."),
        ("The total was 7,220 cases.", "The total was 48,213,977 cases.", "The survey counted 7220 cases."),
        ("Grip was 7 kg.", "Grip was 7 g.", "Grip was lower (6.6 ± 4.4 versus 23.4 ± 8.9 kg)."),
        ("It grows to 500 MB.", "It grows to 900 MB.", "It grows to about half a gigabyte."),
        ("The default is 64 MB.", "The default is 128 MB.", "It defaults to 64 megabytes (64MB)."),
        ("It closes at up to 31 mph.", "It closes at up to 50 mph.", "It closes at up to 50 km/h."),
        ("The gain held (p = 0.003).", "The gain held (p = 0.03).", "The gain was 2 points (p = 0.0026)."),
        ("Net sales were $14.7 billion.", "Net sales were £14.7 billion.", DATED_SCALE),
        (
            "It fell by 4,105 (6,475 − 2,370).",
            "It fell by 4,205 (6,475 − 2,370).",
            "It was 6,475, then 2,370.",
        ),
        (
            "It came four days after the first.",
            "It came nine days after the first.",
            "One came on May 2, one on May 6.",
        ),
    ],
)
def test_a_figure_that_nothing_explains_conflicts_with_the_one_that_the_claim_left_unused(
    true, false, source
):
    assert [bool(compare(claim, source).conflicts) for claim in (true, false)] == [False, True]


@pytest.mark.parametrize(
    ("claim", "source", "about"),
    [
        (
            "Set the scale factor to 0.01.",
            "The scale factor is a fraction.",
            {"title": "20.10. Scale factor"},
        ),
        ("It leases 147 million square feet.", "| Area | Leased |\n|---|---|\n| «All | 147,277 |»", {}),
        (
            "It was $3 billion on 31 December 2017.",
            "On December 31, 2016 and 2017 it was $2 and $3 billion.",
            {},
        ),
        ("It was 74 mg/dL, above the 70 mg/dL line.", "It was 74 ± 5 mg/dl.", {}),
        (
            "It left $12 million more than the dividend.",
            "Of $735 million, $723 million went on a payout of 12.0 cents.",
            {},
        ),
        ("Interest rose 92%.", "Interest of $259 million was $124 million higher than last year.", {}),
        ("It had 60 patients in all.", "It had 3 groups of 20 patients each.", {}),
        ("It was updated in July 2019.", "It was updated in July, and the other in May.", {}),
    ],
)
def test_a_sections_number_an_unread_scale_or_a_part_of_a_date_is_no_rival(claim, source, about):
    assert compare(claim, source, **about).conflicts == []
