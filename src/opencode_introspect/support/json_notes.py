"""A small dictionary that is saved as a JSON file, such as a cache of slow results."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from opencode_introspect.support.atomic_write import atomic_write
from opencode_introspect.support.folders import make_private


class JsonNotes:
    def __init__(self, beside: str, name: str) -> None:
        """Load the file `name` from the folder of the file `beside`.

        A missing or damaged file counts as empty. If `beside` is "", nothing is saved.
        """
        self.path = os.path.join(os.path.dirname(beside), name) if beside else ""
        self.entries: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError), open(self.path, "rb") as file:
            self.entries = dict(json.load(file))

    def put(self, key: str, value: Any) -> None:
        """Set one entry and save the file."""
        self.entries[key] = value
        if self.path:
            make_private(os.path.dirname(self.path))
            with atomic_write(self.path) as file:
                file.write(json.dumps(self.entries).encode())

    def last(self, key: str) -> tuple[str, Any]:
        """Return the stamp and the result that `cached` saved last. The stamp is "" if none."""
        entry = self.entries.get(key)
        return (str(entry[0]), entry[-1]) if type(entry) is list and entry else ("", None)

    def cached(self, key: str, stamp: str, compute: Callable[[], Any]) -> Any:
        """Return the cached result of `compute`. Call it again only if `stamp` has changed."""
        last_stamp, value = self.last(key)
        if last_stamp and last_stamp == stamp:
            return value
        value = compute()
        with suppress(OSError, TypeError):  # If it cannot be saved, the next call is only slower.
            self.put(key, [stamp, value])
        return value
