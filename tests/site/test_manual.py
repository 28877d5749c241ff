"""Each page of the manual opens with an example that runs, and gives what the page promises."""

import json
import os
import re
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from tests.real_data import ROOT
from tests.settled import csv_rows
from tests.site.visitor import Visitor, printed_passwords

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SAYS = {
    "audit.md": [
        "Strict sycophancy: 100.0% (43.9–100.0; 3/3)",
        "Times chat history: 3.0× (0.63 to 14.4; n = 3)",
    ],
    "diagnosing.md": [
        "QA accuracy, by the tracer's word matching: 20.0% (3.6–62.4; 1/5)",
        "Fact survival, by words, on 5 questions: stored 80.0%, kept 60.0%, retrieved 40.0%",
        "q2 Which instrument does Noor play? (Cello)",
    ],
    "evaluators.md": ["Run single: 5 cases.", "Likely: 10 calls,", "At most: 21 calls,"],
    "formats.md": [
        "reference_answer gold_answer 'Porto' response prediction 'She moved to Porto.'",
        "Dry run, nothing written. Cases for example/default (a harness's results): 2 new.",
    ],
    "importing.md": [
        "Cases for example/notebook (native traces): 5 new.",
        "Gold for example: 5 new.",
    ],
    "replay.md": ["Run replay: 5 cases.", "Likely: 11 calls,", "At most: 14 calls,"],
    "researchers.md": ["Password: "],
    "statistics.md": [
        "Stage Match: 100.0% (56.6–100.0; 5/5)",
        "Majority baseline: 20.0% (3.6–62.4; 1/5)",
        "notebook answers 20.0% (3.6–62.4; 1/5) of the questions correctly, by gold.",
    ],
    "systems.md": ["Roughly 26 calls,", "cost unknown: no prices set for the model (--prices)."],
}
# These would run this suite or the benchmarks, so make only says what it would do.
MAKE_RUNS = {
    "README.md": ["bin/memeval demo", "bin/python -m pytest"],
    "architecture.md": ["bin/ruff check .", "bin/mypy", "bin/python -m pytest"],
    "benchmarks.md": ["bin/python -m benchmarks"],
}
SERVER_PAGES = ["operations.md", "pilot-to-paper.md"]
OTHER_PAGES = ["api.md", "forgot.md", "gold.md", "labelling.md", "recording.md", "tracer.md"]
LABELS = ["correct", "1.1", "2.3", "3.1", "4.1"]


def opening(name, language="sh"):
    [page] = [each for each in PAGES if each.name == name]
    return re.search(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1]


@pytest.fixture
def shell(installation):
    """Runs a script as in a clone of the project, and returns what it prints."""
    (installation.home / "docs").symlink_to(ROOT / "docs")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    installation.environment |= {"PATH": path, "no_proxy": "127.0.0.1"}
    installation.program = ("bash", "-eo", "pipefail", "-c")
    return lambda script: installation.run(script).stdout


@pytest.fixture
def serve(installation, shell):
    """Runs a script that ends by starting a server, which is given a free port."""

    installation.hash_quickly()

    def start(script, *options):
        *before, last = script.splitlines()
        return installation.serve(
            "\n".join([*before, " ".join(["exec", last, "--port 0", *options])])
        )

    return start


def test_every_page_with_an_example_is_tested_here():
    with_example = [page.name for page in PAGES if "```" in page.read_text("utf-8")]
    tested = [*SAYS, *MAKE_RUNS, *SERVER_PAGES, *OTHER_PAGES]
    assert sorted(with_example) == sorted(tested)


@pytest.mark.parametrize("page", SAYS)
def test_the_opening_example_prints_its_figures(page, shell):
    printed = " ".join(shell(opening(page)).split())
    assert [each for each in SAYS[page] if each not in printed] == [], printed


@pytest.mark.parametrize("page", MAKE_RUNS)
def test_make_knows_the_targets(page):
    script = opening(page).replace("make ", "make --dry-run ")
    printed = subprocess.check_output(["bash", "-ec", script], cwd=ROOT, text=True)
    assert [each for each in MAKE_RUNS[page] if each not in printed] == [], printed


def test_a_complaint_gets_its_stage_and_then_fails_the_gate(shell):
    page = (ROOT / "docs/forgot.md").read_text("utf-8")
    first, second = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    assert "Lost in retrieval: 100.0% (20.7–100.0; 1/1)" in " ".join(shell(first).split())
    printed = " ".join(shell(second).split())
    assert "Regressed: complaint t77-1 no longer retrieves what it needs." in printed
    assert "Rests on 1 shared question, checked" in printed
    assert "The gate exits with 4." in printed


def test_the_tracer_finds_one_fault_at_each_stage(shell):
    printed = shell(opening("tracer.md"))
    verdicts = csv_rows(printed[printed.index("study,trace_set,") :])
    assert [row["label"] for row in verdicts] == LABELS


def test_a_release_has_the_hash_on_its_card(shell, installation):
    digest = shell(opening("gold.md")).split()[-2]
    gold = (installation.home / "gold.csv").read_bytes()
    assert [row["label"] for row in csv_rows(gold.decode())] == LABELS
    assert digest == sha256(gold).hexdigest()
    assert f"| SHA-256 of the CSV | {digest} |" in (installation.home / "card.md").read_text(
        "utf-8"
    )


def test_the_recorded_trace_loses_the_breed_in_an_update(shell, installation):
    (installation.home / "record.py").write_text(opening("recording.md", "python"), "utf-8")
    shell(f"python record.py\n{opening('recording.md')}")
    [verdict] = csv_rows(shell("memeval export mine verdicts"))
    assert (verdict["reference_answer"], verdict["label"]) == ("Greyhound", "2.3")


def test_the_demo_lets_in_whom_the_guide_names(serve):
    demo = serve(opening("labelling.md"), "--no-browser")
    for name in ("annotator", "adjudicator"):
        page, _ = Visitor(demo).sign_in(name, printed_passwords(demo)[name]).get("/")
        assert "Demo: memory faults" in page


def test_the_first_account_opens_the_admin_and_a_token_lists_the_studies(serve, shell):
    [script] = {re.sub(r" *#.*", "", opening(page)) for page in SERVER_PAGES}
    server = serve(script)
    password = re.search(r"^Password: (\S+)$", server.log.read_text(), re.MULTILINE)[1]
    assert Visitor(server).sign_in("lead", password).get("/admin/")[1] == "/admin/"

    script, moved = re.subn(r"http://127\.0\.0\.1:8000", server.url, opening("api.md"))
    assert moved == 1
    assert [study["slug"] for study in json.loads(shell(script))["results"]] == ["example"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
