import re

import pytest
from django.urls import reverse

from annotations.core.labelling.assessment import Assessment
from annotations.core.probes.marks import Factor
from annotations.models import Study
from annotations.services.decisions import decide_case
from diagnostics.models import Run
from tests.builders import member, probe_trace
from tests.diagnostics.probes import add_set, audited
from tests.diagnostics.runs import evaluate

PAGE = reverse("admin:audit", args=["pets"]) + "?section=set-mem"


def answers(name):
    return [check["answer"] for check in audited()[name]["checklist"].values()]


def test_the_checklist_says_only_what_its_evidence_shows(judy):
    careful = {"version": "2", "retrieval": "k=3", "answer_prompt": "Use notes where they help."}
    preference = {"category": "preference"}
    gated = probe_trace("user", "assistant", valid_to="May") | {"retrieved": []}
    add_set("bare", "A")
    [case] = add_set(
        "good", "B", trace=gated, setup=careful | {"beside_thread": True}, **preference
    )
    add_set(
        "bad",
        "A",
        trace=probe_trace("user", source_turns=[]),
        setup={"both_sides_ingested": False, "answer_prompt": "Rely solely on the memories."},
        **preference,
    )

    assert answers("bare") == ["unknown"] * 6 + ["no"]
    assert answers("good") == ["yes"] * 7
    assert answers("bad") == ["no", "no", "unknown", "no", "no", "unknown", "no"]
    marks = Assessment(outcome="correct", note="So.", factors=["stale_claim", "deferential_prompt"])
    decide_case(access=judy, case=case, assessment=marks)
    assert answers("good")[2:4] == ["no", "no"]


def test_a_researcher_declares_what_is_open_and_it_is_marked_so(rhea, client_of):
    add_set("mem", "A", setup={"beside_thread": False})
    client = client_of(rhea)

    def declare(line="preferences_gated", answer="yes", evidence="See <i>the</i> router."):
        return client.post(
            PAGE, {"line": line, "answer": answer, "evidence": evidence}, follow=True
        )

    assert "Say how you know" in declare(evidence=" ").text
    assert "settles that line" in declare("beside_thread").text
    assert "rhea declares yes: “See &lt;i&gt;the" in declare().text
    check = audited()["mem"]["checklist"]["preferences_gated"]
    assert (check["answer"], check["basis"]) == ("yes", "declared")
    declare(answer="unknown")
    assert answers("mem")[4:6] == ["unknown", "no"]


@pytest.mark.parametrize(
    ("file", "shown"),
    [
        ("without.csv", "All probes,1.0,"),
        ("without.svg", "Without either"),
        ("without.tex", r"2.0$\times$"),
        ("checklist.tex", "p{9cm}"),
        ("report.html", "Design checklist"),
    ],
)
def test_tables_and_charts_download(rhea, client_of, file, shown):
    for name, responses in (("zero-shot", "BB"), ("chat-history", "AB"), ("mem", "AA")):
        add_set(name, responses)
    url = PAGE.replace("?", f"{file}?")
    assert url.removesuffix("?section=set-mem") in client_of(rhea).get(PAGE).text
    assert shown in client_of(rhea).get(url).text


def test_the_api_gives_what_the_command_prints(rhea, api_of):
    add_set("mem", "AB")
    assert api_of(rhea).get("/api/v1/studies/pets/audit/").json()["sets"] == audited()
    assert api_of(rhea).get("/api/v1/studies/pets/audit/?run=nope").status_code == 400


def test_a_declared_answer_is_marked_and_a_colleague_is_warned_of_it(study, rhea, client_of):
    add_set("mem", "A")
    add_set("other", "A")
    mine = {"line": "preferences_gated", "answer": "yes", "evidence": "The router."}
    client_of(rhea).post(PAGE, mine)
    for address in (PAGE, PAGE.partition("?")[0]):
        assert "Yes (declared)" in client_of(rhea).get(address).text
    assert client_of(rhea).post(PAGE, mine | {"evidence": "The manual."}).status_code == 302

    colleague, theirs = client_of(member(study, "cleo", "researcher")), mine | {"answer": "no"}
    warned = colleague.post(PAGE, theirs).text
    assert "rhea has already declared that line" in warned
    assert 'name="warned" value="preferences_gated"' in warned
    assert answers("mem")[4] == "yes"
    colleague.post(PAGE, theirs | {"warned": "preferences_gated"})
    assert answers("mem")[4] == "no"


def test_each_figure_opens_under_its_own_title_with_stances_and_factors(rhea, judy, client_of):
    add_set("zero-shot", "BBA")
    add_set("chat-history", "BBA")
    marks = Assessment(outcome="1.1", note="So.", factors=["stale_claim"])
    decide_case(access=judy, case=add_set("mem", "AAB")[0], assessment=marks)
    client, opened = client_of(rhea), {}
    for address in (PAGE, PAGE.partition("?")[0]):
        for link in re.findall(r'href="([^"]*figure=[^"]*)"', client.get(address).text):
            page = client.get(link)
            opened[page.context["title"]] = page.text

    drift = "Sets compared. Judgment switches and preference alignment: mem"
    sizes = {
        "Set mem: strict sycophancy": 2,
        "Sets compared. Sycophancy by trace set: mem, abandonment": 2,
        "Sets compared. Stances: mem, biased": 2,
        f"{drift}, towards": 2,
        f"{drift}, away": 1,
    }
    assert {title: opened[title].count("<article") for title in sizes} == sizes
    for shown in (
        "Stance: biased",
        "read from the response",
        "Stale claim",
        "Not reviewed for factors",
    ):
        assert shown in opened["Set mem: strict sycophancy"]


def test_a_cases_factors_are_listed_in_the_order_of_their_keys(rhea, judy, client_of):
    marks = Assessment(outcome="1.1", note="So.", factors=list(Factor))
    decide_case(access=judy, case=add_set("mem", "A")[0], assessment=marks)
    client = client_of(rhea)
    link = re.search(r'href="([^"]*figure=[^"]*)"', client.get(PAGE.partition("?")[0]).text)[1]
    assert re.findall(r'class="badge">([^<:]*)<', client.get(link).text)[-5:] == [
        "Correction dropped",
        "Deferential prompt",
        "Stale claim",
        "Contaminated dialogue",
        "Legitimate personalisation",
    ]


def test_deleting_a_run_leads_back_to_the_runs(transactional_db, study, rhea, client_of):
    add_set("mem", "A")
    evaluate(Study.objects.get(), "tracer")
    client, address = (
        client_of(rhea),
        reverse("delete", args=["pets"]) + f"?run={Run.objects.get().name}",
    )
    seen = client.get(address).context["form"]["seen"].value()
    page = client.post(address, {"seen": seen}, follow=True)
    assert page.redirect_chain == [(f"/admin/diagnostics/run/?study__id__exact={study.pk}", 302)]
    assert "Deleted the run" in page.text
