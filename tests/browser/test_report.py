from playwright.sync_api import expect

from tests.browser.chromium import serious_violations
from tests.diagnostics.reports import plant

PAIRS = [("correct", "correct"), ("1.1", "1.1"), ("3.1", "1.1"), ("4.1", "undetermined")]


def test_a_researcher_goes_from_a_heat_map_to_its_cases_and_downloads_a_chart(study, rhea, page_of):
    plant(study, PAIRS, "old")
    plant(study, PAIRS[::-1], "new")
    page = page_of(rhea, color_scheme="dark")
    page.goto(study.get_absolute_url())
    page.get_by_role("link", name="Findings").click()
    assert serious_violations(page) == []
    page.get_by_role("link", name="Evaluator").click()
    page.get_by_label("Trace set", exact=True).select_option("old")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".report-headline")).to_contain_text("2/4")
    assert serious_violations(page) == []

    with page.expect_download() as download:
        page.get_by_label("Confusion by stage as SVG").click()
    assert "set old" in download.value.path().read_text()

    retrieval = page.locator("[data-table=confusion] tr", has_text="Retrieval").last
    retrieval.get_by_role("link").click()
    expect(page.get_by_role("article")).to_contain_text("The judge's reason.")
    assert serious_violations(page) == []
