"""Measures the product against its speed targets, and prints a Markdown table."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from benchmarks.commands import diagnosing, starting
from benchmarks.load import embedded, team
from benchmarks.many_sets import many_sets
from benchmarks.page import large, page, start
from benchmarks.scale import scale
from benchmarks.stalls import stalls
from benchmarks.workload import CHECKOUT

PARTS = {
    "page": page,
    "large": large,
    "start": start,
    "starting": starting,
    "diagnosing": diagnosing,
    "sets": many_sets,
    "embedded": embedded,
    "stalls": stalls,
    "team": team,
    "commands": partial(scale, tenfold=False),
    "scale": scale,
}
ONLY_SINCE_0_2 = {"diagnosing", "sets", "stalls", "large", "team"}

parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="also run that version")
options = parser.parse_args()
chosen = options.parts or [name for name in PARTS if name != "commands"]
if unknown := set(chosen) - PARTS.keys():
    parser.error(f"no such part: {', '.join(unknown)}")
columns = ["Work", "Target", "Measured", "Holds", *["Against", "Ratio"] * bool(options.against)]
print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
for name in chosen:
    others = {}
    if options.against and name not in ONLY_SINCE_0_2:
        own = CHECKOUT.set(options.against.resolve())
        others = {row.work: row for row in PARTS[name]()}
        CHECKOUT.reset(own)
    for row in PARTS[name]():
        print(row.beside(others[row.work]) if row.work in others else row, flush=True)
