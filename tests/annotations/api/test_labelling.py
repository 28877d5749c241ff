import pytest

from annotations.models import Label
from annotations.services.studies import create_study
from tests.builders import add_cases, label, member

NEXT = "/api/v1/studies/pets/next/"


@pytest.fixture
def case(study):
    return add_cases(study)[0]


def put(client, case, what, **body):
    return client.put(f"/api/v1/cases/{case.public_id}/{what}/", body, "application/json")


def get(client, case):
    return client.get(f"/api/v1/cases/{case.public_id}/")


def test_it_claims_labels_and_then_has_nothing_left(case, ann, api_of):
    api = api_of(ann)
    claimed = api.post(NEXT).json()["case"]
    assert (claimed["id"], claimed["trace_set"]) == (case.public_id, None)
    assert claimed["trace"]["retrieved"][0]["text"] == "Ann adopted a dog"
    answers = [put(api, case, "label", label="2.3", note="Breed lost") for _ in range(2)]
    assert answers[0].json() == answers[1].json()
    assert (answers[0].json()["label"], Label.objects.get().note) == ("2.3", "Breed lost")
    assert api.post(NEXT).status_code == 204


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"label": "5.1"}, "not a valid choice"),
        ({}, "label"),
        ({"label": "unjudgeable"}, "needs a reason"),
        ({"label": "1.1", "unjudgeable_reason": "wrong_reference"}, "Only an unjudgeable"),
        ({"label": "1.1", "note": "a\0b"}, "Null characters"),
        ({"label": "1.1", "notes": "Breed lost"}, "notes: Not accepted"),
    ],
)
def test_it_refuses_a_bad_label_with_the_cause(case, ann, api_of, body, cause):
    response = put(api_of(ann), case, "label", **body)
    assert (response.status_code, Label.objects.count()) == (400, 0)
    assert cause in response.json()["detail"]


def test_a_label_can_be_sent_back_as_it_came_and_stays_the_senders(case, ann, api_of):
    api = api_of(ann)
    answer = put(api, case, "label", label="1.1").json()
    again = put(api, case, "label", **answer | {"note": "Breed lost", "annotator": "bob"})
    assert again.json() == answer | {"note": "Breed lost"}


def test_it_takes_an_unjudgeable_reason_by_name(case, ann, api_of):
    response = put(
        api_of(ann), case, "label", label="unjudgeable", unjudgeable_reason="Wrong reference"
    )
    assert response.json()["unjudgeable_reason"] == "wrong_reference"


def test_it_shows_others_labels_only_once_the_blind_ones_are_in(case, ann, bob, judy, api_of):
    label(ann, case, "1.1")

    def seen_by(access):
        shown = get(api_of(access), case).json()
        return shown["status"], [each["annotator"] for each in shown["labels"]]

    assert [seen_by(each) for each in (ann, bob, judy)] == [
        (None, ["ann"]),
        (None, []),
        ("open", ["ann"]),
    ]
    label(bob, case, "2.3")
    assert seen_by(bob) == ("disputed", ["ann", "bob"])


def test_a_decision_makes_gold_and_only_adjudicators_give_one(case, ann, judy, rhea, api_of):
    body = {"label": "3.1", "rationale": "Kept, and not retrieved."}
    statuses = [
        put(api_of(each), case, "decision", **body).status_code for each in (ann, rhea, judy)
    ]
    assert statuses == [403, 403, 200]
    gold = get(api_of(rhea), case).json()["gold"]
    assert (gold["label"], gold["decision"]["adjudicator"]) == ("3.1", "judy")


def test_overruling_another_adjudicator_needs_the_version(study, case, judy, api_of):
    put(api_of(judy), case, "decision", label="3.1", rationale="First")
    api = api_of(member(study, "jon", "adjudicator"))
    body = {"label": "2.3", "rationale": "Second"}
    assert put(api, case, "decision", **body).status_code == 409
    assert (
        put(api, case, "decision", **body, version=get(api, case).json()["version"]).status_code
        == 200
    )


def test_outsiders_and_strangers_get_nothing(case, client, api_of):
    outsider = api_of(member(create_study(slug="other"), "otto", "annotator"))
    assert (get(outsider, case).status_code, outsider.post(NEXT).status_code) == (404, 404)
    assert get(client, case).status_code == 401


def test_a_client_is_told_to_come_back_only_while_others_hold_seats(study, case, ann, bob, api_of):
    late = api_of(member(study, "cat", "annotator"))
    api_of(ann).post(NEXT), label(bob, case, "1.1")
    waiting = late.post(NEXT)
    label(ann, case, "1.1")
    done = late.post(NEXT)
    assert (waiting.status_code, int(waiting["Retry-After"]) > 0) == (204, True)
    assert (done.status_code, "Retry-After" in done) == (204, False)
