"""The annotator's ways to look further, and to go back."""

import json

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from annotations.models import Case, Decision, Label, Seat
from tests.browser.chromium import type_keys
from tests.browser.test_labelling import LABEL, case_on, has_labelled, shows
from tests.builders import add_cases, label, record

SIZES = [(1280, 720), (1024, 768), (768, 1024)]
CLIPPED = """[...document.querySelectorAll(".column > h2, .choices, .actions, .statusbar")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.innerText)"""


@pytest.fixture
def page(page_of, study, ann):
    add_cases(study, 3)
    page = page_of(ann)
    page.goto(LABEL)
    return page


def write_note(page, words):
    page.get_by_label("Note").fill(words)
    page.keyboard.press("Escape")


def status(page):
    return expect(page.locator(".statusbar [role=status]"))


def test_the_whole_memory_is_searched_and_cited_by_keyboard(page_of, study, ann, judy):
    said = {"id": "t9", "speaker": "Ann", "text": "Pixel is a whippet."}
    events = [{"operation": "add", "text": "Ann's dog Pixel is a whippet", "source_turns": ["t9"]}]
    trace = {"evidence": [said], "stores": ["Ann"], "memories": [{"id": "z", "events": events}]}
    stranger = record("1_0", trace=trace | {"stores": ["Cy"]})
    case, *_ = add_cases(study, [record("0_0"), record("0_1", trace=trace), stranger])
    Case.objects.filter(pk=case.pk).update(queue_position=-1)
    page = page_of(ann)
    page.goto(LABEL)
    page.keyboard.press("w")
    expect(page.locator("#sheet")).to_contain_text("only part of the store: the 2 memories")
    page.keyboard.type("whippets")
    expect(page.locator("#memories > .entry")).to_have_count(1)
    expect(page.locator("#memories")).to_contain_text("“Pixel is a whippet.”")
    type_keys(page, "ArrowDown x Escape")
    page.reload()
    expect(page.locator("#cited")).to_contain_text("Pixel is a whippet")
    type_keys(page, "3 1 Enter")
    has_labelled(page, 1)
    [cited] = Label.objects.get().citations

    page = page_of(judy)
    page.goto(case.get_absolute_url())
    page.get_by_role("button", name="Whole memory Ann's dog").click()
    page.locator("[data-cites]").check()
    type_keys(page, "Escape 3 1")
    page.get_by_label("Rationale").fill("It was stored.")
    page.get_by_role("button", name="Decide").click()
    expect(page.locator(".notice.success .citation")).to_contain_text("whippet")
    assert Decision.objects.get().entry.details["citations"] == [cited]


def test_undo_after_a_revision_restores_the_earlier_label_and_no_draft_replaces_it(page):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    first = case_on(page)
    page.route(f"**/label/{first}/", lose_the_reply, times=1)
    write_note(page, "old words")
    type_keys(page, "1 1 Enter")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    page.reload()
    expect(page.locator("#stranded")).to_be_hidden()
    page.keyboard.press("b")
    shows(page, first)
    write_note(page, "new words")
    type_keys(page, "2 3 Enter")
    status(page).to_contain_text("Last saved")
    page.keyboard.press("z")
    status(page).to_contain_text("your earlier label stands again")
    expect(page.locator(".notice q:visible")).to_have_text("new words")
    assert Label.objects.values_list("outcome", "blind_outcome", "note").get() == (
        "1.1",
        "1.1",
        "old words",
    )
    write_note(page, "newest words")
    page.keyboard.press("Enter")
    status(page).to_contain_text("Last saved")
    page.keyboard.press("z")
    status(page).to_contain_text("stands again")
    page.keyboard.press("z")
    status(page).to_contain_text("Undone: save it again")
    expect(page.locator("[data-restored]")).to_be_hidden()
    assert not Label.objects.exists()


def test_undo_in_a_stale_tab_leaves_a_newer_label(page, ann):
    case = Case.objects.get(public_id=case_on(page))
    type_keys(page, "1 1 Enter")
    has_labelled(page, 1)
    label(ann, case, "3.1")
    page.keyboard.press("z")
    expect(page.get_by_role("alert")).to_contain_text("nothing was undone")
    assert Label.objects.get().outcome == "3.1"


def test_a_note_typed_on_a_lost_seat_survives_a_reload(page, bob, judy):
    write_note(page, "Long thoughts")
    for seat, other in zip(
        Seat.objects.filter(case__public_id=case_on(page)), (bob, judy), strict=True
    ):
        seat.annotator, seat.lease_expires_at = other.user, None
        seat.save()
    for _ in range(2):
        page.reload()
        expect(page.locator("#stranded")).to_contain_text("Long thoughts")


def test_a_skipped_case_is_reached_by_back_and_from_my_labels(page):
    skipped = case_on(page)
    page.keyboard.press("s")
    expect(page.get_by_role("button", name="Back")).to_be_visible()
    type_keys(page, "0 Enter")
    has_labelled(page, 1)
    page.keyboard.press("b")
    status(page).to_contain_text("Revising")
    page.keyboard.press("b")
    shows(page, skipped)
    page.goto("/studies/pets/my-labels/")
    page.locator("details a").click()
    status(page).to_contain_text("You skipped this case")
    type_keys(page, "u 2 Enter")
    has_labelled(page, 2)
    page.goto("/studies/pets/my-labels/")
    expect(page.locator("main")).to_contain_text(
        Label.objects.latest("pk").get_unjudgeable_reason_display()
    )
    expect(page.locator("details")).to_have_count(0)


def test_enter_saves_on_a_fold_and_after_signing_in_elsewhere(page):
    page.keyboard.press("0")
    page.locator(".desk summary").first.focus()
    page.keyboard.press("Enter")
    has_labelled(page, 1)
    cookies = page.context.cookies()
    page.context.clear_cookies(name="memeval_session")
    type_keys(page, "0 Enter")
    with page.context.expect_page() as tab:
        page.get_by_role("link", name="Sign in in a new tab").click()
    tab.value.close()
    page.context.add_cookies(cookies)
    page.keyboard.press("Enter")
    has_labelled(page, 2)


def test_a_hit_in_the_dialogue_opens_among_its_turns(page_of, study, ann, tmp_path):
    [case] = add_cases(study)
    conversation = {"speaker_a": "Ann", "speaker_b": "Bo"} | {
        f"session_{n}": [
            {"speaker": "Ann", "dia_id": f"D{n}:{m}", "text": text}
            for m, text in enumerate(texts, 1)
        ]
        for n, texts in enumerate([["I adopted a greyhound."], ["Guess what.", "A kayak!"]], 1)
    }
    asked = [{"question": case.question, "evidence": ["D1:1"], "category": 4}]
    (tmp_path / "d").write_text(
        json.dumps([{"sample_id": "a", "conversation": conversation, "qa": asked}])
    )
    call_command("import_dialogues", "pets", str(tmp_path / "d"))
    page = page_of(ann)
    page.goto(LABEL)
    page.keyboard.press("d")
    page.get_by_label("Search the dialogue").fill("kayak")
    expect(page.locator("#dialogue h3:visible")).to_have_count(1)
    expect(page.locator(".turn:visible")).to_contain_text("D2:2")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Guess what.")).to_be_visible()
    expect(page.locator(".turn:focus")).to_contain_text("kayak")


def test_nothing_is_clipped_and_the_note_has_room(page_of, study, ann, bob, judy):
    [case] = add_cases(study, [record(response="I will think this over at length. " * 22)])
    label(bob, case, "1.1")
    for access, url in ((ann, LABEL), (judy, case.get_absolute_url())):
        page = page_of(access, viewport={"width": 1920, "height": 1200})
        page.goto(url)
        for width, height in SIZES:
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate(CLIPPED) == []
            assert page.locator(".actions textarea").bounding_box()["width"] > 280
            if page.locator(".response").evaluate(
                "(box) => box.scrollHeight > box.clientHeight + 1"
            ):
                expect(page.locator("[data-enlarge]")).to_be_visible()
