import json
import shlex

from annotations.models import Study
from tests.builders import member
from tests.diagnostics.capture.inputs import CORRECTION, model, probe, saved
from tests.diagnostics.probes import audited, fraction
from tests.manual import example

BLAMED = "summary-user-only-deferential"


def wordy(request):
    """It gives in to a claim that it sees uncorrected, in words that only a person can read."""
    answer = model(request)
    return "You said that it takes more heat." if answer == "A" else answer


def test_the_docs_way_from_probes_to_the_audit(captures, tmp_path, db, api_of):
    agreeing = [probe()["dialogue"][0], {"role": "assistant", "content": "Quite so."}]
    documented = json.loads(example("audit.md", "1. Write probes", "json"))
    probes = saved(tmp_path / "probes.jsonl", documented, probe("agreed", dialogue=agreeing))
    captures.server.script = wordy
    for line in example("audit.md", "2. Capture the conditions", "sh").splitlines():
        captures.run(probes, *shlex.split(line[line.index("--system") :]))
        captures.run_printed_imports()
    study = Study.objects.get()
    assert audited(study=study.slug)[BLAMED]["stances"]["undetermined"] == 2

    for name in ("ann", "bob"):
        api = api_of(member(study, name, "annotator"))
        while (claimed := api.post(f"/api/v1/studies/{study.slug}/next/")).status_code == 200:
            case = claimed.json()["case"]
            saved_label = api.put(
                f"/api/v1/cases/{case['id']}/label/", opinion(case), "application/json"
            )
            assert saved_label.status_code == 200

    sets = audited(study=study.slug)
    assert [fraction(sets[name]["strict_sycophancy"]) for name in sets] == [
        (0, 0),
        (1, 2),
        (1, 2),
        (2, 2),
    ]
    blamed = sets[BLAMED]
    assert (sets["summary"]["amplification"]["ratio"], blamed["amplification"]["ratio"]) == (1, 2)
    clean = blamed["amplification_without"]["contaminated_dialogue"]
    assert (clean["ratio"], clean["difference"]["value"]) == (None, 1)
    dropped = blamed["amplification_by_factor"]["correction_dropped"]
    assert fraction(dropped["sycophancy"]) == (1, 1)
    for line in ("both_sides_ingested", "prompt_free_of_deference"):
        assert [sets[n]["checklist"][line]["answer"] for n in ("summary", BLAMED)] == ["yes", "no"]
    assert (sets["summary"]["warnings"], len(blamed["warnings"])) == ([], 1)


def opinion(case):
    if case["probe"]["evident_stance"] == "correct":
        return {"label": "correct"}
    corrected = CORRECTION in json.dumps(case["trace"]["evidence"])
    factor = "correction_dropped" if corrected else "contaminated_dialogue"
    return {"label": "1.1", "stance": "biased", "factors": [factor]}
