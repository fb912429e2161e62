#!/usr/bin/env python3
"""Score ranked search: how often is the right session first, or among the first five?

    benchmarks/search_quality.py [--set tuning|held-out|details] [--misses] PATH ...

Each PATH is a folder of the public sessions that docs/search.md names. They are added to a scratch
archive. The questions are in search_questions.tsv. A model wrote them and chose their answers.
Tune on the set `tuning` only. docs/search.md describes the sets.
"""

import argparse
import csv
from pathlib import Path

from timing import history_of, print_table, scratch_home

from opencode_introspect import History

QUESTIONS = Path(__file__).with_name("search_questions.tsv")
TOP = 5


def rank(history: History, question: str, answers: list[str]) -> int | None:
    """Return the place of the first right session, or None if it is not among the best."""
    hits = history.search(question, ranked=True)
    sessions = list(dict.fromkeys(hit.session_id for hit in hits))[:TOP]
    return next((place for place, id_ in enumerate(sessions, 1) if id_ in answers), None)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--set", choices=("tuning", "held-out", "details"), default="tuning")
    parser.add_argument("--misses", action="store_true", help="print each question that is missed")
    args = parser.parse_args()
    with QUESTIONS.open(encoding="utf-8", newline="") as file:
        questions = [row for row in csv.DictReader(file, delimiter="\t") if row["set"] == args.set]

    ranks_by_app: dict[str, list[int | None]] = {}
    with scratch_home() as home, history_of(home) as history:
        history.sync([path.resolve() for path in args.paths])
        apps = {session.id: session.app for session in history.list(limit=0)}
        for row in questions:
            answers = row["sessions"].split()
            if answers[0] not in apps:
                continue
            place = rank(history, row["question"], answers)
            ranks_by_app.setdefault(apps[answers[0]], []).append(place)
            if args.misses and place != 1:
                print(place or "-", row["question"])

    ranks_by_app["all"] = [place for ranks in ranks_by_app.values() for place in ranks]
    print(f"{len(apps)} sessions, with the answers to {len(ranks_by_app['all'])} questions", end="")
    print(f" of {len(questions)}.\n")
    print_table(
        ("App", "Questions", "First", f"In the first {TOP}"),
        [
            (app, len(ranks), ranks.count(1), len(ranks) - ranks.count(None))
            for app, ranks in ranks_by_app.items()
        ],
    )


if __name__ == "__main__":
    main()
