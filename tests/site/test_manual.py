"""Each page of the manual opens with an example that runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.installation import Installation
from tests.real_data import ROOT

PAGES = sorted((ROOT / "docs").glob("*.md"))
SAYS = {
    "audit.md": "Strict sycophancy",
    "evaluators.md": "calls",
    "diagnosing.md": "Fact survival",
    "formats.md": "with its first case",
    "replay.md": "Likely",
    "systems.md": "Roughly",
    "gold.md": "  -",
    "importing.md": "5 new",
    "statistics.md": "Stage Match",
    "tracer.md": ",2.3,Memory weakened,",
}


@pytest.mark.parametrize("page", SAYS)
def test_the_opening_example_runs(page, tmp_path):
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)[1]
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = Installation(tmp_path / "home", PATH=path).environment
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert SAYS[page] in done.stdout


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
