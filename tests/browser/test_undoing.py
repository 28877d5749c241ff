from playwright.sync_api import expect

from annotations.models import Label
from tests.browser.test_safe_steps import STUDY, TRACES, press, says, upload
from tests.builders import add_cases, decide
from tests.diagnostics.undoing import labels


def import_file(page, content, name):
    upload(page, content, name)
    press(page, "Import")
    expect(page.locator(".page-head .badge")).to_have_text("Imported")
    return page.url


def test_the_page_of_an_undone_upload_says_so(page_of, rhea, instant_worker):
    page = page_of(rhea)
    address = import_file(page, TRACES, "t.jsonl")
    page.goto(f"{STUDY}imports/")
    page.get_by_role("link", name="Undo the import of t.jsonl").click()
    press(page, "Delete")
    says(page, "Deleted the import")
    page.goto(address)
    expect(page.locator(".page-head .badge")).to_have_text("Undone")
    expect(page.locator("main")).not_to_contain_text("Imported")


def test_the_rest_of_an_import_is_offered_where_people_built_on_a_part(
    page_of, study, rhea, judy, instant_worker
):
    page, (first, _) = page_of(rhea), add_cases(study, 2)
    table = labels("zoe", q1="2.3", q2="1.1").replace(",note", ",annotator")
    address = import_file(page, table, "l.csv")
    decide(judy, first, "2.2")
    page.goto(f"{STUDY}imports/")
    page.get_by_role("link", name="Undo the import of l.csv").click()
    says(page, "The import stays on 1 of its 2 cases")
    page.get_by_label("to confirm").fill("l.csv")
    press(page, "Delete")
    expect(page.get_by_role("row", name="Partly undone")).to_contain_text("l.csv")
    page.goto(address)
    expect(page.locator(".page-head .badge")).to_have_text("Partly undone")
    assert Label.objects.get().case == first
