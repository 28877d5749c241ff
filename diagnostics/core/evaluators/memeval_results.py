"""Reads MemEval's judge results, in which a failed call can pass for a label."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, Field

from annotations.core.errors import BadFile
from annotations.core.importing.dialogues.entries import is_trap, reference
from annotations.core.importing.files import Item, UserFile, json_items, parse, read_each
from annotations.core.importing.kinds import Holds, kind_of, refusal
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import FAULTS, Outcome
from annotations.core.trace import Value
from diagnostics.core.diagnosis import Ballot, Diagnosis, Judgement, Standing, unscored
from diagnostics.core.evaluators.panels import count_votes, plurality, quorum

_FAILED = re.compile(
    r"Stage [0-4] error:|(?:API call|Diagnosis|Analysis) failed:|Insufficient valid"
    r"|阶段[0-4]错误:|API调用失败:|诊断过程出错:|分析失败:"
)
_REPEATED = ("Discussion failed, keep previous opinion:", "讨论失败，保持原意见:")


def _known_label(label: str | None) -> str | None:
    if label in (None, "", "null", "None"):
        return None
    if label not in FAULTS:
        raise ValueError(f"{label!r} is not null or one of {', '.join(FAULTS)}")
    return label


_Label = Annotated[str | None, AfterValidator(_known_label)]


class _Judged(Value):
    label: _Label = None
    reason: str = ""
    status: str = ""
    stage: str = ""
    answer_correct: bool | None = None

    @property
    def failed(self) -> bool:
        return "error" in (self.status, self.stage) or bool(_FAILED.match(self.reason.lstrip()))

    def diagnosis(self) -> Diagnosis:
        if self.failed:
            return unscored(self.reason or "The file marks this as an error.")
        if self.label is None and self.answer_correct is False:
            return Diagnosis(standing=Standing.UNDETERMINED, reasoning=self.reason)
        return Diagnosis(outcome=Outcome(self.label or Outcome.CORRECT), reasoning=self.reason)


class _Opinion(_Judged):
    model: str = Field("", max_length=200, validation_alias=AliasChoices("used_model", "model"))
    passed: bool | None = None


class _Voting(Value):
    individual_results: tuple[_Opinion, ...] = Field((), max_length=100)
    valid_votes: int | None = None
    tie: bool = False
    all_different: bool = False


class _Round(Value):
    opinions: tuple[_Opinion, ...] = Field((), max_length=100)


class _StageDiscussion(Value):
    final_passed: bool | None = None
    final_label: _Label = None
    discussion_history: tuple[_Round, ...] = ()

    def final_opinions(self) -> list[_Opinion]:
        """A failed later round repeats a judge's earlier opinion, which may be a failure too."""
        latest: dict[int, _Opinion] = {}
        for each in self.discussion_history:
            for place, opinion in enumerate(each.opinions):
                if place not in latest or not opinion.reason.startswith(_REPEATED):
                    latest[place] = opinion
        return list(latest.values())

    def rests_on_failures(self) -> bool:
        opinions = self.final_opinions()
        valid = [opinion for opinion in opinions if not opinion.failed]
        if len(valid) == len(opinions):
            return False
        if len(valid) < quorum(len(opinions)):
            return True
        if self.final_label:
            return plurality([opinion.label for opinion in valid])[0] != self.final_label
        return plurality([bool(opinion.passed) for opinion in valid])[0] != bool(self.final_passed)


class _Row(_Judged):
    conv_id_question_id: str
    qa_question: str | None = None
    qa_response: str | None = None
    qa_answer: str = ""
    qa_category: str = Field("", max_length=100)
    diagnosis_mode: str = ""
    voting_details: _Voting | None = None
    stage_results: dict[str, _StageDiscussion] = {}


@dataclass(frozen=True)
class Result:
    item: Item
    """Its place in the file."""
    key: str
    question: str | None
    response: str | None
    answer: str
    category: str
    strategy: str
    judgement: Judgement

    def case(self) -> CaseRecord:
        """A case with no trace, for a verdict whose trace is not at hand."""
        if not (self.question and 0 < len(self.key) <= 200) or self.response is None:
            raise self.item.bad("creating its case needs its key, qa_question and qa_response")
        trap = self.answer if is_trap(self.question, self.category) else ""
        fields = reference("" if trap else self.answer, self.category, trap=trap)
        return CaseRecord(id=self.key, question=self.question, response=self.response, **fields)


def read_results(source: UserFile) -> Iterator[Result | BadFile]:
    """A bad row is yielded as a `BadFile`; a fault that ends the reading is raised as one."""
    kind = kind_of(source, Holds.VERDICTS)
    if kind and kind.holds is not Holds.VERDICTS:
        raise refusal(source, kind, Holds.VERDICTS)
    return read_each(json_items(source), _result)


def _result(item: Item) -> Result:
    row = parse(_Row, item)
    if "label" not in item.value and not row.failed:
        raise item.bad("it is missing; a correct answer has null here", "label")
    if row.voting_details:
        strategy, judgement = "voting", _from_vote(row, row.voting_details)
    elif row.stage_results:
        strategy, judgement = "discussion", _from_discussion(row)
    else:
        modes = ("voting", "discussion")
        strategy = next((m for m in modes if row.diagnosis_mode.startswith(m)), "single")
        judgement = Judgement(row.diagnosis())
    asked = row.conv_id_question_id, row.qa_question, row.qa_response, row.qa_answer
    return Result(item._replace(value=None), *asked, row.qa_category, strategy, judgement)


def _ballots(opinions: Iterable[_Opinion]) -> tuple[Ballot, ...]:
    numbered = enumerate(opinions, 1)
    return tuple(Ballot(each.model or f"judge {n}", each.diagnosis()) for n, each in numbered)


def _from_vote(row: _Row, details: _Voting) -> Judgement:
    ballots = _ballots(details.individual_results)
    if details.valid_votes is None and any(each.failed for each in details.individual_results):
        # A file without `valid_votes` counted its failures as votes, so count again.
        return count_votes(ballots, len(ballots))
    diagnosis = row.diagnosis()
    valid = [each.diagnosis.outcome for each in ballots if not each.failed]
    if not valid or row.failed:
        return Judgement(diagnosis, ballots)
    share = valid.count(diagnosis.outcome) / len(valid)
    diagnosis = diagnosis.model_copy(update={"confidence": share})
    return Judgement(diagnosis, ballots, share < 1, details.tie or details.all_different)


def _from_discussion(row: _Row) -> Judgement:
    stages = sorted(row.stage_results.items())
    name, last = stages[-1]
    # Only the stage 0 asks whether the answer is right.
    ballots = _ballots(
        each.model_copy(update={"answer_correct": name.startswith("0") and bool(each.passed)})
        for each in last.final_opinions()
    )
    if not row.failed and (invalid := [n for n, stage in stages if stage.rests_on_failures()]):
        return Judgement(unscored(f"Failed calls decided the stage {invalid[0]}."), ballots)
    split = any(
        len({(each.passed, each.label) for each in stage.final_opinions() if not each.failed}) > 1
        for _, stage in stages
    )
    return Judgement(row.diagnosis(), ballots, split and not row.failed)
