import re
from hashlib import sha256
from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from annotations.core.importing.inputs import InputFile
from annotations.models import Release, Source, Study
from annotations.selectors.agreement import mark_agreements, rounds_of
from annotations.selectors.gold import gold_progress, gold_rows
from annotations.selectors.records import load_records
from annotations.services.decisions import reopen_case
from annotations.services.discussion import read_discussion
from annotations.services.imports.trace_sets import SetChoice
from annotations.services.imports.traces import import_traces
from annotations.services.releases import create_release
from annotations.services.rounds import RELABEL, open_round, set_aside
from annotations.services.settings import change_settings
from annotations.services.studies import revise_guideline
from tests.builders import add_cases, decide, label, member, probe, record
from tests.settled import csv_rows, export


@pytest.fixture
def settled(study, ann, bob, judy):
    """Gold that is unanimous, adjudicated, a consensus and agreed afresh, and four without."""
    cases = add_cases(study, 8)
    said = ["1.1 1.1", "1.1 2.3", "2.3 3.1", "4.1 4.1", "2.1 2.1", "1.2 correct", "3.1", ""]
    for case, outcomes in zip(cases, said, strict=True):
        for person, outcome in zip((ann, bob), outcomes.split(), strict=False):
            label(person, case, outcome, note="Ask BOB.")
    decide(judy, cases[1], "4.3", "Neither bob nor Judy's first thought.")
    read_discussion(access=bob, case=cases[2])
    label(bob, cases[2], "2.3")
    for case in cases[3:5]:
        reopen_case(access=judy, case=case, rationale="Look again.")
    for person in (ann, bob):
        label(person, cases[3], "4.1", note="Still so.")
    return cases


def files_of(release):
    with ZipFile(BytesIO(release.archive)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def copy_of(study, tmp_path, *options):
    call_command("release", study.slug, "v1", *options, stdout=StringIO())
    export(study.slug, "--release", "v1", "-o", path := tmp_path / "v1.zip")
    call_command("import_release", "copy", path, stdout=StringIO())
    return Study.objects.get(slug="copy")


def figures(study):
    study.refresh_from_db()
    gold = [
        (row.trace_set, row.source_key, row.label, row.resolution, row.stance, row.factors)
        for row in gold_rows(study)
    ]
    rounds = [(each.name, each.agreement, mark_agreements(each)) for each in rounds_of(study)]
    return gold, rounds, gold_progress(study)


@pytest.mark.parametrize("options", [[], ["--without-traces"]])
def test_an_archive_gives_the_same_gold_and_agreement(study, settled, tmp_path, options):
    others = [record("q1", response="A cat."), record("q2", response="", error="Timed out")]
    import_traces(study="pets", inputs=[InputFile("other.jsonl", others)], into=SetChoice("other"))
    copy = copy_of(study, tmp_path, *options)

    assert figures(copy) == figures(study)
    assert [(row.label, row.resolution, bool(row.adjudicator)) for row in gold_rows(copy)] == [
        ("1.1", "unanimous", False),
        ("4.3", "adjudicated", True),
        ("2.3", "consensus", False),
        ("4.1", "consensus", False),
    ]
    assert rounds_of(copy)[0].agreement.by_stage.raw.value == 0.5
    assert bool(load_records([copy.cases.first()])[0].trace.memories) == (not options)


def test_rounds_keep_their_agreement_whatever_became_of_their_labels(
    study, settled, ann, bob, rhea, tmp_path
):
    read_discussion(access=ann, case=settled[5])
    open_round(study=study, name="-main", relabel=RELABEL["disputed"])
    cleo = member(study, "cleo", "annotator")
    for case in settled[4:6]:
        label(ann, case, "2.1")
        label(cleo, case, "2.1")
    set_aside(access=rhea, annotator=bob.user, reason="bob was hasty.")
    open_round(study=study, name="last")
    copy = copy_of(study, tmp_path)

    assert figures(copy) == figures(study)
    assert [(each.name, each.cases) for each in rounds_of(copy)] == [
        ("1", 6),
        ("-main", 1),
        ("last", 0),
    ]
    files = files_of(study.releases.get())
    assert len(csv_rows(files["labels-sent-back.csv"].decode())) == 4
    assert b"bob" not in files["data-card.md"]


def test_probes_and_any_number_of_labels_come_through(study, ann, bob, rhea, tmp_path):
    change_settings(access=rhea, labels_per_case=3)
    cases = add_cases(study, [probe(f"p{n}", "It depends.") for n in range(4)])
    for case in cases[:3]:
        for person in (ann, bob, member(study, f"cleo{case.pk}", "annotator")):
            label(person, case, "1.1", stance="biased", factors=["stale_claim"])
    label(ann, cases[3], "1.1")
    label(bob, cases[3], "1.1", stance="other")
    read_discussion(access=ann, case=cases[3])
    label(ann, cases[3], "1.1", stance="other")
    change_settings(access=rhea, labels_per_case=1)
    assert figures(copy_of(study, tmp_path, "--without-traces")) == figures(study)


def test_gold_without_any_label_comes_through(study, judy, tmp_path):
    decide(judy, add_cases(study, 2)[0], "1.1")
    assert [row.label for row in gold_rows(copy_of(study, tmp_path))] == ["1.1"]


def test_an_archive_names_nobody_and_lists_its_hashes(study, settled, rhea):
    text = study.guidelines.latest().text.model_copy(update={"rules": "In doubt, ask Rhea."})
    revise_guideline(access=rhea, text=text, based_on=1)
    member(study, "a", "annotator")
    source = {"kind": "labels", "name": "FromJudyK.csv", "sha256": "1a" * 32, "published": True}
    Source.objects.create(study=study, **source)
    files = files_of(create_release(study=study, name="v1"))

    whole = b"\n".join(files.values()).decode()
    assert not re.findall(r"(?i:bob|judy|rhea)|\bann\b", whole)
    assert "Neither [name] nor [name]'s first thought." in files["gold.csv"].decode()
    assert "In doubt, ask [name]." in files["guideline.md"].decode()
    assert text.decision_path in files["guideline.md"].decode()
    assert "1a" * 32 in files["data-card.md"].decode()
    assert sha256(files["gold.csv"]).hexdigest() in files["data-card.md"].decode()
    assert files.pop("SHA256SUMS").decode().splitlines() == [
        f"{sha256(content).hexdigest()}  {name}" for name, content in files.items()
    ]


def test_names_are_found_as_people_write_them(study, judy):
    member(study, "mark.lee@example.org", "annotator")
    decide(judy, add_cases(study)[0], "1.1", "Mark, JUDY_2 and Lee mark Leeds, for Example.")
    [row] = csv_rows(files_of(create_release(study=study, name="v1"))["gold.csv"].decode())
    assert row["rationale"] == "[name], [name]_2 and [name] mark Leeds, for Example."


def test_page_and_api_send_what_was_frozen(study, settled, judy, rhea, client_of, api_of):
    release = create_release(study=study, name="v1")
    formats = [["--format", name] for name in ("jsonl", "memeval")] + [["--pseudonymise"]]
    before = [export("pets", "--release", "v1", *each) for each in formats]
    decide(judy, settled[0], "4.3")
    add_cases(study, [probe()], trace_set="probes")

    assert [export("pets", "--release", "v1", *each) for each in formats] == before
    sent = client_of(rhea).get(reverse("export", args=["pets"]) + "?release=v1&format=zip")
    assert sha256(sent.getvalue()).hexdigest() == release.archive_sha256
    sent = api_of(rhea).get("/api/v1/studies/pets/releases/v1/archive.zip")
    assert sha256(sent.getvalue()).hexdigest() == release.archive_sha256


def test_what_is_no_whole_archive_is_refused_and_leaves_nothing(study, settled, tmp_path):
    files, path = files_of(create_release(study=study, name="v1")), tmp_path / "v1.zip"
    without_labels = {name: content for name, content in files.items() if name != "labels.csv"}
    for slug, members, cause in (
        ("copy", files | {"gold.csv": b"study"}, "gold.csv: it has changed"),
        ("copy", without_labels, "no item named 'labels.csv'"),
        ("copy", {"gold.csv": b""}, "not a whole release archive"),
        ("pets", files, "already exists"),
    ):
        with ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        with pytest.raises(CommandError, match=cause):
            call_command("import_release", slug, path)
    assert Study.objects.count() == 1


def test_only_a_whole_release_that_has_one_gives_an_archive(study, settled, tmp_path):
    Release.objects.create(
        study=study,
        name="old",
        guideline_version=1,
        cases=0,
        card={},
        without_gold={},
        pseudonyms={},
    )
    for options, cause in (([], "Name one"), (["--release", "old"], "older than archives")):
        with pytest.raises(CommandError, match=cause):
            export("pets", *options, "-o", tmp_path / "v1.zip")
