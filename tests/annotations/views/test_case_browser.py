import pytest
from django.urls import reverse

from annotations.core.labelling.assessment import Assessment
from annotations.models import Case
from annotations.services.discussion import change_position, read_discussion
from annotations.services.studies import create_study
from tests.builders import add_cases, decide, label, member, record

CASES = "/studies/pets/cases/"


@pytest.fixture
def cases(study, ann, bob, judy):
    made = add_cases(study, [record("agreed"), record("torn"), record("talked")])
    odd = record("begun", category="temporal", question="When is <b>100%</b> of Rex washed?")
    made += add_cases(study, [odd, record("decided")], trace_set="a & b")
    agreed, torn, talked, begun, decided = made
    for case, second in ((agreed, "1.1"), (torn, "3.1"), (talked, "3.1")):
        label(ann, case, "1.1")
        label(bob, case, second)
    read_discussion(access=ann, case=talked)
    change_position(access=ann, case=talked, assessment=Assessment(outcome="3.1"))
    label(bob, begun, "2.2", flags=["doubtful_reference"])
    decide(judy, decided, "correct")
    add_cases(create_study(slug="birds"), [record("foreign")])
    return {case.source_key: case for case in made}


def keys(response):
    return " ".join(case.source_key for case in response.context["page"].rows)


def test_each_parameter_narrows_the_list(cases, rhea, client_of):
    client = client_of(rhea)
    expected = {
        "": "agreed torn talked begun decided",
        "set=a+%26+b": "begun decided",
        "category=temporal": "begun",
        "status=disputed": "torn",
        "outcome=3.1": "talked",
        "annotator=ann": "agreed torn talked",
        "annotator=ann&status=gold": "agreed talked",
        "flag=doubtful_reference": "begun",
        "flag=model_labelled": "",
        "between=1.1,3.1": "torn talked",
        "between=1.1,2.2": "",
        "q=washed+GREYHOUND": "begun",
        "q=%25": "begun",
        "q=begun": "begun",
        f"q={cases['torn'].public_id}": "torn",
        "q=&set=&between=&practice=": "agreed torn talked begun decided",
    }

    assert {query: keys(client.get(f"{CASES}?{query}")) for query in expected} == expected


def test_a_wrong_value_is_named_and_shows_no_cases(cases, rhea, client_of):
    client = client_of(rhea)

    for query in ("set=gone", "between=1.1,9.9", "annotator=judy", "q=%00", "practice=perhaps"):
        page = client.get(f"{CASES}?{query}")
        assert (query, keys(page), "errorlist" in page.text) == (query, "", True)


def test_rows_link_to_their_case_and_keep_text_as_text(cases, rhea, client_of):
    page = client_of(rhea).get(CASES).text

    assert reverse("case", args=["pets", cases["begun"].public_id]) in page
    assert "&lt;b&gt;100%" in page


def test_a_researcher_who_labels_is_not_shown_open_cases_labels(study, cases, rhea, client_of):
    both = member(study, "vera", "annotator", "researcher")

    assert "Needed memory deleted" in client_of(rhea).get(CASES).text
    assert "Needed memory deleted" not in client_of(both).get(CASES).text


def test_only_this_studys_gold_cases_become_practice(cases, rhea, client_of):
    client = client_of(rhea)
    everything = list(Case.objects.values_list("public_id", flat=True))

    marked = client.post(
        f"{CASES}?practice=true", {"case": everything, "practice": "true"}, follow=True
    )
    assert keys(marked) == "agreed talked decided"
    assert "Left out 3 without gold" in marked.text

    client.post(CASES, {"case": [cases["talked"].public_id], "practice": "false"})
    assert keys(client.get(f"{CASES}?practice=false")) == "torn talked begun"


@pytest.mark.parametrize("more", [0, 60])
def test_its_queries_do_not_grow(study, cases, rhea, client_of, django_assert_num_queries, more):
    add_cases(study, more)
    client = client_of(rhea)

    with django_assert_num_queries(14):
        client.get(CASES)
