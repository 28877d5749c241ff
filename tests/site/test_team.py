"""A researcher's changes on PostgreSQL, with Redis and a separate worker, while people label."""

import json

import pytest

from tests.installation import Installation
from tests.servers import free_port, wait_until
from tests.site.load import CASES, Labelling, Site, seed

STUDY = "/studies/pets/"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def site(postgres, redis_server, tmp_path):
    servers = {
        "DATABASE_URL": postgres.url(postgres.create_database()),
        "REDIS_URL": redis_server.url,
    }
    installation = Installation(tmp_path / "home", **servers)
    site = Site(installation, seed(installation), free_port())
    installation.serve("serve", "--port", site.port)
    installation.worker()
    yield site
    installation.stop()


def test_an_upload_a_change_of_settings_a_release_and_a_deletion(site):
    def post(path, body):
        assert site.browse(path, body, **FORM).status == 302

    # The new cases then stay out of the queue, so no label goes with them.
    site.query("UPDATE annotations_case SET queue_position = -id RETURNING id")
    with Labelling(site) as labelling:
        upload = site.upload()
        site.wait_for_previews()
        post(upload, "trace_set=second&confirm=")
        site.wait_for_previews()
        post(upload, "trace_set=second&confirm=")
        wait_until(lambda: site.count("annotations_upload WHERE state = 'done'"))
        assert site.count("annotations_case") == CASES + 3
        labelling.goes_on()
        post(f"{STUDY}gold/", "name=v1")
        released = site.installation.run("export", "pets", "--release", "v1").stdout
        post(f"{STUDY}delete/?set=second", "seen=3")
        post(
            f"{STUDY}settings/",
            "name=Pets&labels_per_case=2&overlap=100&lease_minutes=5&paired_order=on",
        )
        labelling.goes_on()
    assert site.count("annotations_study WHERE paired_order") == 1
    assert labelling.refusals == []
    assert site.count("annotations_case") == CASES
    assert site.installation.run("export", "pets", "--release", "v1").stdout == released
    assert len(json.loads(site.installation.run("imports", "pets", "--json").stdout)) == 1
