from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone
from playwright.sync_api import expect

from annotations.models import Gold, Label, Seat
from annotations.services.seats import claim_next_case
from tests.browser.chromium import sign_in, type_keys
from tests.builders import add_cases, label, member, record

LABEL = "/studies/pets/label/"


@pytest.fixture
def page(page_of, study, ann):
    add_cases(study, 3)
    page = page_of(ann)
    page.goto(LABEL)
    return page


def case_on(page):
    return page.locator("[data-case]").get_attribute("data-case")


def shows(page, case_id):
    expect(page.locator("[data-case]")).to_have_attribute("data-case", case_id)


def has_labelled(page, count):
    expect(page.locator(".progress b")).to_have_text(str(count))


def fill_in(page):
    type_keys(page, "2 3 n")
    page.keyboard.type("1 s z Breed lost")
    page.keyboard.press("Escape")


def keeps_the_input_after(page, message):
    expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.get_by_label("Note")).to_have_value("1 s z Breed lost")
    expect(page.get_by_label("Weakened")).to_be_checked()


def test_a_whole_label_by_keyboard(page):
    fill_in(page)
    type_keys(page, "c c f l l x Enter")
    has_labelled(page, 1)
    saved = Label.objects.get()
    assert (saved.outcome, saved.note, saved.confidence) == ("2.3", "1 s z Breed lost", "medium")
    assert (saved.flags, saved.citations, saved.aids) == (["doubtful_reference"], ["m1.1"], True)
    assert saved.seconds > 0

    type_keys(page, "u Enter")
    expect(page.get_by_role("alert")).to_contain_text("Say why")
    type_keys(page, "2 Enter")
    has_labelled(page, 2)
    assert Label.objects.latest("pk").unjudgeable_reason == "trace_not_recorded"


def test_half_a_code_saves_nothing_and_the_mouse_works_too(page):
    type_keys(page, "0 3 Enter")
    expect(page.get_by_role("alert")).to_contain_text("Choose an outcome")
    page.get_by_label("Outranked").check()
    page.get_by_role("button", name="Save").dblclick()
    has_labelled(page, 1)
    assert Label.objects.get().outcome == "3.2"


def test_skip_back_and_undo(page):
    skipped = case_on(page)
    type_keys(page, "s")
    expect(page.locator(f"[data-case={skipped}]")).to_have_count(0)
    labelled = case_on(page)
    type_keys(page, "1 1 Enter")
    has_labelled(page, 1)
    type_keys(page, "b")
    shows(page, labelled)
    type_keys(page, "1 3 Enter")
    expect(page.get_by_role("status").first).to_contain_text("1.3")
    type_keys(page, "z")
    expect(page.get_by_role("status").first).to_contain_text("stands again")
    type_keys(page, "z")
    has_labelled(page, 0)
    shows(page, labelled)
    expect(page.get_by_label("1.1 Missing")).to_be_checked()


def test_a_label_that_the_inbox_has_fixed_cannot_be_undone(page, ann, bob):
    type_keys(page, "2 3 Enter")
    has_labelled(page, 1)
    label(bob, Label.objects.get().case, "1.1")
    page.goto("/studies/pets/inbox/")
    page.goto(LABEL)
    type_keys(page, "b")
    expect(page.get_by_role("button", name="Save position")).to_be_visible()
    type_keys(page, "z 1 1 Enter")
    expect(page.get_by_role("status").first).to_contain_text("Your blind label stays 2.3")
    assert Label.objects.get(annotator=ann.user).blind_outcome == "2.3"
    assert Gold.objects.get().resolution == "consensus"


def test_an_abandoned_revision_does_not_pose_as_the_label(page):
    type_keys(page, "2 3 Enter")
    has_labelled(page, 1)
    for keys in ("b", "4 1 s", "b"):
        type_keys(page, keys)
        expect(page.locator(".htmx-request")).to_have_count(0)
    expect(page.get_by_label("Weakened")).to_be_checked()


def test_enter_saves_after_a_stray_digit_and_a_click(page):
    type_keys(page, "1 2 3 Enter 2 3")
    page.get_by_role("button", name="Unfold").click()
    type_keys(page, "Enter")
    has_labelled(page, 1)
    assert Label.objects.get().outcome == "2.3"


def test_selection_search_and_the_sheets(page):
    type_keys(page, "l l")
    expect(page.locator(".lit")).to_have_count(3)
    type_keys(page, "/")
    page.keyboard.type("adopted a (")
    expect(page.locator("#found")).to_have_text("0 found")
    type_keys(page, "Backspace g Enter Enter Escape")
    expect(page.locator("#found")).to_have_text("4 found")
    type_keys(page, "g")
    expect(page.get_by_role("dialog")).to_contain_text("Decision path")
    type_keys(page, "0 g ?")
    expect(page.get_by_role("dialog")).to_contain_text("Skip to the next case")
    expect(page.locator("[name=outcome]:checked")).to_have_count(0)


def test_a_draft_survives_a_reload_and_goes_once_saved(page):
    fill_in(page)
    page.reload()
    expect(page.get_by_label("Note")).to_have_value("1 s z Breed lost")
    type_keys(page, "Enter")
    has_labelled(page, 1)
    assert (Label.objects.get().outcome, page.evaluate("localStorage.length")) == ("2.3", 0)


@pytest.mark.parametrize(
    ("fail", "message"),
    [
        (lambda route: route.abort(), "cannot be reached"),
        (lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), "failed (502)"),
    ],
)
def test_a_save_with_the_server_down_can_be_retried(page, fail, message):
    failures = [fail]
    page.route(
        "**/label/c*/", lambda route: failures.pop()(route) if failures else route.continue_()
    )
    # A page that is already open may send its next request before the interception applies.
    page.reload()
    fill_in(page)
    type_keys(page, "Enter")
    keeps_the_input_after(page, message)
    type_keys(page, "Enter")
    has_labelled(page, 1)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_save_while_signed_out_can_be_retried_after_signing_in(page):
    fill_in(page)
    Session.objects.all().delete()
    type_keys(page, "Enter")
    keeps_the_input_after(page, "signed out")
    sign_in(page.context.new_page(), "ann")
    type_keys(page, "Enter")
    has_labelled(page, 1)


def test_a_save_after_losing_the_lease_can_be_retried_when_a_seat_is_free(page, study, bob):
    fill_in(page)
    Seat.objects.exclude(annotator=None).update(lease_expires_at=timezone.now() - timedelta(1))
    claim_next_case(access=bob), claim_next_case(access=member(study, "cat", "annotator"))
    type_keys(page, "Enter")
    keeps_the_input_after(page, "lease ran out")
    Seat.objects.filter(annotator=bob.user).update(annotator=None, lease_expires_at=None)
    type_keys(page, "Enter")
    has_labelled(page, 1)


def test_a_second_tab_does_not_silently_replace_the_first_one_s_label(page):
    other = page.context.new_page()
    other.goto(LABEL)
    type_keys(other, "0 Enter")
    has_labelled(other, 1)
    fill_in(page)
    type_keys(page, "Enter")
    keeps_the_input_after(page, "another tab")
    assert Label.objects.get().outcome == "correct"
    type_keys(page, "Enter")
    has_labelled(page, 1)
    assert Label.objects.get().outcome == "2.3"


def test_markup_in_a_trace_stays_text(page_of, study, ann):
    markup = '<img src=x onerror="document.title=1"><b id=planted hx-get=/ hx-trigger=load>{{7}}'
    names = ("text", "speaker", "caption", "timestamp")
    event = {"text": markup, "source_turns": ["t"], "attributes": {markup: markup}}
    events = [event | {"operation": "add"}, {"operation": "update", "text": f"{markup} now"}]
    trace = {
        "evidence": [{"id": "t", **dict.fromkeys(names, markup)}],
        "memories": [{"id": markup, "store": markup, "events": events}],
        "retrieved": [dict.fromkeys(("text", "store", "timestamp", "valid_to"), markup)],
    }
    fields = dict.fromkeys(("question", "reference_answer", "response", "category"), markup)
    add_cases(study, [record(trace=trace, **fields)])
    page = page_of(ann)
    page.goto(LABEL)
    for column in page.locator(".entries").all():
        expect(column).to_contain_text(markup)
    expect(page.locator("img, #planted")).to_have_count(0)


def test_the_page_is_whole_on_a_small_screen(page_of, study, ann):
    add_cases(study, [record(response="Let me think.\n" * 80)])
    page = page_of(ann, viewport={"width": 1280, "height": 720})
    page.goto(LABEL)
    for part in page.locator(".column, .outcomes .choice, .actions > *").all():
        expect(part).to_be_in_viewport(ratio=1)


def test_an_adjudicator_clears_the_queue_by_keyboard(page_of, study, ann, bob, judy):
    for case in add_cases(study, 2):
        label(ann, case, "1.1"), label(bob, case, "2.3", citations=["m1.2"])
    page = page_of(judy)
    page.goto("/studies/pets/inbox/")
    type_keys(page, "j k Enter")
    page.get_by_role("button", name="m1.2").click()
    expect(page.locator(".step.selected")).to_be_visible()
    for heading in ("Positions", "Inbox"):
        with page.expect_navigation():
            type_keys(page, "2 3 n o k Control+Enter")
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    assert list(Gold.objects.values_list("outcome", "decision__rationale")) == [("2.3", "ok")] * 2


def test_the_server_draws_the_next_case_ahead_and_sends_none_of_it(page):
    with page.expect_response("**/ahead/") as ahead:
        page.keyboard.press("l")
    assert ahead.value.status == 204
