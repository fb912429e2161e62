"""Ask the installed OpenCode about itself. That is slow, so the answers are cached."""

import os
from collections.abc import Callable
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any

from opencode_introspect.apps.opencode import program
from opencode_introspect.apps.opencode.environment import database_switches
from opencode_introspect.apps.opencode.inspection.database_facts import DatabaseFacts
from opencode_introspect.apps.opencode.program import Program, ProgramError, Version
from opencode_introspect.support.file_stamps import file_stamp
from opencode_introspect.support.json_notes import JsonNotes

FIRST_WITH_DATABASE = (1, 2)


class InstalledProgram:
    """The OpenCode that `--opencode` names, or else the one on PATH, if there is one."""

    def __init__(self, requested_path: str | None, cache: JsonNotes) -> None:
        self.path = program.find(requested_path)
        self._given = requested_path
        self._cache = cache

    def _ask_cached(self, cache_key: str, ask: Callable[[Program], Any]) -> Any:
        """Return the cached result of `ask`, or run it in a scratch home.

        Return None if there is no program, or if it fails and the user did not name it.
        """
        if not (path := self.path):
            return None

        def run_in_scratch_home() -> Any:
            with TemporaryDirectory(prefix="ocin-", ignore_cleanup_errors=True) as home:
                return ask(Program(path, home))

        stamp = f"{path} {file_stamp(path)} {database_switches()}"
        try:
            return self._cache.cached(cache_key, stamp, run_in_scratch_home)
        except ProgramError:
            if self._given:
                raise
            return None

    @cached_property
    def version(self) -> Version:
        """The program's version, or () if it is unknown."""
        return tuple(self._ask_cached("version", Program.version) or ())

    @property
    def supports_database(self) -> bool:
        """Whether there is a program that keeps sessions in a database. Development builds do."""
        if not self.path:
            return False
        return not self.version or self.version >= FIRST_WITH_DATABASE

    @cached_property
    def new_database(self) -> tuple[str, str]:
        """The file name and last migration of a database that it creates.

        Both are "" if unknown.
        """

        def ask(opencode: Program) -> tuple[str, str]:
            path = opencode.new_database(self.version)
            return os.path.basename(path), DatabaseFacts(path).schema.last_migration

        answer = self._ask_cached("database", ask) if self.supports_database else None
        name, migration = answer or ("", "")
        return name, migration
