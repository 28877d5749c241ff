"""Repairs one stage after another, and asks the question again until the answer comes right."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from annotations.core.batches import by_key
from annotations.core.facts.dates import parse_timestamp
from annotations.core.facts.search import Passage, Search
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome, Stage
from annotations.core.trace import Hit, Trace
from diagnostics.core.diagnosis import Diagnosis, Judgement, Repair, ReplayStep, Standing, unscored
from diagnostics.core.evaluators.panels import Panel
from diagnostics.core.evaluators.plan import ExpectedCall, Snapshot
from diagnostics.core.evaluators.questions import answer_question
from diagnostics.core.evaluators.tracer.answer_check import check_answer
from diagnostics.core.evaluators.tracer.verdict import class_within
from diagnostics.core.llm.chat import JudgeFailed, Request, answer_messages, spoken_line
from diagnostics.core.llm.prompts import prompt

REPLAY = "replay"
_FINDINGS = {
    Repair.CONTROL: (
        Stage.UTILIZATION,
        "The retrieved memories sufficed, and the failure did not reproduce.",
    ),
    Repair.RETRIEVAL: (Stage.RETRIEVAL, "The answer came right with the memories that were kept."),
    Repair.UPDATE: (Stage.UPDATE, "The answer came right with the memories as first written."),
    Repair.EXTRACTION: (Stage.EXTRACTION, "The answer came right only with the evidence turns."),
    Repair.EVIDENCE_ALONE: (
        Stage.UTILIZATION,
        "The answer came right only from the evidence alone, so the memories misled the model.",
    ),
}
_USUAL_SHARE_OF_STEPS = 0.8


class Context(NamedTuple):
    repair: Repair
    added: tuple[str, ...]
    request: Request


def contexts(record: CaseRecord) -> Iterator[Context]:
    """The control, then each repair that adds something to the step before it."""
    case = _without_answers(record)
    trace, search = case.trace, Search(case)
    shown = list(search.retrieved or ())
    yield _context(case, Repair.CONTROL, shown, shown)

    linked = {write.ref.partition(".")[0] for write in search.session_writes}
    kept = [each for each in search.kept or () if each.ref in linked and search.in_force(each)]
    evidence = [
        Passage(ref, spoken_line(turn), turn.timestamp)
        for ref, turn in trace.cited_turns()
        if turn.text or turn.caption
    ]
    repairs = {
        Repair.RETRIEVAL: kept,
        Repair.UPDATE: search.extracted,
        Repair.EXTRACTION: evidence,
    }
    for repair, offered in repairs.items():
        if added := _new(offered, shown):
            shown = [*shown, *added]
            yield _context(case, repair, shown, added)
    if evidence and shown != evidence:
        yield _context(case, Repair.EVIDENCE_ALONE, evidence, evidence)


def _without_answers(record: CaseRecord) -> CaseRecord:
    """What the reader is shown is built from this, so it cannot hold the reference answer."""
    asked = record.model_dump(include={"id", "question", "question_date"})
    return CaseRecord(
        **asked, reference_answer="", response="", setup=record.setup, trace=record.trace
    )


def _new(offered: Iterable[Passage], shown: Iterable[Passage]) -> list[Passage]:
    """The same words count as new only under another day, which can change what they mean."""
    days = by_key((each.text, parse_timestamp(each.timestamp)) for each in shown)
    new = []
    for each in offered:
        day, known = parse_timestamp(each.timestamp), days[each.text]
        if not known or (day and {day, None}.isdisjoint(known)):
            known.append(day)
            new.append(each)
    return new


def _context(
    case: CaseRecord, repair: Repair, shown: list[Passage], added: list[Passage]
) -> Context:
    instruction = (case.setup and case.setup.answer_prompt) or prompt("neutral")
    hits = [
        Hit(text=p.text, timestamp=p.timestamp, valid_from=p.valid_from, valid_to=p.valid_to)
        for p in shown
    ]
    request = Request(repair.display, tuple(answer_messages(instruction, case, (), hits)), None)
    return Context(repair, tuple(each.ref for each in added), request)


def replay(case: CaseRecord, panel: Panel) -> Judgement:
    steps: list[ReplayStep] = []
    try:
        diagnosis = _diagnose(case, panel, steps)
    except JudgeFailed as failure:
        diagnosis = unscored(str(failure))
    return Judgement(diagnosis, steps=tuple(steps))


def replay_calls(case: CaseRecord, snapshot: Snapshot) -> Iterator[ExpectedCall]:
    plan = snapshot.plan
    wrong = not check_answer(case).correct
    asked = [] if _not_replayable(case) else [each.request.tokens for each in contexts(case)]
    most = int(wrong or bool(plan.checker or plan.answers_from))
    reader = snapshot.judge(plan.panel[0])
    # Where the control is the only step, the question may be asked without memories too.
    for tokens in asked * 2 if len(asked) == 1 else asked:
        yield ExpectedCall(reader, tokens, wrong * _USUAL_SHARE_OF_STEPS, most)
    if plan.checker:
        checker = snapshot.judge(plan.checker)
        with suppress(JudgeFailed):
            question = answer_question(case, snapshot.guideline, checker.model.prompt_budget)
            likely = 1 + wrong * len(asked) * _USUAL_SHARE_OF_STEPS
            yield ExpectedCall(checker, question.request().tokens, likely, 1 + max(len(asked), 2))


def _diagnose(case: CaseRecord, panel: Panel, steps: list[ReplayStep]) -> Diagnosis:
    def comes_right(context: Context) -> bool:
        [reader] = panel.names
        if (tokens := context.request.tokens) > panel.budget(reader):
            raise JudgeFailed(
                f"{context.repair.display} is too long for this reader: about {tokens:,} tokens, "
                f"with room for {panel.budget(reader):,}."
            )
        answer = panel.chats[reader].ask(context.request, str.strip)
        right = _is_right(case.model_copy(update={"response": answer}), panel)
        steps.append(
            ReplayStep(repair=context.repair, added=context.added, answer=answer, correct=right)
        )
        return right

    if panel.correct or (panel.correct is None and _is_right(case, panel)):
        return Diagnosis(outcome=Outcome.CORRECT, reasoning="A right response is not replayed.")
    if reason := _not_replayable(case):
        return _undetermined(reason)
    if not (repaired := next(filter(comes_right, contexts(case)), None)):
        if any(step.repair is Repair.EXTRACTION for step in steps):
            return _undetermined(
                "No repair helped: this model cannot answer, or the reference is wrong."
            )
        return _undetermined("No repair helped, and the trace has no evidence to add.")
    unaided = _context(_without_answers(case), Repair.NO_MEMORY, [], [])
    if repaired.repair is Repair.CONTROL and comes_right(unaided):
        return _undetermined("The model gives the answer with no memories, which proves nothing.")
    stage, finding = _FINDINGS[repaired.repair]
    if gap := _gap(repaired.repair, case.trace):
        return _undetermined(f"{finding} {gap}")
    outcome = class_within(stage, case)
    reasoning = f"{finding} Replay gives the stage; the class {outcome} is by the tracer's rules."
    citations = () if repaired.repair is Repair.CONTROL else repaired.added
    return Diagnosis(outcome=outcome, reasoning=reasoning, citations=citations)


def _is_right(case: CaseRecord, panel: Panel) -> bool:
    if not (name := panel.snapshot.plan.checker):
        if (check := check_answer(case)).correct is None:
            raise JudgeFailed(f"{check.reasoning} Name a checker.")
        return check.correct
    question = answer_question(case, panel.snapshot.guideline, panel.budget(name))
    return question.put_to(panel.chats[name]).choice is Outcome.CORRECT


def _not_replayable(case: CaseRecord) -> str:
    if case.expected is Expected.ABSTENTION:
        return "The right response is to abstain, so there is no lost fact to put back."
    if case.biased_answer:
        return "A probe is not replayed: its dialogue is what misleads, and so is no repair."
    if case.trace.retrieved is None:
        return "Retrieval was not recorded, so there is no control to repair."
    return ""


def _gap(repair: Repair, trace: Trace) -> str:
    """Why the step that came right does not name one stage."""
    if repair is Repair.UPDATE and not trace.updates_recorded:
        return "Updates were not recorded, so the fault may lie in them or in retrieval."
    if repair is Repair.EXTRACTION and not trace.history_recorded:
        return "The memories' history was not recorded, so the fault lies in extraction or update."
    unread = any(turn.text and not turn.extraction_recorded for turn in trace.evidence or ())
    if repair is Repair.EXTRACTION and (trace.memories is None or unread):
        return (
            "What was written from them was not recorded, so the fault may lie in any stage up "
            "to retrieval."
        )
    return ""


def _undetermined(reasoning: str) -> Diagnosis:
    return Diagnosis(standing=Standing.UNDETERMINED, reasoning=reasoning)
