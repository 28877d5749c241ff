"""What people wait for while a large change is written to the embedded database."""

import json
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.commands import TRACER
from benchmarks.report import result
from benchmarks.visitors import PageAnnotator, Visitor
from benchmarks.workload import (
    STUDY,
    Row,
    add_people,
    copied_traces,
    cost_of,
    has_command,
    import_labels,
    p95,
    real_file,
    scratch_installation,
    sized,
    timed,
)
from tests.installation import Installation
from tests.real_data import LOCOMO

LABELS = 20_000
DIALOGUES = 200
SAVING_ANNOTATORS = 6

Works = dict[str, Callable[[], object] | None]


def times_during(work: Callable[[], object], requests: list[Callable[[], object]]) -> list[list]:
    """The milliseconds of each request, which is repeated for as long as the work lasts."""
    with ThreadPoolExecutor(len(requests) + 1) as pool:
        working = pool.submit(work)

        def repeat(request: Callable[[], object]) -> list[float]:
            times = []
            while not working.done():
                time.sleep(random.uniform(0, 1))
                times.append(timed(request))
            return times

        times = list(pool.map(repeat, requests))
        working.result()
    return times


def save(annotator: PageAnnotator) -> None:
    try:
        annotator.label()
    except RuntimeError as error:
        # The case on screen was in the set that is being deleted.
        if "404" not in str(error).split():
            raise
        annotator.begin()


def copied_dialogues(folder: Path) -> Path:
    """LoCoMo again and again, in words of its own each time, since equal sessions are shared."""
    text, samples = real_file(LOCOMO).read_text(encoding="utf-8"), []
    while len(samples) < sized(DIALOGUES):
        own = text.replace('"text": "', f'"text": "{len(samples)} ')
        samples += json.loads(own.replace('"conv-', f'"conv-{len(samples)}-'))
    (path := folder / "dialogues.json").write_text(json.dumps(samples))
    return path


def changes(installation: Installation, traces: Path, keys: list[str]) -> Works:
    def command(name: str, *arguments: object) -> Callable[[], object] | None:
        work = partial(cost_of, installation, name, STUDY, *arguments)
        return work if has_command(name) else None

    results = [result(0, n % 5, "abc") | {"conv_id_question_id": key} for n, key in enumerate(keys)]
    (verdicts := installation.home / "verdicts.json").write_text(json.dumps(results))
    dialogues, many = copied_dialogues(installation.home), f"{len(keys):,}"
    return {
        f"an import of {many} labels": partial(import_labels, installation, keys, "guest"),
        f"an import of {many} verdicts": command("import_verdicts", verdicts, "--run", "panel"),
        f"an import of {sized(DIALOGUES)} dialogues": command("import_dialogues", dialogues),
        f"an import of {many} traces": command("import_traces", traces, "--set", "more"),
        "their deletion": command("delete", "--set", "more", "--yes"),
        "their undeletion": command("undelete"),
        f"a change of round for {many} cases": command("new_round", "next", "--relabel", "all"),
    }


def analyses(installation: Installation, traces: Path, keys: list[str]) -> Works:
    import_labels(installation, keys, "guest")
    return {
        "a tracer run": partial(cost_of, installation, *TRACER),
        "a report": partial(cost_of, installation, "report", STUDY, "--run", "tracer"),
    }


def saving_during(works: Callable[[Installation, Path, list[str]], Works]) -> Iterator[Row | None]:
    with scratch_installation() as installation:
        traces, keys = copied_traces(installation.home, sized(LABELS))
        installation.run("import_traces", STUDY, traces)
        [researcher] = add_people(installation, "researcher", 1)
        people = add_people(installation, "annotator", SAVING_ANNOTATORS)
        url = installation.serve().url
        team = [PageAnnotator(url, person) for person in people]
        for annotator in team:
            annotator.begin()
        dashboard = partial(Visitor(url, researcher).send, "GET", f"/studies/{STUDY}/")
        for name, work in works(installation, traces, keys).items():
            if work is None:
                yield None
                continue
            started = time.perf_counter()
            reads, *saves = times_during(work, [dashboard, *(partial(save, each) for each in team)])
            waits = [each for own in saves for each in own]
            measured = (
                f"p95 {p95(waits):,.0f} ms of {len(waits)} saves in "
                f"{time.perf_counter() - started:.0f} s; the dashboard at most {max(reads):,.0f} ms"
            )
            yield Row(f"Saving a label during {name}", "p95 150 ms", measured, p95(waits) <= 150)


stalls = partial(saving_during, changes)
busy = partial(saving_during, analyses)
