from playwright.sync_api import expect

from annotations.models import Study
from annotations.services.settings import mark_practice
from tests.browser.chromium import serious_violations, type_keys
from tests.builders import PASSWORD, add_cases, decide, label, member


def test_a_researcher_sets_up_a_study_and_follows_it(page_of, new_page, live_server, rhea):
    page = page_of(rhea, permissions=["clipboard-read", "clipboard-write"])

    def go_to(name):
        page.get_by_role("navigation", name="Study").get_by_role("link", name=name).click()

    def press(name):
        page.get_by_role("button", name=name).click()

    page.goto("/")
    page.get_by_role("link", name="New study").click()
    page.get_by_label("Name", exact=True).fill("Garden birds")
    press("Create study")
    page.get_by_role("link", name="Invite your team").click()
    press("Create invitation link")
    press("Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()

    guest = new_page(live_server.url)
    guest.goto(page.evaluate("navigator.clipboard.readText()"))
    guest.get_by_label("Username").fill("cy")
    guest.get_by_label("Password", exact=True).fill(PASSWORD)
    guest.get_by_label("Password confirmation").fill(PASSWORD)
    guest.get_by_role("button", name="Create account and join").click()
    guest.wait_for_url("**/studies/garden-birds/label/")

    study = Study.objects.get(slug="garden-birds")
    cy, dee = member(study, "cy"), member(study, "dee", "annotator")
    agreed, disputed, _ = add_cases(study, 3)
    for case, second in ((agreed, "1.1"), (disputed, "3.1")):
        label(cy, case, "1.1")
        label(dee, case, second)

    go_to("Dashboard")
    expect(page.get_by_text("The study has no adjudicator")).to_be_visible()
    assert serious_violations(page) == []

    page.goto("/studies/garden-birds/cases/?between=1.1,3.1")
    page.get_by_label("Annotator").select_option("cy")
    press("Filter")
    page.wait_for_url("**annotator=cy**")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert serious_violations(page) == []
    page.get_by_role("link", name="Drop this filter").click()
    page.get_by_label("Choose q1").check()
    press("Mark as practice")
    expect(page.locator("tbody tr").first).to_contain_text("Practice")

    go_to("Settings")
    page.get_by_label("Labels per case").fill("3")
    press("Save settings")
    expect(page.get_by_text("1 gold case now waits for another label.")).to_be_visible()


def test_the_guideline_editor_says_when_nothing_was_saved(page_of, rhea):
    page = page_of(rhea)
    page.goto("/studies/pets/guideline/edit/")
    last = page.get_by_label("Boundary").last
    save = page.get_by_role("button", name="Save as a new version")
    last.fill(" ")
    save.click()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    last.fill("Ask Rhea first.")
    save.click()
    expect(page.get_by_role("cell", name="Ask Rhea first.")).to_be_visible()


def test_a_newcomer_practises_by_keyboard_and_then_labels(page_of, ann, judy, rhea):
    practice, waiting = add_cases(ann.study, 2)
    decide(judy, practice, "2.3")
    mark_practice(access=rhea, case_ids=[practice.public_id], practice=True)
    page = page_of(ann)
    page.goto("/studies/pets/label/")
    type_keys(page, "1 1 Enter")
    page.wait_for_url(f"**/practice/{practice.public_id}/")
    expect(page.locator(".feedback")).to_contain_text("Gold differs: 2.3")
    type_keys(page, "Enter")
    expect(page.locator("[data-case]")).to_have_attribute("data-case", waiting.public_id)
