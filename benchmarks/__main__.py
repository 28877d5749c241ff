"""Measures the product against its speed targets, and prints a Markdown table."""

from argparse import ArgumentParser
from functools import partial

from benchmarks.commands import diagnosing, starting
from benchmarks.load import embedded, team
from benchmarks.many_sets import many_sets
from benchmarks.page import large, page, start
from benchmarks.scale import scale
from benchmarks.stalls import stalls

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

parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
chosen = parser.parse_args().parts or [name for name in PARTS if name != "commands"]
if unknown := set(chosen) - PARTS.keys():
    parser.error(f"no such part: {', '.join(unknown)}")
print("| Work | Target | Measured | Holds |\n|---|---|---|---|")
for name in chosen:
    for row in PARTS[name]():
        print(row, flush=True)
