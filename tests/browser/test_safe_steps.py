"""Nothing that a researcher clicks does more, or other, than the page said."""

import re
from pathlib import Path

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotations.models import Case, Gold, Invitation, Label, Membership, Study
from annotations.services.decisions import reopen_case
from annotations.services.settings import change_settings
from diagnostics.models import Run
from diagnostics.models.report import Declaration
from tests.builders import add_cases, decide, label, member, probe, record
from tests.diagnostics.runs import evaluate
from tests.real_data import ROOT
from tests.settled import csv_rows

STUDY = "/studies/pets/"
TRACES = "".join(record(key).model_dump_json() + "\n" for key in ("q1", "q2"))


@pytest.fixture
def page(page_of, rhea, instant_worker):
    return page_of(rhea)


def upload(page, content, name="file.txt"):
    page.goto(f"{STUDY}imports/")
    file = {"name": name, "mimeType": "text/plain", "buffer": content.encode("latin-1")}
    page.get_by_label("Files").set_input_files(file)
    press(page, "Upload and preview")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def says(page, words):
    expect(page.locator("body")).to_contain_text(words)


def test_a_set_with_labels_goes_only_on_its_typed_name(page, study, ann):
    [case] = add_cases(study, trace_set="mem0")
    label(ann, case, "2.3")
    page.goto(f"{STUDY}settings/")
    page.get_by_role("link", name="Delete mem0").click()
    says(page, "1 label")
    with page.expect_download() as download:
        page.get_by_role("link", name="history", exact=True).click()
    [row] = csv_rows(Path(download.value.path()).read_text("utf-8-sig"))
    assert row["person"] == "ann"
    press(page, "Delete")
    says(page, "nothing was deleted")
    page.get_by_label("to confirm").fill("mem0")
    press(page, "Delete")
    expect(page.get_by_role("row", name="The set 'mem0'")).to_contain_text("rhea")
    assert not Case.with_hidden.exists()


def test_a_run_an_import_and_a_study_are_deleted_from_their_pages(page, study):
    add_cases(study)
    page.goto(evaluate(study, "tracer").get_absolute_url())
    for link in ("Delete…", "Undo the import"):
        page.get_by_role("link", name=link).click()
        press(page, "Delete")
        says(page, "Deleted the")
        page.goto(f"{STUDY}imports/")
    assert (Run.objects.count(), Case.objects.count()) == (0, 0)
    page.goto(f"{STUDY}settings/")
    page.get_by_role("link", name="Delete this study").click()
    page.get_by_label("to confirm").fill("pets")
    press(page, "Delete")
    says(page, "Deleted the study")
    assert not Study.objects.exists()


def test_other_choices_are_previewed_and_a_known_file_is_offered_its_set(page):
    upload(page, TRACES)
    page.get_by_label("Trace set").fill("mem0")
    press(page, "Import")
    says(page, "Nothing is imported yet, because the choices")
    assert not Case.objects.exists()
    press(page, "Import")
    says(page, "Result")
    upload(page, "\n" + TRACES, "renamed.jsonl")
    expect(page.get_by_label("Trace set")).to_have_value("mem0")
    press(page, "Import")
    says(page, "Result")
    page.get_by_role("link", name="All imports").click()
    expect(page.get_by_role("row", name="file.txt")).to_contain_text("mem0")
    assert Case.objects.count() == 2


def test_a_waiting_upload_does_what_its_preview_shows_or_shows_it_again(page, study, judy):
    upload(page, "source_key,label\nq1,2.3\nq2,2.3\n")
    says(page, "has no case")
    assert "--" not in page.locator("main").inner_text()
    first, _ = add_cases(study, 2)
    page.reload()
    expect(page.locator(".stats")).to_contain_text(re.compile(r"New\s*2"))
    decide(judy, first, "2.3")
    press(page, "Import")
    says(page, "The study has changed since the preview")
    expect(page.locator(".stats")).to_contain_text(re.compile(r"New\s*1"))
    assert Gold.objects.count() == 1


def test_a_table_of_several_annotators_becomes_their_labels(page, study):
    add_cases(study, 2)
    upload(page, "source_key,annotator,label\nq1,amy,2.3\nq1,ben,2.3\nq2,amy,1.1\nq1,cal,1.1\n")
    expect(page.get_by_label("Each person's own")).to_be_checked()
    says(page, "raise the labels per case")
    page.get_by_label("Leave out").check()
    press(page, "Import")
    says(page, "Result")
    assert (Label.objects.count(), Gold.objects.get().resolution) == (3, "unanimous")


def test_a_picture_is_no_label_table(page):
    upload(page, "\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    says(page, "a PNG image")
    assert "label table" not in page.locator("main").inner_text()


def test_an_old_settings_tab_keeps_what_others_changed(page, rhea):
    page.goto(f"{STUDY}settings/")
    change_settings(access=rhea, labels_per_case=3, lease_minutes=20, reading_aids=False)
    page.get_by_label("Name", exact=True).fill("Renamed")
    page.get_by_label("Lease").fill("30")
    press(page, "Save settings")
    says(page, "Somebody changed this to '20'")
    assert Study.objects.get().lease_minutes == 20
    press(page, "Save settings")
    says(page, "The settings are saved")
    saved = Study.objects.values_list("name", "labels_per_case", "lease_minutes", "reading_aids")
    assert saved.get() == ("Renamed", 3, 30, False)


def test_a_declaration_is_neither_overwritten_unseen_nor_taken_back_by_another(
    page, page_of, study
):
    add_cases(study, [probe()], trace_set="memory")
    colleague = page_of(member(study, "cleo", "researcher"))

    def declare(page, answer):
        page.get_by_label("Answer").select_option(label=answer)
        page.get_by_label("How you know").fill("The manual")
        press(page, "Declare")

    for each in (page, colleague):
        each.goto(reverse("admin:audit", args=["pets"]))
        each.get_by_role("link", name="memory").first.click()
    declare(colleague, "Yes")
    says(colleague, "up to date")
    declare(page, "No")
    says(page, "while the page was open")
    declare(page, "Take mine back")
    says(page, "cleo declared that line")
    assert Declaration.objects.get().holds


def test_a_repeated_submit_acts_once(page, study):
    add_cases(study)
    page.goto(f"/admin/diagnostics/run/add/?study={study.pk}&strategy=tracer")
    send_twice = """async () => {
        const form = document.querySelector(".run-start");
        const body = new FormData(form, form.start);
        const send = () => fetch(location.href, {method: "POST", body});
        return [(await send()).url, (await send()).url];
    }"""
    assert [
        url.endswith(Run.objects.get().get_absolute_url()) for url in page.evaluate(send_twice)
    ] == [True] * 2
    page.goto(f"{STUDY}team/")
    page.get_by_role("button", name="invitation").dblclick()
    expect(page.locator("#secret")).to_be_visible()
    page.reload()
    says(page, "That was done already")
    assert Invitation.objects.count() == 1


def test_every_plain_form_can_tell_a_repeat():
    for file in (ROOT / "templates").rglob("*.html"):
        text = file.read_text()
        if "hx-post" not in text and file.name not in ("base.html", "login.html", "outcomes.html"):
            assert text.count('method="post"') == text.count("{% form_tokens %}"), file


def test_removing_a_member_asks_first(page, ann):
    page.goto(f"{STUDY}team/{ann.user.pk}/")
    page.get_by_role("link", name="Remove from the study").click()
    says(page, "Remove ann from the study?")
    assert Membership.objects.filter(user=ann.user).exists()
    press(page, "Remove ann")
    says(page, "ann has left")


def test_each_list_of_the_inbox_has_its_own_pages(page_of, study, ann, bob, judy):
    for number, case in enumerate(add_cases(study, 53)):
        label(ann, case, "1.1"), label(bob, case, "3.1" if number > 1 else "1.2")
    page = page_of(judy)
    page.goto(f"{STUDY}inbox/")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("[data-row]")).to_have_count(3)


def test_the_dashboard_and_lists_say_what_waits(page, page_of, study, ann, bob):
    ann = member(study, "ann", "adjudicator")
    disputed, agreed, *_ = add_cases(study, 4)
    label(ann, disputed, "1.1"), label(bob, disputed, "3.1")
    page.goto(STUDY)
    says(page, "Nobody may decide 1 dispute")
    says(page, "Run the tracer")
    label(ann, agreed, "1.1"), label(bob, agreed, "1.1")
    reopen_case(access=member(study, "jo", "adjudicator"), case=agreed, rationale="See m1.")
    evaluate(study, "tracer")
    page.reload()
    expect(page.get_by_role("row", name="default tracer")).to_contain_text("2, all that are left")
    says(page, "only more dialogues can")
    page.goto(f"{STUDY}cases/?status=disputed")
    says(page, "2 of 4 cases match")
    expect(page.get_by_role("row", name="q2")).to_contain_text("Reopened")
    annotator = page_of(bob)
    annotator.goto(f"{STUDY}inbox/")
    says(annotator, "has reopened 1 of them")
    annotator.goto(agreed.get_absolute_url())
    says(annotator, "take a position, even if it is the same")
    says(annotator, "An adjudicator reopened it.")


def test_the_fields_of_unknown_results_are_picked_from_lists(page):
    upload(page, "asked,truth,said\nWhich instrument?,Cello,Oboe\n")
    says(page, "no field is named like a question")
    assert "--field" not in page.locator("main").inner_text()
    for field, path in (("Question", "asked"), ("Reference answer", "truth"), ("Response", "said")):
        with page.expect_navigation():
            page.get_by_label(field, exact=True).select_option(path)
    expect(page.get_by_role("row", name="response said")).to_contain_text("Oboe")
    press(page, "Import")
    says(page, "Result")
    assert Case.objects.get().reference_answer == "Cello"


def test_a_preview_with_conflicts_does_not_claim_that_the_study_has_it_all(page, study):
    add_cases(study, [record("q1"), record("q2", response="A cat.")])
    upload(page, TRACES)
    says(page, "with another response")
    expect(page.locator("body")).not_to_contain_text("already has all")


def test_another_systems_file_is_previewed_in_a_set_of_its_own(page, study):
    add_cases(study, [record(key, response="A cat.") for key in ("q1", "q2")])
    upload(page, TRACES, "Zep run.jsonl")
    expect(page.get_by_label("Trace set")).to_have_value("zep-run")
    press(page, "Import")
    says(page, "Result")
    assert Case.objects.filter(trace_set__name="zep-run").count() == 2
