from hashlib import sha256

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotations.models import Case, Gold, Job, Label, Upload
from annotations.services import jobs
from tests.api import STUDY, refusal
from tests.builders import add_cases, record
from tests.samples import FOLDER

UPLOADS = f"{STUDY}uploads/"
TRACES = "".join(record(key).model_dump_json() + "\n" for key in ("q1", "q2"))
LABELS = "source_key,label\nq1,2.3\n"


@pytest.fixture
def api(api_of, rhea, transactional_db, woken):
    return api_of(rhea)


def post(api, kind, text, **options):
    file = SimpleUploadedFile("sent", text.encode())
    return api.post(UPLOADS, {"kind": kind, "files": [file], **options})


def ended(api, *arguments, **options):
    accepted = post(api, *arguments, **options)
    assert (accepted.status_code, accepted.json()["state"]) == (202, "working")
    jobs.run_job(Job.objects.latest("pk").pk)
    return api.get(f"{UPLOADS}{accepted.json()['id']}/").json()


def test_traces_are_imported_without_a_preview(api, study):
    upload = ended(api, "traces", TRACES, trace_set="notes", system="notebook")
    assert (upload["state"], upload["percent"], upload["report"]["added"]) == ("imported", 100, 2)
    assert study.trace_sets.get(name="notes", system="notebook").cases.count() == 2
    assert not Upload.objects.get().folder.exists()


def test_a_dry_run_reports_and_imports_nothing(api):
    upload = ended(api, "traces", TRACES + "{}\n", dry_run=True)
    assert (upload["state"], upload["report"]["added"]) == ("checked", 2)
    assert "line 3" in upload["report"]["problems"][0]
    assert not Case.with_hidden.exists()


def test_a_bad_record_fails_the_upload_unless_it_is_skipped(api):
    failed = ended(api, "traces", TRACES + "{}\n")
    assert (failed["state"], Case.with_hidden.count()) == ("failed", 0)
    assert "sent: line 3" in failed["cause"]
    report = ended(api, "traces", TRACES + "{}\n", skip_invalid=True)["report"]
    assert (report["added"], report["invalid"]) == (2, 1)


@pytest.mark.parametrize(("dry_run", "badge"), [(True, "Checked, not imported"), (False, "Failed")])
def test_the_page_shows_an_upload_as_the_api_does(api, client_of, rhea, dry_run, badge):
    ended(api, "traces", TRACES + "{}\n", dry_run=dry_run)
    assert f">{badge}<" in client_of(rhea).get("/studies/pets/imports/").text


def test_files_of_one_name_are_each_recorded_with_their_own_hash(api, study):
    add_cases(study, 2)
    contents = [LABELS.encode(), LABELS.replace("q1", "q2").encode()]
    files = [SimpleUploadedFile("labels.csv", content) for content in contents]
    api.post(UPLOADS, {"kind": "labels", "files": files, "store_as": "gold"})
    jobs.run_job(Job.objects.latest("pk").pk)
    assert dict(study.sources.filter(kind="labels").values_list("name", "sha256")) == {
        f"labels ({n}).csv": sha256(content).hexdigest() for n, content in enumerate(contents, 1)
    }


def test_labels_become_gold_only_where_that_is_asked_for(api, study, ann):
    add_cases(study)
    assert refusal(post(api, "labels", LABELS)) == (400, "store_as")
    assert "these are labels, not traces" in ended(api, "traces", LABELS)["cause"]
    ended(api, "labels", LABELS, store_as="annotator", annotator="ann")
    assert (Label.objects.get().annotator, Gold.objects.count()) == (ann.user, 0)
    ended(api, "labels", LABELS, store_as="gold")
    assert Gold.objects.get().outcome == "2.3"


def test_dialogues_are_imported(api):
    upload = ended(api, "dialogues", (FOLDER / "longmemeval_dataset.json").read_text("utf-8"))
    assert (upload["state"], upload["report"]["added"]) == ("imported", 3)


def test_an_option_of_another_kind_is_refused(api):
    assert refusal(post(api, "traces", TRACES, annotator="ann")) == (400, "annotator")


def test_it_says_what_an_upload_waits_for_and_why_its_job_failed(api):
    upload = post(api, "traces", TRACES).json()
    assert "No worker" in upload["cause"]
    Job.objects.update(state=Job.State.FAILED, error="The disk is full.")
    upload = api.get(f"{UPLOADS}{upload['id']}/").json()
    assert (upload["state"], upload["cause"]) == ("failed", "The disk is full.")


def test_a_token_is_enough_to_send_a_large_file(api, client, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = len(TRACES) // 2
    assert post(api, "traces", TRACES).status_code == 202
    assert refusal(post(client, "traces", TRACES)) == (401,)
    settings.MAX_UPLOAD_BYTES = len(TRACES)
    assert refusal(post(api, "traces", TRACES)) == (413,)
