"""The index file. It has no migrations: one of another version is emptied and built anew."""

from opencode_introspect.support.database import Database

FILE_NAME = "index.db"
#: Raise this whenever the tables change, or what goes into them.
VERSION = 4


def is_current(db: Database, archive: str) -> bool:
    """Whether the index has this version, and was made from the archive with that name."""
    has_version = db.value("PRAGMA user_version") == VERSION
    return bool(has_version and db.value("SELECT archive FROM state") == archive)


def prepare(db: Database, archive: str) -> None:
    if is_current(db, archive):
        return
    from opencode_introspect.index import tables

    db.run("PRAGMA page_size = 2048")  # Each block leaves a part of a page empty.
    with db.writing():
        if is_current(db, archive):
            return
        for (name,) in db.rows("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            db.run(f'DROP TABLE IF EXISTS "{name}"')
        tables.create(db)
        db.run("INSERT INTO state (archive) VALUES (?)", (archive,))
        db.run(f"PRAGMA user_version = {VERSION}")
    if db.value("PRAGMA freelist_count"):
        db.compact()  # Only that changes the size of the pages.
