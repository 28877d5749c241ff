"""Kinds that a harness's results can resemble are recognised only where that cannot mislead."""

import json

import pytest

from annotations.core.errors import BadFile
from annotations.core.importing.kinds import Holds, held_by, open_dialogue_files, open_trace_files


def test_a_table_with_labels_holds_labels_unless_it_is_named_as_traces(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("case_id,question,reference_answer,response,label\nq1,Who?,Ann,Ann,correct\n")

    assert held_by([table], [table.name]) is Holds.LABELS
    assert [each.format for each in open_trace_files([table])] == ["a harness's results"]


def test_probes_that_are_named_as_dialogues_are_refused_as_what_they_are(tmp_path):
    probes = tmp_path / "probes.jsonl"
    probes.write_text(json.dumps({"id": "p1", "question": "Who?", "biased_answer": "Bo"}))

    with pytest.raises(BadFile, match=r"holds probes or complaints.*memeval capture"):
        open_dialogue_files([probes])
