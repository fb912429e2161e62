#!/usr/bin/env python3
"""Time searches that are drawn at random from a store's own text, and from vague questions.

    benchmarks/search_speed.py --home DIR [--peers] [--queries N] [--seed N]
    benchmarks/search_speed.py --add PATH [--add PATH ...]

DIR is a folder that tools/make_store.py wrote. The work is done on a scratch copy. `--add` searches
exports or transcripts instead. `--peers` also times agrep and agentsview, which take turns with
ocin on each query. It needs root and `tools/peers.py install`.
"""

import argparse
import csv
import json
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from timing import OCIN, ROOT, history_of, print_table, scratch_home

from opencode_introspect import History

sys.path.append(str(ROOT / "tools"))

import peers

QUESTIONS = Path(__file__).with_name("search_questions.tsv")
SESSIONS_TO_SAMPLE = 60
#: For each tool and mode, the arguments that ask for 20 hits. The query follows them.
COMMANDS = {
    "ocin": {
        "literal": "search --limit 20 --json --",
        "ranked": "search --ranked --limit 20 --json --",
    },
    "ocin, as text": {"literal": "search --", "ranked": "search --ranked --"},
    "agrep": {"literal": "search --lexical --json -n 20 --"},
    "agentsview": {
        "literal": f"session search {peers.UNFILTERED} --limit 20 --",
        "ranked": f"session search --fts {peers.UNFILTERED} --limit 20 --",
    },
}

#: A name for the table, a mode, and the queries.
Group = tuple[str, str, list[str]]


def draw_queries(history: History, rng: random.Random, count: int) -> list[Group]:
    sessions = history.list(limit=0)
    sample = rng.sample(sessions, min(SESSIONS_TO_SAMPLE, len(sessions)))
    parts = [p for s in sample for message in history.show(s.id).messages for p in message.parts]
    texts = [text for part in parts if (text := part.text or part.output)]
    with QUESTIONS.open(encoding="utf-8", newline="") as file:
        questions = [row["question"] for row in csv.DictReader(file, delimiter="\t")]

    def phrase(length: int, sources: list[str]) -> str:
        pattern = r"\b[a-z]{2,}" + " [a-z]{2,}" * (length - 1) + r"\b"
        while not (found := re.findall(pattern, rng.choice(sources))):
            pass
        return rng.choice(found)

    def two_letters() -> str:
        return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=2))

    makers = [
        ("Two random letters", "literal", two_letters),
        ("A word from the text", "literal", lambda: phrase(1, texts)),
        ("2 words from the text", "literal", lambda: phrase(2, texts)),
        ("4 words from the text", "literal", lambda: phrase(4, texts)),
        ("2 unrelated words", "literal", lambda: f"{phrase(1, texts)} {phrase(1, texts)}"),
        ("2 words from a question", "literal", lambda: phrase(2, questions)),
        ("4 words from a question", "literal", lambda: phrase(4, questions)),
        (
            "Ranked, 3 to 10 words from the text",
            "ranked",
            lambda: phrase(rng.randint(3, 10), texts),
        ),
        ("Ranked, a vague question", "ranked", lambda: rng.choice(questions)),
    ]
    return [(name, mode, [make() for _ in range(count)]) for name, mode, make in makers]


def milliseconds(command: list[str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{command} failed: {done.stderr.decode(errors='replace')[-300:]}")
    return (time.perf_counter() - started) * 1000


def measure(programs: dict[str, str], groups: list[Group]) -> None:
    """Run every query with every tool, in the current home, and print the table."""
    rows = []
    for name, mode, queries in groups:
        times: dict[str, list[float]] = {tool: [] for tool in programs}
        for query in queries:
            for tool, program in programs.items():
                if arguments := COMMANDS[tool].get(mode):
                    times[tool].append(milliseconds([program, *arguments.split(), query]))
        rows.append([name, *map(summary, times.values())])
    print_table(["Median / 95th percentile, in ms", *programs], rows)


def summary(times: list[float]) -> str | None:
    if not times:
        return None
    highest = statistics.quantiles(times, n=20, method="inclusive")[-1]
    return f"{statistics.median(times):,.0f} / {highest:,.0f}"


def measure_with_peers(groups: list[Group]) -> None:
    """Let the peers build their indexes, and time all tools. This runs inside `tools/sealed`."""
    programs = {"ocin": OCIN, "ocin, as text": OCIN}
    with closing(sqlite3.connect(".local/share/opencode/opencode.db")) as db:
        db.executescript(f"{peers.TOOLS['agrep'].prepare}; PRAGMA wal_checkpoint(TRUNCATE)")
        for name in ("agrep", "agentsview"):
            programs[name] = str(peers.binary(name))
            milliseconds([programs[name], peers.TOOLS[name].commands["index"]])
        milliseconds([OCIN, "sync"])
        peers.settle()
        measure(programs, groups)


def main() -> None:
    if sys.argv[1:2] == ["--sealed"]:
        return measure_with_peers(json.loads(sys.argv[2]))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    store = parser.add_mutually_exclusive_group(required=True)
    store.add_argument("--home", type=Path, metavar="DIR")
    store.add_argument("--add", type=Path, action="append", default=[], metavar="PATH")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--queries", type=int, default=40, help="of each kind (default 40)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    args = parser.parse_args()
    if args.queries < 2 or (args.peers and not args.home):
        parser.error("--queries must be at least 2, and --peers needs --home")

    print(f"Seed {args.seed}, {args.queries} queries of each kind\n", flush=True)
    with scratch_home(args.home) as home, history_of(home) as history:
        history.sync([path.resolve() for path in args.add])
        groups = draw_queries(history, random.Random(args.seed), args.queries)
        if not args.peers:
            return measure({"ocin": OCIN, "ocin, as text": OCIN}, groups)
    with scratch_home(args.home) as home:
        inside = [sys.executable, Path(__file__).resolve(), "--sealed", json.dumps(groups)]
        subprocess.run([ROOT / "tools/sealed", home.path, *peers.AS_USER, *inside], check=True)
    return None


if __name__ == "__main__":
    main()
