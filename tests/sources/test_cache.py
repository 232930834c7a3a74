"""Pages and searches that runs share."""

import pytest

from tests.support.earlier_runs import finished, first_run, forget_requests
from tests.support.runs import QUESTION
from tests.support.web import Web


async def again(client, model, web, **settings):
    """The result of the same run once more, and how many searches and pages it asked for."""
    forget_requests(model, web)
    result = await finished(client.start(QUESTION, mode="quick", **settings))
    return result, (len(web.searches), len(web.pages))


@pytest.mark.slow
async def test_a_second_run_asks_the_web_nothing_until_the_first_is_deleted(new_client, model, web):
    first = await first_run(client := new_client(), model, web)

    second, asked = await again(new_client(SEARXNG_API_KEY="another-key"), model, web)
    assert (second.report, asked) == (first.report, (0, 0))

    await (await client.attach(first.id)).delete()
    assert await (await client.attach(second.id)).surroundings()
    assert (await again(client, model, web))[1] == (2, 2)


@pytest.mark.slow
async def test_a_cached_page_does_not_reach_a_run_that_may_not_read_its_host(client, model, web):
    await first_run(client, model, web)

    result, (_, pages) = await again(client, model, web, allow_hosts=[])

    assert (pages, {source.extent for source in result.sources}) == (0, {"snippet"})


@pytest.mark.slow
async def test_the_switch_the_lifetime_a_setting_or_another_service_goes_past_it(new_client, model, web):
    await first_run(client := new_client(), model, web)

    assert (await again(client, model, web, cache_enabled=False))[1] == (2, 2)
    assert (await again(client, model, web, cache_hours=1e-9))[1] == (2, 2)
    assert (await again(client, model, web, max_results=1))[1] == (2, 0)
    assert (await again(client, model, web, exclude_domains="example.org"))[1][0] == 2
    with Web() as other:
        assert (await again(new_client(SEARXNG_URL=other.url), model, other))[1] == (2, 2)
