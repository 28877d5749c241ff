import json
import random
import re
import shlex
from collections import Counter

import pytest

from annotations.core.records import HarnessVerdict, ResultRecord
from diagnostics.analysis import Refused, compare, diagnose
from diagnostics.core.report.statistics.intervals import compare_paired, detectable, regressed
from tests import real_data
from tests.builders import record
from tests.diagnostics.counts import counts_of
from tests.diagnostics.reports import printed, report
from tests.diagnostics.runs import evaluate
from tests.installation import Installation
from tests.real_data import ROOT, real_file

KEPT = {"id": "a", "events": [{"operation": "add", "text": "Ann adopted a greyhound"}]}
FOUND = record().trace.model_dump() | {
    "memories": [KEPT],
    "retrieved": [{"text": "Ann adopted a greyhound"}],
}


def right(number, **more):
    return record(f"q{number}", response="A greyhound", trace=FOUND, **more)


def missed(number, **more):
    return record(f"q{number}", trace=FOUND | {"retrieved": []}, **more)


def test_questions_are_paired_whatever_their_order_and_keys():
    before = [*map(right, range(30)), missed(30), missed(31), right(40)]
    after = [
        *map(missed, range(10)),
        *map(right, range(10, 31)),
        record("q31"),
        right(50),
        right(51),
    ]
    renamed = [case.model_copy(update={"id": f"k{n}"}) for n, case in enumerate(reversed(after))]

    found = compare(before, renamed).report

    assert (found["shared"], found["only_before"], found["only_after"]) == (32, 1, 2)
    assert [len(found[change]) for change in ("fixed", "broken", "moved")] == [1, 10, 1]
    assert (found["regressed"], found["accuracy"]["difference"]) == (True, -9 / 32)
    assert (found["by_stage"]["3"]["after"], found["survival"]["retrieved"]["before"]) == (
        10 / 32,
        30 / 32,
    )
    broken = found["broken"][0]
    assert (broken["before"], broken["after"]) == ("correct", "3.1")
    assert broken["memory"]["only_before"] == "Ann adopted a greyhound"


def test_a_small_sample_says_what_it_could_have_detected():
    compared = compare(map(right, range(20)), [*map(missed, range(3)), *map(right, range(3, 20))])
    assert not compared.regressed
    assert "too small to tell" in str(compared)
    assert compared.report["detectable"] == 6 / 20


def test_it_refuses_strangers_and_warns_of_several_changes_or_unlike_judges():
    with pytest.raises(Refused, match="share 1 of their 40 and 40"):
        compare(map(right, range(40)), map(right, range(39, 79)))
    setups = [
        {"retrieval": f"top_k={k}", "base_model": model}
        for k, model in ((1, "a"), (5, "a"), (5, "b"))
    ]
    first, second, third = ([right(0, setup=setup)] for setup in setups)
    assert compare(first, second).warnings == []
    assert "(top_k and model)" in compare(first, third).warnings[0]
    lenient = [ResultRecord(**dict(missed(0)), verdict=HarnessVerdict(correct=True))]
    assert compare(lenient, [missed(0)]).report["broken"] == []


def test_it_agrees_with_a_studys_comparison_of_the_published_traces(study):
    files = [real_file(name) for name in (real_data.MEM0_4O, real_data.MEM0_41)]
    for name, path in zip("ab", files, strict=True):
        printed("import_traces", "pets", path, "--set", name)
    evaluate(study)
    [pair] = report(study, "--run", "tracer")["set_pairs"]

    found = json.loads(printed("compare", *files, "--json"))

    traps = {
        row["source_key"] for row in diagnose(files[1]).rows if row["category"] == "adversarial"
    }
    assert pair["changes"] == {
        change: sum(case["source_key"] not in traps for case in found[change])
        for change in pair["changes"]
    }
    ours, theirs = ([each["accuracy"], *each["by_stage"].values()] for each in (found, pair))
    assert [(e["difference"], e["low"], e["p"]) for e in ours] == [
        (e["difference"]["value"], e["difference"]["low"], e["p"]) for e in theirs
    ]


def simulated(chance, questions, breaking, fixing):
    kinds = chance.choices(
        [(True, False), (False, True), (True, True)],
        [breaking, fixing, 1 - breaking - fixing],
        k=questions,
    )
    return compare_paired(counts_of(Counter(kinds)))


@pytest.mark.parametrize("questions", [20, 150, 1540])
@pytest.mark.parametrize("flipping", [0.02, 0.2])
def test_the_gate_fires_at_most_one_time_in_twenty_when_nothing_changed(questions, flipping):
    chance = random.Random(questions)
    assert (
        sum(regressed(simulated(chance, questions, flipping, flipping)) for _ in range(1000)) <= 50
    )


def test_a_change_of_the_detectable_size_is_detected_about_four_times_in_five():
    chance, size = (
        random.Random(1),
        detectable(
            compare_paired(counts_of({(True, False): 50, (False, True): 50, (True, True): 400}))
        ),
    )
    fired = sum(
        regressed(simulated(chance, 500, 0.1 + size / 2, 0.1 - size / 2)) for _ in range(500)
    )
    assert 360 < fired < 430


def test_the_manuals_walk_ends_in_a_failing_gate(tmp_path):
    page = (ROOT / "docs/diagnosing.md").read_text("utf-8")
    commands = re.findall(
        r"^memeval (.*?)(?:  +#.*)?$",
        page.partition("## Find a fault")[2].partition("## Guard it in CI")[0],
        re.MULTILINE,
    )
    installation = Installation(tmp_path, PYTHONPATH=str(ROOT / "docs/examples"))
    (tmp_path / "docs").symlink_to(ROOT / "docs")

    screens = [
        installation.run(*shlex.split(each), status=4 * (n == len(commands) - 1)).stdout
        for n, each in enumerate(commands)
    ]

    assert 'without "I" or "my" are lost at extraction: 12 of 12' in screens[1]
    assert "Gone. Facts in sentences without" in screens[3]
    assert ("Improved" in screens[3], "Regressed" in screens[5]) == (True, True)


def test_an_extra_space_makes_no_other_question():
    before = [right(n, question=f"What is pet {n}?") for n in range(3)]
    after = [right(n, question=f"What is  pet {n}? ") for n in range(3)]
    assert compare(before, after).report["shared"] == 3
