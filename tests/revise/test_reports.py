"""Revising a report's text."""

import re
from collections import Counter

import pytest

from longdive.client import UsageError
from tests.scripted_model import error
from tests.support.earlier_runs import finished, forget_requests
from tests.support.filings import CODE, compares_them, filings, inputs_for
from tests.support.filings import QUESTION as SHARES
from tests.support.processes import Shell, finish, wait_until
from tests.support.runs import QUESTION, until
from tests.support.scripts.research import topic

pytestmark = pytest.mark.slow


@pytest.fixture
async def first(client, model, web):
    """Four sections, each from its own notes."""

    def write(call, _):
        found = re.findall(r"^\[(E\d+)\][^«]*«(.*?)»", call.prompt, re.M | re.S)
        said = [f"{' '.join(quote.split()).rstrip('.')} [{label}]." for label, quote in found]
        headings = ["## Prices", "## Running", "## Upkeep", "## Lifetime"]
        sections = [
            f"{heading}\n\n{' '.join(said[1 + 2 * n : 3 + 2 * n])}" for n, heading in enumerate(headings)
        ]
        return "\n\n".join(["# Heat pumps", said[0], *sections])

    model.on(
        "plan", lambda _, reply: reply | {"topics": [topic("heat pump", a, 3) for a in ("cost", "life")]}
    )
    model.on("write", write)
    result = await finished(client.start(QUESTION, max_react_tool_calls=1))
    assert result.status == "complete", result.message
    forget_requests(model, web)
    return result


def parts(result):
    """By heading, each section's claims with their verdicts and quotes, which a renumbering leaves alone."""
    quotes, found = {item.id: item.quote for item in result.evidence}, {}
    for text in re.split(r"^(?=## )", result.report, flags=re.M):
        heading = text.partition("\n")[0][3:] if text.startswith("## ") else ""
        claims = [c for c in result.claims if c.text.rstrip(".") in text]
        found[heading] = [(c.text, c.verdict, [quotes[label] for label in c.evidence]) for c in claims]
    return {heading: claims for heading, claims in found.items() if heading not in ("Sources", "Limits")}


def changed(before, now):
    old, new = parts(before), parts(now)
    return [heading for heading in old | new if old.get(heading) != new.get(heading)]


async def test_one_section_of_a_full_report_takes_few_calls_and_no_search(client, model, web):
    before = await finished(client.start(QUESTION))
    forget_requests(model, web)
    result = await finished(client.revise(before.id, "Shorten section 3"))

    assert (result.status, result.parent, result.question) == ("complete", before.id, QUESTION)
    assert (len(model.calls) <= 5, web.requests) == (True, [])
    old, new = (re.split(r"^(?=## )", re.sub(r"\[\d+\]", "", r.report), flags=re.M) for r in (before, result))
    assert [old[n] == new[n] for n in range(1, 5)] == [True, True, False, True]
    assert len(new[3]) < len(old[3]) * 0.7
    after = await (await client.attach(before.id)).result()
    assert {name for name, value in after if value != getattr(before, name)} == {"children", "newer_version"}


async def test_a_section_with_a_claim_to_repair_takes_five_calls(client, model, first):
    def doubts(_, reply):
        return {"verdicts": [one | {"verdict": "unsupported"} for one in reply["verdicts"]]}

    model.on("plan_revision", lambda _, reply: reply | {"answer_may_change": True})
    model.on("revise", lambda _, reply: reply.replace("counted", "found just"))
    model.on("judge", lambda call, reply: doubts(call, reply) if len(model.asked("judge")) == 1 else None)
    await finished(client.revise(first.id, "Reword section 2"))

    assert [call.kind for call in model.calls][:4] == ["plan_revision", "revise", "judge", "repair"]
    assert len(model.calls) <= 5


async def test_only_the_named_section_changes_whatever_the_models_reply(client, model, first):
    _, one, two, *_ = parts(first)
    overreach = [{"section": n, "instruction": "Shorten it", "words": 5} for n in (1, 2)]
    model.on("plan_revision", lambda _, reply: reply | {"change": overreach, "remove": [3], "title": "Other"})
    model.on("revise", lambda _, reply: f"A new opening [E1].\n\n{reply}\n\n## {one}\n\nOther words [E1].")
    result = await finished(client.revise(first.id, "Shorten it", sections=two.upper()))

    assert (changed(first, result), result.report.partition("\n")[0]) == ([two], "# Heat pumps")
    assert (result.status, len(result.revision.not_followed)) == ("partial", 3)
    assert f"“{one}” is not among the sections that you named" in result.message
    assert "you named" not in result.report


async def test_the_opening_changes_in_the_same_call_if_the_answer_does(client, model, first):
    model.on("plan_revision", lambda _, reply: reply | {"answer_may_change": True})
    stands = await finished(client.revise(first.id, "Shorten section 1"))
    model.on("revise", lambda _, reply: f"{reply.splitlines()[-1]}\n\n{reply}")
    moves = await finished(client.revise(first.id, "Shorten section 1"))

    assert len(model.asked("revise")) == 2
    assert ("" in changed(first, stands), "" in changed(first, moves)) == (False, True)


async def test_an_addition_researches_only_that_and_a_refresh_keeps_it(client, model, web, first):
    result = await finished(client.revise(first.id, "Add noise", max_react_tool_calls=1))

    assert (changed(first, result), result.revision.done) == (["noise"], ["Added: “noise”."])
    assert {call.tag("topic") for call in model.asked("read")} == {"noise"}
    assert (result.coverage.checklist[-1].item, result.coverage.checklist[-1].status) == ("noise", "answered")
    assert not any(claim.text in call.prompt for claim in first.claims[1:] for call in model.asked("judge"))

    forget_requests(model, web)
    refreshed = await finished(client.refresh(result.id))
    assert parts(refreshed) == parts(result)
    searched = " ".join(request.path + str(request.query) for request in web.requests)
    assert ("cost" in searched, "noise" in searched) == (True, True)


async def test_a_dropped_source_leaves_the_report_and_does_not_come_back(client, model, web, first):
    gone = first.sources[1]
    claims = [claim.text for claim in first.claims if gone.n in claim.sources]
    result = await finished(client.revise(first.id, f"Drop source {gone.n}"))

    assert (result.status, web.requests, len(changed(first, result))) == ("complete", [], 1)
    assert gone.url not in result.report
    assert not any(text in result.report for text in claims)

    again = topic("heat pump", "cost", 1), topic("heat pump", "life", 1)
    model.on("plan_revision", lambda _, reply: reply | {"topics": again})
    later = await finished(client.revise(result.id, "Add more", max_react_tool_calls=1))
    assert model.asked("read")
    assert not any(gone.url in call.prompt for call in model.asked("read"))
    assert gone.url not in [source.url for source in later.sources]


async def test_a_dropped_source_goes_even_if_no_writer_answers(client, model, first):
    model.on("revise", lambda *_: error(400, "refused"))
    result = await finished(client.revise(first.id, "Drop source 2"))

    assert first.sources[1].url not in result.report
    assert (result.status, "could not be written" in result.message) == ("partial", True)


@pytest.mark.parametrize(
    ("kind", "reply", "said"),
    [
        ("plan_revision", lambda _: {"not_followed": ["A report has no colours."]}, "has no colours"),
        ("revise", lambda _: "NOT DONE: No note gives that figure.", "No note gives that figure"),
        ("revise", lambda _: "NONE", "as it was"),
        ("revise", lambda _: error(400, "refused"), "could not be written"),
        ("revise", lambda _: "The survey counted 5 cases, and then the", "could not be written"),
    ],
)
async def test_what_is_not_followed_is_said_and_the_text_stands(client, model, first, kind, reply, said):
    model.on(kind, lambda call, _: reply(call))
    result = await finished(client.revise(first.id, "Shorten section 2"))

    assert (result.status, result.report) == ("partial", first.report)
    assert said in result.revision.not_followed[0]
    assert said in result.message


async def test_with_no_model_it_says_that_it_takes_one(client, first):
    result = await finished(client.revise(first.id, "Write it for a board", model="none"))

    assert (result.status, result.report) == ("partial", first.report)
    assert "takes a model" in result.message


async def test_sections_are_moved_renamed_and_removed_with_no_writer(client, model, first):
    _, one, two, _, four = parts(first)
    plan = {"order": [4, 1, 2], "remove": [3], "change": [{"section": 2, "heading": "Another name"}]}
    model.on("plan_revision", lambda *_: plan)
    model.on("revise", lambda *_: "NONE")
    result = await finished(client.revise(first.id, "Tidy it"))

    assert list(parts(result)) == ["", four, one, "Another name"]
    assert (parts(result)["Another name"], result.status) == (parts(first)[two], "complete")
    assert [call.prompt.splitlines()[-1] for call in model.asked("revise")] == ["Write the opening."]


async def test_a_steer_adds_to_the_instruction(client, model, first):
    gate = model.hold("revise")
    run = await client.revise(first.id, "Shorten section 1")
    await until(lambda: model.asked("revise"))
    await run.steer("Shorten section 4")
    gate.set()

    headings = list(parts(first))
    assert changed(first, await run.result()) == [headings[1], headings[4]]


async def test_a_revision_outlives_its_parent_and_can_be_followed_up(client, model, first):
    second = await finished(client.revise(first.id, "Shorten section 1"))
    await (await client.attach(first.id)).delete()
    third = await finished(client.revise(second.id, "Shorten section 2"))

    assert changed(second, third) == [list(parts(first))[2]]
    assert (await finished(client.follow_up(third.id, "How many cases?"))).sources


async def test_a_request_that_cannot_be_met_is_refused_before_any_call(client, model, first):
    for instruction, asked, message in [
        ("Shorten it", {"sections": ["Weather"]}, "no section “Weather”.* “opening”"),
        ("Add it", {"rows": ["Oslo"]}, "no evidence table"),
        (" ", {}, "instruction is empty"),
    ]:
        with pytest.raises(UsageError, match=message):
            await client.revise(first.id, instruction, **asked)
    assert model.calls == []

    await finished(client.revise(first.id, "Shorten section 1", id=f"{first.id}-2"))
    with pytest.raises(UsageError, match="belongs to a revision"):
        await client.revise(first.id, "Shorten section 2", id=f"{first.id}-2")


@pytest.mark.parametrize("victim", ["command", "both"])
def test_a_killed_revision_resumes_and_repeats_only_the_call_in_flight(model, web, tmp_path, victim):
    with Shell(model, web, tmp_path) as shell:
        before = finish(shell.ask("--mode", "quick"))
        model.calls.clear()
        gate = model.hold("revise")
        command = shell.start("revise", "last", "Shorten section 2", "--id", "shorter", "--json")
        wait_until(lambda: model.asked("revise"))
        command = shell.kill(victim, command)
        gate.set()
        result = finish(command)

    assert (result["parent"], len(result["report"]) < len(before["report"])) == ("pumps", True)
    asked = Counter(call.kind for call in model.calls)
    assert (asked["plan_revision"], asked["revise"]) == (1, 2)


async def test_a_calculation_is_made_again_from_the_earlier_ones_code_and_inputs(client, model, tmp_path):
    def reworded(call, _):
        label = re.search(r"The calculation (\[E\d+\]) was made again", call.prompt)[1]
        return f"Orvik spent 5.65% of net sales {label}."

    compares_them(model, lambda call: {"inputs": inputs_for(call)})
    settings = {"sandbox": "monty", "max_react_tool_calls": 1}
    first = await finished(client.start(SHARES, docs=filings(tmp_path / "filings"), **settings))
    model.on("plan_revision", lambda *_: {"calculations": [{"order": "To two decimals.", "replaces": 1}]})
    model.on("calculate", lambda _, reply: reply | {"code": CODE.replace(".1f", ".2f")})
    model.on("revise", reworded)
    result = await finished(client.revise(first.id, "Give two decimals"))

    assert CODE in model.asked("calculate")[-1].prompt
    assert [(c.text, c.verdict) for c in result.claims] == [("Orvik spent 5.65% of net sales.", "computed")]
    assert [source.computed for source in result.sources] == [True, False, False]


async def test_a_calculation_that_loses_a_source_is_made_again_from_the_others(client, model, tmp_path):
    def of_orvik(call, reply):
        label = re.search(r"^\[(E\d+)\][^«]*«[^»]*Net sales of Orvik", call.prompt, re.M)[1]
        inputs = [{"name": "sales", "value": "$177,866 million", "note": label}]
        return {
            "title": "Sales",
            "inputs": inputs,
            "code": "print(f'Orvik sold ${sales / 1e9:.0f} billion.')",
        }

    compares_them(model, lambda call: {"inputs": inputs_for(call)})
    settings = {"sandbox": "monty", "max_react_tool_calls": 1}
    first = await finished(client.start(SHARES, docs=filings(tmp_path / "filings"), **settings))
    model.hooks.clear()
    model.on("calculate", of_orvik)
    model.on(
        "revise", lambda call, _: f"Orvik sold $178 billion {re.search(r'.E[0-9]+.', call.tag('source'))[0]}."
    )
    result = await finished(client.revise(first.id, "Drop source 3"))

    assert [(c.text, c.verdict) for c in result.claims] == [("Orvik sold $178 billion.", "computed")]
    assert [source.title for source in result.sources] == ["Sales", "Orvik annual report"]
    assert "Talmo |" not in model.asked("calculate")[-1].tag("notes")
