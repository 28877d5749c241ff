from io import StringIO

import yaml
from django.core.management import call_command
from django.test import Client

from annotations.core.taxonomy import Outcome
from tests.real_data import ROOT

PUBLISHED = ROOT / "docs" / "openapi.yaml"


def test_the_schema_is_valid_and_made_without_a_warning():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=StringIO())


def test_the_served_schema_is_the_published_one():
    served = Client().get("/api/schema/").text
    renew = "make schemas"
    assert served == PUBLISHED.read_text(encoding="utf-8"), f"If you meant it, run: {renew}"
    outcomes = yaml.safe_load(served)["components"]["schemas"]["OutcomeEnum"]["enum"]
    assert outcomes == list(Outcome)
