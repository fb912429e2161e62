#!/usr/bin/env python3
"""Measure the tables of docs/performance.md, and print them.

    benchmarks/run.py [--seed N] [--stores DIR] [--real PATH ...] [--only NAME,...] [--write]

Use the Python of a venv that has the package and its test extra. It needs Linux, root, npm,
ripgrep and about 20 GB of disk. It takes about 15 minutes, and 5 more to make the stores.
"""

import argparse
import io
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import comparison
import features
import json_store
import timing

PAGE = timing.ROOT / "docs/performance.md"
# So many sessions come to about 100,000 files.
JSON_SESSIONS = 400


class Benchmarks:
    """Each public method prints one section of the page."""

    def __init__(self, folder: Path, seed: int, real: list[Path]) -> None:
        self._folder, self._seed, self._real = folder, seed, real

    def _store(self, sessions: int) -> Path:
        return timing.make_store(self._folder / f"{self._seed}-{sessions}", sessions, self._seed)

    def _claude_store(self) -> Path:
        home = self._folder / f"{self._seed}-claude-2000"
        return timing.make_store(home, 2000, self._seed, maker="make_claude_store.py")

    def _compare(self, store: Path) -> None:
        subprocess.run([sys.executable, comparison.PEERS, "install"], stdout=sys.stderr, check=True)
        comparison.compare(store, self._seed)

    def opencode(self) -> None:
        self._compare(self._store(2000))

    def claude(self) -> None:
        self._compare(self._claude_store())

    def features(self) -> None:
        tables, seed = features.Tables(), self._seed
        features.measure_all(tables, "OpenCode", self._store(2000), seed, interfaces=True)
        features.measure_all(tables, "Claude Code", self._claude_store(), seed, interfaces=False)
        if self._real:
            features.measure_real(tables, self._real, seed)
        tables.print()

    def sizes(self) -> None:
        tables, seed = features.Tables(), self._seed
        as_json = json_store.convert(self._store(JSON_SESSIONS), self._folder / f"{seed}-json")
        features.measure_quick_ones(tables, "20", self._store(20), seed=None)
        features.measure_quick_ones(tables, f"{JSON_SESSIONS} as JSON", as_json, seed=None)
        features.measure_quick_ones(tables, "20,000", self._store(20_000), seed)
        tables.print()


NAMES = ("opencode", "claude", "features", "sizes")


def write_section(name: str, text: str) -> None:
    """Replace what stands between a section's two marks in the page."""
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    page = PAGE.read_text(encoding="utf-8")
    page = re.sub(f"(?s){start}.*{end}", lambda _: f"{start}\n{text}{end}", page)
    PAGE.write_text(page, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**6))
    add("--stores", type=Path, metavar="DIR", help="keep the stores here, for another run")
    add("--real", type=Path, nargs="+", default=[], metavar="PATH", help="real sessions to search")
    add("--only", default=",".join(NAMES), metavar="NAME,...", help="default: %(default)s")
    add("--write", action="store_true", help="put the tables into docs/performance.md")
    args = parser.parse_args()
    if unknown := set(args.only.split(",")) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)!r}")

    with ExitStack() as stack:
        folder = args.stores or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        benchmarks = Benchmarks(folder.resolve(), args.seed, [path.resolve() for path in args.real])
        print(f"Seed {args.seed}, Python {sys.version.split()[0]}\n", flush=True)
        for name in args.only.split(","):
            started = time.perf_counter()
            with redirect_stdout(io.StringIO()) as output:
                getattr(benchmarks, name)()
            seconds = time.perf_counter() - started
            print(f"## {name}, measured in {seconds:.0f} s\n\n{output.getvalue()}", flush=True)
            if args.write:
                write_section(name, output.getvalue())


if __name__ == "__main__":
    main()
