"""One round with a mirror: read what is new there, write what is new here, and tidy up."""

import os
from collections.abc import Collection

from opencode_introspect.archive import machines
from opencode_introspect.archive.damage import UNKNOWN_SESSIONS
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.mirror import listings
from opencode_introspect.mirror.file_format import LISTING
from opencode_introspect.mirror.files import MirrorFiles, PartWriter, is_duplicate
from opencode_introspect.mirror.folder import MirrorFolder
from opencode_introspect.mirror.notices import Notices
from opencode_introspect.mirror.results import MirrorReport
from opencode_introspect.mirror.state import MirrorState
from opencode_introspect.workspace.workspace import Workspace

# A second try follows when a file turns out to be damaged, or to have more than the archive.
_TRIES = 3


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
        listings.adopt_forgotten(archive, files, self._reporter, known_ids=known_ids)
        listings.learn_names(archive, files)
        self._notice_losses(deep=deep)
        self._notice_losses_of_others()
        unfinished: set[str] = set()
        for _ in range(_TRIES):
            self._receive()
            if not (unfinished := self._send()):
                break
        listings.learn_vanishings(archive, files)
        self._clear_unknown_damage()
        duplicates = [
            (m, name) for m, names in files.names.items() for name in names if is_duplicate(name)
        ]
        self._finish(unfinished)

        self._reporter.warn(*self._notices.warnings(duplicates, unfinished))
        return MirrorReport(
            folder=self._folder.path,
            sent=len(self._sent),
            received=len(self._received),
            bytes_written=files.bytes_written,
            machines=self._notices.other_machines(),
            waiting=self._notices.waiting_files(),
        )

    def copies_of(self, session_ids: Collection[str]) -> list[str]:
        """After `run`, describe who may still hold some forgotten sessions."""
        return self._notices.copies_of(session_ids)

    @property
    def _notices(self) -> Notices:
        return Notices(self._files, self._archive.machines.names())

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

    def _clear_unknown_damage(self) -> None:
        """Stop reporting that unknown sessions are lost, once all own files have been read."""
        archive, files = self._archive, self._files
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
        old_listings = sorted(name for name in names if name.endswith(LISTING))
        asked_for = {name for listing in files.listings.values() for name in listing["damaged"]}
        faulty = {
            n for n in names if n in asked_for or is_duplicate(n) or (own_id, n) in files.faults
        }
        old = files.listings.get(own_id) if len(old_listings) == 1 else None
        has_forgotten = any(m == own_id for id_ in forgotten for m, _ in self._state.holders(id_))
        if old == listings.own_listing(archive, files, names) and not (faulty or has_forgotten):
            return
        from opencode_introspect.mirror.tidy import Tidier, damaged_but_archived

        replaced = set() if unfinished else damaged_but_archived(files, archive) - set(old_listings)
        tidier = Tidier(files, forgotten, unfinished)
        needless = tidier.empty_old_files(asked_for=asked_for, replaced=replaced)
        listing = listings.own_listing(archive, files, names - set(needless))
        if listing != old or faulty.intersection(old_listings):
            files.next_serial()
            files.write([], listing)
            needless += old_listings
        files.remove(needless)
