"""Measure how much `ocin salvage` brings back after each kind of damage, and how fast it reads."""

import argparse
import sys
from pathlib import Path

from timing import ROOT, print_table, run_with_memory, scratch_home

sys.path.append(str(ROOT / "tools"))

from damage import DELETING
from measure_salvage import KINDS, Original, damage, measure

#: The other kinds of damage are the same with every seed.
SEEDED = (*DELETING, "pages-zeroed", "pages-garbled")
#: For each name: the recorded store, and whether its event log is removed first.
STORES = {
    "1.x": ("bulk", False),
    "1.x-without-events": ("bulk", True),
    "2.x": ("2.2.5", False),
}


def span(shares: list[float]) -> str:
    """Format the lowest and highest share as a range, or as one number if they are equal."""
    return "–".join(dict.fromkeys(f"{round(n, 2):g}" for n in (min(shares), max(shares))))


def recovery(name: str, seeds: int) -> None:
    store, without_events = STORES[name]
    with scratch_home() as home:
        original = Original(home.unpack(store).database)

    def row(kind: str) -> list[object]:
        runs = []
        for seed in range(1, 1 + (seeds if kind in SEEDED else 1)):
            with scratch_home() as home:
                path = home.unpack(store).path
                runs.append(measure(path, original, kind, seed, without_events=without_events))
        *shares, wrong = zip(*runs, strict=True)
        behind = max(one.bound - one.salvage for one in runs)
        return [kind, *map(span, shares), span([behind]), sum(map(len, wrong))]

    headings = ("SELECT", "Salvage", "Bound", "Most below bound", "Wrong")
    print_table((f"{name}, % of affected parts", *headings), map(row, KINDS))


def speed(store: Path) -> None:
    def rows(kind: str | None) -> list[list[object]]:
        with scratch_home(store) as home:
            if kind:
                damage(home.path, kind)
            megabytes = sum(file.stat().st_size for file in home.data.glob("opencode.db*")) / 1e6
            runs = {kind or "no damage": run_with_memory(home, "salvage", "--json")}
            runs[f"{kind or 'no damage'}, again"] = run_with_memory(home, "salvage", "--json")
        return [[case, megabytes, megabytes / r.seconds, r.peak_mb] for case, r in runs.items()]

    cases = (None, "header-zeroed", "all-rows-deleted")
    headings = ("Salvage with no archive", "MB", "MB/s", "Peak MB")
    print_table(headings, (row for kind in cases for row in rows(kind)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="a folder that make_store.py wrote, to time")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--stores", nargs="*", choices=STORES, default=list(STORES))
    args = parser.parse_args()
    if args.home:
        speed(args.home)
    for name in args.stores:
        recovery(name, args.seeds)


if __name__ == "__main__":
    main()
