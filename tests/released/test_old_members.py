"""Version 0.1 made an annotator of everybody for whom labels were imported."""

import lzma
import sqlite3
from contextlib import closing

from tests.installation import Installation
from tests.released.freeze import FOLDER

# As 0.1 stored it: labels imported for two annotators, of whom the first had been invited.
IMPORT = """
INSERT INTO annotations_source
    (study_id, kind, name, format, sha256, records, published, created_at)
    VALUES (1, 'labels', 'old.csv', '', '', 3, 1, '2020-01-01');
UPDATE annotations_historyentry SET details = json_set(details, '$.source', 'old.csv')
    WHERE kind = 'labelled' AND actor_id IN (4, 5);
INSERT INTO annotations_invitation
    (digest, expires_at, roles, addressee, accepted_by_id, issued_by_id, study_id)
    VALUES ('x', '2020-01-01', '["annotator"]', '', 4, 3, 1);
"""
VISIT = """
import re
from django.contrib.auth.models import User
from django.test import Client
from annotations.models import Study
client = Client(HTTP_HOST="localhost")
client.force_login(User.objects.get(pk=3), "django.contrib.auth.backends.ModelBackend")
def marked(study):
    rows = client.get(f"/studies/{Study.objects.get(pk=study).slug}/team/").text.split("<tr>")
    return [re.search(r">(\\S+) <span", row)[1] for row in rows[1:] if ">Unconfirmed<" in row]
assert (marked(1), marked(2)) == (["model-b"], [])
client.post(f"/studies/{Study.objects.get(pk=1).slug}/team/5/", {"roles": "annotator"})
assert marked(1) == []
"""


def test_team_marks_whom_an_import_may_have_enrolled_until_their_roles_are_saved(tmp_path):
    database = tmp_path / "memeval.sqlite3"
    database.write_bytes(lzma.decompress((FOLDER / "0.1/memeval.sqlite3.xz").read_bytes()))
    with closing(sqlite3.connect(database)) as old:
        old.executescript(IMPORT)
    Installation(tmp_path).run("shell", "--no-imports", "--command", VISIT)
