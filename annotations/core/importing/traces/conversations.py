"""People's own conversations: OpenAI messages as turns, and the evidence among them."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from annotations.core.facts.fact import Fact
from annotations.core.facts.reference import read_reference
from annotations.core.facts.search import ENOUGH
from annotations.core.importing.files import Fields, UserFile
from annotations.core.importing.files.items import first_fields
from annotations.core.importing.files.sheets import is_json
from annotations.core.importing.traces.results.names import ANSWER, field_of
from annotations.core.records import CaseRecord
from annotations.core.same_question import wording
from annotations.core.trace import Message, Speaking, Turn

CONVERSATIONS = "Conversations"
"""What `capture` calls a dataset of them."""
_ONLY_MESSAGES = (
    "it has messages, but does not say what went wrong. Beside `messages` or `dialogue`, add "
    "`question` (what was asked), `response` (what the agent said) and `needs` (what it had to "
    'remember). For example: {"question": "What am I allergic to?", "response": "I do not know.", '
    '"needs": ["peanut allergy"], "dialogue": [{"role": "user", "content": "I have a peanut '
    'allergy."}]}'
)
_MOST_TURNS = 5
"""For each fact. A long dialogue may repeat one very often."""


def is_log(fields: Fields) -> bool:
    """Whether a record is a message, or holds a list of them."""
    lists = (each for each in fields.values() if isinstance(each, list) and each)
    firsts = [fields, *(each[0] for each in lists)]
    return any(isinstance(each, dict) and {"role", "content"} <= each.keys() for each in firsts)


def refuse_bare_log(source: UserFile) -> None:
    fields = first_fields(source) if is_json(source) else {}
    named = {*fields, *map(field_of, fields)}
    if is_log(fields) and named.isdisjoint({"needs", "avoid", "reference_answer", ANSWER}):
        raise source.bad(_ONLY_MESSAGES)


def turns_of(messages: Sequence[Message]) -> Iterator[Turn]:
    """Only what the user and the assistant said to each other has a role."""
    for number, message in enumerate(messages, 1):
        extra = message.model_extra or {}
        content = message.content or extra.get("text") or extra.get("refusal") or []
        text = "\n".join(map(_words, content if isinstance(content, list) else [content]))
        spoken = message.role in list(Speaking) and text.strip()
        yield Turn(
            id=str(extra.get("id") or f"t{number}"),
            text=text or str(extra.get("tool_calls") or extra.get("function_call") or ""),
            speaker=(message.name or "") if spoken else f"{message.role} {message.name or ''}",
            role=Speaking(message.role) if spoken else None,
            timestamp=message.timestamp,
        )


def _words(part: object) -> str:
    if not isinstance(part, dict):
        return str(part)
    return str(part.get("text", part.get("refusal", f"[{part.get('type', 'attachment')}]")))


def earlier_turns(case: CaseRecord) -> list[Turn]:
    """What a memory could have read. A log often goes on to the question and the response."""
    turns = [turn for turn in turns_of(case.dialogue) if turn.role]
    said = [wording(turn.text or "") for turn in turns]
    last = max((n for n, turn in enumerate(turns) if turn.role is Speaking.USER), default=0)
    question, response = wording(case.question), wording(case.response)
    for n, text in enumerate(said):
        if text == question and (n == last or said[n + 1 : n + 2] == [response]):
            return turns[:n]
    return turns


def with_found_evidence(case: CaseRecord) -> CaseRecord:
    """Where the trace names no evidence, it is the turns that word the needed facts."""
    if case.trace.evidence or case.biased_answer or not case.dialogue:
        return case
    turns, reference = earlier_turns(case), read_reference(case)
    found = {t for fact in reference.needed or reference.forbidden for t in _wording(fact, turns)}
    # Events that know the turns by other names cannot say what was made of these.
    sources = case.trace.source_turns()
    tied = not sources or any(turn.id in sources for turn in turns)
    marks = {"found_by_words": True, "extraction_recorded": tied}
    evidence = tuple(turn.model_copy(update=marks) for turn in turns if turn in found)
    trace = case.trace.model_copy(update={"evidence": evidence or None})
    return case.model_copy(update={"trace": trace})


def _wording(fact: Fact, turns: Sequence[Turn]) -> list[Turn]:
    """Less of a fact will do where no turn has enough, but one word of it may be chance."""
    shares = {turn: fact.share(turn.text or "", turn.timestamp) for turn in turns}
    best = nlargest(_MOST_TURNS, turns, key=shares.__getitem__)
    partial = [t for t in best[:1] if shares[t] >= ENOUGH / 2 and len(fact.words(t.text or "")) > 1]
    return [turn for turn in best if shares[turn] >= ENOUGH] or partial
