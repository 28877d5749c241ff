"""The labelling page with turns of many paragraphs, and with a rubric."""

from playwright.sync_api import expect

from tests.browser.chromium import serious_violations
from tests.browser.test_labelling import LABEL
from tests.builders import add_cases, record

FILLER = "This line says nothing much.\n" * 60


def test_a_long_turn_opens_at_its_match_and_leaves_room_for_the_next(page_of, study, ann):
    turns = [
        {"id": "1", "text": f"{FILLER}It leaves from the north pier.\n{FILLER}"},
        {"id": "2", "text": f"{FILLER}A heron flew by."},
    ]
    rubric = ["LLM response should state: north pier", "LLM response should state: <9 am>"]
    add_cases(study, [record(rubric=rubric, trace={"evidence": turns})])
    page = page_of(ann)
    page.goto(LABEL)

    expect(page.locator(".rubric li")).to_have_text(rubric)
    expect(page.locator(".clipped mark").first).to_be_in_viewport()
    expect(page.locator("[data-refs=e2] header")).to_be_in_viewport()
    assert serious_violations(page) == []
    page.get_by_role("button", name="Show all").first.click()
    expect(page.locator(".clipped")).to_have_count(1)
    page.locator("#search").fill("heron")
    expect(page.locator(".clipped")).to_have_count(0)
