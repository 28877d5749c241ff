"""How often `diagnose` goes to a results file."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest

from diagnostics.analysis import diagnose

ROWS = [
    {"question": f"Topic {n}?", "gold": "art", "prediction": "art", "log": "x" * 30_000}
    for n in range(30)
]


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def table(rows):
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


LAYOUTS = {
    "array": lambda: json.dumps(ROWS).encode(),
    "lines": lambda: lines(ROWS),
    "gzip": lambda: gzip.compress(lines(ROWS)),
    "wrapped": lambda: json.dumps({"model": "m", "results": ROWS}, indent=1).encode(),
    "keyed": lambda: json.dumps({f"q{n}": row for n, row in enumerate(ROWS)}).encode(),
    "table": lambda: table(ROWS),
    "native": lambda: lines(
        {"id": n, "question": row["question"], "reference_answer": "art", "response": "art"}
        for n, row in enumerate(ROWS)
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_results_file_is_opened_and_read_through_at_most_twice(tmp_path, monkeypatch, layout):
    path, readings, open_path = tmp_path / "results", [], Path.open
    path.write_bytes(LAYOUTS[layout]())

    class Counted(io.FileIO):
        def readinto(self, buffer):
            readings[-1] += (count := super().readinto(buffer))
            return count

    def open_counted(self, *args, **kwargs):
        if self != path:
            return open_path(self, *args, **kwargs)
        readings.append(0)
        return io.BufferedReader(Counted(self))

    monkeypatch.setattr(Path, "open", open_counted)
    [profile] = diagnose(path).report["profiles"]

    assert profile["accuracy"]["count"] == 30
    assert readings == [path.stat().st_size] * 2
