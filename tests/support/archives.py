"""Look into an archive file, and damage one."""

from contextlib import closing

from opencode_introspect.archive.file import open_archive

PAGE = 4096


def contents(path):
    """Every version of every record with its marks, each copy's state, and what was forgotten."""
    with closing(open_archive(str(path), read_only=True)) as archive:
        sessions = {}
        for session_id in archive.session_tokens():
            stored = archive.stored(session_id)
            sessions[session_id] = (sorted(stored.records, key=repr), sorted(stored.copies))
        return sessions, set(archive.forgotten())


def record_count(path):
    return sum(len(records) for records, _ in contents(path)[0].values())


def flip(path, offset, bit=0):
    with path.open("r+b") as file:
        file.seek(offset)
        [byte] = file.read(1)
        file.seek(offset)
        file.write(bytes([byte ^ 1 << bit]))


def flip_in_pack(home, session_id, number=1, path=None):
    """Flip one bit near the end of a session's pack."""
    path = path or home.archive
    with home.connect(path) as db:
        sql = "SELECT data FROM packs WHERE session = ? AND number = ?"
        data = db.execute(sql, (session_id, number)).get
    whole = path.read_bytes()
    # A piece may be split between two pages.
    pieces = (data[end - 24 : end] for end in range(len(data), 0, -24))
    flip(path, next(whole.index(piece) for piece in pieces if whole.count(piece) == 1) + 8)


def zero_table(home, name):
    """Zero the first page of a table or index."""
    with home.connect(home.archive) as db:
        page = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (name,)).get
    with home.archive.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))
