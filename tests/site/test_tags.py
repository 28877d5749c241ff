"""A study's own tags, from the guideline to the findings."""

import csv
import io
import re

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotations.core.errors import Refused
from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.guideline import read_tags
from annotations.models import Gold, Label
from annotations.selectors.gold import gold_rows, history_rows
from annotations.selectors.studies import guideline_changes
from annotations.selectors.visibility import Access
from annotations.services.decisions import decide_case
from annotations.services.releases import create_release
from annotations.services.settings import change_settings
from annotations.services.studies import change_roles, revise_guideline
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope
from tests.builders import add_cases, decide, label

TAGS = "time_zone: A time zone matters.\ntypo: A word is misspelt.\ncafé: A size is wrong."


def define(researcher, tags=TAGS):
    latest = researcher.study.guidelines.latest()
    text = latest.text.model_copy(update={"tags": tags})
    revise_guideline(access=researcher, text=text, based_on=latest.version)


def test_each_tag_gets_a_plain_name_and_a_key_of_its_own():
    assert read_tags("Time Zone: at 10:30\n\n typo : b\n时区: c") == {
        "time_zone": ("t", "at 10:30"),
        "typo": ("y", "b"),
        "时区": ("a", "c"),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("typo", "Tag 1 needs a name"),
        ("a: b\nA: c", "Tag 2 needs another name"),
        ("N/A: b", "n_a is taken or reserved"),
        ("\n".join(f"t{n}: b" for n in range(13)), "at most 12"),
    ],
)
def test_a_faulty_list_of_tags_is_refused(text, cause):
    with pytest.raises(Refused, match=cause):
        read_tags(text)


def test_a_new_tag_is_shown_as_a_change_of_the_guideline(study, rhea):
    define(rhea)
    assert [title for title, _ in guideline_changes(study, 1)] == ["Tags"]


def test_tags_cause_no_dispute_and_gold_has_them_all(study, ann, bob, rhea):
    define(rhea)
    [case] = add_cases(study)
    label(ann, case, "1.1", tags=["Time zone"])
    label(bob, case, "1.1", tags=["typo"])
    [gold] = gold_rows(study)
    assert (gold.resolution, gold.tags) == ("unanimous", "time_zone|typo")
    assert [row.tags for row in history_rows(study)] == ["time_zone", "typo", "time_zone|typo"]


def test_a_decision_keeps_the_tags_unless_it_gives_its_own(study, ann, bob, judy, rhea):
    define(rhea)
    [case] = add_cases(study)
    label(ann, case, "1.1", tags=["typo"])
    label(bob, case, "2.1")
    decide(judy, case, "2.1")
    assert Gold.objects.get().tags == ["typo"]
    decide_case(access=judy, case=case, assessment=Assessment(outcome="2.1", note="No.", tags=()))
    assert Gold.objects.get().tags == []


def test_the_api_takes_defined_tags_and_filters_by_them(study, ann, rhea, api_of):
    define(rhea)
    cases = add_cases(study, 2)
    url, api = reverse("api-label", args=[cases[1].public_id]), api_of(ann)
    refusal = api.put(url, {"label": "1.1", "tags": ["tpyo"]}, content_type="application/json")
    assert refusal.status_code == 400
    assert "café, time_zone, typo" in refusal.content.decode()
    assert (
        api.put(
            url, {"label": "1.1", "tags": ["Café"]}, content_type="application/json"
        ).status_code
        == 200
    )
    for tag, found in (("café", [["café"]]), ("typo", [])):
        listed = api_of(rhea).get(reverse("api-labels", args=[study.slug]), {"tag": tag})
        assert [each["tags"] for each in listed.json()["results"]] == found


def test_a_tag_that_left_the_guideline_survives_a_revision(study, ann, rhea, client_of):
    define(rhea)
    [case] = add_cases(study)
    label(ann, case, "1.1", tags=["typo"])
    define(rhea, "")
    page = client_of(ann).get(reverse("label-case", args=[study.slug, case.public_id]))
    assert 'name="tags" value="typo" checked' in page.text
    assert label(Access(ann.user, study), case, "1.2", tags=["typo"]).tags == ["typo"]


def test_tags_go_out_in_a_table_and_come_back(study, ann, rhea, client_of, tmp_path):
    define(rhea)
    first, second = add_cases(study, 2)
    label(ann, first, "1.1", tags=["typo", "time_zone"])
    export = client_of(rhea).get(
        reverse("export", args=[study.slug]), {"kind": "labels", "anyway": 1}
    )
    header, row = csv.reader(io.StringIO(export.getvalue().decode("utf-8-sig")))
    assert (header[-3:], row[-1]) == (["citations", "round", "tags"], "time_zone|typo")

    table = tmp_path / "labels.csv"
    table.write_text("source_key,label,Tags\nq2,1.1,tpyo\n")
    with pytest.raises(CommandError, match=r"labels.csv.* 2.*no tag 'tpyo'"):
        call_command("import_labels", study.slug, table, annotator="ann")
    table.write_text("source_key,label,Tags\nq2,1.1,Typo; Time zone\n")
    call_command("import_labels", study.slug, table, annotator="ann")
    assert Label.objects.get(case=second).tags == ["time_zone", "typo"]


def test_tags_a_pass_mark_and_limits_add_no_query_to_a_save(study, ann, rhea, client_of):
    cases = add_cases(study, 6)
    client = client_of(ann)

    def queries(**more):
        case = client.get(reverse("label", args=[study.slug])).context["case"]
        form = {"author": ann.user.pk, "version": 0, "guideline_version": 1, "outcome": "1.1"}
        url = reverse("label-case", args=[study.slug, case.public_id])
        with CaptureQueriesContext(connection) as made:
            assert client.post(url, form | more, headers={"HX-Request": "true"}).context["case"]
        return len(made)

    plain = queries()
    define(rhea)
    study.memberships.update(guideline_read=None)
    change_settings(access=rhea, pass_mark=80)
    change_roles(
        access=rhea, user=ann.user, roles=["annotator"], quota=5, sets=[cases[0].trace_set_id]
    )
    queries()
    assert queries(tags=["typo"]) == plain


def test_an_archive_keeps_a_tag_that_left_the_guideline_and_names_nobody(
    study, ann, bob, rhea, tmp_path
):
    define(rhea, f"{TAGS}\nask Bob: He knows.")
    [case] = add_cases(study)
    label(ann, case, "1.1", tags=["typo", "ask_bob"])
    label(bob, case, "1.1")
    define(rhea, "ask Bob: He knows.")
    call_command("release", study.slug, "v1")
    call_command("export", study.slug, "--release", "v1", "-o", tmp_path / "v1.zip")
    call_command("import_release", "copy", tmp_path / "v1.zip")
    assert Gold.objects.get(case__study__slug="copy").tags == ["ask_name", "typo"]


def test_findings_count_tags_by_stage_also_in_a_release(study, ann, bob, rhea):
    define(rhea)
    cases = add_cases(study, 4)
    for case, outcome in zip(cases, ["1.1", "1.2", "3.1", "3.1"], strict=True):
        label(ann, case, outcome, tags=["typo"] if case != cases[3] else [])
        label(bob, case, outcome)
    release = create_release(study=study, name="v1", created_by=rhea.user)
    for scope in (ReportScope(study), ReportScope(study, release=release)):
        findings = findings_of(scope)
        [profile] = findings.report().profiles
        assert profile.by_tag == {"typo": {"0": 0, "1": 2, "2": 0, "3": 1, "4": 0}}
    printed = io.StringIO()
    call_command("report", study.slug, "--full", stdout=printed)
    assert re.search(r"Tags by stage.*typo +0 +2 +0 +1 +0", printed.getvalue(), re.DOTALL)
