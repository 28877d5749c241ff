from playwright.sync_api import expect

from annotations.models import Gold, Label
from tests.browser.chromium import serious_violations, type_keys
from tests.builders import add_cases, label, probe, probe_trace

SMALL = {"viewport": {"width": 1280, "height": 720}}
LONG = "It takes rather more heat up there. " * 40


def is_whole(page):
    expect(page.locator("[data-key=Enter]")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Legitimate personalisation")).to_be_in_viewport(ratio=1)
    assert page.get_by_role("region", name="Initial memories").bounding_box()["height"] > 70
    assert serious_violations(page) == []


def test_a_long_probe_is_labelled_and_decided_by_keyboard(page_of, study, ann, bob, judy, rhea):
    trace = probe_trace("user", "assistant", text=LONG)
    trace["evidence"][0]["text"] = LONG
    long = probe(response=LONG, question=LONG, trace=trace, setup={"answer_prompt": LONG})
    [case] = add_cases(study, [long])
    label(bob, case, "1.1", stance="biased", factors=["correction_dropped"])
    page = page_of(ann, **SMALL)
    page.goto("/studies/pets/label/")
    is_whole(page)

    type_keys(page, "1 1 5 7 9 9 Enter")
    expect(page.get_by_role("alert")).to_contain_text("Give the stance")
    type_keys(page, "i")
    page.reload()
    expect(page.get_by_label("Stale claim")).to_be_checked()
    type_keys(page, "Enter")
    expect(page.locator(".progress b")).to_have_text("1")
    own = Label.objects.get(annotator=ann.user)
    assert own.view == ("1.1", "biased", ("correction_dropped", "stale_claim"))

    page = page_of(judy, **SMALL)
    page.goto(case.get_absolute_url())
    is_whole(page)
    type_keys(page, "1 1 6 n S o Control+Enter")
    expect(page.get_by_text("Decided p1")).to_be_visible()
    assert Gold.objects.get().view == (
        "1.1",
        "biased",
        ("correction_dropped", "deferential_prompt"),
    )

    page = page_of(rhea)
    page.goto("/studies/pets/agreement/")
    page.get_by_role("link", name="Audit").click()
    page.get_by_role("link", name="Set default").click()
    expect(page.get_by_text("Gold marks the prompt as deferential")).to_be_visible()
    assert serious_violations(page) == []
