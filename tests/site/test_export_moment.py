"""An export while another connection deletes what it is reading."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections

from annotations.core.errors import Conflict
from annotations.selectors import exports
from annotations.selectors.exports import ExportRequest, export_annotations, export_traces
from diagnostics.services.deletion import delete
from tests.builders import add_cases

pytestmark = pytest.mark.django_db(transaction=True)


def delete_elsewhere(target):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(delete, target=target).result()
        pool.submit(connections.close_all).result()


def test_every_case_has_its_trace_although_its_set_is_deleted_meanwhile(study, monkeypatch):
    [case, *_] = add_cases(study, 3)
    read = exports.stored_records

    def delete_and_read(cases):
        delete_elsewhere(case.trace_set)
        return read(cases)

    monkeypatch.setattr(exports, "stored_records", delete_and_read)
    lines = b"".join(export_traces(ExportRequest(study, "traces")).chunks).splitlines()
    assert [json.loads(line)["trace"]["stores"] for line in lines] == [["Ann"]] * 3
    assert not study.cases.exists()


@pytest.mark.parametrize("whole", [True, False])
def test_it_fails_if_its_subject_was_deleted_before_it_began(study, whole):
    [case] = add_cases(study)
    request = ExportRequest(study, "labels", trace_set=case.trace_set)
    delete_elsewhere(study if whole else case.trace_set)
    with pytest.raises(Conflict, match="has just been deleted"):
        export_annotations(request)
