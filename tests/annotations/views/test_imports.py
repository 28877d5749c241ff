import os
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.utils import timezone

from annotations.models import Case, Gold, Job, Source, Upload
from annotations.services import jobs
from annotations.services.housekeeping import clean_up
from tests.builders import add_cases, record

PAGE = "/studies/pets/imports/"
TRACES = "".join(record(key).model_dump_json() + "\n" for key in ("q1", "q2"))
CONFIRM = {"trace_set": "default", "confirm": ""}


@pytest.fixture
def client(client_of, rhea, transactional_db, woken):
    return client_of(rhea)


def work():
    upload = Upload.objects.latest("pk")
    jobs.run_job(upload.job_id)
    return Upload.objects.get(pk=upload.pk)


def work_on(url):
    work()
    return url


def send(client, *contents):
    files = [SimpleUploadedFile(f"file-{n}", text.encode()) for n, text in enumerate(contents)]
    return client.post(PAGE, {"chosen": files}).url


def test_an_upload_is_previewed_then_imported_and_its_files_removed(client):
    url = send(client, TRACES)
    assert "No worker is running" in client.get(url).text
    upload = work()
    assert (upload.kind, upload.report.added, Case.with_hidden.count()) == ("traces", 2, 0)
    assert record("q1").question in client.get(url).text
    for _ in range(2):
        client.post(url, CONFIRM)
    assert Job.objects.count() == 2
    assert (work().state, Case.objects.count(), upload.folder.exists()) == ("done", 2, False)
    assert "file-0" in client.get(PAGE).text


def test_problems_refuse_an_import_until_they_are_skipped(client):
    url = send(client, TRACES + '{"id": "q3"}\n')
    assert work().report.invalid == 1
    client.post(url, CONFIRM)
    assert "line 3" in work().error
    page = client.get(url).text
    assert "Nothing was imported" in page
    assert "skip_invalid" in page
    client.post(url, CONFIRM | {"skip_invalid": "on"})
    assert (work().state, Case.objects.count()) == ("done", 2)


def test_skipping_under_other_choices_is_previewed_first(client):
    url = send(client, TRACES)
    work()
    client.post(url, CONFIRM | {"skip_invalid": "on", "trace_set": "other"})
    assert (work().state, Case.objects.count()) == ("ready", 0)


def test_a_label_table_is_recognised_and_imported_as_gold(client, study):
    add_cases(study)
    url = send(client, "source_key;label\nq1;2,3\n")
    assert work().kind == "labels"
    assert client.post(url, {"store_as": "annotator", "confirm": ""}).status_code == 400
    client.post(url, {"store_as": "gold", "confirm": ""})
    work()
    assert Gold.objects.get().outcome == "2.3"


@pytest.mark.parametrize(
    ("contents", "message"),
    [(['{"a": 1}'], "no trace format"), ([TRACES, "source_key,label\nq1,0"], "one kind of file")],
)
def test_files_of_no_use_are_refused_and_removed(client, contents, message):
    url = send(client, *contents)
    assert not work().folder.exists()
    assert message in client.get(url).text


def test_a_worker_that_stops_midway_leaves_the_import_to_the_next(client, monkeypatch):
    url = send(client, TRACES)
    work()
    client.post(url, CONFIRM)
    with monkeypatch.context() as stopping:
        stopping.setattr(jobs.Lease, "should_stop", True)
        assert (work().state, Source.objects.count()) == ("importing", 0)
    assert (work().state, Case.objects.count()) == ("done", 2)


def test_discarded_and_forgotten_uploads_leave_no_files(client):
    send(client, TRACES)
    forgotten = work()
    Upload.objects.update(created_at=timezone.now() - timedelta(days=2))
    os.utime(forgotten.folder, (0, 0))
    clean_up()
    url = send(client, TRACES)
    discarded = Upload.objects.get()
    client.post(url + "discard/")
    assert not Upload.objects.exists()
    assert not any(each.folder.exists() for each in (forgotten, discarded))


def test_only_researchers_reach_an_upload(client, client_of, ann):
    url = send(client, TRACES)
    other = client_of(ann)
    answers = [other.get(PAGE), other.get(url + "progress/"), other.post(url + "discard/")]
    assert [answer.status_code for answer in (*answers, other.post(url))] == [403] * 4


def test_the_list_takes_the_same_queries_at_any_length(client, study, django_assert_num_queries):
    for _ in range(3):
        add_cases(study)
        send(client, TRACES)
    with django_assert_num_queries(7):
        client.get(PAGE)


def test_the_preview_says_that_a_set_would_be_described_anew(client):
    client.post(work_on(send(client, TRACES)), CONFIRM)
    work()
    url = work_on(send(client, TRACES))
    page = client.get(work_on(client.post(url, {"trace_set": "default", "system": "Zep"}).url)).text
    assert "changes from &#x27;none&#x27; to &#x27;Zep&#x27;" in page
    assert "changes nothing" not in page


def test_a_label_file_that_the_study_has_is_offered_its_set(client, study, tmp_path):
    for name in ("one", "two"):
        add_cases(study, [record("q1")], trace_set=name)
    (path := tmp_path / "labels.csv").write_text("source_key,label\nq1,1.1\n")
    call_command("import_labels", "pets", str(path), "--gold", "--set", "two")
    send(client, path.read_text())
    assert work().choices["trace_set"] == "two"


def test_a_preview_with_conflicts_does_not_say_that_the_study_has_it_all(client, study):
    add_cases(study, [record("q1"), record("q2", response="A cat.")])
    page = client.get(work_on(send(client, TRACES))).text
    report = Upload.objects.get().report
    assert (report.unchanged, report.conflicting) == (1, 1)
    assert "already has all" not in page


FULL = "question,reference_answer,response,label\nq1,Who?,Ann,Ann,correct\nq2,Whose?,Ann,Bo,"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("key,label\nq1,correct\n", "line 1: the header has no column source_key or case_id"),
        ("Round 2\nsource_key;outcome\nq1;2,3\n", "line 2: the header has no column label"),
        ("case_id,outcome,note\nq1,Weakened,\n", "line 1: the header has no column label"),
        (f"key,{FULL}2.3\n", "line 1: the header has no column source_key or case_id"),
        (f"id,{FULL}1.1\n", "line 1: the header has no column source_key or case_id"),
        ('```json\n[\n  {"source_key": "q1", "label": "1.1"}\n]\n```\n', "Markdown fence"),
        (f"```\n[{record().model_dump_json()}]\n```\n", "Markdown fence"),
    ],
    ids=range(7),
)
def test_a_file_that_is_nearly_right_is_refused_with_the_true_cause(client, content, cause):
    send(client, content)
    upload = work()
    assert upload.state == "refused"
    assert cause in upload.error


@pytest.mark.parametrize("verdict", ["wrong", "0"])
def test_a_judges_yes_or_no_under_the_name_label_is_still_results(client, verdict):
    send(client, f"key,{FULL}{verdict}\n")
    upload = work()
    assert (upload.kind, upload.report.added) == ("traces", 2)
