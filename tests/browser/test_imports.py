from playwright.sync_api import expect

from annotations.models import Upload
from annotations.services import jobs
from tests.browser.chromium import serious_violations
from tests.builders import record


def test_a_researcher_previews_a_file_and_follows_its_import(page_of, rhea, tmp_path, woken):
    path = tmp_path / "run.jsonl"
    path.write_text(record(question="<b>Which</b> breed?").model_dump_json() + '\n{"id": "q2"}\n')
    page = page_of(rhea)
    page.goto("/studies/pets/imports/")
    page.get_by_label("Files").set_input_files(path)
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.get_by_text("No worker is running")).to_be_visible()

    jobs.run_job(Upload.objects.get().job_id)
    expect(page.get_by_text("<b>Which</b> breed?")).to_be_visible()
    assert serious_violations(page) == []
    page.get_by_label("Leave out").check()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()

    jobs.run_job(Upload.objects.get().job_id)
    expect(page.get_by_role("heading", name="Result")).to_be_visible()
    page.get_by_role("link", name="All imports").click()
    expect(page.get_by_role("rowheader", name="run.jsonl")).to_be_visible()
    assert serious_violations(page) == []
    assert rhea.study.cases.count() == 1


def test_a_researcher_says_which_verdicts_mean_right(page_of, rhea, tmp_path, woken):
    (path := tmp_path / "results.csv").write_text(
        "question,gold,prediction,verdict\nWhere?,Porto,Porto,Spot on\nWho?,Ann,Bo,Off\n"
    )
    page = page_of(rhea)
    page.goto("/studies/pets/imports/")
    page.get_by_label("Files").set_input_files(path)
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.get_by_text("No worker is running")).to_be_visible()
    jobs.run_job(Upload.objects.get().job_id)

    page.get_by_label("spot on", exact=True).check()
    assert serious_violations(page) == []
    page.get_by_role("button", name="Preview again").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    jobs.run_job(Upload.objects.get().job_id)
    expect(page.get_by_text("accepts 1 of 2")).to_be_visible()
    expect(page.get_by_label("spot on", exact=True)).to_be_checked()
