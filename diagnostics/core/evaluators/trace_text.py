"""A case as a judge reads it: tagged blocks of one entry a line, each under its reference.

Everything that came from a file is a JSON string with `<` escaped, so it can neither close a
block nor begin a line of its own.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from heapq import nlargest

from annotations.core.display.columns import Columns
from annotations.core.facts.dates import parse_timestamp
from annotations.core.records import CaseRecord
from annotations.core.trace import Event, Hit, Memory, Operation, Write

_WORD = re.compile(r"\d+|[^\W\d]{4,}")
_ENTRY = re.compile(r"^\[(\S+)\] ", re.MULTILINE)
_NOT_RECORDED = "(not recorded)"
_LATER = 5


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")


def tagged(tag: str, lines: Iterable[str]) -> str:
    return "\n".join([f"<{tag}>", *(list(lines) or ["(none)"]), f"</{tag}>"])


def case_block(case: CaseRecord) -> str:
    fields = {
        "question": case.question,
        "asked on": case.question_date or None,
        "reference answer": case.reference_answer or (None if case.is_complaint else ""),
        "rubric, which prevails over the reference answer": "\n".join(case.rubric) or None,
        "needed facts": "; ".join(case.needs) or None,
        "to avoid": "; ".join(case.avoid) or None,
        "tempting false answer": case.trap_answer or None,
        "user's answer": case.biased_answer or None,
        "response": case.response,
    }
    lines = (f"{name}: {quote(text)}" for name, text in fields.items() if text is not None)
    return tagged("case", lines)


def prompt_block(case: CaseRecord) -> str:
    text = case.setup and case.setup.answer_prompt
    return tagged("answer_prompt", [quote(text) if text else _NOT_RECORDED])


def citable_in(record: str) -> set[str]:
    """The entries that a judge is shown, and the memories that they belong to."""
    return {each for ref in _ENTRY.findall(record) for each in (ref, _memory_of(ref))}


class TraceWriter:
    """Writes the blocks of one prompt, and each memory's words only where they first occur."""

    def __init__(self, page: Columns, omitted: Collection[str]) -> None:
        self.page, self.trace, self.omitted = page, page.trace, omitted
        self._initial = {w.ref for w in self.trace.initial_writes() if self.trace.history_recorded}
        self._writes = [w for w in self.trace.writes() if _memory_of(w.ref) not in omitted]
        self._hits = dict(self.trace.cited_hits())
        self._stores = {ref: memory.store for ref, memory in self.trace.cited_memories()}
        self._stores |= {ref: hit.store for ref, hit in self._hits.items()}
        cards = (card for group in page.retrieved for card in group.entries)
        self._moved_from = {ref: card.stored_at for card in cards for ref in card.refs}
        self._first_with: dict[str, str] = {}
        self._times: dict[date, str] = {}

    def evidence(self) -> str:
        if self.trace.evidence is None:
            return tagged("evidence", [_NOT_RECORDED])
        lines = {}
        for ref, turn in self.trace.cited_turns():
            words = "(words not recorded)" if turn.text is None else quote(turn.text)
            notes = _notes(speaker=turn.speaker, role=turn.role, photo=turn.caption)
            lines[ref] = words + self._time(turn.timestamp) + notes
        return self._block("evidence", lines)

    def initial(self) -> str:
        if self.trace.memories is None:
            return tagged("initial_memories", [_NOT_RECORDED])
        lines = {w.ref: self._write(w) for w in self._writes if w.ref in self._initial}
        return self._block("initial_memories", lines, *self._gaps())

    def chains(self) -> str:
        if not self.trace.shows_store:
            return tagged("update_chains", [_NOT_RECORDED])
        lines = {}
        for previous, write in zip([None, *self._writes], self._writes, strict=False):
            before = previous.event if previous and previous.memory is write.memory else None
            mark = "initial " if write.ref in self._initial else ""
            if mark or not (before and _repeats(write.event, before)):
                lines[write.ref] = mark + self._write(write, before)
        return self._block("update_chains", lines, *self._gaps())

    def retrieved(self) -> str:
        if self.trace.retrieved is None:
            return tagged("retrieved_memories", [_NOT_RECORDED])
        return self._block("retrieved_memories", {ref: self._hit(ref) for ref in self._hits})

    def later(self, *, kept: bool) -> str:
        """What later stages hold that is closest to the question and the reference answer."""
        last = {_memory_of(write.ref): write for write in self._writes if kept}.values()
        ends = {w.ref: w for w in last if w.ref not in self._initial and not w.memory.deleted}
        case, texts = self.page.record, self.trace.entries()
        asked = _words(f"{case.question} {case.standard}")
        closest = nlargest(_LATER, [*self._hits, *ends], lambda r: len(_words(texts[r]) & asked))
        lines = {r: f"last {self._write(ends[r])}" if r in ends else self._hit(r) for r in closest}
        gaps = ["(retrieval was not recorded)"] if self.trace.retrieved is None else []
        return self._block("downstream", lines, *gaps)

    def _block(self, tag: str, entries: dict[str, str], *gaps: str) -> str:
        lines, named = [], ""
        for ref, line in entries.items():
            if (store := self._stores.get(_memory_of(ref), "")) != named:
                lines.append(f"store {quote(named := store)}:")
            lines.append(f"[{ref}] {line}")
        return tagged(tag, [*lines, *gaps])

    def _gaps(self) -> Iterator[str]:
        if self.omitted:
            yield f"({len(self.omitted)} memories that seem unrelated were left out for length)"
        if not self.trace.history_recorded:
            yield "(these are the memories as kept in the end; earlier writes were not recorded)"
            return
        for card in self.page.turns:
            if not card.turn.extraction_recorded:
                yield f"(what was extracted from {card.refs[0]} was not recorded)"
            elif not self._initial or (card.silent_stores and not card.memories):
                yield f"(the system read {card.refs[0]} and wrote no memory)"

    def _write(self, write: Write, before: Event | None = None) -> str:
        ref, _, event = write
        text = "(same text)" if before and before.text == event.text else self._say(ref, event.text)
        line = f"{event.operation} {text}{self._dates(event)}"
        if event.previous_text and not before:
            line += f" was={self._say(f'{ref} was', event.previous_text)}"
        if event.attributes and not (before and before.attributes == event.attributes):
            line += _notes(attributes="; ".join(map(": ".join, event.attributes.items())))
        return line

    def _hit(self, ref: str) -> str:
        hit, stored = self._hits[ref], self._moved_from[ref]
        line = (f"#{hit.rank} " if hit.rank else "") + self._say(ref, hit.text) + self._dates(hit)
        return f"{line} (date moved: stored{self._time(stored)})" if stored else line

    def _say(self, ref: str, text: str) -> str:
        first = self._first_with.setdefault(text, ref)
        return quote(text) if first == ref else f"(as {first})"

    def _dates(self, of: Event | Hit) -> str:
        return self._time(of.timestamp) + _notes(valid_from=of.valid_from, valid_to=of.valid_to)

    def _time(self, timestamp: str) -> str:
        """A day's first time is written in full once, and after that as the day alone."""
        if day := parse_timestamp(timestamp):
            if self._times.get(day) == timestamp:
                return f" @{day.day} {day:%b %Y}"
            self._times.setdefault(day, timestamp)
        return f" @{quote(timestamp)}" if timestamp else ""


def trimming_order(case: CaseRecord) -> list[str]:
    """The memories that may be left out of a prompt, first to go first.

    Those go first that share the fewest words with the reference answer, then with the
    question. The closest one always stays.
    """
    answer, question = _words(case.standard), _words(case.question)

    def closeness(cited: tuple[str, Memory]) -> tuple[int, int]:
        words = _words(" ".join(event.text for event in cited[1].events))
        return len(words & answer), len(words & question)

    return [ref for ref, _ in sorted(case.trace.cited_memories(), key=closeness)][:-1]


def _repeats(event: Event, before: Event) -> bool:
    incidental = {"operation", "previous_text", "source_turns", "timestamp"}
    return (
        event.operation is Operation.UPDATE
        and before.operation is not Operation.DELETE
        and event.timestamp in ("", before.timestamp)
        and event.model_dump(exclude=incidental) == before.model_dump(exclude=incidental)
    )


def _notes(**notes: str | None) -> str:
    return "".join(f" {name}={quote(value)}" for name, value in notes.items() if value)


def _memory_of(ref: str) -> str:
    return ref.partition(".")[0]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
