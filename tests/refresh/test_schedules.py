"""Refreshes that repeat, on a real Temporal Schedule."""

import asyncio

import pytest

from longdive.core.errors import UsageError
from tests.support.earlier_runs import edit, finished, first_run
from tests.support.runs import until


@pytest.mark.slow
async def test_a_schedule_fires_twice_across_a_restart_and_makes_up_for_downtime_once(new_client, model, web):
    client = new_client()
    first = await first_run(client, model, web)
    schedule = await client.schedules.add(first.id, "2s", max_tokens=50_000)
    handle = (await client._session.temporal()).get_schedule_handle(schedule.id)

    async def runs():
        return [run.id for run in reversed(await client.runs(search=schedule.id))]

    async def skipped():
        return (await handle.describe()).info.num_actions_skipped_overlap

    async def one_refresh():
        """A worker that stays for one more refresh. The Schedule is paused meanwhile, so runs can be counted."""
        before, missed = await runs(), await skipped()

        async def turns_were_missed():
            await asyncio.sleep(0.2)
            return await skipped() >= missed + 2

        await until(turns_were_missed)
        await handle.pause()
        async with new_client().serving():

            async def new():
                return (await runs())[len(before) :]

            result = await finished(client.attach((await until(new))[0]))
            assert await runs() == [*before, result.id]
        await handle.unpause()
        return result

    one = await one_refresh()
    await (await client.attach(first.id)).delete()
    edit(web, first.sources[0].url, "counted", "counted nearly")
    two = await one_refresh()

    assert (one.changes.earlier, one.changes.changed) == (first.id, False)
    assert (two.changes.earlier, two.changes.changed, two.caps) == (one.id, True, {"max_tokens": 50_000})
    assert [(s.id, s.last_run) for s in await client.schedules.list()] == [(schedule.id, two.id)]
    await client.schedules.stop(two.id)
    assert await client.schedules.list() == []
    with pytest.raises(Exception, match=r"not found|completed"):
        await handle.describe()


@pytest.mark.slow
async def test_a_run_has_one_schedule_which_ends_with_its_last_report(client, model, web):
    first = await first_run(client, model, web)
    with pytest.raises(UsageError, match="such as 7d"):
        await client.schedules.add(first.id, "0d")

    weekly = await client.schedules.add(first.id, "1w")
    daily = await client.schedules.add(first.id, "24h")

    assert [(s.id, s.every_seconds) for s in await client.schedules.list()] == [(weekly.id, 86_400)]
    described = await (await client._session.temporal()).get_schedule_handle(daily.id).describe()
    assert abs(described.info.next_action_times[0] - daily.next_at).total_seconds() < 1
    await (await client.attach(first.id)).delete()
    assert await client.schedules.list() == []
