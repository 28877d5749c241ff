"""The search of the whole memory and of the dialogue, also when the server is slow or fails."""

import json

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from tests.browser.chromium import type_keys
from tests.browser.test_labelling import LABEL
from tests.builders import add_cases, record

TEXTS = ["Ann has a cat.", "Ann values education.", "Ann swam at the beach."]
SEARCHES = "**/memory/?q=*"


@pytest.fixture
def page(page_of, study, ann, tmp_path):
    memories = [{"id": text, "events": [{"operation": "add", "text": text}]} for text in TEXTS]
    memories[1]["events"][0]["attributes"] = {"keywords": "school, libraries"}
    [case] = add_cases(study, [record(trace={"memories": memories})])
    turns = [{"speaker": "Ann", "dia_id": f"D1:{n}", "text": t} for n, t in enumerate(TEXTS, 1)]
    dialogue = {
        "sample_id": "a",
        "conversation": {"speaker_a": "Ann", "speaker_b": "Bo", "session_1": turns},
        "qa": [{"question": case.question, "evidence": ["D1:1"], "category": 4}],
    }
    (tmp_path / "d").write_text(json.dumps([dialogue]))
    call_command("import_dialogues", "pets", str(tmp_path / "d"))
    page = page_of(ann)
    page.goto(LABEL)
    return page


def hold(page, pattern):
    """Keeps the matching requests waiting until the returned function is called."""
    held = []
    page.route(pattern, lambda route: held.append(route))

    def release():
        while not held:
            page.wait_for_timeout(20)
        page.route(pattern, lambda route: route.continue_())
        for route in held:
            route.continue_()

    return release


def open_memory(page):
    page.keyboard.press("w")
    expect(page.locator("#memories > .entry")).to_have_count(3)


def test_the_dialogue_is_searched_like_the_memory(page):
    open_memory(page)
    type_keys(page, "Escape Escape d")
    for typed, found in [("cats", "D1:1"), ("beach swim,", "D1:3"), ("D1:2", "education")]:
        page.get_by_label("Search the dialogue").fill(typed)
        expect(page.locator(".turn:visible")).to_have_count(1)
        expect(page.locator(".turn:visible")).to_contain_text(found)
        expect(page.locator("#dialogue")).to_contain_text("1 with all your words.")


def test_a_match_in_the_keywords_is_shown(page):
    open_memory(page)
    page.keyboard.type("library")
    expect(page.locator("#memories mark:visible")).to_have_text(["libraries"])


def test_keys_pressed_before_the_results_act_on_the_new_ones(page):
    open_memory(page)
    release = hold(page, SEARCHES)
    page.get_by_label("Search every memory").fill("beach")
    type_keys(page, "ArrowDown x")
    release()
    expect(page.locator("#cited")).to_contain_text("beach")
    expect(page.locator("#cited")).not_to_contain_text("a cat")


def test_what_is_typed_while_the_sheet_opens_is_searched_for(page):
    release = hold(page, "**/memory/")
    page.keyboard.type("wbea")
    release()
    page.keyboard.type("ch")
    expect(page.get_by_label("Search every memory")).to_have_value("beach")
    expect(page.locator("#memories mark")).to_have_text(["beach"])


@pytest.mark.parametrize("fail", [lambda r: r.abort(), lambda r: r.fulfill(status=500)])
def test_a_failed_search_shows_no_old_result_and_can_be_repeated(page, fail):
    open_memory(page)
    page.route(SEARCHES, fail)
    page.keyboard.type("beach")
    expect(page.locator("#memories")).to_have_text("The search failed. Press Enter to try again.")
    page.unroute(SEARCHES)
    page.keyboard.press("Enter")
    expect(page.locator("#memories > .entry:focus")).to_contain_text("beach")
