import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection

from annotations.core.errors import Conflict, Refused
from annotations.core.exporting.releases import gold_changes
from annotations.models import Release, Source
from annotations.selectors.exports import release_rows
from annotations.selectors.gold import gold_rows
from annotations.services import releases
from annotations.services.decisions import reopen_case
from annotations.services.releases import create_release
from tests.builders import add_cases, decide, label, record
from tests.settled import RATIONALE, csv_rows, export, settle_some


@pytest.fixture
def cases(study, ann, bob, judy):
    return settle_some(study, ann, bob, judy)


def test_a_release_exports_the_same_whatever_happens_later(cases, study, ann, judy):
    variants = [[], ["--format", "jsonl"], ["--pseudonymise"], ["--set", "default"]]
    before = [export("pets", *variant)[0] for variant in variants]
    release = create_release(study=study, name="v1.0")
    decide(judy, cases[0], "4.3")
    ann.user.username = "annie"
    ann.user.save()
    assert [export("pets", "--release", "v1.0", *variant)[0] for variant in variants] == before
    assert sha256(before[0].encode()).hexdigest() == release.sha256
    assert json.loads(before[1].splitlines()[1])["rationale"] == RATIONALE
    assert {row.case_id: row.label for row in release_rows(release)}[
        cases[0].public_id
    ] == "correct"


def test_a_release_reads_back_a_very_long_response(study, judy):
    decide(judy, add_cases(study, [record(response="word " * 50_000)])[0], "4.3")
    assert list(release_rows(create_release(study=study, name="v1"))) == list(gold_rows(study))


def test_a_pseudonymised_release_holds_no_name(cases, study):
    release = create_release(study=study, name="v1", pseudonymise=True)
    text = export("pets", "--release", "v1")[0]
    assert text == export("pets", "--pseudonymise")[0]
    assert text == export("pets", "--release", "v1", "--pseudonymise")[0]
    assert gold_changes(release_rows(release), gold_rows(study)) == []


def test_a_release_cannot_be_changed_or_deleted(cases, study):
    release = create_release(study=study, name="v1")
    for attempt in (release.save, release.delete, study.releases.all().delete):
        with pytest.raises(TypeError, match="never changes"):
            attempt()
    with pytest.raises(TypeError, match="never changes"):
        Release.objects.update(name="v2")
    with pytest.raises(Conflict, match="already a release 'v1'"):
        create_release(study=study, name="v1")


@pytest.mark.parametrize("name", ["", "..", "a/b", "a b", "v1\n", "x" * 51])
def test_a_name_must_fit_in_an_address_and_a_file_name(study, name):
    with pytest.raises(Refused, match="Cannot name a release"):
        create_release(study=study, name=name)


def test_there_must_be_gold_to_release(study):
    add_cases(study)
    with pytest.raises(Refused, match="no gold to release"):
        create_release(study=study, name="v1")


def test_the_command_prints_the_data_card(cases, study):
    study.illustrative = True
    study.save()
    Source.objects.update(name="<b>a|b</b>.json", sha256="ab" * 32, records=6)
    output = StringIO()
    call_command("release", "pets", "v1", stdout=output)
    for line in (
        "> Illustrative: the cases are invented",
        "> Model-labelled: 1 of the 4 gold cases.",
        "> Model-labelled: 2 of the study's individual labels.",
        "> Still in dispute, and so left out: 1.",
        f"| SHA-256 of the CSV | {study.releases.get().sha256} |",
        "| Cases without gold | 1 open, 1 disputed |",
        "| 2 Update | 2.1 Wrong detail: 1; 2.2 Deleted: 0; 2.3 Weakened: 1 | 2 |",
        "| unanimous | The blind labels agreed | 2 |",
        "| Raw agreement | 25.0% (",
        rf"| \<b\>a\|b\</b\>.json | traces | 6 | {'ab' * 32} |",
    ):
        assert line in output.getvalue()


def test_labels_saved_during_a_release_neither_wait_nor_enter_it(
    transactional_db, cases, study, ann, bob, monkeypatch
):
    def settle_the_open_case():
        label(ann, cases[5], "1.1")
        label(bob, cases[5], "1.1")
        connection.close()

    def rows_then_labels(study):
        yield from gold_rows(study)
        with ThreadPoolExecutor() as elsewhere:
            elsewhere.submit(settle_the_open_case).result()

    monkeypatch.setattr(releases, "gold_rows", rows_then_labels)
    release = create_release(study=study, name="v1")
    assert len(csv_rows(export("pets")[0])) == 5
    assert (release.cases, release.without_gold) == (4, {"default": 2})
    assert "Cases compared: 4 with 2 labels" in release.data_card.markdown()


def test_a_release_is_compared_with_current_gold(cases, study, judy):
    release = create_release(study=study, name="v1")
    decide(judy, cases[0], "correct")
    reopen_case(access=judy, case=cases[1], rationale="Look again.")
    decide(judy, cases[2], "1.1")
    decide(judy, cases[4], "3.1")
    changes = gold_changes(release_rows(release), gold_rows(study))
    assert [(each.kind, each.case.source_key, each.before, each.after) for each in changes] == [
        ("changed", "q2", "2.3", "1.1"),
        ("removed", "q1", "2.1", ""),
        ("added", "q4", "", "3.1"),
        ("resettled", "z", "correct", "correct"),
    ]
