from playwright.sync_api import expect

from annotations.services.accounts import create_token
from tests.browser.chromium import serious_violations


def test_a_researcher_finds_the_reference_and_tries_a_route(page_of, rhea):
    token = create_token(user=rhea.user, name="trying")
    page = page_of(rhea)
    page.goto("/accounts/me/")
    page.get_by_role("link", name="API reference").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.get_by_role("textbox").fill(f"Token {token}")
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.get_by_text("List the studies that you are a member of").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"slug": "pets"')
    page.get_by_text("Start a run").click()
    expect(page.get_by_text("cannot pay twice")).to_be_visible()
    assert serious_violations(page) == []
