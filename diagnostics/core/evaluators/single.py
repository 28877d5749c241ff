"""One judge diagnoses a case alone."""

from functools import partial

from annotations.core.labelling.guideline import GuidelineText
from annotations.core.records import CaseRecord
from diagnostics.core.evaluators.estimate import panel_calls
from diagnostics.core.evaluators.judgement import Judgement, Panelist, unscored
from diagnostics.core.evaluators.opinions import JudgeQuestion, Opinion, ask_opinion
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.evaluators.questions import QuestionBuilder
from diagnostics.core.evaluators.strategy import Panel, Strategy
from diagnostics.core.llm.chat import JudgeFailed


def judge_alone(
    case: CaseRecord,
    judge: Panelist,
    protocol: Protocol,
    guideline: GuidelineText,
    correct: bool | None = None,
) -> Judgement:
    asked: list[JudgeQuestion] = []

    def decide(question: JudgeQuestion) -> Opinion:
        asked.append(question)
        return ask_opinion(judge.chat, question, judge.sample)

    try:
        diagnosis = protocol.follow(QuestionBuilder(case, guideline, judge.budget, correct), decide)
    except JudgeFailed as failure:
        diagnosis = unscored(str(failure))
    return Judgement(diagnosis, trimmed=any(question.trimmed for question in asked))


def judge_at(place: int, case: CaseRecord, panel: Panel) -> Judgement:
    snapshot = panel.snapshot
    return judge_alone(
        case, panel.at(place), snapshot.plan.protocol, snapshot.guideline, panel.correct
    )


STRATEGY = Strategy(
    "single",
    "one judge",
    partial(judge_at, 0),
    judges=(1, 1),
    options=("protocol",),
    expected_calls=panel_calls,
)
