"""Write the SQL views as Parquet files, partitioned by machine and month.

The files are `VIEW/machine=NAME/month=YYYY-MM/EXPORTER-N.parquet`. EXPORTER is this machine's id,
so the exports of many machines can share one folder.
"""

from __future__ import annotations

import glob
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote

from opencode_introspect.errors import InvalidInputError, WriteError
from opencode_introspect.model.filters import UNKNOWN_MACHINE, Filters
from opencode_introspect.model.session import Session
from opencode_introspect.sql.row_loader import RowLoader
from opencode_introspect.sql.views import FROM_TRANSCRIPTS, VIEWS, Row
from opencode_introspect.support import folders
from opencode_introspect.support.atomic_write import atomic_write
from opencode_introspect.support.files_in_use import retry_while_in_use
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

#: When the rows in memory have about this many bytes, they are written.
_BUFFER_BYTES = 64_000_000
_BYTES_PER_CELL = 40
#: The numbers of the columns to write. The partition names the machine, and Spark refuses a column
#: that is there twice.
_COLUMNS = {
    view: [n for n, column in enumerate(columns) if column.name != "machine"]
    for view, columns in VIEWS.items()
}


def require_pyarrow() -> None:
    """Raise an error that says how to install pyarrow, if it is missing."""
    try:
        import pyarrow.parquet  # noqa: F401
    except ImportError as error:
        raise InvalidInputError(
            "The format parquet needs pyarrow. Nothing was written. Install ocin with its extra "
            "`parquet`, or add pyarrow to its environment: pip install pyarrow"
        ) from error


def write_views(
    workspace: Workspace,
    sessions: list[Session],
    folder: str,
    masker: Masker | None,
    *,
    overwrite: bool,
) -> list[str]:
    """Write the rows of some sessions, in place of this machine's earlier export there."""
    exporter = _exporter_id(workspace)
    pattern = os.path.join(
        glob.escape(folder), "*", "machine=*", "month=*", f"{exporter}-*.parquet"
    )
    earlier = glob.glob(pattern)
    if earlier and not overwrite:
        raise InvalidInputError(
            f"{tilde(folder)} has an export of this machine. Nothing was written. To replace it, "
            "add --force."
        )
    draft = os.path.join(folder, f".ocin-{exporter}.partial")
    try:
        shutil.rmtree(draft, ignore_errors=True)
        writer = _PartitionWriter(draft, exporter, sessions)
        # Oldest first, so that the rows in memory belong to few months.
        oldest_first = sorted(sessions, key=lambda session: session.created)
        ids = [session.id for session in oldest_first if not session.is_empty]
        for view, rows in _rows(workspace, ids, masker):
            writer.add(view, rows)
        writer.flush()
        paths = [os.path.join(folder, name) for name in writer.names]
        for name, path in zip(writer.names, paths, strict=True):
            folders.make_missing_folders(os.path.dirname(path))
            retry_while_in_use(os.replace, os.path.join(draft, name), path)
        for path in set(earlier) - set(paths):
            os.remove(path)
    except OSError as error:
        raise WriteError(f"Cannot write to {tilde(folder)}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return sorted(paths)


def _exporter_id(workspace: Workspace) -> str:
    if workspace.source_paths:  # The temporary archive of `--source` has no id of its own.
        return os.urandom(6).hex()
    return workspace.archive.machines.own().id


def _rows(
    workspace: Workspace, session_ids: list[str], masker: Masker | None
) -> Iterator[tuple[str, list[Row]]]:
    """Yield the name of a view with some of its rows, until all are read."""
    with RowLoader(workspace, Filters(), masker) as loader:
        loader.used_columns.update({view: set(columns) for view, columns in _COLUMNS.items()})
        for view in VIEWS.keys() - FROM_TRANSCRIPTS:
            yield view, list(loader.scan(view, None))
        for _, rows_by_view in loader.read(session_ids):
            yield from rows_by_view.items()


class _PartitionWriter:
    """Sorts rows into partitions, and writes a file for each whenever memory fills."""

    def __init__(self, folder: str, exporter: str, sessions: list[Session]) -> None:
        self._folder, self._exporter = folder, exporter
        self._machines = {session.id: session.machine or UNKNOWN_MACHINE for session in sessions}
        self._rows: defaultdict[tuple[str, str, str], list[Row]] = defaultdict(list)
        self._size = 0
        #: The paths of the files written so far, relative to the folder.
        self.names: list[str] = []

    def add(self, view: str, rows: list[Row]) -> None:
        names = ["rowid", *(VIEWS[view][n].name for n in _COLUMNS[view])]
        session_column = names.index("id" if view == "sessions" else "session_id")
        time_column = names.index("time" if view == "usage" else "created")
        for row in rows:
            if machine := self._machines.get(row[session_column]):
                month = (row[time_column] or "1970-01")[:7]
                self._rows[view, machine, month].append(row)
                self._size += sum(len(cell) for cell in row if type(cell) is str)
                self._size += _BYTES_PER_CELL * len(row)
                if self._size > _BUFFER_BYTES:
                    self.flush()

    def flush(self) -> None:
        """Write the rows in memory, as one file for each partition."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        types = {"TEXT": pa.string(), "INTEGER": pa.int64(), "REAL": pa.float64()}
        for (view, machine, month), rows in self._rows.items():
            table = {}
            for position, number in enumerate(_COLUMNS[view], 1):
                column = VIEWS[view][number]
                cells = [row[position] for row in rows]
                if column.type == "INTEGER":  # As in SQLite, true is 1.
                    cells = [None if cell is None else int(cell) for cell in cells]
                table[column.name] = pa.array(cells, types[column.type])
            table["exporter"] = pa.repeat(self._exporter, len(rows))
            name = os.path.join(
                view,
                f"machine={quote(machine, safe='')}",
                f"month={month}",
                f"{self._exporter}-{len(self.names)}.parquet",
            )
            with atomic_write(os.path.join(self._folder, name)) as file:
                pq.write_table(pa.table(table), file, compression="zstd")
            self.names.append(name)
        self._rows.clear()
        self._size = 0
