#!/usr/bin/env python3
"""Check that a plain install needs no compiler on any platform in docs/platforms.md.

An installer takes the newest version that fits, even if it must then build it. So each platform is
resolved twice: as usual, and with wheels only. Both must give the same versions.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-pc-windows-msvc",
    "aarch64-pc-windows-msvc",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
)


class Target(NamedTuple):
    platform: str
    python: str

    @property
    def oldest_macos(self) -> str:
        """google-re2 has no wheel for Python 3.15 on an older macOS."""
        return "15.0" if self.python == "3.15" else "13.0"


def resolve(target: Target, *options: str) -> set[str]:
    """Return the pinned requirements for a target. Stop if it has none."""
    command = [sys.executable, "-m", "uv", "pip", "compile", str(PROJECT), *options]
    command += ["--python-platform", target.platform, "--python-version", target.python]
    done = subprocess.run(
        [*command, "--no-header", "--no-annotate", "--no-python-downloads"],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": target.oldest_macos},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SystemExit(f"{target.platform}, Python {target.python}:\n{done.stderr}")
    return set(done.stdout.split())


def without_wheels(target: Target) -> list[str]:
    return sorted(resolve(target) - resolve(target, "--only-binary", ":all:"))


def main() -> int:
    targets = [Target(platform, python) for platform in PLATFORMS for python in PYTHONS]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(without_wheels, targets))
    for target, missing in zip(targets, results, strict=True):
        verdict = f"no wheel for {', '.join(missing)}" if missing else "ok"
        print(f"{target.platform}, Python {target.python}: {verdict}")
    return int(any(results))


if __name__ == "__main__":
    sys.exit(main())
