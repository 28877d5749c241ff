"""Short ways to give a study gold and verdicts, and to read its report."""

import json
from io import StringIO

from django.core.management import call_command

from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.settlement import Ruling
from annotations.services.decisions import record_decisions
from diagnostics.core.diagnosis import Diagnosis, Judgement, Standing
from diagnostics.models import Run
from diagnostics.services.verdicts import record_verdicts
from tests.builders import add_cases, record


def give_gold(cases, outcomes, ruling=Ruling.ADJUDICATED, **details):
    assessments = {
        case: Assessment.checked(
            outcome=outcome,
            unjudgeable_reason=outcome == "unjudgeable" and "wrong_reference",
            **{"note": "The experts' reason.", **details},
        )
        for case, outcome in zip(cases, outcomes, strict=True)
        if outcome
    }
    record_decisions(assessments, ruling=ruling)


def said(verdict, confidence=None):
    if verdict in list(Standing):
        return Diagnosis(standing=verdict)
    return Diagnosis(outcome=verdict, reasoning="The judge's reason.", confidence=confidence)


def give_verdicts(cases, verdicts, name="judge", run=None):
    """Each verdict is an outcome, a standing, a whole judgement, or None for no verdict."""
    fields = {"study": cases[0].study, "name": name, "strategy": "single", "state": "finished"}
    run = run or Run.objects.get_or_create(**fields)[0]
    judgements = {
        case.pk: verdict if isinstance(verdict, Judgement) else Judgement(said(verdict))
        for case, verdict in zip(cases, verdicts, strict=True)
        if verdict
    }
    record_verdicts(run=run, judgements=judgements)
    return run


def plant(study, pairs, trace_set="default", **fields):
    """One case for each gold and verdict. Every set gets the same questions."""
    records = [record(f"q{number}", **fields) for number in range(len(pairs))]
    cases = add_cases(study, records, trace_set=trace_set)
    gold, verdicts = zip(*pairs, strict=True)
    give_gold(cases, gold)
    give_verdicts(cases, verdicts)
    return cases


def shuffled(cases):
    return sorted(cases, key=lambda case: case.shuffle_rank)


def printed(*arguments):
    call_command(*map(str, arguments), stdout=(out := StringIO()), stderr=StringIO())
    return out.getvalue()


def report(study, *options):
    return json.loads(printed("report", study.slug, "--json", *options))
