"""Make and list the changes of one `install` or `uninstall`.

A plan runs the same code as `--apply`. Only the writes are skipped.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from opencode_introspect.install import host_paths, receipt
from opencode_introspect.install.jsonc import JsoncDocument
from opencode_introspect.install.launcher import Launcher
from opencode_introspect.install.results import SetupPart, SetupStep, StepAction
from opencode_introspect.support.atomic_write import atomic_write
from opencode_introspect.support.folders import make_missing_folders


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read(path: str) -> bytes | None:
    """Return a file's content, or None if it does not exist."""
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        return None


def read_config(path: str, *, default: str) -> tuple[str | None, JsoncDocument]:
    """Return a file's text, or None if it is missing, and its content. A blank file is `{}`."""
    if (data := read(path)) is None:
        return None, JsoncDocument(default)
    text = data.decode()
    return text, JsoncDocument(text if text.strip("\ufeff \t\r\n") else text + "{}")


def action_for(existing: object, wanted: object) -> StepAction:
    """Name the action that turns a file's existing content into the wanted content."""
    if existing == wanted:
        return "keep"
    return "create" if existing is None else "edit"


class InstallChanges:
    """The steps of one run, and the receipt that records them."""

    def __init__(self, launcher: Launcher, *, apply: bool) -> None:
        self.launcher, self.apply = launcher, apply
        self.receipt = receipt.load()
        self.steps: list[SetupStep] = []
        #: The part that is being installed or removed.
        self.part: SetupPart = "skill"

    def add_step(self, action: StepAction, target: str, detail: str = "") -> None:
        step = SetupStep(self.part, action, target, detail)
        self.steps.append(step)
        if step.changes and self.part in ("plugin", "hooks", "timer"):
            self.receipt.since = time.time()

    @contextmanager
    def reporting_errors(self, path: str) -> Iterator[None]:
        """Turn an error about a file into a failed step, so that the other files are still done."""
        try:
            yield
        except OSError as error:
            self.add_step("fail", path, f"{error.strerror or error}. It is untouched.")

    @contextmanager
    def editing(self, path: str) -> Iterator[None]:
        """Report a config file that cannot be read, parsed or written as a failed step."""
        with self.reporting_errors(path):
            try:
                yield
            except ValueError as error:
                cause = "it is not saved as UTF-8" if isinstance(error, UnicodeError) else error
                self.add_step("fail", path, f"It does not parse ({cause}), and is untouched.")

    def install_files(self, wanted: Mapping[str, bytes], detail: str = "") -> bool:
        """Write the part's files and remove its obsolete ones. Return whether all were written."""
        first = len(self.steps)
        for path, data in wanted.items():
            with self.reporting_errors(path):
                self._install_file(path, data, detail)
        done = all(step.action not in ("skip", "fail") for step in self.steps[first:])
        for path in sorted(self.receipt.files.get(self.part, {}).keys() - wanted.keys()):
            self._remove_file(path, None)
        return done

    def remove_files(self, expected: Mapping[str, bytes]) -> None:
        """Remove the part's files. `expected` is what `install` would write today."""
        for path in sorted({*expected, *self.receipt.files.get(self.part, {})}):
            self._remove_file(path, expected.get(path))

    def _is_ours(self, path: str, existing: bytes, expected: bytes | None) -> bool:
        """Tell whether a file's content is ours: what we would write now, or wrote earlier."""
        return existing == expected or _checksum(existing) == self.receipt.files.get(
            self.part, {}
        ).get(path)

    def _install_file(self, path: str, data: bytes, detail: str) -> None:
        existing = read(path)
        if existing is not None and not self._is_ours(path, existing, data):
            advice = "Delete it to get ocin's own."
            self.add_step("skip", path, f"Someone else wrote or changed this file. {advice}")
            return
        if existing != data:
            self.write(path, data)
        self.receipt.files.setdefault(self.part, {})[path] = _checksum(data)
        self.add_step(action_for(existing, data), path, detail)

    def _remove_file(self, path: str, expected: bytes | None) -> None:
        with self.reporting_errors(path):
            if (existing := read(path)) is not None and self._is_ours(path, existing, expected):
                self.remove(path)
                self.add_step("remove", path)
            elif existing is not None:
                self.add_step("skip", path, "Someone else wrote or changed this file, so it stays.")
            self.receipt.files.get(self.part, {}).pop(path, None)

    def write(self, path: str, data: bytes) -> None:
        """Replace a file atomically. Follow any link to it, and keep its mode and owner."""
        if not self.apply:
            return
        target = os.path.realpath(path)
        self.receipt.made += make_missing_folders(os.path.dirname(target))
        if os.path.exists(target) and not os.access(target, os.W_OK):
            raise PermissionError("It is read-only")
        with atomic_write(target, keep_permissions=True) as file:
            file.write(data)

    def remove(self, path: str) -> None:
        if self.apply:
            os.remove(path)

    def save(self) -> None:
        """Write the receipt, if it has changed."""
        for _ in range(2):  # The first write may make folders, which the receipt must then name.
            data = json.dumps(asdict(self.receipt), indent=2).encode()
            if read(host_paths.receipt()) != data:
                self.write(host_paths.receipt(), data)

    def finish(self) -> None:
        """Remove the folders that we made and left empty, and the receipt if it lists nothing."""
        if not self.apply:
            return
        is_needed = (
            any(self.receipt.files.values()) or self.receipt.entries or self.receipt.programs
        )
        if not is_needed:
            Path(host_paths.receipt()).unlink(missing_ok=True)
        for folder in sorted(self.receipt.made, reverse=True):
            with suppress(OSError):  # It is not empty.
                os.rmdir(folder)
        self.receipt.made = [
            path for path in dict.fromkeys(self.receipt.made) if os.path.exists(path)
        ]
        if is_needed:
            self.save()
