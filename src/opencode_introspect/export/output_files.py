"""Name an export's files, and write them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.session import Session
from opencode_introspect.support.atomic_write import atomic_write

# A character takes up to four bytes, and a file name may have 255 bytes.
_MAX_SLUG_LENGTH = 40


def _slug(text: str) -> str:
    """Reduce text to letters, digits and hyphens, which are valid in a file name on any system."""
    return "-".join(re.findall(r"[^\W_]+", text[:500]))[:_MAX_SLUG_LENGTH].rstrip("-")


def stem(session: Session, title: str) -> str:
    """Return a session's file name without the extension: its date, title and short id."""
    words = (f"{session.created:%Y-%m-%d}", _slug(title.lower()), _slug(session.short_id))
    return "-".join(filter(None, words))


def subagent_stem(parent_stem: str, number: int) -> str:
    """Name a subagent's file. It sorts after the parent's, so `*.json` imports the parent first."""
    return f"{parent_stem}.sub{number:03}"


def unique_stems(stems: Iterable[str]) -> Iterator[str]:
    """Number the repeated names. Case is ignored, as some file systems ignore it."""
    seen: dict[str, int] = {}
    for name in stems:
        seen[name.casefold()] = count = seen.get(name.casefold(), 0) + 1
        yield name if count == 1 else f"{name}_{count}"


def check_can_write(paths: Iterable[str], *, overwrite: bool) -> None:
    """Raise an error if a path is taken by something that must not be replaced."""
    for path in filter(os.path.lexists, paths):
        if not os.path.isfile(path):
            raise InvalidInputError(
                f"{path} is not an ordinary file. Nothing was written. Choose another place."
            )
        if not overwrite:
            raise InvalidInputError(
                f"{path} exists. Nothing was written. Choose another place, or add --force."
            )


@contextmanager
def writing(path: str, *, overwrite: bool) -> Iterator[Callable[[bytes], object]]:
    """Yield a function that writes bytes. The file appears at `path` only when it is complete."""
    try:
        with atomic_write(path, fsync=False) as file:
            yield file.write
            check_can_write([path], overwrite=overwrite)  # It may have been created meanwhile.
    except OSError as error:
        raise InvalidInputError(
            f"Cannot write {path}: {error.strerror}. Fix that, or choose another place."
        ) from error
