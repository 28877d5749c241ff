"""Sentences that a paper could quote."""

from diagnostics.core.report.rows import Checker, ReportCase
from diagnostics.core.report.sections.profiles import advice_for, bottleneck_sentence, headline_of
from diagnostics.core.report.statistics.accounting import account_for
from diagnostics.core.report.statistics.comparisons import best_comparison, compare_sets
from diagnostics.core.report.statistics.profiles import build_profile


def profile(*outcomes, unrecorded=()):
    cases = [ReportCase(n, "set", "", "") for n in range(len(outcomes))]
    verdicts = dict(enumerate(outcomes))
    account = account_for(cases, verdicts, Checker.JUDGE, {})
    return build_profile("set", "run", account, cases, verdicts, unrecorded)


def test_a_tie_names_no_leader_and_gets_both_remedies():
    tied = profile("3.1", "4.1", "correct")
    assert bottleneck_sentence(tied).startswith("No stage leads: retrieval and utilization")
    assert advice_for(tied).count("Change ") == 2


def test_beside_many_undetermined_cases_a_loss_is_a_range():
    blind = profile("undetermined", "undetermined", "4.1", unrecorded=("1", "2"))
    assert headline_of(blind)["Lost in retrieval"].text == "0.0–93.9%"
    assert advice_for(blind).startswith("Record what")
    assert advice_for(profile("undetermined", "1.1")).startswith("Have experts label")


def test_the_headline_gives_the_accuracy_that_its_stages_add_up_to():
    headline = headline_of(profile("correct", "1.1", "right", "right"))
    assert headline["QA accuracy, by an LLM judge"].text == "75.0%"
    assert headline["Correct, of the traced cases"].text == "50.0%"


def test_a_difference_that_the_adjusted_test_rejects_is_not_clear():
    def compared(sets):
        questions = {
            str(s): {q: ReportCase(100 * s + q, str(s), "", "") for q in range(40)}
            for s in range(sets)
        }
        outcomes = {case.id: "correct" for own in questions.values() for case in own.values()}
        outcomes |= dict.fromkeys(range(100, 107), "undetermined")
        pairs = compare_sets(questions, "run", outcomes, baseline="0", unseen={})
        return best_comparison("0", "1", {}, pairs[:1])

    assert (compared(2).clear, compared(20).clear) == (True, False)
    assert "undetermined" in compared(2).by_stage
