from playwright.sync_api import expect

from diagnostics.models import Run
from tests.browser.chromium import serious_violations
from tests.builders import add_cases
from tests.diagnostics.runs import add_judge, start, work
from tests.scripted_server import ScriptedServer, finds


def test_a_researcher_estimates_starts_and_watches_a_vote_then_reads_a_call(study, rhea, page_of):
    add_cases(study, 2)
    page = page_of(rhea)
    with ScriptedServer(finds("3.1")) as server:
        add_judge(server, prompt_price=2, completion_price=8)
        page.goto("/admin/diagnostics/run/")
        page.get_by_role("link", name="Start a run").click()
        expect(page.get_by_label("Judge 1")).to_be_hidden()
        page.get_by_label("Voting").check()
        expect(page.get_by_role("button", name="Start run")).to_be_hidden()
        for seat in (1, 2):
            page.get_by_label(f"Judge {seat}").select_option("a")
        page.get_by_role("button", name="Estimate").click()
        expect(page.get_by_role("heading", name="Estimate for 2 cases")).to_be_visible()
        page.get_by_role("button", name="Start run").click()
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
        work(Run.objects.get())

    expect(page.get_by_role("button", name="Pause")).to_be_hidden()
    page.get_by_role("link", name="2 of 2 cases").click()
    page.get_by_role("link", name="Which breed").first.click()
    page.get_by_text("a: Retrieval (vote 2)").click()
    expect(page.locator("details[open] > pre")).to_contain_text("Scripted 3.1.")
    assert serious_violations(page) == []


def test_a_runs_page_says_when_the_server_stops_answering(study, rhea, page_of):
    add_cases(study)
    page = page_of(rhea)
    page.goto(start(study).get_absolute_url())
    page.route("**/progress/*", lambda route: route.fulfill(status=503))
    expect(page.get_by_text("The server does not answer")).to_be_visible()
    page.unroute("**/progress/*")
    expect(page.get_by_text("The server does not answer")).to_be_hidden()


def test_enter_spends_nothing_and_extending_shows_an_estimate_first(study, rhea, page_of):
    add_cases(study, 2)
    page = page_of(rhea)
    with ScriptedServer(finds("3.1")) as server:
        add_judge(server, prompt_price=2, completion_price=8)
        run = work(start(study, "single", "a"))
        add_cases(study, 3)
        page.goto(run.get_absolute_url())
        page.get_by_label("Calls at once").fill("3")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Extend to 3 cases").click()
        expect(page.get_by_role("heading", name="Estimate for 3 cases")).to_be_visible()
        assert serious_violations(page) == []
        assert Run.objects.get().case_count == 2
        page.get_by_role("button", name="Extend run").click()
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
    assert Run.objects.values_list("case_count", "concurrency").get() == (5, 3)
