import re

from benchmarks.tracer_accuracy import main
from tests.real_data import FOLDER, LABELS, MEM0_4O, ROOT, real_file


def test_the_documented_figures_are_those_that_the_benchmark_measures(monkeypatch, capsys):
    for name in (MEM0_4O, *LABELS):
        real_file(name)
    monkeypatch.setenv("MEMEVAL_TEST_DATA", str(FOLDER))
    main()
    printed = capsys.readouterr().out
    measured = re.findall(r"(\d+\.\d%) .* (\d+ of \d+)$", printed, re.MULTILINE)
    baselines = re.findall(r"baseline +(\d+\.\d%) .* (\d+ of \d+)$", printed, re.MULTILINE)
    manual = (ROOT / "docs/tracer.md").read_text("utf-8")
    documented = re.findall(r"(\d+\.\d%) \((\d+ of \d+)\)", manual)
    assert sorted(documented) == sorted(each for each in measured if each not in baselines)
    [held_out] = re.findall(r"held out\) .* (\d+) of 341", printed)
    assert int(held_out) >= 299, "the held-out figure must never fall"
