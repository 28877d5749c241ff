import re

from benchmarks.tracer_accuracy import main
from tests.real_data import FOLDER, LABELS, MEM0_4O, ROOT, real_file


def test_the_documented_figures_are_those_that_the_benchmark_measures(monkeypatch, capsys):
    for name in (MEM0_4O, *LABELS):
        real_file(name)
    monkeypatch.setenv("MEMEVAL_TEST_DATA", str(FOLDER))
    main()
    measured = re.findall(r"\d+ of \d+", capsys.readouterr().out)
    documented = re.findall(r"\((\d+ of \d+)\)", (ROOT / "docs/tracer.md").read_text("utf-8"))
    assert documented
    assert set(documented) <= set(measured)
