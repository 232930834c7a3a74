"""Which of a model's repairs may take a claim's place."""

import pytest

from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.patches import only_drops, patched


def is_refused(old, new, quoted=""):
    return only_drops(ParsedText(old, "en"), ParsedText(new, "en"), quoted)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Choose 3.15 over 3.14.", "Choose the newer version over 3.14."),
        ("It is a no-go for 2027, at about 7% on Linux.", "It is a no-go, at about 7% on Linux."),
        ("It should come about October 2028.", "It should come about a year after the last."),
        ("The guide's FAQ says to wait.", "The guide says to wait."),
        ("Thirteen of the 15 packages have wheels.", "Most of the packages have wheels."),
        ("It is roughly 43% slower.", "It is much slower."),
        ("Sales rose by 43%.", "Sales rose by about 40%."),
        ("It opened on 6 March 2020.", "It opened in March 2020."),
        ("It opened on 6 March 2020.", "It opened in 2020."),
        ("Sales fell, CEO Peter Ames said.", "Sales fell, the CEO said."),
        ("Amazon spent the most.", "The largest firm spent the most."),
        ("It costs $9 and weighs 4 kg.", "It costs $8."),
        ("The pump is quiet and rarely needs costly servicing.", "The pump is quiet."),
    ],
)
def test_a_patch_that_only_says_less_is_refused(old, new):
    assert is_refused(old, new)


@pytest.mark.parametrize(
    ("old", "new", "quoted"),
    [
        ("The dose is 5 mg.", "The dose is 5 g.", "5 g"),
        ("Sales rose by 43%.", "Sales rose by 34%.", "34 percent"),
        ("Sales rose by 43%.", "Sales rose by up to 43%.", "up to 43%"),
        ("Sales rose by 43%.", "Sales rose by about 40%.", "rose by about 40%"),
        ("It opened on 6 March 2020.", "It opened on 5 March 2020.", "March 5, 2020"),
        ("It opened on 6 March 2020.", "It opened in March 2020.", "in March 2020"),
        ("It opened in 2020.", "It opened in 2021.", "2021"),
        ("It was built by Siemens.", "It was built by Bosch.", "Bosch"),
        ("The pump always works in winter.", "The pump works in winter.", ""),
        ("The pump saves 30%.", "Its maker says that the pump saves 30%.", ""),
        ("It is 43% slower.", "It is 43% slower (1.30 × 1.10 = 1.43).", ""),
    ],
)
def test_a_correction_or_a_qualification_may_stand(old, new, quoted):
    assert not is_refused(old, new, quoted)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["E1", "E2"], "Sales rose 6% [E1], while costs fell [E2]."),
        (["E3", "E2"], "Sales rose 6%, while costs fell [E2][E3]."),
    ],
)
def test_citations_stay_with_the_words_that_they_followed(labels, expected):
    old = "Sales rose 5% [E1], while costs fell [E2]."
    assert patched(old, "Sales rose 6%, while costs fell.", labels) == expected


@pytest.mark.parametrize("new", ["9 | 10", "## Nine", "- nine", ""])
def test_a_patch_cannot_change_the_shape_of_the_report(new):
    assert patched("8 [E1]", new, ["E1"]) == ""


@pytest.mark.parametrize(
    ("new", "stands"),
    [
        ("[Open](https://a.test/7) since 2021", True),
        ("Open since 2021", False),
        ("[Open](https://b.test/)", False),
        ("[Open](https://a.test/7) since [2021](//b.test/)", False),
    ],
)
def test_a_patch_keeps_its_link_and_invents_none(new, stands):
    patch = patched("[Open](https://a.test/7) since 2020 [E1]", new, ["E1"], {"https://a.test/7"})
    assert patch == (f"{new} [E1]" if stands else "")
