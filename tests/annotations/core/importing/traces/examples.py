"""The sample files, as content to alter and as cases to inspect."""

import json

from annotations.core.records import CaseRecord
from tests.samples import FOLDER, read_traces


def content(name):
    path = FOLDER / name
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in text.splitlines()]
    return json.loads(text)


def cases(name):
    return [found for found in read_traces(FOLDER / name) if isinstance(found, CaseRecord)]


def chain(memory):
    return [(event.operation, event.text) for event in memory.events]


def initial(case):
    return [write.event.text for write in case.trace.initial_writes()]
