"""Commands and pages at 15,400 cases, and how they grow at ten times that."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from benchmarks.commands import TRACER
from benchmarks.visitors import ApiAnnotator, PageAnnotator, Visitor
from benchmarks.workload import (
    CASES,
    STUDY,
    Cost,
    Row,
    add_people,
    copied_traces,
    cost_of,
    import_labels,
    scratch_installation,
    sized,
    timed,
)
from tests.installation import Installation

REPEATS = 40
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


def median_cost(installation: Installation, *arguments: object) -> Cost:
    costs = [cost_of(installation, *arguments) for _ in range(3)]
    return sorted(costs, key=lambda cost: cost.seconds)[1]


def measure(cases: int) -> Measurements:
    found = Measurements()
    with scratch_installation() as installation:
        installation.run("migrate")
        traces, keys = copied_traces(installation.home, cases)
        found.commands["Import"] = cost_of(installation, "import_traces", STUDY, traces)
        traces.unlink()
        import_labels(installation, keys, "first")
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

        found.commands["Tracer run"] = cost_of(installation, *TRACER)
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


def scale() -> Iterator[Row]:
    cases = sized(CASES)
    small, large = measure(cases), measure(cases * 10)
    sizes = f"at {cases:,} and {cases * 10:,} cases"
    for name, before in small.milliseconds.items():
        after = large.milliseconds[name]
        measured = f"{before:.0f} → {after:.0f} ms ({after / before:.2f}×)"
        yield Row(f"{name}, {sizes}", "1.5×", measured, after <= 1.5 * before)
    for name, cost in small.commands.items():
        before, after = cost.seconds, large.commands[name]
        growth = after.seconds / before
        measured = f"{before:.1f} → {after.seconds:.1f} s ({growth:.1f}×), {after.megabytes:.0f} MB"
        yield Row(f"{name}, {sizes}", "12×", measured, growth <= 12)
