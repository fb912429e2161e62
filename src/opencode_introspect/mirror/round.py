"""One round with a mirror: read what is new there, write what is new here, and tidy up."""

import json
import os
from collections.abc import Collection

from opencode_introspect.archive import machines
from opencode_introspect.archive.damage import UNKNOWN_SESSIONS
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.mirror.file_format import LISTING, MachineListing
from opencode_introspect.mirror.files import MirrorFiles, PartWriter, is_duplicate
from opencode_introspect.mirror.folder import MirrorFolder
from opencode_introspect.mirror.results import MirrorReport
from opencode_introspect.mirror.state import MirrorState
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import count
from opencode_introspect.workspace.workspace import Workspace

# A second try follows when a file turns out to be damaged, or to have more than the archive.
_TRIES = 3
_MAX_NAMED_FILES = 10


class Round:
    def __init__(self, workspace: Workspace, folder: MirrorFolder, state: MirrorState) -> None:
        self._workspace, self._folder, self._state = workspace, folder, state
        self._archive, self._reporter = workspace.storage.archive(), workspace.reporter
        self._sent: set[str] = set()
        self._received: set[str] = set()

    def run(self, *, deep: bool = False) -> MirrorReport:
        archive = self._archive
        known_ids = set(archive.machines.names())
        self._files = files = self._scan(deep=deep)
        self._folder.remove_drafts(files.own_id)
        self._learn_machines(known_ids)
        self._notice_losses(deep=deep)
        self._notice_losses_of_others()
        unfinished: set[str] = set()
        for _ in range(_TRIES):
            self._receive()
            if not (unfinished := self._send()):
                break
        self._learn_history_of_stores()
        found = [
            (m, name) for m, names in files.names.items() for name in names if is_duplicate(name)
        ]
        self._finish(unfinished)
        self._warn(found, unfinished)
        return MirrorReport(
            folder=self._folder.path,
            sent=len(self._sent),
            received=len(self._received),
            bytes_written=files.bytes_written,
            machines=tuple(sorted(map(self._name_of, files.names.keys() - {files.own_id}))),
            waiting=tuple(
                self._folder.path_of(*key) for key in sorted(files.faults) if self._remains(*key)
            ),
        )

    def copies_of(self, session_ids: Collection[str]) -> list[str]:
        """After `run`, describe who may still hold some forgotten sessions."""
        files, where = self._files, tilde(self._folder.path)
        holders = {m for session_id in session_ids for m, _ in self._state.holders(session_id)}
        copies = []
        for machine_id in files.names.keys() - {files.own_id}:
            listing, name = files.listings.get(machine_id), self._name_of(machine_id)
            if machine_id in holders:
                copies.append(f"the files of the machine {name} in the mirror {where}")
            if not (listing and listing["forgotten"].keys() >= set(session_ids)):
                copies.append(f"the archive of the machine {name}")
        for machine_id, name in files.faults:
            if machine_id == files.own_id and self._remains(machine_id, name):
                copies.append(f"{tilde(self._folder.path_of(machine_id, name))}, which is damaged")
        copies += map(tilde, self._folder.doubled_folders())
        return sorted(copies)

    def _scan(self, *, deep: bool) -> MirrorFiles:
        """Look at the mirror. If an exact clone writes under this id too, take a new one."""
        archive = self._archive
        own = archive.machines.own()
        self._state.belong_to(own.id)
        files = MirrorFiles(self._folder, self._state, own.id)
        files.scan(deep=deep)
        if files.has_clone():
            with archive.db.writing():
                archive.machines.become(machines.new_machine(os.path.dirname(archive.db.path)))
                archive.touch_machine(archive.machines.own().id)
            self._reporter.warn(
                "A copy of this home has written to the mirror under this machine's id, so this "
                "one now has a new id. To give it its own name too: OCIN_MACHINE=NAME ocin sync"
            )
            return self._scan(deep=deep)
        machine_file = MachineFile(archive.db.path)
        stores = {name for name, source in archive.sources().items() if not source.imported}
        machine_file.set_stores(own, sorted(stores.union(machine_file.stores)))
        return files

    def _name_of(self, machine_id: str) -> str:
        return self._archive.machines.names().get(machine_id) or machine_id

    def _learn_machines(self, known_ids: set[str]) -> None:
        """Take over the machines' names, and what an earlier install of this one had forgotten."""
        archive = self._archive
        own, names = archive.machines.own(), archive.machines.names()
        for writer_id, listing in self._files.listings.items():
            if writer_id not in known_ids and listing["names"].get(writer_id) == own.name:
                self._adopt_forgotten(listing)
            for machine_id, name in listing["names"].items():
                # Only a machine's own files are sure to have its current name.
                is_news = machine_id == writer_id or machine_id not in names
                is_same = names.get(machine_id) in (name, machines.unique_name(name, machine_id))
                if machine_id != own.id and is_news and not is_same:
                    with archive.db.writing():
                        archive.machines.set_name(machine_id, name)
                        archive.touch_machine(machine_id)
                    names = archive.machines.names()

    def _adopt_forgotten(self, listing: MachineListing) -> None:
        from opencode_introspect.workspace.source_paths import adopt_forgotten

        archive = self._archive
        if new := adopt_forgotten(archive, listing["forgotten"]):
            MachineFile(archive.db.path).set_forgotten(archive.forgotten())
            self._reporter.warn(
                f"The mirror says that a machine with this name had forgotten "
                f"{count(new, 'session')}, so that is left out. To allow one again: "
                "ocin forget --revoke SESSION"
            )

    def _notice_losses(self, *, deep: bool) -> None:
        """Find the sessions that have lost records since the last round, and read them again."""
        archive, db = self._archive, self._state.db
        tokens, lost = archive.session_tokens(), []
        for session_id, token, weight in db.rows("SELECT session, token, weight FROM sessions"):
            if tokens.get(session_id) == token and not deep:
                continue
            states = archive.states(session_id)
            held = db.rows("SELECT source, changed FROM held WHERE session = ?", (session_id,))
            if (
                deep
                or archive.weight(session_id) < weight
                or archive.damage.entry(session_id)
                or any(name not in states or states[name].changed < time for name, time in held)
            ):
                lost.append(session_id)
        with db.writing():
            self._state.read_again(lost)

    def _notice_losses_of_others(self) -> None:
        """Have the sessions passed on that left another machine's files without being forgotten."""
        files = self._files
        with self._state.db.writing():
            for machine_id, session_id in self._state.withdrawn():
                is_forgotten = session_id in files.listings[machine_id]["forgotten"]
                if (
                    machine_id != files.own_id
                    and files.is_complete(machine_id)
                    and not is_forgotten
                ):
                    self._state.release(machine_id, session_id)

    def _receive(self) -> None:
        forgotten = self._archive.forgotten()
        waiting = [(m, id_) for m, id_ in self._state.unmerged() if id_ not in forgotten]
        if not waiting:
            return
        from opencode_introspect.mirror.receive import Receiver

        receiver = Receiver(self._archive, self._files, self._reporter)
        receiver.receive(waiting)
        self._received |= receiver.changed
        if receiver.changed:  # Records of this machine's own stores must be compared with those.
            self._workspace.look_again()
            self._workspace.sync()

    def _send(self) -> set[str]:
        """Write the sessions that changed, and return those that must be tried again."""
        seen = self._state.db.rows("SELECT session, token FROM sessions")
        changed = self._archive.session_tokens().items() - set(seen)
        if not changed:
            return set()
        from opencode_introspect.mirror.send import Sender
        from opencode_introspect.mirror.tidy import file_bytes

        self._files.next_serial()
        output = PartWriter(self._files, file_bytes(os.path.getsize(self._archive.db.path)))
        sender = Sender(self._archive, self._files, output, self._reporter)
        sender.send(sorted(session_id for session_id, _ in changed))
        self._sent |= sender.changed
        return sender.unfinished

    def _learn_history_of_stores(self) -> None:
        """Take over when sessions vanished from each store, which tells a wipe from a deletion."""
        archive, files = self._archive, self._files
        sources, known = archive.sources(), archive.vanishings()
        for machine_id, listing in files.listings.items():
            for name, when, lost, stayed in listing["vanishings"]:
                if machine_id != files.own_id:
                    name = machines.shared_name(name, machine_id)
                if name in sources and (name, when) not in known:
                    archive.put_vanishing(name, when, lost=lost, stayed=stayed)
        if archive.damage.entry(UNKNOWN_SESSIONS) and files.is_complete(files.own_id):
            with archive.db.writing():
                archive.damage.remove(UNKNOWN_SESSIONS)
            self._reporter.warn(
                "The archive again has all that the mirror has. It is not known whether it also "
                "had newer sessions that no app has now."
            )

    def _finish(self, unfinished: set[str]) -> None:
        """Write this machine's listing if it changed, and only then delete the needless files."""
        archive, files = self._archive, self._files
        own_id, forgotten = files.own_id, archive.forgotten()
        names = files.names.setdefault(own_id, set())
        listings = sorted(name for name in names if name.endswith(LISTING))
        asked_for = {name for listing in files.listings.values() for name in listing["damaged"]}
        faulty = {
            n for n in names if n in asked_for or is_duplicate(n) or (own_id, n) in files.faults
        }
        old = files.listings.get(own_id) if len(listings) == 1 else None
        has_forgotten = any(m == own_id for id_ in forgotten for m, _ in self._state.holders(id_))
        if old == self._listing(names) and not (faulty or has_forgotten):
            return
        from opencode_introspect.mirror.tidy import Tidier

        is_intact = not (archive.damage.reported() or unfinished)
        tidier = Tidier(files, forgotten, unfinished)
        needless = tidier.empty_old_files(asked_for, archive_is_intact=is_intact)
        listing = self._listing(names - set(needless))
        if listing != old or faulty.intersection(listings):
            files.next_serial()
            files.write([], listing)
            needless += listings
        files.remove(needless)

    def _listing(self, file_names: set[str]) -> MachineListing:
        archive, files = self._archive, self._files
        own = archive.machines.own()
        sources = archive.sources()
        # The names of the machines that write here are in their own listings.
        names = {
            machine_id: name
            for machine_id, name in archive.machines.names().items()
            if machine_id == own.id or machine_id not in files.names
        }
        listing = MachineListing(
            names=names,
            files=sorted(
                name
                for name in file_names
                if not name.endswith(LISTING) and (own.id, name) not in files.faults
            ),
            forgotten=archive.forgotten(),
            vanishings=[
                (name, when, lost, stayed)
                for (name, when), (lost, stayed) in sorted(archive.vanishings().items())
                if name in sources and sources[name].machine == own.id
            ],
            damaged=sorted(files.damaged),
        )
        as_stored: MachineListing = json.loads(json.dumps(listing))  # With lists, as in the state.
        return as_stored

    def _remains(self, machine_id: str, name: str) -> bool:
        """Return whether a file's fault is still there. This machine replaces its own files."""
        return machine_id != self._files.own_id or name in self._files.names[machine_id]

    def _warn(self, duplicates: list[tuple[str, str]], unfinished: set[str]) -> None:
        faults = dict.fromkeys(duplicates, "is a second copy of a file") | self._files.faults
        for (machine_id, name), fault in sorted(faults.items())[:_MAX_NAMED_FILES]:
            if not self._remains(machine_id, name):
                outcome = "This machine's files were written again from its archive."
            elif machine_id == self._files.own_id:
                outcome = "It stays until the archive is proven to hold all of it."
            elif (machine_id, name) in self._files.faults:
                outcome = (
                    "The next round tries it again. If it is lost, `ocin mirror` on the machine "
                    f"{self._name_of(machine_id)} writes it again."
                )
            else:
                outcome = f"The machine {self._name_of(machine_id)} will remove it."
            self._reporter.warn(
                f"{tilde(self._folder.path_of(machine_id, name))} {fault}. {outcome}"
            )
        if (more := len(faults) - _MAX_NAMED_FILES) > 0:
            self._reporter.warn(f"{count(more, 'more file')} in the mirror had such faults.")
        for path in self._folder.doubled_folders():
            self._reporter.warn(
                f"{tilde(path)} is a second copy of a machine's folder, and is not read. Move its "
                "files into the folder that has only the machine's id as its name, and delete it."
            )
        if unfinished:
            self._reporter.warn(
                f"{count(len(unfinished), 'session')} could not be written to the mirror yet. "
                "The next round tries again."
            )
