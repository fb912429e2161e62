"""One run of `install` or `uninstall`. Planning and applying take the same path through it."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from opencode_introspect.install import host_paths, receipt
from opencode_introspect.install.launcher import Launcher
from opencode_introspect.install.results import SetupPart, SetupStep, Verb


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        return None


def verb(found: object, wanted: object) -> Verb:
    return "keep" if found == wanted else "create" if found is None else "edit"


class InstallChanges:
    def __init__(self, launcher: Launcher, *, apply: bool) -> None:
        self.launcher, self.apply = launcher, apply
        self.receipt = receipt.load()
        self.steps: list[SetupStep] = []
        self.part: SetupPart = "skill"

    def note(self, action: Verb, target: str, detail: str = "") -> None:
        self.steps.append(step := SetupStep(self.part, action, target, detail))
        if step.changes and self.part in ("plugin", "timer"):
            self.receipt.since = time.time()

    @contextmanager
    def attempting(self, path: str) -> Iterator[None]:
        """Name a file that cannot be read or written, and carry on with the others."""
        try:
            yield
        except OSError as error:
            self.note("fail", path, f"{error.strerror or error}. It is untouched.")

    def put_files(self, wanted: Mapping[str, bytes], detail: str = "") -> bool:
        """Write the part's own files, and remove its earlier ones. Tells whether all are ours."""
        first = len(self.steps)
        for path, data in wanted.items():
            with self.attempting(path):
                self._put(path, data, detail)
        done = all(step.action not in ("skip", "fail") for step in self.steps[first:])
        for path in sorted(self.receipt.files.get(self.part, {}).keys() - wanted.keys()):
            self._drop(path, None)
        return done

    def drop_files(self, usual: Mapping[str, bytes]) -> None:
        """Remove the part's own files. `usual` is what `install` would write today."""
        for path in sorted({*usual, *self.receipt.files.get(self.part, {})}):
            self._drop(path, usual.get(path))

    def _is_ours(self, path: str, found: bytes, usual: bytes | None) -> bool:
        return found == usual or _checksum(found) == self.receipt.files.get(self.part, {}).get(path)

    def _put(self, path: str, data: bytes, detail: str) -> None:
        found = read(path)
        if found is not None and not self._is_ours(path, found, data):
            advice = "Delete it to get ocin's own."
            self.note("skip", path, f"Someone else wrote or changed this file. {advice}")
            return
        if found != data:
            self.write(path, data)
        self.receipt.files.setdefault(self.part, {})[path] = _checksum(data)
        self.note(verb(found, data), path, detail)

    def _drop(self, path: str, usual: bytes | None) -> None:
        with self.attempting(path):
            if (found := read(path)) is not None and self._is_ours(path, found, usual):
                self.remove(path)
                self.note("remove", path)
            elif found is not None:
                self.note("skip", path, "Someone else wrote or changed this file, so it stays.")
            self.receipt.files.get(self.part, {}).pop(path, None)

    def write(self, path: str, data: bytes) -> None:
        """Replace a file in one step, through any link to it, and keep its mode and owner."""
        if not self.apply:
            return
        target = Path(os.path.realpath(path))
        for folder in reversed(target.parents):
            if not folder.exists():
                folder.mkdir(mode=0o700)
                self.receipt.made.append(str(folder))
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError("It is read-only")
        handle, draft = tempfile.mkstemp(dir=target.parent, prefix=".ocin-")
        try:
            with open(handle, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(handle)
            if target.exists():
                shutil.copymode(target, draft)
                if os.name == "posix":
                    with suppress(PermissionError):
                        os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)

    def remove(self, path: str) -> None:
        if self.apply:
            os.remove(path)

    def save(self) -> None:
        for _ in range(2):  # The first write may make folders, which the receipt must then name.
            data = json.dumps(asdict(self.receipt), indent=2).encode()
            if read(host_paths.receipt()) != data:
                self.write(host_paths.receipt(), data)

    def finish(self) -> None:
        """Remove the folders that we made and left empty, and the receipt if it lists nothing."""
        if not self.apply:
            return
        done = self.receipt
        is_needed = any(done.files.values()) or done.entries or done.programs
        if not is_needed:
            Path(host_paths.receipt()).unlink(missing_ok=True)
        for folder in sorted(done.made, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)
        done.made = [path for path in dict.fromkeys(done.made) if os.path.exists(path)]
        if is_needed:
            self.save()
