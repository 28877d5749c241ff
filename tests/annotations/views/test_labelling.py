import re

import pytest
from django.core.cache import cache
from django.template.loader import render_to_string

from annotations.core.display.columns import Columns
from annotations.core.identity import in_unaided_fifth
from annotations.models import Case, Label, PracticeLabel, Seat, StoredTrace
from annotations.selectors.queue import progress
from annotations.services.seats import claim_next_case
from annotations.services.studies import create_study
from tests.builders import add_cases, decide, label, member, record
from tests.real_data import TRACES, real_file
from tests.samples import read_traces

LABEL = "/studies/pets/label/"
HTMX = {"HX-Request": "true"}


@pytest.fixture
def case(study):
    return add_cases(study)[0]


def save(client, access, url, **fields):
    given = {"author": access.user.pk, "version": 0, "guideline_version": 1, "outcome": "2.3"}
    return client.post(url, given | fields, headers=HTMX)


def test_the_page_shows_the_case_with_no_outcome_chosen(case, ann, client_of):
    page = client_of(ann).get(LABEL).text
    assert f'data-case="{case.public_id}"' in page
    assert "<mark" in page
    assert " checked" not in page


def test_a_study_can_switch_off_the_aids_and_show_the_system(study, ann, client_of):
    add_cases(study, trace_set="secret-system")
    assert "secret-system" not in client_of(ann).get(LABEL).text
    study.reading_aids, study.show_system = False, True
    study.save()
    page = client_of(ann).get(LABEL).text
    assert ("<mark" in page, "secret-system" in page) == (False, True)
    assert 'name="aids" value="False"' in page
    assert "chosen at random" not in page


def test_a_new_study_withholds_the_aids_on_a_fifth_of_the_cases(db):
    assert create_study(slug="new").withhold_aids
    drawn = sum(in_unaided_fifth(seed=1, public_id=f"c{number}") for number in range(5000))
    assert drawn == pytest.approx(1000, abs=60)


def test_withheld_aids_are_announced_recorded_and_not_served_from_the_cache(study, ann, client_of):
    client, case = client_of(ann), add_cases(study)[0]
    assert "<mark" in client.get(LABEL).text
    seeds = (n for n in range(99) if in_unaided_fifth(seed=n, public_id=case.public_id))
    study.withhold_aids, study.shuffle_seed = True, next(seeds)
    study.save()

    page = client.get(LABEL).text

    assert ("<mark" in page, "Fact, by word match" in page) == (False, False)
    assert "Nothing is highlighted, even where a fact is present." in page
    shown = re.search(r'name="aids" value="(\w+)"', page)[1]
    save(client, ann, f"{LABEL}{case.public_id}/", aids=shown)
    assert Label.objects.get().aids is False
    assert "<mark" not in client.get(case.get_absolute_url()).text


def test_saving_stores_everything_and_answers_with_the_next_case(study, ann, client_of):
    add_cases(study, 2)
    first = claim_next_case(access=ann)
    extras = {"note": "a\r\nb", "confidence": "low", "citations": ["m1.2"], "seconds": "7.5"}
    extras |= {"flags": ["doubtful_reference"], "aids": "True"}
    answer = save(client_of(ann), ann, f"{LABEL}{first.public_id}/", **extras)
    assert answer.context["case"] != first
    stored = Label.objects.values("note", "confidence", "citations", "seconds", "flags", "aids")
    assert stored.get() == extras | {"note": "a\nb", "seconds": 7.5, "aids": True}


@pytest.mark.parametrize("taken", [False, True])
def test_reading_ahead_claims_nothing_and_never_shows_the_wrong_case(study, ann, client_of, taken):
    first, second, third = sorted(add_cases(study, 3), key=lambda case: case.queue_position)
    client = client_of(ann)
    cache.clear()
    client.get(LABEL)
    client.post(f"{LABEL}ahead/")
    assert Seat.objects.exclude(annotator=None).count() == 1
    for name in ("cat", "dan") if taken else ():
        label(member(study, name, "annotator"), second, "1.1")
    answer = save(client, ann, f"{LABEL}{first.public_id}/")
    assert (third if taken else second).question in answer.text
    assert ("trace/columns.html" in [each.name for each in answer.templates]) == taken
    assert answer.context["progress"] == progress(ann)


def test_what_is_drawn_for_one_annotator_shows_nothing_of_theirs_to_another(
    case, ann, bob, client_of
):
    label(ann, case, "2.3", citations=["m1.2"])
    assert client_of(ann).get(f"{LABEL}{case.public_id}/").text.count(" checked") == 2
    assert " checked" not in client_of(bob).get(LABEL).text


def test_a_trace_that_changes_is_drawn_afresh(case, ann, client_of):
    client = client_of(ann)
    assert "Nothing retrieved" not in client.get(LABEL).text
    changed = record(trace=record().trace.model_dump() | {"retrieved": []})
    StoredTrace.objects.update(record=changed.model_dump_json())
    assert "Nothing retrieved" in client.get(LABEL).text


def test_a_page_opened_by_one_person_cannot_be_saved_as_another(case, ann, bob, client_of):
    answer = save(client_of(bob), ann, f"{LABEL}{case.public_id}/")
    assert (answer.status_code, Label.objects.count()) == (409, 0)


def test_an_empty_queue_tells_done_from_held_by_others(study, case, ann, bob, client_of):
    cat = client_of(member(study, "cat", "annotator"))
    claim_next_case(access=ann), claim_next_case(access=bob)
    assert "The rest is held by others" in cat.get(LABEL).text
    label(ann, case, "1.1"), label(bob, case, "1.1")
    assert "All done" in cat.get(LABEL).text


def test_my_labels_filters_and_does_not_tell_of_a_dispute(study, ann, bob, client_of):
    first, second = add_cases(study, 2)
    label(ann, first, "1.1", note="about the breed"), label(ann, second, "correct")
    client = client_of(ann)

    def listed(query=""):
        rows = client.get(f"/studies/pets/my-labels/{query}").context["page"].rows
        return [(row.case, row.closed) for row in rows]

    label(bob, first, "3.1")
    assert listed() == [(second, False), (first, False)]
    assert listed("?outcome=1.1") == listed("?q=about") == [(first, False)]
    assert first.question not in client.get("/studies/pets/inbox/").text


def test_a_new_annotator_practises_first_and_it_counts_for_nothing(
    study, case, ann, judy, client_of
):
    decide(judy, case, "2.3", rationale="The update drops the breed.")
    Case.objects.update(practice=True)
    client, url = client_of(ann), f"/studies/pets/practice/{case.public_id}/"
    assert "drops the breed" not in client.get(LABEL, follow=True).text
    assert client.get(url).status_code == 404
    save(client, ann, url, outcome="1.1")
    save(client, ann, url, outcome="2.3")
    feedback = client.get(url).text
    assert "Gold differs" in feedback
    assert "drops the breed" in feedback
    assert (PracticeLabel.objects.get().outcome, Label.objects.count()) == ("1.1", 0)
    assert "All done" in client.get(LABEL).text


def test_editing_the_guideline_makes_a_version_that_later_labels_record(
    case, ann, bob, rhea, client_of
):
    label(ann, case, "1.1")
    client, url = client_of(rhea), "/studies/pets/guideline/edit/"
    form = client.get(url).context["form"]
    fields = {field.name: field.value() for field in form}
    client.post(url, fields | {"rules": "Mind the <b>dates</b>."})
    assert "Mind the &lt;b&gt;" in client_of(ann).get("/studies/pets/guideline/").text
    assert "Mind the" not in client_of(ann).get("/studies/pets/guideline/1/").text
    label(bob, case, "1.1")
    assert sorted(Label.objects.values_list("guideline_version", flat=True)) == [1, 2]

    stale = client.post(url, fields | {"rules": "Something else."})
    assert "while the page was open" in stale.text
    assert "Something else." in stale.text


@pytest.mark.parametrize("cases", [3, 60])
def test_the_main_pages_take_a_fixed_number_of_queries(
    study, ann, bob, judy, client_of, django_assert_max_num_queries, cases
):
    *disputed, last = add_cases(study, cases)
    for case in disputed:
        label(ann, case, "1.1"), label(bob, case, "3.1")
    # Going round from the end of the queue to its start takes more.
    first = min(disputed, key=lambda case: case.queue_position)
    annotator, adjudicator = client_of(ann), client_of(judy)
    for client, url, queries in [
        (annotator, LABEL, 24),
        (annotator, "/studies/pets/my-labels/", 10),
        (adjudicator, "/studies/pets/inbox/", 11),
        (adjudicator, first.get_absolute_url(), 29),
    ]:
        with django_assert_max_num_queries(queries):
            assert client.get(url).status_code == 200
    with django_assert_max_num_queries(40):
        assert save(annotator, ann, f"{LABEL}{last.public_id}/").status_code == 200
    assert not Seat.objects.exclude(lease_expires_at=None).exists()


def test_nothing_extracted_and_not_recorded_read_differently():
    def page(memories):
        each = record(trace=record().trace.model_dump() | {"memories": memories})
        return render_to_string("trace/columns.html", {"columns": Columns(each, aids=True)})

    assert ("Nothing extracted" in page([]), "Not recorded" in page([])) == (True, False)
    assert ("Nothing extracted" in page(None), "Not recorded" in page(None)) == (False, True)


@pytest.mark.parametrize("name", TRACES)
def test_every_real_case_renders_with_no_entry_out_of_reach(name):
    for each in read_traces(real_file(name)):
        context = {"case": each, "columns": Columns(each, aids=True), "citing": True}
        assert "Reference" in render_to_string("trace/question.html", context)
        page = render_to_string("trace/columns.html", context)
        reached = set(" ".join(re.findall(r'data-refs="([^"]*)"', page)).split())
        # A memory's card stands for its first event, and a merged chain for those of its repeats.
        for card in (card for group in context["columns"].chains for card in group.entries):
            steps = {ref.split(".")[1] for ref in reached if ref.startswith(f"{card.refs[0]}.")}
            reached |= {f"{ref}.{step}" for ref in card.refs for step in {"1", *steps}}
        assert reached >= each.trace.entries().keys()


def test_the_whole_memory_folds_updates_only_where_they_miss_the_search(study, ann, client_of):
    events = [{"operation": "add", "text": "Ann has a greyhound"}] + [
        {"operation": "update", "text": f"Ann has a greyhound and {number} cats"}
        for number in range(2, 6)
    ]
    [case] = add_cases(study, [record(trace={"memories": [{"id": "a", "events": events}]})])
    client, address = client_of(ann), f"/studies/pets/cases/{case.public_id}/memory/"
    client.get(LABEL)
    whole, searched = client.get(address).text, client.get(address, {"q": "greyhound"}).text
    assert ("4 changes" in whole, "other update" in whole) == (True, False)
    assert "4 other updates" in searched
