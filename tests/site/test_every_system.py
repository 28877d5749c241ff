"""Each memory system and dataset, from its file to the case page and the tracer's verdict."""

import re
from html import unescape
from io import StringIO
from typing import NamedTuple

import pytest
from django.core.management import call_command

from annotations.models import Study
from annotations.selectors.records import load_records
from tests.diagnostics.runs import evaluate
from tests.samples import FOLDER
from tests.settled import export

UNRECORDED = "Not recorded"


class Sample(NamedTuple):
    files: str
    system: str
    dataset: str
    key: str
    verdict: str
    columns: tuple[str, str, str, str]
    """Words that each column shows, in order, with … for whatever stands between."""


GREYHOUND = (
    "I adopted a greyhound",
    "Noor adopted a greyhound called Biscuit",
    "Update…Final Noor has a dog called Biscuit",
    "Noor has a dog called Biscuit",
)
LEEDS = (
    "I live in Leeds",
    "Noor lives in Leeds",
    "Invalidated Noor lives in Leeds…4 Mar 2024…19 Apr 2024",
    "Noor lives in Porto",
)
AQUARIUM = (UNRECORDED, "aquarium", "aquarium", "beach")
SAMPLES = [
    Sample("classic_mem0.json", "mem0", "", "0_0", "2.3", GREYHOUND),
    Sample("envelope.json", "mem0", "", "0", "2.3", GREYHOUND),
    Sample("sessions_locomo_mem0.json", "mem0", "LoCoMo", "0_0", "2.3", GREYHOUND),
    Sample("run_mem0", "mem0", "LoCoMo", "conv-1:q1", "2.3", (UNRECORDED, *GREYHOUND[1:])),
    Sample("subjects.json", "", "", "conv-1_0", "2.3", (UNRECORDED, *GREYHOUND[1:])),
    Sample("classic_amem.json", "A-mem", "", "0_1", "3.1", ("aquarium", *AQUARIUM[1:])),
    Sample("events_amem.jsonl", "A-mem", "LoCoMo", "conv-1:q4", "3.1", AQUARIUM),
    Sample(
        "events_openclaw.jsonl",
        "OpenClaw",
        "LoCoMo",
        "conv-1:q4",
        "3.1",
        (UNRECORDED, "# People", "Update…aquarium…Final", "beach"),
    ),
    Sample(
        "events_memoryos.jsonl",
        "MemoryOS",
        "LoCoMo",
        "conv-1:q4",
        "undetermined",
        (UNRECORDED, "aquarium", f"{UNRECORDED}…aquarium", "beach"),
    ),
    Sample(
        "sessions_locomo_openclaw.json",
        "OpenClaw",
        "LoCoMo",
        "0_0",
        "2.3",
        ("I adopted a greyhound", "Adopted a greyhound", "Final…Has a dog", "Has a dog"),
    ),
    Sample("facts_zep.jsonl", "Zep", "", "q1", "3.1", LEEDS),
    Sample("facts_graphiti.jsonl", "Graphiti", "", "q1", "3.1", LEEDS),
    Sample(
        "sessions_longmemeval_mem0.json",
        "mem0",
        "LongMemEval",
        "0_0",
        "2.1",
        ("were not recorded", "green Brompton", "Final Commutes on a folding bike", "folding bike"),
    ),
    Sample(
        "longmemeval_hypotheses.jsonl longmemeval_dataset.json",
        "",
        "LongMemEval",
        "bike01",
        "undetermined",
        ("I bought a green Brompton", UNRECORDED, UNRECORDED, UNRECORDED),
    ),
    Sample(
        "results_mem0.json",
        "mem0",
        "LoCoMo",
        "0_1",
        "undetermined",
        ("were not recorded", UNRECORDED, UNRECORDED, "Noor moved from Leeds to Porto"),
    ),
    Sample(
        "results_zep_context.json",
        "Zep",
        "LoCoMo",
        "0_1",
        "4.1",
        ("were not recorded", UNRECORDED, UNRECORDED, "Noor lives in Leeds…19 Apr 2024"),
    ),
    Sample("native.jsonl", "notebook", "", "q1", "2.3", GREYHOUND),
]


def import_traces(slug, *paths):
    call_command("import_traces", slug, *map(str, paths), stdout=StringIO(), stderr=StringIO())
    return Study.objects.get(slug=slug)


def column_texts(html):
    sections = re.findall(r'<div class="entries".*?</section>', html, re.DOTALL)
    inline = (re.sub(r"</?(mark|ins|del)\b[^>]*>", "", each) for each in sections)
    return [" ".join(unescape(re.sub("<[^>]+>", " ", each)).split()) for each in inline]


def records_of(study):
    """A set's description is in the set, and an export puts it back into each record."""
    records = load_records(list(study.cases.order_by("pk")))
    return [record.model_copy(update={"setup": None}) for record in records]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.files.split()[0])
def test_a_sample_is_shown_diagnosed_and_exported_whole(sample, study, rhea, client_of, tmp_path):
    import_traces("pets", *(FOLDER / name for name in sample.files.split()))
    case = study.cases.get(source_key=sample.key)
    assert (case.trace_set.system, case.trace_set.dataset) == (sample.system, sample.dataset)

    shown = column_texts(client_of(rhea).get(case.get_absolute_url()).text)
    for text, expected in zip(shown, sample.columns, strict=True):
        assert re.search(".*".join(map(re.escape, expected.split("…"))), text)
        assert (UNRECORDED in text) == (UNRECORDED in expected)

    verdict = evaluate(study).verdicts.get(case=case)
    assert (verdict.outcome or verdict.standing) == sample.verdict

    exported, _ = export("pets", "traces")
    (tmp_path / "again.jsonl").write_text(exported, encoding="utf-8")
    assert records_of(import_traces("again", tmp_path / "again.jsonl")) == records_of(study)
    assert export("again", "traces")[0] == exported
