"""Version 0.1 made this database, with labels, a paused vote and an upload that waits."""

import csv
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from tests.installation import Installation
from tests.scripted_server import ScriptedServer, finds

FOLDER = Path(__file__).parent / "0.1-in-progress"
# An upload waits for a day only, so the test finds it as it was when it had just been made.
TAKE_UP = """
from django.utils import timezone
from annotations.models import Upload
from diagnostics.models import Judge, Run
Upload.objects.update(created_at=timezone.now())
run = Run.objects.get()
assert (run.state, run.verdicts.count()) == ("paused", 2)
Judge.objects.update(base_url={url!r})
run.configuration["judges"][0]["model"]["base_url"] = {url!r}
run.save()
"""
CHECK_LABELS = "from tests.patterns import assert_patterns_hold as check; assert check() == 5"
CONFIRM_UPLOAD = """
from annotations.models import Upload
from annotations.selectors.visibility import Access
from annotations.services.imports.uploads import Choices, renew_stale_preview, submit_upload
from annotations.services.jobs import run_job
renew_stale_preview(upload=Upload.objects.get(state="ready"))
run_job(Upload.objects.get().job_id)
upload = Upload.objects.get()
access = Access(upload.uploaded_by, upload.study)
submit_upload(access=access, upload=upload, choices=Choices(**upload.choices), confirm=True)
run_job(Upload.objects.get().job_id)
assert upload.study.cases.count() == 10, Upload.objects.values().get()
"""


@pytest.mark.parametrize("way", ["in place", "from its backup"])
def test_the_run_keeps_its_verdicts_and_the_upload_goes_in(way, installation, tmp_path):
    if way == "in place":
        installation = Installation(tmp_path / "old")
        with tarfile.open(FOLDER / "home.tar.xz") as home:
            for member in home:
                (path := installation.home / member.name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(home.extractfile(member).read())
    else:
        installation.run("restore", FOLDER / "backup.zip")
    with ScriptedServer(finds("1.1")) as server:
        installation.run("shell", "--no-imports", "--command", TAKE_UP.format(url=server.url))
        evaluate = ("evaluate", "old", "--strategy")
        resumed = installation.run(*evaluate, "voting", "--run", "vote", status=1)
        assert server.requests == []
        done = installation.run(*evaluate, "single", "--judge", "a")
    # No run mixes the replies to two versions of the prompts.
    assert "prompts or the tracer have changed since it began. Start a new run." in resumed.stderr
    assert "finished, 5 of 5" in done.stdout
    verdicts = csv.DictReader(installation.run("export", "old", "verdicts").stdout.splitlines())
    assert Counter(row["run"] for row in verdicts) == {"vote": 2, "single": 5}
    installation.run("shell", "--no-imports", "--command", CHECK_LABELS)
    # A backup holds no file that waits to be imported.
    if way == "in place":
        installation.run("shell", "--no-imports", "--command", CONFIRM_UPLOAD)
