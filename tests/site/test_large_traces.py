import sys

import pytest

from annotations.core.display.columns import Columns
from annotations.core.display.marking import Change, DatedText, Marker
from annotations.views.reading import render_trace
from diagnostics.core.evaluators.tracer import trace_fault
from tests.builders import add_cases
from tests.large import LARGE, growing_notes, looping_response


def lines_run(work):
    count = 0

    def note(*_):
        nonlocal count
        count += 1
        return note

    before = sys.gettrace()
    sys.settrace(note)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("make", LARGE)
def test_the_work_of_the_page_and_the_tracer_grows_no_faster_than_the_trace(study, ann, make):
    def work_per_character(size):
        record = make(size)
        [case] = add_cases(study, [record], trace_set=str(size))
        lines = lines_run(lambda: (render_trace(ann, case), trace_fault(record)))
        return lines / len(record.model_dump_json())

    work_per_character(5)
    assert work_per_character(160) < 1.3 * work_per_character(40)


def test_a_long_text_is_folded_around_its_matches_and_loses_nothing():
    filler = "and so on " * 3000
    record = looping_response().model_copy(update={"response": f"{filler}item 7 {filler}"})
    pieces = Columns(record, aids=True).response
    assert "".join(piece.text for piece in pieces) == record.response
    assert [piece.text for piece in pieces if piece.fact] == ["item", "7"]
    assert sum(len(piece.text) for piece in pieces if not piece.folded) < 5000


def test_an_update_to_a_long_file_shows_the_change_and_folds_the_rest():
    *_, old, new = (event.text for event in growing_notes().trace.memories[0].events)
    pieces = Marker([], aids=False).diff(DatedText(old), DatedText(new))
    assert "".join(piece.text for piece in pieces) == new
    assert [piece.text.strip() for piece in pieces if piece.change is Change.ADDED] == [
        new.splitlines()[-1]
    ]
    assert sum(len(piece.text) for piece in pieces if not piece.folded) < 500
