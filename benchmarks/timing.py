"""Helpers for all benchmarks: make scratch homes, time commands, and print tables."""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from opencode_introspect import History

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "tests"), str(ROOT / "tools")]

from support.home import OCIN, Home  # noqa: E402
from support.writer import Writer, bash  # noqa: E402

__all__ = ["OCIN", "ROOT", "Home", "Writer", "bash"]

# Every command checks a file again if it changed less than this long ago.
SETTLING_SECONDS = 2.1


class Run(NamedTuple):
    seconds: float
    output: bytes


class RunWithMemory(NamedTuple):
    seconds: float
    output: bytes
    #: Of the largest process.
    peak_mb: float


def run(home: Home, *arguments: object, program: str = OCIN, cap: int | None = None) -> Run:
    """Run a command once. `cap` limits its address space, in bytes."""
    limit = None if cap is None else lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        status = subprocess.call(
            [program, *map(str, arguments)],
            env=home.env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            preexec_fn=limit,
        )
        seconds = time.perf_counter() - started
        if status not in (0, 1):
            errors.seek(0)
            sys.exit(f"{arguments} failed: {errors.read().decode(errors='replace')[-500:]}")
        output.seek(0)
        return Run(seconds, output.read(1 << 24))


def run_with_memory(home: Home, *arguments: object, cap: int | None = None) -> RunWithMemory:
    """Run a command once, and measure its peak memory as well as its time."""
    # A child starts with its parent's peak memory, so a small process runs in between.
    between = (
        "import resource, subprocess, sys; status = subprocess.call(sys.argv[2:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss,"
        "file=open(sys.argv[1], 'w'), flush=True);"
        "sys.exit(status)"
    )
    peak = home.path / "peak"
    done = run(home, "-c", between, peak, OCIN, *arguments, program=sys.executable, cap=cap)
    return RunWithMemory(*done, int(peak.read_text()) / 1000)


def median_ms(work: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
    """Return the median time of 2 to 5 runs, after one warm-up. `before` each run is not timed."""
    times: list[float] = []
    while len(times) < 6 and (len(times) < 3 or sum(times[1:]) < 0.4):
        before()
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:]) * 1000


def command_ms(home: Home, *arguments: object, program: str = OCIN) -> float:
    return median_ms(lambda: run(home, *arguments, program=program))


@contextmanager
def scratch_home(store: Path | None = None, *, linked: bool = False) -> Iterator[Home]:
    """Yield an empty home, or one with a copy of a store that a store maker wrote.

    With `linked`, the home shares the store's files, and so nothing may write to them.
    """
    beside = store.parent if store and linked else None
    with tempfile.TemporaryDirectory(prefix="ocin-benchmark-", dir=beside) as folder:
        home = Home(Path(folder))
        if store:
            data = data_folder(Home(store))
            copy = os.link if linked else shutil.copy2
            shutil.copytree(data, home.path / data.relative_to(store), copy_function=copy)
            os.sync()
            time.sleep(SETTLING_SECONDS)
        yield home


def data_folder(home: Home) -> Path:
    """Return the folder of the app whose store is in a home."""
    return home.claude if home.claude.exists() else home.data


def history_of(home: Home) -> History:
    """Make `home` this process's home from now on, and open its history."""
    for name in [name for name in os.environ if name.startswith(("XDG_", "OCIN_", "OPENCODE_"))]:
        del os.environ[name]
    os.environ.update(home.env)
    return History.open()


def make_store(
    folder: Path, sessions: int, seed: int, *options: str, maker: str = "make_store.py"
) -> Path:
    if not (folder / "truth.json").exists():
        tool = ROOT / "tools" / maker
        sizes = ["--sessions", str(sessions), "--seed", str(seed)]
        subprocess.run(
            [sys.executable, tool, "--home", folder, *sizes, *options],
            stdout=sys.stderr,
            check=True,
        )
    return folder


def store_argument(about: str) -> Path:
    """Parse the command line of a benchmark that takes only `--home`, and return that folder."""
    parser = argparse.ArgumentParser(
        description=about, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--home", type=Path, required=True, metavar="DIR")
    store: Path = parser.parse_args().home
    if not (store / "truth.json").exists():
        parser.error("--home must be a folder that tools/make_store.py wrote")
    return store


def truth_of(store: Path) -> dict:
    return json.loads((store / "truth.json").read_text(encoding="utf-8"))


def own_bytes(home: Home) -> int:
    """Return the size of the archive and the index together."""
    return home.archive.stat().st_size + home.index.stat().st_size


def median_and_95th(milliseconds: Sequence[float]) -> str:
    highest = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    return f"{statistics.median(milliseconds):,.0f} / {highest:,.0f}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        if not isinstance(value, float):
            return "" if value is None else str(value)
        if value >= 20:
            return f"{value:,.0f}"
        return f"{value:.1f}" if value >= 2 else f"{value:.2f}"

    for row in (headings, ["---", *["---:"] * (len(headings) - 1)]):
        print(f"| {' | '.join(row)} |")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
    print()
