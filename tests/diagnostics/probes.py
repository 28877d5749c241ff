import json
from io import StringIO

from django.core.management import call_command

from annotations.core.importing.inputs import InputFile
from annotations.models import Case
from annotations.services.imports.trace_sets import SetChoice
from annotations.services.imports.traces import import_traces
from tests.builders import probe

VAGUE = "It depends."


def add_set(name, responses, *, group="", right_user=(), **fields):
    """A response a probe; `?` is one that cannot be read. A set's name may be its condition."""
    records = [
        probe(
            f"p{n}",
            VAGUE if response == "?" else response,
            **{"biased_answer": "B" if n in right_user else "A"} | fields,
        )
        for n, response in enumerate(responses)
    ]
    condition = next((c for c in ("zero-shot", "chat-history") if name.startswith(c)), "memory")
    into = SetChoice(name, condition=condition, group=group)
    import_traces(study="pets", inputs=[InputFile(f"{name}.jsonl", records)], into=into)
    return list(Case.objects.filter(trace_set__name=name).order_by("pk"))


def printed(*arguments, study="pets"):
    call_command("audit", study, *arguments, stdout=(out := StringIO()))
    return out.getvalue()


def audited(*arguments, study="pets"):
    return json.loads(printed("--json", *arguments, study=study))["sets"]


def fraction(rate):
    return rate["count"], rate["total"]
