"""A quick look for history that a database's tables have lost."""

from contextlib import suppress
from itertools import islice

from opencode_introspect.apps.opencode.salvage.column_orders import CONVERSATION, SESSIONS
from opencode_introspect.apps.opencode.salvage.page_scan import Finder
from opencode_introspect.errors import SourceError
from opencode_introspect.sqlite_pages import cells, trees
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.raw_files import RawFiles

#: How many pages of each sort are looked at.
_SAMPLE = 300


def has_traces(path: str) -> bool:
    """Whether free pages or the WAL hold messages that the tables lack a session for.

    Old versions of rows, and turns that were undone, belong to sessions that are still there.
    """
    with suppress(OSError, SourceError), RawFiles(path, hold_wal=False) as files:
        image = Image(files)
        schema = trees.tables(image, image.present)
        seen = bytearray(image.places.stop)
        sessions: set[bytes] = set()
        places = image.free_places(_SAMPLE)
        has_messages = False
        for table in schema:
            leaves = filter(None, trees.walk(image, table.root, image.present, seen))
            if table.name in SESSIONS:
                found = (cell for leaf in leaves for cell in cells.on_page(image, leaf, None)[0])
                sessions.update(cell.local[: cell.header.bounds[1]] for cell in found)
            elif table.name in CONVERSATION:  # An emptied table keeps old rows in its root.
                first = list(islice(leaves, 1))
                has_messages |= any(cells.on_page(image, leaf, None)[0] for leaf in first)
                places += first
        frames = image.places[image.pages :]
        places += frames[:: len(frames) // _SAMPLE + 1]
        places += {image.place(image.number(frame), range(0)) for frame in frames[-_SAMPLE:]} - {0}
        if image.has_stale_wal or not schema:
            unreached = image.places[image.wal.database_pages if schema else 0 : image.pages]
            places += unreached[:: len(unreached) // _SAMPLE + 1]

        finder = Finder(image, schema)
        for place in places:
            for cell in finder.on_page(place)[0]:
                shape, owner = finder.shape(cell.header, cell.local) or (None, b"")
                if (
                    shape
                    and shape.table in CONVERSATION
                    and not (has_messages and owner in sessions)
                ):
                    return True
    return False
