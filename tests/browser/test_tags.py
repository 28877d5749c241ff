from playwright.sync_api import expect

from annotations.models import Label, TimeSpent
from annotations.services.settings import change_settings, mark_practice
from tests.browser.chromium import type_keys
from tests.builders import add_cases, decide


def test_a_tag_is_defined_in_the_guideline_and_given_by_its_key(page_of, study, ann, rhea):
    add_cases(study)
    lead = page_of(rhea)
    lead.goto("/studies/pets/guideline/edit/")
    lead.get_by_label("Tags").fill("Sarcasm: The turn is not meant literally.\nslang")
    lead.get_by_role("button", name="Save as a new version").click()
    expect(lead.get_by_role("alert")).to_contain_text("Tag 2 needs a name")
    lead.get_by_label("Tags").fill("Sarcasm: The turn is not meant literally.")
    lead.get_by_role("button", name="Save as a new version").click()
    expect(lead.get_by_role("row", name="sarcasm")).to_contain_text("Shift S")

    page = page_of(ann)
    page.goto("/studies/pets/label/")
    type_keys(page, "r")
    expect(page.get_by_role("group", name="Tags")).to_be_visible()
    type_keys(page, "2 3 Shift+S Enter")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    assert Label.objects.get().tags == ["sarcasm"]


def test_a_newcomer_below_the_pass_mark_reviews_and_waits(page_of, study, ann, judy, rhea):
    practice, real = add_cases(study, 2)
    decide(judy, practice, "2.3")
    mark_practice(access=rhea, case_ids=[practice.public_id], practice=True)
    change_settings(access=rhea, pass_mark=75)
    page = page_of(ann)
    page.goto("/studies/pets/label/")
    type_keys(page, "1 1 Enter")
    page.get_by_role("link", name="Review your mistakes").click()
    expect(page.get_by_role("row", name="Which breed")).to_contain_text("2.3")

    lead = page_of(rhea)
    lead.goto("/studies/pets/")
    lead.get_by_role("link", name="See their mistakes").click()
    lead.get_by_label("Let them label").check()
    lead.get_by_role("button", name="Save roles").click()
    expect(lead.get_by_text("Saved.")).to_be_visible()
    type_keys(page, "r")
    expect(page.locator("[data-case]")).to_have_attribute("data-case", real.public_id)
    assert {each.activity for each in TimeSpent.objects.filter(seconds__gt=0)} == {"practice"}
