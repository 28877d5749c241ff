import pytest
from django.contrib.auth.models import User
from django.core.management import call_command

from annotations.core.errors import Refused
from annotations.core.importing.inputs import InputFile
from annotations.core.importing.labels import LabelRow
from annotations.core.labelling.assessment import Assessment
from annotations.models import Gold, HistoryEntry, Label, Source
from annotations.services.decisions import reopen_case
from annotations.services.imports.labels import import_labels
from annotations.services.seats import claim_next_case
from annotations.services.studies import create_study
from tests.builders import add_cases, decide, label, member, record


def row(key="q1", outcome="2.3", **fields):
    return LabelRow(Assessment(outcome=outcome), source_key=key, place=f"row {key}", **fields)


def take(*rows, **options):
    return import_labels(study="pets", inputs=[InputFile("labels.csv", rows)], **options)


def test_gold_is_imported_once(study):
    add_cases(study, 2)
    assert take(row("q1"), row("q2", "correct")).added == 2
    before = (HistoryEntry.objects.count(), Source.objects.count())
    assert take(row("q1"), row("q2", "correct")).unchanged == 2
    assert (HistoryEntry.objects.count(), Source.objects.count()) == before
    assert set(Gold.objects.values_list("outcome", "resolution")) == {
        ("2.3", "imported"),
        ("correct", "imported"),
    }


def test_other_gold_is_never_overridden(study, judy):
    decide(judy, add_cases(study, 2)[1], "1.1")
    with pytest.raises(Refused, match=r"labels\.csv: row q2: conflict.*1\.1 Missing"):
        take(row("q1"), row("q2"))
    assert Gold.objects.count() == 1
    assert take(row("q1"), row("q2"), skip_invalid=True).conflicting == 1
    assert list(Gold.objects.order_by("pk").values_list("outcome", flat=True)) == ["2.3", "1.1"]


def test_a_reopened_case_stays_open_to_its_adjudicators(study, judy):
    [case] = add_cases(study)
    take(row())
    reopen_case(access=judy, case=case, rationale="The reference is doubtful.")
    with pytest.raises(Refused, match="reopened"):
        take(row())


@pytest.mark.parametrize("labels_per_case", [2, 3])
def test_gold_never_settles_what_annotators_disagree_on(study, ann, bob, labels_per_case):
    study.labels_per_case = labels_per_case
    study.save()
    disputed, half_done = add_cases(study, 2)
    label(ann, disputed, "2.3")
    label(bob, disputed, "1.1")
    label(ann, half_done, "2.3")
    with pytest.raises(Refused, match="row q1: conflict: its annotators disagree"):
        take(row("q1"), row("q2"))
    for dry_run in (True, False):
        report = take(row("q1"), row("q2"), skip_invalid=True, dry_run=dry_run)
        assert (report.added, report.conflicting) == (1, 1)
    assert Gold.objects.get().case == half_done


def test_reopened_gold_with_no_labels_reaches_the_adjudicators(study, judy, client_of):
    case, _ = add_cases(study, 2)
    take(row())
    reopen_case(access=judy, case=case, rationale="The reference is doubtful.")
    colleague = member(study, "jo", "adjudicator")
    still_blind = member(study, "cy", "adjudicator", "annotator")
    inbox = client_of(colleague).get("/studies/pets/inbox/").text
    assert ("(q1)" in inbox, "(q2)" in inbox) == (True, False)
    assert "(q1)" not in client_of(still_blind).get("/studies/pets/inbox/").text
    decide(colleague, case, "1.1")
    assert "(q1)" not in client_of(colleague).get("/studies/pets/inbox/").text


def test_an_annotators_labels_fill_seats_and_settle_like_any_other(study, ann):
    agreed, disputed = add_cases(study, 2)
    label(ann, agreed, "2.3")
    label(ann, disputed, "1.1")
    take(row("q1"), row("q2"), annotator="guest")
    guest = User.objects.get(username="guest")
    assert not guest.has_usable_password()
    assert not guest.memberships.exists()
    assert list(study.cases.order_by("pk").values_list("status", flat=True)) == ["gold", "disputed"]
    assert agreed.seats.filter(annotator=guest, lease_expires_at=None).count() == 1
    assert agreed.history.get(actor=guest).details == {"source": "labels.csv"}


@pytest.mark.parametrize("roles", [[], ["adjudicator"]], ids=["outsider", "adjudicator"])
def test_an_import_gives_no_role_and_says_so(study, roles):
    add_cases(study)
    cy = member(study, "cy", *roles).user
    for dry_run in (True, False):
        [notice] = take(row(), annotator="cy", dry_run=dry_run).notices
        assert "an import gives no role" in notice
        assert ("stays out" in notice) == (not roles)
    assert Label.objects.get().annotator == cy
    assert [each.role for each in cy.memberships.all()] == roles


def test_an_import_takes_no_seat_that_is_filled_or_held(study, ann, bob):
    [case] = add_cases(study)
    label(ann, case, "2.3")
    claim_next_case(access=bob)
    with pytest.raises(Refused, match="seats"):
        take(row(), annotator="guest")
    assert not User.objects.filter(username="guest").exists()
    assert take(row(), annotator="bob").added == 1


def test_an_import_never_changes_a_persons_label(study, ann):
    label(ann, add_cases(study)[0], "1.1")
    with pytest.raises(Refused, match="only ann can change that"):
        take(row(), annotator="ann")
    assert Label.objects.get().outcome == "1.1"


def test_a_key_that_fits_two_cases_needs_the_question_or_the_set(study):
    add_cases(study, [record("q1"), record("q1", question="Where?")])
    with pytest.raises(Refused, match="fits 2 cases, with different questions"):
        take(row())
    add_cases(study, [record("q1", question="Where?")], trace_set="other")
    with pytest.raises(Refused, match="fits 2 cases, in the sets default, other"):
        take(row(question="Where?"))
    take(row(question="Where?"), trace_set="other")
    assert Gold.objects.get().case.trace_set.name == "other"


def test_rows_that_disagree_about_a_case_are_both_left_out(study):
    add_cases(study)
    report = take(row(), row(outcome="1.1"), skip_invalid=True)
    assert (report.added, report.invalid) == (0, 2)


def test_another_systems_labels_are_refused_even_where_a_response_coincides(study):
    add_cases(study, 12)
    rows = [row(f"q{number}", response="A cat.") for number in range(2, 13)]
    with pytest.raises(Refused, match="another system's responses: 11 of 12"):
        take(row(response="A dog."), *rows, skip_invalid=True)
    assert not Gold.objects.exists()


@pytest.mark.parametrize("file_format", ["csv", "jsonl", "xlsx"])
def test_exports_import_into_a_fresh_study(study, ann, bob, judy, tmp_path, file_format):
    records = [record("q1", response="=1+1"), record("q2"), record("q2", question="-Where?")]
    fresh, relabelled = create_study(slug="fresh"), create_study(slug="relabelled")
    cases = add_cases(study, records)
    add_cases(fresh, records, trace_set="renamed")
    add_cases(relabelled, records)
    for person in (ann, bob):
        label(person, cases[0], "4.2", flags=["doubtful_reference"], note="+1", confidence="low")
        label(person, cases[1], "unjudgeable", unjudgeable_reason="ambiguous_question")
    decide(judy, cases[2], "1.1", rationale='=Lost, "early";\n  see m1 ')
    for kind in ("gold", "labels"):
        call_command("export", "pets", kind, "--format", file_format, "-o", tmp_path / kind)
    call_command("import_labels", "fresh", tmp_path / "gold", "--gold")
    for name in ("ann", "bob"):
        call_command("import_labels", "relabelled", tmp_path / "labels", "--annotator", name)

    def gold_of(study):
        gold = Gold.objects.filter(case__study=study).order_by("pk")
        return [
            (g.outcome, g.unjudgeable_reason, g.flags, g.decision.rationale if g.decision else "")
            for g in gold
        ]

    def labels_of(study):
        labels = Label.objects.filter(case__study=study).order_by("case", "annotator")
        return [(each.annotator, each.assessment) for each in labels]

    assert len(gold_of(fresh)) == 3
    assert gold_of(fresh) == gold_of(study)
    assert labels_of(relabelled) == labels_of(study)


def test_a_changed_position_keeps_its_blind_label(study):
    add_cases(study)
    take(row(first=Assessment(outcome="1.1")), annotator="guest")
    assert Label.objects.values_list("blind_outcome", "outcome").get() == ("1.1", "2.3")


def test_a_gold_export_becomes_an_annotators_labels_only_with_a_warning(
    study, judy, tmp_path, capsys
):
    decide(judy, add_cases(study)[0], "1.1")
    call_command("export", "pets", "-o", tmp_path / "gold.csv")
    for slug, whose in (("settled", ["--gold"]), ("labelled", ["--annotator", "guest"])):
        call_command("import_labels", slug, tmp_path / "gold.csv", "--create-cases", *whose)
        warned = "count as guest's blind labels" in capsys.readouterr().err
        assert warned == (slug == "labelled")


def test_reopened_gold_with_no_labels_is_handed_to_annotators(study, judy, ann):
    [case] = add_cases(study)
    take(row())
    assert claim_next_case(access=ann) is None
    reopen_case(access=judy, case=case, rationale="The reference is doubtful.")
    assert claim_next_case(access=ann) == case


def test_a_question_fits_whatever_its_spacing_and_letter_case(study):
    add_cases(study, [record("q1", question="Which pet?")])
    assert take(row(question="which  PET?")).added == 1
