"""Name an export's files, and write them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.export.selection import Family
from opencode_introspect.model.session import Session
from opencode_introspect.support.atomic_write import atomic_write

# A character takes up to four bytes, and a file name may have 255 bytes.
_MAX_SLUG_LENGTH = 40


def is_folder(path: str, *, needs_several_files: bool) -> bool:
    """Tell whether an output path means a folder."""
    has_extension = bool(os.path.splitext(path)[1])
    names_a_folder = path.endswith(("/", os.sep)) or os.path.isdir(path)
    return names_a_folder or (needs_several_files and not has_extension)


def by_stem(
    families: list[Family], titles: list[str], *, split_subagents: bool
) -> dict[str, Family]:
    """Map the name of each file in an export folder, without its extension, to its sessions."""
    stems = _unique(map(_stem, (family[0] for family in families), titles))
    files = {}
    for stem, family in zip(stems, families, strict=True):
        if not split_subagents:
            files[stem] = family
            continue
        parent, *subagents = family
        files[stem] = [parent]
        # These names sort after the parent's, so a loop over `*.json` imports the parent first.
        for number, subagent in enumerate(subagents, 1):
            files[f"{stem}.sub{number:03}"] = [subagent]
    return files


def _stem(session: Session, title: str) -> str:
    """Join a session's date, title and short id."""
    words = (f"{session.created:%Y-%m-%d}", _slug(title.lower()), _slug(session.short_id))
    return "-".join(filter(None, words))


def _slug(text: str) -> str:
    """Reduce text to letters, digits and hyphens, which are valid in a file name on any system."""
    return "-".join(re.findall(r"[^\W_]+", text[:500]))[:_MAX_SLUG_LENGTH].rstrip("-")


def _unique(stems: Iterable[str]) -> Iterator[str]:
    """Number the repeated names. Case is ignored, as some file systems ignore it."""
    seen: Counter[str] = Counter()
    for stem in stems:
        seen[stem.casefold()] += 1
        count = seen[stem.casefold()]
        yield stem if count == 1 else f"{stem}_{count}"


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


def write(path: str, pieces: Iterable[bytes], *, overwrite: bool) -> None:
    """Write a file. It appears at `path` only when it is complete."""
    try:
        with atomic_write(path, fsync=False) as file:
            file.writelines(pieces)
            check_can_write([path], overwrite=overwrite)  # It may have been created meanwhile.
    except OSError as error:
        raise InvalidInputError(
            f"Cannot write {path}: {error.strerror}. Fix that, or choose another place."
        ) from error
