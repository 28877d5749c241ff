"""From files to figures, in Chromium, against a real server with its own worker."""

import csv
import hashlib
import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.chromium import sign_in, type_keys
from tests.builders import PASSWORD, record
from tests.real_data import MEM0_4O, real_file


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go_to(page, name):
    page.get_by_role("navigation", name="Study").get_by_role("link", name=name, exact=True).click()


def label_in_turn(page, *codes):
    for done, code in enumerate(codes, 1):
        page.locator("[data-case]").wait_for()
        type_keys(page, f"{code} Enter")
        expect(page.locator(".progress b")).to_have_text(str(done))


def argue(page, code, why):
    page.get_by_role("heading", name="Positions").wait_for()
    page.wait_for_load_state()
    type_keys(page, f"{code} n")
    page.keyboard.type(why)
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")


def download(page, link):
    with page.expect_download() as pending:
        page.get_by_role("link", name=link, exact=True).click()
    return pending.value.path().read_bytes()


def rows_of(content):
    return list(csv.DictReader(content.decode("utf-8-sig").splitlines(keepends=True)))


@pytest.fixture
def lead(installation, new_page):
    """The page of the one person who was added from the shell."""
    installation.hash_quickly()
    installation.run("add_user", "lead", "--admin", "--password-stdin", stdin=PASSWORD)
    page = new_page(installation.serve().url)
    sign_in(page, "lead")
    return page


@pytest.fixture
def invited(lead, new_page):
    def join(name, role):
        go_to(lead, "Team")
        for each in ("Annotator", "Adjudicator"):
            lead.get_by_label(f"{each}:").set_checked(each == role)
        press(lead, "Create invitation link")
        link = lead.locator("#secret").input_value()
        page = new_page(link.partition("/accounts/")[0])
        page.goto(link)
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password confirmation").fill(PASSWORD)
        press(page, "Create account and join")
        page.wait_for_url("**/studies/**")
        return page

    return join


def start_study(lead, traces):
    lead.get_by_role("link", name="New study").click()
    lead.get_by_label("Name", exact=True).fill("Pilot")
    press(lead, "Create study")
    go_to(lead, "Import")
    lead.locator("[type=file]").set_input_files(traces)
    press(lead, "Upload and preview")
    press(lead, "Import")
    lead.get_by_role("link", name="Go to the dashboard").wait_for()


def test_real_traces_go_through_a_dispute_to_the_csv_and_a_stage_match(lead, invited):
    start_study(lead, real_file(MEM0_4O))
    codes = ["0", "1 1", "4 2", "0", "0", "1 1", "3 1", "0"]
    label_in_turn(invited("ann", "Annotator"), *codes, "2 3")
    label_in_turn(invited("bob", "Annotator"), *codes, "4 1")
    judy = invited("judy", "Adjudicator")
    judy.locator("[data-row]").click()
    argue(judy, "2 3", "The update lost it.")

    go_to(lead, "Gold")
    rows = rows_of(download(lead, "Download gold CSV"))
    [decided] = [row for row in rows if row["resolution"] != "unanimous"]
    assert (len(rows), decided["label"], decided["adjudicator"]) == (9, "2.3", "judy")
    assert (decided["annotator_labels"], decided["rationale"]) == (
        "ann:2.3|bob:4.1",
        "The update lost it.",
    )

    lead.goto("/admin/diagnostics/run/add/")
    press(lead, "Start run")
    scored = sum(row["category"] != "adversarial" for row in rows)
    stage_match = lead.locator("dt:text-is('Stage Match') + dd")
    figure = re.compile(rf"\d\.\d%\s*[\d.]+–[\d.]+\D+\d/{scored}\b")
    expect(stage_match).to_contain_text(figure, timeout=60_000)


def test_an_empty_study_reaches_a_release_by_consensus_and_adjudication(lead, invited, tmp_path):
    traces = tmp_path / "traces.jsonl"
    traces.write_text("".join(f"{json.dumps(record(key).model_dump())}\n" for key in "ab"))
    start_study(lead, traces)
    ann, bob = invited("ann", "Annotator"), invited("bob", "Annotator")
    label_in_turn(ann, "1 1", "1 1")
    label_in_turn(bob, "2 3", "2 3")

    go_to(ann, "Inbox")
    press(ann, "Open the next")
    ann.get_by_label("Comment").fill("Was the breed ever stored?")
    with ann.expect_navigation():
        press(ann, "Comment")
    expect(ann.get_by_role("listitem").last).to_contain_text("Was the breed ever stored?")
    argue(ann, "2 3", "It was.")
    expect(ann.get_by_role("complementary")).to_contain_text("consensus")
    judy = invited("judy", "Adjudicator")
    judy.locator("[data-row]").click()
    argue(judy, "2 3", "The update lost it.")

    go_to(lead, "Gold")
    lead.get_by_label("Name", exact=True).fill("v1")
    press(lead, "Freeze release")
    lead.wait_for_url("**/releases/v1/")
    card = lead.locator("main").inner_text()
    go_to(lead, "Gold")
    content = download(lead, "CSV")
    assert hashlib.sha256(content).hexdigest() in card
    assert sorted((row["resolution"], row["annotator_labels"]) for row in rows_of(content)) == [
        ("adjudicated", "ann:1.1|bob:2.3"),
        ("consensus", "ann:1.1|bob:2.3"),
    ]
