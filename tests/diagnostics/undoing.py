"""Files of every kind, the commands that import and undo them, and all that a study then shows."""

import json
from io import StringIO

from django.core.management import call_command

from annotations.models import Dialogue, Doubt, Study
from annotations.selectors.gold import gold_progress
from annotations.services.imports import trace_sets
from tests.builders import record

TIMES = {"labelled_at", "decided_at", "created_at", "generated_at"}


def run(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=StringIO())
    return out.getvalue()


def imports():
    return {each["file"]: each for each in json.loads(run("imports", "pets", "--json"))}


def undo(name):
    return run("delete", "pets", "--import", imports()[name]["id"], "--yes")


def traces(*keys, **changes):
    return "".join(record(key, **changes).model_dump_json() + "\n" for key in keys)


def results(**verdicts):
    rows = [
        {
            "id": key,
            "question": record(key).question,
            "answer": "A greyhound",
            "response": "A dog.",
            "judgment": verdict,
        }
        for key, verdict in verdicts.items()
    ]
    return json.dumps(rows)


def labels(note="", **outcomes):
    rows = [f"{key},{record(key).question},A dog.,{each},{note}" for key, each in outcomes.items()]
    return "\n".join(["source_key,question,response,label,note", *rows, ""])


def verdicts(**outcomes):
    asked = {
        key: {"qa_question": record(key).question, "label": each} for key, each in outcomes.items()
    }
    rows = [{"conv_id_question_id": key, "qa_response": "A dog."} | asked[key] for key in asked]
    return json.dumps(rows)


def dialogues(*keys, said="She is called Pip."):
    session = [{"speaker": "Ann", "dia_id": "D1:1", "text": said}]
    conversation = {"speaker_a": "Ann", "speaker_b": "Bo", "session_1": session}
    samples = [
        {
            "sample_id": f"about-{key}",
            "conversation": conversation,
            "qa": [{"question": record(key).question, "evidence": ["D1:1"], "category": 4}],
        }
        for key in keys
    ]
    return json.dumps(samples)


def exported(kind):
    """In no particular order, since a case keeps the place that its first import gave it."""
    rows = map(json.loads, run("export", "pets", kind, "--format", "jsonl").splitlines())
    timeless = ({name: row[name] for name in row.keys() - TIMES} for row in rows)
    return sorted(json.dumps(row, sort_keys=True) for row in timeless)


def shown():
    study = Study.objects.get()
    state = {kind: exported(kind) for kind in ("gold", "labels", "traces", "verdicts")}
    state["sets"] = list(study.trace_sets.values("name", "queued", *trace_sets.FIELDS))
    state["imports"] = [(name, each["records"]) for name, each in imports().items()]
    state["datasets"] = [
        sorted(model.objects.values_list("key", "source__name")) for model in (Dialogue, Doubt)
    ]
    state["progress"] = gold_progress(study)
    findings = json.loads(run("report", "pets", "--json")) if study.cases.exists() else {}
    state["findings"] = {name: findings[name] for name in findings.keys() - TIMES}
    return state
