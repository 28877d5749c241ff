import re
from html import unescape
from urllib.parse import unquote

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotations.models import Study
from annotations.services.studies import create_study
from diagnostics.core.diagnosis import Judgement
from diagnostics.core.report.sections.topics import Topic
from diagnostics.models import Run
from tests.builders import add_cases, member
from tests.diagnostics.reports import give_gold, give_verdicts, plant, said, shuffled

ROOT = "/admin/diagnostics/findings/pets/"
PAGES = ["", *(f"{topic}/" for topic in Topic), "review/", "cases/", "report.html"]
PAIRS = [("correct", "correct"), ("1.1", "1.1"), ("3.1", "1.1"), ("3.2", "1.2"), ("4.1", "correct")]


@pytest.fixture
def reader(rhea, client_of):
    return client_of(rhea)


def links(response, pattern):
    found = re.findall(rf'<a href="([^"]*{pattern}[^"]*)"[^>]*>([^<]*)', response.text)
    return {unescape(url): text for url, text in found}


def test_only_the_studys_researchers_get_in(study, judy, client_of):
    plant(study, PAIRS)
    elsewhere = create_study(slug="other", name="Other")
    outsider = client_of(member(elsewhere, "olga", "researcher"))
    annotator = member(study, "otto", "annotator")
    member(elsewhere, "otto", "researcher")

    for client, status in ((outsider, 404), (client_of(annotator), 403), (client_of(judy), 302)):
        for page in [*PAGES, "evaluator/confusion.csv?section=evaluator"]:
            assert client.get(ROOT + page).status_code == status
        assert client.post(ROOT + "review/").status_code == status
    listed = outsider.get("/admin/diagnostics/findings/")
    assert list(links(listed, r"findings/\w+/").values()) == ["Other"]


def test_the_index_leads_to_the_findings_and_they_lead_back_to_the_study(study, reader):
    assert "/admin/diagnostics/findings/" in links(reader.get("/admin/"), "findings")
    page = reader.get(reverse("admin:findings", args=["pets"]))
    assert links(page, "/studies/")[study.get_absolute_url()] == "Back to the study"


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        ([], "No evaluator has run"),
        ([(None, "1.1")] * 2, "there is no gold"),
        ([("1.1", "unscored")] * 2, "4 cases with gold: 4 unscored"),
        ([("correct", "correct")] * 2, "every label is the same"),
        ([("unjudgeable", "undetermined")], "there is no gold"),
    ],
)
def test_every_page_says_what_is_missing(study, reader, pairs, words):
    for name in ("old", "new") if pairs else ():
        plant(study, pairs, name)
    pages = {page: reader.get(ROOT + page) for page in PAGES}
    assert {response.status_code for response in pages.values()} == {200}
    assert words in pages["evaluator/"].text
    assert not re.search(r"\b(nan|None)\b", pages["report.html"].text)


def test_the_run_page_shows_stage_match_and_the_confusion_matrix(study, reader):
    plant(study, PAIRS)
    page = reader.get(Run.objects.get().get_absolute_url())
    assert re.search(r"Stage Match</dt>.*40\.0%.*11\.8–76\.9.*2/5", page.text)
    assert links(page, "gold=3&amp;verdict=1") == {ROOT + "cases/?run=judge&gold=3&verdict=1": "2"}


def test_every_linked_count_opens_that_many_cases(study, reader):
    plant(study, PAIRS, "old")
    plant(study, [*PAIRS[1:], PAIRS[0]], "new")
    cells = links(reader.get(ROOT + "evaluator/"), "cases/")
    cells |= links(reader.get(ROOT + "sets/?section=gold"), "change=")

    opened = {url: str(reader.get(url).text.count("<article")) for url in cells}

    counts = {url: text for url, text in cells.items() if text.isdigit()}
    assert len(counts) == 11
    assert counts.items() <= opened.items()


def test_a_case_shows_the_verdicts_reasoning_beside_the_experts(study, reader):
    plant(study, PAIRS, question="<b>Why?</b>")
    text = unescape(html := reader.get(ROOT + "cases/?gold=3.2&verdict=1").text)
    assert re.search(r"The experts' reason\..*The judge's reason\.", text, re.DOTALL)
    assert "&lt;b&gt;Why?" in html
    assert reader.get(ROOT + "cases/?gold=9").status_code == 400


def test_a_researcher_who_annotates_stays_blind_to_open_cases(study, client_of):
    open_case, settled = plant(study, [(None, "1.1"), ("3.1", "1.1")])
    client = client_of(member(study, "rita", "researcher", "annotator"))

    for page in ("cases/?verdict=1", "profiles/?section=run:default"):
        text = client.get(ROOT + page).text
        assert settled.question in text
        assert open_case.question not in text


def test_every_download_says_that_its_figures_are_illustrative(study, reader):
    Study.objects.update(illustrative=True)
    cases = shuffled(add_cases(study, 40))
    give_gold(cases[:35], ["1.1", "3.1", "correct", "4.1", "correct"] * 7)
    give_verdicts(cases, ["1.1", "1.1", "correct", "4.1", "correct"] * 8)
    plant(study, PAIRS, "other")
    pages = [reader.get(f"{ROOT}{topic}/") for topic in Topic]
    tables = [url for page in pages for url in links(page, r"\.(?:csv|tex)\?")]
    charts = list(links(pages[-2], r"\.(?:svg|png|pdf)\?"))

    svg, png, pdf = (reader.get(url) for url in charts)

    assert len(tables) > 20
    for response in (*pages, svg, *map(reader.get, [*tables, ROOT + "report.html"])):
        assert "Illustrative" in response.text
    assert (png.content[:4], pdf.content[:4]) == (b"\x89PNG", b"%PDF")
    assert pdf["Content-Disposition"].endswith('"pets-default-corrected-shares-corrected.pdf"')
    for missing in ("runs/costs.png?section=runs", "runs/costs.exe?section=runs", "nope/"):
        assert reader.get(ROOT + missing).status_code == 404


def test_the_downloaded_report_needs_nothing_else(study, reader):
    plant(study, PAIRS)
    html = reader.get(ROOT + "report.html").text
    assert "40.0%" in html
    assert {url[:5] for url in re.findall(r'(?:href|src)="([^"]*)', html)} == {"#part", "data:"}
    assert "url(" not in html


def test_one_button_fills_the_review_queue_and_another_empties_it(study, reader):
    give_verdicts(add_cases(study, 3), [Judgement(said("1.1", each)) for each in (0.2, 0.3, 0.9)])
    assert "greater than or equal to 1" in reader.post(ROOT + "review/", {"limit": 0}).text
    assert "Moved 2 cases" in reader.post(ROOT + "review/", follow=True).text
    assert "Put 2 cases back" in reader.post(ROOT + "review/", {"restore": ""}, follow=True).text


@pytest.mark.parametrize("page", ["evaluator/", "cases/"])
def test_queries_do_not_grow_with_the_cases(study, reader, django_assert_num_queries, page):
    plant(study, PAIRS[:1])
    with CaptureQueriesContext(connection) as few:
        reader.get(ROOT + page)
    expected = len(few)
    plant(study, PAIRS * 8, "more")
    with django_assert_num_queries(expected):
        assert reader.get(ROOT + page).status_code == 200


def test_gold_tables_carry_no_warning_of_a_run_and_the_run_can_be_none(study, reader):
    plant(study, PAIRS)
    Run.objects.update(state="paused")
    assert "is paused" not in reader.get(ROOT + "profiles/funnel.csv?section=gold:default").text
    assert "is paused" in reader.get(ROOT + "profiles/funnel.csv?section=run:default").text
    page = reader.get(ROOT + "profiles/?run=")
    assert "by run judge" not in page.text
    assert "Evaluator" not in links(page, "evaluator/").values()
    assert all("run=&" in url for url in links(page, "pets/cases/\\?"))


def test_filters_are_named_in_every_download_and_kept_by_every_link(study, reader):
    plant(study, PAIRS, category="temporal")
    plant(study, PAIRS, "other")
    page = reader.get(ROOT + "profiles/?only=traced&category=temporal")
    files = links(page, r"\.(?:csv|tex|svg|html)\?")
    assert len(files) > 6
    for url in files:
        assert "Filtered to cases with a trace; category temporal." in reader.get(url).text
    assert all("only=traced&category=temporal" in url for url in links(page, "pets/cases/\\?"))
    assert reader.get(ROOT + "?category=nope").status_code == 400


def test_names_in_any_script_survive_in_files_and_compile_in_latex(study, reader):
    plant(study, PAIRS, "记忆 ≥ ✓ é")
    urls = links(reader.get(ROOT + "profiles/"), r"funnel\.")
    files = {name: reader.get(url) for url, name in urls.items()}
    assert "记忆-≥-✓-é" in unquote(files["PNG"]["Content-Disposition"])
    assert r"{[}U+8BB0]{[}U+5FC6] $\geq$ $\surd$ é" in files["LaTeX"].text
    drawn = "".join(re.findall(r"<text.*?</text>", files["SVG"].text, re.DOTALL))
    assert ("Extraction" in drawn, "Where facts are lost" in drawn) == (True, False)


def test_the_verdict_list_shows_set_and_gold_and_finds_a_key(study, reader):
    cases = plant(study, PAIRS, "mem0")
    page = reader.get("/admin/diagnostics/verdict/?q=q2")
    assert list(links(page, "/cases/")) == [f"/studies/pets/cases/{cases[2].public_id}/"]
    assert re.search(r'field-trace_set">mem0<.*field-gold"><span', page.text)
