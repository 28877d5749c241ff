import pytest

from annotations.core.errors import Forbidden
from annotations.selectors.queue import queued_cases
from annotations.services.seats import claim_next_case
from diagnostics.core.diagnosis import Judgement
from diagnostics.services.reviews import queue_for_review, restore_shuffle
from tests.builders import add_cases, record
from tests.diagnostics.reports import give_gold, give_verdicts, report, said, shuffled

DOUBTS = {
    "sure": ("multi-hop", Judgement(said("1.1", 0.9))),
    "unsure": ("temporal", Judgement(said("1.1", 0.5))),
    "guess": ("temporal", Judgement(said("1.1", 0.2))),
    "split": ("temporal", Judgement(said("1.1", 0.67), split=True)),
    "hard": ("open-domain", Judgement(said("1.1", 0.55))),
    "failed": ("multi-hop", "unscored"),
    "trap": ("adversarial", Judgement(said("1.1", 0.1))),
    "settled": ("multi-hop", Judgement(said("1.1", 0.1))),
}


@pytest.fixture
def run(study):
    cases = add_cases(study, [record(key, category=each[0]) for key, each in DOUBTS.items()])
    give_gold(cases[-1:], ["1.1"])
    return give_verdicts(cases, [verdict for _, verdict in DOUBTS.values()])


def queue(study):
    return [case.source_key for case in queued_cases(study)]


def test_doubtful_cases_go_first_and_hard_categories_before_them(study, run, rhea, ann):
    assert queue_for_review(access=rhea, run=run) == 4
    assert queue(study)[:4] == ["hard", "split", "guess", "unsure"]
    assert claim_next_case(access=ann).source_key == "hard"
    assert queue_for_review(access=rhea, run=run) == 0


def test_a_later_batch_waits_behind_the_first_and_all_can_be_undone(study, run, rhea):
    before = queue(study)
    assert [queue_for_review(access=rhea, run=run, limit=1) for _ in range(2)] == [1, 1]
    assert queue(study)[:2] == ["hard", "split"]
    assert restore_shuffle(access=rhea) == 2
    assert queue(study) == before


def test_only_researchers_reorder_the_queue(run, judy):
    with pytest.raises(Forbidden):
        queue_for_review(access=judy, run=run)
    with pytest.raises(Forbidden):
        restore_shuffle(access=judy)


def test_a_moved_case_is_in_the_random_sample_only_where_the_shuffle_put_it(study, rhea):
    cases = shuffled(add_cases(study, 60))
    doubts = [Judgement(said("1.1", 0.1 if rank in (5, 50, 55) else 1)) for rank in range(60)]
    queue_for_review(access=rhea, run=give_verdicts(cases, doubts))
    give_gold(list(queued_cases(study)[:42]), ["1.1"] * 42)

    found = report(study, "--run", "judge")

    [correction] = found["corrected"]
    assert (correction["sample"], correction["outside_sample"]) == (40, 2)
    assert correction["ends_at"]["case_id"] == cases[40].public_id
    assert found["run"]["by_sampling"]["outside"]["stage_match"]["total"] == 2
    assert "not a random sample" in found["caveats"][-1]


def test_cases_on_which_two_runs_disagree_are_listed_and_go_first(study, rhea, client_of):
    cases = add_cases(study, 3)
    give_verdicts(cases, ["undetermined", "undetermined", "unscored"], "harness")
    run = give_verdicts(cases, [Judgement(said("1.1", 0.1)), "correct", "correct"])
    listed = client_of(rhea).get("/admin/diagnostics/findings/pets/cases/?unlike=harness").text
    assert (listed.count("<article"), cases[1].question in listed) == (1, True)
    assert queue_for_review(access=rhea, run=run) == 2
    assert list(study.cases.order_by("queue_position")[:2]) == [cases[1], cases[0]]


def test_a_case_that_a_sure_judge_flags_goes_to_the_experts(study, rhea):
    cases = add_cases(study, [record("sound"), record("flagged")])
    sure = said("1.1", 0.9)
    flagged = sure.model_copy(update={"flaw": "question"})
    run = give_verdicts(cases, [Judgement(sure), Judgement(flagged)])
    assert queue_for_review(access=rhea, run=run) == 1
    assert queue(study)[0] == "flagged"
