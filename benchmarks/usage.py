#!/usr/bin/env python3
"""Time `usage` and `files` on a warm index, and check the totals against the store's truth.json.

    benchmarks/usage.py --home DIR

DIR is a folder that tools/make_store.py wrote. The work is done on a scratch copy.
"""

import json
import math
import sys
from collections.abc import Iterator

from timing import Home, command_ms, print_table, run, scratch_home, store_argument, truth_of


def check(report: dict, truth: dict) -> None:
    costs = [report["total"]["cost"], sum(row["cost"] for row in report["rows"])]
    right = all(math.isclose(cost, truth["cost"], abs_tol=1e-6) for cost in costs)
    if not (right and report["total"]["tokens"] == truth["tokens"]):
        sys.exit(f"The usage by {report['by']} differs from truth.json: {report['total']}")


def measure(home: Home, truth: dict) -> Iterator[tuple[str, float]]:
    cases: list[tuple[str, list[str]]] = []
    for key in ("model", "day", "week", "month", "project", "agent", "session", "tool"):
        arguments = ["usage", "--by", key]
        if key != "tool":  # That report has no costs or tokens.
            check(json.loads(run(home, *arguments, "--json").output), truth)
        cases.append((f"usage --by {key}", arguments))
    [latest] = json.loads(run(home, "files", "--limit", "1", "--json").output)
    median, largest = truth["median_session"], truth["largest_session"]
    cases += [
        ("usage --session MEDIAN", ["usage", "--session", median]),
        ("usage --session LARGEST", ["usage", "--session", largest]),
        ("files", ["files"]),
        ("files FILE", ["files", latest["path"]]),
        ("files NAME", ["files", latest["path"].rpartition("/")[2]]),
        ("files FOLDER", ["files", latest["directory"]]),
        ("files --session MEDIAN", ["files", "--session", median]),
        ("files FILE --diff", ["files", latest["path"], "--diff"]),
    ]
    for label, arguments in cases:
        took = command_ms(home, *arguments, "--json")
        yield f"`{label}`", took


def main() -> None:
    store = store_argument(__doc__)
    with scratch_home(store) as home:
        print_table(("Command, with `--json`", "Median, ms"), measure(home, truth_of(store)))


if __name__ == "__main__":
    main()
