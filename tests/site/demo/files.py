"""What the demo's files hold, and the outcome that each case was written to have."""

from pathlib import Path

from annotations.core.importing.kinds import open_label_files, open_trace_files
from memeval_site.demo.building import DIAGNOSIS


def records_by_set():
    return {
        name: list(open_trace_files([DIAGNOSIS / f"{name}.jsonl"])[0].entries)
        for name in ("fact-store", "linked-notes")
    }


def intended_outcomes():
    [table] = open_label_files([Path(__file__).with_name("intended.csv")])
    return {f"{row.trace_set}/{row.source_key}": row.assessment.outcome for row in table.entries}
