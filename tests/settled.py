"""A study with gold of several kinds, and ways to read what it exports."""

import csv
from io import StringIO

from django.core.management import call_command

from annotations.models import Unblinding
from tests.builders import add_cases, decide, label, record

RATIONALE = '=m1.2 drops the "breed",\r\nso café'


def settle_some(study, ann, bob, judy):
    """Cases that end unanimous, adjudicated, agreed, unjudgeable, disputed and open."""
    cases = add_cases(study, [record("z"), *(record(f"q{n}") for n in range(1, 6))])
    for person in (bob, ann):
        label(person, cases[3], "unjudgeable", unjudgeable_reason="wrong_reference")
        label(person, cases[0], "correct", flags=["model_labelled", "doubtful_reference"])
    for case in (cases[1], cases[2], cases[4]):
        label(ann, case, "2.3", note="- vague", confidence="high")
        label(bob, case, "3.1")
    decide(judy, cases[1], "2.1", RATIONALE)
    Unblinding.objects.create(case=cases[2], user=bob.user)
    label(bob, cases[2], "2.3")
    return cases


def export(*arguments):
    """What the command prints, and what it warns of."""
    output, warnings = StringIO(), StringIO()
    call_command("export", *arguments, stdout=output, stderr=warnings)
    return output.getvalue(), warnings.getvalue()


def csv_rows(text):
    return list(csv.DictReader(StringIO(text, newline="")))
