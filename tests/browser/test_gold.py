from hashlib import sha256

from playwright.sync_api import expect

from tests.browser.chromium import serious_violations
from tests.settled import settle_some


def test_a_researcher_reads_agreement_then_freezes_and_downloads_a_release(
    page_of, study, ann, bob, judy, rhea
):
    settle_some(study, ann, bob, judy)
    page = page_of(rhea)
    page.goto("/studies/pets/agreement/")
    violations = serious_violations(page)
    page.get_by_role("link", name="Gold", exact=True).click()
    page.get_by_label("Name", exact=True).fill("v1.0")
    violations += serious_violations(page)
    page.get_by_role("button", name="Freeze release").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    digest = sha256(download.value.path().read_bytes()).hexdigest()
    expect(page.get_by_role("cell", name=digest)).to_be_visible()
    assert violations + serious_violations(page) == []
