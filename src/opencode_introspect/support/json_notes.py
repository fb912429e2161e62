"""Small JSON files: what is dear to find out again, and which sessions are known to be lost."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from opencode_introspect.support.folders import make_private


class JsonNotes:
    def __init__(self, beside: str, name: str) -> None:
        """Kept next to the file `beside`, or nowhere if that is ""."""
        self.path = beside and os.path.join(os.path.dirname(beside), name)
        self.entries: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError), open(self.path, "rb") as file:
            self.entries = dict(json.load(file))

    def put(self, key: str, value: Any) -> None:
        self.entries[key] = value
        if self.path:
            make_private(os.path.dirname(self.path))
            draft = f"{self.path}.{os.getpid()}"
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                json.dump(self.entries, file)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, self.path)

    def remembered(self, key: str, stamp: str, find_out: Callable[[], Any]) -> Any:
        """What `find_out` gave when `stamp` was the same."""
        entry = self.entries.get(key)
        if type(entry) is list and entry[:1] == [stamp]:
            return entry[-1]
        value = find_out()
        with suppress(OSError, TypeError):  # Then it is only slower the next time.
            self.put(key, [stamp, value])
        return value
