"""Signing in and out, and a sign-in that ends."""

import pytest

from tests.support.web_app import TOKEN, caller, pages_only, site

BROWSER = {"User-Agent": "Mozilla/5.0"}


async def test_signing_in_leads_back_to_the_whole_address_and_never_elsewhere(new_client):
    async with pages_only(new_client(access_token=TOKEN)) as url, caller(url) as http:
        refused = await http.get("runs", headers=BROWSER)
        assert refused.status_code == 401 and "Sign in again" in refused.text and "Bearer" not in refused.text

        address = "/kb/%E4%BF%A1?search=%22heat+pump%22&page=2"
        form = (await http.get(site(http, address), headers={"Accept": "text/html"})).headers["Location"]
        assert (await http.post(site(http, form), data={"token": TOKEN})).headers["Location"] == address
        for away in "//a.test", "/\\a.test", "/\t/a.test", "https://a.test", "/\r\nX: y":
            signed = await http.post(site(http, "/sign-in"), params={"next": away}, data={"token": TOKEN})
            assert signed.headers["Location"] == "/"

        assert (await http.get("runs")).status_code == 200
        await http.post(site(http, "/sign-out"))
        assert (await http.get("runs")).status_code == 401


@pytest.mark.browser
async def test_what_was_typed_outlasts_a_sign_in(new_client):
    from playwright.async_api import expect

    from tests.support.browser import browser_page, press

    async def sign_in():
        await page.get_by_label("Access token").fill(TOKEN)
        await press(page, "Sign in")

    async with pages_only(new_client(access_token=TOKEN)) as url, browser_page() as page:
        await page.goto(f"{url}/table?a=b")
        await sign_in()
        await page.get_by_label("What should the table show?").fill("Pumps")
        await press(page, "Add a column")
        await page.get_by_label("Name", exact=True).nth(2).fill("Noise")
        await page.get_by_role("radio", name="Type them").check()
        await page.get_by_label("Names of the rows").fill("Acme")
        await page.context.clear_cookies()
        await press(page, "Start")
        await expect(page.get_by_text("Your sign-in has ended")).to_be_visible()
        await sign_in()
        await expect(page.get_by_label("What should the table show?")).to_have_value("Pumps")
        await expect(page.get_by_label("Name", exact=True).nth(2)).to_have_value("Noise")
        await expect(page.get_by_label("Names of the rows")).to_be_visible()
        await expect(page.get_by_label("Names of the rows")).to_have_value("Acme")
        assert page.url == f"{url}/table?a=b"

        await page.set_viewport_size({"width": 320, "height": 700})
        await page.locator("html").evaluate("html => html.style.fontSize = '200%'")
        assert await page.locator(".masthead").evaluate("header => header.scrollWidth") <= 320
        await press(page, "Sign out")
        await expect(page.get_by_text("You are signed out")).to_be_visible()
        assert await page.evaluate("sessionStorage.length") == 0 and not await page.context.cookies()
