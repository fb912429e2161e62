"""Write the JSON files of OpenCode 1.1 and older, in a way that can be reversed."""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from opencode_introspect.errors import WriteError
from opencode_introspect.support.atomic_write import atomic_write
from opencode_introspect.support.folders import tilde


class FileRewrite(NamedTuple):
    """A file's content before and after a repair. None means that there is no file."""

    path: str
    before: bytes | None
    after: bytes | None

    def to_json(self) -> list[str | None]:
        bodies = (self.before, self.after)
        return [self.path, *(None if b is None else base64.b64encode(b).decode() for b in bodies)]

    def reversed(self) -> "FileRewrite":
        return FileRewrite(self.path, before=self.after, after=self.before)


def from_json(values: list[str]) -> FileRewrite:
    path, *encoded = values
    return FileRewrite(
        path, *(text if text is None else base64.b64decode(text) for text in encoded)
    )


@contextmanager
def _explain_errors(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot change {tilde(path)}: {error.strerror}. No file is half written. Fix that, "
            "then run the command again."
        ) from error


def content_of(path: str) -> bytes | None:
    with _explain_errors(path):
        if not os.path.exists(path):
            return None
        with open(path, "rb") as file:
            return file.read()


def write(changes: list[FileRewrite]) -> bool:
    """Make all changes, in order. If OpenCode has written one of the files, make none.

    Return whether they were made. A change that was made before is no obstacle.
    """
    if any(content_of(change.path) not in (change.before, change.after) for change in changes):
        return False
    for path, _, after in changes:
        with _explain_errors(path):
            if after is not None:
                with atomic_write(path, keep_permissions=True) as file:
                    file.write(after)
            elif os.path.exists(path):
                os.remove(path)
    return True
