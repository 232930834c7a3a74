"""Deque's axe-core, run in a page. `.ci/run` fetches it."""

import os
from functools import cache
from pathlib import Path

_SERIOUS = """async (runOnly) => {
    const { violations } = await axe.run({ preload: false, resultTypes: ["violations"], ...runOnly });
    return violations.filter((rule) => ["serious", "critical"].includes(rule.impact)).flatMap((rule) =>
        rule.nodes.slice(0, 3).map((node) => `${rule.id} at ${node.target}: ${node.failureSummary}`));
}"""

_OF_COLOUR = ["color-contrast", "link-in-text-block"]  # The only rules that a theme can break.


@cache
def _axe():
    tools = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "longdive-ci"
    script = tools / "axe/node_modules/axe-core/axe.min.js"
    fix = f"Run `bash .ci/run`, or `npm install --prefix {tools / 'axe'} axe-core`."
    assert script.exists(), f"The accessibility scan needs axe-core, and there is no {script}. {fix}"
    return script.read_text()


async def serious_faults(page, rules=None):
    """Of the page as it is now, one line each."""
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(f"() => {{ {_axe()}\n }}")  # A script element would breach the page's policy.
    return [" ".join(fault.split()) for fault in await page.evaluate(_SERIOUS, rules and {"runOnly": rules})]


async def serious_faults_in_every_look(page):
    """At both widths and in both themes. A page that scrolls sideways has a fault too."""
    faults = []
    for width in 375, 1280:
        await page.set_viewport_size({"width": width, "height": 800})
        for theme, rules in ("dark", _OF_COLOUR), ("light", None):
            await page.emulate_media(color_scheme=theme, reduced_motion="reduce")
            faults += [f"{width} px, {theme}: {fault}" for fault in await serious_faults(page, rules)]
        if await page.evaluate("document.documentElement.scrollWidth") > width:
            faults.append(f"{width} px: it scrolls sideways")
    return faults
