"""Bringing a report up to date."""

import re

import pytest

from longdive.core.errors import UsageError
from longdive.core.report.sections import split_sections
from tests.support.earlier_runs import edit, finished, first_run, forget_requests, with_etags
from tests.support.loopback import Response
from tests.support.runs import QUESTION


def sections(result):
    return {s.heading: s.text for s in split_sections(result.report) if s.heading not in ("", "Sources")}


def cited(result, index=0):
    """A piece of evidence, and the address of its page."""
    item = result.evidence[index]
    return item, next(source.url for source in result.sources if source.n == item.source)


def with_another_figure(quote):
    return re.sub(r"\d+(?=\D*$)", "31415", quote)


async def assert_claims_in_place(client, result):
    report = await (await client.attach(result.id)).report()
    assert report.claims
    assert all(report.labelled[c.start : c.end].startswith(c.text.rstrip(".")) for c in report.claims)


@pytest.mark.slow
async def test_a_whole_run_is_unchanged_until_one_figure_changes(client, model, web):
    statuses = with_etags(web)
    first = await finished(client.start(QUESTION))
    queries = sorted(web.searches[1:])  # The first was made for the planner.
    forget_requests(model, web)
    statuses.clear()

    same = await finished(client.refresh(first.id))

    assert (same.status, same.changes.changed, model.calls) == ("complete", False, [])
    assert "Nothing has changed" in same.report.partition("\n## ")[0]
    assert statuses == [304] * len(first.sources)
    assert sorted(web.searches) == queries
    assert sections(same) == sections(first)
    assert [(c.text, c.verdict) for c in same.claims] == [(c.text, c.verdict) for c in first.claims]

    item, url = cited(first, 3)
    edit(web, url, item.quote, new_quote := with_another_figure(item.quote))
    edit(web, cited(first, 5)[1], "Home</a></nav>", "Sale</a></nav><aside>Buy socks, 20% off.</aside>")
    await (await client.attach(first.id)).delete()
    changed = await finished(client.refresh(same.id))

    resting = {claim.text for claim in first.claims if item.id in claim.evidence}
    assert [(c.text, c.support, c.url, c.old_quote, c.new_quote) for c in changed.changes.claims] == [
        (text, "changed", url, item.quote, new_quote) for text in resting
    ]
    assert (changed.status, changed.changes.new_findings, changed.changes.dead_links) == ("complete", [], [])
    assert [call.kind for call in model.calls] == ["update", "judge"]
    top = changed.report.partition("\n## ")[0].replace("**", "")
    assert item.quote in top and new_quote in top
    old, new = item.quote.rstrip("."), new_quote.rstrip(".")
    assert sections(changed) == {name: text.replace(old, new) for name, text in sections(first).items()}
    assert sections(changed) != sections(first)
    assert {claim.verdict for claim in changed.claims} == {"supported"}
    await assert_claims_in_place(client, changed)
    assert (await finished(client.attach(same.id))).report == same.report


@pytest.mark.slow
async def test_a_vanished_quote_a_dead_link_and_a_new_page_are_reported_once(client, model, web):
    web.results = 3
    first = await first_run(client, model, web)
    (item, url), dead = cited(first), cited(first, 1)[1]
    edit(web, url, item.quote, "")
    web.hooks.append(lambda request: Response("Gone", 410) if dead.endswith(request.path) else None)
    web.results = 4

    second = await finished(client.refresh(first.id))

    changes = second.changes
    assert [(c.support, c.old_quote, c.new_quote) for c in changes.claims] == [("vanished", item.quote, None)]
    assert item.quote.rstrip(".") not in "".join(sections(second).values())
    assert [(link.url, link.gone, len(link.claims)) for link in changes.dead_links] == [(dead, True, 1)]
    assert ["/page/3-" in finding.url for finding in changes.new_findings] == [True]
    assert {dead, changes.new_findings[0].url} <= {source.url for source in second.sources}
    assert second.status == "complete"
    await assert_claims_in_place(client, second)

    forget_requests(model, web)
    third = await finished(client.refresh(second.id))
    assert (third.changes.changed, [link.url for link in third.changes.dead_links]) == (False, [dead])
    assert model.calls == []


@pytest.mark.slow
async def test_a_page_that_is_excluded_later_leaves_the_refresh_and_the_follow_up(client, model, web):
    first = await first_run(client, model, web)
    item, url = cited(first)
    forget_requests(model, web)

    second = await finished(client.refresh(first.id, exclude_urls=[url]))
    third = await finished(client.follow_up(first.id, QUESTION, exclude_urls=[url]))

    assert {(claim.support, claim.url) for claim in second.changes.claims} == {("excluded", url)}
    assert item.quote.rstrip(".") not in "".join(sections(second).values())
    assert third.sources and url not in [source.url for source in [*second.sources, *third.sources]]
    assert not any(url.endswith(request.path) for request in web.requests)


@pytest.mark.slow
async def test_a_sentence_added_to_a_cited_page_is_read_and_an_advert_is_not(client, model, web):
    first = await first_run(client, model, web)
    news = "Heat pump costs fell by 12 percent in the last year."
    edit(web, cited(first)[1], "</article>", f"<p>{news}</p></article>")
    edit(
        web, cited(first, 1)[1], "</article>", "<p>Try our woollen socks today and save money.</p></article>"
    )

    second = await finished(client.refresh(first.id))

    assert (second.changes.claims, [f.quote for f in second.changes.new_findings]) == ([], [news])
    assert re.findall(r"^\d+: (.*)", model.asked("read")[0].prompt, re.M) == [news]


@pytest.mark.slow
async def test_what_could_not_be_read_or_rewritten_is_said(client, model, web):
    first = await first_run(client, model, web, memory_enabled=True, owner=web.url)
    (item, url), away = cited(first), cited(first, 1)[1]
    edit(web, url, item.quote, with_another_figure(item.quote))
    web.hooks.append(lambda request: Response("Busy", 503) if away.endswith(request.path) else None)

    second = await finished(client.refresh(first.id, max_tokens=100, owner=web.url))

    assert second.status == "partial"
    assert all(words in " ".join(second.gaps) for words in ("budget", "may have changed: 1", "taken out"))
    assert [(link.url, link.gone) for link in second.changes.dead_links] == [(away, False)]
    assert [claim.new_quote for claim in second.changes.claims] == [with_another_figure(item.quote)]
    assert item.quote not in [claim.text for claim in second.claims]
    remembered = {fact.text for fact in await client.memory.list(kind="fact", owner=web.url)}
    assert remembered == {claim.text for claim in first.claims} - {item.quote}
    assert model.calls == []


@pytest.mark.parametrize("named", [False, pytest.param(True, marks=pytest.mark.postgres)])
@pytest.mark.slow
async def test_changed_files_are_indexed_first_and_a_digest_follows_them(new_client, web, tmp_path, named):
    (folder := tmp_path / "papers").mkdir()
    (folder / "price.md").write_text("# Price\n\nThe heat pump costs 9,000 euros to install.\n")
    client = new_client(LONGDIVE_MODEL="none", LONGDIVE_SEARCH_API="")
    source = {"kb": (await client.kb.add("refreshed", folder)).name} if named else {"docs": folder}
    first = await finished(client.start("What does the heat pump cost to install?", **source))
    (folder / "price.md").write_text("# Price\n\nThe heat pump costs 7,500 euros to install.\n")

    second = await finished(client.refresh(first.id))

    assert [("9,000" in c.old_quote, "7,500" in c.new_quote) for c in second.changes.claims] == [(True, True)]
    assert ["7,500" in item.quote for item in second.evidence] == [True]
    assert web.requests == []


async def test_a_run_with_no_report_cannot_be_refreshed(client, model):
    model.hold("plan")
    run = await client.start(QUESTION)
    with pytest.raises(UsageError, match="has not ended"):
        await client.refresh(run.id)
    await run.cancel()
    with pytest.raises(UsageError, match="no report to refresh"):
        await client.refresh(run.id)


@pytest.mark.usefixtures("one_topic")
@pytest.mark.slow
async def test_a_steer_rewrites_a_refreshed_report(client, model, web):
    first = await (await client.start(QUESTION, mode="quick")).result()
    model.on("write", lambda _, reply: reply.replace("## Background", "## Hintergrund"))
    gate = model.hold("nothing")
    web.hooks.append(lambda _: gate.wait() and None)
    run = await client.refresh(first.id)
    await run.steer("Write it in German")
    gate.set()

    assert "## Hintergrund" in (await run.result()).report
