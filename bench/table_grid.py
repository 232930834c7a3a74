"""The CPU time of the web app on a large table, in the server and in Chromium.

uv run python -m bench.table_grid [--rows 2000] [--columns 20]

Every cell has a quote of its own. The table is put into the store, and shown while it fills and once published.
"""

import argparse
import asyncio
import json
import random
import shutil
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from playwright.async_api import async_playwright, expect

from longdive.client import Client
from longdive.core.config import load_config
from longdive.core.table.types import Cell, Column
from tests.support.stored_tables import StoredTable
from tests.support.web_app import pages_only


def fill(run, name, chance):
    columns = run.plan.columns
    values = [
        chance.randrange(10**5) if c.kind == "number" else f"Fewer relapses at {chance.random()}"
        for c in columns
    ]
    labels = run.quote(
        name, *(f"Its {c.name} was {value}." for c, value in zip(columns, values, strict=True))
    )
    cells = {
        column.name: Cell(value=value, status="found", verdict="supported", evidence=[label])
        for column, value, label in zip(columns, values, labels, strict=True)
    }
    run.fill(name, cells)


async def measure(page, url, run, last, chance):
    session, figures = await page.context.new_cdp_session(page), {}
    await session.send("Performance.enable", {"timeDomain": "threadTicks"})

    async def browser_seconds():
        metrics = (await session.send("Performance.getMetrics"))["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    @asynccontextmanager
    async def timed(name, *, new_page=False):
        browser, server = 0 if new_page else await browser_seconds(), time.process_time()
        yield
        await page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        server, browser = time.process_time() - server, await browser_seconds() - browser
        figures[name] = {"server_seconds": round(server, 2), "browser_seconds": round(browser, 2)}

    count = page.locator(".grid [role=status]")
    async with timed("open while it fills", new_page=True):
        await page.goto(f"{url}/runs/{run.id}")
        await page.wait_for_selector(".sheet td")
    fill(run, last, chance)
    async with timed("one more row"):
        await page.wait_for_function(
            "(count) => !count.textContent.includes('filled')", arg=await count.element_handle()
        )
    await page.goto("about:blank")
    run.publish()
    async with timed("open the report", new_page=True):
        await page.goto(f"{url}/runs/{run.id}")
        await page.wait_for_selector(".sheet td")
    async with timed("sort"):
        await page.eval_on_selector(".sheet th:nth-child(2)", "heading => heading.click()")
    async with timed("open a cell"):
        await page.eval_on_selector(".sheet td", "cell => cell.click()")
        await page.wait_for_selector("#cell-evidence mark")
    async with timed("filter"):
        await page.locator(".grid [type=search]").fill("trial 1")
        await expect(count).to_contain_text(" of ")
    async with timed("the HTML download"):
        size = len(
            await (await page.request.get(f"{url}/api/v1/runs/{run.id}/export?format=html", timeout=0)).body()
        )
    figures["the HTML download"] = figures["the HTML download"] | {"megabytes": round(size / 1e6, 1)}
    return figures


async def main(rows, columns, home):
    chance, config = random.Random(1), load_config(environment={}, home=home, search_api=["none"])
    asked = [Column(name=f"measure {n}", type="text" if n % 4 == 3 else "number") for n in range(columns)]
    names = [f"Trial {n}" for n in range(rows)]
    async with Client(config) as client, async_playwright() as playwright:
        run = StoredTable(await client._session.store(), "large", asked, names)
        for name in names[:-1]:
            fill(run, name, chance)
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page()
        page.set_default_timeout(300_000)
        async with pages_only(client) as url:
            figures = await measure(page, url, run, names[-1], chance)
            await browser.close()
    print(json.dumps({"rows": rows, "columns": columns} | figures, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--columns", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        asyncio.run(main(arguments.rows, arguments.columns, Path(home)))
