"""Name an export's files, and write them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.session import Session

# Up to four bytes each, and a name may have 255.
_TITLE_CHARACTERS = 40


def _harmless(text: str) -> str:
    """Only letters, digits and hyphens, so that it is one name on every system."""
    return "-".join(re.findall(r"[^\W_]+", text[:500]))[:_TITLE_CHARACTERS].rstrip("-")


def stem(session: Session, title: str) -> str:
    words = (f"{session.created:%Y-%m-%d}", _harmless(title.lower()), _harmless(session.short_id))
    return "-".join(filter(None, words))


def subagent_stem(parent_stem: str, number: int) -> str:
    """It sorts after its parent's, so that a shell's `*.json` imports the parent first."""
    return f"{parent_stem}.sub{number:03}"


def distinct(stems: Iterable[str]) -> Iterator[str]:
    """Some file systems ignore case, and ids do not."""
    seen: dict[str, int] = {}
    for name in stems:
        seen[name.casefold()] = count = seen.get(name.casefold(), 0) + 1
        yield name if count == 1 else f"{name}_{count}"


def check_free(paths: Iterable[str], *, overwrite: bool) -> None:
    for path in filter(os.path.lexists, paths):
        if not os.path.isfile(path):
            raise InvalidInputError(
                f"{path} is not an ordinary file. Nothing was written. Choose another place."
            )
        if not overwrite:
            raise InvalidInputError(
                f"{path} exists. Nothing was written. Choose another place, or add --force."
            )


def _make_folder(folder: str) -> None:
    """Each one that is missing is made private. One that exists is the user's, and stays."""
    if not os.path.lexists(folder) and (parent := os.path.dirname(folder)) != folder:
        _make_folder(parent)
        os.makedirs(folder, mode=0o700, exist_ok=True)


@contextmanager
def writing(path: str, *, overwrite: bool) -> Iterator[Callable[[str], object]]:
    """Write a private file, which appears only once it is whole."""
    folder = os.path.dirname(os.path.abspath(path))
    partial = os.path.join(folder, f".ocin-{os.urandom(8).hex()}.partial")
    try:
        _make_folder(folder)
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield lambda text: file.write(text.encode())
        check_free([path], overwrite=overwrite)
        os.replace(partial, path)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot write {path}: {error.strerror}. Fix that, or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            os.remove(partial)
