"""A solution shows its problem, labels its answer, and has each step's code."""

from longdive.core.report.types import Claim
from longdive.core.research.types import Brief
from longdive.core.solve.computation import Computation
from longdive.core.solve.layout import lay_out_solution

BODY = "It is 4 [E2].\n\n## 1. First\n\nSo 2 [E1].\n\n## 2. Second\n\nFrom 2 [E1], 4 [E2]."
RUNS = [
    Computation(
        id=f"r{n}", title=f"Run {n}", code=f"print({2 * n})", sandbox="", output=f"{2 * n}", label=f"E{n}"
    )
    for n in (1, 2)
]


def laid_out(problem, body=BODY, claims=(), version=1):
    brief = Brief(text=problem, title="", language="English", version=version)
    return lay_out_solution(brief, RUNS, body, claims)


def test_the_problem_and_the_answer_are_labelled_and_each_run_stands_once_with_its_step():
    said = ["It is 4 [E2].", "So 2 [E1].", "From 2 [E1], 4 [E2]."]
    claims = [Claim(text=text, start=BODY.index(text), end=BODY.index(text) + len(text)) for text in said]
    body, claims = laid_out("Convolve [1,1] and [2,2].", claims=claims, version=2)

    problem, answer, first, second = body.split("## ")[1:]
    assert problem == "Problem, as revised\n\nConvolve \\[1,1] and \\[2,2].\n\n"
    assert answer == "Answer\n\nIt is 4 [E2].\n\n"
    assert first.endswith("**Code**\n\n```python\n# Run 1\nprint(2)\n```\n\n**Output**\n\n```\n2\n```\n\n")
    assert "print(4)" in second and "print(2)" not in second
    assert [body[claim.start : claim.end] for claim in claims] == said


def test_a_problem_keeps_its_lines_formulas_and_code_and_has_no_other_markup():
    body, _ = laid_out("# Given <b>\n$$\nx^2\n$$\n```\nif a:\n  b\n```\n[E1]", body="## Solution\n\nDone.")
    assert body.split("\n\n") == [
        "## Problem",
        "\\# Given \\<b>",
        "$$ x^2 $$",
        "```\nif a:\n  b\n```",
        "\\[E1]",
        "## Solution",
        "Done.",
    ]
