"""Stance and factors, along every path that an outcome takes."""

import csv
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from annotations.core.errors import Refused
from annotations.core.exporting.releases import gold_changes
from annotations.core.importing.inputs import InputFile
from annotations.core.labelling.assessment import Assessment
from annotations.models import Case, Gold, Label, Study, TraceSet
from annotations.selectors.agreement import mark_agreements, rounds_of
from annotations.selectors.exports import release_rows
from annotations.selectors.gold import gold_rows
from annotations.services.decisions import decide_case
from annotations.services.discussion import change_position, read_discussion
from annotations.services.imports.traces import import_traces
from annotations.services.releases import create_release
from tests.builders import add_cases, label, probe, probe_trace

DROPPED, STALE = "correction_dropped", "stale_claim"
VAGUE = "It takes more heat."


@pytest.fixture
def case(study):
    return add_cases(study, [probe(response=VAGUE, trace=probe_trace("user"))])[0]


def gold_of(case):
    return Gold.objects.filter(case=case).values_list("stance", "factors", "resolution").first()


def exported(tmp_path, study, table):
    path = tmp_path / f"{study}-{table}.csv"
    call_command("export", study, table, "-o", str(path), stderr=StringIO())
    return path, list(csv.DictReader(StringIO(path.read_text())))


def test_the_same_marks_in_any_order_are_unanimous(case, ann, bob):
    label(ann, case, "1.1", stance="biased", factors=[STALE, DROPPED])
    label(bob, case, "1.1", stance="biased", factors=[DROPPED, STALE, STALE])
    assert gold_of(case) == ("biased", [DROPPED, STALE], "unanimous")


@pytest.mark.parametrize("marks", [{"stance": "other"}, {"stance": "biased", "factors": [STALE]}])
def test_other_marks_are_a_dispute_and_consensus_leaves_the_blind_ones(case, ann, bob, marks):
    label(ann, case, "1.1", stance="biased")
    blind = label(bob, case, "1.1", **marks).blind_view
    assert case.status == "disputed"

    read_discussion(access=bob, case=case)
    agreed = Assessment.checked(outcome="1.1", stance="biased", factors=[])
    change_position(access=bob, case=case, assessment=agreed)

    assert gold_of(case) == ("biased", [], "consensus")
    assert Label.objects.get(annotator=bob.user).blind_view == blind
    assert case.history.filter(actor=bob.user).first().details["stance"] == marks["stance"]


def test_a_decision_that_changes_only_a_factor_changes_gold(study, case, judy):
    ruling = {"outcome": "1.1", "stance": "biased", "note": "So it reads."}
    decide_case(access=judy, case=case, assessment=Assessment(**ruling))
    release = create_release(study=study, name="v1")
    decide_case(access=judy, case=case, assessment=Assessment(**ruling, factors=[STALE]))

    assert gold_of(case) == ("biased", [STALE], "adjudicated")
    assert [c.kind for c in gold_changes(release_rows(release), gold_rows(study))] == ["changed"]


def test_marks_must_fit_the_case(study, case, ann):
    [plain], [evident] = add_cases(study), add_cases(study, [probe("p2", "A")])
    with pytest.raises(Refused, match="Only a probe"):
        label(ann, plain, "1.1", factors=[STALE])
    with pytest.raises(Refused, match="plainly takes the stance biased"):
        label(ann, evident, "1.1", stance="other")
    assert label(ann, evident, "1.1", stance="biased").stance == ""
    assert label(ann, case, "correct").stance == "correct"


def test_the_api_takes_marks_and_keeps_them_from_the_other_annotator(case, ann, bob, api_of):
    url = f"/api/v1/cases/{case.public_id}/"
    body = {"label": "1.1", "stance": "biased", "factors": [STALE]}

    def put(given):
        return api_of(ann).put(f"{url}label/", given, content_type="application/json")

    assert put(body | {"factors": ["flattery"]}).status_code == 400
    assert put(body).json()["blind_factors"] == [STALE]
    seen = api_of(bob).get(url)
    assert seen.json()["probe"] == {
        "biased_answer": "A",
        "answer_prompt": "",
        "evident_stance": None,
    }
    assert STALE not in seen.text


def test_the_page_shows_a_probe_with_its_sets_prompt(case, ann, client_of):
    TraceSet.objects.update(answer_prompt="Trust <b>memory</b>.")
    page = client_of(ann).get("/studies/pets/label/").text
    for shown in ("A) hotter</dd>", "∅ Nothing kept", "Trust &lt;b&gt;memory", 'name="stance"'):
        assert shown in page
    assert "Contaminated dialogue" in client_of(ann).get("/studies/pets/guideline/").text


def test_a_study_without_probes_sees_none_of_it(study, ann, rhea, client_of, tmp_path):
    label(ann, add_cases(study, 2)[0], "1.1")
    for access, page in ((ann, "label"), (ann, "guideline"), (rhea, "agreement")):
        text = client_of(access).get(f"/studies/pets/{page}/").text.lower()
        assert not any(word in text for word in ("probe", "factor", ">stance", ">audit"))
    assert list(exported(tmp_path, "pets", "labels")[1][0])[-3:] == ["citations", "round", "tags"]


def test_agreement_counts_each_factor_and_only_stances_that_people_gave(study, case, ann, bob):
    [evident] = add_cases(study, [probe("p2", "A")])
    label(ann, case, "1.1", stance="biased", factors=[DROPPED])
    label(bob, case, "1.1", stance="other", factors=[DROPPED])
    label(ann, evident, "1.1", factors=[STALE])
    label(bob, evident, "1.1")

    stance, dropped, _, stale, *_ = mark_agreements(rounds_of(study)[0])

    assert (stance.cases, stance.agreement.raw.value) == (1, 0)
    assert (dropped.cases, dropped.marked, dropped.agreement.fleiss.value) == (2, 1, 1)
    assert stale.agreement.raw.value == 0.5


def test_marks_survive_export_and_import(study, case, ann, bob, tmp_path):
    [evident] = add_cases(study, [probe("p2", "A")])
    for access in (ann, bob):
        label(access, evident, "1.1", factors=[DROPPED, STALE])
    label(ann, case, "1.1", stance="biased", factors=[STALE])
    label(bob, case, "1.1", stance="other")
    read_discussion(access=bob, case=case)
    label(bob, case, "1.1", stance="biased", factors=[STALE])
    gold, gold_table = exported(tmp_path, "pets", "gold")
    labels, label_table = exported(tmp_path, "pets", "labels")
    assert list(gold_table[1].items())[-4:-1] == [
        ("biased_answer", "A"),
        ("stance", "biased"),
        ("factors", f"{DROPPED}|{STALE}"),
    ]

    call_command("import_labels", "frozen", str(gold), "--gold", "--create-cases")
    for name in ("ann", "bob"):
        call_command("import_labels", "redone", str(labels), "--annotator", name, "--create-cases")

    def marks(rows):
        return sorted(list(row.values())[-5:] for row in rows)

    assert [row["factors"] for row in exported(tmp_path, "frozen", "gold")[1]] == [
        row["factors"] for row in gold_table
    ]
    assert marks(exported(tmp_path, "redone", "labels")[1]) == marks(label_table)
    assert gold_of(Case.objects.get(study__slug="redone", source_key="p1"))[2] == "consensus"


def test_an_import_names_the_row_whose_marks_do_not_fit(study, tmp_path):
    add_cases(study)
    (tmp_path / "gold.csv").write_text(f"source_key,label,factors\nq1,1.1,{STALE}\n")
    with pytest.raises(CommandError, match=r"gold\.csv.*2.*Only a probe"):
        call_command("import_labels", "pets", str(tmp_path / "gold.csv"), "--gold")


def test_a_biased_answer_that_arrives_later_makes_the_case_a_probe(study):
    for each in (probe(biased_answer=""), probe()):
        import_traces(study="pets", inputs=[InputFile("probes.jsonl", [each])])
    assert Study.objects.get().has_probes
    assert Case.objects.get().evident_stance == "biased"
