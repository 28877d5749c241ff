"""From a pilot to a release, as a lead and two annotators do it."""

from playwright.sync_api import expect

from annotations.models import Label
from tests.browser.chromium import serious_violations, type_keys
from tests.browser.test_whole_loop import go_to, press
from tests.builders import add_cases, label


def label_all(page, *codes):
    page.goto("/studies/pets/label/")
    for code in codes:
        shown = page.locator("[data-case]").get_attribute("data-case")
        type_keys(page, f"{code} Enter")
        expect(page.locator(f"[data-case={shown}]")).to_have_count(0)
    expect(page.get_by_role("heading", name="All done")).to_be_visible()


def fill_in_round(lead, name, relabel):
    lead.get_by_label("Name").fill(name)
    lead.get_by_label(relabel).check()
    lead.get_by_label("Limit it").fill("3")
    press(lead, "Preview")


def test_a_pilot_a_new_guideline_and_a_second_round_lead_to_a_release(
    study, ann, bob, rhea, page_of
):
    add_cases(study, 8)
    lead, hers, his = map(page_of, (rhea, ann, bob))
    lead.goto("/studies/pets/")
    lead.get_by_role("link", name="New round").click()
    fill_in_round(lead, "pilot", "No case")
    press(lead, "Open the round")
    label_all(hers, "1 1", "2 3", "2 3")
    label_all(his, "1 1", "2 3", "4 1")

    go_to(lead, "Agreement")
    expect(lead.get_by_role("heading", name="Agreement in round pilot")).to_be_visible()
    assert serious_violations(lead) == []
    lead.locator(".confusions").get_by_role("link", name="Edit").first.click()
    lead.locator(":target").fill("An update that drops the breed is 2.3.")
    press(lead, "Save as a new version")

    go_to(lead, "Agreement")
    lead.get_by_role("link", name="New round").click()
    fill_in_round(lead, "second", "All cases")
    expect(lead.get_by_text("Gold is withdrawn from 2 cases")).to_be_visible()
    press(lead, "Open the round")
    for page in (hers, his):
        page.goto("/studies/pets/label/")
        expect(page.locator("p.prose ins")).to_contain_text("drops the breed")
        assert serious_violations(page) == []
        type_keys(page, "r")
        page.locator("[data-case]").wait_for()
        expect(page.locator("[name=outcome]:checked")).to_have_count(0)
        label_all(page, "1 1", "2 3", "2 3")

    go_to(lead, "Agreement")
    rows = lead.locator(".rounds tbody tr")
    # Two of three agree, and chance is (2/6)² + (3/6)² + (1/6)², so the pilot's κ is 5/11.
    expect(rows).to_contain_text(["none", "0.455", "1.000"])
    rows.get_by_role("link", name="pilot").click()
    lead.get_by_role("link", name="1 case").click()
    expect(lead.get_by_role("status").filter(has_text="1 of 8 cases")).to_be_visible()

    go_to(lead, "Gold")
    lead.get_by_label("Name", exact=True).fill("v1")
    lead.get_by_label("Name", exact=True).press("Enter")
    headings = lead.get_by_role("heading", name="Agreement in round")
    expect(headings).to_have_text(
        ["Agreement in round second (cases sent back: 3)", "Agreement in round pilot"]
    )


def test_a_lead_sends_back_a_ticked_case_and_sets_labels_aside(study, ann, bob, rhea, page_of):
    for case in add_cases(study, 3):
        label(ann, case, "1.1")
        label(bob, case, "1.1")
    lead = page_of(rhea)
    lead.goto("/studies/pets/cases/")
    lead.get_by_label("Choose q2").check()
    press(lead, "Send into a new round…")
    lead.get_by_label("Name").fill("2")
    press(lead, "Preview")
    press(lead, "Change")
    press(lead, "Preview")
    press(lead, "Open the round")
    expect(lead.get_by_text("Cases sent back: 1. Gold withdrawn: 1.")).to_be_visible()
    assert set(Label.objects.values_list("case__source_key", flat=True)) == {"q1", "q3"}

    lead.get_by_role("link", name="Set labels aside").click()
    lead.get_by_label("Annotator").select_option("bob")
    lead.get_by_label("Reason").fill("He never opened the trace.")
    press(lead, "Set aside")
    expect(lead.get_by_role("heading", name="2 labels of bob")).to_be_visible()
    press(lead, "Bring them back")
    expect(lead.get_by_text("Labels brought back: 2.")).to_be_visible()
