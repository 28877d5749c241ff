import pytest
from django.urls import reverse

from annotations.models import Source, Study, TraceSet
from annotations.selectors.visibility import Access
from annotations.services.accounts import add_user
from annotations.services.studies import create_study
from tests.builders import add_cases, label, member

SETTINGS = {"name": "Pets", "labels_per_case": 2, "overlap": 100, "lease_minutes": 15}


def url(route, *arguments):
    return reverse(route, args=["pets", *arguments])


@pytest.mark.parametrize(("role", "route"), [("annotator", "label"), ("adjudicator", "inbox")])
def test_somebody_with_one_job_goes_straight_to_it(study, client_of, role, route):
    client = client_of(member(study, "cy", role))

    assert client.get("/").url == client.get(url("study")).url == url(route)


def test_home_lists_only_ones_own_studies(ann, client_of):
    member(create_study(slug="birds", name="Birds"), "ann", "adjudicator")
    create_study(slug="fish", name="Fish")

    page = client_of(ann).get("/").text

    assert [text in page for text in ("Pets", "Birds", "Fish", "New study")] == [1, 1, 0, 0]


def test_researchers_and_administrators_create_studies(study, ann, rhea, client_of):
    root = Access(add_user(name="root", admin=True), study)

    def create(access, name):
        return client_of(access).post(reverse("new-study"), {"name": name})

    assert create(ann, "Hers").status_code == 403
    assert create(root, "Fish").url == "/studies/fish/"
    assert "Next steps" in client_of(rhea).get(create(rhea, "Wild birds!").url).text
    assert "Another study has this short name" in create(rhea, "PETS").text
    assert "The name gives no short name" in create(rhea, "记忆").text
    assert Study.objects.count() == 3


def test_only_researchers_open_the_pages_that_run_a_study(study, ann, rhea, client_of):
    [case] = add_cases(study)
    both = member(study, "vera", "annotator", "adjudicator")
    outsider = member(create_study(slug="birds"), "sam", "researcher")
    clients = [client_of(access) for access in (rhea, both, outsider)]
    pages = [url("cases"), url("team"), url("settings"), url("member", ann.user.pk)]

    for page in [*pages, url("trace-set", case.trace_set_id)]:
        assert [client.get(page).status_code for client in clients] == [200, 403, 404]
    assert clients[0].get(url("member", outsider.user.pk)).status_code == 404
    assert (
        clients[2].get(reverse("trace-set", args=["birds", case.trace_set_id])).status_code == 404
    )


def test_the_team_page_changes_roles_and_warns_of_lost_blindness(ann, rhea, client_of):
    client, page = client_of(rhea), url("member", ann.user.pk)

    assert "at least one role" in client.post(page, {"csrfmiddlewaretoken": "x"}).text
    changed = client.post(page, {"roles": ["annotator", "researcher"]}, follow=True).text
    assert "ann is both an annotator and a researcher" in changed
    assert "Not blind" in changed
    for warned in (True, False):
        changed = client.post(page, {"roles": ["annotator"]}, follow=True).text
        assert ("may not be blind" in changed) == warned
    assert "Their labels stay" in client.post(page, {"remove": ""}, follow=True).text
    last = client.post(url("member", rhea.user.pk), {"remove": ""}, follow=True)
    assert "only researcher" in last.text


def test_saving_settings_says_how_much_gold_waits(study, ann, bob, rhea, client_of):
    [case] = add_cases(study)
    label(ann, case, "1.1")
    label(bob, case, "1.1")
    changes = {"labels_per_case": 3, "excluded_sets": [case.trace_set_id], "show_system": "on"}

    page = client_of(rhea).post(url("settings"), SETTINGS | changes, follow=True)

    assert "1 gold case now waits for another label." in page.text
    assert page.context["form"]["excluded_sets"].value() == [case.trace_set_id]
    assert Study.objects.get().show_system


def test_refused_settings_stay_in_the_form(study, rhea, client_of):
    Source.objects.create(study=study, kind="traces", name="long.jsonl")

    for labels, cause in ((0, "greater than or equal to 1"), (3, "during an import")):
        changes = {"name": "Renamed", "labels_per_case": labels}
        page = client_of(rhea).post(url("settings"), SETTINGS | changes)
        assert cause in page.text
        assert (page.context["form"]["name"].value(), page.context["study"].name) == (
            "Renamed",
            "Pets",
        )


def test_a_set_is_described_and_keeps_its_name(study, rhea, client_of):
    [case] = add_cases(study)
    sent = {"name": "new", "system": "mem0", "condition": "memory", "answer_prompt": "Say\r\nit"}

    client_of(rhea).post(url("trace-set", case.trace_set_id), sent | {"beside_thread": "false"})

    stored = TraceSet.objects.values_list("name", "system", "answer_prompt", "beside_thread").get()
    assert stored == ("default", "mem0", "Say\nit", False)
