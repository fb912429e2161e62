#!/usr/bin/env python3
"""Score `review` and the recap's verdicts against the labels in review_labels.tsv.

    benchmarks/review_accuracy.py FOLDER... --set NAME [--mistakes]

The folders hold the public sessions that the labels name: OpenCode exports and Claude Code
transcripts. review_sources.tsv says in which repository, commit and path each one is,
except for those whose `repository` is `-`.

The labels are model-labelled. Each row lists every finding that its session should have, as
`TURN:CODE`, so any other finding is false. `checks_at_end` is `red` if a check is failing at the
end. A label that ends in `?` could go either way, and is not scored.
"""

import argparse
import csv
from collections import Counter, defaultdict
from pathlib import Path

from timing import print_table

from opencode_introspect import History

LABELS = Path(__file__).with_name("review_labels.tsv")


def main() -> None:
    with LABELS.open(encoding="utf-8") as file:
        labels = list(csv.DictReader(file, delimiter="\t"))
    sets = list(dict.fromkeys(row["set"] for row in labels))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--set", choices=sets, required=True)
    parser.add_argument("--mistakes", action="store_true", help="list each disagreement")
    args = parser.parse_args()
    rows = [row for row in labels if row["set"] == args.set]

    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    with History.open(args.folders) as history:
        known = {session.id for session in history.list(limit=0)}
        for row in rows:
            if row["session"] not in known:
                totals["sessions not found"] += 1
                continue
            totals["sessions"] += 1
            for kind, label in compare(history, row):
                code = label.partition(":")[2]
                if code:
                    counts[code][kind] += 1
                    counts["all"][kind] += 1
                else:
                    totals[kind] += 1
                if args.mistakes and kind != "true":
                    print(row["session"], kind, label)

    table = [score(code, counts[code]) for code in sorted(counts)]
    print_table(("Finding", "True", "False", "Missed", "Precision", "Recall"), table)
    for name in ("sessions", "sessions not found", "false errors", "wrong recaps"):
        print(f"{name}: {totals[name]}")


def compare(history: History, row: dict[str, str]) -> list[tuple[str, str]]:
    """Return each of a session's findings and labels, with whether it is true, false or missed."""
    labels = [label for label in row["findings"].split() if label != "-"]
    expected = {label for label in labels if not label.endswith("?")}
    found = {f"{f.turn}:{f.code}": f.severity for f in history.review(row["session"]).findings}
    false = [label for label in found if label not in expected and f"{label}?" not in labels]
    results = [("true" if label in found else "missed", label) for label in sorted(expected)]
    results += [("false", label) for label in false]
    results += [("false errors", "") for label in false if found[label] == "error"]
    checks = history.recap(row["session"], redact=False).checks
    is_red = any(check.outcome == "fail" for check in checks)
    if row["checks_at_end"] != "red?" and is_red != (row["checks_at_end"] == "red"):
        results.append(("wrong recaps", ""))
    return results


def score(code: str, count: Counter[str]) -> tuple[str, ...]:
    true, false, missed = count["true"], count["false"], count["missed"]
    shares = [f"{true / total:.0%}" if total else "-" for total in (true + false, true + missed)]
    return code, str(true), str(false), str(missed), *shares


if __name__ == "__main__":
    main()
