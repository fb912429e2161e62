#!/usr/bin/env python3
"""Run every benchmark on stores from a fresh seed, and print the tables of docs/performance.md.

    benchmarks/run.py [--seed N] [--stores DIR] [--only NAME,...] [--quick]

Use the Python of a venv that has the package and its test extra. It needs Linux, root, npm,
ripgrep, Chromium, and without --quick about 30 GB of disk, 24 GB of memory and 80 minutes.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import json_store
import timing

HERE = Path(__file__).resolve().parent
PEERS = timing.ROOT / "tools/peers.py"
ON_ONE_STORE = (
    "extremes",
    "keeping",
    "recovery",
    "salvage",
    "review",
    "usage",
    "sharing",
    "mcp_tools",
    "viewer",
)
NAMES = ("peers", "claude_peers", "features", "search_speed", *ON_ONE_STORE)
# So many sessions come to about 100,000 files.
JSON_SESSIONS = 400


def script(path: Path, *arguments: object) -> None:
    subprocess.run([sys.executable, path, *map(str, arguments)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument(
        "--stores", type=Path, help="keep the stores in this folder, for another run"
    )
    parser.add_argument("--only", default=",".join(NAMES), help="default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="leave out the 20,000 sessions")
    args = parser.parse_args()
    if unknown := set(args.only.split(",")) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)!r}")
    sizes = (20, 2000) if args.quick else (20, 2000, 20_000)

    with ExitStack() as stack:
        folder = args.stores or Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def store(sessions: int) -> Path:
            return timing.make_store(folder / f"{args.seed}-{sessions}", sessions, args.seed)

        print(f"Seed {args.seed}, Python {sys.version.split()[0]}", flush=True)
        for name in args.only.split(","):
            print(f"\n## {name}\n", flush=True)
            if name in ("peers", "claude_peers", "search_speed", "viewer"):
                subprocess.run([sys.executable, PEERS, "install"], stdout=sys.stderr, check=True)
            if name == "peers":
                for home in map(store, sizes):
                    script(PEERS, "run", "--home", home, "--ocin", timing.OCIN, "--runs", 15)
            elif name == "claude_peers":
                home = folder / f"{args.seed}-claude-2000"
                timing.make_store(home, 2000, args.seed, maker="make_claude_store.py")
                script(PEERS, "run", "--home", home, "--ocin", timing.OCIN, "--runs", 15)
            elif name == "search_speed":
                script(HERE / "search_speed.py", "--home", store(2000), "--peers")
            elif name == "features":
                stores = list(map(store, sizes))
                stores.append(
                    json_store.convert(store(JSON_SESSIONS), folder / f"{args.seed}-json")
                )
                script(HERE / "features.py", *(word for s in stores for word in ("--home", s)))
            else:
                script(HERE / f"{name}.py", "--home", store(2000))


if __name__ == "__main__":
    main()
