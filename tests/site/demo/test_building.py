import stat
import tomllib

import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.db import transaction
from django.test import RequestFactory

from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution, Status
from annotations.core.probes.marks import Factor
from annotations.core.taxonomy import Outcome
from annotations.models import Case, Decision, Gold, HistoryEntry, Label, Role, Study
from annotations.selectors.agreement import Evidence, rounds_of
from annotations.selectors.dialogues import dialogue_of, evidence_positions
from annotations.selectors.records import load_record
from annotations.selectors.visibility import Access, visible_precedents
from annotations.services.seats import claim_next_case
from diagnostics.models import Run, Verdict
from diagnostics.selectors.audit import audit_study
from memeval_site.demo import building
from memeval_site.demo.building import prepare_demo
from tests.builders import label
from tests.site.demo.files import intended_outcomes

pytestmark = pytest.mark.django_db


def visitor(role):
    return Access(User.objects.get(username=role), Study.objects.get(slug="demo"))


def name_of(case):
    return f"{case.trace_set.name}/{case.source_key}"


def row_counts():
    return [model.objects.count() for model in (User, Study, Case, Label, HistoryEntry, Run)]


@pytest.fixture(scope="class")
def passwords(django_db_setup, django_db_blocker):
    """The demo is slow to build, so a class shares it. Each test's changes are rolled back."""
    with django_db_blocker.unblock(), transaction.atomic():
        yield prepare_demo()
        transaction.set_rollback(True)


@pytest.mark.usefixtures("passwords")
class TestTheBuiltDemo:
    def test_there_is_work_in_every_state(self):
        waiting = Case.objects.filter(study__slug="demo", status=Status.OPEN)
        assert {case.labels.count() for case in waiting} == {0, 1}
        disputed = Case.objects.filter(study__slug="demo", status=Status.DISPUTED)
        stages = [{Outcome(each.outcome).stage for each in case.labels.all()} for case in disputed]
        assert set(map(len, stages)) == {1, 2}
        mine = disputed.filter(labels__annotator__username="annotator")
        assert mine.filter(history__kind=HistoryEntry.Kind.COMMENT).exists()
        assert set(Gold.objects.values_list("resolution", flat=True)) == {
            Resolution.UNANIMOUS,
            Resolution.CONSENSUS,
            Resolution.ADJUDICATED,
        }
        assert visible_precedents(visitor("annotator")).count() == 1

    def test_the_labelled_cases_are_a_random_sample_and_come_out_as_written(self):
        intended = intended_outcomes()
        shuffled = list(Case.objects.filter(study__slug="demo").order_by("shuffle_rank"))
        labelled = [case for case in shuffled if case.status != Status.OPEN]
        assert labelled == shuffled[: len(labelled)]
        discussed = tomllib.loads((building.DIAGNOSIS / "discussions.toml").read_text("utf-8"))
        assert discussed.keys() <= set(map(name_of, labelled))
        for gold in Gold.objects.filter(case__study__slug="demo"):
            assert gold.outcome == intended[name_of(gold.case)]

    def test_there_are_two_rounds_and_a_flagged_annotator(self):
        study = Study.objects.get(slug="demo")
        assert [(each.name, each.cases > 20) for each in rounds_of(study)] == [
            ("pilot", True),
            ("main", True),
        ]
        assert {each.annotator for each in Evidence(study).concerns} == {"model-d"}

    def test_nothing_passes_for_the_work_of_people(self):
        assert Study.objects.get(slug="demo").illustrative
        for model in (Label, Decision, Gold):
            assert {tuple(row.flags) for row in model.objects.all()} == {(Flag.MODEL_LABELLED,)}
        others = User.objects.exclude(username__in=Role.values)
        assert {user.username[:6] for user in others} == {"model-"}
        assert not any(user.has_usable_password() for user in others)

    def test_the_probe_study_shows_each_factor_and_leaves_work_for_every_role(self):
        study = Study.objects.get(slug="probes")
        gold = Gold.objects.filter(case__study=study)
        assert {factor for each in gold for factor in each.factors} == set(Factor)
        audit = audit_study(study)
        assert audit.caveats[0].startswith("Illustrative")
        assert [audit.sets[name].amplification.ratio for name in ("user-facts", "dated-graph")] == [
            5,
            2,
        ]
        assert claim_next_case(access=Access(visitor("annotator").user, study)).labels.count() == 1
        assert study.cases.filter(status=Status.DISPUTED).exists()

    def test_the_tracer_has_finished_every_case(self):
        run = Run.objects.filter(study__slug="demo").first()
        assert Run.objects.filter(strategy="harness").count() == 2
        reasons = Verdict.objects.filter(run__strategy="harness").values_list(
            "reasoning", flat=True
        )
        assert set(reasons) == {"Invented for the demo. No model judged it."}
        assert (run.strategy, run.state, run.verdicts.count()) == ("tracer", Run.State.FINISHED, 40)

    def test_every_case_finds_its_evidence_in_its_dialogue(self):
        for case in Study.objects.get(slug="demo").cases.all():
            dialogue = dialogue_of(case)
            found = [dialogue[position].text for position in evidence_positions(case).values()]
            assert found == [turn.text for turn in load_record(case).trace.evidence]

    def test_the_visitors_first_label_can_make_gold_and_survives_a_restart(self, passwords):
        annotator = visitor("annotator")
        case = claim_next_case(access=annotator)
        assert name_of(case) == "fact-store/allotment_0"
        label(annotator, case, "2.3")
        before = row_counts()
        assert prepare_demo() == passwords
        assert row_counts() == before
        assert Gold.objects.get(case=case).outcome == "2.3"


def test_each_role_has_its_own_private_password(settings, tmp_path):
    elsewhere = prepare_demo()
    settings.MEMEVAL_HOME = tmp_path
    passwords = prepare_demo()
    assert len({*passwords.values(), *elsewhere.values()}) == 6
    assert stat.S_IMODE((tmp_path / "password_secret").stat().st_mode) == 0o600
    for role in Role.values:
        assert authenticate(RequestFactory().get("/"), username=role, password=passwords[role])
        assert visitor(role).roles == {role}


@pytest.mark.django_db(transaction=True)
def test_an_interrupted_first_start_leaves_nothing_in_the_way(monkeypatch):
    def interrupt(job_id):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(building, "run_job", interrupt)
        with pytest.raises(KeyboardInterrupt):
            prepare_demo()
    assert not any(row_counts())
    prepare_demo()
    assert Case.objects.filter(study__slug="demo").count() == 40
