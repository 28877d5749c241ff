from playwright.sync_api import expect

from tests.browser.chromium import serious_violations


def test_a_researcher_reaches_the_status_page_and_sees_that_no_worker_runs(rhea, page_of):
    page = page_of(rhea)
    page.goto("/admin/")
    page.get_by_role("link", name="Status").click()
    expect(page.get_by_role("row", name="Workers")).to_contain_text("Needs attention")
    assert serious_violations(page) == []
