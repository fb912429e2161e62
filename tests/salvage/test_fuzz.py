"""Whatever the bytes, salvage ends, and yields only rows that were once written."""

import ctypes
import json
import random
import shutil
from contextlib import closing

import apsw
import pytest

from opencode_introspect.apps.opencode.salvage.page_scan import PageScan
from opencode_introspect.apps.opencode.salvage.quick_check import has_lost_messages
from opencode_introspect.apps.opencode.salvage.row_finder import NO_SESSION
from opencode_introspect.apps.opencode.salvage.row_locations import RowLocations
from opencode_introspect.archive.rebuild import OutsideFacts, rebuild
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.raw_files import RawFiles
from opencode_introspect.support.reporter import Reporter
from support.home import TOOLS, rounds
from support.writer import Writer, bash, dumps

PAGE = 4096


def parts_in(path):
    """The id and body of every version of every part that is taken to be whole."""
    with RawFiles(str(path), copy_wal=True) as files, closing(RowLocations()) as locations:
        scan = PageScan(Image(files), locations, Reporter())
        for owner in locations.owners():
            scan.versions(owner).newest()
        owners = [owner for owner in locations.owners() if owner != NO_SESSION]
        rows = [scan.row(address) for owner in owners for address in locations.addresses(owner)]
    return {(row.columns["id"], row.body) for row in rows if row and row.table == "part"}


def churn(path, rng, steps, *, keep_wal=False, setup="", reserved=0):
    """Write, rewrite and delete large parts, so that pages are reused. Returns all versions."""
    shutil.copy(TOOLS / "empty/1.19.6.db", path)
    written, sessions = set(), []
    with closing(apsw.Connection(str(path))) as db:
        if reserved:
            wanted = ctypes.c_int(reserved)
            db.execute("PRAGMA journal_mode = DELETE").fetchall()
            db.file_control("main", apsw.SQLITE_FCNTL_RESERVE_BYTES, ctypes.addressof(wanted))
            db.execute("VACUUM")
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(keep_wal))
        db.execute(
            f"""{setup}; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
            PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF; PRAGMA wal_autocheckpoint = 150"""
        ).fetchall()
        writer = Writer(db, seed=rng.random())

        def output():
            words = f"{rng.getrandbits(32):x} " * rng.choice([5, 100, 600, 700, 1100, 1200])
            call = bash("make", words)
            call["state"]["time"] = {"start": writer.tick(), "end": writer.now}
            return call

        for _ in range(steps):
            if len(sessions) < 2 or rng.random() < 0.12:
                sessions.append(writer.session())
            session, choice = rng.choice(sessions), rng.random()
            if choice < 0.1:
                sessions.remove(session)
                db.execute("DELETE FROM session WHERE id = ?", (session,))
            elif choice < 0.3:
                sql = "UPDATE part SET data = ?, time_updated = ? WHERE rowid = "
                sql += "(SELECT max(rowid) FROM part)"
                db.execute(sql, (dumps(output()), writer.now))
            else:
                writer.reply(session, output())
            written.update(
                db.execute("SELECT id, CAST(data AS BLOB) FROM part ORDER BY rowid DESC LIMIT 1")
            )
        db.execute("DELETE FROM session")
    return written


@pytest.mark.parametrize("seed", rounds(12))
def test_reused_pages_never_make_a_part_that_nobody_wrote(tmp_path, seed):
    path = tmp_path / "opencode.db"
    written = churn(path, random.Random(seed), 250, keep_wal=seed % 2)

    found = parts_in(path)

    assert len(found) > 5
    assert found <= written


@pytest.mark.parametrize(("size", "reserved"), [(512, 0), (4096, 12), (16_384, 0), (65_536, 0)])
def test_the_page_size_is_found_without_a_header(tmp_path, size, reserved):
    path = tmp_path / "opencode.db"
    setup = f"PRAGMA journal_mode = DELETE; PRAGMA page_size = {size}; VACUUM"
    churn(path, random.Random(size), 40, setup=setup, reserved=reserved)
    assert path.read_bytes()[20] == reserved
    found = parts_in(path)

    path.write_bytes(bytes(100) + path.read_bytes()[100:])

    assert found and parts_in(path) == found


def mutate(rng, content):
    """Damage that is aimed at pointers, counts and lengths."""
    content = bytearray(content)
    pages = max(len(content) // PAGE, 1)
    for _ in range(rng.choice([1, 5, 60])):
        page, how = rng.randrange(pages) * PAGE, rng.random()
        at = page + rng.choice([0, 1, 3, 5, 8, 12, 16, 20, 32, 100, 108, rng.randrange(PAGE)])
        if how < 0.3:
            new = rng.randrange(pages + 3).to_bytes(4)
        elif how < 0.6:
            new = rng.choice([b"\xff", b"\0", b"\x05", b"\x0d", b"\x81"]) * rng.randrange(1, 10)
        elif how < 0.8:
            new = rng.randbytes(rng.choice([1, 2, 512]))
        else:
            at, new = page, content[(other := rng.randrange(pages) * PAGE) : other + PAGE]
        content[at : at + len(new)] = new
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.2 else content


@pytest.mark.parametrize("seed", rounds(3))
def test_any_bytes_end_in_an_answer(tmp_path, seed):
    rng, path, wal = random.Random(seed), tmp_path / "opencode.db", tmp_path / "opencode.db-wal"
    churn(path, rng, 30, keep_wal=True)
    sound = {file: file.read_bytes() for file in (path, wal)}
    answers = []
    for _ in range(40):
        for file, content in sound.items():
            file.write_bytes(mutate(rng, content))
        answers.append(parts_in(path))
        has_lost_messages(str(path))
        rebuild(str(path), "", OutsideFacts(), Reporter()).archive.db.close()

    assert any(answers)
    assert all("type" in json.loads(body) for found in answers for _, body in found)


@pytest.mark.parametrize(
    "page",
    [
        b"\x05\0\0\x01\0\x04\0\0\0\0\0\x02" + b"\x04\0" * 256 + b"\0\0\0\x02" * 893,
        b"\x0d\0\x08\0\0\0\x08\0\0\x08\0\x04".ljust(PAGE, b"\0"),
        b"\0\0\0\x02" * 1024,
        b"Iprt_a" * 682 + b"IIII",
        b"\xff" * PAGE,
    ],
    ids=["tree cycle", "freeblock cycle", "chain cycle", "false ids", "endless varints"],
)
def test_cycles_and_false_trails_end(tmp_path, page):
    path = tmp_path / "opencode.db"
    header = (TOOLS / "empty/1.19.6.db").read_bytes()[:32] + b"\0\0\0\x02" * 2
    path.write_bytes((header.ljust(100, b"\0") + page)[:PAGE] + page * 20)

    assert parts_in(path) == set()
    assert not has_lost_messages(str(path))


def test_many_cells_that_point_at_one_long_chain_take_linear_work(home, monkeypatch):
    with home.with_empty_database().connect() as db:
        writer = Writer(db)
        writer.reply(writer.session(), "x" * 2_000_000)
    content = home.database.read_bytes()
    leaf = content.index(b'"text":"xxx') // PAGE * PAGE
    home.database.write_bytes(content + content[leaf : leaf + PAGE] * 500)
    reads, read = [], Image.read
    monkeypatch.setattr(Image, "read", lambda *given: reads.append(1) or read(*given))

    parts_in(home.database)

    assert len(reads) < 60 * home.database.stat().st_size // PAGE
