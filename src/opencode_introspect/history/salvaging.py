"""Read sessions out of a damaged database."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from opencode_introspect.errors import SourceError
from opencode_introspect.history.base import AnyPath, Base
from opencode_introspect.support.folders import tilde

if TYPE_CHECKING:
    from opencode_introspect.recovery.salvage_results import SalvageReport


class Salvaging(Base):
    def salvage(self, path: AnyPath | None = None) -> SalvageReport:
        """Add to the archive what it lacks of all that is whole in a database's pages and WAL.

        `path` is a database or a data folder, by default the live one. It is only read.
        """
        from opencode_introspect.apps.opencode.salvage.database_path import database_at
        from opencode_introspect.apps.opencode.salvage.into_archive import salvage_into

        self._require_own_archive("salvage")
        database = database_at(None if path is None else os.fspath(path))
        report = self._ask(lambda workspace: salvage_into(workspace, database), writes=True)
        if not report.recognised:
            raise SourceError(
                f"{tilde(database)} is empty or is not a SQLite database, and no WAL beside it "
                "holds any page. The file is as it was. If you have a copy of the database or of "
                "its WAL, name that: ocin salvage PATH"
            )
        return report
