"""Store which machine owns an archive, and the name of each machine that it knows."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple

from opencode_introspect.archive import schema
from opencode_introspect.support.database import Database
from opencode_introspect.support.folders import inode_of
from opencode_introspect.support.surrogates import replace_surrogates

_ID_BYTES = 6
_LONGEST_WINDOWS_NAME = 15


class Machine(NamedTuple):
    """One installation of ocin."""

    id: str
    name: str
    #: Tells the folder that the archive was made in from a copy of it: see `host_mark`.
    host: str = ""


#: The machine of an archive that does not say whose it is, such as a backup of format 1.
UNKNOWN = Machine("unknown", "")


def _host_name() -> str:
    if sys.platform == "win32":
        import socket

        # This is how COMPUTERNAME is made. An MCP client may not pass that variable on.
        name = socket.gethostname().upper()[:_LONGEST_WINDOWS_NAME]
    else:
        name = os.uname().nodename
    return replace_surrogates(name).partition(".")[0]


def chosen_name() -> str:
    """Return the name that the user gave this machine, or ""."""
    return replace_surrogates(os.environ.get("OCIN_MACHINE", "")).strip()


def host_mark(folder: str) -> str:
    """Make a value that stays the same when a folder is moved, and changes when it is cloned.

    A copy of the files has another inode. A copy of the whole disk has another host name or system
    id. A Mac's host name follows the network that it is on, so it is left out there.
    """
    system_id = ""
    if os.name == "posix":  # On Windows, the path would depend on the current drive.
        with suppress(OSError), open("/etc/machine-id", "rb") as file:
            system_id = str(int.from_bytes(file.read()) % 1_000_003)  # The id is confidential.
    host_name = "" if sys.platform == "darwin" else _host_name()
    return f"{inode_of(folder)} {system_id} {host_name}"


def new_machine(folder: str) -> Machine:
    """Make a new identity for the archive in a folder."""
    name = chosen_name() or _host_name() or "local"
    return Machine(os.urandom(_ID_BYTES).hex(), name, host_mark(folder))


def unique_name(name: str, machine_id: str) -> str:
    """Return what a machine is called in an archive in which another one has its name."""
    return f"{name}-{machine_id[:4]}"


def shared_name(source: str, machine_id: str) -> str:
    """Return the name of a machine's source in the archives of other machines."""
    return f"{own_name(source, machine_id)}@{machine_id}"


def own_name(source: str, machine_id: str) -> str:
    """Return the name of a machine's source in its own archive."""
    return source.removesuffix(f"@{machine_id}")


class Machines:
    """The archive's table of machines. Its methods that write are called inside `db.writing()`."""

    def __init__(self, db: Database) -> None:
        self.db = db

    def own(self) -> Machine:
        """Return the machine that this archive belongs to."""
        [row] = self.db.rows("SELECT id, name, host FROM state JOIN machines ON id = machine")
        return Machine(*row)

    def names(self) -> dict[str, str]:
        """Return each machine's name by its id."""
        return dict(self.db.rows("SELECT id, name FROM machines"))

    def set_name(self, machine_id: str, name: str) -> bool:
        """Name a machine, and return whether that changed anything.

        Two homes on one host have the same name, so the later one gets the start of its id added.
        """
        names = self.names()
        current = names.pop(machine_id, None)
        if name and name.casefold() in map(str.casefold, names.values()):
            name = unique_name(name, machine_id)
        if name != current:
            self.db.run(schema.insert("machines", on_conflict="REPLACE"), (machine_id, name))
        return name != current

    def become(self, machine: Machine) -> None:
        """Give the archive a new identity. Sources from this machine still belong to it."""
        old = self.own()
        self.db.run("DELETE FROM machines WHERE id = ?", (old.id,))
        self.db.run("UPDATE sources SET machine = ? WHERE machine = ?", (machine.id, old.id))
        self.db.run("UPDATE state SET machine = ?, host = ?", (machine.id, machine.host))
        self.set_name(machine.id, machine.name)
