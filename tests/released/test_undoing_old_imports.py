import json

import pytest

from tests.released.freeze import EXPORTS, FOLDER


def test_what_version_0_1_imported_names_its_set_and_can_be_undone(upgraded):
    run, study = upgraded("0.1").run, EXPORTS["gold.csv"][0]
    imports = json.loads(run("imports", study, "--json").stdout)
    traces = [each for each in imports if each["kind"] == "traces"]
    assert all(each["sets"] for each in traces)
    run("delete", study, "--import", traces[0]["id"], "--yes")
    assert traces[0] not in json.loads(run("imports", study, "--json").stdout)
    assert traces[0]["sets"][0] not in run("export", study).stdout


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_labels_outlive_an_old_import_whose_cases_a_later_file_holds(upgraded, version):
    run, table = upgraded(version).run, FOLDER / version / "labels.csv"

    def labels():
        rows = map(
            json.loads, run("export", "demo", "labels", "--format", "jsonl").stdout.splitlines()
        )
        return [(row["case_id"], row["annotator"], row["label"], row["note"]) for row in rows]

    before = labels()
    run("import_labels", "demo", table, "--each-annotator", "--create-cases")
    assert "Other imports hold" in run("delete", "demo", "--import", 1, "--yes").stdout
    assert labels() == before
