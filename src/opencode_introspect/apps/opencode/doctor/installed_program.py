"""What the installed OpenCode is. Asking it takes a while, so its answers are remembered."""

import os
from collections.abc import Callable
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any

from opencode_introspect.apps.opencode import program
from opencode_introspect.apps.opencode.environment import database_switches
from opencode_introspect.apps.opencode.inspection.database_facts import Inspection
from opencode_introspect.apps.opencode.program import Program, ProgramError, Version
from opencode_introspect.support.file_stamps import file_stamp
from opencode_introspect.support.json_notes import JsonNotes

FIRST_WITH_DATABASE = (1, 2)


class InstalledProgram:
    def __init__(self, given: str | None, cache: JsonNotes) -> None:
        self.path, self._given, self._cache = program.find(given), given, cache

    def _asked(self, question: str, ask: Callable[[Program], Any]) -> Any:
        """None if there is no program, or if one that the user did not name does not work."""
        if not (path := self.path):
            return None

        def find_out() -> Any:
            with TemporaryDirectory(prefix="ocin-", ignore_cleanup_errors=True) as home:
                return ask(Program(path, home))

        stamp = f"{path} {file_stamp(path)} {database_switches()}"
        try:
            return self._cache.remembered(question, stamp, find_out)
        except ProgramError:
            if self._given:
                raise
            return None

    @cached_property
    def version(self) -> Version:
        """() if unknown."""
        return tuple(self._asked("version", Program.version) or ())

    @property
    def has_database(self) -> bool:
        return bool(self.path) and not () < self.version < FIRST_WITH_DATABASE

    @cached_property
    def new_database(self) -> tuple[str, str]:
        """The name and the last migration of a database that it makes, or "" for each."""

        def ask(opencode: Program) -> tuple[str, str]:
            made = opencode.new_database(self.version)
            return os.path.basename(made), Inspection(made).schema.last_migration

        name, migration = (self.has_database and self._asked("database", ask)) or ("", "")
        return name, migration
