import json
import lzma

from tests.installation import Installation
from tests.released.freeze import EXPORTS, FOLDER


def test_what_version_0_1_imported_names_its_set_and_can_be_undone(tmp_path):
    database = lzma.decompress((FOLDER / "0.1/memeval.sqlite3.xz").read_bytes())
    (tmp_path / "memeval.sqlite3").write_bytes(database)
    run, study = Installation(tmp_path).run, EXPORTS["gold.csv"][0]
    imports = json.loads(run("imports", study, "--json").stdout)
    traces = [each for each in imports if each["kind"] == "traces"]
    assert all(each["sets"] for each in traces)
    run("delete", study, "--import", traces[0]["id"], "--yes")
    assert traces[0] not in json.loads(run("imports", study, "--json").stdout)
    assert traces[0]["sets"][0] not in run("export", study).stdout
