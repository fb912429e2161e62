"""Check an archive for damage, also in the parts that no command has read lately."""

import apsw

from opencode_introspect.archive.file import raw_file
from opencode_introspect.archive.store import Archive
from opencode_introspect.support import compression
from opencode_introspect.support.database import CorruptError
from opencode_introspect.support.page_checksums import LOCK_PAGE, PAGE_BYTES, is_intact
from opencode_introspect.support.reporter import Reporter

# SQLite's file layer reads less than 128 KB at a time.
_PAGES_PER_READ = 16
_MIN_PAGES_IN_A_SLICE = 2000
# With one sync a day, every page is checked once a month.
_MAX_SLICES = 30


def verify_pages(archive: Archive, first: int = 1, count: int | None = None) -> int:
    """Check pages against their checksums, by default all. Returns the page to check next."""
    db = archive.db
    if not db.checksums:  # A temporary copy, whose original was checked when it was made.
        return 1
    with db.reading(), raw_file(db.path) as file:
        total: int = db.value("PRAGMA page_count")
        end = total + 1 if count is None else min(first + count, total + 1)
        for start in range(first, end, _PAGES_PER_READ):
            numbers = range(start, min(start + _PAGES_PER_READ, end))
            try:
                data = file.xRead(len(numbers) * PAGE_BYTES, (start - 1) * PAGE_BYTES)
            except apsw.Error as error:
                raise CorruptError(db.path, f"the disk cannot read page {start}") from error
            for number in numbers:
                offset = (number - start) * PAGE_BYTES
                if not (
                    is_intact(number, data[offset : offset + PAGE_BYTES]) or number == LOCK_PAGE
                ):
                    raise CorruptError(db.path, f"page {number} does not match its checksum")
    return end if end <= total else 1


def verify_slice(archive: Archive, first: int) -> int:
    """Check a share of the pages, from `first` on. Returns where the next slice starts."""
    count = max(archive.db.value("PRAGMA page_count") // _MAX_SLICES + 1, _MIN_PAGES_IN_A_SLICE)
    return verify_pages(archive, first, count)


def verify_all(archive: Archive, reporter: Reporter) -> None:
    """Check every page, the structure of the tables, and every pack. Raises `CorruptError`."""
    db = archive.db
    verify_pages(archive)
    # A disk that drops a write leaves an old page with a right checksum. The rest finds that.
    if (fault := db.value("PRAGMA integrity_check(1)")) != "ok":
        raise CorruptError(db.path, str(fault).splitlines()[-1])
    session_ids = list(archive.session_tokens())
    for done, session_id in enumerate(session_ids):
        reporter.progress("Verifying", done, len(session_ids))
        with db.reading(), db.decompressing():
            sql = "SELECT number FROM inventories WHERE session = ? AND number >= 0 ORDER BY 1"
            listed = [number for (number,) in db.rows(sql, (session_id,))]
            packed = archive.packed(session_id)
            if packed is None:  # Another process forgot it just now.
                continue
            if not packed.copies or listed != [pack.number for pack in packed.packs]:
                raise CorruptError(db.path, f"the tables disagree about {session_id}")
            for pack in packed.packs:
                compression.verify(pack.data)
