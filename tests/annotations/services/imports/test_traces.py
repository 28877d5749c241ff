import pytest

from annotations.core.errors import BadFile, Refused
from annotations.core.importing.inputs import InputFile
from annotations.core.importing.labels import LabelRow
from annotations.core.labelling.assessment import Assessment
from annotations.core.trace import Trace
from annotations.models import Case, Seat, Source, StoredTrace, Study, Tally, TraceSet
from annotations.selectors.records import load_record
from annotations.services.imports import traces
from annotations.services.imports.labels import import_labels
from annotations.services.imports.trace_sets import SetChoice
from tests.builders import record

pytestmark = pytest.mark.django_db

BAD = BadFile("a.jsonl", "line 9, field question", "it is missing or null")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(traces, "BATCH_CASES", 2)


def take(*entries, name="a.jsonl", **options):
    return traces.import_traces(study="pets", inputs=[InputFile(name, entries)], **options)


def rows():
    tables = (Study.objects, TraceSet.with_hidden, Source.objects, Case.with_hidden, Seat.objects)
    return [list(table.values()) for table in (*tables, StoredTrace.objects, Tally.objects)]


def label_without_trace(**fields):
    known = record("q1")
    fields = {"question": known.question, "response": known.response} | fields
    row = LabelRow(Assessment(outcome="2.3"), source_key="q1", **fields)
    import_labels(study="pets", inputs=[InputFile("labels", [row])], create_missing=True)


def test_records_become_cases_in_order_with_seats_and_whole_traces():
    records = [record(key) for key in "cab"]
    assert take(*records).added == 3
    assert [load_record(case) for case in Case.objects.order_by("pk")] == records
    assert (Seat.objects.count(), Tally.objects.get().open) == (6, 3)


def test_importing_again_under_another_name_changes_nothing():
    take(record("a"), record("b"))
    before = rows()
    report = take(record("a"), record("b"), name="copy.jsonl")
    assert (report.added, report.unchanged, rows()) == (0, 2, before)


@pytest.mark.parametrize("dry_run", [False, True])
def test_repeats_within_an_import_count_alike_in_any_batch(dry_run):
    a, other = record("a"), record("a", response="A cat.")
    report = take(a, a, record("b"), a, other, dry_run=dry_run, skip_invalid=True)
    assert (report.added, report.unchanged, report.conflicting) == (2, 2, 1)


def test_a_key_that_another_part_uses_for_another_question_is_another_case():
    assert take(record("a"), record("a", question="Where?")).added == 2


@pytest.mark.parametrize(
    ("change", "named"),
    [({"response": "A cat."}, "response"), ({"trace": Trace(retrieved=())}, "trace")],
)
def test_a_changed_case_refuses_the_whole_import(change, named):
    take(record("a"))
    before = rows()
    with pytest.raises(Refused, match=f"a.jsonl: record a: conflict.* another {named}"):
        take(record("b"), record("c"), record("a", **change))
    assert rows() == before


def test_a_refused_first_import_leaves_no_study():
    with pytest.raises(BadFile, match="line 9"):
        take(record("a"), record("b"), record("c"), BAD)
    assert not any(rows())


def test_a_bad_second_file_keeps_the_first_out():
    inputs = [InputFile("good", [record("a")]), InputFile("bad", [BAD])]
    with pytest.raises(BadFile):
        traces.import_traces(study="pets", inputs=inputs)
    assert not any(rows())


def test_skipping_reports_what_it_leaves_out():
    report = take(record("a"), BAD, skip_invalid=True)
    assert (report.added, report.invalid, report.problems) == (1, 1, [str(BAD)])


def test_an_import_writes_in_short_turns_while_others_are_writing(monkeypatch):
    written = []
    monkeypatch.setattr(traces, "CASES_A_TURN", 1)
    monkeypatch.setattr(traces, "others_commits", object)
    monkeypatch.setattr(traces, "give_way", lambda: written.append(Case.with_hidden.count()))
    assert take(*map(record, "abcde")).added == 5
    assert (written, StoredTrace.objects.count()) == ([1, 3], 5)


def test_a_dry_run_writes_nothing():
    assert take(record("a"), dry_run=True).added == 1
    assert not any(rows())


def test_nothing_shows_while_an_import_is_under_way(study):
    seen = []

    def entries():
        yield from map(record, "abc")
        seen.extend([Case.with_hidden.count(), study.cases.count(), study.trace_sets.count()])

    traces.import_traces(study="pets", inputs=[InputFile("a", entries())])
    assert seen == [2, 0, 0]


@pytest.mark.parametrize(
    "known", [{}, {"category": "single-hop", "reference_answer": "A greyhound"}]
)
def test_a_trace_fills_in_a_case_that_came_with_a_label(known):
    label_without_trace(**known)
    assert take(record("q1")).filled == 1
    case = Case.objects.get()
    assert (load_record(case), case.gold.outcome) == (record("q1"), "2.3")
    assert case.reference_answer == "A greyhound"
    assert list(Tally.objects.values_list("category", "open", "gold")) == [("single-hop", 0, 1)]


def test_a_trace_of_another_response_does_not_fill_in_a_case():
    label_without_trace(response="A cat.")
    with pytest.raises(Refused, match="another response"):
        take(record("q1"))


def test_a_trace_fills_in_a_record_that_had_none_only_if_the_import_ends_well():
    bare = record("a", trace=Trace(), biased_answer="A poodle")
    take(bare)
    with pytest.raises(BadFile):
        take(record("a"), record("b"), BAD)
    assert load_record(Case.objects.get()) == bare
    take(record("a"))
    assert load_record(Case.objects.get()) == record("a", biased_answer="A poodle")
    assert take(bare).unchanged == 1


def test_the_options_and_then_the_records_describe_the_set():
    setup = {"system": "from the file", "base_model": "small"}
    take(record(setup=setup), into=SetChoice("run", "Notebook", "zero-shot", "g"))
    described = TraceSet.objects.values_list("name", "system", "base_model", "condition", "group")
    assert described.get() == ("run", "Notebook", "small", "zero-shot", "g")


def test_new_cases_of_another_system_are_kept_out_of_a_set():
    take(record("a"), into=SetChoice(system="Notebook"))
    with pytest.raises(Refused, match="a set of their own"):
        take(record("b"), into=SetChoice(system="Ledger"))
    assert Case.with_hidden.count() == 1
