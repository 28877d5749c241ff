"""Commands and pages at 15,400 cases, and how they grow at ten times that."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from benchmarks.visitors import ApiAnnotator, PageAnnotator, Visitor
from benchmarks.workload import (
    CASES,
    STUDY,
    Cost,
    Row,
    add_people,
    copied_traces,
    cost_of,
    p95,
    scratch_installation,
)
from tests.installation import Installation

REPEATS = 40
OUTCOMES = ("correct", "1.1", "correct", "4.2", "correct", "3.1", "2.3")
LISTS = {
    "dashboard": ("researcher", f"/studies/{STUDY}/"),
    "agreement": ("researcher", f"/studies/{STUDY}/agreement/"),
    "case list": ("researcher", f"/studies/{STUDY}/cases/"),
    "disputed cases": ("researcher", f"/studies/{STUDY}/cases/?status=disputed"),
    "adjudicator's inbox": ("adjudicator", f"/studies/{STUDY}/inbox/"),
    "My labels": ("annotator", f"/studies/{STUDY}/my-labels/"),
    "cases in the API": ("researcher", f"/api/v1/studies/{STUDY}/cases/"),
    "labels in the API": ("researcher", f"/api/v1/studies/{STUDY}/labels/"),
    "verdicts in the API": ("researcher", f"/api/v1/studies/{STUDY}/runs/1/verdicts/"),
    "cases in the admin": ("researcher", "/admin/annotations/case/"),
    "labels in the admin": ("researcher", "/admin/annotations/label/"),
    "gold in the admin": ("researcher", "/admin/annotations/gold/"),
    "verdicts in the admin": ("researcher", "/admin/diagnostics/verdict/"),
}


@dataclass
class Measurements:
    commands: dict[str, Cost] = field(default_factory=dict)
    milliseconds: dict[str, float] = field(default_factory=dict)
    p95_during_run: float = 0


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def median_cost(installation: Installation, *arguments: object) -> Cost:
    costs = [cost_of(installation, *arguments) for _ in range(3)]
    return sorted(costs, key=lambda cost: cost.seconds)[1]


def import_labels(installation: Installation, keys: list[str], name: str, dissent: int) -> None:
    """One case in `dissent` gets an outcome that the other annotator does not give."""
    rows = (
        f"{key},{OUTCOMES[n % 7] if (n + 1) % dissent else '4.1'}" for n, key in enumerate(keys)
    )
    (path := installation.home / "labels.csv").write_text("\n".join(["source_key,label", *rows]))
    cost_of(installation, "import_labels", STUDY, path, "--annotator", name, "--skip-invalid")


def measure(cases: int) -> Measurements:
    found = Measurements()
    with scratch_installation() as installation:
        installation.run("migrate")
        traces, keys = copied_traces(installation.home, cases)
        found.commands["Import"] = cost_of(installation, "import_traces", STUDY, traces)
        traces.unlink()
        import_labels(installation, keys, "first", dissent=cases + 1)
        people = {role: add_people(installation, role, 1)[0] for role, _ in set(LISTS.values())}
        server = installation.serve()
        api, page = (
            each(server.url, people["annotator"]) for each in (ApiAnnotator, PageAnnotator)
        )
        pairs = [(timed(api.begin), timed(api.save)) for _ in range(REPEATS)]
        found.milliseconds["Next case"] = median(claim for claim, _ in pairs)
        found.milliseconds["Save"] = median(save for _, save in pairs)
        page.begin()
        found.milliseconds["Save and next, on the page"] = median(
            timed(page.label) for _ in range(REPEATS)
        )

        started, during = time.perf_counter(), []
        run = installation.start("evaluate", STUDY, "--strategy", "tracer", "--run", "tracer")
        while run.poll() is None:
            during.append(timed(page.label))
            time.sleep(0.5)
        assert run.returncode == 0, run.log.read_text()
        found.commands["Tracer run"] = Cost(time.perf_counter() - started, 0)
        found.p95_during_run = p95(during)

        import_labels(installation, keys, "second", dissent=20)
        for name, (role, path) in LISTS.items():
            fetch = partial(Visitor(server.url, people[role]).send, "GET", path)
            found.milliseconds[f"First page: {name}"] = median(timed(fetch) for _ in range(REPEATS))
        gold = installation.home / "gold.csv"
        found.commands["Gold CSV"] = median_cost(installation, "export", STUDY, "-o", gold)
        found.commands["Report"] = median_cost(
            installation, "report", STUDY, "--run", "tracer", "--json"
        )
    return found


def scale(*, tenfold: bool = True) -> Iterator[Row]:
    small = measure(CASES)
    cost = small.commands["Import"]
    yield Row(
        "Import of 15,400 cases (120 MB)",
        "8 s, 300 MB peak",
        f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB",
        cost.seconds <= 8 and cost.megabytes <= 300,
    )
    cost = small.commands["Gold CSV"]
    measured = f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"
    yield Row("Gold CSV of 15,400 cases", "1.5 s", measured, cost.seconds <= 1.5)
    seconds = small.commands["Tracer run"].seconds
    measured = f"{seconds:.0f} s; labelling meanwhile p95 {small.p95_during_run:.0f} ms"
    yield Row("Tracer run over 15,400 cases", "60 s", measured, seconds <= 60)
    if not tenfold:
        yield from (Row(name, "", f"{each:.0f} ms") for name, each in small.milliseconds.items())
        return

    large = measure(CASES * 10)
    for name, before in small.milliseconds.items():
        after = large.milliseconds[name]
        measured = f"{before:.0f} → {after:.0f} ms ({after / before:.2f}×)"
        yield Row(f"{name}, at 154,000 cases", "1.5×", measured, after <= 1.5 * before)
    for name in ("Import", "Gold CSV", "Report"):
        before, after = small.commands[name].seconds, large.commands[name]
        growth = after.seconds / before
        measured = f"{before:.1f} → {after.seconds:.1f} s ({growth:.1f}×), {after.megabytes:.0f} MB"
        yield Row(f"{name}, at 154,000 cases", "12×", measured, growth <= 12)
