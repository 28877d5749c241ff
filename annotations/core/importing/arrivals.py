"""Reading an import's records, on two cores, into what the database stores of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from hashlib import sha256
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import to_json

from annotations.core.errors import BadFile
from annotations.core.identity import case_id
from annotations.core.importing.comparison import NO_TRACE
from annotations.core.importing.files import Item, read_each
from annotations.core.importing.files.json_reader import DECODER
from annotations.core.importing.inputs import InputFile
from annotations.core.probes.sides import traits_of
from annotations.core.records import CaseRecord
from annotations.core.two_cores import map_on_two_cores

CHARACTERS_A_MILLISECOND = 40_000
BATCHES_SENT = 10
"""They keep the second process busy while the first writes."""


class _Job(NamedTuple):
    item: Any
    read: Callable[[Item], object] | None = None
    text: str = ""
    """In the place of the item's value, which costs more to keep and send than to parse again."""

    def weight(self) -> float:
        return 0.1 + len(self.text) / CHARACTERS_A_MILLISECOND if self.text else 1


class _End(NamedTuple):
    """Of a file. Its fault waits here until the records before it have been dealt with."""

    fault: BadFile | None = None


def trace_columns(record: CaseRecord) -> dict[str, Any]:
    """The columns of a `StoredTrace` that follow from its record."""
    line = record.model_dump_json(exclude_defaults=True)
    return {
        "digest": sha256(line.encode()).hexdigest(),
        "signs": int(traits_of(record)),
        "dialogue": record.dialogue_name,
        "recorded": int(record.trace.recorded()),
        "record": line,
    }


class Arrival(NamedTuple):
    public_id: str
    record: CaseRecord
    """Without its trace: a batch of those keeps the garbage collector busier than the import."""
    line: str
    digest: str
    columns: dict[str, Any]

    @classmethod
    def of(cls, study: str, trace_set: str, record: CaseRecord) -> "Arrival":
        bare = record.model_copy(update={"trace": NO_TRACE, "whole_store": None, "dialogue": ()})
        public_id = case_id(
            study=study, trace_set=trace_set, source_key=record.id, question=record.question
        )
        columns = trace_columns(record)
        return cls(public_id, bare, columns["record"], columns["digest"], columns)

    @property
    def alone(self) -> str:
        fields = vars(self.record).get("alone")
        return to_json(fields).decode() if fields else ""

    def whole(self) -> CaseRecord:
        return self.record.model_validate_json(self.line)


def read_arrivals(
    inputs: Sequence[InputFile[CaseRecord]], arrive: Callable[[CaseRecord], Arrival]
) -> Iterator[InputFile[Arrival]]:
    """The same files, which must be read in turn, because one second process serves them all."""
    work, jobs = partial(_work, arrive), _jobs(inputs)
    # A record that has been read already takes longer to send than to finish here.
    unread = all(input_file.read for input_file in inputs)
    results = map_on_two_cores(work, jobs, _Job.weight, BATCHES_SENT) if unread else map(work, jobs)
    with closing(entry for found in results for entry in found) as entries:
        yield from (InputFile(f.name, _up_to_end(entries), f.format, f.path) for f in inputs)


def _jobs(inputs: Sequence[InputFile[CaseRecord]]) -> Iterator[_Job]:
    try:
        for input_file in inputs:
            for item in chain(input_file.items, [_End()]):
                if isinstance(item, Item) and item.text:
                    yield _Job(item._replace(value=None), input_file.read, item.text)
                else:
                    yield _Job(item, input_file.read)
    except BadFile as fault:
        yield _Job(_End(fault))


def _work(arrive: Callable[[CaseRecord], Arrival], job: _Job) -> list[object]:
    item = job.item._replace(value=DECODER.decode(job.text)) if job.text else job.item
    entries = read_each([item], job.read) if job.read else [item]
    return [arrive(each) if isinstance(each, CaseRecord) else each for each in entries]


def _up_to_end(entries: Iterator[object]) -> Iterator[object]:
    while not isinstance(entry := next(entries), _End):
        yield entry
    if entry.fault:
        raise entry.fault
