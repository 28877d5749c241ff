"""One judge diagnoses a case alone."""

from annotations.core.guideline import GuidelineText
from annotations.core.records import CaseRecord
from diagnostics.core.chat import JudgeFailed
from diagnostics.core.judgement import Judgement, Panelist, unscored
from diagnostics.core.opinions import Opinion, Question, ask_opinion
from diagnostics.core.protocols import Protocol
from diagnostics.core.questions import Questioner


def judge_alone(
    case: CaseRecord, judge: Panelist, protocol: Protocol, guideline: GuidelineText
) -> Judgement:
    asked: list[Question] = []

    def decide(question: Question) -> Opinion:
        asked.append(question)
        return ask_opinion(judge.chat, question, judge.sample)

    try:
        diagnosis = protocol.follow(Questioner(case, guideline, judge.budget), decide)
    except JudgeFailed as failure:
        diagnosis = unscored(str(failure))
    return Judgement(diagnosis, trimmed=any(question.trimmed for question in asked))
