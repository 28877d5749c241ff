"""How often the tracer agrees with the MemEval study's expert labels.

MEMEVAL_TEST_DATA=path/to/data python -m benchmarks.tracer_accuracy
"""

import csv
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from scipy.stats import binomtest, mannwhitneyu

from annotations.core.records import ADVERSARIAL, LOCOMO_CATEGORIES, CaseRecord, ResultRecord
from annotations.core.taxonomy import Outcome, Stage
from diagnostics.core.diagnosis import Diagnosis, Standing
from diagnostics.core.evaluators.tracer import VERSION, trace_fault
from tests.samples import read_traces

TRACES = "mem0-gpt-4o-mini/mem0_dataset_part1.json"
LABELS = "expert-labels/human_dataset_part{}.json"
JUDGED = ("deliberately-wrong", "full-context-baseline", "mem0-scored", "zep-paper-grades")
TRIVIA = "answer-judgments/NQ301_{}.tsv"
CONFIDENCE_BANDS = ((0.8, 1.0), (0.6, 0.79), (0.0, 0.59))


class Judged(NamedTuple):
    gold: Outcome
    verdict: Diagnosis

    @property
    def stage(self) -> Stage | None:
        return self.verdict.outcome.stage if self.verdict.outcome else None

    @property
    def same_stage(self) -> bool:
        return self.stage is self.gold.stage

    @property
    def same_correctness(self) -> bool:
        checked = self.verdict.standing is not Standing.UNSCORED
        return checked and (self.stage is Stage.ANSWER) == (self.gold is Outcome.CORRECT)


def main() -> None:
    folder = Path(os.environ.get("MEMEVAL_TEST_DATA", ""))
    needed = [TRACES, *map(LABELS.format, (1, 2, 3, 4))]
    if missing := [name for name in needed if not (folder / name).is_file()]:
        sys.exit(f"Point MEMEVAL_TEST_DATA at the published data: {missing[0]} is missing.")
    print(f"Tracer version {VERSION}. No adversarial questions. Wilson 95% intervals.")
    report_traces(folder)
    print("\nCorrectness Match on labels without traces")
    parts = {
        n: [Judged(gold, trace_fault(r)) for r, gold in labelled(folder, n)] for n in (2, 3, 4)
    }
    for name, cases in (
        ("Parts 2–3 (tuned on)", parts[2] + parts[3]),
        ("Part 4 (held out)", parts[4]),
        ("Parts 2–4", parts[2] + parts[3] + parts[4]),
    ):
        show(name, [case.same_correctness for case in cases])
        show("  majority baseline", majority([case.gold is Outcome.CORRECT for case in cases]))
    report_judges(folder)
    if (folder / TRIVIA.format("human")).is_file():
        report_trivia(folder)


def report_trivia(folder: Path) -> None:
    """An answer is accepted if it passes against any of its question's references."""

    def rows(name: str) -> list[dict[str, str]]:
        with (folder / TRIVIA.format(name)).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    references = {row["Question"]: row["Gold answers"].split(" | ") for row in rows("BEM")}
    pairs = []
    for row in rows("human"):
        question, response = row["Question"], row["Model answer"]
        records = (
            CaseRecord(id=row["id"], question=question, reference_answer=each, response=response)
            for each in references[question]
        )
        traced = any(trace_fault(record).outcome is Outcome.CORRECT for record in records)
        pairs.append((row["Acceptable?"] == "Yes", traced))
    print("\nAgainst the annotators of NQ301")
    show("  they agree", [judged == traced for judged, traced in pairs])
    show("  right ones accepted", [traced for judged, traced in pairs if judged])
    show("  wrong ones accepted", [traced for judged, traced in pairs if not judged])


def report_judges(folder: Path) -> None:
    print("\nAgainst the LLM judges of published harnesses")
    for path in filter(Path.is_file, (folder / f"results/{name}.json" for name in JUDGED)):
        pairs = [
            (record.verdict.correct, trace_fault(record).outcome is Outcome.CORRECT)
            for record in read_traces(path)
            if isinstance(record, ResultRecord)
            and record.verdict
            and record.verdict.correct is not None
            and record.category != ADVERSARIAL
        ]
        if pairs:
            print(path.name)
            show("  the judge accepts", [judged for judged, _ in pairs])
            show("  the tracer accepts", [traced for _, traced in pairs])
            show("  they agree", [judged == traced for judged, traced in pairs])


def report_traces(folder: Path) -> None:
    gold = {record.id: outcome for record, outcome in labelled(folder, 1)}
    records = [
        r for r in read_traces(folder / TRACES) if isinstance(r, CaseRecord) and r.id in gold
    ]
    started = time.process_time()
    cases = [Judged(gold[record.id], trace_fault(record)) for record in records]
    spent = time.process_time() - started
    print(f"\nPart 1, with traces (tuned on): {1000 * spent / len(cases):.1f} ms of CPU a case")
    show("Stage Match", [case.same_stage for case in cases])
    show("  majority baseline", majority([case.gold.stage for case in cases]))
    show("Label Match", [case.verdict.outcome is case.gold for case in cases])
    show("Failure Stage Match", [case.same_stage for case in cases if case.gold.stage])
    show("Correctness Match", [case.same_correctness for case in cases])
    report_confusion(cases)
    report_confidence(cases)


def report_confusion(cases: list[Judged]) -> None:
    counts = Counter((case.gold.stage, case.stage) for case in cases)
    print("\nRows: gold. Columns: the verdict's stage, 0 to 4, then undetermined.")
    for gold in Stage:
        print(f"{gold.display:<12}", *(f"{counts[gold, stage]:4}" for stage in (*Stage, None)))


def report_confidence(cases: list[Judged]) -> None:
    rated = [(case.verdict.confidence or 0.0, case.same_stage) for case in cases]
    right = [confidence for confidence, matched in rated if matched]
    wrong = [confidence for confidence, matched in rated if not matched]
    area = mannwhitneyu(right, wrong).statistic / (len(right) * len(wrong))
    print(f"\nStage Match by confidence (area under the ROC curve: {area:.2f})")
    for low, high in CONFIDENCE_BANDS:
        show(f"{low:.2f}–{high:.2f}", [matched for c, matched in rated if low <= c <= high])


def labelled(folder: Path, part: int) -> Iterator[tuple[CaseRecord, Outcome]]:
    rows = json.loads((folder / LABELS.format(part)).read_text(encoding="utf-8"))
    for key, row in rows.items():
        if LOCOMO_CATEGORIES[str(row["qa_category"])] != ADVERSARIAL:
            record = CaseRecord(
                id=key,
                question=row["qa_question"],
                reference_answer=row["qa_answer"],
                response=row["qa_response"],
            )
            yield record, Outcome(row["labels"][0]) if row["labels"] else Outcome.CORRECT


def majority(classes: Sequence[object]) -> list[bool]:
    [(commonest, _)] = Counter(classes).most_common(1)
    return [each == commonest for each in classes]


def show(name: str, matches: list[bool]) -> None:
    matched, total = sum(matches), len(matches)
    low, high = binomtest(matched, total).proportion_ci(method="wilson")
    print(f"{name:<22} {matched / total:6.1%}  ({low:.1%}–{high:.1%})  {matched} of {total}")


if __name__ == "__main__":
    main()
