"""One judge diagnoses a case alone."""

from annotations.core.records import CaseRecord
from diagnostics.core.evaluators.judgement import Judgement
from diagnostics.core.evaluators.opinions import JudgeQuestion, Opinion, ask_opinion
from diagnostics.core.evaluators.plan import panel_calls
from diagnostics.core.evaluators.strategy import Panel, Strategy


def judge_alone(case: CaseRecord, panel: Panel, place: int = 0) -> Judgement:
    judge, asked = panel.at(place), list[JudgeQuestion]()

    def decide(question: JudgeQuestion) -> Opinion:
        asked.append(question)
        return ask_opinion(judge.chat, question, judge.sample)

    diagnosis = panel.diagnose(case, judge.budget, decide)
    return Judgement(diagnosis, trimmed=any(question.trimmed for question in asked))


STRATEGY = Strategy(
    "single",
    "one judge",
    judge_alone,
    judges=(1, 1),
    options=("protocol",),
    expected_calls=panel_calls,
)
