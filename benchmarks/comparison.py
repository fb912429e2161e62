"""Compare ocin with the other tools on one store, through tools/peers.py, and print two tables."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import timing
from everyday import draw_queries

PEERS = timing.ROOT / "tools/peers.py"
RUNS = 7
TASK_NAMES = {
    "index": "Build the first index",
    "list": "List the 20 latest sessions",
    "show": "Show a session of median size",
    "usage": "Report the cost by model",
    "word": "Find every hit of a rare word",
    "substring": "… of the middle of a word",
    "cjk": "… of Chinese text",
    "regex": "… of a regular expression",
    "deep_output": "… of text deep in a tool's output",
    "spilled": "… of text in output that the app saved apart",
    "common": "Find 20 hits of a common word",
    "fresh": "Find a word from a message that was just written",
}


def compare(store: Path, seed: int) -> None:
    with timing.scratch_home(store, linked=True) as home:
        queries = home.path / "queries.json"
        with timing.history_of(home) as history:
            queries.write_text(json.dumps(draw_queries(history, seed)), encoding="utf-8")
        options = ["--home", store, "--ocin", timing.OCIN, "--runs", RUNS, "--queries", queries]
        command = [sys.executable, PEERS, "run", "--json", *map(str, options)]
        print_report(json.loads(subprocess.check_output(command)))


def print_report(report: dict) -> None:
    headings = ("Task", "`ocin`", "Fastest right tool", "Ratio", "Incomplete answers")
    timing.print_table(headings, task_rows(report))
    by_group: dict[str, dict[str, str]] = {}
    for row in report["everyday"]:
        figure = timing.median_and_95th([seconds * 1000 for seconds in row["seconds"]])
        by_group.setdefault(row["group"], {})[row["tool"]] = figure + " (errors)" * bool(
            row["error"]
        )
    tools = list(dict.fromkeys(row["tool"] for row in report["everyday"]))
    rows = ([group, *map(figures.get, tools)] for group, figures in by_group.items())
    timing.print_table(["20 hits: median / 95th percentile, ms", *tools], rows)


def task_rows(report: dict) -> Iterator[list[object]]:
    for task, name in TASK_NAMES.items():
        results = {row["tool"]: row for row in report["results"] if row["task"] == task}
        if not results:
            continue
        row: list[object] = [name, duration(results["ocin"]["wall_s"]), "none", None]
        if (best := report["ratios"].get(task)) and best["peer_right"]:
            row[2:] = f"{best['peer']}, {duration(results[best['peer']]['wall_s'])}", best["ratio"]
        yield [*row, ", ".join(tool for tool, result in results.items() if result["right"] < 1)]


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 2 else f"{seconds * 1000:,.0f} ms"
