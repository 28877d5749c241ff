"""Measures the product's speed, and prints a Markdown table."""

from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import copy_context
from functools import partial
from operator import attrgetter
from pathlib import Path

from benchmarks import commands, load, many_sets, page, scale, stalls
from benchmarks.workload import CHECKOUT, SIZE, Row
from tests.real_data import ROOT

Part = Callable[[], Iterator[Row | None]]
"""It yields a row again for each repeat, and None for work that its version cannot do."""

USUAL: dict[str, Part] = {
    "diagnose": commands.diagnosing,
    "tracer": commands.tracing,
    "report": commands.reporting,
    "import": commands.importing,
    "sets": many_sets.many_sets,
    "html": commands.html,
    "stalls": stalls.stalls,
    "page": page.page,
    "api": partial(load.embedded, "API"),
}
PARTS: dict[str, Part] = USUAL | {
    "checks": partial(load.embedded, "API", check_rate=10),
    "pages": partial(load.embedded, "page"),
    "team": load.team,
    "remote": partial(page.page, delay=150),
    "large": page.large,
    "start": page.start,
    "starting": commands.starting,
    "compare": commands.comparing,
    "busy": stalls.busy,
    "scale": scale.scale,
}


def in_turns(part: Part, checkouts: list[Path]) -> Iterator[list[Row | None]]:
    """Each version's median rows. They take turns, because a machine's speed drifts."""
    running, found = {}, defaultdict(lambda: [[] for _ in checkouts])
    for place, checkout in enumerate(checkouts):
        (context := copy_context()).run(CHECKOUT.set, checkout)
        running[place] = context, part()
    try:
        while running:
            for place, (context, rows) in list(running.items()):
                try:
                    if row := context.run(next, rows):
                        found[row.work][place].append(row)
                except StopIteration:
                    del running[place]
    finally:
        for _, rows in running.values():
            rows.close()
    for versions in found.values():
        ordered = (sorted(rows, key=attrgetter("figure")) for rows in versions)
        yield [rows[len(rows) // 2] if rows else None for rows in ordered]


def cells(own: Row, *others: Row | None) -> list[str]:
    """A ratio is of the first figures, and so is below 1 where this version is faster."""
    holds, compared = own.holds, []
    for other in others:
        compared += [other.measured, f"{own.figure / other.figure:.2f}"] if other else ["", ""]
        if other and own.most_ratio:
            holds = holds is not False and own.figure / other.figure <= own.most_ratio
    target = ", ".join(filter(None, [own.most_ratio and f"ratio {own.most_ratio:.2f}", own.target]))
    verdict = {True: "yes", False: "**no**", None: ""}[holds]
    return [own.work, target, own.measured, *compared, verdict]


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: up to api")
    add("--against", type=Path, metavar="CHECKOUT", help="also run that version")
    add("--size", type=float, default=1, help="shrink the work to this share, for a quick trial")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    SIZE.set(options.size)
    others = [options.against.resolve()] if options.against else []
    columns = ["Work", "Target", "Measured", *["Against", "Ratio"] * len(others), "Holds"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in options.parts or USUAL:
        for own, *theirs in in_turns(PARTS[name], [ROOT, *others]):
            print(f"| {' | '.join(cells(own, *theirs))} |", flush=True)


if __name__ == "__main__":
    main()
