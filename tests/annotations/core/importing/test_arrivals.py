import json
import os

import pytest

from annotations.core.errors import BadFile
from annotations.core.importing.arrivals import read_arrivals
from annotations.core.importing.kinds import open_trace_files


def key_and_process(record):
    return record.id, os.getpid()


def row(key):
    return {"id": str(key), "question": "Who?", "reference_answer": "Ann", "response": "Bo"}


def test_two_processes_read_long_files_and_each_fault_keeps_its_place(tmp_path):
    rows = [row(n) for n in range(2500)]
    rows[2050]["question"] = ""
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "b.json").write_text(json.dumps([row("x"), row("y"), row("z")])[:-20])
    inputs = open_trace_files([tmp_path / "a.jsonl", tmp_path / "b.json"], names=["a", "b"])
    files = read_arrivals(inputs, key_and_process)

    entries = list(next(files).entries)
    assert str(entries.pop(2050)) == "a: line 2051, field question: it is empty"
    assert [int(key) for key, _ in entries] == [*range(2050), *range(2051, 2500)]
    assert len({process for _, process in entries}) == 2

    rest = next(files).entries
    assert [next(rest)[0], next(rest)[0]] == ["x", "y"]
    with pytest.raises(BadFile, match=r"b: line 1, .* stops short"):
        next(rest)

    files.close()
    [helper] = {process for _, process in entries} - {os.getpid()}
    with pytest.raises(ProcessLookupError):
        os.kill(helper, 0)
