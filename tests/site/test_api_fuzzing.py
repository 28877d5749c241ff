"""Schemathesis calls every operation with real ids, and with sound and unsound input.

MEMEVAL_TEST_EXAMPLES sets the number of calls for each operation and kind of input.
"""

import os

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from annotations.models import Membership, Role, Unblinding
from annotations.services.accounts import create_token
from tests.routes import plant_site

EXAMPLES = int(os.environ.get("MEMEVAL_TEST_EXAMPLES", 4))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
AWKWARD = ("\0", "\ud800", 10**30, None, ["\0"], {"\ud800": 1})


@pytest.fixture
def site(db):
    """Nothing commits, so no run or upload that is started here reaches a worker."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield plant_site()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def schema(site):
    return schemathesis.openapi.from_wsgi("/api/schema/", WSGIHandler())


@pytest.fixture
def call(site):
    """Makes a call with real ids as somebody with every role, checks it, and undoes it."""
    access = site.people["researcher"]
    for role in (Role.ANNOTATOR, Role.ADJUDICATOR):
        Membership.objects.create(study=access.study, user=access.user, role=role)
    Unblinding.objects.create(case=site.cases[1], user=access.user)
    token = create_token(user=access.user, name="fuzzing")
    headers = {"Authorization": f"Token {token}", "Accept-Encoding": "identity"}
    ids = site.values | {"case_id": site.cases[0].public_id}

    def call(case):
        case.path_parameters = {
            each.name: str(ids[each.name]) for each in case.operation.path_parameters
        }
        with transaction.atomic():
            response = case.call_and_validate(headers=headers, checks=CHECKS)
            transaction.set_rollback(True)
        return response.status_code

    return call


def operations(schema):
    return [found.ok() for found in schema.get_all_operations()]


def test_generated_calls_get_the_answers_that_the_schema_describes(schema, call):
    answered = set()

    def fuzz(operation, mode):
        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(st.data())
        def check(data):
            ids = {each.name: "1" for each in operation.path_parameters}
            if call(data.draw(operation.as_strategy(mode, path_parameters=ids))) < 300:
                answered.add(operation.label)

        check()

    for operation in operations(schema):
        fuzz(operation, GenerationMode.POSITIVE)
        if operation.query or operation.body:
            fuzz(operation, GenerationMode.NEGATIVE)
    reads = {each.label for each in operations(schema) if each.method == "get"}
    assert answered > reads, "the calls must get past the door"


SOUND = {
    "post_studies": {"slug": "new"},
    "post_releases": {"name": "v2"},
    "post_runs": {"strategy": "tracer"},
    "put_case_label": {"label": "1.1"},
    "put_case_decision": {"label": "1.1", "rationale": "It shows."},
}


def test_no_awkward_value_in_any_field_is_a_server_error(schema, call):
    """Generated input rarely has one bad field among sound ones, and never a lone surrogate."""
    components = schema.raw_schema["components"]["schemas"]
    tried = set()
    for operation in operations(schema):
        raw = operation.definition.raw
        for parameter in operation.query:
            for value in ("\0", 10**30):
                call(operation.Case(query={parameter.name: value}))
        if content := raw.get("requestBody", {}).get("content", {}).get("application/json"):
            sound = SOUND.get(raw["operationId"], {})
            for name in components[content["schema"]["$ref"].rpartition("/")[2]]["properties"]:
                tried.add(name)
                for value in AWKWARD:
                    call(operation.Case(body=sound | {name: value}, media_type="application/json"))
    assert tried > {"slug", "note", "version", "spending_cap", "excluded_sets"}
