"""A scratch home folder, and `ocin` run in it as a user would run it."""

import hashlib
import json
import os
import shutil
import subprocess
import sysconfig
import tarfile
import weakref
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from opencode_introspect.support.compression import decompress

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "tools"
STORES = ROOT / "tests" / "stores"
OCIN = shutil.which("ocin", path=sysconfig.get_path("scripts"))
#: Homes in which real OpenCode wrote every byte. Each has OpenCode's own exports in `answers`.
RECORDED = ("1.1.65", "1.2.27", "1.15.13", "1.19.6", "upgraded", "2.2.5", "v1-then-v2")
#: Homes in which real Claude Code wrote every byte.
RECORDED_CLAUDE = ("claude-1.0.128", "claude-2.0.77", "claude-2.1.358")
#: Programs on Windows need these.
WINDOWS_VARIABLES = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP")


class Home:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.data = path / ".local/share/opencode"
        self.database = self.data / "opencode.db"
        self.claude = path / ".claude"
        self.archive = path / ".local/share/opencode-introspect/archive.db"
        self.index = path / ".cache/opencode-introspect/index.db"
        self._connections = weakref.WeakSet()
        self.env = {"HOME": str(path), "USERPROFILE": str(path), "TZ": "UTC", "OCIN_DEBUG": "1"}
        self.env |= {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.env |= {name: os.environ[name] for name in WINDOWS_VARIABLES if name in os.environ}

    def unpack(self, store):
        with tarfile.open(STORES / f"{store}.tar.xz") as packed:
            packed.extractall(self.path, filter="tar")
        return self

    def with_empty_database(self, version="1.19.6"):
        self.data.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TOOLS / "empty" / f"{version}.db", self.database)
        return self

    def run(self, *arguments, status=0, env=None, **options):
        """Run `ocin`, and check its exit status unless `status` is None."""
        done = subprocess.run(
            [OCIN, *map(str, arguments)],
            env=self.env | (env or {}),
            capture_output=True,
            check=False,
            **{"cwd": self.path, "input": "", "encoding": "utf-8"} | options,
        )
        assert "Traceback" not in str(done.stderr), done.stderr
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def sessions(self, *arguments, **options):
        """All sessions by id."""
        return {s["id"]: s for s in self.json("list", "--limit", "0", *arguments, **options)}

    def hits(self, *arguments, **options):
        return self.json("search", "--limit", "0", *arguments, status=None, **options)

    def scenario(self, name):
        """The id of the session that a recorded scenario made, in the latest recording with it."""
        manifests = [
            json.loads(p.read_text(encoding="utf-8")) for p in self.path.glob("manifest-*.json")
        ]
        manifests.sort(key=lambda manifest: manifest["variant"], reverse=True)
        return next(m["sessions"][name] for m in manifests if name in m["sessions"])

    def exports(self):
        """OpenCode's own export of each session, by id."""
        files = sorted((self.path / "answers/export").glob("*.json"))
        return {file.stem: json.loads(file.read_text(encoding="utf-8")) for file in files}

    @contextmanager
    def connect(self, path=None):
        """Open OpenCode's database for writing, with foreign keys on as in OpenCode."""
        with closing(apsw.Connection(str(path or self.database))) as db:
            db.set_busy_timeout(5000)
            db.execute("PRAGMA foreign_keys = ON")
            self._connections.add(db)
            yield db

    def sql(self, statement, *values):
        with self.connect() as db:
            return db.execute(statement, values).fetchall()

    def wipe_database(self):
        if os.name == "nt":  # It deletes no open file, so there "OpenCode" quits first.
            for db in self._connections:
                db.close()
        for file in self.data.glob("opencode.db*"):
            file.unlink()

    def checksums(self):
        """Hash every file in the apps' folders, except those that any SQLite reader creates."""
        return {
            file: hashlib.sha256(file.read_bytes()).hexdigest()
            for file in (*self.data.rglob("*"), *self.claude.rglob("*"))
            if file.is_file()
            and not file.name.endswith("-shm")
            and not (file.name.endswith("-wal") and not file.stat().st_size)
        }


def rounds(usual):
    """Return the seeds of a property test. OCIN_TEST_ROUNDS multiplies their number."""
    return range(round(usual * float(os.environ.get("OCIN_TEST_ROUNDS", "1"))))


def plain_contents(path):
    """A SQLite file's bytes, and what is inside every Zstandard frame in its rows."""
    contents = [path.read_bytes()]
    with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as db:
        for (table,) in db.execute(
            "SELECT name FROM sqlite_schema WHERE type = 'table'"
        ).fetchall():
            cells = (cell for row in db.execute(f"SELECT * FROM {table}") for cell in row)
            frames = (
                c for c in cells if isinstance(c, bytes) and c.startswith(b"\x28\xb5\x2f\xfd")
            )
            contents += map(decompress, frames)
    return b"\n".join(contents)
