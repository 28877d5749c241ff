"""Labelling with several tabs, a shared browser or a slow server."""

import pytest
from playwright.sync_api import expect

from annotations.models import Case, Label, Skip
from annotations.services.discussion import read_discussion
from tests.browser.chromium import sign_in, type_keys
from tests.browser.test_annotating import status, write_note
from tests.browser.test_labelling import LABEL, case_on, has_labelled, shows
from tests.builders import add_cases, decide, label, member


@pytest.fixture
def page(page_of, study, ann):
    add_cases(study, 4)
    page = page_of(ann)
    page.goto(LABEL)
    return page


def new_tab(page, address=LABEL):
    tab = page.context.new_page()
    tab.goto(address)
    return tab


def reload(page):
    page.reload(wait_until="networkidle")


def test_a_reload_after_a_conflict_keeps_the_input(page):
    other = new_tab(page)
    type_keys(other, "0 Enter")
    has_labelled(other, 1)
    write_note(page, "Second thoughts")
    type_keys(page, "2 3 Enter")
    expect(page.get_by_role("alert")).to_contain_text("another tab")
    page.reload()
    expect(page.get_by_label("Note")).to_have_value("Second thoughts")
    type_keys(page, "Enter")
    status(page).to_contain_text("Last saved")
    assert Label.objects.values_list("outcome", "note").get() == ("2.3", "Second thoughts")


def test_a_note_is_shown_after_another_tab_has_labelled_its_case(page):
    other, first = new_tab(page), case_on(page)
    write_note(page, "Second thoughts")
    for count in (1, 2):
        type_keys(other, "0 Enter")
        has_labelled(other, count)
    page.reload()
    expect(page.locator("#stranded")).to_contain_text("in another tab")
    expect(page.locator("#stranded q")).to_have_text("Second thoughts")
    page.get_by_role("link", name="Open the case").click()
    shows(page, first)
    expect(page.locator("#stranded q")).to_have_text("Second thoughts")


def test_each_tab_has_its_own_draft_and_the_latest_outlives_its_tab(page):
    other, idle = new_tab(page), new_tab(page)
    write_note(page, "left"), write_note(other, "right")
    for tab, note in ((page, "left"), (other, "right"), (idle, "")):
        tab.reload()
        expect(tab.get_by_label("Note")).to_have_value(note)
    other.close()
    expect(new_tab(page).get_by_label("Note")).to_have_value("right")


def test_a_skipped_case_is_not_reported_as_lost_and_keeps_its_draft(page):
    skipped = case_on(page)
    write_note(page, "For later")
    type_keys(page, "s")
    expect(page.get_by_role("button", name="Back")).to_be_visible()
    later = case_on(page)
    type_keys(page, "s")
    expect(page.locator(f"[data-case={later}]")).to_have_count(0)
    reload(page)
    assert page.locator("#stranded").is_hidden()
    page.goto(f"{LABEL}{skipped}/")
    expect(page.get_by_label("Note")).to_have_value("For later")


def test_a_save_that_changed_nothing_offers_nothing_to_undo(page):
    first = case_on(page)
    type_keys(page, "2 3 Enter")
    has_labelled(page, 1)
    type_keys(page, "b")
    shows(page, first)
    type_keys(page, "Enter")
    expect(page.locator(f"[data-case={first}]")).to_have_count(0)
    type_keys(page, "z")
    assert page.get_by_role("button", name="Undo").count() == 0
    status(page).to_contain_text("Left unchanged")
    assert Label.objects.get().outcome == "2.3"


def test_a_save_that_hangs_says_so(page):
    waiting = []
    page.route("**/label/c*/", lambda route: waiting.append(route), times=1)
    page.reload()
    type_keys(page, "2 3 Enter")
    expect(page.get_by_text("Still saving")).to_be_visible()
    waiting[0].continue_()
    has_labelled(page, 1)
    expect(page.get_by_text("Still saving")).to_be_hidden()


def test_a_closed_label_is_shown(page, ann, bob):
    case = Case.objects.get(public_id=case_on(page))
    label(ann, case, "2.3", note="The breed is lost.", confidence="high")
    label(bob, case, "1.1")
    read_discussion(access=ann, case=case)
    page.goto(f"{LABEL}{case.public_id}/")
    for words in ("2.3", "Weakened", "The breed is lost.", "high"):
        expect(page.locator(".footbar")).to_contain_text(words)


def test_x_does_nothing_in_practice(page_of, study, ann, judy):
    [case] = add_cases(study)
    decide(judy, case, "2.3")
    Case.objects.update(practice=True)
    page = page_of(ann)
    page.goto(LABEL)
    type_keys(page, "l x w")
    expect(page.locator("#memories > .entry")).to_have_count(1)
    page.wait_for_load_state("networkidle")
    type_keys(page, "ArrowDown x")
    assert page.locator("#sheet :checked").count() == 0


def test_an_old_tab_does_nothing_in_the_name_of_whoever_signed_in_since(page, ann, bob):
    first = case_on(page)
    sign_in(page.context.new_page(), "bob")
    for keys in ("s", "2 3 Enter"):
        with page.expect_response(lambda answer: "/ahead/" not in answer.url) as answered:
            type_keys(page, keys)
        assert answered.value.status == 409
        expect(page.get_by_role("alert")).to_contain_text("signed in as bob")
    assert (Label.objects.count(), Skip.objects.count()) == (0, 0)
    sign_in(page.context.new_page(), "ann")
    type_keys(page, "Enter")
    has_labelled(page, 1)
    assert Label.objects.values_list("annotator__username", "case__public_id").get() == (
        "ann",
        first,
    )


@pytest.mark.parametrize("address", [LABEL, "/", "/admin/"])
def test_an_old_tab_signs_out_after_a_new_sign_in(page_of, study, ann, address):
    add_cases(study)
    page = page_of(member(study, "ann", "researcher"))
    page.goto(address)
    sign_in(page.context.new_page(), "ann")
    page.locator("[action$='/logout/'] button").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
