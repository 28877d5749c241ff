from pathlib import Path

from playwright.sync_api import expect

from annotations.models import HeldRows, Label
from tests.browser.test_safe_steps import STUDY, press, says
from tests.builders import add_cases, label


def test_a_researcher_brings_back_their_only_study_and_purges_a_set(page_of, study, rhea, ann):
    label(ann, add_cases(study, trace_set="mem0")[0], "2.3", note="The breed is gone.")
    page = page_of(rhea)
    page.goto(f"{STUDY}delete/?all=1")
    with page.expect_download() as download:
        page.get_by_role("link", name="history").click()
    assert "The breed is gone." in Path(download.value.path()).read_text()
    page.get_by_label("to confirm").fill("pets")
    press(page, "Delete")
    expect(page.get_by_role("link", name="New study")).to_be_visible()
    press(page, "Bring back the study 'pets'")
    says(page, "Brought back the study 'pets'.")
    assert Label.objects.get().note == "The breed is gone."

    page.goto(f"{STUDY}delete/?set=mem0")
    page.get_by_label("to confirm").fill("mem0")
    press(page, "Delete")
    page.get_by_role("link", name="Purge the set 'mem0'").click()
    press(page, "Purge")
    expect(page.get_by_role("row", name="The set 'mem0'")).to_contain_text("Gone for good")
    assert not HeldRows.objects.exists()
