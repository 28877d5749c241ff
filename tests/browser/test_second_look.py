from playwright.sync_api import expect

from annotations.core.labelling.settlement import Ruling
from annotations.models import Gold
from tests.browser.chromium import serious_violations, type_keys
from tests.browser.test_whole_loop import go_to, press
from tests.builders import add_cases
from tests.diagnostics.reports import give_gold, give_verdicts


def test_a_reviewer_chooses_blind_and_then_keeps_or_changes_gold(study, rhea, judy, page_of):
    cases = add_cases(study, 5)
    give_gold(cases[:4], ["2.3"] * 4, Ruling.IMPORTED, note="The breed is gone.")
    give_verdicts(cases, ["1.1", "1.1", "2.3", "2.3", "2.3"])
    lead, page = page_of(rhea), page_of(judy)
    lead.goto("/studies/pets/")
    go_to(lead, "Findings")
    lead.get_by_role("link", name="Second look").click()
    press(lead, "Start a second look")
    expect(lead.get_by_text("wait for the reviewer's choice: 4")).to_be_visible()

    page.goto("/studies/pets/cases/")
    expect(page.get_by_role("rowheader")).to_have_count(1)
    go_to(page, "Inbox")
    page.get_by_role("link", name="Open the next").click()
    blind_pages = set()
    for left in range(4, 0, -1):
        expect(page.get_by_text(f"Second look: {left} left")).to_be_visible()
        key = page.locator("[data-case]").get_attribute("data-case")
        [case] = [each for each in cases if each.public_id == key]
        assert "The breed is gone." not in page.content()
        expect(page.locator("[name=outcome]:checked, mark, .thread .badge")).to_have_count(0)
        text = page.locator("main").inner_text().replace(case.question, "")
        blind_pages.add(text.replace(case.source_key, "").replace(f"{left} left", ""))
        assert left < 4 or serious_violations(page) == []
        type_keys(page, "1 1 Enter" if case in cases[:2] else "2 3 Enter")
        expect(page.get_by_text("The breed is gone.").first).to_be_visible()
        if case == cases[0]:
            expect(page.locator("[name=outcome]:checked")).to_have_value("1.1")
            page.get_by_label("Rationale").fill("It was never stored.")
            page.get_by_role("button", name="Overrule").click()
            expect(page.get_by_text("You changed the gold.")).to_be_visible()
        elif case == cases[1]:
            assert serious_violations(page) == []
            press(page, "Keep the gold")
            expect(page.get_by_text("You kept the gold.")).to_be_visible()
        else:
            expect(page.get_by_text("That matches the gold.")).to_be_visible()
        if left > 1:
            page.get_by_role("link", name="Next case").click()
    expect(page.get_by_text("Your second look is finished.")).to_be_visible()
    assert len(blind_pages) == 1, "a suspect looks like any other case"
    assert [each.outcome for each in Gold.objects.order_by("pk")] == ["1.1", "2.3", "2.3", "2.3"]

    lead.reload()
    expect(lead.locator(".report-headline")).to_contain_text("25.0%")
    scores = lead.get_by_role("row", name="judge").get_by_role("cell")
    expect(scores).to_contain_text(["50.0%", "75.0%"])
    assert serious_violations(lead) == []
