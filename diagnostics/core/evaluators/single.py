"""One judge diagnoses a case alone."""

from annotations.core.labelling.guideline import GuidelineText
from annotations.core.records import CaseRecord
from diagnostics.core.evaluators.judgement import Judgement, Panelist, unscored
from diagnostics.core.evaluators.opinions import JudgeQuestion, Opinion, ask_opinion
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.evaluators.questions import QuestionBuilder
from diagnostics.core.llm.chat import JudgeFailed


def judge_alone(
    case: CaseRecord, judge: Panelist, protocol: Protocol, guideline: GuidelineText
) -> Judgement:
    asked: list[JudgeQuestion] = []

    def decide(question: JudgeQuestion) -> Opinion:
        asked.append(question)
        return ask_opinion(judge.chat, question, judge.sample)

    try:
        diagnosis = protocol.follow(QuestionBuilder(case, guideline, judge.budget), decide)
    except JudgeFailed as failure:
        diagnosis = unscored(str(failure))
    return Judgement(diagnosis, trimmed=any(question.trimmed for question in asked))
