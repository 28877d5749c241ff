import shutil

from annotations.services.accounts import create_token
from tests.manual import example
from tests.samples import FOLDER


def test_the_pipeline_in_the_docs_runs(
    live_server, transactional_db, instant_worker, rhea, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("MEMEVAL_URL", live_server.url)
    monkeypatch.setenv("MEMEVAL_TOKEN", create_token(user=rhea.user, name="pipeline"))
    monkeypatch.setenv("no_proxy", "localhost")
    monkeypatch.chdir(tmp_path)
    shutil.copy(FOLDER / "native.jsonl", "traces.jsonl")
    (tmp_path / "labels.csv").write_text("source_key,label\nq1,2.3\nq2,4.1\n")
    exec(example("api.md", "A pipeline", "python"), {})
    assert capsys.readouterr().out == "Stage Match: 1 of 1\n"
